"""Skills: what voicedesk can do besides chat. The names here are the public API for adding one.

A package subclasses `Skill`, marks its methods with `action`, and lists the class under the entry-point group
`voicedesk.skills`.
"""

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
