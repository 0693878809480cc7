"""The fillers that a template tolerates: courtesies, padding and small words."""

import re
from itertools import pairwise

from voicedesk.skills.understanding.words import Words

SKIP_COST = 3
"""The cost of skipping one small word. A word of free text costs 1, so a note keeps its small words."""
MAX_SKIPPED = 4
_MAX_COURTESIES = 6

_LEAD_IN = re.compile(
    r"(?:hey|hi|hello|ok|okay|alright|all right|right|so|um|uh|er|oh|well|yes|yeah|no|and|also|then|now"
    r"|actually|just|quick(?:ly| question)?|kindly|please|sorry|excuse me|thanks|thank you|wait|there"
    r"|hold on|hang (?:on|about)|ooh|lol|great|perfect|lovely|good|cool|right then|voice ?desk|computer"
    r"|assistant|(?:can|could|would|will) you(?: mind| be able to)?|do you mind"
    r"|do you think you (?:can|could)|(?:do not forget|remember|make sure|be sure) to|go ahead and|do me a"
    r" favou?r(?: and)?|help me(?: out)?(?: with)?|you can|how about you|yo|hmm+|erm|listen|anyway|by the way"
    r"|good (?:morning|afternoon|evening)|(?:is it|would it be) possible (?:for you )?to|any chance you"
    r" (?:can|could)|are you able to|be a \w+ and|maybe|(?:i would (?:appreciate|love) it|it would be \w+)"
    r" if you(?: could)?|why do not you|i (?:have got|have) a question|let us see|tell us"
    r"|make sure (?:that )?you"
    r"|i (?:want|need|would like) (?:you to|to know)|tell me|let me know|do you (?:happen to )?know"
    r"|any idea|i (?:wonder|was wondering|am wondering|am curious)(?: if you could)?|find out|check"
    r"|remind me(?= (?:what|how|when|where|which) )) "
)
_COURTESY = re.compile(
    r"(?<= )(?:please|(?:thanks|thank you)(?: (?:so|very) much| a lot)?|cheers|do you know|any idea"
    r"|if you (?:do not mind|would|could)|when you (?:can|get a (?:chance|moment|second))|(?:will"
    r"|would|could|can) you|voice ?desk) $"
)
_PADDING = re.compile(
    r"(?<= )(?:for me|(?:right |for )?now|again|exactly|ok|okay|then|too|as well|real quick|so far|instead"
    r"|and|mate|buddy|by the way|quickly|at the moment|roughly|yet|any ?more|if you can"
    r"|for us|or so|altogether|completely|starting now|though|approximately|(?:at|in) all|for (?:a|the) "
    r"(?:while|time being)"
    r"|for a (?:second|sec|moment|minute|bit)) $"
)
_SMALL_WORDS = """
a an the my our this that these some any me us i we you it for of on up to is are be has have got there
just quick quickly please new little still currently already actually really exactly roughly about also
all like um uh now right then again back can could would will want need go going get gets over here
very quite maybe only even erm actual whole
"""
SMALL_WORDS = frozenset(_SMALL_WORDS.split())
_DEFINITION = re.compile(r"what (?:is|are) (?:an? \S+ (?:[a-z]+ )?|[a-z]+ )")
_NARRATION = re.compile(r"(?:i|we) (?:just |already )?(?:set|put|read) ")


def starts(words: Words) -> list[int]:
    """Returns the positions in `words.said` at which a template may start."""
    found = [0]
    while len(found) <= _MAX_COURTESIES and (lead_in := _LEAD_IN.match(words.said, found[-1])):
        found.append(lead_in.end())
    return found


def ends(words: Words) -> dict[int, int]:
    """Returns the positions at which a template may end, each with its cost: padding may belong to a note."""
    end, cost = len(words.said), 0
    found = {end: cost}
    while len(found) <= _MAX_COURTESIES:
        near = max(0, end - 30)
        if not (tail := _COURTESY.search(words.said, near, end) or _PADDING.search(words.said, near, end)):
            break
        end, cost = tail.start(), cost + SKIP_COST * (tail.re is _PADDING)
        found[end] = cost
    return found


def skips(words: Words, position: int) -> list[int]:
    """Returns the positions that are reached from this one by skipping no small word, one, two and so on."""
    reached, index = [position], words.index_at(position)
    # "What is a timer?" and "I set a timer" are each one small word from a request.
    if not (_DEFINITION.fullmatch(words.said) or _NARRATION.match(words.said, position)):
        for start, end in pairwise(words.starts[index : index + MAX_SKIPPED + 1]):
            if words.said[start : end - 1] not in SMALL_WORDS:
                break
            reached.append(end)
    return reached
