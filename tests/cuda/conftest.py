"""The tests that need an NVIDIA card."""

import numpy as np
import pytest

from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.cuda import compiler
from voicedesk.runtime.cuda.device import Device
from voicedesk.runtime.cuda.driver import find_card


@pytest.fixture(scope="session", autouse=True)
def card(tmp_path_factory):
    try:
        find_card()
    except BackendError as error:
        pytest.skip(str(error))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOICEDESK_HOME", str(tmp_path_factory.mktemp("kernels")))
        return Device.shared()


@pytest.fixture(scope="session", params=["own code", "Turing's code"])
def device(request, card):
    """Any later card can run Turing's code, which has other instructions."""
    if request.param == "own code":
        return card
    try:
        return Device(compiler.compile_for("compute_75"))
    except BackendError as error:
        if "UNSUPPORTED_PTX_VERSION" in str(error):
            pytest.skip("needs a driver as new as NVRTC")
        raise


@pytest.fixture
def random():
    return np.random.default_rng(0)
