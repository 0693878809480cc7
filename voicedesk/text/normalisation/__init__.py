"""Streaming text normalisation: turns a model's reply into words for a voice while it is being written.

deltas ─► ThoughtFilter ─► Phraser: strip markup ─► verbalise ─► split into phrases
"""

from voicedesk.text.normalisation.phraser import Phrase, Phraser
from voicedesk.text.normalisation.thoughts import ThoughtFilter
from voicedesk.text.normalisation.vocabulary import ENGLISH

__all__ = ["Phrase", "Phraser", "ThoughtFilter", "normalise"]


def normalise(text: str, language: str = ENGLISH) -> str:
    """Returns the whole of `text` as a voice would be given it."""
    thoughts, phraser = ThoughtFilter(), Phraser(language=language)
    phrases = phraser.push(thoughts.push(text) + thoughts.flush()) + phraser.flush()
    return " ".join(phrase.text for phrase in phrases)
