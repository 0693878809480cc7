"""Catching a chat model that claims to have done something, when all it has done is write."""

import regex

DISCLAIMER = "I have not done that, and I cannot do it from those words. Try asking another way."

_THING = (
    r"(?:timers?|alarms?|reminders?|note|(?<=your[\w -]*)(?:notes|list|music|order)|e-?mails?|messages?"
    r"|appointment|meeting|calendar|files?|lights|volume|thermostat|reservation|tickets?|app|browser)\b"
)
_DONE = (
    r"(?:set|started|created|added|saved|scheduled|cancell?ed|stopped|deleted|removed|sent|booked|ordered"
    r"|opened|launched|turned|switched|updated|made|put(?!\ together)|placed|paused|muted)\b"
)
_DO = (
    r"(?:set|start|create|add|save|schedule|cancel|delete|remove|send|book|order|open|launch|turn|switch"
    r"|setting|starting|adding|sending|opening|turning|playing)\b(?!\ with|\ by)"
)
_CLAIM = regex.compile(
    rf"""\b(?:(?:sure|okay|ok|done|alright|certainly|of\ course)[,.!]\ +)?(?:
        I(?:['’]ve|\ have)?(?:\ just|\ now)?\ {_DONE}(?:\ [\w'’:-]+){{0,4}}\ {_THING}
      | I(?:['’]ll|\ will|['’]m|\ am)(?:\ now)?\ {_DO}(?:\ [\w'’:-]+){{0,4}}\ {_THING}
      | I(?:['’]ll|\ will)\ (?:remind|wake|notify|alert)\ you\b
      | your(?:\ [\w-]+){{0,2}}\ {_THING}(?:\ (?:is|are)(?:\ now)?|\ ha(?:s|ve)\ been)\ {_DONE}
      | (?<=^|[.!,]\s+)(?:the\ )?(?:timer|alarm|reminder)
        (?:\ is(?:\ now)?|\ has\ been)?\ (?:set|started|cancell?ed)\b
      | (?<=^|[.!,]\s+)setting\ (?:an?|the|your)(?:\ [\w-]+){{0,2}}\ (?:timer|alarm|reminder)\ for\ \d
    )""",
    regex.IGNORECASE | regex.VERBOSE,
)
# In the answers to these, such words are about the past, or are someone else's.
_ASKS_FOR_WORDS = regex.compile(
    r"^\W*(?:did|have\ you|has|is|are|was|were|what|when|why|who|which|how)\b"
    r"|\b(?:translate|rewrite|rephrase|draft|write(?!\ down)|story|poem|sentence|repeat|pretend)\b",
    regex.IGNORECASE,
)


class ClaimFilter:
    """Passes a reply on up to its first claim, and holds words back only while they could begin one."""

    def __init__(self) -> None:
        self.caught = False
        self._text, self._passed = "", 0

    def push(self, piece: str) -> str:
        self._text += piece
        return self._pass_on(partial=True)

    def flush(self) -> str:
        return self._pass_on(partial=False)

    def _pass_on(self, *, partial: bool) -> str:
        if self.caught:
            return ""
        start, match = self._passed, _CLAIM.search(self._text, self._passed, partial=partial)
        self._passed = match.start() if match else len(self._text)
        self.caught = bool(match and not match.partial)
        return self._text[start : self._passed]


def may_ask_for_action(question: str) -> bool:
    """Whether a claim in the answer to this question would be about something that was asked for now."""
    return not _ASKS_FOR_WORDS.search(question)
