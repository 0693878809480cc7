"""The languages that recognition should expect of this user."""

import locale
import os
import re
import sys

DEFAULT_LANGUAGES: tuple[str, ...] = ("en", "de", "fr", "es", "it", "pt")
"""The languages that the assistant answers in."""


def spoken_languages(setting: str) -> list[str]:
    """Returns the ISO 639 codes in the setting or, if it has none, the system's and the default ones."""
    return _codes(setting) or [*_codes(_system_locales()), *DEFAULT_LANGUAGES]


def _codes(locales: str) -> list[str]:
    return re.findall(r"(?<![^\s,;:])[a-z]{2,3}(?![a-z])", locales)


def _system_locales() -> str:
    if sys.platform == "win32":
        import ctypes

        return locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    if sys.platform == "darwin":  # a program that Finder starts has no LANG
        from Foundation import NSLocale

        return " ".join(NSLocale.preferredLanguages())
    return " ".join(os.environ.get(name, "") for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
