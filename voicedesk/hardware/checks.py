"""The check: a real task for each role, which a model must pass to be installed, and which times it."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import soxr

from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.voice_activity import VoiceActivity
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.protocols import ChatModel, Message, SentenceEncoder, Voice, VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.hardware.results import CheckResult
from voicedesk.models.catalogue import MODELS, SPOKEN_TOKENS_PER_S, Model, Role
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.paths import QUESTION_CLIP
from voicedesk.runtime.backends import Backend, BackendError

QUESTION = "What is the capital of France?"
"""The words of the bundled clip."""
SENTENCE = "The weather is fine, so we will walk to the park after lunch."
_SECOND_SENTENCE = SENTENCE.replace(", so", ". So")  # voices seed their sampling by the text
_QUIZ = {"What is the capital of Japan?": "Tokyo", "Which planet do we live on?": "Earth", QUESTION: "Paris"}
_LONG_QUESTION = "Describe a walk in the park."
_MAX_TOKENS = 48
_MIN_WORD_RECALL = 0.8
_AMPLE_SPEED = 2.0
_STEPS_PER_ROLE = 3

OnStep = Callable[[], None]
"""Called as each part of a role's check ends. They take roughly as long as each other."""


class _CheckError(VoicedeskError):
    pass


@dataclass(frozen=True)
class OutputVerifier:
    """Compares a model's output with what it should mean. Its methods raise if the two differ."""

    store: ModelStore
    model: Model

    def words(self, did: str, result: str, expected: str) -> None:
        wanted, got = (set(re.findall(r"\w+", text.lower())) for text in (expected, result))
        if len(wanted & got) < _MIN_WORD_RECALL * len(wanted):
            raise _CheckError(f"{did} {result[:80]!r} where {expected!r} was due")

    def speech(self, samples: Samples, text: str) -> None:
        """Transcribes 16 kHz speech. With no recogniser, or no English, only length and level count."""
        if not (1.5 < len(samples) / SPEECH_RATE_HZ < 15 and 0.005 < samples.std() < 0.5):
            raise _CheckError("what it made of one sentence does not sound like speech")
        installed = [
            each for each in list(MODELS.values()) if each.role == "asr" and self.store.is_installed(each)
        ]
        if installed and "en" in self.model.languages:
            recognizer = load(max(installed, key=lambda each: each.installed_bytes), self.store)
            self.words("it was heard as", transcribe(recognizer, [samples]).text, text)


def check_model(
    model: Model,
    folder: Path,
    store: ModelStore,
    backend: Backend,
    on_progress: Callable[[float], None] = lambda share: None,
    verifier: type[OutputVerifier] = OutputVerifier,
) -> dict[Role, CheckResult]:
    """Loads the model and checks each role. `on_progress` is given the share that is done."""
    ended, steps = count(1), 2 + _STEPS_PER_ROLE * len(model.roles)

    def step() -> None:
        on_progress(min(next(ended) / steps, 1))

    step()  # the runtime has started
    engine = load(model, store, backend, folder)
    step()

    def check_role(role: Role) -> CheckResult:
        try:
            return CheckResult(speed=_CHECKS[role](engine, verifier(store, model), step))
        except BackendError:
            raise
        except VoicedeskError as error:
            cause = str(error).rstrip(".")
            return CheckResult(problem=f"{model.name} failed its check on {backend.id}: {cause}.")

    return {role: check_role(role) for role in model.roles}


def _check_asr(recognizer: Any, verifier: OutputVerifier, step: OnStep) -> float:
    """Returns the speed of a second transcription. The first also reads the weights from the disk."""
    clip = _question_clip()
    step()
    verifier.words("it heard", transcribe(recognizer, [clip]).text, QUESTION)
    step()
    start_s = time.perf_counter()
    transcribe(recognizer, [clip])
    return len(clip) / SPEECH_RATE_HZ / (time.perf_counter() - start_s)


