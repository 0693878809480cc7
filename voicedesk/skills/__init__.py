"""What voicedesk can do besides talk. The names here are what another package needs to add a skill."""

from voicedesk.skills.skill import (
    Answer,
    Later,
    Outcome,
    Refusal,
    Skill,
    Slot,
    Span,
    World,
    action,
    choice,
    free_text,
)

__all__ = [
    "Answer",
    "Later",
    "Outcome",
    "Refusal",
    "Skill",
    "Slot",
    "Span",
    "World",
    "action",
    "choice",
    "free_text",
]
