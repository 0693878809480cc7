"""The chat model's side of a turn: it writes, calls tools, reads their results, and writes again."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from voicedesk.cancel import CancelToken
from voicedesk.conversation.deferred_action import DeferredAction
from voicedesk.conversation.reply import Writer
from voicedesk.conversation.tool_use.actions import Risk, ToolAction
from voicedesk.conversation.tool_use.approvals import CLOSING_QUESTION, ApprovalNeeded, Approvals, verdict
from voicedesk.conversation.tool_use.claims import DISCLAIMER, ClaimFilter, may_ask_for_action
from voicedesk.engines.common.tool_calls import shortened_result
from voicedesk.engines.common.truncation import Cut
from voicedesk.engines.protocols import ChatModel, Message, ToolCall, ToolCaller
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.text.normalisation import ThoughtFilter

MOST_ROUNDS = 5
MOST_CALLS_IN_A_ROUND = 8
LONGEST_RESULT_CHARACTERS = 4_000

_DECLINED = "All right, I have left it undone."
_LAPSED = "That request has lapsed, so nothing was done. Ask again."
_GAVE_UP = "I could not finish that with the tools that I have."

_T = TypeVar("_T")


@dataclass(frozen=True)
class _Exchange:
    """How far a request has come. It outlasts its turn if an action waits for approval."""

    actions: Mapping[str, ToolAction]
    messages: tuple[Message, ...]
    seed: int
    doubts_claims: bool
    calls: tuple[ToolCall, ...] = ()
    """Those that are still to be run."""
    rounds: int = 0
    has_news: bool = True
    """Whether the model has something to respond to. What a skill says needs no comment."""
    has_read_outside_text: bool = False

    def answered(self, result: str, *, first_time: bool) -> "_Exchange":
        message = shortened_result(Message("tool", result, calls=self.calls[:1]), LONGEST_RESULT_CHARACTERS)
        has_news = self.has_news or first_time
        return replace(self, messages=(*self.messages, message), calls=self.calls[1:], has_news=has_news)


class Tools:
    """Writing changes nothing, so it can be begun on a guess. What acts or asks is a `DeferredAction`."""

    def __init__(
        self, actions: Callable[[ToolCaller], Sequence[ToolAction]], emit: Callable[[Event], None]
    ) -> None:
        self._actions = actions
        self.approvals: Approvals[_Exchange] = Approvals(emit)

    def add_tools(self, chat: ChatModel) -> ChatModel:
        return _with_tools(chat, self._offered_to(chat))

    def offers_skills(self, chat: ChatModel) -> bool:
        return any(action.skill for action in self._offered_to(chat))

    def offers_other_tools(self, chat: ChatModel) -> bool:
        return not all(action.skill for action in self._offered_to(chat))

    def writer(self, chat: ChatModel, messages: Sequence[Message], seed: int) -> Writer:
        exchange = _Exchange({}, tuple(messages), seed, may_ask_for_action(messages[-1].text))
        return lambda cancel: _spaced(self._go_on(chat, exchange, cancel))

    def is_approval_answer(self, question: str) -> bool:
        return self.approvals.pending is not None and verdict(question) is not None

    def answer_approval(self, chat: ChatModel, answer: str, *, spoken: bool) -> Writer:
        """For the user's own words, when `is_approval_answer` has said that they are an answer."""
        request, allowed = self.approvals.pending, verdict(answer)

        def write(cancel: CancelToken) -> Iterator[object]:
            if allowed and spoken and (yield from _deferred(self.approvals.may_be_echo, cancel)):
                yield f"I had not finished asking. {CLOSING_QUESTION}"
            elif not (exchange := (yield from _deferred(lambda: self.approvals.take(request), cancel))):
                yield _LAPSED
            elif not allowed:
                yield _DECLINED
            elif exchange := (yield from _run(exchange, cancel)):
                yield from self._go_on(chat, exchange, cancel)

        return lambda cancel: _spaced(write(cancel))

    def _offered_to(self, chat: ChatModel) -> Sequence[ToolAction]:
        return self._actions(chat) if isinstance(chat, ToolCaller) else ()

    def _go_on(self, chat: ChatModel, exchange: _Exchange | None, cancel: CancelToken) -> Iterator[object]:
        while exchange and (exchange.calls or exchange.has_news):
            if exchange.calls:
                exchange = yield from self._take_call(exchange, cancel)
            elif exchange.rounds < MOST_ROUNDS:
                # Afresh for each round, since a server may have started meanwhile.
                actions = {action.tool.name: action for action in self._offered_to(chat)}
                exchange = yield from _consult(chat, replace(exchange, actions=actions), cancel)
            else:
                yield _GAVE_UP
                return

    def _take_call(
        self, exchange: _Exchange, cancel: CancelToken
    ) -> Generator[object, None, _Exchange | None]:
        call = exchange.calls[0]
        if not (action := exchange.actions.get(call.name)):
            return exchange.answered(
                "There is no such tool, or the call was not valid JSON.", first_time=True
            )
        if problem := (yield from _deferred(lambda: action.problem_with(call), cancel)):
            return exchange.answered(problem, first_time=True)
        if action.risk is Risk.NONE or (action.risk is Risk.IF_MISLED and not exchange.has_read_outside_text):
            return (yield from _run(exchange, cancel))
        request = ApprovalNeeded(action.title, call.arguments)
        yield from _deferred(lambda: self.approvals.ask(request, exchange), cancel)
        yield request.question
        return None


