"""The user's settings, and the one reader and writer of settings.toml."""

import itertools
import os
import re
import threading
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from voicedesk import paths
from voicedesk.config.schema import (
    DEFAULT_SYSTEM_PROMPT,
    DESCRIPTIONS,
    MAX_PROMPT_CHARACTERS,
    MAX_SPEAKING_RATE,
    MAX_VOCABULARY_CHARACTERS,
    MIN_SPEAKING_RATE,
    PRIVATE_VALUES,
    RULES,
    Settings,
    SettingsError,
    parse_value,
    private_values,
    replacements_in,
    terms_in,
)
from voicedesk.config.validation import Problem, validate
from voicedesk.storage.files import write_atomically
from voicedesk.storage.text import decode

__all__ = [
    "DEFAULT_SYSTEM_PROMPT",
    "DESCRIPTIONS",
    "MAX_PROMPT_CHARACTERS",
    "MAX_SPEAKING_RATE",
    "MAX_VOCABULARY_CHARACTERS",
    "MIN_SPEAKING_RATE",
    "PRIVATE_VALUES",
    "RULES",
    "Settings",
    "SettingsError",
    "SettingsStore",
    "replacements_in",
    "terms_in",
]

MAX_FILE_BYTES = 200_000
MAX_PROBLEMS = 20
FILE_VERSION = 1


class SettingsStore:
    """The settings in force, in `current`, and the file that holds them.

    Reading never fails. A setting that cannot be used has a line in `problems`, and its default, or for a
    privacy setting its most private value. If the file is not valid TOML, that goes for every setting, and
    nothing can be saved until the user has mended it.
    """

    _lock = threading.Lock()

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or paths.home() / "settings.toml"
        try:
            self._set_current(*validate(self._parse(self._read()).unwrap()))
        except SettingsError as error:
            self.current = Settings(**private_values(RULES))
            self.problems = [
                f"{error} Until then, history and the other privacy settings are off, "
                "and the rest have their defaults."
            ]

    def update(self, **changes: object) -> Settings:
        """Saves the changes on top of what the file holds now, so that hand edits survive."""
        changes = {key: parse_value(key, value) for key, value in changes.items()}
        with self._lock:
            document = self._parse(data := self._read())
            document.setdefault("version", FILE_VERSION)
            for key, value in changes.items():
                item = tomlkit.item(value)
                document[key] = item if key in document else item.comment(DESCRIPTIONS[key])
            settings, problems = validate(document.unwrap())
            self._refuse_overruled(changes, problems)
            try:
                if decode(data).encode() not in data:  # saving changes its encoding, which may be misread
                    self._back_up(data)
                self.path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self.path, document.as_string().replace("\n", os.linesep).encode())
            except OSError as error:
                raise SettingsError(
                    f"Cannot save {self.path}: {error.strerror}. Check its folder's permissions and space."
                ) from error
            self._set_current(settings, problems)
            return self.current

    def _set_current(self, settings: Settings, problems: list[Problem]) -> None:
        self.current = settings
        self.problems = [f"{self.path.name}: {each}" for each in problems[:MAX_PROBLEMS]]

    def _refuse_overruled(self, changes: Mapping[str, object], problems: list[Problem]) -> None:
        for problem in problems:
            for key, value in private_values(problem.keys).items():
                if changes.get(key, value) != value:
                    raise SettingsError(f"{key} cannot change until {self.path} is mended. {problem.message}")

    def _read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except FileNotFoundError as error:
            if self.path.is_symlink():
                raise SettingsError(f"{self.path} links to a missing file. Restore or remove it.") from error
            data = b""
        except OSError as error:
            raise SettingsError(
                f"Cannot read {self.path}: {error.strerror}. Check its permissions, or move it away."
            ) from error
        if len(data) > MAX_FILE_BYTES:
            raise SettingsError(f"{self.path} is over {MAX_FILE_BYTES:,} bytes. Shorten it, or move it away.")
        return data

    def _parse(self, data: bytes) -> tomlkit.TOMLDocument:
        """Returns the document. Invalid TOML is backed up, and raises `SettingsError` with its line."""
        text = re.sub(r"\r\n?", "\n", decode(data)).removesuffix("\n") + "\n" if data else ""
        try:
            return tomlkit.parse(text)
        except TOMLKitError as error:
            message = f"{self.path}: {_describe_syntax_error(text)}"
            with suppress(OSError):  # the file itself is left as it is
                message += f" A copy is in {self._back_up(data).name}."
            raise SettingsError(f"{message} No setting can be saved before the file is mended.") from error

    def _back_up(self, data: bytes) -> Path:
        """Returns the numbered backup that holds `data`, which is written unless it exists."""
        backups = (self.path.with_name(f"{self.path.name}.{number}.bak") for number in itertools.count(1))
        backup = next(each for each in backups if not each.exists() or each.read_bytes() == data)
        if not backup.exists():
            write_atomically(backup, data)
        return backup


def _describe_syntax_error(text: str) -> str:
    """Names the first invalid line. tomllib finds it, since tomlkit misplaces a repeated key."""
    lines = text.rstrip("\n").split("\n")
    number, cause = len(lines), ""
    try:
        tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause, _, position = str(error).rpartition(" (at ")
        if found := re.match(r"line (\d+)", position):
            number = min(int(found[1]), number)
    line = "".join(each if each.isprintable() else " " for each in lines[number - 1][:200]).strip()
    key = re.split(r"[\s=:]", line, maxsplit=1)[0]
    if "\0" in text:
        advice = "Save the file as UTF-8."
    elif cause.startswith(("Cannot overwrite", "Cannot declare")):
        advice = "It repeats an earlier key. Keep one of the two."
    elif re.search("[\u00a0\u3000“”„]", lines[number - 1]):  # from web pages and word processors
        advice = "Use straight quotes and plain spaces."
    elif key in RULES:
        advice = f"Write {key} = and then {RULES[key].allowed}."
    else:
        advice = 'Write key = "value", or start the line with #.'
    return f"Line {number}, `{line[:60]}`, is not valid TOML. {advice}"
