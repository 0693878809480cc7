"""Asking Windows and macOS for their default devices, which PortAudio reads only as it starts.

On Linux the sound server itself moves a stream to a new default.
"""

import ctypes
import sys
from contextlib import ExitStack
from ctypes import byref, c_uint32, c_void_p

if sys.platform == "win32":
    import uuid

    _ole32 = ctypes.WinDLL("ole32")
    _ENUMERATOR_CLASS = uuid.UUID("bcde0395-e52f-467c-8e3d-c4579291692e").bytes_le
    _ENUMERATOR_INTERFACE = uuid.UUID("a95664d2-9614-4f35-a746-de8db63617e6").bytes_le
    _RELEASE, _GET_DEFAULT_ENDPOINT, _GET_ID = 2, 4, 5  # places in mmdeviceapi.h's method tables
    _IN_PROCESS, _MULTIMEDIA_ROLE = 1, 1  # the role that PortAudio asks for

    def default_device_id(*, is_input: bool) -> str:
        """Returns the system's id for its default microphone or speaker, or "" if there is none."""
        enumerator, device, identifier = c_void_p(), c_void_p(), ctypes.c_wchar_p()
        with ExitStack() as owned:
            if _ole32.CoInitialize(None) >= 0:
                owned.callback(_ole32.CoUninitialize)
            _ole32.CoCreateInstance(
                _ENUMERATOR_CLASS, None, _IN_PROCESS, _ENUMERATOR_INTERFACE, byref(enumerator)
            )
            if enumerator:
                owned.callback(_call, enumerator, _RELEASE)
                _call(enumerator, _GET_DEFAULT_ENDPOINT, int(is_input), _MULTIMEDIA_ROLE, byref(device))
            if device:
                owned.callback(_call, device, _RELEASE)
                _call(device, _GET_ID, byref(identifier))
                owned.callback(_ole32.CoTaskMemFree, identifier)
            return identifier.value or ""

    def _call(interface: c_void_p, method: int, *arguments: object) -> None:
        """Calls a COM method, whose arguments must each be a pointer or a small integer."""
        prototype = ctypes.WINFUNCTYPE(ctypes.c_long, *[c_void_p] * len(arguments))
        prototype(method, "method")(interface, *arguments)

elif sys.platform == "darwin":
    _core_audio = ctypes.CDLL("/System/Library/Frameworks/CoreAudio.framework/CoreAudio")
    _SYSTEM_OBJECT, _GLOBAL_SCOPE, _MAIN_ELEMENT = 1, int.from_bytes(b"glob"), 0

    def default_device_id(*, is_input: bool) -> str:
        selector = int.from_bytes(b"dIn " if is_input else b"dOut")
        address = (c_uint32 * 3)(selector, _GLOBAL_SCOPE, _MAIN_ELEMENT)
        device, size = c_uint32(), c_uint32(ctypes.sizeof(c_uint32))
        _core_audio.AudioObjectGetPropertyData(_SYSTEM_OBJECT, address, 0, None, byref(size), byref(device))
        return str(device.value or "")

else:

    def default_device_id(*, is_input: bool) -> str:
        return ""
