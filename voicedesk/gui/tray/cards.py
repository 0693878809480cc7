"""Cards above the page: trying the global key, a key that does not work, and words that were not typed."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.dictation import NotTyped
from voicedesk.app.model_events import ModelsLoaded
from voicedesk.desktop.executable import localise_commands
from voicedesk.desktop.ports import Binding, KeyAction
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.icons import IconButton
from voicedesk.gui.tray.keys import GlobalKeys
from voicedesk.gui.widgets import STRETCH, announce, button, column, frame, label, restyle, row

_CONFIRMATION_MS = 12_000
_MAX_SHOWN_CHARACTERS = 300


class _Card(QWidget):
    """A dismissible notice with one action button."""

    def __init__(self, action: str, on_action: Callable[[], object], dismiss_name: str) -> None:
        super().__init__()
        self._text: QLabel = label()
        self._text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._action = button(action, on_action)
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

    def _show_text(self, text: str, look: str = "notice", *, with_action: bool = True) -> None:
        if text != self._text.text():
            announce(self, text)
        self._text.setText(text)
        self._action.setVisible(with_action)
        restyle(self._frame, "look", look)
        self.show()


class KeyCard(_Card):
    """Reports a hotkey that failed, and asks the user once to try the talk key.

    Only a press shows that a key works: a system may grant one, and still keep it for itself.
    """

    def __init__(self, assistant: Assistant, keys: GlobalKeys, open_settings: Callable[[], object]) -> None:
        super().__init__(self.tr("Change the keys"), open_settings, self.tr("Dismiss the note on keys"))
        self._assistant, self._keys = assistant, keys
        self._has_models = self._is_prompting = False
        self._dismissed = ""
        keys.changed.connect(self._refresh)
        keys.key_changed.connect(self._on_key)

    def show_event(self, event: Event) -> None:
        if isinstance(event, ModelsLoaded) and not self._has_models:
            self._has_models = True
            self._refresh()

    def dismiss(self) -> None:
        self._dismissed = self._text.text()
        if self._is_prompting:
            self._mark_key_tried()
        self.hide()

    def _refresh(self) -> None:
        problem = " ".join(dict.fromkeys(each.problem for each in self._keys.bindings.values())).strip()
        key, self._is_prompting = self._keys.bindings.get(KeyAction.TALK, Binding()).key, False
        if problem and problem != self._dismissed:
            self._show_text(localise_commands(problem), "error")
        elif key and self._has_models and not self._assistant.settings.current.global_key_tried:
            self._is_prompting = True
            ask = self.tr("You can talk from any window. Try it now: hold {}, ask something, and let go.")
            self._show_text(ask.format(key))
        else:
            self.hide()

    def _on_key(self, action: KeyAction, is_down: bool) -> None:
        if self._is_prompting and action is KeyAction.TALK and is_down:
            self._mark_key_tried()
            text = self.tr("It works. You can also tap it to start, and again to finish.")
            if key := self._keys.bindings.get(KeyAction.DICTATE, Binding()).key:
                text += " " + self.tr("{} types your words into the program that you are in.").format(key)
            self._show_text(text, with_action=False)
            QTimer.singleShot(_CONFIRMATION_MS, self, self._refresh)

    def _mark_key_tried(self) -> None:
        self._is_prompting = False
        with suppress(VoicedeskError):  # it is then offered again at the next start
            self._assistant.change_settings(global_key_tried=True)


class UntypedCard(_Card):
    """Holds dictated text that could not be typed. It goes to the clipboard only when the user asks."""

    def __init__(self) -> None:
        super().__init__(self.tr("Copy the words"), self._copy, self.tr("Throw the words away"))
        self._words = ""

    def show_event(self, event: Event) -> None:
        if isinstance(event, NotTyped):
            self._words = words = f"{self._words} {event.text}".strip()
            cut = "…" if len(words) > _MAX_SHOWN_CHARACTERS else ""
            self._show_text(f"{event.problem}\n“{words[:_MAX_SHOWN_CHARACTERS]}{cut}”", "error")

    def dismiss(self) -> None:
        self._words = ""
        self.hide()

    def _copy(self) -> None:
        QApplication.clipboard().setText(self._words)
        self.dismiss()
