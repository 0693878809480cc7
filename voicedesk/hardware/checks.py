"""The test that a model must pass before it counts as installed, and the measure of its speed."""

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
from voicedesk.engines.protocols import ChatModel, Message, Voice, VoiceOptions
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
_RETAKE = SENTENCE.replace(", so", ". So")  # voices seed their chance by the text
_QUIZ = {"What is the capital of Japan?": "Tokyo", "Which planet do we live on?": "Earth", QUESTION: "Paris"}
_LONG_QUESTION = "Describe a walk in the park."
_MOST_TOKENS = 48
_ENOUGH_WORDS = 0.8
_AMPLE_SPEED = 2.0
_STEPS_PER_ROLE = 3

Step = Callable[[], None]
"""Called as each part of a role's test ends. They take roughly as long as each other."""


class _Failure(VoicedeskError):
    pass


@dataclass(frozen=True)
class Judge:
    """Whether what a model made means what it should."""

    store: ModelStore
    model: Model

    def words(self, did: str, result: str, expected: str) -> None:
        wanted, got = (set(re.findall(r"\w+", text.lower())) for text in (expected, result))
        if len(wanted & got) < _ENOUGH_WORDS * len(wanted):
            raise _Failure(f"{did} {result[:80]!r} where {expected!r} was due")

    def speech(self, samples: Samples, text: str) -> None:
        """Without a recogniser, or in another language than English, it need only be a fit sound."""
        if not (1.5 < len(samples) / SPEECH_RATE_HZ < 15 and 0.005 < samples.std() < 0.5):
            raise _Failure("what it made of one sentence does not sound like speech")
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
    on_done: Callable[[float], None] = lambda share: None,
    judge: type[Judge] = Judge,
) -> dict[Role, CheckResult]:
    ended, steps = count(1), 2 + _STEPS_PER_ROLE * len(model.roles)

    def step() -> None:
        on_done(min(next(ended) / steps, 1))

    step()  # the runtime has started
    engine = load(model, store, backend, folder)
    step()

    def examine(role: Role) -> CheckResult:
        try:
            return CheckResult(speed=_TASKS[role](engine, judge(store, model), step))
        except BackendError:
            raise
        except VoicedeskError as error:
            cause = str(error).rstrip(".")
            return CheckResult(problem=f"{model.name} failed its check on {backend.id}: {cause}.")

    return {role: examine(role) for role in model.roles}


def _hear(recognizer: Any, judge: Judge, step: Step) -> float:
    """The first run is not timed, since it also reads the weights from the disk."""
    clip = _question_clip()
    step()
    judge.words("it heard", transcribe(recognizer, [clip]).text, QUESTION)
    step()
    start_s = time.perf_counter()
    transcribe(recognizer, [clip])
    return len(clip) / SPEECH_RATE_HZ / (time.perf_counter() - start_s)


def _answer(chat: ChatModel, judge: Judge, step: Step) -> float:
    def reply(question: str, seed: int = 0) -> dict[float, str]:
        """Each token, by when it came. Until the first word, the model is still reading."""
        pieces = chat.reply([Message("user", question)], seed=seed, cancel=CancelToken())
        written = (piece for piece in pieces if isinstance(piece, str) and piece)
        return {time.perf_counter(): piece for piece in islice(written, _MOST_TOKENS)}

    # One right answer will do: where two tokens are nearly tied, a sound model may go astray by chance.
    for seed, (question, answer) in enumerate(_QUIZ.items(), start=1):
        try:
            judge.words("it answered", "".join(reply(question, seed).values()), answer)
            break
        except _Failure:
            if seed == len(_QUIZ):
                raise
    step()
    steps_s = [later - earlier for earlier, later in pairwise(reply(_LONG_QUESTION))]
    return 1 / (median(steps_s) * SPOKEN_TOKENS_PER_S) if steps_s else 0.0


def _speak(voice: Voice, judge: Judge, step: Step) -> float:
    """A poor first take gets a second: a voice draws its sound by chance, and a GPU starts slowly."""
    with suppress(VoiceError):  # not timed, since a voice may first have to invent or study its speaker
        any(len(chunk.samples) for chunk in voice.open(VoiceOptions(), CancelToken()).speak(QUESTION))
    step()
    speeds: list[float] = []
    own = judge.model.options.get("sentence")
    for take, text in enumerate((own or SENTENCE, own or _RETAKE)):
        try:
            samples, speed = _record(voice, text)
            if not take:
                step()
            judge.speech(samples, text)
        except VoicedeskError:
            if take and not speeds:
                raise
        else:
            speeds.append(speed)
            if speed >= _AMPLE_SPEED:
                break
    return max(speeds)


def _record(voice: Voice, text: str) -> tuple[Samples, float]:
    start_s = time.perf_counter()
    chunks = list(voice.open(VoiceOptions(), CancelToken()).speak(text))
    speed = sum(chunk.duration_s for chunk in chunks) / (time.perf_counter() - start_s)
    if not speed:
        raise _Failure("it made no sound")
    audio = np.concatenate([chunk.samples for chunk in chunks])
    if not np.isfinite(audio).all():
        raise _Failure("its samples are not numbers")
    return np.asarray(soxr.resample(audio, chunks[0].rate_hz, SPEECH_RATE_HZ), np.float32), speed


def _detect(make_judge: Any, judge: Judge, step: Step) -> float:
    activity = VoiceActivity(make_judge())
    activity.feed(_question_clip())
    if not activity.voice_end:
        raise _Failure("it found no speech in a spoken question")
    return 0.0


def _judge_ending(is_finished: Any, judge: Judge, step: Step) -> float:
    clip = _question_clip()
    if is_finished(clip, CancelToken()) <= is_finished(clip[: len(clip) // 2], CancelToken()):
        raise _Failure("it cannot tell a whole question from half of one")
    return 0.0


def _question_clip() -> Samples:
    from voicedesk.audio.files import read_audio  # FFmpeg is slow to load, and voices do not need it

    return np.concatenate([*read_audio(QUESTION_CLIP)])


_TASKS: dict[Role, Callable[[Any, Judge, Step], float]] = {
    "asr": _hear,
    "llm": _answer,
    "tts": _speak,
    "vad": _detect,
    "turn": _judge_ending,
}
