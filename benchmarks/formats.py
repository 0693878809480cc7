"""A real chat model in any weight format, ours or llama.cpp's."""

import os
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.material import CACHE, published_files
from benchmarks.report import Skipped
from voicedesk.engines import decoder
from voicedesk.models.catalogue import FormName, find_model

_OPTIONS_OF_WEIGHTS = ("bits", "block", "rotation", "calibration_tokens")


def converted(model_id: str, form: FormName) -> Path:
    """Returns a folder of installed weights, which stays in the cache."""
    options = find_model(model_id).in_form(form).options
    folder = CACHE / "-".join([model_id, *(f"{key}{options.get(key, 0)}" for key in _OPTIONS_OF_WEIGHTS)])
    if not folder.exists():
        source, building = published_files(model_id), Path(tempfile.mkdtemp(dir=CACHE))
        began = time.monotonic()
        decoder.build(source, building, options, lambda done: None)
        print(f"Converted {folder.name} in {time.monotonic() - began:.0f} s", file=sys.stderr)
        building.rename(folder)
    return folder


def gguf_file(model_id: str, file_type: str) -> Path:
    name = f"{find_model(model_id).repository.partition('/')[2]}-{file_type}.gguf"
    if not (path := Path(os.environ.get("VOICEDESK_GGUF", ""), name)).exists():
        raise Skipped(f"VOICEDESK_GGUF names no folder with {name}; see docs/contributing/benchmarks.md")
    return path
