"""The real skills, with a clock that the test moves."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from voicedesk.config.settings import SettingsStore
from voicedesk.skills import World
from voicedesk.skills.skillset import Skillset

TUESDAY = datetime(2026, 3, 10, 15, 0, tzinfo=ZoneInfo("Europe/London"))


class Asker:
    """Puts requests to the skills as a conversation would, and keeps its history."""

    def __init__(self, encoder=None):
        self.now, self.settings, self.notices, self.earlier = TUESDAY, SettingsStore(), [], []
        self.world = World(lambda: self.settings.current, self.settings.update, now=lambda: self.now)
        self.skills = Skillset(self.world, self.notices.append, lambda: encoder)

    def __call__(self, request):
        """Returns the answer's text, or None if the request is for the chat model."""
        intent = self.skills.match(request, self.earlier)
        self.skill, self.result = intent and intent.skill, intent and intent.run()
        answer = self.result.text if intent else None
        if answer != "":  # as in a conversation, "stop" leaves no trace
            self.earlier += [request, answer or ""]
        return answer

    def wait(self, **length):
        self.now = (self.now.astimezone(UTC) + timedelta(**length)).astimezone(self.now.tzinfo)

    def kept(self, *kinds):
        return [entry.text for entry in self.world.store.entries(*kinds)]


def outcome(skills, request, earlier=("What is the capital of Peru?", "The capital of Peru is Lima.")):
    """Returns the skill that would answer and its answer, or None and "". Nothing is carried out."""
    intent = skills.match(request, earlier)
    return (intent.skill, intent.dry_run()) if intent else (None, "")
