"""Every command and option."""

import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Sequence

from voicedesk import __version__
from voicedesk.desktop.control import COMMANDS


def parse(arguments: Sequence[str] | None) -> Namespace:
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = _parser()
    options = parser.parse_args(words)
    if options.command and words[0] != options.command:
        parser.error(f"options follow the command, as in: voicedesk {options.command} {words[0]}")
    return options


def _parser() -> ArgumentParser:
    shared = _shared_options()
    parser = ArgumentParser(
        "voicedesk",
        description="A private voice assistant. With no command, it opens the window.",
        parents=[shared],
    )
    parser.add_argument("--version", action="version", version=f"voicedesk {__version__}")
    parser.add_argument(
        "--hands-free",
        action="store_true",
        default=None,
        help="keep listening, and answer without the talk key",
    )
    parser.set_defaults(module="window")
    parser.add_argument("--tray", action="store_true", help="start in the tray, without showing the window")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, module: str = "") -> ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary, parents=[shared])
        subparser.set_defaults(module=module or name)
        return subparser

    demo = command("demo", "one spoken turn on a bundled question", "ask")
    ask = command("ask", "one turn, typed or from a recording")
    question = ask.add_mutually_exclusive_group(required=True)
    question.add_argument("text", nargs="?", metavar="TEXT", help="the question; - reads standard input")
    question.add_argument("--audio", metavar="FILE", help="a recording of the question")

    chat = command("chat", "one conversation, a request a line, typed or from standard input")

    for asking in (ask, chat):
        asking.add_argument(
            "--dry-run",
            action="store_true",
            help="say which skill would answer, and with what; change nothing",
        )

    transcribe = command("transcribe", "speech to text")
    transcribe.add_argument("files", nargs="+", metavar="FILE", help="audio or video in any common format")
    transcribe.add_argument(
        "--format", choices=("text", "srt", "vtt"), help="by default text, or as the name of --out says"
    )
    transcribe.add_argument("--dictation", action="store_true", help="clean the text up as dictation does")
    transcribe.add_argument("--out", metavar="FILE", help="write to a file instead of standard output")
    transcribe.add_argument("--words", action="store_true", help="with --json, add each word's times")

    say = command("say", "text to speech")
    say.add_argument("text", metavar="TEXT", help="what to say; - reads standard input")
    say.add_argument(
        "--language",
        default="",
        type=str.lower,
        metavar="CODE",
        help="such as de; by default the text decides",
    )
    say.add_argument("--dry-run", action="store_true", help="print what would be spoken; needs no model")
    say.add_argument(
        "--voice",
        action="append",
        default=[],
        dest="voices",
        metavar="NAME",
        help="who speaks; see `voices list`. Repeat it to cast a script's speakers in order",
    )
    say.add_argument(
        "--script",
        action=BooleanOptionalAction,
        help="whether lines such as 'Alice: Hello.' are a script; by default the text decides",
    )

    for conversing in (parser, demo, ask, chat):
        conversing.add_argument("--voice", default="", metavar="NAME", help="who speaks; see `voices list`")
        conversing.add_argument(
            "--hear-directly",
            action=BooleanOptionalAction,
            help="give the chat model the speech itself, if it can hear, in place of the transcript",
        )

    for speaking in (demo, ask, chat, say):
        _add_out(speaking)
    _add_voice_actions(commands.add_parser("voices", help="list, choose, add or remove voices"), shared)

    _add_model_actions(commands.add_parser("models", help="list, install, check or remove models"), shared)

    _add_history_actions(commands.add_parser("history", help="past conversations"), shared)

    backends = command("backends", "the hardware, and what runs where")
    backends.add_argument("--retest", action="store_true", help="forget the results of earlier trials")

    serve = command("serve", "recognition and speech for other programs")
    serve.add_argument(
        "--port", type=int, default=8765, metavar="N", help="8765 by default; 0 picks a free one"
    )
    serve.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="any but loopback needs a key")
    key = command("key", "store the key for an address in the keyring")
    key.add_argument(
        "address", metavar="ADDRESS", help="a model's address, or `serve` for the key that clients must send"
    )
    key.add_argument("--remove", action="store_true", help="delete the key")
    command("tools", "the tools of the MCP servers in mcp.json")

    uninstall = command("uninstall", "remove the login entry and, if you wish, your settings and models")
    data = uninstall.add_mutually_exclusive_group()
    data.add_argument(
        "--remove-data", action="store_true", help="delete settings, history, voices and models"
    )
    data.add_argument("--keep-data", action="store_true", help="keep them, without asking")

    command("doctor", "why it cannot hear, speak or start")
    control = command("ctl", "drive the running window")
    control.add_argument("action", choices=COMMANDS)
    return parser


