"""An extractive summary: the sentences with a text's topics, sums, dates and demands."""

import math
import re

from voicedesk.documents.search import DATE, MONEY, Index

_CONSEQUENCE = re.compile(
    r"(?i)\b(?:must|need to|have to|required?|due|unless|if you|should you|please|regret|unfortunately|owe"
    r"|(?:will|shall|has|have)(?: not)? be(?:en)?|decided|agreed|approved|declined|cancell?ed|action"
    r"|(?:i|we|he|she|you)(?: will|'ll)|let's|writing to)\b"
)
_COURTESY = re.compile(
    r"(?i)^(?:dear|thanks?|yours|kind regards|sincerely|hello|hi|good \w+ing)\b|\bhesitate\b"
)
_FEW_TERMS = 4
_MAX_CANDIDATES = 200


def key_sentences(index: Index, count: int) -> list[int]:
    """Returns the indices of up to `count` sentences, in the text's order."""
    candidates = sorted(range(len(index.terms)), key=lambda number: -_score(index, number, set()))
    candidates, chosen, covered = candidates[:_MAX_CANDIDATES], list[int](), set[str]()
    while candidates and len(chosen) < count:
        best = max(candidates, key=lambda number: _score(index, number, covered))
        if chosen and not _score(index, best, covered):
            break
        candidates.remove(best)
        chosen.append(best)
        covered |= index.terms[best]
    return sorted(chosen)


def _score(index: Index, number: int, covered: set[str]) -> float:
    """Scores what a sentence adds to those that hold the `covered` terms."""
    text, terms = index.document[index.document.sentences[number]], index.terms[number]
    has_money = bool(MONEY.search(text))
    is_prose = text.rstrip("\"'”’)").endswith((".", "!", "。")) and len(terms) > 1
    if not (is_prose or has_money) or (_COURTESY.search(text) and not has_money):
        return 0
    fresh = terms - covered
    topical = sum(math.log1p(index.count(term)) * index.rarity(term) for term in fresh)
    most = math.log1p(len(index.terms)) ** 2 / 4  # about what the best term can give
    cues = has_money + 0.7 * bool(DATE.search(text)) + 0.7 * bool(_CONSEQUENCE.search(text))
    is_early = 1 / (2 + number)
    weight = min(1, len(terms) / _FEW_TERMS) * len(fresh) / max(len(terms), 1)
    return weight * (topical / most / max(len(terms), _FEW_TERMS) + cues + is_early)
