"""Takes pictures of the window. Pytest runs this file only when it is named.

./run test tests/gui/screenshots.py -k readme     # docs/images/window.png
./run test tests/gui/screenshots.py -k screen_in  # every screen, into build/screenshots
"""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from tests.support.screens import SCREENS

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("scheme", ["Light", "Dark"])
@pytest.mark.parametrize("screen", SCREENS)
def test_screen_in_two_sizes(user, system_scheme, screen, scheme):
    system_scheme(Qt.ColorScheme[scheme])
    SCREENS[screen](user)
    (folder := ROOT / "build" / "screenshots").mkdir(parents=True, exist_ok=True)
    for width, height in [(800, 720), (360, 480)]:
        user.window.resize(width, height)
        user.wait_until(lambda size=(width, height): user.window.size().toTuple() == size)
        user.settle()
        assert user.window.grab().save(str(folder / f"{screen} {scheme.lower()} {width}.png"))
