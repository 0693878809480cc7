import os
import shutil
from pathlib import Path

import pytest

from tests.support.moss import OPTIONS, install, write_published
from voicedesk.engines.moss import layout


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    if exported := os.environ.get("VOICEDESK_MOSS_EXPORT"):  # see tests/reference/moss_export.py
        return Path(exported)
    return write_published(tmp_path_factory.mktemp("moss"))


@pytest.fixture(scope="session")
def installed(published, tmp_path_factory):
    return install(published, tmp_path_factory.mktemp("moss-8"))


@pytest.fixture(scope="session")
def in_float(published, tmp_path_factory):
    return install(published, tmp_path_factory.mktemp("moss-32"), OPTIONS | {"bits": 32})


@pytest.fixture(scope="session")
def as_published(published, in_float, tmp_path_factory):
    """An installed folder in which every part falls back to its published graph."""
    folder = shutil.copytree(in_float, tmp_path_factory.mktemp("moss-kept"), dirs_exist_ok=True)
    shutil.copytree(published, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(layout.MANIFEST))
    forms = folder / "forms.json"
    forms.write_text(forms.read_text().replace('"rebuilt": true', '"rebuilt": false'))
    return folder


@pytest.fixture
def source(published, tmp_path):
    """A copy of the published files that a test may damage."""
    return shutil.copytree(published, tmp_path / "source")


@pytest.fixture(scope="session")
def real_files(shared):
    """The published descriptions and tokenizer."""
    if not (folder := shared.parent / "facts" / "data" / "moss").is_dir():
        pytest.skip("needs MOSS's published descriptions")
    return folder
