"""How well hands-free tells a person from an echo, a noise or a pause, in simulated rooms.

The real echo canceller, detectors and Parakeet run on the audio's own clock, so the machine's speed does not
matter. The conversation is simulated, each recognition takes 0.5 s, and 80 ms is added for the sound card.
Ten replies are played at each of five delays, with the echo 6 dB down. The clipping speaker is cut at three
times the reply's RMS, and the jumping delay stands for a device that runs dry.

The thresholds were chosen on other replies and the other half of the people's clips, but on the same noise
clips. Two failures on the measured half were examined, to find why first words were lost.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.material import (
    QUESTIONS,
    engine,
    english_clips,
    joined,
    samples_of,
    shared,
    spoken_questions,
    up_to_last_word,
)
from benchmarks.report import Table
from tests.support.room import Acoustics, Room, RunLog, cough, from_first_word, silence
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.device.monitor import Ducking
from voicedesk.audio.voice_activity import FRAME_SAMPLES, VoiceActivity
from voicedesk.cancel import CancelToken
from voicedesk.conversation.hands_free.turn_detector import HandsFreeOptions
from voicedesk.conversation.hands_free.wording import words_of
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import VoiceOptions

_REPLIES = Path(__file__).with_name("replies.txt").read_text().splitlines()
_DELAYS_S = (0.04, 0.08, 0.12, 0.18, 0.25)
_ROOM = Acoustics(reverberation_s=0.3)
_ROOMS = {
    "linear echo": Acoustics(),
    "a ringing room": _ROOM,
    "the room, with clipping": replace(_ROOM, clips_at=0.15),
    "the room, with 100 ppm of drift": replace(_ROOM, drift_ppm=100),
    "the room, with a delay that jumps twice a second": replace(_ROOM, jumps_per_s=2),
}
_DEVICES_S = 0.08  # the microphone's and the speaker's buffers, which the simulation lacks
_SPEAKS_AT_S, _OPENING_S = 1.5, 3
_UNFINISHED = (
    ("I would like to", "book a train."),
    ("Could you explain how", "a rainbow is made?"),
    ("What is the difference between", "a frog and a toad?"),
    ("Tell me about the", "history of Rome."),
    ("I need a word that means", "very tired."),
    ("How long does it take", "to boil an egg?"),
    ("Who was the first person", "to walk on the moon?"),
    ("Give me an idea for", "a birthday present."),
    ("My sister wants to know", "why cats purr."),
    ("Which is bigger", "Spain or France?"),
)
_MURMURS = ("Hmm.", "Uh huh.", "Yeah.", "Okay.", "Right.")  # Piper would spell “Mm-hmm” out


def measure() -> Table:
    parts = (_pauses, _echoes, _interruptions, _murmurs, _noises, _wake_phrases)
    return [("", "measured"), *(row for part in parts for row in part())]


def _pauses() -> Iterator[tuple[str, ...]]:
    halves = [[samples_of(clip) for clip in spoken_questions(list(pair))] for pair in _UNFINISHED]
    cut = [
        _halves(samples_of(clip))
        for clip in _people("librispeech")
        if len(samples_of(clip)) < 8 * SPEECH_RATE_HZ
    ]
    for name, pairs in (("synthetic requests", halves), ("people reading", cut[:10])):
        logs = [_ask(np.concatenate([first, silence(1), from_first_word(second)])) for first, second in pairs]
        whole = [log for log in logs if len(log.requests) == 1]
        waited = sum(len(log.turns) == 1 for log in whole)
        yield (
            f"a second's pause in mid-sentence, {name}: one request",
            f"{len(whole)} of {len(logs)} ({waited} by waiting, the rest by joining)",
        )
    for name, clips in (("synthetic", spoken_questions(QUESTIONS[:10])), ("people's", _people("command"))):
        speeches = [up_to_last_word(samples_of(clip)) for clip in clips]
        prompt = sum(
            any(turn.ended_s - 0.5 - len(speech) / SPEECH_RATE_HZ < 1.2 for turn in _ask(speech).turns[-1:])
            for speech in speeches
        )
        yield f"finished requests, {name}: taken as finished at once", f"{prompt} of {len(speeches)}"


def _echoes() -> Iterator[tuple[str, ...]]:
    for name, acoustics in _ROOMS.items():
        logs = [
            room.run(reply=sound, reply_text=text) for room in _rooms(acoustics) for text, sound in _replies()
        ]
        ducked, held = (
            sum(log.first(duck) is not None for log in logs) for duck in (Ducking.DUCKED, Ducking.HELD)
        )
        turns = sum(len(log.turns) for log in logs)
        yield (
            f"{len(logs)} replies and nobody speaking, {name}",
            f"{ducked} ducked, {held} held, {turns} interrupted or answered",
        )


def _interruptions() -> Iterator[tuple[str, ...]]:
    readers, commands = _people("librispeech"), _people("command")
    for name, clips in (("clean speech", readers), ("noisy commands", commands)):
        kept = sum(_keeps_first_word(clip, _ask(_opening(clip))) for clip in clips)
        yield f"{name} with no reply playing", f"of {len(clips)}: {kept} keep the first word"
    harsh = replace(_ROOM, clips_at=0.15, drift_ppm=100)
    for name, clips, acoustics, above_db in (
        ("clean speech 6 dB above the echo, linear echo", readers, Acoustics(), 6),
        ("the same, in a ringing room", readers, _ROOM, 6),
        ("the same, with clipping and drift too", readers, harsh, 6),
        ("clean speech level with the echo, in the room", readers, _ROOM, 0),
        ("noisy commands 6 dB above the echo, in the room", commands, _ROOM, 6),
    ):
        rooms = _rooms(acoustics)
        for room in rooms:
            room.run(reply=_replies()[-1][1])  # the canceller has heard one reply before
        logs = [
            _talk_over(rooms[index % len(rooms)], index, _opening(clip), above_db)
            for index, clip in enumerate(clips)
        ]
        quiet_ms = [_quiet_ms(log) for log in logs if log.interruptions]
        soon = sum(each <= 400 for each in quiet_ms)
        kept = sum(map(_keeps_first_word, clips, logs))
        yield (
            name,
            f"of {len(logs)}: {len(quiet_ms)} interrupt, {soon} quiet within 400 ms "
            f"(median {median(quiet_ms):.0f}), {kept} keep the first word",
        )


def _murmurs() -> Iterator[tuple[str, ...]]:
    murmurs = [from_first_word(samples_of(clip)) for clip in spoken_questions(list(_MURMURS))]
    for name, sounds in (("“uh huh”, “yeah” and the like", murmurs), ("coughs", [*map(cough, range(5))])):
        room = _rooms(_ROOM)[2]
        stopped = sum(_talk_over(room, index, sound, 6).interruptions for index, sound in enumerate(sounds))
        yield f"synthetic {name}, over a reply", f"{stopped} of {len(sounds)} stop it"


def _noises() -> Iterator[tuple[str, ...]]:
    clips = [path for path in sorted(shared("data", "noise").iterdir()) if path.suffix != ".tsv"]
    turns = sum(len(_new_room().run(samples_of(clip)).turns) for clip in clips)
    yield f"{len(clips)} clips of noise and music", f"{turns} turns"


def _wake_phrases() -> Iterator[tuple[str, ...]]:
    calls, question = _people("wake", every=1), samples_of(spoken_questions(QUESTIONS[:1])[0])
    woken = sum(
        bool(_ask(np.concatenate([samples_of(clip), question]), english_clips()[clip]).requests)
        for clip in calls
    )
    yield "a person's wake word, then a question: answered", f"{woken} of {len(calls)}"
    others = _people("command")
    answered = sum(bool(_ask(samples_of(clip), "computer").turns) for clip in others)
    yield "commands without the wake word: answered", f"{answered} of {len(others)}"


def _people(kind: str, every: int = 2) -> list[Path]:
    """Returns every other clip. The thresholds were chosen on the rest, and on other replies."""
    return [clip for clip in english_clips() if clip.name.startswith(kind)][every - 1 :: every]


@cache
def _replies() -> list[tuple[str, Samples]]:
    voice = engine("piper-ljspeech")
    return [(text, joined(voice.open(VoiceOptions(), CancelToken()).speak(text))) for text in _REPLIES]


@cache
def _turn_models() -> tuple:
    return engine("silero-vad"), engine("smart-turn"), engine("parakeet")


def _new_room(*arguments, **options) -> Room:
    return Room(*_turn_models(), *arguments, **options)


def _rooms(acoustics: Acoustics) -> list[Room]:
    delayed = partial(replace, acoustics)
    return [_new_room(delayed(delay_s=delay_s), seed=100 + index) for index, delay_s in enumerate(_DELAYS_S)]


def _ask(speech: Samples, wake_phrase: str = "") -> RunLog:
    room = _new_room(_ROOM, HandsFreeOptions(wake_phrase=wake_phrase))
    room.answer = _replies()[0][1][: 2 * SPEECH_RATE_HZ]
    return room.run(np.concatenate([silence(0.5), speech]), after_s=1.5)


def _talk_over(room: Room, index: int, speech: Samples, above_db: float) -> RunLog:
    text, reply = _replies()[index % len(_REPLIES)]
    level = reply.std() * 10 ** ((above_db + _ROOM.echo_db) / 20)
    return room.run(np.concatenate([silence(_SPEAKS_AT_S), speech * level / speech.std()]), reply, text)


@cache
def _opening(clip: Path) -> Samples:
    """The whole words of its first three seconds."""
    speech = up_to_last_word(samples_of(clip))
    activity = VoiceActivity(_turn_models()[0]())  # some begin with noise that is as loud as a soft word
    activity.feed(speech)
    speech = from_first_word(speech[max(0, (activity.voice_start or 0) - 2 * FRAME_SAMPLES) :])
    later = [
        word.start_s for word in transcribe(_turn_models()[2], [speech]).words if word.end_s > _OPENING_S
    ]
    return speech[: round(later[0] * SPEECH_RATE_HZ)] if later else speech


def _keeps_first_word(clip: Path, log: RunLog) -> bool:
    return words_of(english_clips()[clip])[0] in words_of(" ".join(log.requests))[:3]


def _quiet_ms(log: RunLog) -> float:
    """Returns the time until the reply was held and never resumed."""
    held_s = max(at_s for at_s, duck in log.duckings if duck is Ducking.HELD and at_s <= log.turns[0].began_s)
    return 1000 * (held_s - _SPEAKS_AT_S + _DEVICES_S)


def _halves(speech: Samples) -> tuple[Samples, Samples]:
    """Cut before the middle word, and at most 2 s long on either side."""
    words = transcribe(_turn_models()[2], [speech]).words
    cut = round(words[len(words) // 2].start_s * SPEECH_RATE_HZ)
    return speech[:cut][-2 * SPEECH_RATE_HZ :], speech[cut:][: 2 * SPEECH_RATE_HZ]
