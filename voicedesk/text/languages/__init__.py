"""Answering in the user's language.

The question's language goes to the chat model as a request. The voice follows the reply's own language,
since a small model may answer in English all the same.
"""

from voicedesk.text.languages.identify import identify
from voicedesk.text.languages.phrasing import ReplyPhraser, VoiceRouter
from voicedesk.text.languages.prompting import ExpectedLanguage, with_language_request

__all__ = ["ExpectedLanguage", "ReplyPhraser", "VoiceRouter", "identify", "with_language_request"]
