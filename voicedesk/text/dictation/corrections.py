"""Self-corrections: "no wait, I mean…" and "scratch that". In doubt, every word stays."""

from voicedesk.text.dictation.alignment import Alignment, align, is_alike
from voicedesk.text.dictation.cues import Cue, Strength, cue_at
from voicedesk.text.dictation.tokens import (
    AUXILIARIES,
    DETERMINERS,
    Token,
    at,
    is_clause,
    is_question,
    keys,
    sentence_from,
    sentence_to,
)

_MAX_FRAGMENT_WORDS = 3


def apply_corrections(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    index = 0
    while index < len(tokens):
        if length := _correct(kept, tokens, index):
            index += length
        else:
            kept.append(tokens[index])
            index += 1
    return kept


def _correct(kept: list[Token], tokens: list[Token], index: int) -> int:
    """Applies a correction that begins at this index to `kept`. Returns how many tokens it used."""
    last = at(kept, len(kept) - 1)
    if not (cue := cue_at(tokens, index, last)):
        return 0
    length, gap, said = len(cue.words), cue.words[-1].gap, sentence_to(kept, len(kept))
    repair = [] if "\n" in gap else sentence_from(tokens, index + length)
    if said and repair and "\n" not in last.gap and (span := _replaced(cue, said, repair)):
        return length + _replace(kept, said, repair, span)
    # With no pause on either side, it may be "the rail strike that ruined it".
    if cue.strength is not Strength.SCRATCH or (repair and not cue.is_set_off):
        return 0
    del kept[len(kept) - len(said) :]
    if kept and "\n" in gap:
        kept[-1].gap = gap
    return length


def _replaced(cue: Cue, said: list[Token], repair: list[Token]) -> range | None:
    """Returns the indices of the words in `said` that the repair replaces, if it is a repair."""
    found = align(said, repair)
    match cue.strength:
        case Strength.SCRATCH:
            return _scratched_part(found, said, repair, is_set_off=cue.is_set_off)
        case Strength.CERTAIN:
            is_noun = cue.words[-1].key == "wait" and cue.words[-1].runs_on  # "no wait at security"
            is_repair = found.is_anchored or not (is_noun and found.new[0].parts[0] == "preposition")
        case Strength.LIKELY:
            is_repair = _is_restated(found, said, repair, has_apology=cue.words[0].key != "i")
        case Strength.FAINT:
            is_repair = _is_like_for_like(found, said, repair, is_one_word=len(cue.words) == 1)
    return found.span if is_repair else None


def _scratched_part(
    found: Alignment, said: list[Token], repair: list[Token], *, is_set_off: bool
) -> range | None:
    """Returns the part of the sentence that the next words say again, or None if all of it goes."""
    if len(repair) <= _MAX_FRAGMENT_WORDS and not is_clause(repair) and not repair[0].tag.startswith("VB"):
        return found.span if found.is_anchored or (is_set_off and len(repair) == 1) else None
    starts = [index for index in range(len(said)) if keys(said[index : index + 2]) == keys(repair[:2])]
    return range(starts[-1], len(said)) if starts else None


def _is_restated(found: Alignment, said: list[Token], repair: list[Token], *, has_apology: bool) -> bool:
    """Whether "I mean" corrects. It does not in "It is late, I mean, we could wait", or "By them I mean"."""
    if keys(said[:3]).startswith(("by ", "when i say")) and not has_apology:
        return False
    if repair[0].is_subject:
        return has_apology and found.old[0].key == found.new[0].key and not said[-1].ends_sentence
    if found.new[0].kind == "question":
        return found.old[0].kind == "question" and (has_apology or not said[-1].ends_sentence)
    if said[-1].ends_sentence and not has_apology:
        return found.is_anchored and not is_clause(repair)
    if has_apology and not (said[-1].ends_sentence or is_clause(repair) or found.new[0].parts[0] == "adverb"):
        return True
    is_second_statement = is_clause(said) and not is_question(said) and is_clause(repair)
    return (has_apology and found.is_anchored) or (found.is_parallel and not is_second_statement)


def _is_like_for_like(found: Alignment, said: list[Token], repair: list[Token], *, is_one_word: bool) -> bool:
    """Whether the repair swaps the last thing said for another of its kind."""
    old, added = said[found.span.start :], found.new[len(found.old) :]
    if is_clause(old) or is_clause(repair[: len(old) + 1]) or (is_one_word and found.span.stop < len(said)):
        return False
    if added and (added[0].parts[0] in ("noun", "adverb") or added[0].key == "as"):
        return False  # "at six, sorry, five minutes late", "Monday, actually Tuesday too"
    changed = next(((a, b) for a, b in zip(found.old, found.new, strict=False) if a.key != b.key), None)
    return bool(changed and is_alike(*changed) and not (is_one_word and changed[0].kind == "name"))


def _is_inverted(tokens: list[Token]) -> bool:
    """Whether the verb comes before its subject, as in "Can Anna come", but not "Will can come"."""
    subject = at(tokens, 1)
    is_subject = subject.is_subject or subject.key in DETERMINERS or subject.word.istitle()
    return tokens[0].key in AUXILIARIES and is_subject


def _replace(kept: list[Token], said: list[Token], repair: list[Token], span: range) -> int:
    """Takes the span out of `kept`. Returns how many words of the repair it has put in already."""
    tail, opening = said[span.stop :], [*said[: span.start], *repair]
    asks = is_question(opening) and (said[-1].mark == "?" or (said[-1].mark != "." and _is_inverted(opening)))
    del kept[len(kept) - len(said) + span.start :]
    if span.start and not said[span.start].word.istitle():
        repair[0].lower()
    if asks and not repair[-1].is_spoken:
        repair[-1].mark = "?"
    if tail:
        tail[-1].mark, tail[-1].gap, tail[-1].is_spoken = (
            repair[-1].mark,
            repair[-1].gap,
            repair[-1].is_spoken,
        )
        repair[-1].mark, repair[-1].gap = "", " "
        kept += [*repair, *tail]
        return len(repair)
    closing = at(repair, len(span) - 1)
    if closing.mark == "," and not closing.is_spoken and at(repair, len(span)).tag in ("IN", "TO"):
        closing.mark = ""  # it only set the repair off
    return 0
