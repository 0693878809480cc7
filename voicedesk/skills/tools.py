"""An action, as a chat model that calls tools sees it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from voicedesk.errors import VoicedeskError
from voicedesk.skills.skill import Action, Slot, Span
from voicedesk.skills.store import MAX_CHARACTERS
from voicedesk.skills.understanding.words import plain

if TYPE_CHECKING:
    from voicedesk.skills.skillset import Result


@dataclass(frozen=True)
class SkillTool:
    """An action as a tool. Its arguments are words, which the slots parse as they would the user's own."""

    action: Action
    run: "Callable[[Action, Mapping[str, Any]], Result]"

    @property
    def name(self) -> str:
        return self.action.name

    @property
    def skill(self) -> str:
        return self.action.skill.name

    @property
    def description(self) -> str:
        return self.action.description

    @property
    def changes_outside(self) -> bool:
        return self.action.usage.changes_outside

    @property
    def parameters(self) -> dict[str, Any]:
        """The JSON schema of the arguments."""
        properties = {name: _schema(slot) for name, slot in self.action.slots.items()}
        return {"type": "object", "properties": properties, "required": self.action.required}

    def probability(self, odds: Mapping[str, float]) -> float | None:
        """Returns how likely the classifier finds it, or None for a skill that it has not learnt.

        A tool that is no label stands for its skill's labels that are no tools, as `change_volume` does for
        `louder` and `quieter`.
        """
        if not (labelled := [each for each in self.action.skill.actions if each.name in odds]):
            return None
        return odds.get(self.name, sum(odds[each.name] for each in labelled if not each.description))

    def is_unasked(self, arguments: Mapping[str, Any]) -> bool:
        """Whether a call would change something, though the request only asks a question or narrates."""
        from voicedesk.skills.execution import Match
        from voicedesk.skills.understanding.mood import is_order

        try:
            values = self._values(arguments)
        except VoicedeskError:  # `call` will say so
            return False
        return not is_order(self.action.skill.world.request) and Match(self.action, values).would_change

    def call(self, arguments: Mapping[str, Any]) -> "Result":
        """Carries out the action, which may be slow. A `VoicedeskError` tells the model what was wrong."""
        return self.run(self.action, self._values(arguments))

    def _values(self, arguments: Mapping[str, Any]) -> dict[str, object]:
        values = {}
        for name, slot in self.action.slots.items():
            given = arguments.get(name)
            written = ", ".join(map(str, given)) if isinstance(given, list) else str(given).strip()
            if (given is None or not written) and name not in self.action.required:
                continue
            values[name] = None if given is None else self._read(slot, written)
            if values[name] is None:
                raise VoicedeskError(f"Nothing was done. Give {name} as: {slot.description}")
        return values

    def _read(self, slot: Slot, written: str) -> object:
        said = plain(written) if len(written) <= MAX_CHARACTERS else ""
        if not said or (slot.most_words and len(said.split()) > slot.most_words):
            return None
        return slot.read(Span(said, written, self.action.skill.world))


def _schema(slot: Slot) -> dict[str, Any]:
    options = {"enum": list(slot.options)} if slot.options else {}
    return {"type": "string", "description": slot.description, **options}
