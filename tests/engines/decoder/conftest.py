import functools

import pytest

from tests.reference.cases import write_decoder
from voicedesk.engines.decoder import build
from voicedesk.engines.decoder.model import Decoder


@pytest.fixture(scope="session")
def build_decoder(tmp_path_factory):
    def folder(source, bits=32, block=0, rotation=0):
        target = tmp_path_factory.mktemp("installed")
        build(source, target, {"bits": bits, "block": block, "rotation": rotation}, lambda share: None)
        return target

    return folder


@pytest.fixture(scope="session")
def installed(build_decoder, tmp_path_factory):
    """The folder of a tiny model, by family and precision."""

    @functools.cache
    def folder(family, bits=32, block=0, rotation=0):
        return build_decoder(
            write_decoder(tmp_path_factory.mktemp("published"), family), bits, block, rotation
        )

    return folder


@pytest.fixture(scope="session")
def open_decoder():
    return lambda folder, context=64: Decoder(folder, context)
