"""Which tests need a download, which run in real time, and which make up the quick selection."""

_REAL_TIME = (
    "audio/",
    "conversation/",
    "desktop/",
    "doctor/",
    "gui/",
    "app/test_assistant",
    "app/test_dictation",
)
# These wait on a clock, start a process for most tests, or convert several networks.
_SLOW = (
    *_REAL_TIME,
    "install/test_repair_in_use",
    "cli/test_models",
    "cli/test_program",
    "cli/test_scripts",
    "cli/test_voices",
    "config/test_settings_killed",
    "engines/drama3/",
    "engines/moss/",
    "engines/omni/",
    "engines/vibevoice/",
    "install/test_install",
    "install/test_profiles",
    "scripts/test_commands",
    "scripts/test_environment",
    "scripts/test_system",
    "server/test_connections",
    "test_packaging",
    "tools/test_registry",
)
_QUICK_ALL_THE_SAME = (
    "audio/test_channels",
    "audio/test_playback_buffer",
    "audio/test_timeline",
    "conversation/test_claims",
    "conversation/test_memory",
    "conversation/test_repetition",
    "conversation/test_state_machine",
    "desktop/test_gesture",
    "desktop/test_keys",
)


def needs_models(item):
    return "real_model" in item.fixturenames or bool(item.get_closest_marker("models"))


def is_real_time(item):
    return _path(item).startswith(_REAL_TIME) or "desk" in item.fixturenames


def is_quick(item):
    """Whether a test that needs no download also needs no clock, installer process or software GPU."""
    uses = {*item.fixturenames, *item.function.__code__.co_names}
    if uses & {"desk", "VirtualDesk", "on_software_gpu", "serve_random"}:
        return False
    return _path(item).startswith(_QUICK_ALL_THE_SAME) or not _path(item).startswith(_SLOW)


def _path(item):
    return item.nodeid.removeprefix("tests/")
