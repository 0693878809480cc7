"""VibeVoice as a `Voice` and a `MultiSpeakerVoice`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import MIN_WORDS
from voicedesk.engines.protocols import AudioChunk, Line, VoiceOptions, VoiceSample, VoiceStream
from voicedesk.engines.vibevoice.model import VibeVoice
from voicedesk.engines.vibevoice.samples import SampleEncoder, require_usable
from voicedesk.engines.vibevoice.synthesis import VibeVoiceStream
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.convert.checkpoint import Floats

MAX_SPEAKERS = 4
_CACHED_SAMPLES = 16


class VibeVoiceVoice:
    """A voice with built-in speakers, which caches the embeddings of the latest samples."""

    min_words = MIN_WORDS

    def __init__(self, model: VibeVoice, speakers: Mapping[str, Floats]) -> None:
        self._model, self._speakers = model, speakers
        self._encoded: dict[str, Floats] = {}

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> VoiceStream:
        return VibeVoiceStream(self._model, self._voices([voice_options], cancel), voice_options.rate, cancel)

    def speak_script(
        self, script: Sequence[Line], cast: Sequence[VoiceOptions], cancel: CancelToken
    ) -> Iterator[AudioChunk]:
        """Speaks at the first speaker's rate, since the model does not say where the speaker changes."""
        if not 0 < len(cast) <= MAX_SPEAKERS:
            raise VoicedeskError(f"The script has {len(cast)} speakers. Give it 1 to {MAX_SPEAKERS}.")
        if uncast := {line.speaker for line in script} - set(range(len(cast))):
            raise VoicedeskError(f"Speaker {min(uncast) + 1} of the script has no voice. Give it one.")
        yield from VibeVoiceStream(
            self._model, self._voices(cast, cancel), cast[0].rate, cancel
        ).speak_script(script)

    def _voices(self, cast: Sequence[VoiceOptions], cancel: CancelToken) -> list[Floats]:
        """Returns each speaker's embeddings. One with no voice given gets a built-in one that is unused."""
        encoded = self._encode([each.sample for each in cast if each.sample], cancel)
        taken = {each.speaker for each in cast if not each.sample}
        free = (name for name in self._speakers if name not in taken)
        return [
            encoded[each.sample.id] if each.sample else self._built_in(each.speaker or next(free))
            for each in cast
        ]

    def _built_in(self, name: str) -> Floats:
        if name not in self._speakers:
            raise VoicedeskError(
                f"VibeVoice has no speaker {name!r}. Choose from {', '.join(self._speakers)}."
            )
        return self._speakers[name]

    def _encode(self, samples: Sequence[VoiceSample], cancel: CancelToken) -> Mapping[str, Floats]:
        encoder = cache(lambda: SampleEncoder(self._model))
        for sample in samples:
            voice = self._encoded.pop(sample.id, None)  # put back below, as the latest
            if voice is None:
                require_usable(sample)
                voice = np.concatenate([*encoder().encode(sample, cancel)])
            self._encoded[sample.id] = voice
        self._encoded = dict(list(self._encoded.items())[-_CACHED_SAMPLES:])
        return self._encoded