def _consult(chat: ChatModel, exchange: _Exchange, cancel: CancelToken) -> Generator[object, None, _Exchange]:
    chat = _with_tools(chat, exchange.actions.values())
    thoughts, claims, text, calls = ThoughtFilter(), ClaimFilter(), "", []
    checked = claims.push if exchange.doubts_claims else str
    for piece in chat.reply(exchange.messages, seed=exchange.seed, cancel=cancel):
        if isinstance(piece, ToolCall):
            calls.append(piece)
        elif isinstance(piece, Cut):
            calls.clear()  # half of a plan is not carried out
            yield checked(thoughts.flush()) + claims.flush()
            yield piece
        elif isinstance(piece, str):
            text += piece
            yield checked(thoughts.push(piece))
        if claims.caught and not exchange.actions:  # a model with tools may yet do as it says
            break
    yield checked(thoughts.flush()) + claims.flush()
    if claims.caught and not calls:
        yield DISCLAIMER
    made = tuple(calls[:MOST_CALLS_IN_A_ROUND])
    messages = (*exchange.messages, Message("assistant", text.strip(), calls=made))
    return replace(exchange, messages=messages, calls=made, rounds=exchange.rounds + 1, has_news=False)


def _run(exchange: _Exchange, cancel: CancelToken) -> Generator[object, None, _Exchange | None]:
    call = exchange.calls[0]
    action = exchange.actions[call.name]
    try:
        result = yield from _deferred(lambda: action.run(call.arguments, cancel), cancel, action.skill)
    except VoicedeskError as error:
        if action.skill:  # it did not understand its arguments, and says how to give them
            return exchange.answered(str(error), first_time=True)
        yield str(error)  # and not through the model, which might call it a success
        return None
    if action.skill:
        yield result
        return exchange.answered(result, first_time=False)
    doubts_claims = exchange.doubts_claims and action.risk is not Risk.CHANGES_OUTSIDE
    exchange = replace(exchange, has_read_outside_text=True, doubts_claims=doubts_claims)
    return exchange.answered(result, first_time=True)


def _deferred(
    work: Callable[[], _T], cancel: CancelToken, skill: str | None = None
) -> Generator[object, None, _T]:
    def unless_cancelled() -> _T:
        cancel.check()
        return work()

    yield (deferred := DeferredAction(unless_cancelled, skill))
    return deferred.done.result()


def _spaced(pieces: Iterator[object]) -> Iterator[object]:
    """Puts a space between what is said before a tool runs and after it."""
    last, resumes = " ", False
    for piece in pieces:
        if isinstance(piece, str) and piece:
            piece = f" {piece}" if resumes and not (last.isspace() or piece[0].isspace()) else piece
            last, resumes = piece[-1], False
        resumes = resumes or isinstance(piece, DeferredAction)
        yield piece


def _with_tools(chat: ChatModel, actions: Iterable[ToolAction]) -> ChatModel:
    return chat.with_tools([action.tool for action in actions]) if isinstance(chat, ToolCaller) else chat
