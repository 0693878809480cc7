"""The `cuda` backend: the kernels in kernels/, and for each file there a module that launches them.

It runs no ONNX graphs. An engine loads its layers onto a `Device`, and calls them once with each `Program`,
which records their launches and then replays them as one CUDA graph.
"""

from voicedesk.runtime.backends import Backend
from voicedesk.runtime.cuda.driver import find_card

__all__ = ["describe_device"]


def describe_device(backend: Backend) -> str:
    """Returns a sentence that names the card. Raises `BackendError` if there is none that will do."""
    return f"It found {find_card().name}."