def _add_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help="write the speech to a file instead of playing it")


def _add_model_actions(models: ArgumentParser, shared: ArgumentParser) -> None:
    models.set_defaults(module="models")
    actions = models.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(name: str, summary: str, ids: str = "", by_default: str = "") -> ArgumentParser:
        subparser = actions.add_parser(name, help=summary, description=summary, parents=[shared])
        if ids:
            subparser.add_argument("ids", nargs=ids, metavar="MODEL", help=by_default or None)
        return subparser

    action("list", "sizes, licences, fit and speed", "*", "to show in full; by default all, in a table")
    install = action(
        "install", "download, convert and check models, or repair them", "*", "by default the profile's"
    )
    install.add_argument(
        "--form",
        choices=("full", "compact"),
        help="a large chat model in eight bits or in four; by default whichever suits this machine",
    )
    action("verify", "check installed files against their hashes", "*", "by default all that are installed")
    action("remove", "delete models and their partial downloads", "+")
    imported = action("import", "install a model from a folder or a GGUF file on this machine")
    imported.add_argument(
        "folder", metavar="PATH", help="a GGUF file, a published checkpoint, or an installed model"
    )
    imported.add_argument(
        "--name", default="", help="for one that is not listed; by default the file's or folder's"
    )
    action("move", "keep the models in another folder").add_argument("folder", metavar="FOLDER")
    token = action("token", "save a Hugging Face token, read from standard input, in the system's keyring")
    token.add_argument("--forget", action="store_true", help="delete the saved token")


def _add_history_actions(history: ArgumentParser, shared: ArgumentParser) -> None:
    history.set_defaults(module="history")
    actions = history.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(name: str, summary: str) -> ArgumentParser:
        return actions.add_parser(name, help=summary, description=summary, parents=[shared])

    listing = action("list", "every turn, oldest first")
    search = action("search", "the turns that hold all of these words")
    search.add_argument("words", nargs="+", metavar="WORD", help="a word, or its start")
    search.add_argument("--limit", type=int, default=100, metavar="N", help="the latest N; 100 by default")
    export = action("export", "conversations as Markdown or JSON")
    export.add_argument("--format", choices=("markdown", "json"), help="by default, as the file's name says")
    export.add_argument("--out", metavar="FILE", help="write to a file instead of standard output")
    for narrowed in (listing, export, action("clear", "delete conversations for good")):
        narrowed.add_argument(
            "--conversation", type=int, metavar="N", help="only this one; see `history list`"
        )


def _add_voice_actions(voices: ArgumentParser, shared: ArgumentParser) -> None:
    voices.set_defaults(module="voices")
    actions = voices.add_subparsers(dest="action", metavar="ACTION", required=True)

    def action(name: str, summary: str) -> ArgumentParser:
        subparser = actions.add_parser(name, help=summary, description=summary, parents=[shared])
        subparser.add_argument("name", metavar="NAME", help="the voice's name")
        return subparser

    actions.add_parser("list", help="built-in and saved voices; * marks the one in use", parents=[shared])
    _add_out(action("preview", "hear a sentence in a voice"))
    action("use", "speak in this voice from now on")
    add = action("add", "save a voice from a recording, for the models that can copy one")
    add.add_argument(
        "--from", dest="source", metavar="FILE", help="a file of speech; by default the microphone records"
    )
    add.add_argument("--transcript", metavar="TEXT", help="its exact words; by default they are recognised")
    add.add_argument(
        "--speaker-consents",
        action="store_true",
        help="confirm that the voice is yours, or that its speaker agrees to have it copied",
    )
    correct = action("correct", "replace a saved voice's transcript")
    correct.add_argument("transcript", metavar="TEXT", help="the exact words; - reads standard input")
    action("remove", "delete a saved voice and its recording")


def _shared_options() -> ArgumentParser:
    shared = ArgumentParser(add_help=False)
    group = shared.add_argument_group("options of every command")
    group.add_argument("--profile", default="", metavar="NAME", help="tiny, light, auto, standard or studio")
    for option, role in (("--asr", "speech recogniser"), ("--llm", "chat model"), ("--tts", "voice model")):
        group.add_argument(
            option, default="", metavar="MODEL", help=f"the {role}: see `models list`, or give an address"
        )
    group.add_argument(
        "--backend", default="", metavar="NAME", help="auto, cpu, webgpu or cuda; see `backends`"
    )
    group.add_argument("--json", action="store_true", help="print results as JSON")
    group.add_argument("--download", action="store_true", help="download models without asking")
    group.add_argument("--yes", action="store_true", help="as --download, and accept restrictive terms too")
    return shared
