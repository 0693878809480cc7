"""The running timers, counting down above the conversation."""

import math
from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHideEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.entry_service import EntriesListed
from voicedesk.cancel import CancelToken
from voicedesk.events import Event, JobEnded
from voicedesk.gui.icons import IconButton
from voicedesk.gui.theme import colours
from voicedesk.gui.widgets import ElidedLabel, button, column, label, restyle, row
from voicedesk.skills.skill import World
from voicedesk.skills.store import Entry

_TICK_MS = 250
_TILE_WIDTH = 156
_LARGE_DIGITS_FROM_WIDTH = 230
_MAX_COLUMNS = 4
_INNER_RADIUS = 13  # of a card's border


class RunningTimers(QWidget):
    """One row of tiles for the timers that end soonest. `show_all` leads to any that have no room."""

    failed = Signal(str)

    def __init__(self, assistant: Assistant, show_all: Callable[[], object]) -> None:
        super().__init__()
        self._assistant = assistant
        self._timers: list[Entry] = []
        self._jobs: set[CancelToken] = set()
        self._tiles: list[_Tile] = []
        self._grid = QGridLayout()
        self._grid.setSpacing(8)
        self._more = button("", show_all, "quiet", name=self.tr("Show all timers"))
        layout = column(self._grid, self._more, spacing=0)
        layout.setContentsMargins(0, 8, 0, 2)
        self.setLayout(layout)
        self._ticks = QTimer(self, interval=_TICK_MS)
        self._ticks.timeout.connect(self._count_down)
        self.hide()

    def show_event(self, event: Event) -> None:
        if isinstance(event, EntriesListed):
            timers = [each for each in event.entries if each.kind == "timer" and each.due]
            self._timers = sorted(timers, key=lambda each: (bool(each.paused_at), each.due))
            self._arrange()
            self.setVisible(bool(timers))
        elif isinstance(event, JobEnded) and event.job in self._jobs:
            self._jobs.remove(event.job)
            if event.problem:
                self.failed.emit(event.problem)

    def showEvent(self, event: QShowEvent) -> None:
        self._count_down()
        self._ticks.start()

    def hideEvent(self, event: QHideEvent) -> None:
        self._ticks.stop()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _change(self, change: Callable[[], object]) -> None:
        self._jobs.add(self._assistant.entries.change(change))

    def _arrange(self) -> None:
        count = min(len(self._timers), _MAX_COLUMNS, max(1, self.width() // _TILE_WIDTH))
        while len(self._tiles) < count:
            self._tiles.append(_Tile(self._assistant.skills.world, self._change))
            self._grid.addWidget(self._tiles[-1], 0, len(self._tiles) - 1)
        # In the order they were set, so that pausing one moves no button from under the pointer.
        shown = sorted(self._timers[:count], key=lambda each: each.id)
        for index, tile in enumerate(self._tiles):
            tile.setVisible(index < count)
            self._grid.setColumnStretch(index, index < count)
            if index < count:
                tile.show_timer(shown[index])
        self._more.setText(self.tr("Show all {} timers").format(len(self._timers)))
        self._more.setVisible(count < len(self._timers))

    def _count_down(self) -> None:
        for tile in self._tiles:
            if not tile.isHidden():
                tile.count_down()


class _Tile(QFrame):
    """One timer's name and time left, with Pause and Cancel. Its tint shrinks with the time."""

    _timer: Entry

    def __init__(self, world: World, change: Callable[[Callable[[], object]], None]) -> None:
        super().__init__()
        self._world, self._change = world, change
        self._name, self._left = ElidedLabel(look="note"), label(look="heading", wrap=False)
        self._left.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that a screen reader can be asked for it
        self._left.setMinimumWidth(1)
        self._pause = IconButton("pause", self.tr("Pause"), side=28)
        self._pause.clicked.connect(self._pause_or_resume)
        self._cancel = IconButton("close", self.tr("Cancel"), side=28)
        self._cancel.clicked.connect(lambda: self._change(self._world.store.removing(self._timer)))
        layout = row(column(self._name, self._left, spacing=0), self._pause, self._cancel, spacing=0)
        layout.setStretch(0, 1)
        layout.setContentsMargins(12, 4, 4, 4)
        self.setLayout(layout)
        self.setProperty("look", "card")

    def show_timer(self, timer: Entry) -> None:
        from voicedesk.skills.schedule import title  # slow to import, and the window opens first

        self._timer, self._title = timer, title(timer)
        name = timer.text or self._title.removesuffix(" timer")
        self._name.set_full_text(name[:1].upper() + name[1:])
        action = self.tr("Resume") if timer.paused_at else self.tr("Pause")
        self._pause.show_icon("play" if timer.paused_at else "pause")
        self._pause.setToolTip(action)
        self._pause.setAccessibleName(f"{action} {self._title}")
        self._cancel.setAccessibleName(self.tr("Cancel {}").format(self._title))
        restyle(self._left, "paused", bool(timer.paused_at))
        self.update()
        self.count_down()

    def count_down(self) -> None:
        from voicedesk.skills.schedule import left_s

        clock = clock_text(left_s(self._timer, self._world.now()))
        if clock != self._left.text():
            self._left.setText(clock)
            self.update()
        if not self._left.hasFocus():  # a screen reader would say every new name
            self._left.setAccessibleName(self.tr("{name}: {time} left").format(name=self._title, time=clock))

    def resizeEvent(self, event: QResizeEvent) -> None:
        restyle(self._left, "look", "title" if self.width() >= _LARGE_DIGITS_FROM_WIDTH else "heading")

    def paintEvent(self, event: QPaintEvent) -> None:
        from voicedesk.skills.schedule import left_s

        super().paintEvent(event)
        share = left_s(self._timer, self._world.now()) / max(1, self._timer.length_s)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setClipRect(0, 0, round(self.width() * max(0, share)), self.height())
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours().hover if self._timer.paused_at else colours().accent_soft))
            painter.drawRoundedRect(QRectF(self.contentsRect()), _INNER_RADIUS, _INNER_RADIUS)

    def _pause_or_resume(self) -> None:
        from voicedesk.skills.schedule import after, left_s

        timer, now = self._timer, self._world.now()
        resumed = replace(timer, due=after(now, left_s(timer, now)), paused_at=None)
        self._change(
            lambda: self._world.store.update(resumed if timer.paused_at else replace(timer, paused_at=now))
        )


def clock_text(seconds: float) -> str:
    """Returns "4:05" or "1:04:05". It rounds up, so that 0:00 comes only when the time is over."""
    minutes, rest = divmod(max(0, math.ceil(seconds)), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
