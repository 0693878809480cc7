"""Keeps a reasoning model's thoughts out of its reply."""

import regex

_TAG = regex.compile(r"<(?P<closing>/)?think(?:ing)?>")


class ThoughtFilter:
    """Drops `<think>` and `<thinking>` elements from one reply, however their tags are split."""

    def __init__(self) -> None:
        self._possible_tag = ""
        self._thinking = False

    def push(self, delta: str) -> str:
        text, self._possible_tag = self._possible_tag + delta, ""
        shown, position = [], 0
        for tag in _TAG.finditer(text, partial=True):
            shown.append(self._unless_thinking(text[position : tag.start()]))
            position = tag.end()
            if tag.partial:
                self._possible_tag = tag[0]
                break
            self._thinking = not tag["closing"]
        return "".join(shown) + self._unless_thinking(text[position:])

    def flush(self) -> str:
        """Ends the reply. A thought that was never closed stays hidden."""
        text, self._possible_tag = self._possible_tag, ""
        return self._unless_thinking(text)

    def _unless_thinking(self, text: str) -> str:
        return "" if self._thinking else text
