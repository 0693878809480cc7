"""No command: the window."""

from argparse import Namespace

from voicedesk.cli.loading import given_choice, resolve_conversation_options
from voicedesk.config.settings import SettingsStore
from voicedesk.desktop.control import raise_running_window
from voicedesk.desktop.libraries import has_screen, require_window_libraries
from voicedesk.errors import VoicedeskError
from voicedesk.gui import run_window
from voicedesk.install.profiles import usable_settings
from voicedesk.voices.names import find_voice


def run(options: Namespace) -> int:
    settings, _ = usable_settings(SettingsStore())  # the window shows their problems
    resolve_conversation_options(options, settings)
    choice = given_choice(options)
    if raise_running_window():
        return 0
    if not has_screen():
        raise VoicedeskError("There is no screen to open the window on. `voicedesk demo` needs none.")
    require_window_libraries()
    given = {
        "voice": options.voice or None,
        "hear_directly": options.hear_directly,
        "hands_free": options.hands_free,
    }
    overrides = {key: value for key, value in given.items() if value is not None}
    if options.voice and find_voice(options.voice).kind == "model":  # --tts stands for it, and may be changed
        overrides["voice"] = ""
    return run_window(
        choice, options.backend, overrides, yes=options.yes or options.download, in_tray=options.tray
    )
