"""Telling a command from the same words in their ordinary sense, as in "the trial period"."""

import re
from collections.abc import Sequence

from voicedesk.text.dictation.tokens import (
    AUXILIARIES,
    DEMONSTRATIVES,
    DETERMINERS,
    PREPOSITIONS,
    Token,
    at,
    keys,
    word_set,
)

_NAMING = word_set("word words phrase called missing extra trailing stray")
_COMPOUND_AFTER = {
    "period": re.compile(
        r"\b(?:trial|notice|grace|waiting|cooling[ -]off|probation(?:ary)?|billing|warranty|transition(?:al)?"
        r"|reporting|accounting|incubation|gestation|recovery|refractory|menstrual|rental|retention|vesting"
        r"|enrol?lment|consultation|qualifying|settlement|\w+-(?:day|week|month|year|hour|minute)"
        r"|(?:the|an?|this|that|each|per|next|last) (?:\w+ )?(?:pay|rest|exam|lease|return|refund)"
        r"|(?:the|an?|this|that|same|short|long|given|what|which) time"
        r"|an? (?:\w+ ){1,2}(?:day|week|month|year|hour|minute)(?<!good day)(?<!nice day)(?<!great day)"
        r"|(?:in|during|for|after|before|until) (?:first|second|third|fourth|fifth|sixth|last)"
        r"|(?:during|throughout|within) (?:the|an?|this|that)(?: \w+){0,2}"
        r"|(?:in|over|from|of) (?:this|that)|(?:in|over|for|from|on|with) (?:the|that) same"
        r"|(?:over|in|of|through|after|before|until|extend(?:ed)?|ends?) (?:the|an?|this|that)"
        r" (?:\w+ )?(?:christmas|easter|holiday|festive|summer|winter|peak|loan|tax|test(?:ing)?|review|study"
        r"|comment|application|registration|training|contract|subscription|(?:re)?payment|financial|election)"
        r"|(?:on|got|had|missed|started|getting) her|next)$"
    ),
    "comma": re.compile(r"\b(?:oxford|serial|inverted|decimal)$"),
    "colon": re.compile(r"\b(?:sigmoid|ascending|descending|transverse|spastic|irritable|(?:of|in|on) her)$"),
    "question mark": re.compile(r"^(?:good|great|quick|nice|fair|interesting|excellent)$"),
    "dash": re.compile(r"\b(?:met(?:re|er)|yard|mad|gotta|em|en)$"),
    "new line": re.compile(r"\b(?:brand|whole|entirely|completely)$"),
}
_COMPOUND_BEFORE = {
    "period": word_set(
        "drama dramas piece pieces costume costumes pain pains cramps furniture features ends starts begins"
        " lasts runs expires covers closes finishes"
    ),
    "comma": word_set("splice splices separated delimited key usage"),
    "colon": word_set("cancer cancers surgery polyps cleanse screening health cells"),
    "dash": word_set("off out over across into through cam camera board"),
    "at sign": word_set("up in out off on language"),
    "new line": word_set("manager managers cinema character characters item items"),
}
_DEGREES = word_set("very really more most less fairly")
_WHOLE_NOUN_PHRASE = re.compile(
    r"an? (?:little|few)(?: more)?|\S+ (?:very )?(?:best|same|other|latter|most|more)"
)
_VERBS_TOO = ("dash", "slash")
_DETERMINED = ("DT", "PRP$", "PRP", "EX")


