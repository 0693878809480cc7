"""Hot keys, which need no permission. They arrive through the main thread's event loop."""

import ctypes
from contextlib import ExitStack
from ctypes import byref, c_bool, c_double, c_int32, c_long, c_uint32, c_ulong, c_void_p

from voicedesk.cancel import CancelToken
from voicedesk.desktop.keys import Combination, Modifier
from voicedesk.desktop.macos.frameworks import call, key_code, read_layout
from voicedesk.desktop.ports import Binding, KeyListener, Keys, absent, taken

_FLAGS = {Modifier.META: 0x100, Modifier.SHIFT: 0x200, Modifier.ALT: 0x800, Modifier.CTRL: 0x1000}
_KEYBOARD, _DIRECT_OBJECT, _HOT_KEY_ID, _OURS = map(int.from_bytes, (b"keyb", b"----", b"hkid", b"vdsk"))
_PRESSED, _RELEASED = 5, 6
_EXCLUSIVE = 1
_SINT32, _UTF8 = 3, 0x08000100
_Handler = ctypes.CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p)


class _HotKeyID(ctypes.Structure):
    _fields_ = (("signature", c_uint32), ("number", c_uint32))


def check_keys() -> str:
    return "macOS hot keys"


def listen(keys: Keys, listener: KeyListener, cancel: CancelToken) -> None:
    """Returns at once. The keys are given back on the thread that cancels."""
    actions = list(keys)

    def follow(_next_handler: int, address: int, _data: int) -> int:
        event, key = c_void_p(address), _HotKeyID()
        place = (c_ulong(ctypes.sizeof(key)), None, byref(key))
        call("GetEventParameter", c_int32, event, _DIRECT_OBJECT, _HOT_KEY_ID, None, *place)
        is_down = call("GetEventKind", c_uint32, event) == _PRESSED
        listener.moved(actions[key.number], is_down, call("GetEventTime", c_double, event))
        return 0

    read_layout()
    target, handler, installed = call("GetApplicationEventTarget", c_void_p), _Handler(follow), c_void_p()
    kinds = (c_uint32 * 4)(_KEYBOARD, _PRESSED, _KEYBOARD, _RELEASED)
    call("InstallEventHandler", c_int32, target, handler, c_ulong(2), kinds, None, byref(installed))
    undo = ExitStack()
    # It also keeps the handler alive for as long as the system may call it.
    undo.callback(lambda _handler: call("RemoveEventHandler", c_int32, installed), handler)
    undo.enter_context(cancel.calling(undo.close))
    listener.bound({action: _register(n, keys[action], target, undo) for n, action in enumerate(actions)})


def _register(number: int, combination: Combination, target: c_void_p, undo: ExitStack) -> Binding:
    if (code := key_code(combination.key)) is None:
        return absent(combination)
    flags, key, held = (
        sum(_FLAGS[each] for each in combination.modifiers),
        _HotKeyID(_OURS, number),
        c_void_p(),
    )
    if (code, flags) in _system_shortcuts() or call(
        "RegisterEventHotKey", c_int32, code, flags, key, target, _EXCLUSIVE, byref(held)
    ):
        return taken(combination)
    undo.callback(call, "UnregisterEventHotKey", c_int32, held)
    return Binding(str(combination))


def _system_shortcuts() -> set[tuple[int, int]]:
    """Registering one of these succeeds, and the key then never comes."""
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
