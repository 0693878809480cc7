import functools

import pytest

from tests.support.omni import write_checkpoint
from voicedesk.engines import omni


@pytest.fixture(scope="session")
def build_omni(tmp_path_factory):
    def folder(bits=32, known_sound=None, **checkpoint):
        source = write_checkpoint(tmp_path_factory.mktemp("published"), **checkpoint)
        options = {"bits": bits, "block": 0 if bits == 32 else 64, "known_sound": known_sound}
        omni.build(source, target := tmp_path_factory.mktemp("installed"), options, lambda done: None)
        return target

    return folder


@pytest.fixture(scope="session")
def babbler(build_omni):
    """The folder of the model that transformers ran, by bits."""
    return functools.cache(lambda bits=32: build_omni(bits, answers=False))


@pytest.fixture(scope="session")
def responder(build_omni):
    """The folder of one that gives a known reply, in the form that is installed."""
    return build_omni(4)


@pytest.fixture
def model(responder):
    return omni.load(responder, {})
