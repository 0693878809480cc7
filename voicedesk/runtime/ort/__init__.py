"""The executor that runs graphs on ONNX Runtime."""

from voicedesk.runtime.ort.providers import describe_device
from voicedesk.runtime.ort.session import OrtSession as open_session

__all__ = ["describe_device", "open_session"]
