"""The skills that come with voicedesk. Where two fit a request equally well, the first has it."""

from voicedesk.skills.skill import Skill

SKILLS: list[type[Skill]] = []
