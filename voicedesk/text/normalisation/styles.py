"""Takes a voice's style tags out of the text that is shown, and puts them into the phrases that it speaks."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from voicedesk.text.normalisation.phraser import Phrase

# Models make up tags like those that they are shown. Before a round bracket, it is a link's text.
_TAG = r" ?(\L<tags>|(?-i:\[[a-z][a-z -]{1,24}\]))"
_MORE_TO_COME, _AT_THE_END = r"(?=[^(])", r"(?!\()"


def style_instruction(tags: Sequence[str]) -> str:
    """Returns the sentence for the system prompt that asks the chat model to use the tags."""
    return f"Now and then, put one of these before the words that it suits: {' '.join(tags)}"


class StyleTagFilter:
    """Extracts one reply's style tags. With no tags, it only drops the space before the first word."""

    def __init__(self, tags: Sequence[str] = ()) -> None:
        self._tags = tags
        self._possible_tag = ""
        self._shown_chars = self._phrased_chars = 0
        self._found: deque[tuple[int, str]] = deque()

    def push(self, delta: str, *, last: bool = False) -> str:
        """Adds text, and returns what can now be shown, without its tags."""
        text, self._possible_tag = self._possible_tag + delta, ""
        shown, position = [], 0
        for tag in self._find(text, last) if self._tags else ():
            shown.append(self._show(text[position : tag.start()]))
            position = tag.end()
            if tag.partial:
                self._possible_tag = tag[0]
                break
            self._found.append((self._shown_chars, tag[1].lower()))
        return "".join(shown) + self._show(text[position:])

    def restore(self, phrase: Phrase) -> Phrase:
        """Returns the phrase with its tags put back. Call it for each phrase of the shown text, in order."""
        words, ends = phrase.text.split(), [self._phrased_chars, *phrase.written_ends]
        tags: list[list[str]] = [[] for _ in words]
        while self._found and self._found[0][0] < ends[-1]:
            offset, tag = self._found.popleft()
            # A number is several words with one end, and the tag goes before them all.
            tags[bisect_left(ends, ends[bisect_right(ends, offset) - 1])].append(tag)
        self._phrased_chars = ends[-1]
        styled = (" ".join([*before, word]) for before, word in zip(tags, words, strict=True))
        return replace(phrase, text=" ".join(styled))

    def _find(self, text: str, last: bool) -> Iterator[regex.Match[str]]:
        pattern = _TAG + (_AT_THE_END if last else _MORE_TO_COME)
        return regex.finditer(pattern, text, regex.IGNORECASE, partial=not last, tags=self._tags)

    def _show(self, text: str) -> str:
        text = text if self._shown_chars else text.lstrip()
        self._shown_chars += len(text)
        return text
