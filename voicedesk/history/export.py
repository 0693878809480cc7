"""Conversations as Markdown or JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from voicedesk.history.database import HistoryError
from voicedesk.history.store import Entry, History, StoredTurn

Format = Literal["markdown", "json"]
EXPORT_VERSION = 1
_MARKS = re.compile(r"[\\`*_\[\]<>#|~&]|(?<![^\n])[-+=]")
# A reply is Markdown already, but must not make a viewer run HTML or fetch a picture.
_CODE_OR_ACTIVE = re.compile(
    r"(?P<code>(?m:^```[^`\n]*\n(?s:.*?)^```$)|(?<![`\\])`[^`\n]+`(?!`))|\\.|(?P<active><(?=[\w/!?])|!(?=\[))"
)


def format_of(path: Path) -> Format:
    return "json" if path.suffix.lower() == ".json" else "markdown"


def export(history: History, conversation: int | None, format: Format) -> str:
    """One conversation or all, the oldest first."""
    turns = defaultdict(list)
    for turn in history.turns(conversation):
        turns[turn.conversation].append(turn)
    entries = sorted((entry for entry in history.entries() if entry.id in turns), key=lambda entry: entry.id)
    if format == "markdown":
        return "\n\n".join(part for entry in entries for part in _markdown(entry, turns[entry.id])) + "\n"
    conversations = [
        {"id": entry.id, "title": entry.title, "turns": [*map(as_json, turns[entry.id])]} for entry in entries
    ]
    whole = {"version": EXPORT_VERSION, "conversations": conversations}
    return json.dumps(whole, ensure_ascii=False, indent=2) + "\n"


def save(text: str, path: Path, history: History) -> None:
    try:
        if path.exists() and history.path.exists() and path.samefile(history.path):
            raise HistoryError(f"{path} is the history itself. Choose another file.")
        path.write_text(text, "utf-8")
    except OSError as error:
        raise HistoryError(f"Cannot write {path}: {error.strerror}. Choose another file.") from error


def as_json(turn: StoredTurn) -> dict[str, object]:
    return {
        "heard": turn.heard,
        "reply": turn.reply,
        "interrupted": turn.interrupted,
        "skill": turn.skill,
        "conversation": turn.conversation,
        "time": datetime.fromtimestamp(turn.at).astimezone().isoformat(timespec="seconds"),
    }


def local_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


def _markdown(entry: Entry, turns: list[StoredTurn]) -> Iterator[str]:
    yield f"# {_literal(entry.title)}"
    for turn in turns:
        yield f"**You** ({local_time(turn.at)})"
        yield _quoted(_literal(turn.heard))
        yield "**voicedesk** (interrupted)" if turn.interrupted else "**voicedesk**"
        yield _quoted(_CODE_OR_ACTIVE.sub(_defused, turn.reply))


def _literal(text: str) -> str:
    return _MARKS.sub(r"\\\g<0>", text)


def _defused(match: re.Match[str]) -> str:
    return {"<": "&lt;", "!": "\\!"}[match[0]] if match["active"] else match[0]


def _quoted(text: str) -> str:
    """The quotation also ends a code block that an interruption left open."""
    return "\n".join(f"> {line}".rstrip() for line in text.strip().splitlines()) or ">"
