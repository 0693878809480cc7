"""Dividing a request into clauses: two requests in one breath, or one request and a remark."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice

from voicedesk.skills.slots.moments import read_moment
from voicedesk.skills.slots.numbers import numbers_in
from voicedesk.skills.understanding.mood import is_a_statement, opens_a_request, opens_with_a_verb
from voicedesk.skills.understanding.words import plain

_MAX_CHARACTERS, _MAX_CLAUSES, _MAX_REMARK_WORDS = 300, 6, 14
_JOIN = re.compile(
    (
        r"(?!(?<=hundred|housand) and)(?!(?<=hour|ours) and \d+\b(?! [a-z]))[,;]? (?:oh,? and|and|then"
        r"|also)(?=,? "
        r"(?!a (?:half|quarter)\b))|[.?!;](?= \w)|[,–—](?= ?\w)(?!\d)"
        r"| -(?= [a-z])"
    ),
    re.IGNORECASE,
)
_BREAK = re.compile(
    r"(?<!\b[ap]\.m)[,.;!?—]+ +|,? (?=(?:so|because|cause|cos|since|while|as (?:i|we|it))\b)"
    r"| (?=(?:I'm|I'll|I've|we're|we've|they're|she's|he's|my \w+'s) )",
    re.IGNORECASE,
)
# A remark that begins so may change what the rest means: "In French, what time is it?"
_QUALIFIES = re.compile(
    r"(?:if|in|on|for|unless|only|except|imagine|suppose|pretend|spell|do not|never(?! mind)|answer|finish"
    r"|complete"
    r"|rephrase|correct|the (?:phrase|song|word|saying))\b|.*\b(?:said|says|asked|asks|(?<!better )not"
    r"|never)$"
)


def joins(request: str) -> Iterator[tuple[str, str]]:
    """Yields each way to divide a request where a second might begin, from the left."""
    for join in islice(_JOIN.finditer(request), _MAX_CLAUSES) if len(request) <= _MAX_CHARACTERS else ():
        start, rest = (
            request[: join.start() + (join[0] in ".?!")],
            request[join.start() :].lstrip(".?!;,–—- "),
        )
        if start and rest:
            yield start, rest


def without_remarks(request: str, today: date) -> Iterator[str]:
    """Yields the request less a remark before it, after it or both, the longest first.

    A time that stands first, as in "For tomorrow, set an alarm at 9", is no remark, and is moved to the end.
    """
    breaks = list(islice(_BREAK.finditer(request), _MAX_CLAUSES)) if len(request) <= _MAX_CHARACTERS else []
    if not breaks:
        return
    opening = re.sub(
        r"^(?:(?:just|only|for|and|but|oh|actually|ok|okay|so) )+", "", plain(request[: breaks[0].start()])
    )
    if (when := read_moment(opening, today)) and not when.is_bare:
        rest = request[breaks[0].end() :]
        yield from (f"{each.rstrip('.!?')} {opening}" for each in (rest, *without_remarks(rest, today)))
        return
    starts = [0, *(each.end() for each in breaks if _is_opening_remark(request[: each.start()]))]
    ends = [
        len(request),
        *(each.start() + ("?" in each[0]) for each in breaks if _is_closing_remark(request[each.end() :])),
    ]
    runs = sorted(
        ((start, end) for start in starts for end in ends if start < end), key=lambda run: run[0] - run[1]
    )
    for start, end in runs[1:]:
        # "That" may be the amount which the remark gives.
        if not (
            numbers_in(plain(request[:start]))
            and re.search(r"\bthat (?:in|to|into|times|by)\b", request[start:end])
        ):
            yield request[start:end]


def _is_opening_remark(text: str) -> bool:
    said = re.sub(r"^(?:do you know|tell you what|how \w+|what an? \w+)\b ?$|^do you know ", "", plain(text))
    is_request = opens_a_request(said) or opens_with_a_verb(said)
    return len(said.split()) <= _MAX_REMARK_WORDS and not (is_request or _QUALIFIES.match(said))


def _is_closing_remark(text: str) -> bool:
    said = plain(text)
    corrects = re.match(r"(?:i meant?|i said|it should|that should)\b", said)
    return len(said.split()) <= _MAX_REMARK_WORDS and is_a_statement(said) and not corrects
