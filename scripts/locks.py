"""The pinned, hashed requirements in requirements/, and how they are made from pyproject.toml."""

from pathlib import Path

from scripts.process import ROOT, require

# What each lock is compiled from. A lock comes after the one whose versions it must share.
SOURCES = {
    "installer": "--group installer",
    "runtime": "pyproject.toml --group model-files",
    "dev": "--group dev --constraints requirements/runtime.txt",
    "cuda": "--group cuda --constraints requirements/runtime.txt",
    "locking": "--group locking",
    "packaging": "--group packaging --constraints requirements/runtime.txt",
}
# Every system and every supported Python in one file, and no header, which could name an index.
_COMPILE = "pip compile --universal --python-version 3.11 --generate-hashes --no-header --no-annotate --quiet"


def path(name: str) -> Path:
    return ROOT / "requirements" / f"{name}.txt"


def regenerate(python: Path, uv_options: list[str]) -> None:
    """Compiles every lock. Versions that are pinned already stay, unless the options say `--upgrade`."""
    for name, source in SOURCES.items():
        arguments = [*_COMPILE.split(), *source.split(), "--output-file", str(path(name)), *uv_options]
        failure = f"Could not make {path(name).name}. See uv's reason above, and check pyproject.toml."
        require(python, "-m", "uv", *arguments, cwd=ROOT, otherwise=failure)
