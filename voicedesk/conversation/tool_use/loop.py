"""The tool loop: the chat model writes, calls tools, reads their results, and writes again."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Protocol, TypeVar

from voicedesk.cancel import CancelToken
from voicedesk.conversation.claims import DISCLAIMER, ClaimFilter, forbids_claims
from voicedesk.conversation.deferred_action import DeferredAction
from voicedesk.conversation.repetition import until_looping
from voicedesk.conversation.reply import Confirmation, Writer
from voicedesk.conversation.tool_use.actions import Risk, ToolAction
from voicedesk.conversation.tool_use.approvals import CLOSING_QUESTION, ApprovalNeeded, Approvals, verdict
from voicedesk.conversation.tool_use.past_calls import PastCalls
from voicedesk.engines.common.tool_calls import truncate_result
from voicedesk.engines.common.truncation import Truncated
from voicedesk.engines.protocols import ChatModel, Message, Remote, ToolCall, ToolCaller
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.text.normalisation import ThoughtFilter

MAX_ROUNDS = 5
MAX_CALLS_PER_ROUND = 8
MAX_RESULT_CHARACTERS = 4_000

_DECLINED = "All right, I have left it undone."
_LAPSED = "That request has lapsed, so nothing was done. Ask again."
_GAVE_UP = "I could not finish that with the tools that I have."

_T = TypeVar("_T")


@dataclass(frozen=True)
class _LoopState:
    """The state of one request's tool loop. It outlasts its turn if a call waits for approval."""

    actions: Mapping[str, ToolAction]
    messages: tuple[Message, ...]
    said: Sequence[Message]
    """The conversation up to the request. Tools are chosen by it, and never by a tool's result."""
    seed: int
    checks_claims: bool
    calls: tuple[ToolCall, ...] = ()
    """The calls that are still to be run."""
    rounds: int = 0
    needs_response: bool = True
    """Whether the model has a result to respond to. A skill's result needs no comment."""
    has_read_outside_text: bool = False
    near: Sequence[ToolAction] = ()
    """Those of `actions` that were chosen for this request."""
    must_call: bool = False
    """Whether the model may not answer the request with words alone."""

    def offering(self, standing: Sequence[ToolAction], near: Sequence[ToolAction]) -> "_LoopState":
        """Returns the state in which these may be called. The `near` ones go with the request's message."""
        messages, tools = list(self.messages), tuple(action.tool for action in near)
        request = max(index for index, message in enumerate(messages) if message.role == "user")
        messages[request] = replace(messages[request], tools=tools, must_call=self.must_call and bool(tools))
        actions = {action.tool.name: action for action in (*standing, *near)}
        return replace(self, actions=actions, messages=tuple(messages), near=near)

    def with_result(self, result: str, *, needs_response: bool) -> "_LoopState":
        message = truncate_result(Message("tool", result, calls=self.calls[:1]), MAX_RESULT_CHARACTERS)
        needs_response |= self.needs_response
        return replace(
            self, messages=(*self.messages, message), calls=self.calls[1:], needs_response=needs_response
        )


class ToolSource(Protocol):
    """Says which tools a model is offered."""

    def standing(self, chat: ToolCaller) -> Sequence[ToolAction]:
        """Returns those for every request."""

    def near(self, chat: ToolCaller, said: Sequence[Message]) -> Sequence[ToolAction]:
        """Returns those for the conversation's last request alone."""

    def needs_call(self, messages: Sequence[Message], request: str) -> bool:
        """Whether the request asks for the last call again. Left to choose, a model may invent its result."""

    def warm_selection(self, chat: ToolCaller) -> Iterator[None]:
        """Loads what `near` will need, in short steps."""


