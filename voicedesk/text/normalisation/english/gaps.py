"""Scoring the gaps between words as phrase boundaries, in a sentence that has no punctuation yet."""

from voicedesk.text.normalisation.english.names import TITLES
from voicedesk.text.normalisation.words import Gap


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_DETERMINERS = _set("a an the my your his its our their every each")
_CONJUNCTIONS = _set(
    "and but or nor because although though while whereas if unless when whenever where until "
    "which who whom whose that what how why whether"
)
_PREPOSITIONS = _set(
    "about above across after against along among around as at before behind below between beyond by "
    "despite during for from in including inside into like near on onto over since than through "
    "throughout to toward towards under upon using versus via with within without"
)
_AUXILIARIES = _set(
    "am is are was were has have had do does did can could will would shall should may might must "
    "isn't aren't wasn't weren't hasn't haven't don't doesn't didn't can't cannot won't wouldn't shouldn't"
)
_SUBJECTS = _set("i he she we they i'm i'll i'd i've you're you'll we're they're it's that's there's here's")
_MODIFIERS = _set("of be been being not no very so too more most quite such some any many much also just")
_NUMBERS = _set(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand "
    "million billion trillion"
)

_NEVER_LAST = _DETERMINERS | {title.lower() for title in TITLES.values()}
_POOR_LAST = _CONJUNCTIONS | _PREPOSITIONS | _AUXILIARIES | _SUBJECTS | _MODIFIERS
_GAP_BEFORE = {
    **dict.fromkeys(_DETERMINERS | _SUBJECTS | {"of"}, Gap.WEAK_BOUNDARY),
    **dict.fromkeys(_PREPOSITIONS | _AUXILIARIES, Gap.BOUNDARY),
    **dict.fromkeys(_CONJUNCTIONS, Gap.STRONG_BOUNDARY),
}


def score_gap(before: str, after: str) -> Gap:
    """Returns how good a phrase boundary the gap between these two words is."""
    last, first = _bare(before), _bare(after)
    is_initial = len(before) == 1 and before.isupper() and before != "I"
    if last in _NEVER_LAST or is_initial or before.endswith(","):
        return Gap.NEVER
    if last.rpartition("-")[2] in _NUMBERS and (first in ("to", "and") or first not in _GAP_BEFORE):
        return Gap.NEVER  # "five | miles", "five | to ten"
    if last in _POOR_LAST or (before.istitle() and after.istitle() and first != "i"):
        return Gap.POOR
    return _GAP_BEFORE.get(first, Gap.PLAIN)


def _bare(word: str) -> str:
    return word.lower().replace("’", "'").rstrip(".,;:!?")
