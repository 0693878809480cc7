"""The sentences on which the intent classifier is fitted and scored.

People's requests come from SLURP and CLINC150, whose intents are coarser than ours. So each is given a set of
labels, any of which is right. The rest, in requests/training/, are model-written and model-labelled.
"""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from benchmarks.material import shared

SETS = Path(__file__).with_name("requests")
_LIST_EDITS = "add_to_list remove_from_list change_item clear_list"
_LIST_QUESTIONS = "read_list check_list name_lists"
_VOLUME = "louder quieter set_volume mute unmute"
_LACKING = "live_fact private_fact contact deed choose_music see_file"
_AN_OFFICE = r"who is (the )?(current |vice )?(president|prime minister|governor|ceo|mayor|richest)"
_BY_INTENT = {
    "alarm": "set_alarm list_timers",
    "alarm_set": "set_alarm set_timer",
    "alarm_query": "list_timers",
    "alarm_remove": "cancel_timer",
    "timer": "set_timer list_timers",
    "reminder": "list_timers",
    "reminder_update": "remind",
    "calendar_update": "remind",
    "calendar_set": "remind",
    "calendar_query": "list_timers",
    "calendar_remove": "cancel_timer",
    "time": "tell_time",
    "timezone": "tell_zone",
    "date": "tell_date",
    "datetime_query": "tell_time tell_date count_days tell_zone",
    "datetime_convert": "convert_time tell_time tell_zone",
    "measurement_conversion": "convert_units",
    "calculator": "calculate word_problem",
    "qa_maths": "calculate word_problem convert_units",
    "shopping_list_update": _LIST_EDITS,
    "todo_list_update": _LIST_EDITS,
    "shopping_list": _LIST_QUESTIONS,
    "todo_list": _LIST_QUESTIONS,
    "lists_createoradd": "add_to_list",
    "lists_query": _LIST_QUESTIONS,
    "lists_remove": "remove_from_list clear_list",
    "next_song": "skip",
    "change_volume": _VOLUME,
    "audio_volume_up": "louder set_volume unmute",
    "audio_volume_down": "quieter set_volume",
    "audio_volume_mute": "mute unmute",
    "weather": "get_weather",
    "weather_query": "get_weather",
    "translate": "translate",
    "change_user_name": "remember_fact",
    "user_name": "tell_fact",
    "what_can_i_ask_you": "describe",
    "repeat": "repeat",
    "change_speed": "slower faster",
    "change_accent": "tell_voice",
    "whisper_mode": "tell_voice",
    **dict.fromkeys(
        [
            "maybe",
            "yes",
            "no",
            "thank_you",
            "goodbye",
            "greeting",
            "what_is_your_name",
            "who_do_you_work_for",
        ],
        "general",
    ),
    **dict.fromkeys(
        ["payday", "application_status", "pto_request_status", "w2", "routing", "income", "last_maintenance"],
        _LACKING,
    ),
    **dict.fromkeys(
        ["pto_request", "new_card", "report_lost_card", "credit_limit_change", "schedule_maintenance"],
        _LACKING,
    ),
}
_BY_LACKING_GROUP = {
    "accounts": "private_fact deed",
    "calendar": "private_fact deed",
    "email_messages": "private_fact contact",
    "home": "deed private_fact",
    "music": "choose_music private_fact",
    "news": "live_fact",
    "orders_local": "live_fact deed private_fact",
    "stocks_rates": "live_fact",
    "transport": "live_fact deed private_fact",
}


class Request(NamedTuple):
    """One person's request, with the labels of its set."""

    text: str
    intent: str
    kind: str
    """Whether a skill should take it ("claimed"), or it is "lacking", "general" or "unscored"."""
    group: str


class Example(NamedTuple):
    text: str
    labels: frozenset[str]
    """Any of these is right."""


def requests(name: str) -> list[Request]:
    with shared("data", "requests", f"{name}.tsv").open(encoding="utf-8") as file:
        return [Request(*row) for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)][1:]


def held_out() -> dict[str, list[Request]]:
    """The requests that the benchmark scores, and leaves out of its own fit."""
    return {"SLURP": requests("slurp-devel")[1::2], "CLINC150": requests("clinc-val")}


def from_people(rows: list[Request]) -> list[Example]:
    def labels(row: Request) -> str:
        if row.intent == "qa_factoid" and re.search(_AN_OFFICE, row.text):
            return "general office_holder"
        if row.kind == "lacking":
            return _BY_LACKING_GROUP[row.group]
        return _BY_INTENT.get(row.intent, "general" if row.kind == "general" else "")

    return [Example(row.text, frozenset(labels(row).split())) for row in rows if labels(row)]


def read_sections(path: Path) -> list[Example]:
    """Reads a file in which a line such as `[general]` heads the sentences that have that label."""
    examples, label = [], ""
    for line in map(str.strip, path.read_text("utf-8").splitlines()):
        if line.startswith("["):
            label = line.strip("[]")
        elif line and not line.startswith("#"):
            examples.append(Example(line, frozenset([label])))
    return examples


def model_written(*names: str) -> list[Example]:
    return [each for name in names for each in read_sections(SETS / "training" / f"{name}.txt")]
