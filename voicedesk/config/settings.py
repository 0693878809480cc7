"""The user's settings, and the one writer of the file that holds them."""

import difflib
import itertools
import json
import os
import re
import reprlib
import sys
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import tomlkit
from tomlkit.exceptions import TOMLKitError

from voicedesk import paths
from voicedesk.config.addresses import is_address
from voicedesk.errors import VoicedeskError
from voicedesk.storage.files import write_atomically

DEFAULT_SYSTEM_PROMPT = "You are a knowledgeable voice assistant. Answer correctly, in one complete sentence."
MAX_PROMPT_CHARACTERS = 2_000
MAX_VOCABULARY_CHARACTERS = 10_000
MIN_SPEAKING_RATE, MAX_SPEAKING_RATE = 0.5, 2.0
MAX_FILE_BYTES = 200_000
MAX_PROBLEMS = 20
FILE_VERSION = 1
# Editors and input methods leave the logo key alone, but on a Mac it is Command, and takes a third modifier.
_GLOBAL_MODIFIERS = {"darwin": "Command+Ctrl+Option", "win32": "Win+Alt"}.get(sys.platform, "Super+Alt")

_T = TypeVar("_T")
_UNDECODED = re.compile("[\ufffd\ud800-\udfff]")
_LANGUAGE_CODES = re.compile(r"(?:[a-z]{2}(?:[-_][a-z0-9]+)*(?:[\s,;]+|$))*")
# Web pages and word processors put these where TOML wants spaces and straight quotes.
_TYPOGRAPHY = str.maketrans("\u00a0\u3000“”„", '  """')
_SWITCH_VALUES = (True, False, "true", "false", "yes", "no", "on", "off")
_SWITCH_TOPICS = {"history": "keep_history", "standby": "microphone_standby", "overlay": "overlay"}
# How a file that does not parse as a whole is cut up, so that its sound parts can be kept.
_STATEMENT = re.compile(
    r"""
      \[[^\n=]*\][^\n]*\n (?:(?!\[)[^\n]*\n)*                                   # a table and its keys
    | [^\n=\#]*=[ \t]* (?:"{3}.*?"{3} | '{3}.*?'{3} | \[[^=]*?\]) [^\n]*\n      # a value of several lines
    | [^\n]*\n
    """,
    re.DOTALL | re.VERBOSE,
)


class SettingsError(VoicedeskError):
    pass


@dataclass(frozen=True)
class Rule:
    allowed: str
    """Completes "It must be ..."."""
    accepts: Callable[[Any], bool]
    read_text: Callable[[str], object] = str
    """What quoted text stands for. Raises `ValueError` if nothing."""


def _text(longest: int = 500, *, required: bool = False) -> Rule:
    def accepts(value: object) -> bool:
        if not isinstance(value, str) or _UNDECODED.search(value):
            return False
        return len(value) <= longest and (bool(value.strip()) or not required)

    return Rule(f"text in straight quotes, of {int(required)} to {longest:,} characters", accepts)


def _number(low: float, high: float) -> Rule:
    return Rule(
        f"a number from {low:g} to {high:g}",
        lambda value: type(value) in (int, float) and low <= value <= high,
        float,
    )


