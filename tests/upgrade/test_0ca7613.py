"""A home and a models folder that release 0ca7613 wrote open whole. write_0ca7613.py made them."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.engines.protocols import Message
from voicedesk.hardware.measurements import Measurements
from voicedesk.history import History
from voicedesk.history.export import export
from voicedesk.models.catalogue import MODELS, find_model, read_imported
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.skills.recurrence import Recurrence
from voicedesk.skills.store import Entry, Store
from voicedesk.tools.mcp_config import ServerConfig, read_mcp_config
from voicedesk.voices.saved import SavedVoices

SETTINGS = Settings(
    profile="light", asr="whisper-tiny", llm="mine", tts="piper-john", voice="Zoë", hear_directly=True,
    skill_tools="always", asr_backend="cpu", llm_backend="cpu", tts_backend="webgpu", microphone="Gerät 2",
    speaker="Desk", microphone_channel=2, microphone_standby=False, speaking_rate=1.25, talk_key="F9",
    global_talk_key="Ctrl+F9", dictation_key="Ctrl+F10", global_key_tried=True, overlay=False,
    close_to_tray=False, unload_after_minutes=30, system_prompt='Be brief.\nSay "hi".',
    vocabulary="Parakeet, Zoë", hands_free=True, voice_interrupts=False,
    wake_phrase="hey desk", follow_up_s=4, weather=True, weather_place="Leeds", weather_fahrenheit=True,
    weather_server="http://localhost:8080", keep_history=False, history_days=36_500, language="de",
)  # fmt: skip


@pytest.fixture(autouse=True)
def root(home, tmp_path, monkeypatch):
    """A copy of the release's folders, in use as this test's own."""
    root = shutil.copytree(Path(__file__).with_name("0ca7613"), tmp_path / "release")
    pointer = root / "models" / "moved.json"
    pointer.write_text(pointer.read_text().replace("/ROOT", json.dumps(str(root))[1:-1]))
    monkeypatch.setenv("VOICEDESK_HOME", str(root / "home"))
    monkeypatch.setenv("VOICEDESK_MODELS", str(root / "models"))
    yield root
    MODELS.pop("mine", None)


def test_every_setting_keeps_its_value_through_a_save():
    store = SettingsStore()
    assert (store.current, store.problems) == (SETTINGS, [])
    store.update(speaking_rate=1.5)
    assert asdict(SettingsStore().current) == asdict(SETTINGS) | {"speaking_rate": 1.5}


def test_the_history_is_searched_extended_and_exported_as_before(root):
    def comparable(text):
        """Returns the data without the time zone, and without the one field that the release lacks."""
        whole = json.loads(text)
        for turn in (turn for each in whole["conversations"] for turn in each["turns"]):
            turn["time"] = datetime.fromisoformat(turn["time"])
            assert turn.pop("played", turn["reply"]) == turn["reply"]
        return whole

    history = History()
    assert comparable(export(history, None, "json")) == comparable((root / "export.json").read_bytes())
    assert [turn.reply for turn in history.search("cafe", 5)] == ["Round the corner."]
    assert [turn.reply for turn in history.search("开门", 5)] == ["At nine."]
    history.add(1, "Thanks.", "You are welcome.", interrupted=False)
    assert len(history.turns(1)) == 3


def test_every_kind_of_entry_is_kept():
    london = ZoneInfo("Europe/London")
    due = datetime(2099, 1, 5, 7, 30, tzinfo=london)
    entries = Store(zone=lambda: london).entries("timer", "alarm", "reminder", "note", "item", "fact")
    assert [
        (each.kind, each.text, each.list, each.due, each.length_s, each.recurrence) for each in entries
    ] == [
        ("timer", "tea", "", due, 180, None),
        ("alarm", "", "", due, 0, Recurrence(weekdays=(0, 4))),
        ("reminder", "call Zoë", "", due, 0, None),
        ("note", "The key is under the mat.", "", None, 0, None),
        ("item", "milk", "shopping", None, 0, None),
        ("fact", "my sister is called Ana", "", None, 0, None),
    ]


def test_old_entries_outlast_a_write_in_the_new_format():
    store, kinds = Store(), ("timer", "alarm", "reminder", "note", "item", "fact")
    old = store.entries(*kinds)
    monthly = Entry("reminder", "to pay", due=old[1].due, recurrence=Recurrence("month", day=5))
    store.add(monthly)
    *kept, new = sorted(Store().entries(*kinds), key=lambda each: each.id)
    assert (kept, new.recurrence) == (old, monthly.recurrence)


def test_the_mcp_servers_are_listed():
    files = ServerConfig("files", "npx", ["-y", "café"], {"A": "1"}, always_ask=True)
    web = ServerConfig("web", url="https://example.com/mcp", headers={"X-Key": "k"}, tools=["search"])
    assert read_mcp_config() == ([files, web], [])


def test_the_saved_voice_has_its_recording_and_consent():
    [voice] = SavedVoices().all(pytest.fail)
    assert (voice.name, voice.transcript) == ("Zoë", "Hello there.")
    assert voice.consented_at == datetime(2026, 9, 1, tzinfo=UTC)
    tone = 0.5 * np.sin(np.arange(9_600) / 10)
    np.testing.assert_allclose(SavedVoices().sample("zoë").samples, tone, atol=1e-4)


def test_the_measurements_hold_on_the_same_processor(monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    monkeypatch.setattr("platform.processor", lambda: "")
    monkeypatch.setattr("psutil.cpu_count", lambda logical=True: 2)
    measurements, model = Measurements(ModelStore()), find_model("smollm2-360m")
    trial = measurements.trial(model, "webgpu")
    assert (trial.ms, trial.cpu_ms) == (2.0, 8.0)
    assert measurements.finding(model, "llm", "cpu").speed == 12.5
    assert not measurements.first_time("A notice.")


def test_the_command_finds_both_models_in_the_moved_folder():
    command = [sys.executable, "-m", "voicedesk", "models", "list", "--json"]
    listed = json.loads(subprocess.check_output(command))
    assert {model["id"] for model in listed if model["installed"]} == {"smollm2-360m", "mine"}


@pytest.mark.parametrize("model_id", ["smollm2-360m", "mine"])
def test_a_model_verifies_loads_and_runs(root, model_id):
    store = ModelStore()
    model = read_imported(root / "moved" / model_id, model_id) or find_model(model_id)
    assert store.is_installed(model)
    assert store.verify(model, lambda progress: None, CancelToken()) == ""
    reply = load(model, store).reply([Message("user", "Hello")], seed=1, cancel=CancelToken())
    assert "".join(islice(reply, 12))
