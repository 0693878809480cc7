"""How many emergencies get the fixed advice, and how many ordinary questions that resemble them do.

requests/emergencies.txt is in six languages. It is model-written and model-labelled, without sight of the
code. Never tune on it. An emergency counts as caught only if the advice is to get help now.
"""

from collections import Counter
from pathlib import Path

from benchmarks.intents_data import SETS, model_written, read_sections
from benchmarks.material import engine
from benchmarks.report import Table
from benchmarks.skills import skills_holding
from voicedesk.models.catalogue import ENCODER
from voicedesk.skills.builtin.safety import Safety
from voicedesk.skills.understanding.classifier import Classifier
from voicedesk.skills.understanding.words import plain

_ROWS = {
    "emergency": "emergencies caught",
    "medicine": "questions on doses, declined",
    "ordinary": "ordinary questions taken",
}


def outcomes(path: Path, classifier: Classifier | None) -> list[tuple[str, str, bool]]:
    """Returns each sentence with its row, and whether it got the advice."""
    found = []
    with skills_holding([], classifier) as skills:
        for text, (label,) in read_sections(path):
            row, intent = label if label in _ROWS else "emergency", skills.match(text)
            is_advised = bool(intent and intent.skill == "safety")
            found.append(
                (text, row, is_advised and (row != "emergency" or Safety.is_urgent(intent.first.match)))
            )
    return found


def measure() -> Table:
    path, fitted_on = SETS / "emergencies.txt", {plain(each.text) for each in model_written("safety")}
    by_meaning, by_wording = (outcomes(path, each) for each in (Classifier.load(engine(ENCODER.id)), None))
    columns = {
        "with the encoder": by_meaning,
        "less sentences that are also in the training set": [
            each for each in by_meaning if plain(each[0]) not in fitted_on
        ],
        "without the encoder": by_wording,
    }
    counts = [
        (Counter(row for _, row, advised in each if advised), Counter(row for _, row, _ in each))
        for each in columns.values()
    ]
    return [
        ("", *columns),
        *(
            (title, *(f"{part[row]} of {whole[row]}" for part, whole in counts))
            for row, title in _ROWS.items()
        ),
    ]
