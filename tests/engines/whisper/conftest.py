import pytest

from tests.support.whisper import write_whisper
from voicedesk.engines.whisper import build
from voicedesk.engines.whisper.model import Whisper
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore


@pytest.fixture(scope="session")
def whisper_from(tmp_path_factory):
    def whisper(source, **options):
        target = tmp_path_factory.mktemp("installed")
        build(source, target, options, lambda share: None)
        return Whisper(target)

    return whisper


@pytest.fixture(scope="session")
def whisper_source(tmp_path_factory):
    return write_whisper(tmp_path_factory.mktemp("published"))


@pytest.fixture(scope="session")
def whisper(whisper_from, whisper_source):
    return whisper_from(whisper_source, bits=32)


@pytest.fixture(scope="session")
def tiny(real_model):
    return real_model("whisper-tiny")


@pytest.fixture(scope="session")
def tiny_folder(tiny):
    return ModelStore().folder(find_model("whisper-tiny"))
