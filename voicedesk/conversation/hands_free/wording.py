"""What the words say about whose turn it is. The lists are English, but for the sounds and the stops."""

import re
import unicodedata
from difflib import SequenceMatcher

_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
_SOUND = re.compile(r"m*h+m+|m+h*|u+h+m*|u+m+|[aoe]+h+|e+rm*|hu+h|a?(?:ha)+h?|ahem|ugh|cough|[мх]м+|угу|ага")
_ASSENT = re.compile(r"yeah|yes|y[eu]p|ok(?:ay)?|(?:al)?right|all|sure|i|see|cool|nice|wow|good")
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
_SHORTEST_QUESTION_WORDS = 3
_LEAST_WAKE_LIKENESS = 0.8
_MOST_WORDS_BEFORE_WAKE = 2
_LEAST_ECHO_LIKENESS = 0.8
_SHORTEST_ECHO_WORDS = 2


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))


def content_of(text: str, *, assent_counts: bool) -> list[str]:
    """Its words, less sounds such as “mm-hm”, and less “yeah” and “right” where they only mean “go on”."""
    words = [word for word in words_of(text) if not _SOUND.fullmatch(word)]
    return words if assent_counts or not all(map(_ASSENT.fullmatch, words)) else []


def only_asks_for_quiet(text: str) -> bool:
    return bool(_STOP.fullmatch("".join(f"{word} " for word in words_of(text))))


def repeats(text: str, reply: str) -> bool:
    """Whether it is a stretch of the reply, give or take a misheard word."""
    heard, said = words_of(text), words_of(reply)
    if len(heard) < _SHORTEST_ECHO_WORDS:  # "Paris?" is as likely a person
        return False
    stretches = (said[start : start + len(heard)] for start, word in enumerate(said) if word in heard[:2])
    return any(_likeness(heard, stretch) >= _LEAST_ECHO_LIKENESS for stretch in stretches)


def breaks_off(text: str) -> bool:
    """Whether its last word promises more. A question may end on a preposition."""
    last = "".join(words_of(text)[-1:])
    return bool(_NEVER_LAST.fullmatch(last) or (_SELDOM_LAST.fullmatch(last) and not text.endswith("?")))


def only_opens_question(text: str) -> bool:
    """Whether it is a lone “What?” or the like, which is seldom the whole of a question."""
    return bool(_QUESTION_WORD.fullmatch(" ".join(words_of(text))))


def joined(first: str, second: str) -> str:
    """One request of two parts, although a recogniser writes each as if it were a sentence."""
    if not (first and second):
        return first or second
    if breaks_off(first) or only_opens_question(first):
        return f"{first.rstrip('.…?')} {_SMALL_WORD.sub(lambda word: word[0].lower(), second)}"
    return f"{first.rstrip('.…')} {second}"


def added_to(first: str, whole: str) -> str:
    """The words of a joined request that follow its first part, if they can be taken without it.

    That is so after a whole question, or if they call it off. “Please don't” must keep its hold on the rest.
    """
    added = " ".join(whole.split()[len(first.split()) :]) if first else ""
    is_question = first.endswith("?") and len(words_of(first)) >= _SHORTEST_QUESTION_WORDS
    is_whole_question = is_question and not (breaks_off(first) or _NEGATION.search(first))
    return added if is_whole_question or only_asks_for_quiet(added) or _NEVER_MIND.fullmatch(added) else ""


def after_wake_phrase(text: str, phrase: str) -> str | None:
    """What follows the phrase, or None if the text does not begin with it. Spelling may differ a little."""
    found, wanted = list(_WORD.finditer(text)), words_of(phrase)
    likeness, _, end = max(
        (
            (_likeness([word[0] for word in found[start:stop]], wanted), -stop, found[stop - 1].end())
            for start in range(_MOST_WORDS_BEFORE_WAKE + 1)
            for stop in range(start + 1, min(start + len(wanted) + 1, len(found)) + 1)
        ),
        default=(0.0, 0, 0),
    )
    if likeness < _LEAST_WAKE_LIKENESS:
        return _after_unspaced(text, phrase)
    rest = re.sub(r"^[\s,.!?;:…—，、。-]+", "", text[end:])
    return rest[:1].upper() + rest[1:]


def is_too_late_for(phrase: str, text: str) -> bool:
    return len(words_of(text)) > len(words_of(phrase)) + _MOST_WORDS_BEFORE_WAKE + 1


def _after_unspaced(text: str, phrase: str) -> str | None:
    """Chinese and Japanese put no space after the phrase."""
    if phrase and unicodedata.east_asian_width(phrase[-1]) == "W" and text.startswith(phrase):
        return text.removeprefix(phrase).lstrip(" ,，、。")
    return None


def _likeness(some: list[str], others: list[str]) -> float:
    return SequenceMatcher(None, _letters(some), _letters(others), autojunk=False).ratio()


def _letters(words: list[str]) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", "".join(words).casefold())))
