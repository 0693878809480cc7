"""Packaged applications, such as Calculator and those from the Store. The Start menu has no link to them."""

import logging
import sys

assert sys.platform == "win32"

import pythoncom  # noqa: E402
from win32com.client.dynamic import Dispatch  # noqa: E402

_APPS_FOLDER = "shell:AppsFolder"

_log = logging.getLogger(__name__)


def store_apps() -> list[tuple[str, str]]:
    """Returns the name of each, and the address that starts it."""
    # A packaged application's id is "family!application".
    return [(name, rf"{_APPS_FOLDER}\{id_}") for name, id_ in shell_items(_APPS_FOLDER) if "!" in id_]


def shell_items(folder: str) -> list[tuple[str, str]]:
    """Returns the name and path of each item in one of Explorer's folders, or none if it cannot be listed."""
    pythoncom.CoInitialize()  # for this thread
    try:
        found = Dispatch("Shell.Application").NameSpace(folder)
        items = found.Items() if found else None
        return [(item.Name, item.Path) for item in map(items.Item, range(items.Count))] if items else []
    except pythoncom.com_error:
        _log.warning("Explorer's folder could not be listed", exc_info=True)
        return []
