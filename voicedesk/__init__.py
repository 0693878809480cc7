"""A private desktop voice assistant. The Python API is what this module and `voicedesk.skills` export."""

import os

from voicedesk.errors import VoicedeskError

TYPE_CHECKING = False  # importing `typing` would slow `voicedesk ctl`
if TYPE_CHECKING:
    from voicedesk.pipeline.pipeline import Pipeline

# ONNX Runtime reads this once, as it loads. Set here, it precedes every import, in children too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"
__all__ = ["Pipeline", "VoicedeskError", "__version__"]


def __getattr__(name: str) -> "type[Pipeline]":
    """Imports `Pipeline` on first use, since `./run` imports this package before anything is installed."""
    if name != "Pipeline":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from voicedesk.pipeline.pipeline import Pipeline

    return Pipeline
