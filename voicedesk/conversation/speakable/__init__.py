"""Turns a model's reply into words for a voice, while the reply is still being written.

deltas ─► ThoughtFilter ─► Phraser: markup off ─► readings ─► phrases
"""

from voicedesk.conversation.speakable.phraser import Phrase, Phraser
from voicedesk.conversation.speakable.thoughts import ThoughtFilter
from voicedesk.conversation.speakable.vocabulary import ENGLISH

__all__ = ["Phrase", "Phraser", "ThoughtFilter", "speakable"]


def speakable(text: str, language: str = ENGLISH) -> str:
    """All that a voice would be given for `text`."""
    thoughts, phraser = ThoughtFilter(), Phraser(language=language)
    phrases = phraser.push(thoughts.push(text) + thoughts.flush()) + phraser.flush()
    return " ".join(phrase.text for phrase in phrases)
