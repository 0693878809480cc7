"""Takes pictures of the window. Pytest runs this file only when it is named.

./run test tests/gui/screenshots.py -k readme     # docs/images/window.png
./run test tests/gui/screenshots.py -k two_sizes  # every screen, into build/screenshots
"""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from tests.support.screens import DIALOGS, SCREENS, confirmed_turn, store, timer

ROOT = Path(__file__).parents[2]
SIZES = (800, 720), (360, 480)


def test_readme(user):
    user.window.resize(560, 680)
    store(user, timer(user, "pasta", 600, 215), timer(user, "egg", 420))
    user.receive_turn(1, "Why is the sky blue?", "The air scatters blue light far more than red light.")
    confirmed_turn(user, 2, "Set an egg timer for seven minutes.", "Egg timer set for 7 minutes.")
    user.settle()
    assert user.window.grab().save(str(ROOT / "docs" / "images" / "window.png"))


@pytest.mark.parametrize("scheme", ["Light", "Dark"])
@pytest.mark.parametrize("screen", SCREENS)
def test_screen_in_two_sizes(user, system_scheme, screen, scheme):
    system_scheme(Qt.ColorScheme[scheme])
    SCREENS[screen](user)
    for width, height in SIZES:
        user.window.resize(width, height)
        user.wait_until(lambda size=(width, height): user.window.size().toTuple() == size)
        user.settle()
        save(user.window, f"{screen} {scheme.lower()} {width}")


@pytest.mark.parametrize("name", DIALOGS)
def test_dialog_in_two_sizes(user, name):
    for width, height in SIZES:
        user.window.resize(width, height)
        (dialog := DIALOGS[name](user.window)).open()
        user.settle()
        save(dialog, f"{name} dialog {width}")
        dialog.reject()


def save(widget, name):
    (folder := ROOT / "build" / "screenshots").mkdir(parents=True, exist_ok=True)
    assert widget.grab().save(str(folder / f"{name}.png"))
