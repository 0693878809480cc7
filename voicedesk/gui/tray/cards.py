"""Cards above the page: trying the global key, a key that does not work, and words that were not typed."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.dictation import NotTyped
from voicedesk.app.model_events import ModelsLoaded
from voicedesk.desktop.ports import Binding, KeyAction
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.icons import IconButton
from voicedesk.gui.tray.keys import GlobalKeys
from voicedesk.gui.widgets import STRETCH, announce, button, column, frame, label, restyle, row

_PRAISE_MS = 12_000
_MOST_SHOWN_CHARACTERS = 300


class _Card(QWidget):
    def __init__(self, action: str, act: Callable[[], object], dismiss_name: str) -> None:
        super().__init__()
        self._text: QLabel = label()
        self._text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._action = button(action, act)
        close = IconButton("close", dismiss_name, side=28)
        close.clicked.connect(self.dismiss)
        layout = row(column(self._text, row(self._action, STRETCH)), close, spacing=10)
        layout.setStretch(0, 1)
        layout.setAlignment(close, Qt.AlignmentFlag.AlignTop)
        self._frame = frame(layout, "notice", (14, 10, 8, 10))
        outer = column(self._frame)
        outer.setContentsMargins(0, 10, 0, 2)
        self.setLayout(outer)
        self.hide()

    def dismiss(self) -> None:
        self.hide()

    def _say(self, text: str, look: str = "notice", *, with_action: bool = True) -> None:
        if text != self._text.text():
            announce(self, text)
        self._text.setText(text)
        self._action.setVisible(with_action)
        restyle(self._frame, "look", look)
        self.show()


class KeyCard(_Card):
    """Only a press shows that a key works: a system may grant one, and still keep it for itself."""

    def __init__(self, assistant: Assistant, keys: GlobalKeys, open_settings: Callable[[], object]) -> None:
        super().__init__(self.tr("Change the keys"), open_settings, self.tr("Dismiss the note on keys"))
        self._assistant, self._keys = assistant, keys
        self._has_models = self._is_asking = False
        self._dismissed = ""
        keys.changed.connect(self._review)
        keys.moved.connect(self._follow_key)

    def show_event(self, event: Event) -> None:
        if isinstance(event, ModelsLoaded) and not self._has_models:
            self._has_models = True
            self._review()

    def dismiss(self) -> None:
        self._dismissed = self._text.text()
        if self._is_asking:
            self._end_trial()
        self.hide()

    def _review(self) -> None:
        problem = " ".join(dict.fromkeys(each.problem for each in self._keys.bindings.values())).strip()
        key, self._is_asking = self._keys.bindings.get(KeyAction.TALK, Binding()).key, False
        if problem and problem != self._dismissed:
            self._say(problem, "error")
        elif key and self._has_models and not self._assistant.settings.current.global_key_tried:
            self._is_asking = True
            ask = self.tr("You can talk from any window. Try it now: hold {}, ask something, and let go.")
            self._say(ask.format(key))
        else:
            self.hide()

    def _follow_key(self, action: KeyAction, is_down: bool) -> None:
        if self._is_asking and action is KeyAction.TALK and is_down:
            self._end_trial()
            text = self.tr("It works. You can also tap it to start, and again to finish.")
            if key := self._keys.bindings.get(KeyAction.DICTATE, Binding()).key:
                text += " " + self.tr("{} types your words into the program that you are in.").format(key)
            self._say(text, with_action=False)
            QTimer.singleShot(_PRAISE_MS, self, self._review)

    def _end_trial(self) -> None:
        self._is_asking = False
        with suppress(VoicedeskError):  # it is then offered again at the next start
            self._assistant.change_settings(global_key_tried=True)


class UntypedCard(_Card):
    """The clipboard changes only when the user asks."""

    def __init__(self) -> None:
        super().__init__(self.tr("Copy the words"), self._copy, self.tr("Throw the words away"))
        self._words = ""

    def show_event(self, event: Event) -> None:
        if isinstance(event, NotTyped):
            self._words = words = f"{self._words} {event.text}".strip()
            cut = "…" if len(words) > _MOST_SHOWN_CHARACTERS else ""
            self._say(f"{event.problem}\n“{words[:_MOST_SHOWN_CHARACTERS]}{cut}”", "error")

    def dismiss(self) -> None:
        self._words = ""
        self.hide()

    def _copy(self) -> None:
        QApplication.clipboard().setText(self._words)
        self.dismiss()
