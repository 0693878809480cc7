"""All the skills, as a conversation sees them."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from voicedesk.errors import VoicedeskError
from voicedesk.skills.skill import Answer, Skill, World
from voicedesk.skills.tools import SkillTool

if TYPE_CHECKING:
    from voicedesk.skills.grammar import Grammar, Match

ENTRY_POINT = "voicedesk.skills"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Errand:
    match: "Match"
    on_done: Callable[[Answer], None]

    @property
    def skill(self) -> str:
        return self.match.action.skill.name

    def preview(self) -> Answer | None:
        plan = self.match.action.plan(self.match.values)
        return plan if isinstance(plan, Answer) and not plan.is_prompt else None

    def run(self) -> Answer:
        answer = self.match.action.carry_out(self.match.values)
        self.on_done(answer)
        return answer


class Skillset:
    """Making one costs nothing. The skills are loaded when they are first needed."""

    def __init__(self, world: World, notify: Callable[[str], object]) -> None:
        self.world, self._notify = world, notify
        self._loading = threading.Lock()
        self._loaded: tuple[list[Skill], Grammar] | None = None
        self._last = Answer("")

    def load(self) -> tuple[list[Skill], "Grammar"]:
        with self._loading:
            self._loaded = self._loaded or self._gather()
            return self._loaded

    def warm(self) -> None:
        for skill in self.load()[0]:
            try:
                skill.warm()
            except Exception:  # it fails again when it is asked for, and the user is told then
                _log.exception("The skill %s did not warm up", skill.name)

    def match(self, question: str, earlier: Sequence[str] = ()) -> Errand | None:
        grammar = self.load()[1]
        self.world.earlier = earlier
        match = grammar.match(question)
        if self._has_just_asked(earlier) and not (match and match.action.skill.name == "conversation"):
            completed = grammar.match(f"{self._last.leads_to} {question}")
            is_another_question = match and question.rstrip().endswith("?")
            if completed and not completed.action.usage.is_fallback and not is_another_question:
                match = completed
        return Errand(match, lambda answer: setattr(self, "_last", answer)) if match else None

    def recall(self, question: str) -> str:
        try:
            return "\n".join(filter(None, (skill.recall(question) for skill in self.load()[0])))
        except VoicedeskError:  # the chat model can still answer
            return ""

    def tools(self) -> list[SkillTool]:
        offering = [skill for skill in self.load()[0] if skill.offers_tools]
        return [SkillTool(action) for skill in offering for action in skill.actions if action.description]

    def _has_just_asked(self, earlier: Sequence[str]) -> bool:
        """The user may have cut the question short."""
        return bool(self._last.leads_to and earlier and self._last.text.startswith(earlier[-1]))

    def _gather(self) -> tuple[list[Skill], "Grammar"]:
        from importlib.metadata import entry_points

        from voicedesk.skills.builtin import SKILLS
        from voicedesk.skills.grammar import Grammar

        skills, grammar = [kind(self.world) for kind in SKILLS], Grammar(self.world)
        for skill in skills:
            grammar.learn(skill)
        for entry in entry_points(group=ENTRY_POINT):
            try:
                added = entry.load()(self.world)
                if added.name in {skill.name for skill in skills}:
                    raise ValueError(f"there is a skill called {added.name} already")
                grammar.learn(added)
            except Exception as error:
                self._notify(
                    f"The skill {entry.value} is left out ({type(error).__name__}: {error}). "
                    "Update or remove its package."
                )
            else:
                skills.append(added)
        return skills, grammar
