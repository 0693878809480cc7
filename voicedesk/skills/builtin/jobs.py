"""Giving the chat model only the jobs that it is measured to do, and saying so when it cannot."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from voicedesk.models.catalogue import MODELS
from voicedesk.skills.skill import Action, Outcome, Refusal, Skill, Slot, Span, World, action
from voicedesk.skills.slots.numbers import in_digits

_DOING = {
    "explain": "explain a text",
    "summarise": "summarise a text",
    "translate": "translate",
    "words": "translate",
    "sums": "do that",
}
_LANGUAGES = (
    "english|german|french|spanish|italian|portuguese|dutch|polish|russian|ukrainian|swedish|danish|norwegian"
    "|finnish|greek|turkish|arabic|hebrew|hindi|chinese|mandarin|japanese|korean|vietnamese|thai|welsh|latin"
)
_FRAMING = re.compile(
    rf"\b(?:{_LANGUAGES}|how|do|does|did|would|could|can|should|will|might|you|i|one|they|people|someone|a person|say|said"
    r"|translate[ds]?|translation|in|into|to|from|the|a|an|words?|phrase|expression|term|for|of|what|is|are|please|tell"
    r"|me|know|need|want|like|way|right|correct|proper|mean|call|use|if|were|was|language|it|be|give|let)\b"
)
_MAX_WORDS_TO_LOOK_UP = 2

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


def able_model(job: str) -> str:
    """Returns the name of the smallest chat model that is measured to do a job, or ""."""
    able = [model for model in MODELS.values() if job in (model.jobs or ())]
    return min(able, key=lambda model: model.installed_bytes).name if able else ""


def offer_another_model(
    job: str, otherwise: str = " A larger model may manage it: see the Models page."
) -> str:
    """Returns a sentence, after a space, that names a model for the job."""
    return f" {name} can: choose it on the Models page." if (name := able_model(job)) else otherwise


def require_job(world: World, job: str) -> None:
    """Raises `Refusal` unless the chat model in use is given this job."""
    if not model_can(world, job):
        raise Refusal(f"{world.models()['llm'].name} can't {_DOING[job]} reliably.{offer_another_model(job)}")


def _find_job(span: Span) -> str:
    return (
        "words"
        if len(_FRAMING.sub("", in_digits(span.said)).split()) <= _MAX_WORDS_TO_LOOK_UP
        else "translate"
    )


Translation = Annotated[str, Slot("What to translate", _find_job, None, is_free=True, find=_find_job)]


class Jobs(Skill):
    """Requests for the chat model, which get here only if the one in use is not fit for them."""

    name = "decline"

    @action("translate {job}", fallback=True)
    def translate(self, job: Translation) -> Outcome:
        require_job(self.world, job)
        return ""

    @action()
    def explain_text(self) -> Outcome:
        require_job(self.world, "explain")
        return ""

    def leaves_to_chat(self, action: Action, values: Mapping[str, Any]) -> bool:
        return model_can(self.world, values.get("job", "explain"))
