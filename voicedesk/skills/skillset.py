"""All the skills, as a conversation sees them."""

import logging
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeGuard

from voicedesk.errors import VoicedeskError
from voicedesk.skills.skill import Answer, Skill, World
from voicedesk.skills.tools import SkillTool

if TYPE_CHECKING:
    from voicedesk.skills.understanding.grammar import Grammar, Match

ENTRY_POINT = "voicedesk.skills"
_CONJUNCTION = re.compile(r",? (?:and then|and|then) ", re.IGNORECASE)
_MAX_PAIR_CHARACTERS = 300
_NEGATIVE_REPLY = re.compile(r"(no|nope|nothing|none|neither|no thanks|do not|don't)\W*$", re.IGNORECASE)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class IntentMatch:
    """The actions that a request calls for, ready to preview or run."""

    matches: list["Match"]
    """One match, or two if the request joins two commands."""
    on_done: Callable[[Answer], None]

    @property
    def skill(self) -> str:
        return self.matches[0].action.skill.name

    @property
    def defers(self) -> bool:
        return self.matches[0].action.usage.defers

    @property
    def declines(self) -> bool:
        return self.matches[0].action.skill.declines

    def preview(self) -> Answer | None:
        """Returns the answer if it is known without side effects or the chat model, or else None."""
        return None if self.matches[1:] else _preview(self.matches[0])

    def run(self) -> Answer:
        """Carries out the actions in order, and returns their answers as one."""
        answer = Answer("")
        for match in self.matches:
            try:
                latest = match.action.carry_out(match.values)
            except VoicedeskError as error:  # what was done before must still be reported
                latest = Answer(str(error))
            answer = replace(latest, text=f"{answer.text} {latest.text}".strip())
        self.on_done(answer)
        return answer


def _preview(match: "Match") -> Answer | None:
    plan = match.action.plan(match.values)
    return plan if isinstance(plan, Answer) and not plan.is_prompt else None


def _is_definite(match: "Match | None") -> TypeGuard["Match"]:
    return match is not None and match.is_definite


def _match_pair(question: str, grammar: "Grammar") -> list["Match"]:
    for conjunction in (
        list(_CONJUNCTION.finditer(question))[:3] if len(question) < _MAX_PAIR_CHARACTERS else ()
    ):
        first = grammar.match(question[: conjunction.start()])
        if _is_definite(first) and (second := grammar.match(question[conjunction.end() :])):
            pair = [first, second]
            return [] if any(each.action.skill.name == "clipboard" for each in pair) else pair
    return []


def _match_follow_up(asked: Answer, reply: str, grammar: "Grammar") -> "Match | None":
    """Matches the request that the user's reply to a question completes. None if they have moved on."""
    if _NEGATIVE_REPLY.match(reply):
        return grammar.match("never mind")
    match = None if reply.rstrip().endswith("?") else grammar.match(f"{asked.leads_to} {reply}")
    with suppress(VoicedeskError):
        if _is_definite(match) and not ((plan := _preview(match)) and plan.text == asked.text):
            return match
    return None


class Skillset:
    """The built-in skills and those of other packages. They are loaded when they are first needed."""

    def __init__(self, world: World, notify: Callable[[str], object]) -> None:
        self.world, self._notify = world, notify
        self._load_lock = threading.Lock()
        self._loaded: tuple[list[Skill], Grammar] | None = None

    def load(self) -> tuple[list[Skill], "Grammar"]:
        with self._load_lock:
            self._loaded = self._loaded or self._load_skills()
            return self._loaded

    def warm(self) -> None:
        for skill in self.load()[0]:
            try:
                skill.warm()
            except Exception:  # it fails again when it is asked for, and the user is told then
                _log.exception("The skill %s did not warm up", skill.name)

    def match(self, question: str, earlier: Sequence[str] = ()) -> IntentMatch | None:
        """Returns what the request calls for, or None if it is for the chat model.

        No action is carried out.
        """
        grammar = self.load()[1]
        self.world.earlier = earlier
        match = grammar.match(question)
        if not _is_definite(match) and (asked := self.world.latest_answer) and asked.leads_to:
            match = _match_follow_up(asked, question, grammar) or match
        matches = (not _is_definite(match) and _match_pair(question, grammar)) or ([match] if match else [])
        return IntentMatch(matches, partial(self._remember_answer, question)) if matches else None

    def recall(self, question: str) -> str:
        """Returns the context that the skills have for the chat model, a line from each."""
        try:
            return "\n".join(filter(None, (skill.recall(question) for skill in self.load()[0])))
        except VoicedeskError:  # the chat model can still answer
            return ""

    def tools(self) -> list[SkillTool]:
        offering = [skill for skill in self.load()[0] if not skill.declines]
        return [SkillTool(action) for skill in offering for action in skill.actions if action.description]

    def _remember_answer(self, request: str, answer: Answer) -> None:
        if not answer.text and (last := self.world.latest_answer):
            # "Stop" drops an open question, but what it cut off can still be said again.
            request, answer = self.world.earlier[-2], replace(last, leads_to="")
        self.world.answered = request, answer

    def _load_skills(self) -> tuple[list[Skill], "Grammar"]:
        from importlib.metadata import entry_points

        from voicedesk.skills.builtin import SKILLS
        from voicedesk.skills.understanding.grammar import Grammar

        skills, grammar = [skill_class(self.world) for skill_class in SKILLS], Grammar(self.world)
        for skill in skills:
            grammar.add_skill(skill)
        for entry in entry_points(group=ENTRY_POINT):
            try:
                added = entry.load()(self.world)
                if added.name in {skill.name for skill in skills}:
                    raise ValueError(f"there is a skill called {added.name} already")
                grammar.add_skill(added)
            except Exception as error:
                self._notify(
                    f"The skill {entry.value} is left out ({type(error).__name__}: {error}). "
                    "Update or remove its package."
                )
            else:
                skills.append(added)
        return skills, grammar
