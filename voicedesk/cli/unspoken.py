"""Telling a command's user of text that no installed voice can say."""

from functools import cache

from voicedesk.cli.console import warn
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.models.catalogue import Model
from voicedesk.models.progress import format_size
from voicedesk.voices.router import Unspoken, multilingual

_NAMES = {
    "ar": "Arabic", "de": "German", "el": "Greek", "en": "English", "es": "Spanish", "fr": "French",
    "it": "Italian", "ja": "Japanese", "ko": "Korean", "nl": "Dutch", "pl": "Polish", "pt": "Portuguese",
    "ru": "Russian", "zh": "Chinese",
}  # fmt: skip


def in_any_language(synthesizer: Synthesizer, model: Model) -> Synthesizer:
    return multilingual(synthesizer, model, cache(lambda unspoken: warn(_describe(unspoken))))


def _describe(unspoken: Unspoken) -> str:
    if not unspoken.language:
        return "Words in another script were not spoken, since this voice cannot say them."
    name = _NAMES.get(unspoken.language, f"its language ({unspoken.language})")
    note = f"The text was not spoken, since no installed voice speaks {name}."
    if not (offer := unspoken.offer):
        return f"{note} See `voicedesk models list`."
    size = format_size(offer.download_bytes)
    return f"{note} `voicedesk models install {offer.id}` downloads one ({size}, {offer.licence})."
