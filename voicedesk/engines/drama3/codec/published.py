"""The tensors of codec.pth, whichever way its names are spelt."""

from pathlib import Path

from voicedesk.runtime.convert.checkpoint import CheckpointError, Floats
from voicedesk.runtime.convert.torch_checkpoint import TorchCheckpoint
from voicedesk.runtime.convolutions import fold_weight_norm

_LANDMARK = "quantizer.post_module.norm.weight"
_WEIGHT_NORMS = [
    ("parametrizations.weight.original0", "parametrizations.weight.original1"),
    ("weight_g", "weight_v"),
]
# Tables of positions. They end after some minutes, so ours are computed as they are needed.
_DERIVED = (".causal_mask", ".freqs_cis")


class PublishedCodec:
    """Reads the codec's tensors by their names without any training prefix."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._checkpoint = TorchCheckpoint(path)
        shapes = self._checkpoint.shapes
        # A file saved in training holds the codec under "generator.", beside parts that only train it.
        self._prefix = next((name.removesuffix(_LANDMARK) for name in shapes if name.endswith(_LANDMARK)), "")
        self._checkpoint.unread = {name for name in shapes if name.startswith(self._prefix)}
        self._shapes = {name.removeprefix(self._prefix): shapes[name] for name in self._checkpoint.unread}

    def has_any(self, *beginnings: str) -> bool:
        return any(name.startswith(beginnings) for name in self._shapes)

    def size(self, name: str, axis: int = 0, *, multiple_of: int = 1) -> int:
        shape = self._shapes.get(name, ())
        if axis >= len(shape) or not shape[axis] or shape[axis] % multiple_of:
            raise CheckpointError(
                f"{self._path.name} has no tensor {name} of a shape that fits. It is not this model's codec."
            )
        return shape[axis]

    def read(self, name: str, *shape: int) -> Floats:
        return self._checkpoint.read(self._prefix + name, *shape)

    def kernel(self, name: str, *shape: int) -> Floats:
        """Returns a convolution's weight, with its weight norm folded in if it has one."""
        for gain, direction in _WEIGHT_NORMS:
            if self.has_any(f"{name}.{gain}", f"{name}.{direction}"):
                gains = self.read(f"{name}.{gain}", shape[0], 1, 1)
                return fold_weight_norm(gains, self.read(f"{name}.{direction}", *shape))
        return self.read(f"{name}.weight", *shape)

    def require_all_read(self) -> None:
        self._checkpoint.require_all_read(ignoring=_DERIVED)
