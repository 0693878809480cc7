"""The settings: their defaults, descriptions and valid values."""

import re
import reprlib
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from voicedesk.config.addresses import is_address
from voicedesk.errors import VoicedeskError

DEFAULT_SYSTEM_PROMPT = "You are a knowledgeable voice assistant. Answer correctly, in one complete sentence."
MAX_PROMPT_CHARACTERS = 2_000
MAX_VOCABULARY_CHARACTERS = 10_000
MIN_SPEAKING_RATE, MAX_SPEAKING_RATE = 0.5, 2.0
# Editors and input methods leave the logo key alone, but on a Mac it is Command, and takes a third modifier.
_GLOBAL_MODIFIERS = {"darwin": "Command+Ctrl+Option", "win32": "Win+Alt"}.get(sys.platform, "Super+Alt")
_TALK_KEY = "Ctrl+Shift+Space" if sys.platform == "darwin" else "Ctrl+Space"  # there it changes the layout

_T = TypeVar("_T")
_UNDECODED = re.compile("[\ufffd\ud800-\udfff]")
_REPLACEMENT = re.compile(r"(?:[-*•] )?([^\w=]*+\w.*?)(?:=>|->|[=→\t](?!\s*=))\s*(\S.*)")
_LANGUAGE_CODES = re.compile(r"(?:[a-z]{2}(?:[-_][a-z0-9]+)*(?:[\s,;]+|$))*")


class SettingsError(VoicedeskError):
    pass


@dataclass(frozen=True)
class Rule:
    """The values that a setting accepts."""

    allowed: str
    """The valid values in words, to follow "It must be"."""
    accepts: Callable[[Any], bool]
    read_text: Callable[[str], object] = str
    """Converts a quoted value to the setting's type, or raises `ValueError`."""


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


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def fold(text: str) -> str:
    """Returns the text in lower case, without surrounding space or full-width forms."""
    return unicodedata.normalize("NFKC", text).strip().lower()


_SWITCH = Rule(
    "true or false",
    lambda value: isinstance(value, bool),
    lambda text: {"true": True, "false": False}.get(fold(text)),
)
_NAME = replace(_text(), read_text=fold)
_LANGUAGES = Rule(
    'two-letter codes between commas, such as "en, uk"',
    lambda value: _NAME.accepts(value) and bool(_LANGUAGE_CODES.fullmatch(value)),
    fold,
)
_REPLACEMENTS = Rule(
    f"lines such as my sign-off = Best wishes, of up to {MAX_VOCABULARY_CHARACTERS:,} characters in all",
    lambda value: (
        _text(MAX_VOCABULARY_CHARACTERS).accepts(value) and all(map(_REPLACEMENT.fullmatch, _lines(value)))
    ),
)
_MODEL = replace(_text(), read_text=lambda text: text.strip() if is_address(text) else fold(text))


def _setting(default: _T, rule: Rule, description: str) -> _T:
    return field(default=default, metadata={"rule": rule, "description": description})


@dataclass(frozen=True)
class Settings:
    """Every key of settings.toml, with its value."""

    profile: str = _setting("", _NAME, "Which set of models to use. Empty until one is chosen.")
    keep_models: bool = _setting(
        True, _SWITCH, "Keep the profile's installed chat model and voice, although it lists better ones."
    )
    better_models_offered: bool = _setting(False, _SWITCH, "Whether you have been offered better models.")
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
        Rule("auto, always or never", lambda value: value in ("auto", "always", "never"), fold),
        "Offer the skills to a chat model that calls tools: always, never, or auto (those near a request).",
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
    talk_key: str = _setting(_TALK_KEY, _text(required=True), "The key to hold while talking.")
    global_talk_key: str = _setting(
        f"{_GLOBAL_MODIFIERS}+A", _text(), "The key to hold or tap in any program. Empty means none."
    )
    dictation_key: str = _setting(
        f"{_GLOBAL_MODIFIERS}+Z", _text(), "The key that types your words into any program. Empty means none."
    )
    dictation_verbatim: bool = _setting(False, _SWITCH, "Type dictation as it was heard, without clean-up.")
    dictation_replacements: str = _setting(
        "", _REPLACEMENTS, "What you say = what dictation types for it, one to a line."
    )
    line_break_programs: str = _setting(
        "", _text(), "More programs and sites in which dictation may press Shift+Enter, between commas."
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


def private_values(keys: Iterable[str]) -> dict[str, Any]:
    """Returns the values that hold while the settings in `keys` cannot be read."""
    return {name: value for key in keys for name, value in PRIVATE_VALUES.get(key, {}).items()}


def terms_in(vocabulary: str) -> list[str]:
    """Splits the vocabulary setting into terms, without the bullets and quotes of a pasted list."""
    parts = (" ".join(part.split()) for part in re.split(r"[,;，、\t\r\n]", vocabulary))
    return [term for part in parts if (term := re.sub(r"^(?:[-*•]|\d+[.)]) ", "", part).strip('"“” '))]


def replacements_in(setting: str) -> dict[str, str]:
    r"""Returns what to type for each spoken phrase. In the setting, \n stands for a line break."""
    pairs = (found.groups() for found in map(_REPLACEMENT.fullmatch, _lines(setting)) if found)
    return {_unquoted(spoken): _unquoted(written).replace("\\n", "\n") for spoken, written in pairs}


def _unquoted(text: str) -> str:
    return re.sub('^["“]([^"“”]+)["”]$', r"\1", text.strip())


def parse_value(key: str, given: object) -> Any:
    """Returns `given` as a valid value of the setting, or raises `SettingsError`."""
    if key not in RULES:
        raise SettingsError(f"There is no setting called {key}. The settings are {', '.join(RULES)}.")
    rule, shown = RULES[key], "that long"
    with suppress(ValueError):
        shown = reprlib.repr(given)  # Python refuses to print a number of thousands of digits
        value = rule.read_text(given) if isinstance(given, str) else given
        if rule.accepts(value):
            return value
    raise SettingsError(f"{key} cannot be {shown}. It must be {rule.allowed}.")
