"""Past conversations, in one SQLite file."""

from voicedesk.history.database import HistoryError
from voicedesk.history.store import Entry, History, StoredTurn

__all__ = ["Entry", "History", "HistoryError", "StoredTurn"]
