"""Writes the small random MOSS-TTS-Nano with its generator's graphs made by the makers' own exporter.

    python -m tests.reference.moss_export GENERATOR_CODE RUNTIME_CHECKOUT FOLDER

The first two are as for `tests.reference.moss`. With VOICEDESK_MOSS_EXPORT set to the folder, test_parity.py
installs those graphs in place of the ones that the tests write.
"""

import importlib
import sys
from pathlib import Path
from unittest.mock import patch

from tests.reference.moss import makers_generator
from tests.support import moss as small

SHARED_DATA = {
    "global": ("prefill", "decode_step"),
    "local": ("local_cached_step", "local_decoder", "local_fixed_sampled_frame"),
}


def main(generator_code: Path, checkout: Path, folder: Path) -> None:
    sys.path.append(str(checkout / "onnx"))
    exporter, packer = map(importlib.import_module, ("export_moss_tts_browser_onnx", "export_hf_to_tts_onnx"))
    model = makers_generator(generator_code, small.SMALL, small.random_weights(small.SMALL))
    small.write_published(folder)
    with (
        patch.object(exporter.AutoModelForCausalLM, "from_pretrained", return_value=model),
        patch.object(sys, "argv", ["", "--output-dir", str(folder)]),
    ):
        exporter.main()
    for name, graphs in SHARED_DATA.items():
        paths = [packer.externalize_onnx_file(folder / f"moss_tts_{graph}.onnx")[0] for graph in graphs]
        packer.merge_shared_external_data(paths, folder / f"moss_tts_{name}_shared.data")
    packer.patch_tts_external_data_files(folder / "tts_browser_onnx_meta.json")
    packer.cleanup_redundant_external_data(folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
