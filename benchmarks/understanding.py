"""How people's requests are routed, and what that adds to a chat turn.

The classifier is fitted again without half of SLURP's development split and CLINC150's validation split.
These are then scored as `--dry-run` would, with the light profile and a few things stored. The groups are
model-labelled, and noisy. Every request that would change something goes to standard error, to be read.
"""

import sys
import time
from collections import Counter
from statistics import median, quantiles

from benchmarks.intents_data import Request, held_out
from benchmarks.intents_fit import fit_heads
from benchmarks.material import QUESTIONS, engine
from benchmarks.report import Table
from benchmarks.skills import KEPT, skills_holding
from voicedesk.models.catalogue import ENCODER
from voicedesk.skills.skillset import Skillset
from voicedesk.skills.understanding.classifier import Classifier

_SKILLS = {
    "alarms": "timers",
    "reminders": "timers",
    "timers": "timers",
    "conversions": "units",
    "date_time": "clock",
    "lists": "lists",
    "sums": "arithmetic",
    "volume": "media",
    "weather": "weather",
}
_ROWS = {
    "requests for a skill that reach it": ("reached", "claimed"),
    "of those, answered with a question": ("asked", "reached"),
    "requests for what it lacks, kept from the chat model": ("kept", "lacking"),
    "general questions taken": ("taken", "general"),
    "of those, translations that the chat model is not given": ("translations", "taken"),
    "requests that would change something": ("changing", "all"),
}


def count(skills: Skillset, requests: list[Request]) -> Counter:
    counts = Counter()
    for request in requests:
        intent = skills.match(request.text)
        result = intent and intent.preview()
        reaches = bool(intent) and intent.skill == _SKILLS.get(request.group)
        outcomes = {
            "reached": reaches,
            "asked": reaches and intent.dry_run().endswith("?"),
            "kept": request.kind == "lacking" and intent,
            "taken": request.kind == "general" and intent,
            "translations": request.intent == "translate" and intent,
            "changing": result and result.changed,
        }
        counts.update(["all", request.kind, *(name for name, holds in outcomes.items() if holds)])
        if outcomes["changing"]:
            print(f"{request.text} => {result.text}", file=sys.stderr)
    return counts


def measure() -> Table:
    encoder = engine(ENCODER.id)
    with skills_holding(KEPT, Classifier(encoder, fit_heads(with_held_out=False))) as skills:
        counts = {name: count(skills, requests) for name, requests in held_out().items()}
    with skills_holding(KEPT, Classifier.load(encoder)) as skills:
        skills.warm()
        times_ms = [_time_ms(skills, question) for question in QUESTIONS * 4]
    shares = (
        (
            title,
            *(
                f"{100 * each[part] / max(each[whole], 1):.1f} % of {each[whole]:,}"
                for each in counts.values()
            ),
        )
        for title, (part, whole) in _ROWS.items()
    )
    added = f"{median(times_ms):.1f} ms; {quantiles(times_ms, n=20)[-1]:.1f} ms"
    return [("", *counts), *shares, ("added to an everyday question: median; 95th percentile", added, "")]


def _time_ms(skills: Skillset, question: str) -> float:
    began = time.perf_counter()
    skills.match(question)
    skills.recall(question)
    return 1000 * (time.perf_counter() - began)
