"""The limits in docs/limits.md that no feature's own tests reach."""

import json

import numpy as np
import pytest

from tests.support.skills import Asker
from voicedesk.audio import files
from voicedesk.config.settings import SettingsError, SettingsStore
from voicedesk.skills.store import Entry, Store, StoreError
from voicedesk.tools.mcp_config import mcp_config_path, read_mcp_config


@pytest.mark.parametrize(
    ("key", "most"),
    [
        ("system_prompt", "x" * 2_000),
        ("vocabulary", "x" * 10_000),
        ("wake_phrase", "x" * 60),
        ("weather_place", "x" * 100),
        ("microphone", "x" * 500),
        ("microphone_channel", 256),
        ("follow_up_s", 120),
        ("unload_after_minutes", 1_440),
        ("history_days", 36_500),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_setting_takes_its_limit_and_no_more(key, most):
    assert getattr(SettingsStore().update(**{key: most}), key) == most
    with pytest.raises(SettingsError, match=key):
        SettingsStore().update(**{key: most + ("x" if isinstance(most, str) else 1)})


def test_timers_and_notes_end_where_the_page_says():
    ask, store = Asker(), Store()
    assert "Choose another length" in ask("Set a timer for 31 days")
    assert "set for 30 days" in ask("Set a timer for 30 days")
    with pytest.raises(StoreError, match="20,000"):
        store.add(Entry("note", "x" * 20_001))
    store.add(*(Entry("note", str(number)) for number in range(2_000)))
    with pytest.raises(StoreError, match="2,000"):
        store.add(Entry("note", "one more"))
    assert len(store.entries("note")) == 2_000


def test_too_many_tool_servers_are_refused(home):
    home.mkdir()
    mcp_config_path().write_text(json.dumps({"mcpServers": {f"s{n}": {"command": "x"} for n in range(21)}}))
    servers, (problem,) = read_mcp_config()
    assert (list(servers), "over 20 servers" in problem) == ([], True)


def test_a_full_wav_file_is_refused_and_not_left_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_MAX_WAV_BYTES", 100)
    with pytest.raises(files.AudioFileError, match="4 GB"), files.AudioWriter(tmp_path / "out.wav") as file:
        file.write(np.zeros(51, np.float32), 16_000)
    assert not list(tmp_path.iterdir())