def _whole_number(low: int, high: int) -> Rule:
    return Rule(
        f"a whole number from {low} to {high}",
        lambda value: type(value) is int and low <= value <= high,
        int,
    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()


_SWITCH = Rule(
    "true or false",
    lambda value: isinstance(value, bool),
    lambda text: {"true": True, "false": False}.get(_folded(text)),
)
_NAME = replace(_text(), read_text=_folded)
_LANGUAGES = Rule(
    'two-letter codes between commas, such as "en, uk"',
    lambda value: _NAME.accepts(value) and bool(_LANGUAGE_CODES.fullmatch(value)),
    _folded,
)
_MODEL = replace(_text(), read_text=lambda text: text.strip() if is_address(text) else _folded(text))


def _setting(default: _T, rule: Rule, description: str) -> _T:
    return field(default=default, metadata={"rule": rule, "description": description})


@dataclass(frozen=True)
class Settings:
    profile: str = _setting("", _NAME, "Which set of models to use. Empty until one is chosen.")
    asr: str = _setting("", _MODEL, "The speech recogniser, or an address. Empty means the profile's.")
    llm: str = _setting("", _MODEL, "The chat model, or an address. Empty means the profile's.")
    tts: str = _setting("", _MODEL, "The voice model, or an address. Empty means the profile's.")
    voice: str = _setting(
        "", _text(), "Who speaks. See `voicedesk voices list`. Empty means the model's default."
    )
    hear_directly: bool = _setting(
        False, _SWITCH, "Give a chat model that can hear the speech itself, in place of the transcript."
    )
    skill_tools: str = _setting(
        "auto",
        Rule("auto, always or never", lambda value: value in ("auto", "always", "never"), _folded),
        "Offer the skills to a chat model that calls tools: always, never, or auto (not on the CPU).",
    )
    asr_backend: str = _setting("auto", _NAME, "What the recogniser runs on. See `voicedesk backends`.")
    llm_backend: str = _setting("auto", _NAME, "What the chat model runs on.")
    tts_backend: str = _setting("auto", _NAME, "What the voice runs on.")
    microphone: str = _setting("", _text(), "The microphone's name. Empty means the system's default.")
    speaker: str = _setting("", _text(), "The speaker's name. Empty means the system's default.")
    microphone_channel: int = _setting(
        0, _whole_number(0, 256), "The microphone's channel, counted from 1. 0 finds the live one."
    )
    microphone_standby: bool = _setting(
        True, _SWITCH, "Keep the microphone open while the window is in use, so no first word is lost."
    )
    speaking_rate: float = _setting(
        1.0, _number(MIN_SPEAKING_RATE, MAX_SPEAKING_RATE), "How fast the voice speaks. 1 is its own pace."
    )
    talk_key: str = _setting("Ctrl+Space", _text(required=True), "The key to hold while talking.")
    global_talk_key: str = _setting(
        f"{_GLOBAL_MODIFIERS}+A", _text(), "The key to hold or tap in any program. Empty means none."
    )
    dictation_key: str = _setting(
        f"{_GLOBAL_MODIFIERS}+Z", _text(), "The key that types your words into any program. Empty means none."
    )
    global_key_tried: bool = _setting(False, _SWITCH, "Whether the window has had you try the global key.")
    overlay: bool = _setting(True, _SWITCH, "Show the level, the words and the reply over other programs.")
    close_to_tray: bool = _setting(
        True, _SWITCH, "Go on in the tray, if there is one, when the window closes."
    )
    unload_after_minutes: int = _setting(
        0, _whole_number(0, 1440), "Free the models' memory after so long without use. 0 means never."
    )
    system_prompt: str = _setting(
        DEFAULT_SYSTEM_PROMPT, _text(MAX_PROMPT_CHARACTERS), "The chat model's standing instructions."
    )
    vocabulary: str = _setting(
        "", _text(MAX_VOCABULARY_CHARACTERS), "Your own words and names, between commas or one to a line."
    )
    spoken_languages: str = _setting(
        "", _LANGUAGES, "Your languages, such as en, uk. Empty means the system's and six common ones."
    )
    hands_free: bool = _setting(False, _SWITCH, "Keep listening, and answer without the talk key.")
    voice_interrupts: bool = _setting(
        True, _SWITCH, "Hands-free: let speech interrupt a reply. If false, nothing is heard meanwhile."
    )
    wake_phrase: str = _setting(
        "", _text(60), "Hands-free: answer only what begins with these words. Empty means everything."
    )
    follow_up_s: int = _setting(
        8, _whole_number(0, 120), "Hands-free: the seconds after a reply in which no wake phrase is needed."
    )
    weather: bool = _setting(
        False, _SWITCH, "Answer questions on the weather, by asking Open-Meteo over the internet."
    )
    weather_place: str = _setting(
        "", _text(100), "Where the weather is wanted, such as Leeds or Portland, Maine."
    )
    weather_fahrenheit: bool = _setting(False, _SWITCH, "Give temperatures in Fahrenheit.")
    weather_server: str = _setting(
        "", _text(), "An Open-Meteo server of your own. Empty means open-meteo.com."
    )
    keep_history: bool = _setting(True, _SWITCH, "Save conversations on this computer. Off, none is added.")
    history_days: int = _setting(
        0, _whole_number(0, 36_500), "Delete turns after this many days. 0 keeps them."
    )
    language: str = _setting(
        "", _NAME, "The window's language, such as de or pt_BR. Empty means the system's."
    )


RULES: Mapping[str, Rule] = {each.name: each.metadata["rule"] for each in fields(Settings)}
DESCRIPTIONS: Mapping[str, str] = {each.name: each.metadata["description"] for each in fields(Settings)}

PRIVATE_VALUES: Mapping[str, Mapping[str, object]] = {
    "keep_history": {"keep_history": False},
    # Any number of days might delete too much, and none would keep new turns for ever.
    "history_days": {"history_days": 0, "keep_history": False},
    "microphone_standby": {"microphone_standby": False},
    "hands_free": {"hands_free": False},
    "wake_phrase": {"hands_free": False},  # or all that is said in the room would be answered
    "follow_up_s": {"follow_up_s": 0},
    "voice_interrupts": {"voice_interrupts": False},
    "overlay": {"overlay": False},
    "weather": {"weather": False},
    "weather_server": {"weather": False},  # or the place would go to the public server
    "hear_directly": {"hear_directly": False},
    "skill_tools": {"skill_tools": "never"},  # they let a chat model read notes
}
"""The privacy settings, each with the values that hold while it cannot be read."""


@dataclass(frozen=True)
class _Problem:
    """A part of the file that cannot be used."""

    message: str
    keys: tuple[str, ...] = ()
    """The settings that it may have been meant to set."""


def _private_values(keys: Iterable[str]) -> dict[str, Any]:
    return {name: value for key in keys for name, value in PRIVATE_VALUES.get(key, {}).items()}


def terms_in(vocabulary: str) -> list[str]:
    """Pasted lists bring tabs, bullets and quotes, which would be typed as part of a spelling."""
    parts = (" ".join(part.split()) for part in re.split(r"[,;，、\t\r\n]", vocabulary))
    return [term for part in parts if (term := re.sub(r"^(?:[-*•]|\d+[.)]) ", "", part).strip('"“” '))]


class SettingsStore:
    """Reading never fails: a setting that cannot be used has a line in `problems`, and its default.

    A privacy setting has its `PRIVATE_VALUES` instead.
    """

    _lock = threading.Lock()

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or paths.home() / "settings.toml"
        try:
            self._adopt(*_interpret(*self._read()))
        except SettingsError as error:
            self.current = Settings(**_private_values(RULES))
            self.problems = [f"{error} Until then, history and the other privacy settings are off."]

    def update(self, **changes: object) -> Settings:
        """Saves the changes on top of what the file holds now, so that hand edits survive."""
        changes = {key: _checked(key, value) for key, value in changes.items()}
        with self._lock:
            document, damage = self._read()
            _write_down_private_values(damage, document)
            _apply(changes, document)
            settings, problems = _interpret(document, [])
            self._refuse_overruled(changes, problems)
            try:
                if damage:
                    self._back_up()
                self.path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self.path, document.as_string().replace("\n", os.linesep).encode())
            except OSError as error:
                raise SettingsError(
                    f"Cannot save {self.path}: {error.strerror}. Check its folder's permissions and space."
                ) from error
            self._adopt(settings, problems)
            return self.current

    def _adopt(self, settings: Settings, problems: list[_Problem]) -> None:
        self.current = settings
        self.problems = [f"{self.path.name}: {_explained(each)}" for each in problems[:MAX_PROBLEMS]]

    def _refuse_overruled(self, changes: Mapping[str, object], problems: list[_Problem]) -> None:
        for problem in problems:
            for key, value in _private_values(problem.keys).items():
                if changes.get(key, value) != value:
                    raise SettingsError(f"{key} cannot change until {self.path} is mended. {problem.message}")

    def _read(self) -> tuple[tomlkit.TOMLDocument, list[_Problem]]:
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
        # Notepad and PowerShell write UTF-16, or UTF-8 with a byte-order mark. JSON's rule covers both.
        text = data.decode(json.detect_encoding(data), errors="replace")
        return _salvage(re.sub(r"\r\n?", "\n", text).removesuffix("\n") + "\n" if text else "")

    def _back_up(self) -> None:
        backups = (self.path.with_name(f"{self.path.name}.{number}.bak") for number in itertools.count(1))
        write_atomically(next(backup for backup in backups if not backup.exists()), self.path.read_bytes())


