"""What the targets' builds have in common."""

import shutil
from pathlib import Path

from scripts.process import ROOT, report, require
from voicedesk.errors import VoicedeskError


def step(doing: str, *command: str | Path, cwd: Path = ROOT) -> None:
    report(doing)
    require(*command, cwd=cwd, otherwise=f"{doing} failed. The reason is above.")


def require_programs(**source_by_program: str) -> None:
    """Raises if a tool is missing. Builds call it first, so that they do not fail after minutes."""
    if absent := [source for program, source in source_by_program.items() if not shutil.which(program)]:
        raise VoicedeskError(f"This build needs {', '.join(absent)}. Install that, and run this again.")


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def write(path: Path, content: str | bytes, *, executable: bool = False) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(0o755 if executable else 0o644)
    return path
