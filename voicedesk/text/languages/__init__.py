"""Answering in the user's language.

The question's language goes to the chat model as a request. The voice follows the reply's own language,
since a small model may answer in English all the same.
"""

from voicedesk.text.languages.asking import Expected, in_their_language
from voicedesk.text.languages.identify import identify
from voicedesk.text.languages.phrasing import ReplyPhraser, VoiceRouter

__all__ = ["Expected", "ReplyPhraser", "VoiceRouter", "identify", "in_their_language"]
