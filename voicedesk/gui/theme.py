"""Colours and type, following the system's light or dark setting."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from string import Template

from PySide6.QtCore import QDir, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from voicedesk.paths import RESOURCES

ICONS = RESOURCES / "icons"
_SMALLEST_BODY_PT = 10.5


@dataclass(frozen=True)
class Colours:
    """A theme's colours, by the names that theme.qss uses."""

    canvas: str
    card: str
    hover: str
    line: str
    text: str
    muted: str
    accent: str
    accent_text: str
    accent_soft: str
    on_accent: str
    live: str
    good: str
    busy: str
    danger: str
    danger_soft: str


LIGHT = Colours(
    canvas="#f6f6fa",
    card="#ffffff",
    hover="#eaeaf2",
    line="#dfe0ea",
    text="#1c1d29",
    muted="#65687c",
    accent="#5652e0",
    accent_text="#4a45d1",
    accent_soft="#e8e8fd",
    on_accent="#ffffff",
    live="#e0445f",
    good="#1d9a6c",
    busy="#cf8a12",
    danger="#b3263c",
    danger_soft="#fdebee",
)
DARK = Colours(
    canvas="#14151c",
    card="#1f212b",
    hover="#2a2c39",
    line="#31343f",
    text="#ececf3",
    muted="#989cb0",
    accent="#625fe8",
    accent_text="#aeb0ff",
    accent_soft="#292a4f",
    on_accent="#ffffff",
    live="#ea5570",
    good="#43c793",
    busy="#efb54b",
    danger="#ff9cab",
    danger_soft="#3b2029",
)


def colours() -> Colours:
    """The colours now in force, for widgets that paint themselves."""
    return DARK if QApplication.palette().window().color() == QColor(DARK.canvas) else LIGHT


def follow_system(application: QApplication) -> None:
    """Applies the theme, and applies it again whenever the system's colour scheme changes."""
    QDir.setSearchPaths("icons", [str(ICONS)])
    application.setStyle("Fusion")
    font = application.font()
    font.setPointSizeF(max(font.pointSizeF(), _SMALLEST_BODY_PT))
    application.setFont(font)
    application.styleHints().colorSchemeChanged.connect(lambda scheme: _apply(application, scheme))
    _apply(application, application.styleHints().colorScheme())


@contextmanager
def unstyled(application: QApplication) -> Iterator[None]:
    """Lifts the style sheet while many widgets are built. Qt restyles each for every parent that it gains."""
    sheet = application.styleSheet()
    application.setStyleSheet("")
    yield
    application.setStyleSheet(sheet)


def _apply(application: QApplication, scheme: Qt.ColorScheme) -> None:
    chosen = DARK if scheme == Qt.ColorScheme.Dark else LIGHT
    body_pt = application.font().pointSizeF()
    sizes = {"small": f"{body_pt * 0.88}pt", "large": f"{body_pt * 1.12}pt", "huge": f"{body_pt * 1.9}pt"}
    sheet = Template(Path(__file__).with_name("theme.qss").read_text(encoding="utf-8"))
    application.setPalette(_palette(chosen))
    application.setStyleSheet(sheet.substitute(asdict(chosen) | sizes))


def _palette(chosen: Colours) -> QPalette:
    palette = QPalette(QColor(chosen.card), QColor(chosen.canvas))
    role = QPalette.ColorRole
    for colour, roles in [
        (chosen.text, [role.WindowText, role.Text, role.ButtonText, role.ToolTipText]),
        (chosen.card, [role.Base, role.ToolTipBase]),
        (chosen.muted, [role.PlaceholderText]),
        (chosen.accent, [role.Highlight, role.Accent]),
        (chosen.on_accent, [role.HighlightedText]),
    ]:
        for each in roles:
            palette.setColor(each, QColor(colour))
    return palette
