"""From the dictation key's release to the last letter in another program, after short and long speech.

The real program types into a second program on X11, and the key comes up 150 ms after the last word. The
speech is synthetic, in sentences of about 3 s. Long speech is committed at pauses, so only its last piece is
left at the release; someone who never pauses waits longer.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from unittest.mock import patch

import numpy as np

from benchmarks.material import engine, installed, joined, up_to_last_word, word_error
from benchmarks.report import Skipped, Table
from tests.support.desk import VirtualDesk
from tests.support.devices import wait_until
from tests.support.notepad import Notepad, open_notepad
from tests.support.running import wait_for_state
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.cancel import CancelToken
from voicedesk.engines.protocols import VoiceOptions

_KEY = "super+alt+z"
_RELEASE_AFTER_S = 0.15
_SENTENCES = (
    "Please send me the figures before the meeting starts.",
    "The train was late again, so I walked to the office.",
    "We should paint the kitchen before the winter comes.",
    "I left the keys on the table next to the window.",
    "Nobody knew why the lights went out last night.",
    "She wants to learn how to bake bread at home.",
    "The garden needs water twice a week in summer.",
    "Remember to call the doctor early in the morning.",
    "They found a small hotel close to the harbour.",
    "Our neighbours are moving to another city next month.",
    "The report explains how the new bridge was built.",
)


def measure(takes: int = 6) -> Table:
    if missing := VirtualDesk.missing():
        raise Skipped(f"it needs {', '.join(missing)}")
    for model_id in ("parakeet", "smollm2-360m", "piper-ljspeech"):
        installed(model_id)
    voice = engine("piper-kristin")
    clips = {text: joined(voice.open(VoiceOptions(), CancelToken()).speak(text)) for text in _SENTENCES}
    results: dict[int, list[tuple[float, float, float]]] = {3: [], 30: []}
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict("os.environ", VOICEDESK_HOME=home),
        VirtualDesk() as desk,
        subprocess.Popen([sys.executable, "-m", "voicedesk", "--tray"], env=desk.env) as program,
    ):
        try:
            wait_for_state("idle")
            with open_notepad(desk.env) as notepad:
                for take in range(takes):
                    for length_s, rows in results.items():
                        rows.append(_dictate(desk, notepad, *_passage(clips, take, length_s)))
        finally:
            program.terminate()
    short, long = (
        [statistics.median(column) for column in zip(*rows, strict=True)] for rows in results.values()
    )
    spans = [
        f"{min(w for _, w, _ in rows):.0f} to {max(w for _, w, _ in rows):.0f} ms"
        for rows in results.values()
    ]
    ratio = long[1] / short[1]
    return [
        ("dictation", f"after {short[0]:.1f} s of speech", f"after {long[0]:.1f} s"),
        (
            f"key release to text, median of {takes}",
            f"{short[1]:.0f} ms",
            f"{long[1]:.0f} ms, {ratio:.2f} times",
        ),
        ("range", *spans),
        ("word error of what was typed, median", f"{short[2]:.1f} %", f"{long[2]:.1f} %"),
    ]


def _passage(clips: dict[str, Samples], first: int, length_s: int) -> tuple[str, Samples]:
    """The whole sentences that come nearest to the length. Each take begins and ends at another."""
    texts = (list(clips) * 3)[first:]
    spoken = [np.pad(up_to_last_word(clips[text]), (SPEECH_RATE_HZ // 4, 0)) for text in texts]
    count = 1 + int(np.abs(np.cumsum([*map(len, spoken)]) - length_s * SPEECH_RATE_HZ).argmin())
    return " ".join(texts[:count]), np.concatenate(spoken[:count])


def _dictate(desk: VirtualDesk, notepad: Notepad, text: str, speech: Samples) -> tuple[float, float, float]:
    """The speech's length in seconds, the wait in milliseconds, and the word error."""
    notepad.clear()
    desk.key_down(_KEY)
    wait_for_state("listening")
    desk.say(np.pad(speech, (0, round(_RELEASE_AFTER_S * SPEECH_RATE_HZ))), SPEECH_RATE_HZ)
    released_at = desk.key_up(_KEY)
    wait_until(lambda: notepad.text and time.monotonic() - notepad.changed_at > 1, 120)
    wait_for_state("idle")
    wait_ms = 1000 * (notepad.changed_at - released_at)
    return len(speech) / SPEECH_RATE_HZ, wait_ms, word_error([text], [notepad.text])
