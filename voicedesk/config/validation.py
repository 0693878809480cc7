"""Validation of the keys and values in settings.toml, with suggestions for misspelt keys."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from voicedesk.config.schema import (
    PRIVATE_VALUES,
    RULES,
    Settings,
    SettingsError,
    fold,
    parse_value,
    private_values,
)

_SWITCH_VALUES = (True, False, "true", "false", "yes", "no", "on", "off")
_SWITCH_TOPICS = {"history": "keep_history", "standby": "microphone_standby", "overlay": "overlay"}


@dataclass(frozen=True)
class Problem:
    """A part of the file that cannot be used."""

    message: str
    keys: tuple[str, ...] = ()
    """The settings that it may have been meant to set."""

    def __str__(self) -> str:
        values = ", ".join(f"{key} = {json.dumps(value)}" for key, value in private_values(self.keys).items())
        return f"{self.message} To be safe, it is taken as {values}." if values else self.message


def validate(table: Mapping[str, Any]) -> tuple[Settings, list[Problem]]:
    """Returns the settings that a parsed file gives, and a problem for each key that cannot be used."""
    values = {}
    problems: list[Problem] = []
    for key, value in table.items():
        problems.extend(mistakes := list(_key_mistakes([key], value)))
        if key in RULES and not (mistakes and key not in PRIVATE_VALUES):
            try:
                values[key] = parse_value(key, value)
            except SettingsError as error:
                problems.append(Problem(str(error), (key,)))
    return Settings(**values | private_values(key for each in problems for key in each.keys)), problems


def _key_mistakes(path: list[str], value: object) -> Iterator[Problem]:
    """Yields misplaced and misspelt keys. Other unknown keys may be a later release's, and are ignored."""
    *tables, key = path
    if isinstance(value, dict):
        for inner_key, inner_value in value.items():
            yield from _key_mistakes([*path, inner_key], inner_value)
    elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
        for each in value:
            yield from _key_mistakes(path, each)
    elif tables and key in RULES:
        table = ".".join(tables)
        yield Problem(f"{key} has no effect in the table {table!r}. Move it to the top of the file.", (key,))
    elif (tables or key not in RULES) and (meant := _closest_setting(path, value)):
        yield Problem(f"There is no setting called {'.'.join(path)!r}. Did you mean {meant}?", (meant,))


def _closest_setting(path: list[str], value: object) -> str:
    """Returns the setting that an unknown key's dotted path resembles, or "" if there is none."""
    names = {key.replace("_", ""): key for key in RULES}
    whole, last = (re.sub(r"[\W_]", "", fold(each)) for each in ("".join(path), path[-1]))
    for letters in (whole, last):
        if close := difflib.get_close_matches(letters, names, n=1, cutoff=0.85):
            return names[close[0]]
    # Another name for a privacy setting, such as save_history = false.
    if re.search("(?<!a)wake", whole):
        return "wake_phrase"
    is_switch = (fold(value) if isinstance(value, str) else value) in _SWITCH_VALUES
    return next((key for word, key in _SWITCH_TOPICS.items() if word in whole and is_switch), "")