def _interpret(document: tomlkit.TOMLDocument, damage: list[_Problem]) -> tuple[Settings, list[_Problem]]:
    values, problems = {}, list(damage)
    for key, value in document.unwrap().items():
        problems.extend(slips := list(_slips([key], value)))
        if key in RULES and not (slips and key not in PRIVATE_VALUES):
            try:
                values[key] = _checked(key, value)
            except SettingsError as error:
                problems.append(_Problem(str(error), (key,)))
    return Settings(**values | _private_values(key for each in problems for key in each.keys)), problems


def _explained(problem: _Problem) -> str:
    values = ", ".join(f"{key} = {json.dumps(value)}" for key, value in _private_values(problem.keys).items())
    return f"{problem.message} To be safe, it is taken as {values}." if values else problem.message


def _write_down_private_values(damage: list[_Problem], document: tomlkit.TOMLDocument) -> None:
    """Saving turns broken lines into comments, after which nothing else would keep these in force."""
    defaults = Settings()
    for key, value in _private_values(key for each in damage for key in each.keys).items():
        if document.get(key, getattr(defaults, key)) != value:
            _apply({key: value}, document)


def _apply(changes: Mapping[str, Any], document: tomlkit.TOMLDocument) -> None:
    document.setdefault("version", FILE_VERSION)
    for key, value in changes.items():
        item = tomlkit.item(value)
        document[key] = item if key in document else item.comment(DESCRIPTIONS[key])


