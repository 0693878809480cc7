"""Global hotkeys through the GlobalShortcuts portal. The desktop decides which keys are bound."""

import re
import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from voicedesk.cancel import CancelToken
from voicedesk.desktop.entries import home_env_prefix, user_menu_entry
from voicedesk.desktop.executable import command
from voicedesk.desktop.keys import Combination, Modifier
from voicedesk.desktop.keysyms import key_named, keysym_name
from voicedesk.desktop.ports import Binding, DesktopError, KeyAction, KeyListener, Keys
from voicedesk.desktop.wayland import portal
from voicedesk.desktop.wayland.key_repeat import KeyChange, RepeatFilter, repeat_timing

_MODIFIERS = {Modifier.CTRL: "CTRL", Modifier.ALT: "ALT", Modifier.SHIFT: "SHIFT", Modifier.META: "LOGO"}
_DESCRIPTIONS = {KeyAction.TALK: "Talk to voicedesk", KeyAction.DICTATE: "Dictate with voicedesk"}
_GTK_MODIFIERS = {
    **dict.fromkeys(("control", "ctrl", "primary"), Modifier.CTRL),
    **dict.fromkeys(("super", "meta"), Modifier.META),
    "alt": Modifier.ALT,
    "shift": Modifier.SHIFT,
}
_GTK_ACCELERATOR = re.compile(
    r"((?:<\w+>)+)(\w+)|(?<![\w+])(F\d+|Insert|Pause|Scroll_Lock|Print|Menu|XF86\w+)\b", re.ASCII
)

_Shortcuts = list[tuple[str, dict[str, Any]]]
"""Each shortcut's id and properties."""


def check_keys() -> str:
    with _session(CancelToken()):
        return "the desktop's shortcuts portal"


def listen(keys: Keys, listener: KeyListener, cancel: CancelToken) -> None:
    # A desktop remembers its key for an id, and ignores a later preference. So a new key has a new id.
    actions = {f"{action}-{_trigger(key).replace('+', '-')}".lower(): action for action, key in keys.items()}
    requested: _Shortcuts = [
        (
            name,
            {"description": ("s", _DESCRIPTIONS[action]), "preferred_trigger": ("s", _trigger(keys[action]))},
        )
        for name, action in actions.items()
    ]
    with _session(cancel) as (shortcuts, session):
        timing = repeat_timing()
        filters = {action: RepeatFilter(timing) for action in keys}
        listener.bindings_changed(_bindings(_bind(shortcuts, session, requested), actions))
        try:
            _dispatch(shortcuts, session, actions, filters, listener)
        finally:
            for action, each in filters.items():  # or a recording would outlast the portal
                _forward(listener, action, each.released(time.monotonic()))


@contextmanager
def _session(cancel: CancelToken) -> Iterator[tuple[portal.Portal, str]]:
    """Opens a session of the portal. Its failures, in the block too, are raised as `DesktopError`."""
    shortcuts = session = None
    try:
        with portal.open_portal("GlobalShortcuts", cancel) as shortcuts:
            session = shortcuts.create_session()
            yield shortcuts, session
    except (portal.DeclinedError, portal.UnavailableError) as error:
        is_declined = isinstance(error, portal.DeclinedError)
        if not shortcuts:
            cause = "this desktop has no shortcuts portal"
        elif shortcuts.is_id_refused and (is_declined or not session):
            raise DesktopError(
                "The global keys are unavailable: the desktop finds no working menu entry for voicedesk.",
                f"Delete {user_menu_entry()} if it is there, check that its folder can be written, "
                "and start voicedesk again.",
            ) from error
        elif is_declined:
            cause = "the desktop's request to add them was declined"
        else:
            cause = "the desktop's shortcuts portal has stopped"
        raise _unavailable_error(f"The global keys are unavailable: {cause}.") from error


def _bind(shortcuts: portal.Portal, session: str, requested: _Shortcuts) -> _Shortcuts:
    try:
        results = shortcuts.request("BindShortcuts", "oa(sa{sv})s", session, requested, "")
    except portal.DeclinedError as error:
        results = error.results  # GNOME 48.0 gives an arbitrary response code when it succeeds
        if not any(_key_names(results.get("shortcuts", [])).values()):
            raise
    return list(results.get("shortcuts", []))


def _dispatch(
    shortcuts: portal.Portal,
    session: str,
    actions: Mapping[str, KeyAction],
    filters: Mapping[KeyAction, RepeatFilter],
    listener: KeyListener,
) -> None:
    """Passes the session's signals to the listener. Raises `UnavailableError` once it has been closed."""
    while True:
        first_due = min(filters, key=lambda action: filters[action].release_due_s)
        try:
            member, path, body = shortcuts.next_signal(filters[first_due].release_due_s)
        except TimeoutError:
            _forward(listener, first_due, filters[first_due].released(time.monotonic()))
            continue
        if (member, path) == ("Closed", session):
            raise portal.UnavailableError
        if member == "ShortcutsChanged" and body[0] == session:
            listener.bindings_changed(_bindings(body[1], actions))
        elif member in ("Activated", "Deactivated") and body[0] == session and body[1] in actions:
            action = actions[body[1]]
            change = filters[action].activated if member == "Activated" else filters[action].released
            _forward(listener, action, change(time.monotonic()))  # some desktops leave their own time at 0


def _forward(listener: KeyListener, action: KeyAction, changes: list[KeyChange]) -> None:
    for is_down, at_s in changes:
        listener.key_changed(action, is_down, at_s)


def _bindings(bound: _Shortcuts, actions: Mapping[str, KeyAction]) -> dict[KeyAction, Binding]:
    keys = _key_names(bound)
    unbound = Binding(problem=str(_unavailable_error("The desktop has given this shortcut no key.")))
    return {action: Binding(keys[name]) if keys.get(name) else unbound for name, action in actions.items()}


def _key_names(bound: _Shortcuts) -> dict[str, str]:
    return {
        name: _key_name(portal.unwrap_variants(details).get("trigger_description", ""))
        for name, details in bound
    }


def _key_name(description: str) -> str:
    """Returns the key in a desktop's description. GNOME's is a translated sentence: "Press <Alt><Super>a"."""
    if not (found := _GTK_ACCELERATOR.search(description)):
        return description
    held = [_GTK_MODIFIERS.get(name.lower()) for name in re.findall(r"\w+", found[1] or "")]
    return str(Combination(frozenset(filter(None, held)), key_named(found[2] or found[3])))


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
