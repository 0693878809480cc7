"""Models as `models list` shows them."""

from voicedesk.cli.console import show, show_table, warn
from voicedesk.models.catalogue import ROLE_NAMES, SPOKEN_TOKENS_PER_S
from voicedesk.models.overview import Standing, format_speed
from voicedesk.models.progress import format_size
from voicedesk.models.status import WHILE_BUSY

_MOST_LANGUAGES_NAMED = 2
_MEASURE = "`voicedesk models install {}` measures it again."


def describe(standing: Standing) -> dict[str, object]:
    model = standing.model
    return {
        "id": model.id,
        "role": model.role,
        "installed": standing.installed,
        "licence": model.licence,
        "bytes": model.download_bytes,
        "tested": model.tested,
        "name": model.name,
        "languages": model.languages,
        "disk_bytes": standing.disk_bytes,
        "installed_bytes": model.installed_bytes,
        "memory_bytes": model.memory_bytes,
        "fits": not standing.misfit,
        "misfit": standing.misfit or None,
        "backend": standing.backend,
        "speed": round(standing.speed, 2) or None,
        "speed_measured": standing.measured,
        "speed_disturbed": standing.disturbed,
        "score": model.score,
        "fault": standing.fault or None,
    }


def show_summary(standings: list[Standing]) -> None:
    heads = "MODEL ROLE INSTALLED DOWNLOAD DISK MEMORY FITS SPEED LANGUAGES TESTED LICENCE"
    show_table([heads.split(), *map(_row, standings)])
    if "room" in map(_fit, standings):
        warn('"room" means that it fits in memory. `voicedesk models list MODEL` forecasts the speeds too.')
    if any(standing.disturbed for standing in standings):
        warn(f'A speed with "?" was timed {WHILE_BUSY}, and may be too low. {_MEASURE.format("MODEL")}')


def show_in_full(standings: list[Standing]) -> None:
    for standing in standings:
        model = standing.model
        how = "measured" if standing.measured else "forecast"
        if standing.disturbed:
            how += f" {WHILE_BUSY}." + (f" {_MEASURE.format(model.id)}" if standing.measured else "")
        speed = f"{format_speed(model.role, standing.speed)} on {standing.backend}, {how}"
        facts = {
            "Role": ", ".join(ROLE_NAMES[role] for role in model.roles),
            "Installed": standing.fault or _yes_or_no(standing.installed),
            "Languages": " ".join(model.languages),
            "Licence": " ".join([model.licence, model.licence_url, *model.terms]),
            "Credit": f"{model.credit} {model.attribution}",
            "Download": _size(model.download_bytes),
            "On disk": _size(standing.disk_bytes)
            + ("" if standing.installed else f", and {_size(model.installed_bytes)} once installed"),
            "Memory": _size(model.memory_bytes),
            "Fits": f"no. {standing.misfit}" if standing.misfit else "yes",
            "Speed": speed if standing.speed else "",
            "Tested": model.tested,
            "Score": "" if model.score is None else f"right on {model.score} of 100 everyday questions",
        }
        show(f"{model.id}: {model.name}")
        show_table([(f"  {name}", fact) for name, fact in facts.items() if fact])


def _row(standing: Standing) -> list[str]:
    model = standing.model
    many = len(model.languages) > _MOST_LANGUAGES_NAMED
    return [
        model.id,
        model.role,
        "unusable" if standing.fault else _yes_or_no(standing.installed),
        *map(_size, (model.download_bytes, standing.disk_bytes, model.memory_bytes)),
        _fit(standing),
        _speed(standing),
        str(len(model.languages)) if many else ",".join(model.languages) or "-",
        model.tested,
        model.licence,
    ]


def _fit(standing: Standing) -> str:
    if standing.misfit:
        return "slow" if standing.is_slow else "no"
    return "yes" if standing.speed or standing.model.role not in ("llm", "tts") else "room"


def _speed(standing: Standing) -> str:
    if not standing.speed:
        return "-"
    is_chat = standing.model.role == "llm"
    figure = f"{standing.speed * SPOKEN_TOKENS_PER_S:.0f} tok/s" if is_chat else f"{standing.speed:.1f}x"
    return ("" if standing.measured else "~") + figure + ("?" if standing.disturbed else "")


def _size(size_bytes: int) -> str:
    return format_size(size_bytes) if size_bytes else "none"


def _yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"
