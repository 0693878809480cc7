"""Giving the chat model only the jobs that it is measured to do, and saying so when it cannot."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, NoReturn

from voicedesk.models.catalogue import MODELS
from voicedesk.skills.skill import Action, Refusal, Skill, Slot, World, action, free_text

_DOING = {
    "explain": "explain a text",
    "summarise": "summarise a text",
    "draft": "draft a message",
    "translate": "translate",
}
_ASKS_FOR_A_DRAFT = re.compile(
    r"(?:(?:please|hey|ok|can you|could you|would you|help me|i need you to) )*(?:write|draft|compose) "
    r"(?:me )?(?:an?|my) (?:\S+ ){0,2}(?:message|e ?mail|letter|reply|text (?:to|for|saying))\b"
)
_LANGUAGES = (
    "english|german|french|spanish|italian|portuguese|dutch|polish|russian|ukrainian|swedish|danish|norwegian"
    "|finnish|greek|turkish|arabic|hebrew|hindi|chinese|mandarin|japanese|korean|vietnamese|thai|welsh|latin"
)

LANGUAGE = Slot(
    "A language",
    lambda span: span.said if re.fullmatch(_LANGUAGES, span.said) else None,
    1,
    question="Into which language?",
)


def model_can(world: World, job: str) -> bool:
    """Whether the chat model in use is given this job, or this language by its code."""
    model = world.models().get("llm")
    return not model or model.jobs is None or job in model.jobs


def other_model(job: str) -> tuple[str, bool]:
    """Returns the name of the smallest chat model that is given a job, and whether it was measured at it."""
    listed = [
        model
        for model in MODELS.values()
        if model.role == "llm" and not (model.imported or model.restrictive)
    ]
    able = [model for model in listed if model.jobs is None or job in model.jobs]
    best = min(able, key=lambda model: (model.jobs is None, model.installed_bytes))
    return best.name, best.jobs is not None


def offer_another_model(job: str) -> str:
    name, is_measured = other_model(job)
    return f"{name} {'can' if is_measured else 'may manage it'}: choose it in Settings, under Models."


def require_job(world: World, job: str) -> None:
    """Raises `Refusal` unless the chat model in use is given this job."""
    if not model_can(world, job):
        raise _refusal(world, job)


def _refusal(world: World, job: str) -> Refusal:
    return Refusal(f"{world.models()['llm'].name} can't {_DOING[job]} reliably. {offer_another_model(job)}")


class Jobs(Skill):
    """Requests for the chat model, which get here only if the one in use is not fit for them."""

    name = "decline"
    tells_facts = True
    only_refuses = True

    @action("translate {text}", "how do (you|i) say {text} in {language}", fallback=True)
    def translate(
        self, text: Annotated[str, free_text("The words")] = "", language: Annotated[str, LANGUAGE] = ""
    ) -> NoReturn:
        raise _refusal(self.world, "translate")

    @action()
    def explain_text(self) -> NoReturn:
        raise _refusal(self.world, "explain")

    @action()
    def draft(self) -> NoReturn:
        raise _refusal(self.world, "draft")

    def last_resort(self, request: str) -> tuple[Action, Mapping[str, Any]] | None:
        is_beyond = not model_can(self.world, "draft") and _ASKS_FOR_A_DRAFT.match(self.world.said)
        return (self.action_named("draft"), {}) if is_beyond else None

    def leaves_to_chat(self, action: Action, values: Mapping[str, Any]) -> bool:
        return model_can(self.world, action.name.removesuffix("_text"))
