"""Choosing the few tools that are near a request, since a local model must read each one that it is offered.

The classifier rates the built-in skills' tools. Any other tool is rated by how alike its description and the
request are: by their embeddings or, without the sentence encoder, by the words that they share.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from voicedesk.conversation.tool_use.actions import ToolAction
from voicedesk.engines.protocols import Message, Tool
from voicedesk.skills.understanding.follow_ups import Fragment, Kind
from voicedesk.skills.understanding.meaning import GENERAL
from voicedesk.skills.understanding.mood import is_a_value
from voicedesk.skills.understanding.words import plain
from voicedesk.text.normalisation.vocabulary import ENGLISH, vocabularies

if TYPE_CHECKING:
    from voicedesk.skills.understanding.classifier import Classifier, Floats

MAX_NEAR_TOOLS = 3
"""For one request. A follow-up may get one more."""
_MAX_FOLLOWED_TURNS = 6
_MIN_PROBABILITY = 0.15
# The cosine similarity that a tool needs rises with the probability that the request is a general question.
_MIN_SIMILARITY, _MIN_SIMILARITY_IF_GENERAL = 0.15, 0.45
_MAX_BEHIND_THE_BEST = 0.2
# A word of the tool's name counts twice. A skill needs more, since its grammar has had the first try.
_MIN_SHARED_WORDS, _MIN_SHARED_WORDS_FOR_A_SKILL = 2, 4
_MAX_FOLLOW_UP_WORDS = 10
_REFERS_BACK = re.compile(
    r"^(?:und|et|y|e)\b|\b(?:it|that|them|those|there|one|again|too|instead|back|wieder|auch|aussi|encore"
    r"|tambien|otra vez|anche|di nuovo|tambem|de novo)\b"
)
_ANOTHER_VALUE = re.compile(
    r"(?:und|et|y|e) (?!w[aeio]|qu|c[ohu][aeimns]|ou |d?onde|dove|p[eo]u?r ?(?:ch|qu)"
    r"|(?:du|dir|toi|vous|tu|usted|voce|danke|merci|gracias|grazie|obrigad[oa])\b)\S+(?: \S+){0,2}"
)


class ToolSelector:
    """Selects from the conversation's text alone, so that a draft and the final turn get the same tools."""

    def __init__(self, classifier: "Callable[[], Classifier | None]") -> None:
        self._classifier = classifier
        self._embeddings: dict[str, Floats] = {}

    def select(self, actions: Sequence[ToolAction], messages: Sequence[Message]) -> list[ToolAction]:
        """Returns the tools near the last message and, if that is a follow-up, near the ones it follows."""
        selected: list[ToolAction] = []
        for request in _thread(messages) if actions else ():
            own = self._near(actions, request)
            merged = {action.tool.name: action for action in [*own[:1], *selected, *own[1:]]}
            selected = list(merged.values())[: MAX_NEAR_TOOLS + 1]
        return selected

    def warm(self, actions: Sequence[ToolAction]) -> Iterator[None]:
        """Embeds the servers' descriptions ahead of a request, a step for each that is new."""
        for action in actions:
            is_new = not action.skill and _text_of(action.tool) not in self._embeddings
            if is_new and (classifier := self._classifier()):
                self._embedding(action.tool, classifier)
                yield

    def _near(self, actions: Sequence[ToolAction], request: str) -> list[ToolAction]:
        if not (classifier := self._classifier()):
            return _near_by_words(actions, request)
        odds, meaning = classifier.predict(request).intents, classifier.embed(request)
        likely, alike = [], []
        for action in actions:
            if (probability := action.probability(odds)) is None:
                alike.append((float(meaning @ self._embedding(action.tool, classifier)), action))
            else:
                likely.append((probability, action))
        needed = _MIN_SIMILARITY + (_MIN_SIMILARITY_IF_GENERAL - _MIN_SIMILARITY) * odds[GENERAL]
        if named := [(score, action) for score, action in alike if _names_server(request, action)]:
            alike, needed = named, -1
        best = max((score for score, _ in alike), default=0)
        similar = _best(alike, best - _MAX_BEHIND_THE_BEST) if best >= needed else []
        in_turn = chain.from_iterable(zip_longest(similar, _best(likely, _MIN_PROBABILITY)))
        return list(filter(None, in_turn))[:MAX_NEAR_TOOLS]

    def _embedding(self, tool: Tool, classifier: "Classifier") -> "Floats":
        if (text := _text_of(tool)) not in self._embeddings:
            self._embeddings[text] = classifier.embed(text)
        return self._embeddings[text]


def _thread(messages: Sequence[Message]) -> list[str]:
    """Returns the last request, after the earlier ones that it follows up."""
    texts = [message.text for message in messages if message.role != "system"]
    start = len(texts) - 1
    while start >= max(2, len(texts) - 2 * _MAX_FOLLOWED_TURNS) and _follows(texts[start], texts[start - 1]):
        start -= 2
    return texts[start::2]


def _follows(request: str, reply: str) -> bool:
    """Whether a request is short, and answers the reply's question or leans on what came before."""
    if len(request.split()) > _MAX_FOLLOW_UP_WORDS:
        return False
    leans = Fragment.of(request).kind is not Kind.BARE or _REFERS_BACK.search(plain(request))
    return bool(leans) or reply.rstrip().endswith("?")


def gives_another_value(request: str) -> bool:
    """Whether a request is like "And the hall?", "No, on Friday" or "Und im Flur?"."""
    fragment, said = Fragment.of(request[:200]), plain(request[:200])
    if fragment.kind is not Kind.BARE:
        return bool(fragment.written) and is_a_value(plain(fragment.written))
    is_verb = request.lstrip().lower().startswith(("è", "é"))  # "is", which only its accent tells from "and"
    return not is_verb and bool(_ANOTHER_VALUE.fullmatch(said))


def _near_by_words(actions: Sequence[ToolAction], request: str) -> list[ToolAction]:
    said = _stems(request)

    def shared(tool: Tool) -> int:
        return len(said & _stems(_text_of(tool))) + len(said & _stems(tool.name))

    rated = [(shared(action.tool), action) for action in actions]
    if named := [(count, action) for count, action in rated if _names_server(request, action)]:
        return _best(named, 0)
    servers = [(count, action) for count, action in rated if not action.skill]
    if _best(servers, _MIN_SHARED_WORDS):
        return _best(servers, 1)
    return _best(rated, _MIN_SHARED_WORDS_FOR_A_SKILL)


def _names_server(request: str, action: ToolAction) -> bool:
    """Whether the request says to use this tool's server, as in "Ask git what has changed"."""
    name = re.escape(plain(action.server.replace("_", " ")))
    return bool(name and re.search(rf"\b(?:ask|use|using) (?:my |the )?{name}\b", plain(request[:300])))


def _best(rated: Sequence[tuple[float, ToolAction]], at_least: float) -> list[ToolAction]:
    ranked = sorted(rated, key=lambda each: -each[0])[:MAX_NEAR_TOOLS]
    return [action for score, action in ranked if score >= at_least]


def _text_of(tool: Tool) -> str:
    """Returns the tool's name and first sentence. The rest is mostly about how to call it."""
    summary = re.split(r"(?<=[.!?])\s|\n\n", tool.description.strip(), maxsplit=1)[0]
    return f"{re.sub(r'[_-]', ' ', tool.name)}: {summary}"


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]{3,}", text[:1_000].lower())) - vocabularies()[ENGLISH].cues
    return {word.removesuffix("s")[:5] for word in words}
