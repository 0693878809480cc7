"""Self-corrections: "no wait, I mean…" and "scratch that"."""

import re

from voicedesk.text.dictation.alignment import align, is_alike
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
    word_set,
)

_MEAN = r"(?:i meant?(?: to say)?(?! to\b)|make that)"
_APOLOGY = r"(?:(?:or|oh|no|nope|wait|actually|(?:i'm )?sorry|oops) )"
_SCRATCH = re.compile(rf"{_APOLOGY}*(?:scratch|strike) that(?: {_MEAN})?(?= |$)")
_CLEAR_CUE = re.compile(
    rf"{_APOLOGY}*(?:(?:no (?:wait|weight)|wait no)(?: no| sorry| actually)*(?: {_MEAN}| make it)?"
    rf"|(?:no|nope|wait|sorry|oops|actually) {_MEAN}|i meant to say(?! that\b))(?= )"
)
# These open an aside too, so they count only where the next words stand in for the last.
_MEANING_CUE = re.compile(r"(?:or |oh )?i meant?(?! (?:to|it|that|by|well|no)\b)(?= )")
# These are ordinary words, so they count only between two things of one kind, such as two weekdays.
_FAINT_CUE = re.compile(rf"{_APOLOGY}*(?:make (?:that|it)|rather|correction|sorry|actually|no|oops)(?= )")
_CUES = (_SCRATCH, _CLEAR_CUE, _MEANING_CUE, _FAINT_CUE)
_MAX_CUE_WORDS, _MAX_FRAGMENT_WORDS = 9, 3

_BEFORE_MEANING = word_set("what that this which whom who and but if when because as do did not know")
_BEFORE_NO_WAIT = word_set("is was be there's with had have has almost virtually and said say")
_AFTER_NO_WAIT = re.compile(
    r"(?:for (?:me|us|him|her|them|it)|until|till|times?|list|here|up|a (?:min|sec|mom))"
)
_BEFORE_VERB = word_set("to not never don't can't won't didn't you i we they and please just")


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
    ahead = keys(tokens[index : index + _MAX_CUE_WORDS])
    found = next(filter(None, (cue.match(ahead) for cue in _CUES)), None)
    if not found:
        return 0
    length = len(found[0].split())
    cue_end, said = tokens[index + length - 1], sentence_to(kept, len(kept))
    repair = [] if "\n" in cue_end.gap else sentence_from(tokens, index + length)
    last = at(said, len(said) - 1)
    if found.re is _SCRATCH:
        if _is_scratching_something(last, cue_end, repair):
            return 0
        if not (span := _scratched_part(said, repair)):
            del kept[len(kept) - len(said) :]
            if kept and "\n" in cue_end.gap:
                kept[-1].gap = cue_end.gap
            return length
    elif not (said and repair) or "\n" in last.gap:
        return 0
    elif found.re is _CLEAR_CUE:
        span = None if _is_about_waiting(last, cue_end, repair) else align(said, repair).span
    elif found.re is _MEANING_CUE:
        span = _restated(said, repair)
    else:
        span = _like_for_like(said, repair, found[0])
    return length + _replace(kept, said, repair, span) if span else 0


def _is_scratching_something(last: Token, cue_end: Token, repair: list[Token]) -> bool:
    if last.runs_on and (last.key in _BEFORE_VERB or last.key in DETERMINERS or last.tag == "MD"):
        return True
    following = at(repair, 0)
    is_object = following.tag in ("NN", "") or following.key in ("off", "out", "one", "from", "was", "is")
    return cue_end.runs_on and cue_end.key == "that" and following.word.islower() and is_object


def _is_about_waiting(last: Token, cue_end: Token, repair: list[Token]) -> bool:
    is_noun = last.runs_on and last.key in _BEFORE_NO_WAIT
    is_verb = cue_end.runs_on and _AFTER_NO_WAIT.match(keys(repair))
    return cue_end.key == "weight" or (cue_end.key == "wait" and bool(is_noun or is_verb))


def _scratched_part(said: list[Token], repair: list[Token]) -> range | None:
    """Returns the part of the sentence that the next words say again, or None if all of it goes."""
    if not (said and repair) or "\n" in said[-1].gap:
        return None
    if len(repair) <= _MAX_FRAGMENT_WORDS and not is_clause(repair) and not repair[0].tag.startswith("VB"):
        found = align(said, repair)
        return found.span if found.is_anchored or len(repair) == 1 else None
    starts = [index for index in range(len(said)) if keys(said[index : index + 2]) == keys(repair[:2])]
    return range(starts[-1], len(said)) if starts else None


def _restated(said: list[Token], repair: list[Token]) -> range | None:
    """Returns what a bare "I mean" corrects. It corrects nothing in "It is late, I mean, we could wait"."""
    if (said[-1].runs_on and said[-1].key in _BEFORE_MEANING) or repair[0].is_subject:
        return None
    found = align(said, repair)
    if said[-1].ends_sentence:
        is_repair = found.is_anchored and not is_clause(repair)
    elif found.new[0].kind == "question":
        is_repair = found.old[0].kind == "question"
    else:
        is_repair = found.is_parallel and not (_is_statement(said) and is_clause(repair))
    return found.span if is_repair else None


def _is_statement(tokens: list[Token]) -> bool:
    return is_clause(tokens) and not is_question(tokens)


def _like_for_like(said: list[Token], repair: list[Token], cue: str) -> range | None:
    """Returns what a faint cue corrects: the last thing said, if the repair is another of its kind."""
    is_one_word = " " not in cue
    if is_one_word and (said[-1].runs_on or (said[-1].mark == "?" and cue == "no")):
        return None
    found = align(said, repair)
    old, ends_said = said[found.span.start :], found.span.stop == len(said)
    if is_clause(old) or is_clause(repair[: len(old) + 1]) or (is_one_word and not ends_said):
        return None
    changed = next(((a, b) for a, b in zip(found.old, found.new, strict=False) if a.key != b.key), None)
    is_repair = changed and is_alike(*changed) and not (is_one_word and changed[0].kind == "name")
    return found.span if is_repair else None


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
