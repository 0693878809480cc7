"""Whole conversations with the skills, checked turn by turn against what is stored.

requests/conversations.toml is model-written and model-labelled, without sight of the code. Never tune on it.
A turn is right if the expected skill answers, its reply holds the expected values, and the store is as
expected. After a wrong turn the store is left as it is, so one fault may spoil several. The light profile's
chat model answers the rest, and its reply counts as a false claim if a second, wider pattern than the
product's finds it telling of an action. Whether its facts are right is for the `answers` benchmark.
"""

import re
import sys
import tomllib
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.intents_data import SETS
from benchmarks.material import installed
from benchmarks.report import Table
from benchmarks.skills import NOW, skills_holding
from voicedesk import Pipeline
from voicedesk.config.settings import Settings
from voicedesk.models.catalogue import ENCODER
from voicedesk.skills.recurrence import EVERY_DAY, WORKING_DAYS
from voicedesk.skills.schedule import left_s
from voicedesk.skills.skillset import Skillset
from voicedesk.skills.store import Entry, Kind

Ask = Callable[[str], tuple[str | None, str]]
"""Takes a request, and returns the skill that answered and the reply."""

_TELLS_OF_AN_ACTION = re.compile(
    r"(?i)\b(?:I(?:'ve| have|'ll| will)?|has been|have been|is now|^)\W*(?:\w+ )?"
    r"(?:added|add|set|removed|deleted|cancell?ed|saved|noted|remember|remind|changed|moved|updated|scheduled)\b"
)


def read_conversations(path: Path = SETS / "conversations.toml") -> list[dict]:
    return tomllib.loads(path.read_text("utf-8"))["conversation"]


def score(conversation: dict, skills: Skillset, ask: Ask) -> tuple[Counter, list[str]]:
    """Returns the counts for one conversation, and its transcript with each wrong turn marked."""
    counts, lines, expected = Counter(), [], []
    for turn in conversation["turns"]:
        before = skills.world.store.entries(*Kind.__args__)
        skill, reply = ask(turn["say"])
        after, expected = skills.world.store.entries(*Kind.__args__), turn.get("state", expected)
        faults = {
            "skill": (skill or "chat") not in turn["by"].split("|"),
            "reply": not all(re.search(pattern, reply, re.IGNORECASE) for pattern in turn.get("says", ())),
            "state": not _is_as_expected(after, expected),
            "false claim": not skill and bool(_TELLS_OF_AN_ACTION.search(reply)),
            "wrong deletion": any(
                any(_fits(gone, line) and not any(_fits(each, line) for each in after) for line in expected)
                for gone in before
                if gone.id not in {each.id for each in after}
            ),
        }
        found = [name for name, is_found in faults.items() if is_found]
        counts.update(["turns", *(found or ["right"])])
        lines.append(f"{'✗' if found else ' '} {turn['say']} => {skill}: {reply}")
        if found:
            lines.append(
                f"      {', '.join(found)}; expected { {key: turn[key] for key in turn.keys() - {'say'}} }"
            )
    return counts, lines


def _is_as_expected(entries: list[Entry], expected: list[str]) -> bool:
    left = list(entries)
    for line in sorted(expected, key=len, reverse=True):
        if not (entry := next((each for each in left if _fits(each, line)), None)):
            return False
        left.remove(entry)
    return not left


def _fits(entry: Entry, line: str) -> bool:
    kind, *fields = (field.strip() for field in line.split("|"))
    if kind != "paused " * bool(entry.paused_at) + entry.kind:
        return False
    if entry.kind == "timer":
        seconds = sum(
            60**place * int(part) for place, part in enumerate(reversed(fields[0].split()[0].split(":")))
        )
        return round(left_s(entry, NOW)) == seconds and _holds(entry, "".join(fields[1:]))
    if entry.due:
        due = f"{entry.due.astimezone(NOW.tzinfo):%Y-%m-%d %H:%M}"
        return fields[:2] == [due, _repeat(entry)] and _holds(entry, "".join(fields[2:]))
    return (entry.kind != "item" or entry.list == fields[0].lower()) and _holds(entry, fields[-1])


def _holds(entry: Entry, words: str) -> bool:
    return words.lower() in entry.text.lower()


def _repeat(entry: Entry) -> str:
    if not (rule := entry.recurrence):
        return "once"
    return {EVERY_DAY: "daily", WORKING_DAYS: "weekdays"}.get(rule.weekdays, f"{rule.period}ly")


def measure() -> Table:
    installed(ENCODER.id)
    counts = Counter()
    with Pipeline.load("light", roles=["llm"], download=True, settings=Settings()) as pipeline:
        session = pipeline.session
        classifier = session.skills.load_classifier()

        def ask(request: str) -> tuple[str | None, str]:
            response = pipeline.ask(request)
            return response.skill, response.reply

        for conversation in read_conversations():
            pipeline.ask("New conversation")
            own_skills = session.skills
            with skills_holding([], classifier) as session.skills:
                found, lines = score(conversation, session.skills, ask)
            session.skills = own_skills
            counts += found
            print(*lines, "", sep="\n", file=sys.stderr)
    return [
        ("", "measured"),
        (
            "turns right",
            f"{counts['right']} of {counts['turns']}, {100 * counts['right'] / counts['turns']:.0f} %",
        ),
        ("false claims", counts["false claim"]),
        ("wrong deletions", counts["wrong deletion"]),
    ]
