import re
import subprocess
import sys
from typing import get_args

import pytest

from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import MODELS, PROFILES, ROLES, Role, find_model, find_profile


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_every_model_is_pinned_and_credited(model):
    assert re.fullmatch(r"[a-z0-9][a-z0-9.-]*", model.id)
    assert model.role in get_args(Role)
    assert model.tested in ("real-weights", "reference-only")
    assert model.wheel or re.fullmatch("[0-9a-f]{40}", model.revision)
    assert all([model.licence, model.credit, model.licence_url.startswith("https://")])
    assert model.terms or not model.restrictive
    assert len({file.name for file in model.files}) == len(model.files) > 0
    for file in model.files:
        assert file.size_bytes > 0
        assert bool(file.repository) == bool(re.fullmatch("[0-9a-f]{40}", file.revision))
        assert file.blob_id is None or re.fullmatch("[0-9a-f]{40}", file.blob_id)
        assert file.sha256 is None or re.fullmatch("[0-9a-f]{64}", file.sha256)


@pytest.mark.parametrize("profile", PROFILES.values(), ids=PROFILES)
def test_every_profile_fills_every_role(profile):
    for role in ROLES:
        assert {MODELS[id].role for id in getattr(profile, role)} == {role}


def test_an_unknown_name_gets_the_choices():
    with pytest.raises(VoicedeskError, match=r"no profile called 'lite'\. Choose from .*light, auto"):
        find_profile("lite")
    with pytest.raises(VoicedeskError, match=r"no chat model called 'parakeet'\. Choose from .*smollm2-135m"):
        find_model("parakeet", "llm")
    assert find_model("parakeet").role == "asr"


def test_choosing_models_loads_no_heavy_library():
    script = "import sys, voicedesk.config.settings, voicedesk.install.profiles; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "httpx2", "onnxruntime", "filelock"}.isdisjoint(loaded)


def test_no_model_that_is_installed_without_a_question_has_restrictive_terms():
    helpers = [helper for model in MODELS.values() for helper in model.helpers]
    detectors = [model for model in MODELS.values() if model.role not in ROLES]
    assert not [model.id for model in (*helpers, *detectors) if model.restrictive]
