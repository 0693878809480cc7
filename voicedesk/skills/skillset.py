"""All the skills, as a conversation sees them."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from voicedesk.errors import VoicedeskError
from voicedesk.skills.dialogue import Dialogue, Frame, current_dialogue
from voicedesk.skills.skill import Action, Answer, Skill, World
from voicedesk.skills.tools import SkillTool

if TYPE_CHECKING:
    from voicedesk.engines.protocols import SentenceEncoder
    from voicedesk.skills.execution import Match
    from voicedesk.skills.understanding.classifier import Classifier
    from voicedesk.skills.understanding.router import Route, Router

ENTRY_POINT = "voicedesk.skills"
_MAX_ACTIONS_A_TURN = 8

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    """What the skills answer to a request."""

    text: str
    is_prompt: bool = False
    rate: float | None = None
    only_tells: bool = True
    changed: bool = False
    can_undo: bool = False
    is_confined: bool = False

    @classmethod
    def of(cls, frames: Sequence[Frame], dialogue: Dialogue) -> "Result":
        """Joins a turn's answers. One that the same turn went on to correct is left out."""
        standing = [
            each
            for each, after in zip(frames, [*frames[1:], None], strict=True)
            if not (after and after.replaced)
        ]
        answers = [frame.answer for frame in standing]
        return cls(
            " ".join(answer.text for answer in answers).strip(),
            answers[-1].is_prompt,
            next((answer.rate for answer in reversed(answers) if answer.rate), None),
            all(answer.only_tells for answer in answers),
            any(frame.effect for frame in frames),
            any(
                each.turn == frames[0].turn and each.effect and each.effect.is_reversible
                for each in dialogue.undoable
            ),
            answers[-1].is_confined,
        )


@dataclass(frozen=True)
class IntentMatch:
    """A request that the skills will answer, ready to preview or run."""

    request: str
    first: "Route"
    router: "Router"
    dialogue: Dialogue
    on_done: Callable[[Dialogue], None]

    @property
    def skill(self) -> str:
        return self.first.match.action.skill.name

    @property
    def defers(self) -> bool:
        match = self.first.match
        return match.action.skill.defers(match.action, match.values)

    @property
    def declines(self) -> bool:
        action = self.first.match.action
        return action.skill.declines or action.usage.declines

    @property
    def is_unsure(self) -> bool:
        return self.first.match.needs_yes

    def preview(self) -> Result | None:
        """Returns the result if it is known without side effects or the chat model, or else None."""
        result, is_known = _within(self.dialogue).run(self._take_all, simulated=True)
        return result if is_known and not result.is_prompt else None

    def dry_run(self) -> str:
        """Returns the answer that `run` would give, with a description in place of what is not yet known."""
        return _within(self.dialogue).run(self._take_all, simulated=True)[0].text

    def run(self) -> Result:
        """Carries out the actions in order, and returns their answers as one."""
        context = _within(self.dialogue)
        result, _ = context.run(self._take_all, simulated=False)
        # "Stop" leaves no trace but to drop an open question.
        self.on_done(context[current_dialogue] if result.text else self.dialogue.without_question())
        return result

    def _take_all(self, *, simulated: bool) -> tuple[Result, bool]:
        from voicedesk.skills.execution import take

        route, frames, is_known = self.first, [], True
        while True:
            frame, undone = take(route.match, self.request, self.dialogue.next_turn, simulated=simulated)
            frames.append(frame)
            is_known = is_known and not undone
            rest = route.rest and self.router.route_rest(
                route.rest, may_act=len(frames) < _MAX_ACTIONS_A_TURN
            )
            if not rest or _says_it_again(rest.match, frame):
                return Result.of(frames, current_dialogue.get()), is_known
            route = rest


def _says_it_again(match: "Match", frame: Frame) -> bool:
    """Whether a clause only restates the last: "Skip this song and go to the next one"."""
    plan = match.plan()[0]
    is_same = isinstance(plan, Answer) and plan.text == frame.answer.text
    return is_same and not (match.corrects or (frame.effect and frame.effect.changes))


def _within(dialogue: Dialogue) -> Context:
    (context := copy_context()).run(current_dialogue.set, dialogue)
    return context


class Skillset:
    """The built-in skills and those of other packages. They are loaded when they are first needed.

    `find_encoder` returns the sentence encoder, or None while it is not installed.
    """

    def __init__(
        self,
        world: World,
        notify: Callable[[str], object],
        find_encoder: "Callable[[], SentenceEncoder | None]" = lambda: None,
    ) -> None:
        self.world, self._notify, self._find_encoder = world, notify, find_encoder
        self._load_lock, self._classifier_lock = threading.Lock(), threading.Lock()
        self._loaded: tuple[list[Skill], Router] | None = None
        self.classifier: Classifier | None = None
        self._dialogue = Dialogue()

    def load(self) -> tuple[list[Skill], "Router"]:
        with self._load_lock:
            self._loaded = self._loaded or self._load_skills()
            return self._loaded

    def warm(self) -> None:
        for skill in self.load()[0]:
            try:
                skill.warm()
            except Exception:  # it fails again when it is asked for, and the user is told then
                _log.exception("The skill %s did not warm up", skill.name)
        self.load_classifier()

    def load_classifier(self) -> "Classifier | None":
        """Returns the classifier, which is loaded as soon as its encoder is there."""
        with self._classifier_lock:
            if not self.classifier and (encoder := self._find_encoder()):
                from voicedesk.skills.understanding.classifier import Classifier

                self.classifier = Classifier.load(encoder)
            return self.classifier

    def match(self, question: str, earlier: Sequence[str] = (), unspoken: str = "") -> IntentMatch | None:
        """Returns what the request calls for, or None if it is for the chat model. Nothing is carried out."""
        router, dialogue = self.load()[1], self._dialogue.aligned(earlier)
        self.world.earlier, self.world.unspoken, self.world.request = earlier, unspoken, question
        route = _within(dialogue).run(router.route, question)
        return route and IntentMatch(question, route, router, dialogue, self._adopt)

    def recall(self, question: str) -> str:
        """Returns the context that the skills have for the chat model, a line from each."""
        try:
            context = _within(self._dialogue.aligned(self.world.earlier))
            return "\n".join(filter(None, (context.run(skill.recall, question) for skill in self.load()[0])))
        except VoicedeskError:  # the chat model can still answer
            return ""

    def tools(self) -> list[SkillTool]:
        offering = [skill for skill in self.load()[0] if not skill.declines]
        actions = (action for skill in offering for action in skill.actions if action.description)
        return [SkillTool(action, self._run_as_tool) for action in actions]

    def _run_as_tool(self, action: Action, values: Mapping[str, Any]) -> Result:
        """Carries out a chat model's call, which can then be followed up and undone like any other."""
        from voicedesk.skills.execution import Match
        from voicedesk.skills.understanding.router import Route

        dialogue = self._dialogue.aligned([*self.world.earlier, self.world.request, ""])
        return IntentMatch(
            self.world.request, Route(Match(action, values)), self.load()[1], dialogue, self._adopt
        ).run()

    def _adopt(self, dialogue: Dialogue) -> None:
        self._dialogue = dialogue

    def _load_skills(self) -> tuple[list[Skill], "Router"]:
        from importlib.metadata import entry_points

        from voicedesk.skills.builtin import SKILLS
        from voicedesk.skills.understanding.grammar import Grammar
        from voicedesk.skills.understanding.router import Router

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
        return skills, Router(self.world, skills, grammar, self.load_classifier)
