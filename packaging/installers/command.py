"""`./run package`."""

import signal
import sys
from argparse import ArgumentParser

from installers import linux, macos, windows
from scripts.process import report, unwind_on_termination
from voicedesk.errors import VoicedeskError

_BUILDERS = {"linux": linux.build, "windows": windows.build, "macos": macos.build}
_THIS_SYSTEM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")


def main(words: list[str]) -> int:
    parser = ArgumentParser("./run package", description="Builds installers into dist/.")
    parser.add_argument("target", nargs="?", choices=_BUILDERS, default=_THIS_SYSTEM)
    options = parser.parse_args(words)
    if options.target != _THIS_SYSTEM and (_THIS_SYSTEM, options.target) != ("linux", "windows"):
        parser.error(f"the {options.target} installer cannot be built on {_THIS_SYSTEM}")
    unwind_on_termination()
    try:
        installers = _BUILDERS[options.target]()
    except VoicedeskError as error:
        report(str(error))
        return 1
    except OSError as error:
        report(f"{error}. Check that build/ and dist/ are writable, with 5 GB to spare.")
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    for installer in installers:
        report(f"Made {installer.name}, {installer.stat().st_size / 1e6:.0f} MB")
        print(installer)
    return 0
