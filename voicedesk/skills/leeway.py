"""How far a request may stray from a template: courtesies, remarks before and after, and small words."""

import re
from itertools import pairwise

from voicedesk.skills.reading.numbers import ANY_NUMBER, in_digits
from voicedesk.skills.words import Words

SKIP_COST = 3
"""For each small word that is passed over. A word of free text costs 1, so a note keeps its own."""
MOST_SKIPPED = 4
_REMARK_COST = 30
_MOST_COURTESIES, _LONGEST_REMARK = 6, 9

_LEAD_IN = re.compile(
    r"(?:hey|hi|hello|ok|okay|alright|all right|right|so|um|uh|er|oh|well|yes|yeah|no|and|also|then|now"
    r"|actually|just|quick(?:ly| question)?|kindly|please|sorry|excuse me|thanks|thank you|wait|there"
    r"|voice ?desk|computer|assistant|(?:can|could|would|will) you(?: mind| be able to)?|do you mind"
    r"|do you think you (?:can|could)|(?:do not forget|remember|make sure|be sure) to|go ahead and|do me a"
    r" favou?r and|help me|you can|how about you"
    r"|i (?:want|need|would like) (?:you to|to know)|tell me|let me know|do you (?:happen to )?know"
    r"|any idea|i (?:wonder|was wondering|am wondering|am curious)(?: if you could)?|find out|check"
    r"|remind me(?= (?:what|how|when|where|which) )) "
)
_COURTESY = re.compile(r"(?<= )(?:please|thanks|thank you|(?:will|would|could|can) you|voice ?desk) $")
_PADDING = re.compile(
    r"(?<= )(?:for me|(?:right |for )?now|again|exactly|ok|okay|then|too|as well|real quick|so far|instead"
    r"|and|mate|buddy|by the way|quickly|at the moment|roughly|yet|anymore|if you can"
    r"|for a (?:second|sec|moment|minute|bit)) $"
)
_SMALL_WORDS = """
a an the my our this that these some any me us i we you it for of on up to is are be has have got there
just quick quickly please new little still currently already actually really exactly roughly about also
all like um uh now right then again back can could would will want need go going get gets over here
"""
SMALL_WORDS = frozenset(_SMALL_WORDS.split())
_DEFINITION = re.compile(r"what (?:is|are) (?:an? \S+ (?:[a-z]+ )?|[a-z]+ )")
# A remark that begins so may change what the rest means: "In French, what time is it?"
_QUALIFIES = re.compile(
    r"(?:how|what|why|who|when|which|if|in|translate|say|spell|write|imagine|suppose|pretend|do not|never"
    r"|answer|finish|complete|rephrase|correct|the (?:phrase|song|word|saying))\b|.*\b(?:said|says|asked"
    r"|asks)\b"
)
_EXPLAINS = re.compile(
    r"(?:i|we|it|my|you|that|this|they|he|she|because|so (?:i|we|that)|the \S+ (?:is|are)) "
)
_SOUND_ALIKES = [
    (re.compile(rf"\b(?:{heard})\b", re.IGNORECASE), meant)
    for heard, meant in {
        r"time (?:a|or|her|er|of(?= for))(?! (?:day|week|year|two))|tamer|timber|thymer": "timer",
        r"(?:(?<=\ba )|(?<=minute )|(?<=second )|(?<=hour ))time(?= (?:for|on|called)\b|\W*$)": "timer",
        r"(?<=\bmy )time(?=\W*$)": "timer",
        r"^(?:said|sat|sit|sell)(?= (?:an?|the|my) )": "set",
        r"^(?:and|ad|at|had)(?= .* list\W*$)": "add",
        r"^(?:red|reed|reid)(?= (?:me|my|the|out|what) )": "read",
        r"^(?:paws|pores|pours)": "pause",
        r"alum|alam": "alarm",
        r"time is her": "timers are",
        r"^some(?= up )": "sum",
        r"^counsel|^council": "cancel",
        r"(?<=the )whether|^whether(?= (?:in|for|to[dm]\w+))": "weather",
        r"(?:(?<=shopping )|(?<=grocery )|(?<=do ))(?:lists|least|lest)": "list",
        r"(?:(?<=^how much )|(?<=^how far )|(?<=^what ))as": "is",
        rf"(^(?:what|how|convert).{{0,30}}(?:{ANY_NUMBER}).{{1,30}}) and(?= [a-z ]{{1,24}}\W*$)": r"\1 in",
        rf"((?:{ANY_NUMBER})\w{{0,4}}) m(?=\W*$| (?:on|every|to|tomorrow)\b)": r"\1 am",
        rf"(?:(?<=timer )|(?<=alarm ))four(?= ?(?:{ANY_NUMBER})| an? )": "for",
        r"too?(?= (?:second|minute|hour)s\b)": "two",
        r"(?<=[a-z]s )two(?= [a-z]+\W*$)": "to",
        r"(\w{1,63})\. (?=(?:com|org|net|io)\W*$)": r"\1.",
        r"(?:two|too)[ -](?:do|due)|to[ -]due": "to-do",
    }.items()
]
_DIGIT = r"([1-9]|one|two|three|four|five|six|seven|eight|nine)"
_SPLIT_TENS = re.compile(rf"\b{_DIGIT} to {_DIGIT}\b(?=( (?!plus|minus|times)\w+s\b)?)", re.IGNORECASE)


