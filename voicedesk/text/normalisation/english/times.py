"""Times of day and durations."""

from voicedesk.text.normalisation.english import spelling
from voicedesk.text.normalisation.english.stops import DOT_OF_INITIALS
from voicedesk.text.normalisation.scanner import WORD_END, Match, Rule, starting_with

_MINUTE = r"(?P<minute>[0-5]\d)"
_SECOND = r"(?::(?P<second>[0-5]\d))?"
_NUMBER_END = r"(?!\d|[:,]\d)"


def _seconds(match: Match) -> str:
    seconds = int(match["second"] or 0)
    return f"and {spelling.counted(seconds, 'second')}" if seconds else ""


def _twenty_four_hour(match: Match) -> str:
    return f"{_clock(int(match['hour']), match['minute'])} {_seconds(match)} {'UTC' if match['zone'] else ''}"


def _twelve_hour(match: Match) -> str:
    minute = spelling.pair(match["minute"]) if int(match["minute"] or 0) else ""
    half, zone = spelling.letters(match["half"]), spelling.letters(match["zone"] or "")
    return f"{spelling.cardinal(match['hour'])} {minute} {_seconds(match)} {half} {zone}"


def _clock(hour: int, minute: str) -> str:
    if minute != "00":
        return f"{spelling.cardinal(hour)} {spelling.pair(minute)}"
    if hour in (0, 24):
        return "midnight"
    return spelling.cardinal(hour) + (" o'clock" if hour <= 12 else " hundred")


def _duration(match: Match) -> str:
    counts = {unit: int(match[unit]) for unit in ("hour", "minute", "second")}
    *larger, last = [spelling.counted(count, unit) for unit, count in counts.items() if count] or [
        "zero seconds"
    ]
    return f"{', '.join(larger)} and {last}" if larger else last


RULES = starting_with(
    r"\d",
    Rule(
        rf"(?P<hour>1[0-2]|0?\d)(?:[:.]{_MINUTE}{_SECOND})? ?(?P<half>[ap]\.?m|[AP]\.?M){WORD_END}"
        rf"(?:\.? ?(?P<zone>[ecmp][sd]t|utc|gmt){WORD_END}|{DOT_OF_INITIALS})",
        _twelve_hour,
    ),
    Rule(rf"(?<!\dT|\W[Aa]t )(?P<hour>\d\d?):{_MINUTE}:(?P<second>[0-5]\d){_NUMBER_END}", _duration),
    Rule(
        rf"(?P<hour>2[0-4]|[01]?\d):{_MINUTE}{_SECOND}{_NUMBER_END}(?: o['’]clock|(?P<zone>Z))?",
        _twenty_four_hour,
    ),
    Rule(
        rf"(?<=\dh ?)(?P<minute>\d\d?)m{WORD_END}",
        lambda match: spelling.counted(int(match["minute"]), "minute"),
    ),
)
