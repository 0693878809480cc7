"""`history`: past conversations."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from voicedesk.cli.console import inquire, show, show_json, warn
from voicedesk.config.settings import SettingsStore
from voicedesk.errors import UsageError, VoicedeskError
from voicedesk.history import History, HistoryError, StoredTurn
from voicedesk.history.export import as_json, export, format_of, local_time, save


def run(options: Namespace) -> int:
    store, history = SettingsStore(), History()
    for problem in store.problems:
        warn(problem)
    if options.action == "clear":
        _clear(history, options)
        return 0
    try:
        history.expire(store.current.history_days)
    except HistoryError as error:  # a read-only file can still be listed and exported
        warn(f"Old turns were not deleted. {error}")
    if options.action == "export":
        _export(history, options)
    elif options.action == "search":
        _show(_search(history, options), options, "Nothing was found.")
    else:
        none = "There is no history yet." if store.current.keep_history else "History is turned off."
        _show(history.turns(options.conversation), options, none)
    return 0


def _search(history: History, options: Namespace) -> list[StoredTurn]:
    if options.limit < 1:
        raise UsageError("--limit must be 1 or more.")
    found = history.search(" ".join(options.words), options.limit + 1)
    if len(found) > options.limit:
        warn(f"These are the latest {options.limit} matches. --limit shows more.")
    return found[: options.limit][::-1]


def _show(turns: Sequence[StoredTurn], options: Namespace, if_none: str) -> None:
    if options.json:
        show_json([*map(as_json, turns)])
    elif turns:
        show("\n\n".join(map(_describe, turns)))
    else:
        warn(if_none)


def _describe(turn: StoredTurn) -> str:
    heard, reply = ("\n         ".join(text.strip().splitlines()) for text in (turn.heard, turn.reply))
    heading = f"Conversation {turn.conversation}, {local_time(turn.at)}" + ", interrupted" * turn.interrupted
    return f"{heading}\n  You:   {heard}\n  Reply: {reply}"


def _export(history: History, options: Namespace) -> None:
    format = format_of(Path(options.out or ""), options.format or ("json" if options.json else None))
    text = export(history, options.conversation, format)
    if options.out:
        save(text, Path(options.out), history)
    else:
        show(text.removesuffix("\n"))


def _clear(history: History, options: Namespace) -> None:
    what = "every conversation" if options.conversation is None else f"conversation {options.conversation}"
    asks = not options.yes and sys.stdin and sys.stdin.isatty()
    if asks and inquire(f"Delete {what} for good? [y/N]").lower() not in ("y", "yes"):
        raise VoicedeskError("Nothing was deleted.")
    if options.conversation is None:
        history.clear()
    else:
        history.delete(options.conversation)
    warn(f"Deleted {what}.")
