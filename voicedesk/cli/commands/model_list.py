"""Models as `models list` shows them."""

from voicedesk.cli.console import show, show_table, warn
from voicedesk.desktop.executable import localise_commands
from voicedesk.hardware.results import WHILE_BUSY
from voicedesk.install.overview import ModelStatus, format_speed
from voicedesk.models.catalogue import ROLE_NAMES, SPOKEN_TOKENS_PER_S
from voicedesk.models.progress import format_size

_MAX_LANGUAGES_NAMED = 2
_FORMS = {"full": "full, in eight bits", "compact": "compact, in four bits"}
_MEASURE = "`voicedesk models install {}` measures it again."


def describe(status: ModelStatus) -> dict[str, object]:
    """Returns the model's object in `models list --json`."""
    model = status.model
    return {
        "id": model.id,
        "role": model.role,
        "installed": status.installed,
        "licence": model.licence,
        "bytes": model.download_bytes,
        "tested": model.tested,
        "name": model.name,
        "languages": model.languages,
        "form": model.form,
        "disk_bytes": status.disk_bytes,
        "installed_bytes": model.installed_bytes,
        "memory_bytes": model.memory_bytes,
        "fits": not status.misfit,
        "misfit": status.misfit or None,
        "backend": status.backend,
        "speed": round(status.speed, 2) or None,
        "speed_measured": status.measured,
        "speed_disturbed": status.disturbed,
        "score": model.score,
        "fault": status.fault or None,
    }


def show_summary(statuses: list[ModelStatus]) -> None:
    heads = "MODEL ROLE INSTALLED DOWNLOAD DISK MEMORY FITS SPEED LANGUAGES TESTED LICENCE"
    show_table([heads.split(), *map(_row, statuses)])
    if "room" in map(_fit, statuses):
        warn('"room" means that it fits in memory. `voicedesk models list MODEL` forecasts the speeds too.')
    if any(status.disturbed for status in statuses):
        warn(f'A speed with "?" was timed {WHILE_BUSY}, and may be too low. {_MEASURE.format("MODEL")}')


def show_in_full(statuses: list[ModelStatus]) -> None:
    for status in statuses:
        model = status.model
        how = "measured" if status.measured else "forecast"
        if status.disturbed:
            how += f" {WHILE_BUSY}." + (
                f" {localise_commands(_MEASURE.format(model.id))}" if status.measured else ""
            )
        speed = f"{format_speed(model.role, status.speed)} on {status.backend}, {how}"
        facts = {
            "Role": ", ".join(ROLE_NAMES[role] for role in model.roles),
            "Installed": status.fault or _yes_or_no(status.installed),
            "Languages": " ".join(model.languages),
            "Licence": " ".join([model.licence, model.licence_url, *model.terms]),
            "Credit": f"{model.credit} {model.attribution}",
            "Form": _FORMS[model.form] if model.other_form else "",
            "Download": _size(model.download_bytes),
            "On disk": _size(status.disk_bytes)
            + ("" if status.installed else f", and {_size(model.installed_bytes)} once installed"),
            "Memory": _size(model.memory_bytes),
            "Fits": f"no. {localise_commands(status.misfit)}" if status.misfit else "yes",
            "Speed": speed if status.speed else "",
            "Tested": model.tested,
            "Score": "" if model.score is None else f"right on {model.score} of 100 test questions",
        }
        show(f"{model.id}: {model.name}")
        show_table([(f"  {name}", fact) for name, fact in facts.items() if fact])


def _row(status: ModelStatus) -> list[str]:
    model = status.model
    many = len(model.languages) > _MAX_LANGUAGES_NAMED
    return [
        model.id,
        model.role,
        "unusable" if status.fault else _yes_or_no(status.installed),
        *map(_size, (model.download_bytes, status.disk_bytes, model.memory_bytes)),
        _fit(status),
        _speed(status),
        str(len(model.languages)) if many else ",".join(model.languages) or "-",
        model.tested,
        model.licence,
    ]


def _fit(status: ModelStatus) -> str:
    if status.misfit:
        return "slow" if status.is_slow else "no"
    return "yes" if status.speed or status.model.role not in ("llm", "tts") else "room"


def _speed(status: ModelStatus) -> str:
    if not status.speed:
        return "-"
    is_chat = status.model.role == "llm"
    figure = f"{status.speed * SPOKEN_TOKENS_PER_S:.0f} tok/s" if is_chat else f"{status.speed:.1f}x"
    return ("" if status.measured else "~") + figure + ("?" if status.disturbed else "")


def _size(size_bytes: int) -> str:
    return format_size(size_bytes) if size_bytes else "none"


def _yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"
