"""Loading the window's translation. docs/languages.md says how to make one."""

from pathlib import Path

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, Qt, QTranslator
from PySide6.QtGui import QGuiApplication

from voicedesk import paths

_NAME = "voicedesk"


def available() -> list[str]:
    """Returns the language codes that have a translation, such as de and pt_BR."""
    files = (file for folder in _folders() for file in folder.glob(f"{_NAME}_*.qm"))
    return sorted({file.stem.removeprefix(f"{_NAME}_") for file in files})


def translate(application: QCoreApplication, language: str) -> list[QTranslator]:
    """Installs and returns the translators for a language, or for the system's if it is empty.

    Call it before any widget is made.
    """
    locale = QLocale(language) if language else QLocale.system()
    ours, qts = QTranslator(application), QTranslator(application)
    if not any(ours.load(locale, _NAME, "_", str(folder)) for folder in _folders()):
        return []
    # Only now, or an English window would have file dialogs in another language.
    qts.load(locale, "qtbase", "_", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath))
    QLocale.setDefault(locale)
    QGuiApplication.setLayoutDirection(Qt.LayoutDirection(locale.textDirection()))
    return [translator for translator in (qts, ours) if application.installTranslator(translator)]


def _folders() -> list[Path]:
    """Returns the folders to search.

    The user's own comes first, so that a translator can try their work in an installed program.
    """
    return [paths.home() / "translations", paths.RESOURCES / "translations"]
