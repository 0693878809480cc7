import pytest

from tests.support.vibevoice import write_checkpoint
from tests.support.vibevoice_runs import OPTIONS, converted
from voicedesk.engines import vibevoice


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("vibevoice"))


@pytest.fixture(scope="session")
def exact(published, tmp_path_factory):
    """Weights in float, without built-in speakers."""
    return converted(published, tmp_path_factory.mktemp("exact"), bits=32, block=0)


@pytest.fixture(scope="session")
def installed(published, tmp_path_factory):
    vibevoice.build(published, folder := tmp_path_factory.mktemp("installed"), OPTIONS, lambda done: None)
    return folder
