"""Piper's two graphs: words to latent frames, and any range of those frames to audio."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voicedesk.audio import Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.scripts import NON_LATIN
from voicedesk.engines.espeak.phonemes import Phonemizer
from voicedesk.engines.piper.convert import CONFIG_FILE, FRONT_FILE, VOCODER_FILE
from voicedesk.runtime.backends import CPU, Backend
from voicedesk.runtime.convert.checkpoint import Floats, read_json
from voicedesk.runtime.executor import Workload, open_session

FRAME_SAMPLES = 256
_CONTEXT_FRAMES = 12  # the vocoder sees no further, so its chunks join exactly


@dataclass(frozen=True)
class Plan:
    """The front end's output for some words, ready for the vocoder."""

    latents: Floats
    """[1, channels, frames]"""
    word_ends: list[int]
    """The frame at which each word ends."""

    @property
    def frames(self) -> int:
        return int(self.latents.shape[2])


class Piper:
    """A loaded voice: its phonemiser, its front end and its vocoder."""

    def __init__(self, folder: Path, backend: Backend = CPU) -> None:
        config = read_json(folder / CONFIG_FILE)
        self.rate_hz: int = config["audio"]["sample_rate"]
        self._ids: dict[str, list[int]] = config["phoneme_id_map"]
        # Newer voices have one id for a diphthong, such as the two vowels of "Eis".
        clusters = sorted(
            ("".join(each) for each in config.get("vowel_clusters") or ()), key=len, reverse=True
        )
        self._symbol = re.compile("|".join([*map(re.escape, clusters), "."]), re.DOTALL)
        self._scales = [config["inference"][name] for name in ("noise_scale", "length_scale", "noise_w")]
        self._phonemizer = Phonemizer(config["espeak"]["voice"])
        self._front = open_session(
            folder / FRONT_FILE, Workload.CLIPS
        )  # thousands of tiny nodes suit the CPU
        self._vocoder = open_session(folder / VOCODER_FILE, Workload.CLIPS, backend)

    def plan(
        self,
        words: Sequence[str],
        rate: float,
        cancel: CancelToken,
        earlier: Sequence[str] = (),
        *,
        finished: bool = True,
    ) -> Plan:
        """Runs the front end on `words`. The `earlier` words only help to choose between pronunciations."""
        # eSpeak would say "Japanese letter" for each character of a script that the voice lacks.
        phonemes = self._phonemizer.phonemize([NON_LATIN.sub("", word) for word in words], earlier, finished)
        ids, ids_before = [], []
        for symbol in self._symbol.findall(f"^{phonemes.symbols}"):
            if symbol in self._ids:
                ids += self._ids[symbol] + self._ids["_"]
            ids_before += [len(ids)] * len(symbol)
        ids += self._ids["$"]
        latents, durations = self._front.run(
            {
                "input": np.array([ids], np.int64),
                "input_lengths": np.array([len(ids)], np.int64),
                "scales": np.array(self._scales, np.float32) / np.array([1, rate, 1], np.float32),
            },
            cancel,
        )
        id_ends = durations.ravel().cumsum()
        return Plan(latents, [int(id_ends[ids_before[end] - 1]) for end in phonemes.word_ends])

    def sound(self, latents: Floats, start: int, end: int, cancel: CancelToken) -> Samples:
        """Vocodes frames `start` to `end`, exactly as they would sound if all were vocoded at once."""
        first = max(0, start - _CONTEXT_FRAMES)
        window = np.ascontiguousarray(latents[:, :, first : end + _CONTEXT_FRAMES])
        (audio,) = self._vocoder.run({"latents": window}, cancel)
        return audio.ravel()[(start - first) * FRAME_SAMPLES : (end - first) * FRAME_SAMPLES]
