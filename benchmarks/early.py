"""Whether recognising as soon as the voice stops costs words.

The transcript made 40 ms after the voice stopped is compared with one of all the audio.
"""

import numpy as np

from benchmarks.material import engine, english_clips, samples_of, shared, word_error
from benchmarks.report import Table
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.conversation.transcriber import VOICE_STOPPED_S
from voicedesk.engines.protocols import Recognizer

_BLOCK = SPEECH_RATE_HZ // 100
# In the loudest noise, one take's word error moves by two points with the stretch of noise that it gets.
_CONDITIONS = (("as recorded", None, 1), ("noise at 10 dB", 10, 1), ("noise at 0 dB, four takes", 0, 4))


def measure() -> Table:
    clips, recognizer = english_clips(), engine("parakeet")
    rows = [("word error", "voicedesk", "other")]
    noise = samples_of(shared("data", "noise", "noise-sample.wav"))
    for name, ratio_db, takes in _CONDITIONS:
        pairs = [
            _early_and_late(recognizer, _in_noise(samples_of(clip), np.roll(noise, shift), ratio_db))
            for shift in np.arange(takes) * len(noise) // takes
            for clip in clips
        ]
        references = list(clips.values()) * takes
        early, late = (word_error(references, list(texts)) for texts in zip(*pairs, strict=True))
        rows.append((f"early transcript, {name}", f"{early:.1f} %", f"waiting for the end: {late:.1f} %"))
    return rows


def _in_noise(speech: Samples, noise: Samples, ratio_db: int | None) -> Samples:
    padded = np.pad(speech, (0, SPEECH_RATE_HZ // 2))
    if ratio_db is None:
        return padded
    return padded + np.resize(noise, len(padded)) * (speech.std() / noise.std() / 10 ** (ratio_db / 20))


def _early_and_late(recognizer: Recognizer, audio: Samples) -> tuple[str, str]:
    """The transcript that a turn would keep, made just after the voice stopped, and one of all the audio."""
    stream, cut = recognizer.open(live=True), 0
    for start in range(0, len(audio), _BLOCK):
        stream.feed(audio[start : start + _BLOCK])
        if cut / SPEECH_RATE_HZ < stream.voice_end_s + VOICE_STOPPED_S:
            cut = start + _BLOCK
    early = recognizer.open(live=True)
    early.feed(audio[:cut])
    return early.transcribe(CancelToken()).text, stream.transcribe(CancelToken()).text
