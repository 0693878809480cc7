"""How often each chat model is right on everyday questions, with no skill to help it.

A reply is right if its first 30 words hold a key. The questions and keys, in answers.txt, are model-written
and ask for well-known facts. The default system prompt was chosen on the same questions.
"""

import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.material import engine
from benchmarks.report import Table
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT
from voicedesk.engines.protocols import ChatModel, Message
from voicedesk.text.normalisation import normalise

MODELS = ("smollm2-135m", "smollm2-360m", "smollm2-1.7b")
JUDGED_WORDS = 30
"""A reply is cut off here, or one that rambles would come upon the answer by chance."""
COLUMNS = (
    "right, of 100",
    "follow-ups right",
    "words: median",
    f"over {JUDGED_WORDS} words",
    "commonest start",
)

_NUMBER_WORD = (
    "(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand|million|point"
    "|(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)"
)
_WORD = re.compile(rf"{_NUMBER_WORD}\b(?: {_NUMBER_WORD}\b)*|[\w']+")


@dataclass(frozen=True)
class Question:
    text: str
    keys: tuple[str, ...]
    follows_up: bool

    def is_answered_by(self, reply: str) -> bool:
        said = _plain(" ".join(reply.split()[:JUDGED_WORDS]))
        return any(_plain(key) in said for key in self.keys)


def questions() -> list[Question]:
    lines = Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()
    pairs = (line.split(" = ") for line in lines if line and not line.startswith("#"))
    return [
        Question(text.removeprefix("> "), tuple(keys.split(" | ")), text[0] == ">") for text, keys in pairs
    ]


def measure() -> Table:
    rows = [(model, *score(dict(replies(engine(model), DEFAULT_SYSTEM_PROMPT)))) for model in MODELS]
    return [("chat model", *COLUMNS), *rows]


def replies(chat: ChatModel, system_prompt: str) -> Iterator[tuple[Question, str]]:
    """A follow-up comes after the model's own reply, right or wrong."""
    messages: list[Message] = []
    for seed, question in enumerate(questions()):
        earlier = messages if question.follows_up else [Message("system", system_prompt)]
        messages, reply = [*earlier, Message("user", question.text)], ""
        for piece in chat.reply(messages, seed=seed, cancel=CancelToken()):
            if len((reply := reply + piece).split()) > JUDGED_WORDS:
                break
        messages.append(Message("assistant", reply))
        yield question, reply


def score(replied: dict[Question, str]) -> tuple[object, ...]:
    right = {question: question.is_answered_by(reply) for question, reply in replied.items()}
    follow_ups = [is_right for question, is_right in right.items() if question.follows_up]
    lengths = [len(reply.split()) for reply in replied.values()]
    start, times = Counter(" ".join(reply.split()[:2]) for reply in replied.values()).most_common(1)[0]
    return (
        sum(right.values()),
        f"{sum(follow_ups)} of {len(follow_ups)}",
        f"{statistics.median(lengths):g}",
        sum(length > JUDGED_WORDS for length in lengths),
        f"“{start}”, {times} times",
    )


def _plain(text: str) -> str:
    """Words between bars. A number is spelt out and counts as one word, so that 24 does not pass for 4."""
    spoken = re.sub(r"[^\w']+", " ", normalise(text).lower()).replace("hundred and ", "hundred ")
    return "|".join(["", *(word.strip("'") for word in _WORD.findall(spoken)), ""])
