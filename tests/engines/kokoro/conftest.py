"""Kokoro's speakers come from its makers' npm package, through a local hub: some mirrors lack them."""

import os
import tarfile
from dataclasses import replace

import pytest

from benchmarks.material import CACHE
from benchmarks.report import ROOT
from tests.support.hub import Hub
from voicedesk.cancel import CancelToken
from voicedesk.install.sources import gather, place
from voicedesk.install.steps import install
from voicedesk.models.catalogue import find_model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore

KOKORO = find_model("kokoro")
_PACKAGE = ROOT / "build" / "kokoro-js-1.2.1.tgz"
_USERS_ENDPOINT = os.environ.get("HF_ENDPOINT", "")


@pytest.fixture(scope="session")
def speaker_files():
    if not _PACKAGE.exists():
        pytest.skip("needs `npm pack kokoro-js@1.2.1 --pack-destination build`")
    wanted = {file.path for file in KOKORO.files if file.path.startswith("voices/")}
    with tarfile.open(_PACKAGE) as package:
        members = ((each.name.removeprefix("package/"), each) for each in package)
        return {path: package.extractfile(each).read() for path, each in members if path in wanted}


@pytest.fixture(scope="session")
def published(speaker_files, real_model):
    """The folder of all the published files. It asks for `real_model` to be marked as one that downloads."""
    folder, others = CACHE / KOKORO.id, tuple(each for each in KOKORO.files if each.path not in speaker_files)
    with Hub() as hub, pytest.MonkeyPatch.context() as patch:
        hub.publish(KOKORO, speaker_files)
        for endpoint, model in ((_USERS_ENDPOINT, replace(KOKORO, files=others)), (hub.url, KOKORO)):
            patch.setenv("HF_ENDPOINT", endpoint)
            gather(model, folder, lambda progress: None, CancelToken())
    return folder


@pytest.fixture(scope="session")
def store(published, speaker_files, tmp_path_factory):
    """A models folder with only Kokoro, whose speakers were downloaded and checked against the catalogue."""
    with Hub() as hub, pytest.MonkeyPatch.context() as patch:
        hub.publish(KOKORO, speaker_files)
        patch.setenv("HF_ENDPOINT", hub.url)
        patch.setenv("VOICEDESK_MODELS", str(tmp_path_factory.mktemp("models")))
        (downloads := (store := ModelStore()).downloads(KOKORO)).mkdir(parents=True)
        for name in ("model.onnx", "tokenizer.json"):
            place(published / name, downloads / name)
        install(KOKORO, store, lambda progress: None, print, CancelToken(), check=lambda folder: None)
    return store


@pytest.fixture(scope="session")
def kokoro(store):
    return load(KOKORO, store)
