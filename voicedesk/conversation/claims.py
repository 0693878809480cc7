"""Catching a chat model that claims to have done something, when all it has done is write."""

from collections.abc import Iterable, Iterator

import regex

DISCLAIMER = "I have not done that, and I cannot do it from those words. Try asking another way."

_THING = (
    r"(?:timers?|alarms?|reminders?|note|(?<=your[\w -]*)(?:notes|list|music|order)"
    r"|(?:shopping|grocery|to-do)\ list|e-?mails?|messages?"
    r"|appointment|meeting|calendar|files?|lights|volume|clipboard|thermostat|reservation|tickets?|app|browser)\b"
)
_DONE = (
    r"(?:set|started|created|added|saved|scheduled|cancell?ed|stopped|deleted|removed|sent|booked|ordered"
    r"|opened|launched|turned|switched|updated|made|put(?!\ together)|placed|paused|muted|changed|moved"
    r"|cleared|ticked|crossed|copied|resumed|restored|rescheduled)\b"
)
_DO = (
    r"(?:set|start|create|add|save|schedule|cancel|delete|remove|send|book|order|open|launch|turn|switch"
    r"|setting|starting|adding|sending|opening|turning|playing)\b(?!\ with|\ by)"
)
_ASSENT = r"\b(?:(?:sure|okay|ok|done|alright|certainly|of\ course)[,.!]\ +)?"
_CLAIM = regex.compile(
    rf"""{_ASSENT}(?:
        I(?:['’]ve|\ have)?(?:\ just|\ now)?\ {_DONE}(?:\ [\w'’:-]+){{0,8}}\ {_THING}
      | I(?:['’]ll|\ will|['’]m|\ am)(?:\ now)?\ {_DO}(?:\ [\w'’:-]+){{0,4}}\ {_THING}
      | I(?:['’]ll|\ will)\ (?:(?:remind|wake|notify|alert)\ you
        |(?:(?:be\ sure|make\ sure|try)\ to\ )?remember
        |keep\ (?:that|this|it)\ in\ mind|make\ a\ note)\b
      | I(?:['’]ve|\ have)(?:\ just|\ now)?\ (?:noted|remembered|memori[sz]ed|forgotten\ that|undone
        |{_DONE}\ (?:it|that|them)\b)
      | (?<=^|[.!,]\s+)(?:added|removed|deleted|cancell?ed|ticked|cleared|moved)
        (?:\ [\w'’:-]+){{0,8}}\ {_THING}
      | (?<=^|[.!,]\s+)(?:noted|undone|copied)[.:!]
      | (?:ha(?:s|ve)\ been|(?:is|are)\ now)\ {_DONE}\ (?:to|on|from|off)\ your\b
      | your(?:\ [\w-]+){{0,2}}\ {_THING}(?:\ (?:is|are)(?:\ now)?|\ ha(?:s|ve)\ been)\ {_DONE}
      | (?<=^|[.!,]\s+)(?:the\ )?(?:timer|alarm|reminder)
        (?:\ is(?:\ now)?|\ has\ been)?\ (?:set|started|cancell?ed|paused)\b
      | (?<!\b(?:a|an|the|your|my|with|once|when)\ (?:\w+\ )?)
        \b(?:timer|alarm|reminder)\ (?:set\ for|cancell?ed)\b
      | (?<=^|[.!,]\s+)setting\ (?:an?|the|your)(?:\ [\w-]+){{0,2}}\ (?:timer|alarm|reminder)\ for\ \d
    )""",
    regex.IGNORECASE | regex.VERBOSE,
)
_CLAIM_OF_ANYTHING = regex.compile(
    rf"""{_CLAIM.pattern}
      | {_ASSENT}(?:I(?:['’]ve|\ have)(?:\ (?:just|now|successfully))?\ {_DONE}
      | (?:now,?\ )?I(?:['’]ll|\ will|['’]m|\ am)(?:\ now)?\ {_DO}
      | (?:the|your)(?:\ [\w'’-]+){{1,6}}\ (?:ha(?:s|ve)\ been|(?:is|are)\ now|will\ be)
        (?:\ also)?(?:\ successfully)?\ (?:{_DONE}|(?:on|off)[.!]))""",
    _CLAIM.flags,
)
# In the answers to these, such words are someone else's.
_ASKS_FOR_WORDS = regex.compile(
    (
        r"\b(?:translate|rewrite|rephrase|draft|write(?!\ down)|story|poem|sentence|pretend|role.?play"
        r"|example|say)\b"
    ),
    regex.IGNORECASE,
)
_ASKS_OF_THE_PAST = regex.compile(
    r"^\W*(?:did|have\ you|has|is|are|was|were|what|when|why|who|which|how)\b", regex.IGNORECASE
)
_REFUSAL = regex.compile(
    r"\W*(?:(?:I(?:'m|’m| am) )?sorry\W+(?:but )?|unfortunately\W+|as an AI\b[^,]*, )*"
    r"I(?: can(?:not|['’]t)|(?:['’]m| am) (?:unable|not able)| do(?: not|n['’]t) have "
    r"(?:access|the \w*ability))",
    regex.IGNORECASE,
)


class ClaimFilter:
    """Passes a reply on up to its first claim, and holds words back only while they could begin one.

    `of_anything` is for a model whose tools may change things that are not known here. It holds back more.
    """

    def __init__(self, *, of_anything: bool = False) -> None:
        self.caught = False
        self._claim = _CLAIM_OF_ANYTHING if of_anything else _CLAIM
        self._text, self._passed = "", 0

    def push(self, piece: str) -> str:
        self._text += piece
        return self._pass_on(partial=True)

    def flush(self) -> str:
        return self._pass_on(partial=False)

    def _pass_on(self, *, partial: bool) -> str:
        if self.caught:
            return ""
        start, match = self._passed, self._claim.search(self._text, self._passed, partial=partial)
        self._passed = match.start() if match else len(self._text)
        self.caught = bool(match and not match.partial)
        return self._text[start : self._passed]


def until_claim(pieces: Iterable[object]) -> Iterator[object]:
    """Passes on the text and sound of a model that speaks for itself, and ends them at its first claim."""
    claims = ClaimFilter()
    for piece in pieces:
        yield claims.push(piece) if type(piece) is str else piece
        if claims.caught:
            break
    yield claims.flush() + DISCLAIMER * claims.caught


def forbids_claims(question: str, *, has_other_tools: bool) -> bool:
    """Whether a claim in the answer would be false. With MCP tools, one about the past may be true."""
    return not (_ASKS_FOR_WORDS.search(question) or (has_other_tools and _ASKS_OF_THE_PAST.match(question)))


def is_refusal(reply: str) -> bool:
    """Whether a reply declines. A small model with one in its history declines the next question too."""
    return DISCLAIMER in reply or bool(_REFUSAL.match(reply))
