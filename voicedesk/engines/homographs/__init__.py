"""Chooses the pronunciation of English words that have two, such as "read", "live" and "lead".

The words around one tell its part of speech and its sense, by a linear model that is fitted beforehand.
"""

from voicedesk.engines.homographs.classifier import Choice, choose, first_in_doubt, preload
from voicedesk.engines.homographs.context import CONTEXT_WORDS

__all__ = ["CONTEXT_WORDS", "Choice", "choose", "first_in_doubt", "preload"]
