"""Which program has the keyboard. Accessibility tells, since Spotlight takes keys without being in front."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_bool, c_double, c_int32, c_long, c_uint32, c_void_p, create_string_buffer

import psutil

from voicedesk.desktop.macos.frameworks import call
from voicedesk.desktop.ports import Focus

_UTF8 = c_uint32(0x08000100)
_MAX_TITLE_BYTES = 4096
_COMBINED_SESSION, _ANY_INPUT = c_int32(0), c_uint32(0xFFFFFFFF)


def focus() -> Focus:
    with ExitStack() as owned:

        def own(reference: c_void_p) -> c_void_p:
            if reference:
                owned.callback(call, "CFRelease", None, reference)
            return reference

        def attribute(element: c_void_p, name: bytes) -> c_void_p:
            key, value = own(call("CFStringCreateWithCString", c_void_p, None, name, _UTF8)), c_void_p()
            if element:
                call("AXUIElementCopyAttributeValue", c_int32, element, key, byref(value))
            return own(value)

        program = attribute(own(call("AXUIElementCreateSystemWide", c_void_p)), b"AXFocusedApplication")
        process_id, title = c_int32(), create_string_buffer(_MAX_TITLE_BYTES)
        if not program or call("AXUIElementGetPid", c_int32, program, byref(process_id)):
            return Focus()
        if text := attribute(attribute(program, b"AXFocusedWindow"), b"AXTitle"):
            call("CFStringGetCString", c_bool, text, title, c_long(len(title)), _UTF8)
    try:
        return Focus(psutil.Process(process_id.value).name(), title.value.decode(errors="replace"))
    except psutil.Error:
        return Focus()


@contextmanager
def idle_timer() -> Iterator[Callable[[], float]]:
    yield lambda: call("CGEventSourceSecondsSinceLastEventType", c_double, _COMBINED_SESSION, _ANY_INPUT)
