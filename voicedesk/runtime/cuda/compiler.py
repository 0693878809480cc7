"""Compiling the kernels with NVRTC, once for each architecture and each version of their source."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from voicedesk import paths
from voicedesk.runtime.backends import CUDA, BackendError
from voicedesk.runtime.cuda.driver import MISSING_PACKAGES_FIX
from voicedesk.storage.files import write_atomically

KERNELS = Path(__file__).parent / "kernels"
SHIPPED = Path(__file__).parent / "compiled"
"""Where the installers, which have no NVRTC, put what `compile_into` made."""
_OPTIONS = ["--std=c++17"]
_DIGEST_BYTES = 32


def library(architecture: int) -> bytes:
    """Returns the machine code of all the kernels, compiling it unless it is stored and whole."""
    cache = paths.cache() / "kernels"
    for folder in (SHIPPED, cache):
        with suppress(OSError):
            stored = (folder / _file_name(architecture)).read_bytes()
            if hashlib.sha256(code := stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
                return code
    return compile_into(cache, architecture)


def compile_into(folder: Path, architecture: int) -> bytes:
    """Returns the machine code, and stores it in place of any earlier version's, if the folder allows."""
    code = compile_for(f"sm_{architecture}")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in folder.glob(f"sm_{architecture}-*"):
            earlier.unlink()
        write_atomically(folder / _file_name(architecture), hashlib.sha256(code).digest() + code)
    return code


def compile_for(target: str) -> bytes:
    """Returns machine code for a target such as sm_86, or for compute_75 PTX, which any later card runs."""
    nvrtc, sources = _nvrtc(), _sources()
    whole = b"".join(b'#include "%s"\n' % name for name in sources if name.endswith(b".cu"))
    _, program = nvrtc.nvrtcCreateProgram(whole, b"library.cu", len(sources), [*sources.values()], [*sources])
    try:
        options = [each.encode() for each in (*_OPTIONS, f"--gpu-architecture={target}")]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        if status:
            log = _fetch(program, "ProgramLog").decode(errors="replace").strip("\0\n")
            error = BackendError(
                CUDA,
                f"its kernels do not compile for {target} ({log.splitlines()[0] if log else status.name})",
                "Update voicedesk and its packages.",
            )
            error.add_note(log)
            raise error
        return _fetch(program, "CUBIN" if target.startswith("sm_") else "PTX")
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _nvrtc() -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()  # loads the library
    except (ImportError, RuntimeError) as error:
        raise BackendError(
            CUDA, "NVRTC, which compiles for this card, is missing", MISSING_PACKAGES_FIX
        ) from error
    return nvrtc


def _fetch(program: Any, part: str) -> bytes:
    _, size = getattr(_nvrtc(), f"nvrtcGet{part}Size")(program)
    content = bytearray(size)
    getattr(_nvrtc(), f"nvrtcGet{part}")(program, content)
    return bytes(content)


def _sources() -> dict[bytes, bytes]:
    return {path.name.encode(): path.read_text("utf-8").encode() for path in sorted(KERNELS.glob("*.cu*"))}


def _file_name(architecture: int) -> str:
    version = hashlib.sha256(repr((_sources(), _OPTIONS)).encode()).hexdigest()[:16]
    return f"sm_{architecture}-{version}.bin"
