"""Whether a reply that starts early sounds like one that was synthesised whole.

Each reply is spoken at three rates, both cut early as in a turn and whole, and Parakeet transcribes both.
Pitch and silence are taken at the same word boundary in each.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks.material import QUESTIONS, engine, joined, word_error
from benchmarks.report import Table
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT
from voicedesk.conversation.memory import Memory
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import AudioChunk, Voice, VoiceOptions
from voicedesk.text.normalisation import Phrase, Phraser, normalise

_RATES = (0.9, 1.0, 1.1)
_WINDOW = SPEECH_RATE_HZ * 40 // 1000


def measure() -> Table:
    recognizer, chat, voice = engine("parakeet"), engine("smollm2-360m"), engine("piper-ljspeech")
    replies = [
        list(chat.reply(Memory(DEFAULT_SYSTEM_PROMPT).messages_for(question), seed=0, cancel=CancelToken()))
        for question in QUESTIONS
    ]
    references, heard, joins = [], {"cut": [], "whole": []}, {"cut": [], "whole": []}
    for pieces, rate in product(replies, _RATES):
        phrases = list(_phrases(pieces))
        references.append(normalise("".join(pieces)))
        for way, said in (("cut", phrases), ("whole", [Phrase(references[-1], (), True)])):
            chunks = _speak(voice, said, rate)
            heard[way].append(transcribe(recognizer, [audio := joined(chunks)]).text)
            if phrases[0].following:
                joins[way].append(_around(audio, _end_of_word(chunks, len(phrases[0].text.split()))))
    cut, whole = (word_error(references, heard[way]) for way in heard)
    pitch, quiet, jump = zip(
        *(np.nanpercentile(np.array(joins[way]) * [-1, 1, 1], 90, axis=0) for way in joins), strict=True
    )
    return [
        ("", "cut early", "whole sentence"),
        (f"word error, {len(references)} replies", f"{cut:.1f} %", f"{whole:.1f} %"),
        (
            f"fall in pitch before the cut, 90th percentile of {len(joins['cut'])} cuts",
            *(f"{each:.1f} semitones" for each in pitch),
        ),
        ("change of pitch across the cut, likewise", *(f"{each:.1f} semitones" for each in jump)),
        ("silence within 150 ms of the cut, likewise", *(f"{each:.0f} ms" for each in quiet)),
    ]


def _phrases(pieces: list[str]) -> Iterator[Phrase]:
    """Cuts a text into phrases as a turn does, the first as soon as it can be."""
    phraser, begun = Phraser(), False
    for piece in pieces:
        phrases = phraser.push(piece)
        if not begun and not phrases and (early := phraser.cut_early()):
            phrases = [early]
        begun = begun or bool(phrases)
        yield from phrases
    yield from phraser.flush()


def _speak(voice: Voice, phrases: list[Phrase], rate: float) -> list[AudioChunk]:
    utterance = voice.open(VoiceOptions(rate), CancelToken())
    return [chunk for phrase in phrases for chunk in utterance.speak(phrase.text, phrase.following)]


def _end_of_word(chunks: list[AudioChunk], count: int) -> int:
    return int(SPEECH_RATE_HZ * sum(chunk.duration_s for chunk in chunks if chunk.words.start < count))


def _around(audio: Samples, cut: int) -> tuple[float, float, float]:
    step, reach = SPEECH_RATE_HZ // 100, 15
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(audio, _WINDOW // 2), _WINDOW)[::step]
    semitones, at = np.array([_semitones(frame) for frame in frames]), cut // step
    before, after = (
        side[~np.isnan(side)] for side in (semitones[max(0, at - reach) : at], semitones[at : at + reach])
    )
    quiet_ms = 10 * (frames[max(0, at - reach) : at + reach].std(axis=1) < 0.03 * audio.std()).sum()
    if not len(before) or not len(after):
        return np.nan, quiet_ms, np.nan
    return (
        np.median(before) - np.nanmedian(semitones),
        quiet_ms,
        abs(np.median(after[:3]) - np.median(before[-3:])),
    )


def _semitones(frame: Samples) -> float:
    """Returns the pitch by autocorrelation, between 120 and 400 Hz, or NaN where it is unvoiced."""
    likeness = np.correlate(frame, frame, "full")[len(frame) - 1 :]
    shortest = SPEECH_RATE_HZ // 400
    period = shortest + int(likeness[shortest : SPEECH_RATE_HZ // 120].argmax())
    return 12 * np.log2(SPEECH_RATE_HZ / period) if likeness[period] > 0.5 * likeness[0] > 0 else np.nan
