"""A private desktop voice assistant. The Python API is what this module and `voicedesk.skills` export."""

import os

from voicedesk.errors import VoicedeskError

# ONNX Runtime reads this once, as it loads. Set here, it precedes every import, in children too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"
__all__ = ["VoicedeskError", "__version__"]
