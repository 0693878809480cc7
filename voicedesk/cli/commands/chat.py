"""`chat`: one conversation, a request a line."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack

from voicedesk.cli.console import read_lines, show_json, warn
from voicedesk.cli.dry_run import dry_run
from voicedesk.cli.loading import load_pipeline, read_settings, resolve_conversation_options
from voicedesk.cli.terminal_chat import TerminalChat, open_output, warning_of_new_alarms
from voicedesk.errors import VoicedeskError


def run(options: Namespace) -> int:
    settings = read_settings()
    resolve_conversation_options(options, settings)
    if options.dry_run:
        return dry_run(_requests(), options, settings)
    with ExitStack() as stack:
        speaker = open_output(options, settings, stack)
        pipeline = stack.enter_context(load_pipeline(options, settings, ("llm", "tts"), options.voice))
        chat = TerminalChat(pipeline, speaker, options)
        try:
            failures = sum(not _answer(chat, request, options) for request in _requests())
        except (KeyboardInterrupt, BrokenPipeError):
            stack.close()  # in good order, so that a file at --out keeps the replies so far
            raise
    return 1 if failures else 0


def _answer(chat: TerminalChat, request: str, options: Namespace) -> bool:
    """Answers a request. Reports a failure and returns False, so that the conversation can go on."""
    try:
        with warning_of_new_alarms():
            response, failure = chat.answer(request)
            chat.report(request, response)
    except VoicedeskError as error:
        failure = error
        if options.json:
            show_json({"heard": request, "error": str(error)})
    if failure:
        warn(str(failure))
    return not failure


def _requests() -> Iterator[str]:
    """Yields the lines of standard input that are not blank. A terminal is prompted for each."""
    at_terminal = bool(sys.stdin and sys.stdin.isatty())

    def prompt(text: str) -> None:
        if at_terminal:
            print(text, end="", file=sys.stderr, flush=True)

    prompt(
        f"Type a request. {'Ctrl+Z and Enter' if sys.platform == 'win32' else 'Ctrl+D'} ends the chat.\n> "
    )
    for line in read_lines():
        if line.strip():
            yield line.strip()
        prompt("> ")
    prompt("\n")
