"""Lexical cues for turn-taking. The word lists are English, except for fillers and stop commands."""

import re
import unicodedata
from difflib import SequenceMatcher

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_FILLER = re.compile(r"m*h+m+|m+h*|u+h+m*|u+m+|[aoe]+h+|e+rm*|hu+h|a?(?:ha)+h?|ahem|ugh|cough|[мх]м+|угу|ага")
_BACKCHANNEL = re.compile(r"yeah|yes|y[eu]p|ok(?:ay)?|(?:al)?right|all|sure|i|see|cool|nice|wow|good")
_STOP = re.compile(
    r"(?:(?:okay|ok|no|oh|please|now|thanks|thank you) )*"
    r"(?:(?:stop(?: it| talking)?|(?:be )?quiet|shut up|(?:that's )?enough|hush|wait|hold on|hang on|"
    r"stopp|halt|arrête|basta|стоп|хватит) )+"
    r"(?:(?:please|now|thanks|thank you) )*"
)
_NEVER_LAST = re.compile(r"an?|the|my|y?our|their|and|or|but|because|if|than|whether|very|i(?:'\w+)?|u[mh]")
_SELDOM_LAST = re.compile(r"to|of|for|with|from|at|about|into|by|as")
_QUESTION_WORD = re.compile(r"wh(?:at|en|ere|ich|o|y)(?:'s)?|how")
_SMALL_WORD = re.compile(r"^(?:An?|The|Is|Are|Was|Were|Do|Does|Did|Can|My|In|On|Of|To|Many|Much|Time)\b")
_NEGATION = re.compile(r"\b(?:not|never)\b|n['’]t\b")
_NEVER_MIND = re.compile(r"(?:never ?mind|forget (?:it|that)|cancel)\W*", re.IGNORECASE)
_MIN_QUESTION_WORDS = 3
_MIN_WAKE_SIMILARITY = 0.8
_MAX_WORDS_BEFORE_WAKE = 2
_MIN_ECHO_SIMILARITY = 0.8
_MIN_ECHO_WORDS = 2


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))


def content_words(text: str, *, assent_counts: bool) -> list[str]:
    """Returns the text's words without fillers such as “mm-hm”.

    Unless `assent_counts`, a text of nothing but backchannels such as “yeah” and “right” has none.
    """
    words = [word for word in words_of(text) if not _FILLER.fullmatch(word)]
    return words if assent_counts or not all(map(_BACKCHANNEL.fullmatch, words)) else []


def is_stop_command(text: str) -> bool:
    """Whether the text only asks the assistant to stop talking."""
    return bool(_STOP.fullmatch("".join(f"{word} " for word in words_of(text))))


def is_part_of_reply(text: str, reply: str) -> bool:
    """Whether the text is a stretch of the reply, give or take a misrecognised word."""
    words, reply_words = words_of(text), words_of(reply)
    if len(words) < _MIN_ECHO_WORDS:  # "Paris?" is as likely a person
        return False
    stretches = (
        reply_words[start : start + len(words)] for start, word in enumerate(reply_words) if word in words[:2]
    )
    return any(_similarity(words, stretch) >= _MIN_ECHO_SIMILARITY for stretch in stretches)


def ends_mid_sentence(text: str) -> bool:
    """Whether the text's last word calls for more. A question may end on a preposition."""
    last = "".join(words_of(text)[-1:])
    return bool(_NEVER_LAST.fullmatch(last) or (_SELDOM_LAST.fullmatch(last) and not text.endswith("?")))


def is_lone_question_word(text: str) -> bool:
    """Whether the text is a lone “What?” or the like, which is seldom the whole of a question."""
    return bool(_QUESTION_WORD.fullmatch(" ".join(words_of(text))))


def joined(first: str, second: str) -> str:
    """Joins two parts of one request, which a recogniser has written as two sentences."""
    if not (first and second):
        return first or second
    if ends_mid_sentence(first) or is_lone_question_word(first):
        return f"{first.rstrip('.…?')} {_SMALL_WORD.sub(lambda word: word[0].lower(), second)}"
    return f"{first.rstrip('.…')} {second}"


def standalone_continuation(first: str, whole: str) -> str:
    """Returns the words of a joined request that follow its first part, if they can stand alone, or else "".

    They can after a whole question, or if they call it off. “Please don't” must still negate the rest.
    """
    added = " ".join(whole.split()[len(first.split()) :]) if first else ""
    is_question = first.endswith("?") and len(words_of(first)) >= _MIN_QUESTION_WORDS
    is_whole_question = is_question and not (ends_mid_sentence(first) or _NEGATION.search(first))
    return added if is_whole_question or is_stop_command(added) or _NEVER_MIND.fullmatch(added) else ""


def after_wake_phrase(text: str, phrase: str) -> str | None:
    """Returns what follows the phrase, or None if the text does not begin with it. Spelling may differ."""
    found, wanted = list(_WORD.finditer(text)), words_of(phrase)
    similarity, _, end = max(
        (
            (_similarity([word[0] for word in found[start:stop]], wanted), -stop, found[stop - 1].end())
            for start in range(_MAX_WORDS_BEFORE_WAKE + 1)
            for stop in range(start + 1, min(start + len(wanted) + 1, len(found)) + 1)
        ),
        default=(0.0, 0, 0),
    )
    if similarity < _MIN_WAKE_SIMILARITY:
        return _after_unspaced(text, phrase)
    rest = re.sub(r"^[\s,.!?;:…—，、。-]+", "", text[end:])
    return rest[:1].upper() + rest[1:]


def lacks_wake_phrase(phrase: str, text: str) -> bool:
    """Whether a text in which the phrase was not found is already too long to begin with it."""
    return len(words_of(text)) > len(words_of(phrase)) + _MAX_WORDS_BEFORE_WAKE + 1


def _after_unspaced(text: str, phrase: str) -> str | None:
    """Returns what follows a Chinese or Japanese phrase, which no space follows."""
    if phrase and unicodedata.east_asian_width(phrase[-1]) == "W" and text.startswith(phrase):
        return text.removeprefix(phrase).lstrip(" ,，、。")
    return None


def _similarity(some: list[str], others: list[str]) -> float:
    return SequenceMatcher(None, _letters(some), _letters(others), autojunk=False).ratio()


def _letters(words: list[str]) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", "".join(words).casefold())))
