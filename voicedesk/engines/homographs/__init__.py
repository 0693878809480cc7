"""Chooses the pronunciation of English words that have two, such as "read", "live" and "lead".

A pre-trained linear classifier infers the part of speech and the sense from the surrounding words.
"""

from voicedesk.engines.homographs.classifier import Choice, choose, first_in_doubt, preload
from voicedesk.engines.homographs.context import CONTEXT_WORDS

__all__ = ["CONTEXT_WORDS", "Choice", "choose", "first_in_doubt", "preload"]
