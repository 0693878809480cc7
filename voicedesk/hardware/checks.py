"""The check: a real task for each role, which a model must pass to be installed, and which times it."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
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
from voicedesk.engines.protocols import (
    ChatModel,
    Message,
    Recognizer,
    SentenceEncoder,
    SpeechInputModel,
    Voice,
    VoiceOptions,
)
from voicedesk.errors import VoicedeskError
from voicedesk.hardware.results import HEARING, CheckResult
from voicedesk.hardware.transcript_match import matches, words_of
from voicedesk.models.catalogue import MODELS, ROLE_NAMES, SPOKEN_TOKENS_PER_S, Model, Role
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.paths import QUESTION_CLIP
from voicedesk.runtime.backends import Backend, BackendError

QUESTION = "What is the capital of France?"
"""The words of the bundled clip."""
SENTENCE = "The weather is fine, so we will walk to the park after lunch."
_QUIZ = {"What is the capital of Japan?": "Tokyo", "Which planet do we live on?": "Earth", QUESTION: "Paris"}
_LONG_QUESTION = "Describe a walk in the park."
_MAX_TOKENS = 48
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
    backend: Backend
    failed_parts: dict[str, str] = field(default_factory=dict)

    def words(self, did: str, result: str, expected: str) -> None:
        if not matches(result, expected):
            raise _CheckError(f"{did} {result[:120]!r} where {expected!r} was due")

    def answer(self, reply: str, expected: str) -> None:
        if expected.casefold() not in words_of(reply):
            raise _CheckError(f"it answered {reply[:80]!r} where {expected!r} was due")

    def speech(self, samples: Samples, text: str) -> None:
        """Transcribes 16 kHz speech. With no recogniser, or no English, only length and level count."""
        if not (1.5 < len(samples) / SPEECH_RATE_HZ < 15 and 0.005 < samples.std() < 0.5):
            raise _CheckError("what it made of one sentence does not sound like speech")
        if "en" in self.model.languages and self._recognizer:
            self.words("it was heard as", transcribe(self._recognizer, [samples]).text, text)

    @contextmanager
    def optional_part(self, part: str, subject: str) -> Iterator[None]:
        """Records a failure in `failed_parts`, and does not raise it."""
        try:
            yield
        except VoicedeskError as error:
            self.failed_parts[part] = self.problem(error, subject)

    def problem(self, error: Exception, subject: str = "") -> str:
        """Returns the sentence for a failure of the model, or of its part `subject`."""
        name = f"{self.model.name}'s {subject}" if subject else self.model.name
        return f"{name} failed its check on {self.backend.id}: {str(error).rstrip('.')}."

    @cached_property
    def _recognizer(self) -> Recognizer | None:
        """The largest that is installed."""
        installed = [
            each for each in list(MODELS.values()) if each.role == "asr" and self.store.is_installed(each)
        ]
        return load(max(installed, key=lambda each: each.installed_bytes), self.store) if installed else None


def check_model(
    model: Model,
    folder: Path,
    store: ModelStore,
    backend: Backend,
    on_progress: Callable[[float], None] = lambda share: None,
    verifier: type[OutputVerifier] = OutputVerifier,
) -> dict[Role, CheckResult]:
    """Loads the model and checks each role. `on_progress` is given the share that is done."""
    ended, steps = count(1), 2 + _STEPS_PER_ROLE * len(model.roles) + len(_other_speakers(model))

    def step() -> None:
        on_progress(min(next(ended) / steps, 1))

    step()  # the runtime has started
    engine = load(model, store, backend, folder)
    step()

    def check_role(role: Role) -> CheckResult:
        verify, is_own = verifier(store, model, backend), role == model.role
        try:
            return CheckResult(speed=_CHECKS[role](engine, verify, step), failed_parts=verify.failed_parts)
        except Exception as error:
            # Nothing that goes wrong in another role may cost the model its own.
            if is_own and (isinstance(error, BackendError) or not isinstance(error, VoicedeskError)):
                raise
            return CheckResult(problem=verify.problem(error, "" if is_own else ROLE_NAMES[role]))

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
    def reply(question: str, seed: int = 0, audio: Samples | None = None) -> dict[float, str]:
        """Returns each token by its time of arrival. What comes before the first word is prefill."""
        pieces = chat.reply([Message("user", question, audio)], seed=seed, cancel=CancelToken())
        written = (piece for piece in pieces if isinstance(piece, str) and piece)
        return {time.perf_counter(): piece for piece in islice(written, _MAX_TOKENS)}

    # One right answer will do: where two tokens are nearly tied, a sound model may pick the wrong one.
    for seed, (question, answer) in enumerate(_QUIZ.items(), start=1):
        try:
            verifier.answer("".join(reply(question, seed).values()), answer)
            break
        except _CheckError:
            if seed == len(_QUIZ):
                raise
    step()
    steps_s = [later - earlier for earlier, later in pairwise(reply(_LONG_QUESTION))]
    if isinstance(chat, SpeechInputModel):
        with verifier.optional_part(HEARING, HEARING):  # with no text, the answer can come only from the clip
            verifier.answer("".join(reply("", audio=_question_clip()).values()), _QUIZ[QUESTION])
    return 1 / (median(steps_s) * SPOKEN_TOKENS_PER_S) if steps_s else 0.0


def _check_tts(voice: Voice, verifier: OutputVerifier, step: OnStep) -> float:
    """Hears the speakers, and returns the default one's speed."""
    with suppress(VoiceError):  # not timed, since a voice may first have to invent or study its speaker
        any(len(chunk.samples) for chunk in voice.open(VoiceOptions(), CancelToken()).speak(QUESTION))
    step()
    speed = _hear_speaker(voice, "", verifier, _AMPLE_SPEED)
    step()
    for speaker in _other_speakers(verifier.model):
        if speaker in verifier.model.options.get("non_english_speakers", ()):
            # Its English says too little of its own language to refuse the whole model for.
            with verifier.optional_part(speaker, f"speaker {speaker}, reading English,"):
                _hear_speaker(voice, speaker, verifier)
        else:
            try:
                _hear_speaker(voice, speaker, verifier)
            except (_CheckError, VoiceError) as error:
                raise _CheckError(f"with the speaker {speaker}, {error}") from error
        step()
    return speed


def _other_speakers(model: Model) -> Sequence[str]:
    """Returns the speakers to hear after the default one.

    A model that has run on its real weights has the same speakers everywhere, so one stands for them all.
    """
    others = model.speakers[1:]
    return others[-1:] if model.tested == "real-weights" else others


def _hear_speaker(voice: Voice, speaker: str, verifier: OutputVerifier, ample_speed: float = 0) -> float:
    """Returns the better speed of up to two attempts: sampling is random, and a GPU starts slowly."""
    speeds: list[float] = []
    sentence = verifier.model.options.get("sentence", SENTENCE)
    # The second is cut in two, since a voice may seed its sampling by the text, or have none.
    for attempt, text in enumerate((sentence, re.sub(r", (\w)", lambda m: f". {m[1].upper()}", sentence))):
        try:
            samples, speed = _synthesize(voice, speaker, text)
            verifier.speech(samples, text)
        except VoicedeskError:
            if attempt and not speeds:
                raise
        else:
            speeds.append(speed)
            if speed >= ample_speed:
                break
    return max(speeds)


def _synthesize(voice: Voice, speaker: str, text: str) -> tuple[Samples, float]:
    start_s = time.perf_counter()
    chunks = list(voice.open(VoiceOptions(speaker=speaker), CancelToken()).speak(text))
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