def _checked(key: str, given: object) -> Any:
    if key not in RULES:
        raise SettingsError(f"There is no setting called {key}. The settings are {', '.join(RULES)}.")
    rule, shown = RULES[key], "that long"
    with suppress(ValueError):
        shown = reprlib.repr(given)  # Python refuses to print a number of thousands of digits
        value = rule.read_text(given) if isinstance(given, str) else given
        if rule.accepts(value):
            return value
    raise SettingsError(f"{key} cannot be {shown}. It must be {rule.allowed}.")


def _slips(path: list[str], value: object) -> Iterator[_Problem]:
    """An unknown key may be a later release's, so it is reported only if it looks like a mistake."""
    *tables, key = path
    if isinstance(value, dict):
        for inner_key, inner_value in value.items():
            yield from _slips([*path, inner_key], inner_value)
    elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
        for each in value:
            yield from _slips(path, each)
    elif tables and key in RULES:
        table = ".".join(tables)
        yield _Problem(f"{key} has no effect in the table {table!r}. Move it to the top of the file.", (key,))
    elif (tables or key not in RULES) and (meant := _meant_by(path, value)):
        yield _Problem(f"There is no setting called {'.'.join(path)!r}. Did you mean {meant}?", (meant,))


def _meant_by(path: list[str], value: object) -> str:
    """The setting that an unknown key, with the tables that it is in, resembles. Empty if none."""
    names = {key.replace("_", ""): key for key in RULES}
    whole, last = (re.sub(r"[\W_]", "", _folded(each)) for each in ("".join(path), path[-1]))
    for letters in (whole, last):
        if close := difflib.get_close_matches(letters, names, n=1, cutoff=0.85):
            return names[close[0]]
    # Another name for a privacy setting, such as save_history = false.
    if re.search("(?<!a)wake", whole):
        return "wake_phrase"
    is_switch = (_folded(value) if isinstance(value, str) else value) in _SWITCH_VALUES
    return next((key for word, key in _SWITCH_TOPICS.items() if word in whole and is_switch), "")


def _keys_in_broken(text: str, unset: Iterable[str]) -> tuple[str, ...]:
    """The settings that broken TOML would set. If it names none, it may mean any that is `unset`."""
    lines = [
        line for line in _folded(text).splitlines() if line.strip() and not line.lstrip().startswith("#")
    ]
    named = [key for line in lines for key in re.findall(r"\b(\w+)\s*=", line) if key in RULES]
    starts = (_meant_by([re.split("[=:]", line[:60])[0]], False) for line in lines[:MAX_PROBLEMS])
    return (*named, *filter(None, starts)) or tuple(unset if lines else ())


def _salvage(text: str) -> tuple[tomlkit.TOMLDocument, list[_Problem]]:
    """The document, with whatever is not sound TOML turned into comments, and a problem for each part."""
    if (document := _parse(text)) is not None:
        return document, []
    kept, damage = [], []
    taken: set[str] = set()
    line = 1
    for written in _STATEMENT.findall(text):
        statement = written if _parse(written) is not None else written.translate(_TYPOGRAPHY)
        parsed = _parse(statement)
        if parsed is not None and taken.isdisjoint(parsed):
            taken.update(parsed)
            kept.append(statement)
        else:
            damage.append((f"Line {line}, {_describe_damage(written, repeated=parsed is not None)}", written))
            kept.extend(f"# {_printable(part)}\n" for part in written.splitlines())
        line += written.count("\n")
    # A mere guess at what a line meant never overrules a value that the file sets soundly.
    unset = [key for key, values in PRIVATE_VALUES.items() if taken.isdisjoint([key, *values])]
    return tomlkit.parse("".join(kept)), [
        _Problem(told, _keys_in_broken(part, unset)) for told, part in damage
    ]


def _parse(text: str) -> tomlkit.TOMLDocument | None:
    try:
        return None if _UNDECODED.search(text) else tomlkit.parse(text)
    except TOMLKitError:
        return None


def _describe_damage(statement: str, *, repeated: bool) -> str:
    key = re.split(r"[\s=:]", statement.strip(), maxsplit=1)[0]
    if repeated:
        advice = "repeats an earlier key and is ignored. Keep one of the two."
    elif _UNDECODED.search(statement):
        advice = "is not UTF-8 and is ignored. Save the file as UTF-8."
    elif key in RULES:
        advice = f"is not valid TOML and is ignored. Write {key} = and then {RULES[key].allowed}."
    else:
        advice = 'is not valid TOML and is ignored. Write key = "value", or start the line with #.'
    return f"`{_printable(statement.strip())[:60]}`, {advice}"


def _printable(text: str) -> str:
    return _UNDECODED.sub("?", "".join(each if each.isprintable() else " " for each in text))
