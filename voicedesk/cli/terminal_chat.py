"""A conversation at the terminal, as `ask`, `chat` and `demo` hold it."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict

from voicedesk import paths
from voicedesk.audio import Samples
from voicedesk.audio.device.discovery import AudioDeviceError
from voicedesk.cli.console import inquire, show, show_json, show_piece, warn
from voicedesk.cli.sound import file_output, speaker_output
from voicedesk.config.settings import Settings
from voicedesk.conversation.blocking import null_output
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.tool_use.approvals import verdict
from voicedesk.desktop.control import NotRunningError, send_command
from voicedesk.engines.common.truncation import truncation_notice
from voicedesk.errors import VoicedeskError
from voicedesk.history import History, HistoryError
from voicedesk.models.catalogue import ROLES
from voicedesk.pipeline.chat_session import IncompleteReplyError, Response
from voicedesk.pipeline.pipeline import Pipeline
from voicedesk.skills.store import RINGING, Entry, Store


class TerminalChat:
    """Puts requests to a pipeline, speaks and prints the replies, and saves them as one conversation."""

    def __init__(self, pipeline: Pipeline, speaker: AudioOutput, options: Namespace) -> None:
        self._pipeline, self._speaker, self._options = pipeline, speaker, options
        self._streams = not options.json and options.command != "demo"
        self._conversation: int | None = None
        self._broken_pipe: BrokenPipeError | None = None
        self._approvals = pipeline.session.tools.approvals
        self._held: list[str] = []  # a request for approval, which is the result only if it is refused
        loaded = pipeline.models.items()
        backends = {role: "remote" if it.model.is_remote else it.placement.backend.id for role, it in loaded}
        self._models_json = {
            "models": dict.fromkeys(ROLES) | {role: it.model.id for role, it in loaded},
            "backend": dict.fromkeys(ROLES) | backends,
        }

    def answer(self, request: str, speech: Samples | None = None) -> tuple[Response, VoicedeskError | None]:
        """Returns the response, with the failure that cut it short, if any. Other failures are raised."""
        try:
            response = self._ask(request, speech)
            while self._approvals.pending:
                if self._approves():
                    response = self._ask("Yes.", None)
                elif self._streams:
                    show("".join(self._held).strip())
        except IncompleteReplyError as error:
            return error.response, error
        return response, None

    def report(self, request: str, response: Response, more_json: dict[str, object] | None = None) -> None:
        """Saves a turn, and prints whatever was not printed as it was written."""
        if self._options.command != "demo":
            self._save(request, response)
        if self._broken_pipe:
            raise self._broken_pipe
        if self._options.json:
            show_json(self._as_json(request, response) | (more_json or {}))
        elif not self._streams:
            times = ", ".join(f"{stage} {ms} ms" for stage, ms in asdict(response.timings).items())
            show(f"Heard:   {request}\nReply:   {response.reply}\nTimings: {times}")
        elif not response.reply:
            show("")
        if response.cut:
            warn(truncation_notice(response.cut))

    def _ask(self, request: str, speech: Samples | None) -> Response:
        has_begun, self._held = False, []

        def print_piece(piece: str) -> None:
            nonlocal has_begun
            if self._approvals.pending:
                self._held.append(piece)
            elif self._streams and (has_begun := has_begun or not piece.isspace()):
                self._print(piece)

        try:
            return self._pipeline.ask(request, on_text=print_piece, speech=speech, speaker=self._speaker)
        finally:
            if has_begun:
                self._print("\n")

    def _print(self, piece: str) -> None:
        """Prints part of a reply. If the reader has gone, the turn is still finished and saved."""
        try:
            show_piece(piece)
        except BrokenPipeError as error:
            self._broken_pipe = error

    def _approves(self) -> bool:
        """Asks about a tool call that waits for approval. Only a terminal can give it: no pipe, no --yes."""
        if not (request := self._approvals.pending):
            return False
        answer = inquire("\n".join(filter(None, [request.title, request.details, "Allow it? [y/N]"])))
        if answer.lower() == "y" or verdict(answer):
            return True
        self._approvals.withdraw()
        warn(f"Nothing was done: {request.title} needs your yes, typed at a terminal or given in the window.")
        return False

    def _save(self, request: str, response: Response) -> None:
        history, settings = History(), self._pipeline.session.settings
        try:
            if request and settings.keep_history:
                self._conversation = history.add(
                    self._conversation, request, response.reply, interrupted=False, skill=response.skill
                )
            history.expire(settings.history_days)
        except HistoryError as error:  # the command succeeds without it
            warn(f"The turn is not saved. {error}")
        if response.ends_conversation:
            self._conversation = None

    def _as_json(self, request: str, response: Response) -> dict[str, object]:
        return turn_as_json(request, response) | self._models_json


def turn_as_json(request: str, response: Response) -> dict[str, object]:
    return {
        "heard": request,
        "reply": response.reply,
        "spoken": response.spoken,
        "skill": response.skill,
        "changed": response.changed,
        "cut": response.cut,
        "timings_ms": asdict(response.timings),
    }


def open_output(options: Namespace, settings: Settings, stack: ExitStack) -> AudioOutput:
    """Opens the file at --out, or else the speaker. Without one, `demo` writes a file, others nothing."""
    if options.out is None:
        try:
            return stack.enter_context(speaker_output(settings))
        except AudioDeviceError as error:
            if options.command != "demo":
                warn(f"The reply is not spoken; --out FILE would save it. {error}")
                return null_output()
            paths.home().mkdir(parents=True, exist_ok=True)
            options.out = paths.home() / "demo.wav"
    return stack.enter_context(file_output(options.out))


@contextmanager
def warning_of_new_alarms() -> Iterator[None]:
    """Warns after the block if it set something to ring, and no window is running to ring it."""
    before = _waiting_to_ring()
    yield
    if _waiting_to_ring() - before:
        with suppress(VoicedeskError):
            try:
                send_command("status")
            except NotRunningError:
                warn("It rings only while the window is running. Start that with `voicedesk`.")


def _waiting_to_ring() -> set[Entry]:
    with suppress(VoicedeskError):  # a skill that needs the store says what is wrong with it
        return set(Store().entries(*RINGING))
    return set()
