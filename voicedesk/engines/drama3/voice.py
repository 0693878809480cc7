"""Drama 3 as a `Voice`. It clones a recording, or else a default speaker that it generates once."""

import json
import logging
import secrets
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import soxr

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tts_watchdog import MIN_WORDS, VoiceError, WatchedStream
from voicedesk.engines.drama3.codec import FRAME_SAMPLES, RATE_HZ, encode
from voicedesk.engines.drama3.prompt import Reference
from voicedesk.engines.drama3.speech import Pipeline, SpeechGenerator
from voicedesk.engines.protocols import VoiceOptions, VoiceSample, VoiceStream
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.weights import Weights

OWN_VOICE_FILE = "voice.json"
_FORMAT = 1
_REFERENCE_TEXT = "Tell me what is on your mind, and we will work it out together."
"""The default speaker's text.

It is one sentence, since the model may stop at a full stop, and the audio must hold all the words.
"""
_REFERENCE_ATTEMPTS = 4
_MIN_REFERENCE_S = 2.5
_MAX_SAMPLE_S = 30
_MAX_TRANSCRIPT_BYTES = 1500

_log = logging.getLogger(__name__)


class Drama3Voice:
    """A `Voice` and `StyledVoice` that caches the encoding of each recording that it clones."""

    min_words = MIN_WORDS
    style_tags = ("[laughs]", "[sighs]", "[pause]", "[gasps]", "[clears throat]", "[whispers]")

    def __init__(self, pipeline: Pipeline, weights: Weights) -> None:
        self._pipeline, self._weights = pipeline, weights
        self._file = weights.folder / OWN_VOICE_FILE
        self._default = self._load_default()
        self._clones: dict[str, Reference] = {}

    def open(self, voice_options: VoiceOptions, cancel: CancelToken) -> VoiceStream:
        voice = partial(self._cloned, voice_options.sample) if voice_options.sample else self._default_speaker
        return WatchedStream(
            SpeechGenerator(self._pipeline, partial(voice, cancel), cancel), voice_options.rate
        )

    def _cloned(self, sample: VoiceSample, cancel: CancelToken) -> Iterator[Reference]:
        if sample.id not in self._clones:
            _require_usable(sample)
            # On the CPU, since the rest leaves a graphics card little room.
            codes = encode(self._weights, CPU, soxr.resample(sample.samples, sample.rate_hz, RATE_HZ), cancel)
            self._clones[sample.id] = Reference(sample.transcript, codes.astype(np.int32))
        yield self._clones[sample.id]

    def _default_speaker(self, cancel: CancelToken) -> Iterator[Reference | None]:
        """Yields the default speaker's reference, generating it the first time.

        Without a reference, each sentence would have a different speaker.
        """
        for _ in range(_REFERENCE_ATTEMPTS):
            if self._default:
                break
            speech = SpeechGenerator(self._pipeline, lambda: iter(()), cancel, seed=secrets.randbits(32))
            with suppress(VoiceError):  # it is without a reference that the model fails most
                yield from (None for _ in WatchedStream(speech).speak(_REFERENCE_TEXT))
                if len(speech.codes) * FRAME_SAMPLES >= _MIN_REFERENCE_S * RATE_HZ:
                    self._save_default(Reference(_REFERENCE_TEXT, speech.codes))
        if not self._default:
            raise VoiceError("could not say its first sentence")
        yield self._default

    def _save_default(self, voice: Reference) -> None:
        self._default = voice
        stored = {"format": _FORMAT, "transcript": voice.transcript, "codes": voice.codes.tolist()}
        try:
            self._file.write_text(json.dumps(stored))
        except OSError as error:
            _log.warning("The invented voice was not saved: %s", error)

    def _load_default(self) -> Reference | None:
        config = self._pipeline.model.config
        with suppress(OSError, ValueError, LookupError, TypeError, OverflowError):
            stored = json.loads(self._file.read_bytes())
            codes = np.array(stored["codes"], np.int32).reshape(-1, config.books)
            if stored["format"] == _FORMAT and codes.min() >= 0 and codes.max() < config.book_size:
                return Reference(str(stored["transcript"]), codes)
        return None


def _require_usable(sample: VoiceSample) -> None:
    if not sample.transcript.strip():
        fault = "has no transcript"
    elif not sample.samples.any():
        fault = "is silent"
    elif len(sample.samples) > _MAX_SAMPLE_S * sample.rate_hz:
        fault = f"is longer than {_MAX_SAMPLE_S} seconds"
    elif len(sample.transcript.encode(errors="replace")) > _MAX_TRANSCRIPT_BYTES:
        fault = "has a transcript too long to be its own"
    else:
        return
    raise VoicedeskError(f"Drama 3 cannot imitate this recording: it {fault}. Add the voice again.")
