import functools

import pytest

from tests.support.omni import write_checkpoint
from voicedesk.engines import omni
from voicedesk.models.catalogue import find_model


@pytest.fixture(scope="session")
def build_omni(tmp_path_factory):
    def folder(bits=32, known_sound=None, **checkpoint):
        source = write_checkpoint(tmp_path_factory.mktemp("published"), **checkpoint)
        installed = {**find_model("llama-omni").options, "calibration_tokens": 1024}
        forms = {32: {"bits": 32}, 8: {"bits": 8, "block": 64}, 4: installed}
        options = {**forms[bits], "known_sound": known_sound}
        omni.build(source, target := tmp_path_factory.mktemp("installed"), options, lambda done: None)
        return target

    return folder


@pytest.fixture(scope="session")
def random_model(build_omni):
    """Returns the folder of the purely random model that transformers ran, by bits."""
    return functools.cache(lambda bits=32: build_omni(bits, answers=False))


@pytest.fixture(scope="session")
def replying_model(build_omni):
    """The folder of a model that always replies `REPLY`, at the precision that is installed."""
    return build_omni(4)


@pytest.fixture
def model(replying_model):
    return omni.load(replying_model, {})
