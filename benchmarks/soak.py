"""A thousand turns of restless use, through the real assistant and its smallest models.

The devices are the tests' stand-ins, which run in real time and can be pulled out.
"""

import faulthandler
import os
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.material import installed, samples_of, spoken_questions
from benchmarks.report import Table
from tests.support.devices import FakeDevice, FakeSoundSystem
from tests.support.room import silence
from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import ModelsLoaded
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.config.settings import SettingsStore
from voicedesk.conversation.events import (
    Answering,
    HandsFreeChanged,
    HandsFreeMode,
    Heard,
    Phase,
    Replied,
    TurnEnded,
)
from voicedesk.events import Event, Notice
from voicedesk.history import History
from voicedesk.install.profiles import Choice

TURNS, SEED = 1000, 1
_PATIENCE_S = 120
_TINY = {"asr": "whisper-tiny", "llm": "smollm2-135m", "tts": "piper-ljspeech"}
_OTHERS = {"asr": "whisper-base", "llm": "smollm2-360m", "tts": "piper-kristin"}
# Each with a word that the small recognisers get right, by which it is found in the history.
_SPOKEN = {
    "Good morning.": "morning",
    "Tell me about water.": "water",
    "Who is the president?": "president",
    "Thank you.": "thank",
}
_HALVES = "I would like to know", "how far away the moon is."
_LIMIT_S = 12  # for a recording, in place of five minutes
_TYPED = ["Say hello to guest {}.", "What is {} plus 2?", "Is {} your lucky number? 🎲", "**{}** 语音"]
_RATES_HZ = (16_000, 44_100, 48_000)


class Hang(Exception):
    pass


class Footprint(NamedTuple):
    memory_mb: int
    threads: int
    open_files: int
    children: int


