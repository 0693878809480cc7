"""What a user should know about a model before downloading it."""

from collections.abc import Iterable

from PySide6.QtCore import QCoreApplication, QLocale
from PySide6.QtWidgets import QLayout

from voicedesk.desktop.executable import localise_commands
from voicedesk.gui.widgets import column, label
from voicedesk.install.overview import ModelStatus
from voicedesk.models.catalogue import Model
from voicedesk.models.progress import format_size

_MAX_LANGUAGES_NAMED = 3


def facts(model: Model) -> str:
    """Returns one line with a model's download size and licence, and a warning if it is untried."""
    size = [format_size(model.download_bytes)] if model.download_bytes else []
    return " · ".join(filter(None, [*size, model.licence, describe_testing(model)]))


def describe_figures(model: Model) -> str:
    """Returns a model's form and score, for those who ask."""
    return " · ".join(filter(None, [describe_form(model), describe_score(model)]))


def describe_form(model: Model) -> str:
    return QCoreApplication.translate("ModelFacts", "in four bits") if model.form == "compact" else ""


def describe_score(model: Model) -> str:
    score = QCoreApplication.translate("ModelFacts", "right on {} of 100 test questions")
    return "" if model.score is None else score.format(model.score)


def is_untried(model: Model) -> bool:
    return not model.imported and model.tested != "real-weights"


def describe_testing(model: Model) -> str:
    if model.imported:
        return QCoreApplication.translate("ModelFacts", "imported, and checked here")
    untried = QCoreApplication.translate("ModelFacts", "experimental: we have never run it")
    return untried if is_untried(model) else ""


def suits(status: ModelStatus) -> bool:
    """Whether a model is known to run well here. Until the computer is timed, none has a speed."""
    return status.speed > 0 and not status.misfit


def describe_misfit(status: ModelStatus) -> str:
    """Returns why a model does not suit this computer, without the figures, or "" if it does."""
    if not status.fits_in_memory:
        return QCoreApplication.translate("ModelFacts", "Too big for this computer’s memory")
    if status.is_slow:
        return QCoreApplication.translate("ModelFacts", "Too slow on this computer")
    return localise_commands(status.misfit)


def describe_languages(model: Model, *, in_full: bool = False) -> str:
    if len(model.languages) > _MAX_LANGUAGES_NAMED and not in_full:
        return QCoreApplication.translate("ModelFacts", "{} languages").format(len(model.languages))
    return ", ".join(sorted(set(map(language_name, model.languages)) - set(model.languages)))


def language_name(code: str) -> str:
    """Returns the English name for an ISO 639 code, or the code itself if Qt knows none."""
    language = QLocale.codeToLanguage(code)
    return code if language == QLocale.Language.AnyLanguage else QLocale.languageToString(language)


def list_models(models: Iterable[Model]) -> QLayout:
    return column(*map(describe, models), spacing=14)


def describe(model: Model) -> QLayout:
    return column(label(f"{model.name} · {facts(model)}"), list_terms(model), spacing=3)


def list_terms(model: Model, look: str = "note") -> QLayout:
    """Returns labels for a model's licence terms and its attribution."""
    terms = [f"• {term}" for term in model.terms]
    return column(*(label(line, look) for line in (*terms, model.attribution) if line), spacing=3)


def total_size(models: Iterable[Model]) -> str:
    """Returns the models' combined download size as text."""
    return format_size(sum(model.download_bytes for model in models))
