"""Hot keys, which need no permission. They arrive through the main thread's event loop."""

import ctypes
from contextlib import ExitStack
from ctypes import byref, c_bool, c_double, c_int32, c_long, c_uint32, c_ulong, c_void_p

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination, Modifier
from voicedesk.desktop.macos.frameworks import call, key_code, read_layout
from voicedesk.desktop.ports import Binding, KeyListener, Keys, key_in_use, key_missing

_FLAGS = {Modifier.META: 0x100, Modifier.SHIFT: 0x200, Modifier.ALT: 0x800, Modifier.CTRL: 0x1000}
_KEYBOARD, _DIRECT_OBJECT, _HOT_KEY_ID, _SIGNATURE = map(int.from_bytes, (b"keyb", b"----", b"hkid", b"vdsk"))
_PRESSED, _RELEASED = 5, 6
_EXCLUSIVE = 1
_SINT32, _UTF8 = 3, 0x08000100
_Handler = ctypes.CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p)


class _HotKeyID(ctypes.Structure):
    _fields_ = (("signature", c_uint32), ("number", c_uint32))


def check_keys() -> str:
    return "macOS hot keys"


def listen(keys: Keys, listener: KeyListener, cancel: CancelToken) -> None:
    """Registers the hotkeys and returns at once. They are unregistered on the thread that cancels."""
    actions = list(keys)

    def on_hotkey(_next_handler: int, address: int, _data: int) -> int:
        event, key = c_void_p(address), _HotKeyID()
        output = (c_ulong(ctypes.sizeof(key)), None, byref(key))
        call("GetEventParameter", c_int32, event, _DIRECT_OBJECT, _HOT_KEY_ID, None, *output)
        is_down = call("GetEventKind", c_uint32, event) == _PRESSED
        listener.key_changed(actions[key.number], is_down, call("GetEventTime", c_double, event))
        return 0

    read_layout()
    target, handler, installed = call("GetApplicationEventTarget", c_void_p), _Handler(on_hotkey), c_void_p()
    kinds = (c_uint32 * 4)(_KEYBOARD, _PRESSED, _KEYBOARD, _RELEASED)
    call("InstallEventHandler", c_int32, target, handler, c_ulong(2), kinds, None, byref(installed))
    cleanup = ExitStack()
    # It also keeps the handler alive for as long as the system may call it.
    cleanup.callback(lambda _handler: call("RemoveEventHandler", c_int32, installed), handler)
    cleanup.enter_context(cancel.calling(cleanup.close))
    listener.bindings_changed(
        {action: _register(n, keys[action], target, cleanup) for n, action in enumerate(actions)}
    )


def _register(number: int, combination: Combination, target: c_void_p, cleanup: ExitStack) -> Binding:
    if (code := key_code(combination.key)) is None:
        return key_missing(combination)
    flags, key, hotkey_ref = (
        sum(_FLAGS[each] for each in combination.modifiers),
        _HotKeyID(_SIGNATURE, number),
        c_void_p(),
    )
    if (code, flags) in _system_shortcuts() or call(
        "RegisterEventHotKey", c_int32, code, flags, key, target, _EXCLUSIVE, byref(hotkey_ref)
    ):
        return key_in_use(combination)
    cleanup.callback(call, "UnregisterEventHotKey", c_int32, hotkey_ref)
    return Binding(str(combination))


def _system_shortcuts() -> set[tuple[int, int]]:
    """Returns the system's own shortcuts as (key code, flags).

    Registering one succeeds, but it never fires.
    """
    listed = c_void_p()
    if call("CopySymbolicHotKeys", c_int32, byref(listed)) or not listed:
        return set()
    count = call("CFArrayGetCount", c_long, listed)
    entries = [call("CFArrayGetValueAtIndex", c_void_p, listed, c_long(index)) for index in range(count)]
    shortcuts = {
        (_number(_field(entry, "Code")), _number(_field(entry, "Modifiers")) & sum(_FLAGS.values()))
        for entry in entries
        if (enabled := _field(entry, "Enabled")) and call("CFBooleanGetValue", c_bool, enabled)
    }
    call("CFRelease", None, listed)
    return shortcuts


def _field(entry: c_void_p, name: str) -> c_void_p:
    key = call("CFStringCreateWithCString", c_void_p, None, f"kHISymbolicHotKey{name}".encode(), _UTF8)
    value: c_void_p = call("CFDictionaryGetValue", c_void_p, entry, key)
    call("CFRelease", None, key)
    return value


def _number(boxed: c_void_p) -> int:
    value = c_int32(-1)
    if boxed:
        call("CFNumberGetValue", c_bool, boxed, c_long(_SINT32), byref(value))
    return value.value