class Ledger:
    """Checks events as they come. It keeps little, or its own growth would be measured."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.models: dict[str, str] = {}
        self.latest: deque[Event] = deque(maxlen=4)
        self.ears = HandsFreeMode.CLOSED
        self._last_ended = 0
        self._once: set[object] = set()

    def handle_event(self, event: Event) -> None:
        self.counts[type(event).__name__] += 1
        if isinstance(event, Heard | Replied | Answering | TurnEnded) and event.turn <= self._last_ended:
            self.faults.append(f"after its turn had ended: {event}")
        if isinstance(event, Notice | TurnEnded):
            self.latest.append(event)
        match event:
            case Heard(turn, text, True):
                self.counts["questions"] += 1
                self._at_most_once("asked", turn)
                if "#" in text:  # each typed message has a number of its own
                    self._at_most_once("asked", text)
            case Answering(turn):
                self._at_most_once("answered", turn)
            case TurnEnded(turn):
                self._last_ended = turn
            case HandsFreeChanged(mode):
                self.ears = mode
            case ModelsLoaded(models):
                self.models = {role: model.id for role, model in models.items()}
            case Notice(text) if "unexpected" in text:
                self.faults.append(text)

    def _at_most_once(self, *what: object) -> None:
        if what in self._once:
            self.faults.append(f"twice: {what}")
        self._once.add(what)


class RestlessUser:
    def __init__(self, assistant: Assistant, sound: FakeSoundSystem, ledger: Ledger, seed: int) -> None:
        self._assistant, self._sound, self._ledger = assistant, sound, ledger
        self._chance = random.Random(seed)
        self._clips = dict(zip(_SPOKEN.values(), map(samples_of, spoken_questions([*_SPOKEN])), strict=True))
        self._halves = [*map(samples_of, spoken_questions([*_HALVES]))]
        self._owed: list[str] = []  # words that were spoken, and must reach the history
        self._history, self._turns_checked = History(), 0
        self.moves: Counter[str] = Counter()

    def move(self) -> None:
        """Begins a turn, and then sees it out or disturbs it."""
        beginnings = {self.speak: 6, self.type: 10, self.tap: 4, self.hold: 2}
        spoken = {
            self.speak_and_tap: 1,
            self.repeat_late: 1,
            self.lose_microphone: 0.4,
            self.pause_hands_free: 0.4,
        }
        self._do(beginnings | spoken | {self.hold_past_limit: 0.1})
        self._pause()
        endings = {
            self.hear_out: 15,
            self.hear_a_little: 25,
            self.go_on: 30,
            self.stop: 20,
            self.start_afresh: 4,
        }
        self._do(endings | {self.lose_device: 4, self.switch_model: 2})
        self._sound.speaker._played.clear()

    def speak(self) -> None:
        self._press_and_ask()
        self._assistant.release()

    def speak_and_tap(self) -> None:
        self.speak()
        time.sleep(self._chance.uniform(0.3, 0.6))
        self.tap()

    def repeat_late(self) -> None:
        self.speak()
        time.sleep(0.12)
        self.speak()

    def hold_past_limit(self) -> None:
        self.hear_out()
        self._assistant.press()
        self._wait("the microphone", lambda: self._assistant.phase is Phase.LISTENING)
        until = time.monotonic() + _LIMIT_S + 2
        while time.monotonic() < until:
            self._ask()
        self._wait("the limit", lambda: self._assistant.phase is not Phase.LISTENING)

    def lose_microphone(self) -> None:
        self._press_and_ask()
        time.sleep(0.2)
        lost = self._sound.microphone
        self._sound.plug(FakeDevice(f"Headset {self.moves['lose_microphone']}", lost.inputs, lost.outputs))
        self._sound.unplug(lost)
        self.hear_out()

    def pause_hands_free(self) -> None:
        self.hear_out()
        self._assistant.set_hands_free(True)
        self._wait("hands-free", lambda: self._ledger.ears is HandsFreeMode.AWAKE)
        first, second = self._halves
        self._say(np.concatenate([silence(0.5), first, silence(self._chance.uniform(0.2, 1.2)), second]))
        self._owed += ["know", "moon"]
        time.sleep(2)
        self._assistant.set_hands_free(False)
        self._wait("hands-free to end", lambda: self._ledger.ears is HandsFreeMode.CLOSED)

    def type(self) -> None:
        self._assistant.send(self._chance.choice(_TYPED).format(f"#{self.moves['type']}"))

    def tap(self) -> None:
        for _ in range(self._chance.randint(1, 3)):
            self._assistant.press()
            self._pause()
            self._assistant.release()

    def hold(self) -> None:
        self._assistant.press()

    def go_on(self) -> None:
        """The next move lands on whatever is under way."""

    def hear_out(self) -> None:
        self._wait_for_phase(Phase.IDLE)
        self._check_history()

    def hear_a_little(self) -> None:
        self._wait_for_phase(Phase.IDLE, Phase.SPEAKING)

    def stop(self) -> None:
        self._owed.clear()
        self._assistant.stop()

    def start_afresh(self) -> None:
        self._owed.clear()
        self._assistant.new_conversation()

    def lose_device(self) -> None:
        """One is swapped or changes its rate, or both fall silent as in sleep. The next press must work."""
        sound, rate_hz = self._sound, self._chance.choice(_RATES_HZ)
        device, fault = self._chance.choice([sound.microphone, sound.speaker]), self._chance.randrange(3)
        if fault == 0:
            sound.plug(FakeDevice(f"USB {self.moves['lose_device']}", device.inputs, device.outputs, rate_hz))
            sound.unplug(device)
        elif fault == 1:
            sound.unplug(device)
            sound.plug(FakeDevice(device.name, device.inputs, device.outputs, rate_hz))
        else:
            sound.microphone.stall()
            sound.speaker.stall()
        self.hear_out()
        self._wait("the devices to be let go", lambda: not self._stalled())
        self.ask_properly()

    def switch_model(self) -> None:
        role = self._chance.choice(list(_TINY))
        self.use({role: (_OTHERS if self._ledger.models[role] == _TINY[role] else _TINY)[role]})

    def use(self, models: dict[str, str]) -> None:
        loads = self._ledger.counts["ModelsLoaded"]
        self._assistant.change_settings(**models)
        self.tap()
        self._wait(f"{models} to load", lambda: self._ledger.counts["ModelsLoaded"] > loads)
        if not models.items() <= self._ledger.models.items():
            self._ledger.faults.append(f"{models} did not load")
        self.hear_out()

    def ask_properly(self) -> None:
        answers = self._ledger.counts["Answering"]
        self.hear_out()
        self.start_afresh()
        self.hear_out()
        self.speak()
        self.hear_out()
        if self._ledger.counts["Answering"] == answers:
            self._ledger.faults.append(
                f"no answer after {self.moves.total()} moves: {[*self._ledger.latest]}"
            )

    def footprint(self) -> Footprint:
        """Measures the process at rest, always with the same models."""
        self.use(_TINY)
        self.ask_properly()
        time.sleep(1)
        process = psutil.Process()
        files = process.num_handles() if sys.platform == "win32" else process.num_fds()
        memory_mb = process.memory_info().rss // 10**6
        return Footprint(memory_mb, process.num_threads(), files, len(process.children(recursive=True)))

    def _press_and_ask(self) -> None:
        self._assistant.press()
        time.sleep(0.02)  # or the phase could be that of the last recording
        self._wait("the microphone", lambda: self._assistant.phase is Phase.LISTENING)
        self._ask()

    def _ask(self) -> None:
        word = self._chance.choice([*self._clips])
        self._say(np.concatenate([self._clips[word], silence(self._chance.choice([0, 0.15]))]))
        self._owed.append(word)

    def _say(self, speech: Samples) -> None:
        microphone = self._sound.microphone
        microphone.say(speech, SPEECH_RATE_HZ)
        self._wait("the microphone to take the question", lambda: not microphone.is_saying)

    def _check_history(self) -> None:
        """Checks that every spoken word is in the turns saved since the last check, in order."""
        for _ in range(100):  # a turn that was interrupted is saved a moment after its end
            turns = self._history.turns()
            saved = " ".join(turn.heard for turn in turns[self._turns_checked :]).lower()
            if is_whole := re.search(".*".join(self._owed), saved):
                break
            time.sleep(0.05)
        if not is_whole:
            self._ledger.faults.append(
                f"of {self._owed}, the history has {saved!r}: {[*self._ledger.latest]}"
            )
        self._ledger.counts["checked in the history"] += len(self._owed)
        self._owed, self._turns_checked = [], len(turns)

    def _do(self, weights: dict[Callable[[], None], float]) -> None:
        (move,) = self._chance.choices(list(weights), list(weights.values()))
        self.moves[move.__name__] += 1
        move()

    def _pause(self) -> None:
        time.sleep(self._chance.choice([0, 0, 0.002, 0.03, 0.1, 0.3]))

    def _stalled(self) -> bool:
        devices = self._sound.microphone, self._sound.speaker
        return any(stream.stalled for device in devices for stream in list(device._streams))

    def _wait_for_phase(self, *phases: Phase) -> None:
        self._assistant.release()
        time.sleep(0.1)  # the phase follows the key from another thread
        self._wait(" or ".join(phases), lambda: self._assistant.phase in phases)

    def _wait(self, what: str, condition: Callable[[], bool]) -> None:
        for _ in range(_PATIENCE_S * 50):
            if condition():
                return
            time.sleep(0.02)
        faulthandler.dump_traceback()
        state = f"{self._assistant.phase}, after {self.moves} and {[*self._ledger.latest]}"
        raise Hang(f"Waited {_PATIENCE_S} s for {what}, while {state}")


def measure(turns: int = TURNS, seed: int = SEED) -> Table:
    for model_id in (*_TINY.values(), *_OTHERS.values()):
        installed(model_id)
    ledger, footprints = Ledger(), []
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, VOICEDESK_HOME=home),
        patch("threading.excepthook", lambda crash: _note_crash(ledger, crash)),
        patch("voicedesk.conversation.listening.MAX_RECORDING_S", _LIMIT_S),
        FakeSoundSystem() as sound,
        closing(Assistant(_short_winded(), Choice("tiny"), ledger.handle_event, "cpu")) as assistant,
    ):
        user = RestlessUser(assistant, sound, ledger, seed)
        assistant.start_services()
        assistant.set_active(True)
        for models in (_OTHERS, _TINY):  # so that their code is in memory before the first measurement
            user.use(models)
        user.pause_hands_free()
        for tenth in range(1, 11):
            while ledger.counts["TurnEnded"] < turns * tenth // 10:
                user.move()
            footprints.append(user.footprint())
            print(ledger.counts["TurnEnded"], footprints[-1], *ledger.faults, file=sys.stderr, flush=True)
    return _table(ledger, user.moves, footprints)


def _short_winded() -> SettingsStore:
    settings = SettingsStore()
    settings.update(system_prompt="Answer in three words at most.", speaking_rate=2.0)
    return settings


def _note_crash(ledger: Ledger, crash: threading.ExceptHookArgs) -> None:
    ledger.faults.append(f"a thread died of {crash.exc_value!r}")
    threading.__excepthook__(crash)


def _table(ledger: Ledger, moves: Counter[str], footprints: list[Footprint]) -> Table:
    counts = ledger.counts
    names = "memory in MB", "threads", "open files", "child processes"
    return [
        ("", "measured"),
        (
            "turns; with a question; answered aloud",
            f"{counts['TurnEnded']}; {counts['questions']}; {counts['Answering']}",
        ),
        (
            "stops; model switches; device faults",
            f"{moves['stop']}; {moves['switch_model']}; {moves['lose_device']}",
        ),
        ("spoken questions looked for in the history", counts["checked in the history"]),
        ("crashes, turns answered twice, lost presses and words", len(ledger.faults)),
        *(
            (f"{name}, at each tenth", ", ".join(map(str, series)))
            for name, series in zip(names, zip(*footprints, strict=True), strict=True)
        ),
    ]
