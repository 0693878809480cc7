"""Timing the real window from outside: a key, a virtual microphone and a virtual speaker."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from benchmarks.material import samples_of
from benchmarks.report import ROOT, Skipped
from tests.support.desk import SpeakerRecording, VirtualDesk
from tests.support.devices import wait_until
from voicedesk.audio import SPEECH_RATE_HZ, Samples

KEY = "ctrl+space"
RELEASE_AFTER_S = 0.15  # a quick user lets go this long after the last word
_PATIENCE_S = 120
_INTO_THE_REPLY_S = 1.5  # any sooner, and the speech would be more of the question


@dataclass(frozen=True)
class Turn:
    pressed_at: float
    speech_ended_at: float
    released_at: float
    sound_at: float
    events: list[dict]
    memory_mb: float

    @property
    def wait_ms(self) -> float:
        return 1000 * (self.sound_at - self.released_at)

    def all(self, kind: str) -> list[dict]:
        return [event for event in self.events if event["kind"] == kind]


class Stopwatch:
    def __init__(
        self, desk: VirtualDesk, speaker: SpeakerRecording, window: psutil.Popen, started_at: float
    ) -> None:
        self._desk, self._speaker, self._window = desk, speaker, window
        self.events: list[dict] = []
        threading.Thread(target=self._follow, daemon=True).start()
        self.shown_s, self.ready_s = (self._next(kind, 0)["at"] - started_at for kind in ("shown", "idle"))

    def ask(self, clip: Path, release_after_s: float = RELEASE_AFTER_S) -> Turn:
        """Raises unless the chat model answers, aloud, and only once the key is up."""
        first = len(self.events)
        turn = self._answer(first, *self._speak(clip, release_after_s))
        if any(turn.pressed_at < at < turn.released_at for at in self._speaker.audible_at):
            raise RuntimeError(f"The speaker sounded while {clip.name} was being asked.")
        if (ended := turn.all("ended")[0])["skill"] or not ended["reply"]:
            raise RuntimeError(f"The chat model did not answer {clip.name}: {ended}")
        print(f"{turn.wait_ms:5.0f} ms  {ended['heard'][:50]}  {ended['reply'][:60]}", file=sys.stderr)
        return turn

    def ask_hands_free(self, clip: Path) -> Turn:
        """Times a turn with no key, from the end of the speech."""
        first, began_at = len(self.events), time.monotonic()
        ended_at = self.say(samples_of(clip))
        return self._answer(first, began_at, ended_at, ended_at)

    def type(self, request: str) -> None:
        """Sends a typed request, and returns as its reply begins."""
        first = len(self.events)
        self._desk.type_line(request)
        self._next("answering", first)

    def start_afresh(self) -> None:
        first = len(self.events)
        self._desk.key_down("ctrl+n")
        self._desk.key_up("ctrl+n")
        self._next("afresh", first)

    def say(self, samples: Samples) -> float:
        """Returns when the last sample is out, with that time."""
        self._desk.say(samples, SPEECH_RATE_HZ)
        return time.monotonic()

    def talk_over(self, speech: Samples, asked_at: float) -> float | None:
        """Milliseconds from speech in mid-reply to the reply's last sound. None if it was silent already."""
        replied_at = self._speaker.wait_for_sound(asked_at, _PATIENCE_S)
        time.sleep(max(0.0, replied_at + _INTO_THE_REPLY_S - time.monotonic()))
        try:
            self._speaker.wait_for_sound(time.monotonic(), timeout_s=2)
        except TimeoutError:
            self.say(speech)
            return None
        began_at, ended_at = time.monotonic(), self.say(speech)
        return 1000 * (max(at for at in [began_at, *self._speaker.audible_at] if at < ended_at) - began_at)

    def processor_share(self, seconds: float) -> float:
        """Returns the window's CPU use, in percent of one core."""
        before = sum(self._window.cpu_times()[:2])
        time.sleep(seconds)
        return 100 * (sum(self._window.cpu_times()[:2]) - before) / seconds

    def wait_for(self, kind: str) -> None:
        self._next(kind, 0)

    def _answer(self, first: int, pressed_at: float, speech_ended_at: float, released_at: float) -> Turn:
        sound_at = self._speaker.wait_for_sound(released_at, _PATIENCE_S)
        self._next("ended", first)
        time.sleep(0.3)
        memory = sum(each.memory_info().rss for each in [self._window, *self._window.children()])
        return Turn(pressed_at, speech_ended_at, released_at, sound_at, self.events[first:], memory / 1e6)

    def interrupt(self, clip: Path) -> float:
        """Milliseconds from a press in mid-reply to the last sound."""
        self._speaker.wait_for_sound(self._speak(clip, RELEASE_AFTER_S)[2])
        time.sleep(0.4)
        pressed_at = self._desk.key_down(KEY)
        time.sleep(0.6)
        self._desk.key_up(KEY)
        time.sleep(1)
        return 1000 * max(0.0, self._speaker.audible_at[-1] - pressed_at)

    @contextmanager
    def in_noise(self, level: float) -> Iterator[None]:
        hiss = np.random.default_rng(0).normal(0, level, 600 * SPEECH_RATE_HZ).astype(np.float32)
        with self._desk.saying(hiss, SPEECH_RATE_HZ):
            time.sleep(1)
            yield

    def _speak(self, clip: Path, release_after_s: float) -> tuple[float, float, float]:
        pressed_at = self._desk.key_down(KEY)
        speech_ended_at = self.say(samples_of(clip))
        time.sleep(release_after_s)
        return pressed_at, speech_ended_at, self._desk.key_up(KEY)

    def _next(self, kind: str, first: int) -> dict:
        wait_until(lambda: any(event["kind"] == kind for event in self.events[first:]), _PATIENCE_S)
        return next(event for event in self.events[first:] if event["kind"] == kind)

    def _follow(self) -> None:
        with suppress(ValueError):  # the pipe is closed when the run ends
            for line in self._window.stdout:
                self.events.append(json.loads(line))


@contextmanager
def timed_window(
    *options: str, echo_db: float | None = None, settings: str = "", **variables: str
) -> Iterator[Stopwatch]:
    if absent := VirtualDesk.missing():
        raise Skipped(f"it needs {', '.join(absent)}")
    with VirtualDesk(echo_db) as desk, desk.listen() as speaker, tempfile.TemporaryDirectory() as home:
        if settings:
            Path(home, "settings.toml").write_text(settings, "utf-8")
        command = [sys.executable, "-m", "benchmarks.watched", "--profile", "light", *options]
        environment = desk.env | {"VOICEDESK_HOME": home} | variables
        started_at = time.monotonic()
        with psutil.Popen(command, env=environment, cwd=ROOT, stdout=subprocess.PIPE) as window:
            try:
                yield Stopwatch(desk, speaker, window, started_at)
            finally:
                window.terminate()
