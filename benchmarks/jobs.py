"""Which of the harder jobs each chat model can be given: those of which it gets four in five right.

The catalogue's `jobs` are copied from this table. The tasks, in jobs.toml, are few, and are judged by
patterns on the first 70 words. In another language, the reply must also be in that language.
"""

import re
import sys
import tomllib
from pathlib import Path

from benchmarks.material import engine
from benchmarks.report import Table
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT
from voicedesk.conversation.memory import Memory
from voicedesk.engines.protocols import ChatModel
from voicedesk.skills.builtin.clipboard import REQUESTS, prompt_about
from voicedesk.text.languages import identify, with_language_request

MODELS = ("smollm2-135m", "smollm2-360m", "smollm2-1.7b")
PASS_MARK = 0.8
_JUDGED_WORDS = 70


def tasks() -> dict[str, list[dict]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def measure() -> Table:
    rows = []
    for model in MODELS:
        chat, cells = engine(model), []
        for job, each in tasks().items():
            right = sum(_is_right(chat, job, task) for task in each)
            cells.append(
                f"{'**' * (is_given := right >= PASS_MARK * len(each))}{right}/{len(each)}{'**' * is_given}"
            )
        rows.append([model, *cells])
    return [["chat model", *tasks()], *rows]


def _is_right(chat: ChatModel, job: str, task: dict) -> bool:
    question = prompt_about(task["text"], REQUESTS[job]) if job in REQUESTS else task["text"]
    messages, _ = with_language_request(Memory(DEFAULT_SYSTEM_PROMPT).messages_for(question), question)
    reply = ""
    for piece in chat.reply(messages, seed=0, cancel=CancelToken()):
        if len((reply := reply + piece).split()) > _JUDGED_WORDS:
            break
    only_repeats = job in REQUESTS and task["text"].rstrip(".") in reply
    is_right = (
        all(re.search(pattern, reply, re.IGNORECASE) for pattern in task["has"])
        and not any(re.search(pattern, reply, re.IGNORECASE) for pattern in task.get("lacks", ()))
        and not only_repeats
        and (len(job) > 2 or identify(reply) in (job, None))
    )
    print("✓" if is_right else "✗", task["text"][:50], "=>", " ".join(reply.split()), file=sys.stderr)
    return is_right