def as_meant(request: str) -> str:
    """With the words put right that recognisers often mistake in a command. It is only a second try."""
    for heard, meant in _SOUND_ALIKES:
        request = heard.sub(meant, request)
    return _SPLIT_TENS.sub(_as_tens, request)


def _as_tens(found: re.Match[str]) -> str:
    """Seventy-five is heard as "seven to five", but "four to five minutes" may well be a range."""
    tens, ones = in_digits(found[1].lower()), in_digits(found[2].lower())
    return found[0] if tens < "3" or (tens < ones and found[3]) else tens + ones


def starts(words: Words) -> dict[int, int]:
    """Where a template may start, and at what cost."""
    found = _past_lead_ins(words.said, 0, 0)
    for index in words.clause_starts:
        if index <= _LONGEST_REMARK and not _QUALIFIES.match(words.said[: words.starts[index]]):
            found = _past_lead_ins(words.said, words.starts[index], _REMARK_COST) | found
    return found


def ends(words: Words) -> dict[int, int]:
    """Where it may end, and at what cost: padding may just as well belong to a note."""
    found = _before_padding(words.said, len(words.said), 0)
    for index in words.clause_starts:
        if len(words.starts) - index <= _LONGEST_REMARK + 1 and _EXPLAINS.match(
            words.said, words.starts[index]
        ):
            found = _before_padding(words.said, words.starts[index], _REMARK_COST) | found
    return found


def skips(words: Words, position: int) -> list[int]:
    """The positions that are reached from this one by passing over no small word, one, two and so on."""
    reached, index = [position], words.index_at(position)
    if not _DEFINITION.fullmatch(words.said):  # "What is a timer?" is one small word from a request
        for start, end in pairwise(words.starts[index : index + MOST_SKIPPED + 1]):
            if words.said[start : end - 1] not in SMALL_WORDS:
                break
            reached.append(end)
    return reached


def _past_lead_ins(said: str, position: int, cost: int) -> dict[int, int]:
    found = {position: cost}
    while len(found) <= _MOST_COURTESIES and (lead_in := _LEAD_IN.match(said, position)):
        found[position := lead_in.end()] = cost
    return found


def _before_padding(said: str, end: int, cost: int) -> dict[int, int]:
    found = {end: cost}
    while len(found) <= _MOST_COURTESIES:
        near = max(0, end - 20)
        if not (tail := _COURTESY.search(said, near, end) or _PADDING.search(said, near, end)):
            break
        end, cost = tail.start(), cost + SKIP_COST * (tail.re is _PADDING)
        found[end] = cost
    return found
