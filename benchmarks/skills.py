"""How many requests reach the right skill with the right values, and how many questions are taken by one.

In requests/, each line of a set is `what is said => skill | what the answer holds; and holds`, or an
ordinary question alone. All are model-written. Nothing is acted on: the answer is the one that is planned.
`known` is what the grammar was tuned on, and a test holds it to that. `unseen` must never be tuned on.

`unseen` was written after the grammar, by the writer of much of it. Over half of its ordinary questions use a
skill's words. As speech, the voice's slips count too. A failure is put down to mishearing only if the request
was right as text and other words came back.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from unittest.mock import patch
from zoneinfo import ZoneInfo

import numpy as np

from benchmarks.material import CACHE, engine, joined
from benchmarks.report import Table
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.skills import Later, World
from voicedesk.skills.skillset import Skillset
from voicedesk.skills.store import Entry, Store
from voicedesk.skills.understanding.words import plain
from voicedesk.text.normalisation import normalise

SETS = Path(__file__).with_name("requests")
NOW = datetime(2026, 3, 10, 15, 0, tzinfo=ZoneInfo("Europe/London"))  # a Tuesday
KEPT = [
    Entry("timer", "pasta", due=NOW + timedelta(minutes=8), length_s=600),
    Entry("alarm", due=NOW + timedelta(hours=16)),
    Entry("reminder", "to call the dentist", due=NOW + timedelta(hours=2)),
    Entry("item", "milk", "shopping"),
    Entry("item", "eggs", "shopping"),
    Entry("item", "pay the rent", "to-do"),
    Entry("note", "the boiler needs a service"),
    Entry("note", "ideas for the garden"),
    Entry("fact", "my locker is 214"),
    Entry("fact", "the spare key is under the blue pot"),
]
EARLIER = ["What is the capital of Peru?", "The capital of Peru is Lima."]
INSTALLED = {
    "Firefox": "Web Browser",
    "Calculator": "",
    "Spotify": "Music Player",
    "Terminal": "",
    "Files": "",
}


@dataclass(frozen=True)
class Case:
    said: str
    skill: str | None
    holds: list[str]


def read_set(name: str) -> list[Case]:
    cases = []
    for line in (SETS / f"{name}.txt").read_text("utf-8").splitlines():
        said, _, expected = line.partition(" => ")
        skill, _, holds = expected.partition(" | ")
        cases.append(Case(said, skill or None, holds.lower().split("; ")))
    return cases


@contextmanager
def furnished() -> Iterator[Skillset]:
    with tempfile.TemporaryDirectory() as folder:
        (menu := Path(folder, "applications")).mkdir()
        for name, kind in INSTALLED.items():
            entry = f"[Desktop Entry]\nType=Application\nName={name}\nGenericName={kind}\nExec=true\n"
            (menu / f"{name}.desktop").write_text(entry)
        (store := Store(Path(folder, "skills.db"))).add(*KEPT)
        settings = Settings(weather=True, weather_place="Leeds")
        with patch.dict(os.environ, XDG_DATA_HOME=folder, XDG_DATA_DIRS=folder):
            yield Skillset(World(lambda: settings, lambda **_: None, store, lambda: NOW), print)


def outcome(skills: Skillset, said: str) -> tuple[str | None, str]:
    """The skill, and its answer. For one that has to reach outside first, its action and values."""
    if not (intent := skills.match(said, EARLIER)):
        return None, ""
    action, values = intent.matches[0].action, intent.matches[0].values
    plan = action.plan(values)
    call = " ".join([action.name, *(f"{name}={value}" for name, value in values.items())])
    return intent.skill, call if isinstance(plan, Later) else plan.text


def misses(cases: list[Case], hear: Callable[[str], str] = str) -> dict[str, str]:
    wrong = {}
    with furnished() as skills:
        for case in cases:
            skill, answer = outcome(skills, heard := hear(case.said))
            if skill != case.skill or not all(part in answer.lower() for part in case.holds):
                wrong[case.said] = f"{heard} => {skill} | {answer}"
    return wrong


_engine = cache(engine)
_QUIET = round(0.3 * SPEECH_RATE_HZ)  # samples before and after, as a recording has


def through_speech(said: str) -> str:
    """Said by Piper and heard by Parakeet. It is kept, since the voice never says a thing the same twice."""
    path = CACHE / "heard.json"
    heard = json.loads(path.read_text("utf-8")) if path.exists() else {}
    if said not in heard:
        speech = joined(_engine("piper-kristin").open(VoiceOptions(), CancelToken()).speak(normalise(said)))
        heard[said] = transcribe(_engine("parakeet"), [np.pad(speech, _QUIET)]).text
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(heard), "utf-8")
    return str(heard[said])


def is_misheard(said: str) -> bool:
    """Whether other words came back. Spacing, punctuation and the writing of numbers do not count."""
    sounds = {plain(normalise(text)).replace(" ", "") for text in (said, through_speech(said))}
    return len(sounds) > 1


def measure(name: str = "unseen") -> Table:
    cases = read_set(name)
    requests, questions = [case for case in cases if case.skill], [case for case in cases if not case.skill]
    causes = ["Failed: the grammar", "Failed: words misheard"]
    table = [["Given as", "Requests done right", *causes, "Ordinary questions taken"]]
    failed_as_text = misses(requests)
    for form, hear in (("Text", str), ("Speech", through_speech)):
        failed, taken = misses(requests, hear), misses(questions, hear)
        for said, what in (failed | taken).items():
            print(f"{form}: {said} || {what}", file=sys.stderr)
        misheard = sum(said not in failed_as_text and is_misheard(said) for said in failed)
        right = len(requests) - len(failed)
        table.append(
            [
                form,
                f"{right} of {len(requests)}",
                str(len(failed) - misheard),
                str(misheard),
                f"{len(taken)} of {len(questions)}",
            ]
        )
    return table
