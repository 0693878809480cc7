"""Installation: each part is rebuilt, and kept only if it computes what the published graphs do."""

import json
import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from voicedesk.engines.moss import layout as files
from voicedesk.engines.moss.convert import convert_backbone, convert_codec, convert_frames
from voicedesk.engines.moss.exported import ExportedGraph, UnrecognisedError
from voicedesk.engines.moss.layout import Layout
from voicedesk.engines.moss.probes import BackboneProbe, CodecProbe, LocalTransformerProbe
from voicedesk.engines.moss.tokenizer import convert_tokenizer
from voicedesk.engines.protocols import Options
from voicedesk.errors import VoicedeskError
from voicedesk.runtime.convert.checkpoint import CheckpointError, read_json
from voicedesk.runtime.convert.quantise import FLOAT, Precision
from voicedesk.runtime.executor import InferenceError
from voicedesk.runtime.weights import WeightWriter

TOKENIZER_FILE = "tokenizer.json"
_FORMS_FILE = "forms.json"
_FORMAT = 1
_FLOAT_TOLERANCE = 0.002
_QUANTISED_TOLERANCE = 0.08


@dataclass(frozen=True)
class Form:
    """How one part was installed."""

    rebuilt: bool
    bits: int = FLOAT.bits
    error: float = 0.0
    shortfall: str = ""
    """Why the part is slower than it could be, if it is."""


@dataclass(frozen=True)
class _Part:
    convert: Callable[[Path, Layout, WeightWriter, Precision], None]
    probe: type[BackboneProbe | LocalTransformerProbe | CodecProbe]
    graphs: tuple[str, ...]
    """The published graphs that are the fallback for this part."""
    quantised: bool = True


_PARTS = {
    "backbone": _Part(convert_backbone, BackboneProbe, (files.PREFILL, files.STEP)),
    "frames": _Part(convert_frames, LocalTransformerProbe, (files.SAMPLED_FRAME,)),
    "codec": _Part(convert_codec, CodecProbe, (files.CODEC_STEP,), quantised=False),  # audible if quantised
}


def build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> list[str]:
    """Installs the model, and returns notices for the user."""
    with _without_links(source, target) as files_themselves:
        return _build(files_themselves, target, options, report)


@contextmanager
def _without_links(source: Path, scratch: Path) -> Iterator[Path]:
    """Yields a folder of the files themselves.

    Those from the hub's cache are symbolic links, and ONNX Runtime follows none out of a graph's folder.
    """
    if not any(path.is_symlink() for path in source.iterdir()):
        yield source
        return
    with TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        for path in filter(Path.is_file, source.iterdir()):
            try:
                Path(folder, path.name).hardlink_to(path.resolve())
            except OSError:  # it lies on another disk
                shutil.copyfile(path, Path(folder, path.name))
        yield Path(folder)


def _build(source: Path, target: Path, options: Options, report: Callable[[float], None]) -> list[str]:
    published = Layout(source)
    for graph, signature in published.signatures.items():
        ExportedGraph(source / graph).require_signature(*signature)
    _copy_metadata(source, target, options["speakers"])
    convert_tokenizer(source / "tokenizer.model", target / TOKENIZER_FILE)
    layout = Layout(target)
    block = math.gcd(options["block"], layout.backbone.width, layout.local.width)
    precision = FLOAT if options["bits"] == FLOAT.bits else Precision(options["bits"], block)
    forms, kept = {}, [files.ENCODER]
    for name, part in _PARTS.items():
        forms[name] = _install(part, source, target / name, layout, precision if part.quantised else FLOAT)
        if not forms[name].rebuilt:
            kept += part.graphs
        report(len(forms) / len(_PARTS))
    for name in {*kept, *(Path(data).name for graph in kept for data in layout.data_files[graph])}:
        shutil.copyfile(source / name, target / name)
    (target / _FORMS_FILE).write_text(
        json.dumps({"format": _FORMAT, "parts": forms}, default=asdict, indent=2)
    )
    return shortfalls(forms)


def read_forms(folder: Path) -> dict[str, Form]:
    stored = read_json(folder / _FORMS_FILE)
    if stored["format"] > _FORMAT:
        raise VoicedeskError("its files are in a later voicedesk's format")
    return {name: Form(**form) for name, form in stored["parts"].items()}


def shortfalls(forms: dict[str, Form]) -> list[str]:
    """Returns a notice for each part that runs in a slower form than it could."""
    return [
        f"MOSS runs its {name} {'unquantised' if form.rebuilt else 'as published'}, "
        f"which is slower: {form.shortfall}."
        for name, form in forms.items()
        if form.shortfall
    ]


def _install(part: _Part, source: Path, folder: Path, layout: Layout, precision: Precision) -> Form:
    """Rebuilds and verifies one part.

    Float is checked first, since the tolerance that quantisation needs would let a misread graph pass.
    """

    def write(precision: Precision) -> None:
        with WeightWriter(folder) as writer:
            part.convert(source, layout, writer, precision)

    folder.mkdir()
    try:
        write(FLOAT)
        probe = part.probe(source, layout)
        if not (exact := probe.error(folder)) <= _FLOAT_TOLERANCE:
            raise UnrecognisedError(f"rebuilt, it was {exact:.1%} off")
    except (UnrecognisedError, InferenceError, ValueError) as reason:
        shutil.rmtree(folder)
        return Form(rebuilt=False, shortfall=str(reason).rstrip("."))
    if precision == FLOAT:
        return Form(rebuilt=True, error=exact)
    write(precision)
    if (quantised := probe.error(folder)) <= _QUANTISED_TOLERANCE:
        return Form(rebuilt=True, bits=precision.bits, error=quantised)
    write(FLOAT)
    return Form(rebuilt=True, error=exact, shortfall=f"in {precision.bits} bits it was {quantised:.1%} off")


def _copy_metadata(source: Path, target: Path, speakers: list[str]) -> None:
    """Copies the metadata with only the allowed voices, the default first.

    Some of the others imitate real people.
    """
    manifest = read_json(source / files.MANIFEST)
    voices = {each["voice"]: each for each in manifest["builtin_voices"]}
    if missing := [name for name in speakers if name not in voices]:
        raise CheckpointError(f"{files.MANIFEST} has no voice {missing[0]}. Use the makers' own files.")
    manifest["builtin_voices"] = [voices[name] for name in speakers]
    (target / files.MANIFEST).write_text(json.dumps(manifest))
    for name in (files.GENERATOR_META, files.CODEC_META):
        shutil.copyfile(source / name, target / name)
