"""The one description of the application."""

import os
import tomllib
from pathlib import Path
from string import Template

from scripts.process import ROOT
from voicedesk import __version__
from voicedesk.desktop.executable import APPLICATION_ID

_PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]

NAME: str = _PROJECT["name"]
ID = APPLICATION_ID
VERSION = __version__
LICENCE: str = _PROJECT["license"]
PUBLISHER = "The voicedesk contributors"
SUMMARY = "Private desktop voice assistant"
DESCRIPTION = (
    "Hold a key, speak, and hear the answer. Speech recognition, the chat model and the voice all run on "
    "your own machine. The models are downloaded when you first open it."
)
MICROPHONE_USE = "voicedesk listens to what you ask it."
AUTOMATION_USE = "voicedesk plays, pauses and skips your music when you ask it to."
# Whoever publishes a build says where. The release workflow gives its own repository.
HOMEPAGE = os.environ.get("VOICEDESK_HOMEPAGE", "")
ICON = ROOT / "resources" / "icons" / "voicedesk.svg"

PACKAGING = ROOT / "packaging"
BUILD = ROOT / "build"
DIST = ROOT / "dist"


def facts() -> dict[str, str]:
    return {
        "name": NAME,
        "id": ID,
        "version": VERSION,
        "licence": LICENCE,
        "publisher": PUBLISHER,
        "summary": SUMMARY,
        "description": DESCRIPTION,
    }


def fill(template: str, **more: str) -> str:
    """The text of a file in packaging/, with its `$names` replaced."""
    return Template((PACKAGING / template).read_text(encoding="utf-8")).substitute(facts() | more)


def release_file(system: str, suffix: str) -> Path:
    DIST.mkdir(exist_ok=True)
    return DIST / f"{NAME}-{VERSION}-{system}{suffix}"
