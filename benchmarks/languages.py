"""How well the language of a request is told, and whether the chat models answer in it.

The everyday questions are model-written, and the commands are the test sentences of OHF-Voice/intents. The
identifier's word lists were adjusted with both in view. A reply's language is judged by the same identifier,
from its first 24 tokens.
"""

from collections import defaultdict
from itertools import islice

from benchmarks.material import QUESTIONS, engine, samples_of, shared, speech_clips
from benchmarks.report import ROOT, Table
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import DEFAULT_SYSTEM_PROMPT
from voicedesk.conversation.memory import Memory
from voicedesk.engines.common.transcription import transcribe
from voicedesk.text.languages import identify, with_language_request

_REPLY_TOKENS = 24
LANGUAGES = ("en", "de", "fr", "es", "it", "pt")
CHAT_MODELS = ("smollm2-135m", "smollm2-360m")


def questions() -> dict[str, list[str]]:
    return _labelled((ROOT / "benchmarks" / "languages.txt").read_text("utf-8"))


def _labelled(lines: str) -> dict[str, list[str]]:
    texts = defaultdict(list)
    for language, _, text in (line.partition(" ") for line in lines.splitlines() if line[0] != "#"):
        texts[language].append(text)
    return texts


def measure() -> Table:
    recognizer = engine("parakeet")
    heard = {
        language: [transcribe(recognizer, [samples_of(clip)]).text for clip in speech_clips(language)]
        for language in LANGUAGES
    }
    commands = _labelled(shared("data", "languages", "commands.txt").read_text("utf-8"))
    return [
        ["", "English", "German", "French", "Spanish", "Italian", "Portuguese"],
        _identified("Everyday questions", {"en": QUESTIONS} | questions()),
        _identified("Home-automation commands", commands),
        _identified("People's speech, through Parakeet", heard),
        *(_answered(model) for model in CHAT_MODELS),
    ]


def _identified(name: str, texts: dict[str, list[str]]) -> list[str]:
    """A text that does not tell counts as English, as it does at the start of a conversation."""
    counts = (
        (sum((identify(text) or "en") == each for text in texts[each]), len(texts[each]))
        for each in LANGUAGES
    )
    return [name, *(f"{right} of {count}" for right, count in counts)]


def _answered(model: str) -> list[str]:
    chat = engine(model)

    def reply_language(question: str) -> str | None:
        messages, _ = with_language_request(Memory(DEFAULT_SYSTEM_PROMPT).messages_for(question), question)
        pieces = filter(None, chat.reply(messages, seed=0, cancel=CancelToken()))
        return identify("".join(islice(pieces, _REPLY_TOKENS)))

    counts = (
        f"{sum(reply_language(text) == each for text in asked)} of {len(asked)}"
        for each, asked in questions().items()
    )
    return [f"Replies in that language: {model}", "", *counts]
