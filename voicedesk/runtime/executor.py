"""What the engines need of whatever runs their graphs."""

from voicedesk.runtime.ort.session import Array, InferenceError, Session, Workload
from voicedesk.runtime.ort.state import Snapshot

__all__ = ["Array", "InferenceError", "Session", "Snapshot", "Workload"]
