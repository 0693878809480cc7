"""Turns a model's reply into words for a voice, while the reply is still being written.

deltas ─► ThoughtFilter ─► Phraser: markup off ─► readings ─► phrases
"""

from voicedesk.text.normalisation.phraser import Phrase, Phraser
from voicedesk.text.normalisation.thoughts import ThoughtFilter
from voicedesk.text.normalisation.vocabulary import ENGLISH

__all__ = ["Phrase", "Phraser", "ThoughtFilter", "normalise"]


def normalise(text: str, language: str = ENGLISH) -> str:
    """All that a voice would be given for `text`."""
    thoughts, phraser = ThoughtFilter(), Phraser(language=language)
    phrases = phraser.push(thoughts.push(text) + thoughts.flush()) + phraser.flush()
    return " ".join(phrase.text for phrase in phrases)
