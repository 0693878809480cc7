"""The window's push-to-talk key: validating it, and detecting its press and release."""

from PySide6.QtCore import QCoreApplication, QEvent, QKeyCombination, QObject, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QWidget

from voicedesk.desktop.gesture import REPEAT_GAP_S
from voicedesk.desktop.keys import UnusableKeyError as UnusableKeyError

Key = Qt.Key
Modifier = Qt.KeyboardModifier

MODIFIER_KEYS = {
    Key.Key_Control: Modifier.ControlModifier,
    Key.Key_Shift: Modifier.ShiftModifier,
    Key.Key_Alt: Modifier.AltModifier,
    Key.Key_Meta: Modifier.MetaModifier,
}
CAPTURES_KEYS = "capturesKeys"
"""While the focused widget has this property set, the talk key is left to it."""

_COMMAND_MODIFIERS = Modifier.ControlModifier | Modifier.AltModifier | Modifier.MetaModifier
_CANNOT_BE_HELD = {*MODIFIER_KEYS, Key.Key_AltGr, Key.Key_Super_L, Key.Key_Super_R, Key.Key_unknown}
_CANNOT_BE_HELD |= {Key.Key_CapsLock, Key.Key_NumLock, Key.Key_ScrollLock, Key.Key_Pause, Key.Key_Print}
_NEED_NO_MODIFIER = {*range(Key.Key_F1, Key.Key_F35 + 1), Key.Key_Insert}
_NAVIGATION = {Key.Key_Escape, Key.Key_Tab, Key.Key_Backtab, Key.Key_Return, Key.Key_Enter}
_SHORTCUTS = {"Alt+F4", "Alt+Space", "F1", *(f"Ctrl+{key}" for key in ",1234ACHMNOQVXYZ")}
REPEAT_GAP_MS = 1000 * REPEAT_GAP_S
"""On X11, Qt often fails to mark a held key's repeats. A press this soon after a release is one."""


def parse_talk_key(text: str) -> QKeyCombination:
    """Reads a name such as "Ctrl+Space". Raises `UnusableKeyError` if it cannot work as a held key."""
    sequence = QKeySequence(text)
    combination: QKeyCombination = sequence[0] if sequence.count() == 1 else QKeyCombination()  # type: ignore[index]
    if combination.key() in _CANNOT_BE_HELD:
        problem = QCoreApplication.translate("TalkKey", "“{}” is not a key that can be held.")
    elif combination.key() in _NAVIGATION or sequence.toString() in _SHORTCUTS:
        problem = QCoreApplication.translate("TalkKey", "“{}” already has a job in the window.")
    elif (
        not combination.keyboardModifiers() & _COMMAND_MODIFIERS
        and combination.key() not in _NEED_NO_MODIFIER
    ):
        problem = QCoreApplication.translate("TalkKey", "“{}” is needed for typing.")
    else:
        return combination
    advice = QCoreApplication.translate("TalkKey", "Try a function key, or another key with Ctrl or Alt.")
    raise UnusableKeyError(f"{problem.format(text)} {advice}")


def combination_of(event: QKeyEvent) -> QKeyCombination:
    return QKeyCombination(
        event.modifiers() & (_COMMAND_MODIFIERS | Modifier.ShiftModifier), Key(event.key())
    )


class TalkKey(QObject):
    """An event filter that intercepts the talk key. The hold ends as soon as any of its keys comes up.

    It filters only the window and the focused widget. A filter on the application would enter Python for
    every event, and wait each time for the GIL while a model is running.
    """

    pressed = Signal()
    released = Signal()
    user_active = Signal()
    """Any key has gone down, or the pointer has come in: somebody may be about to talk."""

    def __init__(self, window: QWidget, combination: QKeyCombination) -> None:
        super().__init__(window)
        self.combination = combination
        self._window = window
        self._is_held = False
        self._is_main_key_down = False
        self._main_key_up_ms: int | None = None
        window.installEventFilter(self)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus_changed)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.KeyPress, QEvent.Type.Enter):
            self.user_active.emit()
        if isinstance(event, QKeyEvent) and not self._focus_captures_keys():
            if event.type() == QEvent.Type.KeyPress:
                return self._key_down(event)
            if event.type() == QEvent.Type.KeyRelease:
                return self._key_up(event)
        elif self._loses_keyboard(event):
            self._is_main_key_down = False
            self._end_hold()
        return False

    def _on_focus_changed(self, old: QWidget | None, new: QWidget | None) -> None:
        if old is not None and old is not self._window:
            old.removeEventFilter(self)
        if new is not None:
            new.installEventFilter(self)

    def _focus_captures_keys(self) -> bool:
        focused = self._window.focusWidget()
        return focused is not None and bool(focused.property(CAPTURES_KEYS))

    @staticmethod
    def _loses_keyboard(event: QEvent) -> bool:
        """Whether the key's release would now go to another window or a menu, leaving the microphone open."""
        if isinstance(event, QFocusEvent):
            return event.lostFocus() and event.reason() == Qt.FocusReason.PopupFocusReason
        return event.type() == QEvent.Type.WindowDeactivate

    def _key_down(self, event: QKeyEvent) -> bool:
        if event.key() != self.combination.key():
            self._main_key_up_ms = None
            return False
        if combination_of(event) == self.combination:
            if not self._is_held and not event.isAutoRepeat():
                self._is_held = True
                self.pressed.emit()
        elif not self._is_repeat(event):
            return False
        self._is_main_key_down = True
        return True

    def _is_repeat(self, event: QKeyEvent) -> bool:
        """Whether a press is auto-repeat.

        Space goes on repeating once Ctrl is up, and must not reach the text box.
        """
        up_ms = self._main_key_up_ms
        return self._is_main_key_down or (up_ms is not None and event.timestamp() - up_ms < REPEAT_GAP_MS)

    def _key_up(self, event: QKeyEvent) -> bool:
        if event.key() == self.combination.key() and self._is_main_key_down:
            if not event.isAutoRepeat():
                self._is_main_key_down = False
                self._main_key_up_ms = event.timestamp()
                self._end_hold()
            return True
        if MODIFIER_KEYS.get(Key(event.key()), Modifier.NoModifier) & self.combination.keyboardModifiers():
            self._end_hold()
        return False

    def _end_hold(self) -> None:
        if self._is_held:
            self._is_held = False
            self.released.emit()
