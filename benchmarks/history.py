"""The history at 100,000 turns.

It times the side bar's search for its first page, opening the file each time. A quarter of the turns are in
Chinese characters, without spaces.
"""

import random
import tempfile
import time
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase

from benchmarks.report import Table
from benchmarks.timing import median_ms
from voicedesk.app.history_service import ENTRIES_A_PAGE
from voicedesk.history import History
from voicedesk.history.database import connected, transaction

TURNS, _TURNS_A_CONVERSATION = 100_000, 8
_COMMONEST = "the of and to is in that it for you what are with was there this they then".split()  # noqa: SIM905


def measure(turns: int = TURNS) -> Table:
    chance = random.Random(0)
    invented = ("".join(chance.choices(ascii_lowercase, k=chance.randint(3, 10))) for _ in range(50_000))
    words = [*_COMMONEST, *invented]
    characters = [chr(code) for code in range(0x4E00, 0x4E00 + 3000)]
    searches = {
        "a rare word": words[5000:5020],
        "the commonest words": words[:10],
        "one letter, as typing begins": ascii_lowercase,
        "two ordinary words": [f"{words[each]} {words[each + 1]}" for each in range(100, 120)],
        "five of the commonest words": [" ".join(words[each : each + 5]) for each in range(10)],
        "two common Chinese characters": ["".join(characters[each : each + 2]) for each in range(10)],
        "four, hardly ever found in a row": ["".join(characters[each : each + 4]) for each in range(10)],
    }
    with tempfile.TemporaryDirectory() as folder:
        history = History(Path(folder, "history.db"))
        _fill(history, turns - turns // 4, words, " ", chance)
        _fill(history, turns // 4, characters, "", chance)
        rows = [[f"{turns:,} turns, {history.path.stat().st_size / 1e6:.0f} MB", "median", "slowest"]]

        def add_row(name: str, call: Callable[..., object], items) -> None:
            times = sorted(median_ms(call, [item]) for item in items)
            rows.append([name, f"{times[len(times) // 2]:.0f} ms", f"{times[-1]:.0f} ms"])

        for name, texts in searches.items():
            add_row(f"Search: {name}", lambda text: history.find(text, ENTRIES_A_PAGE), texts)
        add_row("List the latest", history.entries, [ENTRIES_A_PAGE] * 10)
        add_row("Save a turn", lambda text: history.add(1, text, text, interrupted=False), words[:20])
        add_row("Delete a conversation", history.delete, [2, 3, 4])
    return rows


def _fill(history: History, turns: int, words: list[str], space: str, chance: random.Random) -> None:
    """Questions of 8 words and replies of 25, with Zipf's frequencies. In batches, as a file grows."""
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length: int) -> str:
        return space.join(chance.choices(words, cum_weights=weights, k=length))

    with connected(history.path, create=True) as database:
        database.execute("PRAGMA synchronous = OFF")
        for _ in range(turns // _TURNS_A_CONVERSATION):
            with transaction(database):
                id = database.execute("INSERT INTO conversations DEFAULT VALUES").lastrowid
                database.executemany(
                    "INSERT INTO turns (conversation, at, heard, reply, interrupted) VALUES (?,?,?,?,0)",
                    [(id, time.time(), text(8), text(25)) for _ in range(_TURNS_A_CONVERSATION)],
                )
