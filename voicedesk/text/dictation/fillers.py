"""Removing hesitations and stutters."""

import re

from voicedesk.text.dictation.tokens import AUXILIARIES, DETERMINERS, PREPOSITIONS, Token, at, word_set

HESITATION = re.compile(r"[Uu]+(?:h+m*|m+|l)|[Ee](?:r|r+m+|h+m+)|[Hh]m+|[Mm]mm+|[Uu]rm|URM")
_STUTTERED = word_set("the a an i i'm i'll i've we they he she and but my our your of with")
_OPENERS = word_set("well yes yeah no okay ok however actually anyway also hi hello thanks sorry first")
_RUN_ON = {("thanks", "for"), ("sorry", "for"), ("sorry", "about"), ("sorry", "to"), ("first", "of")}
_COMMA_BEFORE = word_set("but so which although though please")
_AFTER_EXCLAMATION = word_set("so my dear no yes well god how what")
_LIST_WORDS = 3  # within which the next comma, or an "and", shows a list
_UNFINISHED = DETERMINERS | PREPOSITIONS | word_set("and or but so is are was were be am")


def remove_fillers(tokens: list[Token]) -> list[Token]:
    kept: list[Token] = []
    index = 0
    while index < len(tokens):
        last = at(kept, len(kept) - 1)
        if length := _filler_length(last, tokens, index):
            _close_gap(
                last, tokens[index + length - 1], tokens[index + length : index + length + _LIST_WORDS]
            )
            if _is_stutter(at(kept, len(kept) - 2), last, at(tokens, index + length)):
                tokens[index + length].word = kept.pop().word
        elif not _is_stutter(last, tokens[index], at(tokens, index + 1)):
            kept.append(tokens[index])
        index += length or 1
    return kept


def _filler_length(last: Token, tokens: list[Token], index: int) -> int:
    """Returns how many words the filler at this index has, or 0 if there is none."""
    token, following = tokens[index], at(tokens, index + 1)
    if HESITATION.fullmatch(token.word):
        return int(not (token.key == "uh" and token.runs_on and following.key in ("oh", "huh")))
    if token.key == "err":  # a verb in "to err" and "err on the side of caution"
        is_set_off = not last.runs_on or last.key in DETERMINERS or last.key.endswith("'s")
        return int(is_set_off and following.key not in ("on", "in"))
    if token.key in ("ah", "oh", "ooh", "oom", "eh", "em", "hum"):
        return int(_is_misspelt_hesitation(last, token, following))
    if last.mark == "," and token.key == "like" and token.mark == ",":
        return int(following.key not in ("and", "or") and following.mark != ",")  # or it is one of a list
    is_aside = last.mark == following.mark == "," and (token.key, following.key) == ("you", "know")
    return 2 * (is_aside and token.runs_on)


def _is_misspelt_hesitation(last: Token, token: Token, following: Token) -> bool:
    """Whether a word such as "ah" or "em" is the recogniser's spelling of "uh" or "um"."""
    if token.word.isupper() or following.tag in ("UH", "CD") or following.key in _AFTER_EXCLAMATION:
        return False
    if not last.word or last.ends_sentence:
        return token.key not in ("oh", "ooh") and (token.mark == "," or (token.key == "ah" and token.runs_on))
    if token.key in ("em", "hum"):  # these are words too
        return token.word.islower() and token.mark == "," and (last.mark == "," or last.tag == "PRP")
    is_unfinished = last.key in _UNFINISHED or last.tag in ("MD", "TO")
    return is_unfinished or (last.mark == token.mark == "," and not last.tag.startswith("VBD"))


def _is_stutter(last: Token, token: Token, following: Token) -> bool:
    if token.key != following.key or token.key not in _STUTTERED or token.mark not in ("", ","):
        return False
    is_letter = last.runs_on and (
        token.word == "A" or (token.word == "I" and last.word.istitle() and last.tag.startswith("NN"))
    )
    ends_phrase = token.mark == "," and token.key in PREPOSITIONS  # "thinking of, of course"
    return not (is_letter or following.word == "A" or ends_phrase)


def _close_gap(last: Token, filler: Token, after: list[Token]) -> None:
    """Leaves the punctuation that the sentence would have had without the filler."""
    following = at(after, 0)
    last.ends_piece |= filler.ends_piece
    if last.mark == "." and filler.runs_on and following.word in ("but", "which"):
        last.mark = ","  # the recogniser took the hesitation for the sentence's end
    if last.ends_sentence or not last.word:
        return
    if filler.ends_sentence and not (following.word and last.key in _UNFINISHED):
        last.mark = filler.mark
        return
    following.lower()
    if last.mark == "," or (filler.mark == "," and not last.mark):
        last.mark = "," if _needs_comma(last, after) else ""


def _needs_comma(last: Token, after: list[Token]) -> bool:
    following = at(after, 0)
    if last.key in _OPENERS or last.key in _UNFINISHED:
        return last.key in _OPENERS and (last.key, following.key) not in _RUN_ON
    is_noun = last.tag.startswith("NN") or not last.tag
    is_list = is_noun and last.mark == "," and (following.tag.startswith("NN") or not following.tag)
    is_list &= any(each.mark == "," or each.key in ("and", "or") for each in after)
    opens_clause = following.is_subject or (following.key in AUXILIARIES and at(after, 1).is_subject)
    return following.key in _COMMA_BEFORE or is_list or (is_noun and opens_clause)
