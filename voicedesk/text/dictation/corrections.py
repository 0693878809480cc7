"""Self-corrections: "no wait, I mean…" and "scratch that"."""

import re

from voicedesk.text.dictation.alignment import align, kind_of
from voicedesk.text.dictation.tokens import (
    DETERMINERS,
    PREPOSITIONS,
    Token,
    at,
    is_clause,
    is_question,
    keys,
    sentence_from,
    sentence_to,
    word_set,
)

_MEAN = r"(?:i meant?(?: to say)?|make (?:that|it))"
_SCRATCH = re.compile(r"(?:(?:oh|no|wait|actually|sorry) )*(?:scratch|strike) that(?: i mean)?(?= |$)")
_CLEAR_CUE = re.compile(
    rf"(?:(?:oh|actually|sorry) )?(?:(?:no (?:wait|weight)|wait no)(?: sorry| actually)?(?: {_MEAN})?"
    r"|(?:no|wait|sorry|oops)(?: sorry)? i meant?(?: to say)?(?! to\b)|(?:no|actually|sorry) make that)(?= )"
)
# These are ordinary words too, so they count only between two things of one kind, such as two weekdays.
_FAINT_CUE = re.compile(
    rf"(?:(?:no|actually|sorry) )*(?:{_MEAN}|or rather|correction|sorry|actually|no)(?= )"
)
_MAX_CUE_WORDS, _MAX_FRAGMENT_WORDS, _MAX_PHRASE_WORDS = 9, 3, 5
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
    found = _SCRATCH.match(ahead) or _CLEAR_CUE.match(ahead) or _FAINT_CUE.match(ahead)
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
        span = None if _is_about_waiting(last, cue_end, repair) else align(said, repair, may_guess=True)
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
        return align(said, repair, may_guess=len(repair) == 1)
    starts = [index for index in range(len(said)) if keys(said[index : index + 2]) == keys(repair[:2])]
    return range(starts[-1], len(said)) if starts else None


def _like_for_like(said: list[Token], repair: list[Token], cue: str) -> range | None:
    """Returns what a faint cue corrects: the last thing said, if the repair is another of its kind."""
    span = align(said, repair, may_guess=False)
    if not span or (said[-1].runs_on and " " not in cue) or (said[-1].mark == "?" and cue == "no"):
        return None
    old = said[span.start :]
    changed = [(one, other) for one, other in zip(old, repair, strict=False) if one.key != other.key]
    if not changed or is_clause(repair[: len(old) + 1]) or is_clause(old):
        return None
    is_restated = old[0].key == repair[0].key and old[0].key in DETERMINERS | PREPOSITIONS
    if " " in cue and is_restated and len(repair) <= _MAX_PHRASE_WORDS and not is_clause(repair):
        return span
    kind = kind_of(changed[0][0])
    if "mean" in cue and len(changed) == 1 and len(old) == len(repair):
        return (
            span
            if kind == kind_of(changed[0][1]) and changed[0][0].tag[:2] == changed[0][1].tag[:2]
            else None
        )
    is_alike = kind and kind == kind_of(changed[0][1]) and (kind != "name" or "mean" in cue)
    return span if is_alike and (span.stop == len(said) or " " in cue) else None


def _replace(kept: list[Token], said: list[Token], repair: list[Token], span: range) -> int:
    """Takes the span out of `kept`. Returns how many words of the repair it has put in already."""
    tail, asks = said[span.stop :], said[-1].mark == "?" and is_question(said)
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
