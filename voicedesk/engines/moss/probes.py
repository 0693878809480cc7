"""Fixed workloads that compare a rebuilt part with the published one.

Each class runs the published graphs once. Its `error` then returns a rebuilt part's relative error. The input
is a built-in voice's frames, so that the activations are those of speech.
"""

from pathlib import Path

import numpy as np

from voicedesk.cancel import CancelToken
from voicedesk.engines.moss.exported import UnrecognisedError
from voicedesk.engines.moss.layout import FRAME_LOGITS, SAMPLED_FRAME, Codes, Layout
from voicedesk.engines.moss.published import PublishedBackbone, PublishedCodec, PublishedLocalTransformer
from voicedesk.engines.moss.rebuilt import Backbone, Codec, LocalTransformer, sample_code
from voicedesk.runtime.convert.checkpoint import Floats
from voicedesk.runtime.executor import Workload, open_session

_STEPS = 8
_CODEC_BLOCK = 4
_MIN_AGREEMENT = 0.9  # rounding may swap two that are all but equally likely


class BackboneProbe:
    """Compares the backbone's hidden states."""

    def __init__(self, source: Path, layout: Layout) -> None:
        self._layout = layout
        self._expected = hidden_states(PublishedBackbone(source, layout), layout)

    def error(self, folder: Path) -> float:
        return _error(hidden_states(Backbone(folder, self._layout), self._layout), self._expected, axis=0)


class LocalTransformerProbe:
    """Compares the local transformer's logits, and checks that the published sampler is as described."""

    def __init__(self, source: Path, layout: Layout) -> None:
        self._layout, random = layout, np.random.default_rng(0)
        self._hidden = hidden_states(PublishedBackbone(source, layout), layout)
        sampling, scoring = (
            PublishedLocalTransformer(source, layout),
            open_session(source / FRAME_LOGITS, Workload.CLIPS),
        )
        self._frames, self._continue_logit, self._logits, agreed = [], [], [], []
        for hidden in self._hidden:
            seen = random.integers(2, size=(layout.codebooks, layout.codes), dtype=np.int32)
            draws = np.append(np.float32(0), random.random(layout.codebooks, np.float32))
            if (frame := sampling.sample(hidden, seen, draws, CancelToken())) is None:
                raise UnrecognisedError(f"{SAMPLED_FRAME} stops where it must go on")
            text, audio = scoring.run(
                {
                    "global_hidden": hidden[None],
                    "text_token_id": np.array([layout.speech_slot], np.int32),
                    "audio_prefix_token_ids": frame[None, :-1],
                }
            )
            self._frames.append(frame)
            self._continue_logit.append(text[0, layout.speech_slot] - text[0, layout.audio_end])
            self._logits.append(audio[0])
            agreed.append(
                frame == [sample_code(layout, *each) for each in zip(audio[0], seen, draws[1:], strict=True)]
            )
        if np.mean(agreed) < _MIN_AGREEMENT:
            raise UnrecognisedError(f"{SAMPLED_FRAME} does not sample as its description says")

    def error(self, folder: Path) -> float:
        part = LocalTransformer(folder, self._layout)
        results = [frame_logits(part, *each) for each in zip(self._hidden, self._frames, strict=True)]
        continue_logit, logits = (np.array(each) for each in zip(*results, strict=True))
        return _worst(
            _error(logits, np.array(self._logits), axis=-1),
            _error(continue_logit, np.array(self._continue_logit)),
        )


class CodecProbe:
    """Compares the codec's audio."""

    def __init__(self, source: Path, layout: Layout) -> None:
        self._layout = layout
        # Enough to overflow every window: the first stage is the slowest, with a few positions to a frame.
        self._frames = np.resize(
            layout.default_voice, (layout.stages[0].window // 3 + _STEPS, layout.codebooks)
        )
        self._expected = sound(PublishedCodec(source, layout), self._frames)

    def error(self, folder: Path) -> float:
        return _error(sound(Codec(folder, self._layout), self._frames), self._expected)


def hidden_states(backbone: Backbone | PublishedBackbone, layout: Layout) -> Floats:
    """Returns the backbone's hidden state after a prompt, and after each of a few frames."""
    cancel, speech = CancelToken(), layout.default_voice
    tokens = range(layout.vocabulary // 2, layout.vocabulary // 2 + _STEPS)
    first = backbone.begin(layout.voice_rows(speech), layout.request_rows(tokens), cancel)
    return np.stack([first, *(backbone.step(layout.speech_row(frame), cancel) for frame in speech[:_STEPS])])


def frame_logits(part: LocalTransformer, hidden: Floats, frame: Codes) -> tuple[float, Floats]:
    """Returns the logit of continuing, and each codebook's logits with `frame` teacher-forced."""
    seen: list[Floats] = []

    def force(book: int, logits: Floats) -> int:
        seen.append(logits)
        return int(frame[book])

    return part.predict(hidden, force, CancelToken())[0], np.stack(seen)


def sound(codec: Codec | PublishedCodec, frames: Codes) -> Floats:
    codec.reset()
    blocks = np.split(frames, range(_CODEC_BLOCK, len(frames), _CODEC_BLOCK))
    return np.concatenate([codec.decode(block, CancelToken()) for block in blocks])


def _error(result: Floats, expected: Floats, axis: int | None = None) -> float:
    """Returns the relative error.

    With an `axis`, it is also measured without the mean along it, since a large constant part would hide
    errors in the rest.
    """
    if result.shape != expected.shape:
        return float("inf")
    whole = float(np.linalg.norm(result - expected) / np.linalg.norm(expected))
    if axis is None:
        return whole
    return _worst(whole, _error(*(each - each.mean(axis, keepdims=True) for each in (result, expected))))


def _worst(*errors: float) -> float:
    return float(np.max(errors))  # unlike `max`, this keeps a NaN
