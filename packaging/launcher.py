"""Where the frozen program starts. It also stands in for the interpreter in voicedesk's child processes."""

import io
import os
import sys
from pathlib import Path

from voicedesk.desktop.executable import CHILD_OPTION

_FOLDER = Path(__file__).parent


def main(words: list[str]) -> int:
    _keep_our_libraries_from_other_programs()
    _reveal_carried_portaudio()
    if words[:1] == [CHILD_OPTION]:
        return _run_child(words[1:])
    return _run_command() if sys.stderr else _run_without_console()


def _keep_our_libraries_from_other_programs() -> None:
    """Undoes the library path that children would inherit. A browser would load our OpenSSL."""
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"  # so that our own children set it again
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = original
    elif sys.platform == "win32":
        import ctypes

        os.add_dll_directory(str(_FOLDER))  # this one is not inherited
        ctypes.windll.kernel32.SetDllDirectoryW(None)


def _reveal_carried_portaudio() -> None:
    """Makes `find_library`, which sounddevice asks, find the PortAudio that the build carries."""
    carried = _FOLDER / "libportaudio.so.2"
    if carried.exists():
        import ctypes.util

        find_library = ctypes.util.find_library
        ctypes.util.find_library = lambda name: str(carried) if name == "portaudio" else find_library(name)


def _run_child(words: list[str]) -> int:
    match words:
        case ["job"]:
            from voicedesk.hardware.subprocess_job import serve

            serve()
        case ["espeak", language]:
            import runpy

            runpy.run_path(str(_FOLDER / "voicedesk/engines/espeak/child.py"))["main"](language)
        case ["self-test"]:
            import self_test

            self_test.run()
        case _:
            print(f"voicedesk: {CHILD_OPTION} is for its own use. Try --help.", file=sys.stderr)
            return 2
    return 0


def _run_command() -> int:
    from voicedesk import cli

    return cli.main()


def _run_without_console() -> int:
    """Runs Windows's windowed program, which has no standard streams, and shows a failure in a box."""
    sys.stdout = sys.stderr = output = io.StringIO()
    status = _run_command()
    if status and sys.platform == "win32":
        import ctypes

        error_icon = 0x10
        cause = output.getvalue().strip().rpartition("\n")[2].removeprefix("voicedesk: ")
        ctypes.windll.user32.MessageBoxW(None, cause, "voicedesk", error_icon)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
