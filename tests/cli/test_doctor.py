import pytest

from tests.audio.sounds import tone
from tests.support.devices import FakeDevice
from tests.support.keyrings import use_keyring
from voicedesk.doctor import examination


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    use_keyring(monkeypatch)
    monkeypatch.setattr("voicedesk.doctor.sound.LEVEL_TEST_S", 0.3)


def test_a_working_machine_passes_and_a_backend_that_is_not_there_is_its_only_problem(
    run, sound, light_profile
):
    sound.plug(FakeDevice("USB", inputs=1)).say(tone(1), 16_000)
    sound.plug(FakeDevice("HDMI", outputs=2))
    result = run("doctor", "--json", "--backend", "abacus")
    found = {(check["area"], check["name"]): check for check in result.json}
    assert [key for key, check in found.items() if check["status"] == "problem"] == [("backends", "abacus")]
    assert found["sound", "microphone level"]["status"] == found["backends", "cpu"]["status"] == "ok"
    assert "onnxruntime 1." in found["libraries", "bundled"]["detail"]
    assert all(check["fix"] for check in result.json if check["status"] != "ok")
    assert {area for area, _ in found} >= {"keys", "permissions", "models", "files"}
    assert result.status == 1


def test_a_bare_machine_gets_every_fix_although_one_check_breaks(run, no_models, monkeypatch):
    monkeypatch.setattr(examination, "check_permissions", lambda: 1 / 0)
    monkeypatch.setattr(examination, "check_runtime", lambda backends, cancel: [])
    result = run("doctor")
    for expected in ("No speaker was found", "ZeroDivisionError", "voicedesk models install parakeet"):
        assert expected in result.out
    assert result.status == 1
    assert result.err.startswith("voicedesk: No microphone was found. Plug one in")
