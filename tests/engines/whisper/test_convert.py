import re

import numpy as np
import pytest

from tests.support.installing import only_hub, serve_random
from tests.support.whisper import write_whisper
from voicedesk.audio.files import read_audio
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.transcription import transcribe
from voicedesk.errors import VoicedeskError
from voicedesk.install.steps import install
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.paths import QUESTION_CLIP

LAYER = "model.decoder.layers.1"


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        (f"{LAYER}.encoder_attn.v_proj.bias", None),
        (f"{LAYER}.encoder_attn.k_proj.bias", np.ones(128, np.float32)),
        ("proj_out.weight", np.ones((340, 128), np.float32)),
        ("model.encoder.embed_positions.weight", np.ones((27, 128), np.float32)),
    ],
    ids=["missing", "extra", "an untied head", "misshapen"],
)
def test_a_wrong_tensor_is_named(whisper_from, tmp_path, name, tensor):
    with pytest.raises(VoicedeskError, match=re.escape(name)):
        whisper_from(write_whisper(tmp_path, changes={name: tensor}))


def test_a_setting_that_it_would_ignore_is_refused(whisper_from, tmp_path):
    with pytest.raises(VoicedeskError, match="scale_embedding"):
        whisper_from(write_whisper(tmp_path, scale_embedding=True))


def test_it_installs_from_a_hub_and_transcribes_a_recording(tmp_path, monkeypatch):
    published = write_whisper(tmp_path / "published", max_source_positions=1500)
    with only_hub(monkeypatch, tmp_path) as hub:
        model = serve_random(hub, "whisper-small", published, monkeypatch, helpers=())
        install(model, ModelStore(), lambda progress: None, print, CancelToken())
    assert transcribe(load(model, ModelStore()), read_audio(QUESTION_CLIP)).words