def is_literal(name: str, before: Sequence[Token], said: Sequence[Token], after: Sequence[Token]) -> bool:
    """Whether the words `said`, which name a command, are meant as words. A few on each side decide."""
    last, following = before[-1], at(after, 0)
    phrase = _unbroken(before)
    # Before a line break, or between two words, a command is likelier than "the brief period".
    is_placed = keys(after[:2]) in ("new line", "new paragraph") or (name == "hyphen" and said[-1].runs_on)
    if phrase and (_is_determined(phrase[-1:] if is_placed else phrase) or last.key in _NAMING):
        return True
    if name == "period" and last.runs_on and (last.key in ("what", "which") or said[-1].mark == "?"):
        return True
    # A full stop's name is not said as a question, so there a comma before it does not count.
    words = keys(before if said[-1].mark == "?" else phrase)
    if name in _COMPOUND_AFTER and _COMPOUND_AFTER[name].search(words):
        return True
    if said[-1].runs_on and following.word and _is_used_by(name, last, after):
        return True
    if name in _VERBS_TOO:
        return not _parts_words(name, last, following)
    return name == "colon" and last.runs_on and last.key in PREPOSITIONS - {"to", "from"} | {"dear", "hi"}


def _unbroken(before: Sequence[Token]) -> Sequence[Token]:
    """Returns the last words, back to any punctuation."""
    return before[max((count for count, each in enumerate(before, 1) if not each.runs_on), default=0) :]


def _is_determined(phrase: Sequence[Token]) -> bool:
    """Whether the words end with a determiner and any adjectives, and so still lack their noun."""
    for index in reversed(range(len(phrase))):
        token = phrase[index]
        if token.key == "no" or (token.word == "A" and index):  # "I said no", "plan A"
            return False
        if token.key == "each" and _is_amount(at(phrase, index - 1)):  # "£10 each"
            return False
        if token.key in DETERMINERS or (token.key.endswith("'s") and token.tag.startswith("NN")):
            return not _WHOLE_NOUN_PHRASE.fullmatch(keys(phrase[index:]))
        is_era = re.fullmatch(r"[A-Z]\w+(?:ian|ic|al|an)", token.word) and not token.tag.startswith("NN")
        is_graded = at(phrase, index - 1).key in _DEGREES and token.tag in ("VBN", "VBD", "VBG")
        if not (token.tag.startswith("JJ") or token.key in _DEGREES or is_graded or is_era):
            return False
    return False


def _is_amount(token: Token) -> bool:
    return token.tag in ("NNS", "CD") or token.word[-1:].isdigit()


def _is_used_by(name: str, last: Token, after: Sequence[Token]) -> bool:
    """Whether the next words carry on a phrase in which the command's name is a noun."""
    following, second = after[0], at(after, 1)
    if following.key in _COMPOUND_BEFORE.get(name, ()) or (following.key == "of" and second.key != "course"):
        return name != "comma" or following.key != "of"
    if name in ("comma", "hyphen", "ampersand") or last.mark:
        return False
    is_question = following.key in AUXILIARIES and (second.tag in _DETERMINED or second.word.istitle())
    is_predicate = following.tag in ("VBZ", "VBD", "MD") and following.word.islower() and not is_question
    if name == "period":
        return (
            is_predicate
            or following.word in PREPOSITIONS
            or following.word in ("and", "or", "when", "where", "which")
        )
    is_object = last.tag in ("VBD", "VBN") and following.tag == "NN" and following.word.islower()
    if name == "new line" and is_object:  # "they ordered new line equipment"
        return True
    is_pointed_at = last.key in DEMONSTRATIVES
    return (is_pointed_at or not last.word) and (is_predicate or following.word in PREPOSITIONS)


def _parts_words(name: str, last: Token, following: Token) -> bool:
    """Whether "dash" or "slash" stands between two words as a sign, and is no verb."""
    if not (last.word and following.word):
        return False
    if name == "slash":
        is_alike = last.tag[:2] == following.tag[:2] and last.tag != "NNS"
        return is_alike or "." in last.word or last.gap == "/" or following.key in ("no", "or", "her", "she")
    needs_verb = last.tag in ("MD", "TO", "CC") or last.is_subject or last.key in ("just", "better", "let's")
    return bool(last.mark) or not (needs_verb or following.key in PREPOSITIONS)
