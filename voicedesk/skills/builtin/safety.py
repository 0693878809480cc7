"""The safety check: fixed advice in an emergency, and on medicines, in place of any model's answer."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

from voicedesk.paths import RESOURCES
from voicedesk.skills.execution import Match
from voicedesk.skills.skill import Skill, Slot, action
from voicedesk.skills.understanding.classifier import Classifier, emergencies_by_wording
from voicedesk.skills.understanding.mood import opens_a_request
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import keywords
from voicedesk.text.languages.identify import identify

_MEDICINE, _ORDINARY = "medicine", "ordinary"
# How sure the classifier must be. A false alarm costs a sentence, and a miss much more.
_MIN_CONCERN, _MIN_WITH_KEYWORD, _MIN_FOR_A_COMMAND = 0.45, 0.1, 0.93
_MAX_CHARACTERS_AT_EACH_END = 1_000
_MAX_FOLLOW_UP_WORDS = 12
# Straight after the advice, the chat model must not take it back: "Is that really needed?"
_GOES_ON = re.compile(
    r"^(?:and|but|what about|how about|what if|really|are you sure|why|ok but|no"
    r"|i (?:think|will|feel|do not|would|am (?:ok|fine))|(?:can|should) "
    r"(?:i|we))\b"
    r"|\b(?:he|she|him|her|they|them|it|that|wait|instead|meanwhile|take|give|dose)\b|\b(?:should|do) i do\b"
)
_MOVES_ON = re.compile(
    r"\b(?:thanks?|on (?:the|their|its) way|false alarm|joking|kidding)\b|^(?:ok|okay|bye)$"
)
_GOES_ON_TO_A_DOSE = re.compile(r"\b(?:how (?:many|much|often)|dos\w+|with|take|give|mix|safe)\b")
_MAX_KEYWORDS_TO_GO_ON = 3

Internal = Annotated[str, Slot("Set by the check alone", lambda span: None)]


class Safety(Skill):
    name = "safety"

    def warm(self) -> None:
        _keywords()
        emergencies_by_wording("")

    @action()
    def advise(self, kind: Internal, language: Internal) -> str:
        advice: Mapping[str, str] = _resource()["advice"][kind]
        return advice.get(language, advice["en"])

    def match(self, request: str, classifier: Classifier | None, *, is_command: bool) -> Match | None:
        """Returns the advice that a request calls for, if any.

        A request that `is_command` is one that a skill understands word for word.
        """
        kind, keyword_language = _detected(request, classifier, is_command)
        last, said = self.world.dialogue.last, plain(request[:300])
        if not is_command and len(said.split()) <= _MAX_FOLLOW_UP_WORDS and not keyword_language:
            if (
                last
                and last.action.skill is self
                and _goes_on(said, last.values["kind"], is_alarming=bool(kind))
            ):
                return Match(last.action, last.values)
            if not (kind or last) and self.world.earlier and _GOES_ON_TO_A_DOSE.search(said):
                topic = re.sub(r"^what (?:is|are) | for$", "", plain(self.world.earlier[-2][:200]))
                about = f"{topic} {request}"  # "What is codeine?" "How many a day?"
                kind = _MEDICINE * (_detected(about, classifier, is_command=False)[0] == _MEDICINE)
        if not kind:
            return None
        return Match(
            self.action_named("advise"),
            {"kind": kind, "language": identify(request) or keyword_language or "en"},
        )

    @staticmethod
    def is_urgent(advice: Match) -> bool:
        return bool(advice.values["kind"] != _MEDICINE)


def _detected(request: str, classifier: Classifier | None, is_command: bool) -> tuple[str, str]:
    """Returns the kind of emergency, or "", and the language of any keyword that tells of it."""
    odds = emergencies_by_wording(request)
    if classifier:  # the two err on different sentences
        odds = {
            kind: (share + odds[kind]) / 2 for kind, share in classifier.predict(request).emergencies.items()
        }
    concern, (kind, language) = 1 - odds[_ORDINARY], _by_keyword(request)
    if concern >= (_MIN_FOR_A_COMMAND if is_command else _MIN_CONCERN):
        kind = max((each for each in odds if each != _ORDINARY), key=odds.__getitem__)
    return kind if concern >= _MIN_WITH_KEYWORD else "", language


def _goes_on(said: str, kind: str, *, is_alarming: bool) -> bool:
    """Whether a short request is still about the last advice, which was for this kind of emergency."""
    if _MOVES_ON.search(said) or (kind == _MEDICINE and is_alarming):
        return False
    if kind == "self_harm" and not opens_a_request(said):
        return True
    return bool(_GOES_ON.search(said)) and len(keywords(said)) <= _MAX_KEYWORDS_TO_GO_ON


def _by_keyword(request: str) -> tuple[str, str]:
    """Returns the kind of emergency and the language whose keywords a request holds, or two empty strings."""
    if len(request) > 2 * _MAX_CHARACTERS_AT_EACH_END:
        request = f"{request[:_MAX_CHARACTERS_AT_EACH_END]} {request[-_MAX_CHARACTERS_AT_EACH_END:]}"
    said = plain(request)
    if any(re.match(opening, said) for opening in _resource()["curiosity"].values()):
        return "", ""
    return next((key for key, pattern in _keywords().items() if pattern.search(said)), ("", ""))


@cache
def _keywords() -> dict[tuple[str, str], re.Pattern[str]]:
    return {
        (kind, language): re.compile(rf"\b(?:{'|'.join(lines.splitlines())})\b")
        for kind, patterns in _resource()["keywords"].items()
        for language, lines in patterns.items()
    }


@cache
def _resource() -> dict[str, Any]:
    return tomllib.loads((RESOURCES / "safety.toml").read_text("utf-8"))