def _check_llm(chat: ChatModel, verifier: OutputVerifier, step: OnStep) -> float:
    def reply(question: str, seed: int = 0) -> dict[float, str]:
        """Returns each token by its time of arrival. What comes before the first word is prefill."""
        pieces = chat.reply([Message("user", question)], seed=seed, cancel=CancelToken())
        written = (piece for piece in pieces if isinstance(piece, str) and piece)
        return {time.perf_counter(): piece for piece in islice(written, _MAX_TOKENS)}

    # One right answer will do: where two tokens are nearly tied, a sound model may pick the wrong one.
    for seed, (question, answer) in enumerate(_QUIZ.items(), start=1):
        try:
            verifier.words("it answered", "".join(reply(question, seed).values()), answer)
            break
        except _CheckError:
            if seed == len(_QUIZ):
                raise
    step()
    steps_s = [later - earlier for earlier, later in pairwise(reply(_LONG_QUESTION))]
    return 1 / (median(steps_s) * SPOKEN_TOKENS_PER_S) if steps_s else 0.0


def _check_tts(voice: Voice, verifier: OutputVerifier, step: OnStep) -> float:
    """Returns the better speed of up to two attempts: sampling is random, and a GPU starts slowly."""
    with suppress(VoiceError):  # not timed, since a voice may first have to invent or study its speaker
        any(len(chunk.samples) for chunk in voice.open(VoiceOptions(), CancelToken()).speak(QUESTION))
    step()
    speeds: list[float] = []
    own = verifier.model.options.get("sentence")
    for attempt, text in enumerate((own or SENTENCE, own or _SECOND_SENTENCE)):
        try:
            samples, speed = _synthesize(voice, text)
            if not attempt:
                step()
            verifier.speech(samples, text)
        except VoicedeskError:
            if attempt and not speeds:
                raise
        else:
            speeds.append(speed)
            if speed >= _AMPLE_SPEED:
                break
    return max(speeds)


def _synthesize(voice: Voice, text: str) -> tuple[Samples, float]:
    start_s = time.perf_counter()
    chunks = list(voice.open(VoiceOptions(), CancelToken()).speak(text))
    speed = sum(chunk.duration_s for chunk in chunks) / (time.perf_counter() - start_s)
    if not speed:
        raise _CheckError("it made no sound")
    audio = np.concatenate([chunk.samples for chunk in chunks])
    if not np.isfinite(audio).all():
        raise _CheckError("its samples are not numbers")
    return np.asarray(soxr.resample(audio, chunks[0].rate_hz, SPEECH_RATE_HZ), np.float32), speed


def _check_vad(make_vad: Any, verifier: OutputVerifier, step: OnStep) -> float:
    activity = VoiceActivity(make_vad())
    activity.feed(_question_clip())
    if not activity.voice_end:
        raise _CheckError("it found no speech in a spoken question")
    return 0.0


def _check_endpointing(is_finished: Any, verifier: OutputVerifier, step: OnStep) -> float:
    clip = _question_clip()
    if is_finished(clip, CancelToken()) <= is_finished(clip[: len(clip) // 2], CancelToken()):
        raise _CheckError("it cannot tell a whole question from half of one")
    return 0.0


def _check_encoder(encode: SentenceEncoder, verifier: OutputVerifier, step: OnStep) -> float:
    texts = "Is it going to rain?", "Wird es regnen?", "Is it going to be ready?"
    meaning, same, other = (
        vector / np.linalg.norm(vector) for vector in (encode(text)[-1] for text in texts)
    )
    if not meaning @ same > meaning @ other:
        raise _CheckError("it cannot tell a sentence's translation from another sentence")
    return 0.0


def _question_clip() -> Samples:
    from voicedesk.audio.files import read_audio  # FFmpeg is slow to load, and voices do not need it

    return np.concatenate([*read_audio(QUESTION_CLIP)])


_CHECKS: dict[Role, Callable[[Any, OutputVerifier, OnStep], float]] = {
    "asr": _check_asr,
    "llm": _check_llm,
    "tts": _check_tts,
    "vad": _check_vad,
    "turn": _check_endpointing,
    "encoder": _check_encoder,
}
