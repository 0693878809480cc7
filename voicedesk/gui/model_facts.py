"""What a user should know about a model before downloading it."""

from collections.abc import Iterable

from PySide6.QtCore import QCoreApplication
from PySide6.QtWidgets import QLayout

from voicedesk.gui.widgets import column, label
from voicedesk.models.catalogue import Model
from voicedesk.models.progress import format_size


def facts(model: Model) -> str:
    if model.tested == "real-weights":
        tested = QCoreApplication.translate("ModelFacts", "tested on real weights")
    else:
        tested = QCoreApplication.translate("ModelFacts", "not yet run on real weights")
    return f"{format_size(model.download_bytes)} · {model.licence} · {tested}"


def list_models(models: Iterable[Model]) -> QLayout:
    return column(*map(describe, models), spacing=14)


def describe(model: Model) -> QLayout:
    return column(label(f"{model.name} · {facts(model)}"), list_terms(model), spacing=3)


def list_terms(model: Model, look: str = "note") -> QLayout:
    terms = [f"• {term}" for term in model.terms]
    return column(*(label(line, look) for line in (*terms, model.attribution) if line), spacing=3)


def total_size(models: Iterable[Model]) -> str:
    return format_size(sum(model.download_bytes for model in models))
