"""The conversation so far."""

from collections.abc import Sequence

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QLayout, QWidget

from voicedesk.app.history_service import Reopened
from voicedesk.conversation.events import Answering, Confirmed, ConversationReset, Heard, Replied, TurnEnded
from voicedesk.events import Event
from voicedesk.gui.conversation.turn import Turn, TurnView
from voicedesk.gui.widgets import STRETCH, ScrollingPage, announce, button, column, frame, row
from voicedesk.history import StoredTurn

MAX_VISIBLE_TURNS = 30
"""Older turns keep their text but lose their widgets, so a long conversation is no slower to draw."""

_TURNS_PER_PAGE = 10
_REFRESH_MS = 40


class Transcript(ScrollingPage):
    """The scrolling list of turns, or a placeholder while there are none."""

    replay_requested = Signal(str)
    undo_requested = Signal()

    def __init__(self, placeholder: QWidget) -> None:
        super().__init__()
        self.setAccessibleName(self.tr("Messages"))
        self._turns: dict[int, Turn] = {}
        self._views: dict[int, TurnView] = {}
        self._changed: set[int] = set()
        self._cleared_up_to = -1
        self._above_bottom: int | None = 0  # the distance to hold as the content grows, if any

        self._placeholder = placeholder
        self._earlier = button(self.tr("Show earlier messages"), self._show_earlier, "quiet")
        self._list = column(spacing=12)
        # Or every turn would be squashed to make room for a new line, until the page had grown.
        self._list.setSizeConstraint(QLayout.SizeConstraint.SetMinimumSize)
        earlier = row(STRETCH, self._earlier, STRETCH)
        layout = column(placeholder, earlier, frame(self._list), STRETCH, spacing=0)
        layout.setStretchFactor(placeholder, 1000)
        self.fill(layout)

        # Tokens can come far faster than they can be drawn, so redraws are batched.
        self._refresh_timer = QTimer(self, singleShot=True, interval=_REFRESH_MS)
        self._refresh_timer.timeout.connect(self._refresh)
        self.verticalScrollBar().valueChanged.connect(self._on_scrolled)
        self.verticalScrollBar().rangeChanged.connect(self._keep_position)
        self._refresh()

    def show_event(self, event: Event) -> None:
        match event:
            case Heard() | Replied() | Answering() | Confirmed() | TurnEnded() if (
                event.turn > self._cleared_up_to
            ):
                self._record(event)
                self._changed.add(event.turn)
                if not self._refresh_timer.isActive():
                    self._refresh_timer.start()
            case ConversationReset(resumed=False):
                self.clear()
            case Reopened(turns):
                self.clear()
                self._restore(turns)

    def clear(self) -> None:
        self._cleared_up_to = max([self._cleared_up_to, *self._turns])
        self._changed.update(self._views)
        self._turns.clear()
        self._refresh()

    def _restore(self, turns: Sequence[StoredTurn]) -> None:
        """Shows stored turns. They get negative numbers, and so come before every new turn."""
        for number, turn in enumerate(turns, -len(turns)):
            spoken_length = len(turn.played) if turn.interrupted else None
            self._turns[number] = Turn(
                turn.heard, True, turn.reply, None, True, spoken_length, bool(turn.skill)
            )
        self._changed.update(range(-min(len(turns), _TURNS_PER_PAGE), 0))
        self._refresh()

    def _record(self, event: Heard | Replied | Answering | Confirmed | TurnEnded) -> None:
        turn = self._turns.setdefault(event.turn, Turn())
        match event:
            case Heard():
                turn.heard, turn.is_heard_final = event.text, event.final
            case Replied():
                turn.reply += event.text
            case Answering():
                turn.timings = event.timings
            case Confirmed():
                # Only the latest change can be undone.
                for number in [number for number, earlier in self._turns.items() if earlier.can_undo]:
                    self._turns[number].can_undo = False
                    self._changed.update({number} & self._views.keys())
                turn.is_confirmation, turn.can_undo = True, event.can_undo
            case TurnEnded(heard=""):
                del self._turns[event.turn]
            case TurnEnded():
                turn.heard, turn.is_heard_final, turn.has_ended = event.heard, True, True
                turn.is_plain = bool(event.skill)
                turn.spoken_length = len(event.remembered) if event.interrupted else None
                if not turn.timings and turn.reply:  # no voice has said it
                    announce(self, turn.reply)

    def _refresh(self) -> None:
        for number in sorted(self._changed):
            if number not in self._turns:
                self._remove_view(number)
            elif number in self._views:
                self._views[number].refresh()
            else:
                self._add_view(number)
                self._scroll_to_end()
        self._changed.clear()
        if self._above_bottom == 0:
            for number in sorted(self._views)[:-MAX_VISIBLE_TURNS]:
                self._remove_view(number)
        self._placeholder.setVisible(not self._turns)
        self._earlier.setVisible(len(self._turns) > len(self._views))

    def _add_view(self, number: int) -> None:
        view = self._views[number] = TurnView(self._turns[number])
        view.replay_requested.connect(self.replay_requested)
        view.undo_requested.connect(self.undo_requested)
        self._list.insertWidget(sorted(self._views).index(number), view)

    def _remove_view(self, number: int) -> None:
        if view := self._views.pop(number, None):
            view.hide()
            view.deleteLater()

    def _show_earlier(self) -> None:
        bar = self.verticalScrollBar()
        self._above_bottom = max(1, bar.maximum() - bar.value())
        for number in sorted(self._turns.keys() - self._views.keys())[-_TURNS_PER_PAGE:]:
            self._add_view(number)
        self._refresh()

    def _scroll_to_end(self) -> None:
        self._above_bottom = 0
        self._keep_position()

    def _on_scrolled(self, value: int) -> None:
        """Follows the reply only while the user has not scrolled away from it."""
        distance = self.verticalScrollBar().maximum() - value
        if distance != self._above_bottom:
            self._above_bottom = None if distance else 0

    def _keep_position(self) -> None:
        if self._above_bottom is not None:
            bar = self.verticalScrollBar()
            bar.setValue(bar.maximum() - self._above_bottom)
