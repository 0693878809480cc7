"""A provider that the user installed, and that no code here names."""

import pytest

from tests.reference.cases import write_decoder
from tests.runtime.test_webgpu import chat_logits, difference, installed
from voicedesk.engines import decoder
from voicedesk.engines.decoder.model import Decoder
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.ort.providers import backends, describe_device


def test_openvino_is_found_and_agrees_with_the_cpu(tmp_path):
    pytest.importorskip("onnxruntime_ep_openvino", reason="needs the onnxruntime-ep-openvino package")
    openvino = backends()["openvino"]
    try:
        describe_device(openvino)
    except BackendError:
        pytest.skip("OpenVINO needs an Intel processor")
    chat = installed(decoder, write_decoder(tmp_path, "llama-tied"), {"bits": 8, "block": 32})
    assert difference(chat_logits(Decoder(chat, 64, openvino)), chat_logits(Decoder(chat, 64))) < 0.05
