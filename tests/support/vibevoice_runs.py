"""Running VibeVoice's reference cases through the product's engine."""

from types import SimpleNamespace

import numpy as np

from tests.reference.vibevoice_cases import KEPT, NOISE
from tests.support.vibevoice import CONTROL_TOKENS, STOP
from voicedesk.cancel import CancelToken
from voicedesk.engines.protocols import Line, VoiceSample
from voicedesk.engines.vibevoice.convert import convert
from voicedesk.engines.vibevoice.model import Generation
from voicedesk.engines.vibevoice.prompt import Control
from voicedesk.engines.vibevoice.samples import SampleEncoder
from voicedesk.models.catalogue import MODELS

OPTIONS = dict(MODELS["vibevoice"].options)


def converted(source, target, **changes):
    target.mkdir(exist_ok=True)
    convert(source, target, OPTIONS | changes, lambda done: None)
    return target


def begin(model, case):
    encoder, cancel = SampleEncoder(model), CancelToken()
    assert encoder.session.nodes_elsewhere == []
    samples = [VoiceSample("", clip, 24_000, "") for clip in case.clips]
    voices = [np.concatenate([*encoder.encode(sample, cancel)]) for sample in samples]
    generation = Generation(model, voices, [Line(*line) for line in case.lines], cancel)
    list(generation.begin())
    return generation


def forced(model, case):
    generation, noise = begin(model, case), iter(NOISE)
    parts = {"audio": [], "logits": [], "hidden": []}
    for control in (Control(CONTROL_TOKENS[token]) for token in (*case.forced, STOP)):
        hidden, logits = generation.predict()
        parts["logits"].append(logits[None])
        if control is Control.FRAME:
            parts["hidden"].append(hidden)
        parts["audio"].append(
            generation.advance(control, hidden, next(noise) if control is Control.FRAME else None)
        )
    results = {name: np.concatenate(arrays) for name, arrays in parts.items()}
    return results | {"audio": results["audio"][KEPT]}


def unforced(model, case):
    noise = iter(NOISE)
    return np.concatenate([*begin(model, case).run(SimpleNamespace(standard_normal=lambda *_: next(noise)))])[
        KEPT
    ]
