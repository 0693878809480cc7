"""Answering from a document: by quoting it, or by a prompt that holds just the passages that are shown."""

from collections.abc import Sequence
from typing import NamedTuple

from voicedesk.documents.document import Document, Passage
from voicedesk.documents.key_sentences import key_sentences
from voicedesk.documents.search import Embed, Index
from voicedesk.skills.builtin.clipboard import REQUESTS, prompt_about

# In bytes of UTF-8, which bound the tokens in any script. The smallest context takes 1,792.
MAX_EXPLAINED_BYTES = 3_000
_MAX_WHOLE_BYTES = 1_200  # for a question, where reading more would add seconds to each answer
_PASSAGES_FOR_A_MODEL = 3
_PASSAGE_CHARACTERS, _SHORT_CHARACTERS = 420, 45
_KEY_SENTENCES, _KEY_SENTENCES_OF_A_LONG_TEXT = 4, 6
_ONLY_FROM_THE_TEXT = "Answer from the text above, in one or two sentences. If it does not say, say so."


class Finding(NamedTuple):
    """What to reply, and the passages that the reply rests on."""

    text: str
    passages: Sequence[Passage] = ()
    is_prompt: bool = False
    """Whether the text is for the chat model, whose answer is then the reply."""


def answer(index: Index, question: str, embed: Embed | None, *, by_model: bool) -> Finding:
    """Answers a question. Without `by_model`, the answer is the closest passage itself."""
    document = index.document
    if by_model and len(document.text.encode()) <= _MAX_WHOLE_BYTES:
        return _prompt(document, [Passage(0, len(document.text))], f"{question}\n{_ONLY_FROM_THE_TEXT}")
    if not (found := index.search(question, embed, _PASSAGES_FOR_A_MODEL)):
        return Finding("I found nothing about that in this file.")
    if by_model:
        passages = _merged([_in_context(document, number, _PASSAGE_CHARACTERS) for number in found])
        return _prompt(document, passages, f"{question}\n{_ONLY_FROM_THE_TEXT}")
    passage = document.sentences[found[0]]
    if _is_fragment(document[passage]):
        passage = _in_context(document, found[0], _PASSAGE_CHARACTERS // 2)
    return Finding(f"The closest passage says: {_quoted(document, [passage])}", [passage])


def overview(index: Index, job: str, *, by_model: bool) -> Finding:
    """Does the job "explain" or "summarise". A text that the model cannot read whole gets key sentences."""
    document = index.document
    is_short = len(document.text.encode()) <= MAX_EXPLAINED_BYTES
    if by_model and is_short:
        return _prompt(document, [Passage(0, len(document.text))], REQUESTS[job])
    numbers = key_sentences(index, _KEY_SENTENCES if is_short else _KEY_SENTENCES_OF_A_LONG_TEXT)
    passages = [document.sentences[number] for number in numbers]
    lead = "Here are its key sentences" if is_short else "It is long, so here are some key sentences"
    return Finding(f"{lead}: {_quoted(document, passages)}", passages)


def _prompt(document: Document, passages: Sequence[Passage], request: str) -> Finding:
    text = "\n\n".join(document[passage] for passage in passages).replace('"""', '"')
    return Finding(prompt_about(text, request), passages, is_prompt=True)


def _quoted(document: Document, passages: Sequence[Passage]) -> str:
    return " ".join(f"“{' '.join(document[passage].split())}”" for passage in passages)


def _is_fragment(sentence: str) -> bool:
    """Whether a sentence says little alone, as a heading, a label or a question in a meeting does."""
    return len(sentence) < _SHORT_CHARACTERS or sentence.endswith((":", "?"))


def _in_context(document: Document, number: int, max_characters: int) -> Passage:
    """Returns a sentence with the next and the one before, as far as they fit."""
    start, end = document.sentences[number]
    if after := document.sentences[number + 1 : number + 2]:
        is_needed = _is_fragment(document.text[start:end])
        end = after[0].end if is_needed or after[0].end - start <= max_characters else end
    before = document.sentences[max(number - 1, 0)]
    is_same_paragraph = "\n" not in document.text[before.end : start]
    return Passage(before.start if is_same_paragraph and end - before.start <= max_characters else start, end)


def _merged(passages: list[Passage]) -> list[Passage]:
    """Puts passages in the text's order, and joins those that touch."""
    merged: list[Passage] = []
    for passage in sorted(passages):
        if merged and passage.start <= merged[-1].end + 2:
            merged[-1] = Passage(merged[-1].start, max(merged[-1].end, passage.end))
        else:
            merged.append(passage)
    return merged
