"""The global keys as the settings name them. A new one is saved only once the system has granted it."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress

from PySide6.QtCore import QObject, Qt, Signal

from voicedesk.app.assistant import Assistant
from voicedesk.desktop import system
from voicedesk.desktop.keys import Combination, UnusableKeyError, parse_global_key
from voicedesk.desktop.ports import Binding, KeyAction
from voicedesk.errors import VoicedeskError

SETTINGS = {KeyAction.TALK: "global_talk_key", KeyAction.DICTATE: "dictation_key"}


class GlobalKeys(QObject):
    """Registers the hotkeys that the settings name, and emits their presses. It grabs none until `start`."""

    key_changed = Signal(object, bool, float)
    changed = Signal()
    refused = Signal(str)
    """A newly chosen key cannot work, for the reason given, and the old key stays."""
    edit_requested = Signal()
    """The user has asked to change the keys."""
    _queued_call = Signal(object)

    def __init__(self, assistant: Assistant, parent: QObject) -> None:
        super().__init__(parent)
        self._assistant = assistant
        self.bindings: dict[KeyAction, Binding] = {}
        """Each action's binding, except where its key is turned off or is still being registered."""
        self._is_started = False
        self._candidate: tuple[KeyAction, str] | None = None
        self._listener: _Listener | None = None
        self._unregister: Callable[[], None] = lambda: None
        self._queued_call.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def name(self, action: KeyAction) -> str:
        """Returns the name of an action's key, or "" if it is turned off."""
        return self.bindings.get(action, Binding()).key or self._saved(action)

    def start(self) -> None:
        self._is_started = bool(system.name())
        self.resume()

    def pause(self) -> None:
        """Unregisters the keys, for example while the user presses a new one."""
        self._listener = self._candidate = None
        self._unregister()
        self._unregister = lambda: None
        for action in KeyAction:  # a key that is down now will never be seen to come up
            self.key_changed.emit(action, False, math.inf)

    def resume(self) -> None:
        self._bind(None)

    def choose(self, action: KeyAction, text: str) -> None:
        """Changes an action's key, or emits `refused`. An empty text turns the key off."""
        try:
            name = str(parse_global_key(text)) if text else ""
        except UnusableKeyError as error:
            self._refuse(str(error))
            return
        if name and any(self._is_saved_for(other, name) for other in KeyAction if other is not action):
            self._refuse(self.tr("“{}” is already the other global key. Choose another.").format(name))
        elif name and self._is_started:
            self._bind((action, name))
        elif self._save(action, name):
            self.resume()

    def _saved(self, action: KeyAction) -> str:
        return str(getattr(self._assistant.settings.current, SETTINGS[action])).strip()

    def _is_saved_for(self, action: KeyAction, name: str) -> bool:
        with suppress(UnusableKeyError):
            return str(parse_global_key(self._saved(action))) == name
        return False

    def _bind(self, candidate: tuple[KeyAction, str] | None) -> None:
        self.pause()
        names = {action: self._saved(action) for action in KeyAction} | dict([candidate] if candidate else [])
        keys: dict[KeyAction, Combination] = {}
        self.bindings, self._candidate = {}, candidate
        for action in filter(names.get, KeyAction):
            try:
                keys[action] = parse_global_key(names[action])
            except UnusableKeyError as error:
                self.bindings[action] = Binding(problem=f"{SETTINGS[action]}: {error}")
        if keys and self._is_started:
            self._listener = _Listener(self)
            self._unregister = system.listen(keys, self._listener)
        self.changed.emit()

    def _apply_bindings(self, listener: "_Listener", bindings: Mapping[KeyAction, Binding]) -> None:
        if listener is not self._listener:  # an answer about earlier keys
            return
        self.bindings |= bindings
        candidate, self._candidate = self._candidate, None
        if candidate and (problem := bindings[candidate[0]].problem):
            self._refuse(problem)
        elif not candidate or self._save(*candidate):
            self.changed.emit()

    def _forward_key(self, listener: "_Listener", action: KeyAction, is_down: bool, at_s: float) -> None:
        if listener is self._listener:
            self.key_changed.emit(action, is_down, at_s)

    def _save(self, action: KeyAction, name: str) -> bool:
        try:
            self._assistant.change_settings(**{SETTINGS[action]: name})
        except VoicedeskError as error:
            self._refuse(str(error))
            return False
        return True

    def _refuse(self, problem: str) -> None:
        self.resume()
        self.refused.emit(problem)

    def _call(self, call: Callable[[], None]) -> None:
        call()


class _Listener:
    """Forwards the platform's hotkey callbacks to the GUI thread."""

    def __init__(self, keys: GlobalKeys) -> None:
        self._keys = keys

    def bindings_changed(self, bindings: Mapping[KeyAction, Binding]) -> None:
        self._keys._queued_call.emit(lambda: self._keys._apply_bindings(self, bindings))

    def key_changed(self, action: KeyAction, is_down: bool, at_s: float) -> None:
        self._keys._queued_call.emit(lambda: self._keys._forward_key(self, action, is_down, at_s))
