"""Answering in the user's language.

The question's language goes to the chat model as a request. The voice follows the reply's own language,
since a small model may answer in English all the same.
"""

from voicedesk.conversation.languages.asking import Expected, in_their_language
from voicedesk.conversation.languages.identify import identify
from voicedesk.conversation.languages.phrasing import Casting, ReplyPhraser

__all__ = ["Casting", "Expected", "ReplyPhraser", "identify", "in_their_language"]
