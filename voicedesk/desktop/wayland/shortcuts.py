"""Global hotkeys through the GlobalShortcuts portal. The desktop decides which keys are bound."""

import shlex
import time
from typing import Any

from voicedesk.cancel import CancelToken
from voicedesk.desktop.autostart import home_env_prefix
from voicedesk.desktop.executable import command
from voicedesk.desktop.keys import Combination, Modifier
from voicedesk.desktop.keysyms import keysym_name
from voicedesk.desktop.ports import Binding, DesktopError, KeyAction, KeyListener, Keys
from voicedesk.desktop.wayland import portal

_MODIFIERS = {Modifier.CTRL: "CTRL", Modifier.ALT: "ALT", Modifier.SHIFT: "SHIFT", Modifier.META: "LOGO"}
_DESCRIPTIONS = {KeyAction.TALK: "Talk to voicedesk", KeyAction.DICTATE: "Dictate with voicedesk"}
_NO_PORTAL = "The global keys are unavailable: this desktop has no shortcuts portal."


def check_keys() -> str:
    try:
        with portal.open_portal("GlobalShortcuts", CancelToken()):
            return "the desktop's shortcuts portal"
    except portal.UnavailableError as error:
        raise _unavailable_error(_NO_PORTAL) from error


def listen(keys: Keys, listener: KeyListener, cancel: CancelToken) -> None:
    cause = _NO_PORTAL
    try:
        with portal.open_portal("GlobalShortcuts", cancel) as shortcuts:
            cause = "The global keys are unavailable: the desktop's shortcuts portal has stopped."
            _bind_and_dispatch(shortcuts, keys, listener)
    except portal.DeclinedError:
        cause = "The global keys are unavailable: the desktop's request to add them was declined."
    except portal.UnavailableError:
        pass
    raise _unavailable_error(cause)


def _bind_and_dispatch(shortcuts: portal.Portal, keys: Keys, listener: KeyListener) -> None:
    # A desktop remembers its key for an id, and ignores a later preference. So a new key has a new id.
    actions = {f"{action}-{_trigger(key).replace('+', '-')}".lower(): action for action, key in keys.items()}
    requested = [
        (
            name,
            {"description": ("s", _DESCRIPTIONS[action]), "preferred_trigger": ("s", _trigger(keys[action]))},
        )
        for name, action in actions.items()
    ]

    def report(bound: list[tuple[str, dict[str, Any]]]) -> None:
        triggers = {
            name: portal.unwrap_variants(details).get("trigger_description") for name, details in bound
        }
        unbound = Binding(problem=str(_unavailable_error("The desktop has given this shortcut no key.")))
        listener.bindings_changed(
            {a: Binding(key) if (key := triggers.get(name)) else unbound for name, a in actions.items()}
        )

    session = shortcuts.create_session()
    report(shortcuts.request("BindShortcuts", "oa(sa{sv})s", session, requested, "").get("shortcuts", []))
    while True:
        member, path, body = shortcuts.next_signal()
        if (member, path) == ("Closed", session):
            return
        if member == "ShortcutsChanged" and body[0] == session:
            report(body[1])
        elif member in ("Activated", "Deactivated") and body[0] == session and body[1] in actions:
            # Not the signal's own time, which some desktops leave at 0.
            listener.key_changed(actions[body[1]], member == "Activated", time.monotonic())


def _trigger(combination: Combination) -> str:
    held = [name for modifier, name in _MODIFIERS.items() if modifier in combination.modifiers]
    return "+".join([*held, keysym_name(combination.key)])


def _unavailable_error(cause: str) -> DesktopError:
    toggle = shlex.join([*home_env_prefix(), *command(), "ctl", "toggle"])
    return DesktopError(
        cause,
        f"In its keyboard settings, bind a key to `{toggle}`, and another to `ctl dictate` likewise. "
        "The talk key in the window still works.",
    )
