"""Converting a small Drama 3 checkpoint."""

from voicedesk.engines import drama3
from voicedesk.models.catalogue import find_model

FLOAT, QUANTISED = {"bits": 32}, find_model("drama3").options


def converted(source, options=FLOAT):
    (target := source / "installed").mkdir()
    drama3.build(source, target, options, lambda done: None)
    return target