class Tools:
    """Implements `ToolUse`. Writing has no side effects, and whatever acts is a `DeferredAction`."""

    def __init__(self, source: ToolSource, emit: Callable[[Event], None]) -> None:
        self._source, self._past_calls = source, PastCalls()
        self.approvals: Approvals[_LoopState] = Approvals(emit)

    def add_tools(self, chat: ChatModel) -> ChatModel:
        if not isinstance(chat, ToolCaller):
            return chat
        return chat.with_tools([action.tool for action in self._source.standing(chat)])

    def with_past_calls(self, chat: ChatModel, messages: Sequence[Message]) -> list[Message]:
        is_local_caller = isinstance(chat, ToolCaller) and not isinstance(chat, Remote)
        return self._past_calls.shown_in(messages) if is_local_caller else list(messages)

    def warm(self, chat: ChatModel) -> Iterator[None]:
        return self._source.warm_selection(chat) if isinstance(chat, ToolCaller) else iter(())

    def offers_skills(self, chat: ChatModel, said: Sequence[Message]) -> bool:
        return any(action.skill for action in chain(*self._offered_to(chat, said)))

    def offers_other_tools(self, chat: ChatModel, said: Sequence[Message]) -> bool:
        return not all(action.skill for action in chain(*self._offered_to(chat, said)))

    def writer(
        self, chat: ChatModel, messages: Sequence[Message], said: Sequence[Message], seed: int
    ) -> Writer:
        checks_claims = forbids_claims(messages[-1].text, has_other_tools=self.offers_other_tools(chat, said))
        must_call = isinstance(chat, ToolCaller) and self._source.needs_call(messages, said[-1].text)
        state = _LoopState({}, tuple(messages), said, seed, checks_claims, must_call=must_call)
        return lambda cancel: _spaced(self._loop(chat, state, cancel))

    def is_approval_answer(self, question: str) -> bool:
        return self.approvals.pending is not None and verdict(question) is not None

    def answer_approval(self, chat: ChatModel, answer: str, *, spoken: bool) -> Writer:
        """Returns the writer for the user's own yes or no to the pending approval."""
        request, allowed = self.approvals.pending, verdict(answer)

        def write(cancel: CancelToken) -> Iterator[object]:
            if allowed and spoken and (yield from _deferred(self.approvals.may_be_echo, cancel)):
                yield f"I had not finished asking. {CLOSING_QUESTION}"
            elif not (state := (yield from _deferred(lambda: self.approvals.take(request), cancel))):
                yield _LAPSED
            elif not allowed:
                yield _DECLINED
            elif state := (yield from _run(state, cancel)):
                yield from self._loop(chat, state, cancel)

        return lambda cancel: _spaced(write(cancel))

    def _offered_to(
        self, chat: ChatModel, said: Sequence[Message]
    ) -> tuple[Sequence[ToolAction], Sequence[ToolAction]]:
        """Returns the standing tools, and the near ones."""
        if not isinstance(chat, ToolCaller):
            return (), ()
        return self._source.standing(chat), self._source.near(chat, said)

    def _loop(self, chat: ChatModel, state: _LoopState | None, cancel: CancelToken) -> Iterator[object]:
        while state and (state.calls or state.needs_response):
            if state.calls:
                state = yield from self._handle_call(state, cancel)
            elif state.rounds < MAX_ROUNDS:
                # Afresh for each round, since a server may have started meanwhile.
                state = state.offering(*self._offered_to(chat, state.said))
                state = yield from _generate(self.add_tools(chat), state, cancel)
            else:
                yield _GAVE_UP
                return

    def _handle_call(
        self, state: _LoopState, cancel: CancelToken
    ) -> Generator[object, None, _LoopState | None]:
        call = state.calls[0]
        if not (action := state.actions.get(call.name)):
            return state.with_result(
                "There is no such tool, or the call was not valid JSON.", needs_response=True
            )
        if problem := (yield from _deferred(lambda: action.problem_with(call), cancel)):
            return state.with_result(problem, needs_response=True)
        if not action.skill:  # a skill's turn is not in the model's history
            yield from _deferred(lambda: self._past_calls.add(state.said[-1].text, call), cancel)
        is_safe = action.risk is Risk.NONE or (
            action.risk is Risk.IF_MISLED and not state.has_read_outside_text
        )
        if is_safe and not (yield from _deferred(lambda: action.is_unasked(call.arguments), cancel)):
            return (yield from _run(state, cancel))
        request = ApprovalNeeded(action.title, call.arguments)
        yield from _deferred(lambda: self.approvals.ask(request, state), cancel)
        yield request.question
        return None


def _generate(chat: ChatModel, state: _LoopState, cancel: CancelToken) -> Generator[object, None, _LoopState]:
    may_change_anything = any(each.server and each.risk is Risk.CHANGES_OUTSIDE for each in state.near)
    thoughts, claims, text, calls = ThoughtFilter(), ClaimFilter(of_anything=may_change_anything), "", []
    checked = claims.push if state.checks_claims else str
    for piece in until_looping(chat.reply(state.messages, seed=state.seed, cancel=cancel)):
        if isinstance(piece, ToolCall):
            calls.append(piece)
        elif isinstance(piece, Truncated):
            calls.clear()  # half of a plan is not carried out
            yield checked(thoughts.flush()) + claims.flush()
            yield piece
        elif isinstance(piece, str):
            text += piece
            yield checked(thoughts.push(piece))
        if claims.caught and not state.actions:  # a model with tools may yet do as it says
            break
    yield checked(thoughts.flush()) + claims.flush()
    if claims.caught and not calls:
        if may_change_anything and not (state.rounds or state.must_call):
            return replace(state, must_call=True)  # so that it does what it says
        yield DISCLAIMER
    made = tuple(calls[:MAX_CALLS_PER_ROUND])
    messages = (*state.messages, Message("assistant", text.strip(), calls=made))
    return replace(state, messages=messages, calls=made, rounds=state.rounds + 1, needs_response=False)


def _run(state: _LoopState, cancel: CancelToken) -> Generator[object, None, _LoopState | None]:
    call = state.calls[0]
    action = state.actions[call.name]
    try:
        result = yield from _deferred(lambda: action.run(call.arguments, cancel), cancel, action.skill)
    except VoicedeskError as error:
        if action.skill:  # it did not understand its arguments, and says how to give them
            return state.with_result(str(error), needs_response=True)
        yield str(error)  # and not through the model, which might call it a success
        return None
    if isinstance(result, Confirmation) or (action.risk is Risk.CHANGES_OUTSIDE and not action.skill):
        yield Confirmation("", can_undo=isinstance(result, Confirmation) and result.can_undo)
    if action.skill:
        yield str(result)
        return state.with_result(result, needs_response=False)
    checks_claims = state.checks_claims and action.risk is not Risk.CHANGES_OUTSIDE
    state = replace(state, has_read_outside_text=True, checks_claims=checks_claims)
    return state.with_result(result, needs_response=True)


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
