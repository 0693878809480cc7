"""Wrote the folder 0ca7613/ with that commit's own code. It does not run on any later commit.

    cd CHECKOUT_OF_0ca7613 && PYTHONPATH=. python THIS_FILE EMPTY_FOLDER

The weights are seeded random numbers. Afterwards the folder's own path is replaced by /ROOT in the JSON
files, and locks and logs are deleted. Nothing else is edited.
"""

# ruff: noqa: I001
import os
import shutil
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.support.checkpoints import TINY_DECODERS, write_checkpoint
from tests.support.installing import only_hub, serve_random
from voicedesk.cli import main
from voicedesk.history import History
from voicedesk.models.catalogue import MODELS
from voicedesk.models.records import Records
from voicedesk.models.status import Finding, Trial
from voicedesk.models.store import ModelStore
from voicedesk.settings import SettingsStore
from voicedesk.skills.store import Entry, Store
from voicedesk.toolbox.listing import start_listing
from voicedesk.voices.saved import SavedVoices

root, patch = Path(sys.argv[1]).resolve(), pytest.MonkeyPatch()
os.environ |= {"VOICEDESK_HOME": str(root / "home"), "TZ": "UTC"}
patch.setattr("platform.machine", lambda: "x86_64")
patch.setattr("platform.processor", lambda: "")
patch.setattr("psutil.cpu_count", lambda logical=True: 2)

small = {"hidden_size": 128, "num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 1}
with tempfile.TemporaryDirectory() as scratch, only_hub(patch, root) as hub:
    listed = write_checkpoint(Path(scratch), TINY_DECODERS["llama-tied"] | small)
    serve_random(hub, "smollm2-360m", listed, patch)
    own = write_checkpoint(root / "checkpoint", TINY_DECODERS["qwen3"] | small, seed=1)
    assert main(["models", "install", "smollm2-360m", "--yes"]) == 0
    assert main(["models", "import", str(own), "--name", "mine"]) == 0
    assert main(["models", "move", str(root / "moved")]) == 0
    shutil.rmtree(own)

records, model = Records(ModelStore()), MODELS["smollm2-360m"]
records.forget()
records.add_trial(model, "webgpu", Trial(ms=2.0, cpu_ms=8.0))
records.add_findings(model, "cpu", {"llm": Finding(speed=12.5)})
records.is_news("A notice.")

history = History()
with mock.patch("time.time", return_value=1_790_000_000.0):
    first = history.add(None, "Where is the café?", "Round the corner.", interrupted=False)
    history.add(first, "什么时候开门", "At nine.", interrupted=True)
    history.add(None, "What is two plus two?", "4.", interrupted=False, skill="calculator")
history.rename(first, "Coffee")
assert main(["history", "export", "--out", str(root / "export.json")]) == 0

due = datetime(2099, 1, 5, 7, 30, tzinfo=ZoneInfo("Europe/London"))
Store().add(
    Entry("timer", "tea", due=due.astimezone(UTC), length_s=180),
    Entry("alarm", due=due, weekdays=(0, 4)),
    Entry("reminder", "call Zoë", due=due),
    Entry("note", "The key is under the mat."),
    Entry("item", "milk", list="shopping"),
    Entry("fact", "my sister is called Ana"),
)

tone = (0.5 * np.sin(np.arange(9_600) / 10)).astype(np.float32)
SavedVoices().add("Zoë", tone, "Hello there.", datetime(2026, 9, 1, tzinfo=UTC))

servers = """{
    "files": {"command": "npx", "args": ["-y", "café"], "env": {"A": "1"}, "alwaysAsk": true},
    "web": {"url": "https://example.com/mcp", "headers": {"X-Key": "k"}, "tools": ["search"]},
    "off": {"command": "x", "disabled": true}
  }"""
listing = start_listing()  # users fill it in by hand
listing.write_text(listing.read_text().replace("{}", servers), "utf-8")

SettingsStore().update(
    profile="light", asr="whisper-tiny", llm="mine", tts="piper-john", voice="Zoë", hear_directly=True,
    skill_tools="always", asr_backend="cpu", llm_backend="cpu", tts_backend="webgpu", microphone="Gerät 2",
    speaker="Desk", microphone_channel=2, microphone_standby=False, speaking_rate=1.25, talk_key="F9",
    global_talk_key="Ctrl+F9", dictation_key="Ctrl+F10", global_key_tried=True, overlay=False,
    close_to_tray=False, unload_after_minutes=30, system_prompt='Be brief.\nSay "hi".',
    vocabulary="Parakeet, Zoë", hands_free=True, voice_interrupts=False,
    wake_phrase="hey desk", follow_up_s=4, weather=True, weather_place="Leeds", weather_fahrenheit=True,
    weather_server="http://localhost:8080", keep_history=False, history_days=36_500, language="de",
)  # fmt: skip

for name in ("home/logs", "models/.locks", "moved/.locks", "moved/.staging", "moved/.downloads"):
    shutil.rmtree(root / name, ignore_errors=True)
for path in root.rglob("*.json"):
    path.write_bytes(path.read_bytes().replace(os.fsencode(root), b"/ROOT"))
