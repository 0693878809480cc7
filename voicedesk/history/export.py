"""Conversations as Markdown or JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from voicedesk.desktop.timezone import reload_zone
from voicedesk.errors import UsageError
from voicedesk.history.database import HistoryError
from voicedesk.history.markdown import inert_quotation, literal
from voicedesk.history.store import Entry, History, StoredTurn
from voicedesk.storage.files import format_suffix, write_atomically

Format = Literal["markdown", "json"]
EXPORT_VERSION = 1
_FORMATS: dict[str, Format] = {".md": "markdown", ".markdown": "markdown", ".json": "json"}
_ANY_TEXT = ("", ".txt", ".text", ".log")


def format_of(path: Path, wanted: Format | None = None) -> Format:
    """Returns the format of the file's suffix, else `wanted`, else Markdown. Raises if they disagree."""
    if (suffix := format_suffix(path)) in _ANY_TEXT:
        return wanted or "markdown"
    if suffix not in _FORMATS:
        raise HistoryError(
            f"Cannot write {path}: the history is not exported as {suffix}. End the name in .md or .json."
        )
    if wanted not in (None, _FORMATS[suffix]):
        raise UsageError(f"{path} is not a name for {wanted}. Change its ending, or leave out the format.")
    return _FORMATS[suffix]


def export(history: History, conversation: int | None, format: Format) -> str:
    """Returns one conversation, or all with the oldest first, as text in that format."""
    reload_zone()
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
        write_atomically(path, text.encode())
    except OSError as error:
        raise HistoryError(f"Cannot write {path}: {error.strerror}. Choose another file.") from error


def as_json(turn: StoredTurn) -> dict[str, object]:
    return {
        "heard": turn.heard,
        "reply": turn.reply,
        "played": turn.played,
        "interrupted": turn.interrupted,
        "skill": turn.skill,
        "conversation": turn.conversation,
        "time": datetime.fromtimestamp(turn.at).astimezone().isoformat(timespec="seconds"),
    }


def local_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"


def _markdown(entry: Entry, turns: list[StoredTurn]) -> Iterator[str]:
    yield f"# {literal(entry.title)}"
    for turn in turns:
        yield f"**You** ({local_time(turn.at)})"
        yield inert_quotation(literal(turn.heard))
        yield "**voicedesk** (interrupted)" if turn.interrupted else "**voicedesk**"
        yield inert_quotation(turn.reply)
