"""Texts in which several people speak: telling them from other texts with colons, and casting them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

import regex

from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import Model
from voicedesk.voices.saved import MAX_NAME, folded

_LABELLED = regex.compile(
    rf"\s*(?:\*\*)?(?P<label>[^\s:：*][^:：*]{{0,{MAX_NAME}}}?)(?:\*\*)?\s?"
    r"(?::(?:\*\*)?(?:\s|$)|：(?:\*\*)?)(?P<text>.*)"
)
_NUMBERED = regex.compile(r"speaker ?([0-9]{1,9})")
_PERSON = regex.compile(r"[\p{Lu}\p{Lo}][\p{L}\p{M}.'’-]*(?: \p{Lu}[\p{L}\p{M}.'’-]*){0,2}")
_SENTENCE = regex.compile(r"\W*[\p{Lu}\p{Lo}].*[.!?…。！？]\W*", regex.DOTALL)
_HEADINGS = regex.compile(
    r"""(?:action|address|after|agenda|author|background|before|caution|cc|conclusion|con|cost|date|deadline
    |description|detail|direction|edit|e-?mail|error|example|fix|from|goal|hint|important|info|ingredient
    |input|instruction|item|location|method|name|nb|note|output|overview|phone|p\.?p?s\.?|price|problem|pro
    |re|reason|remember|reminder|result|solution|source|status|step|subject|summary|task|time|tip|title|to
    |today|todo|tomorrow|topic|total|update|warning|what|when|where|who|why
    |(?:mon|tues|wednes|thurs|fri|satur|sun)day)s?""",
    regex.VERBOSE,
)


@dataclass(frozen=True)
class ScriptLine:
    speaker: str
    """As the script first spells it."""
    text: str


def read_script(text: str, voices: Collection[str], *, insist: bool) -> list[ScriptLine]:
    """Returns a script's lines, or nothing for ordinary text. `voices` are known to be people's names.

    A script begins with a label, and a line without one goes on with the speech before it. With `insist`,
    every label is a speaker, and a text that cannot be a script is refused.
    """
    known = set(map(folded, voices))

    def is_certain(label: str) -> bool:
        return insist or folded(label) in known or _number(label) is not None

    spellings: dict[object, str] = {}
    speeches: list[tuple[str, list[str]]] = []
    for line in text.strip().splitlines():
        found = _LABELLED.fullmatch(line)
        label = " ".join(found["label"].split()) if found else ""
        if found and (is_certain(label) or _may_be_person(label)):
            who = folded(label) if _number(label) is None else _number(label)
            speeches.append((spellings.setdefault(who, label), [found["text"]]))
        elif speeches:
            speeches[-1][1].append(line)
        else:
            break
    if insist and not speeches:
        raise VoicedeskError(
            "The text is not a script. Begin its first line with a speaker, as in “Alice: Hello.”"
        )
    script = [ScriptLine(speaker, "\n".join(lines).strip()) for speaker, lines in speeches]
    certain = [is_certain(label) for label in spellings.values()]
    return script if all(certain) or _is_dialogue(script, with_known_person=any(certain)) else []


def cast_script(
    script: Sequence[ScriptLine], model: Model, voices: Collection[str], given: Sequence[str], usual: str
) -> dict[str, str]:
    """Returns the name of each speaker's voice, which is empty where the model must invent one.

    A speaker who is called as one of the `voices` has it. The others take those `given` in turn (numbered
    speakers by their numbers), then the `usual` one, then the model's own.
    """
    speakers = sorted(dict.fromkeys(each.speaker for each in script), key=lambda label: _number(label) or 0)
    if len(speakers) > model.most_speakers:
        extra = speakers[model.most_speakers]
        raise VoicedeskError(
            f"{model.name} plays up to {model.most_speakers} speakers, and this script has {len(speakers)}: "
            f"“{extra}” is one too many. Split the script, or read it as ordinary text with --no-script."
        )
    by_name = {folded(voice): voice for voice in voices}
    cast = {speaker: by_name.get(folded(speaker), "") for speaker in speakers}
    waiting = [speaker for speaker in speakers if not cast[speaker]]
    free = [name for name in given if name not in cast.values()]
    if len(free) > len(waiting):
        raise VoicedeskError(
            f"The script has no part left for “{free[len(waiting)]}”. Give one voice a speaker."
        )
    taken = {"", *cast.values(), *free}
    spare = [name for name in dict.fromkeys([usual, *model.speakers]) if name not in taken]
    return cast | dict(zip(waiting, [*free, *spare], strict=False))


def _number(label: str) -> int | None:
    return int(found[1]) if (found := _NUMBERED.fullmatch(folded(label))) else None


def _may_be_person(label: str) -> bool:
    return bool(_PERSON.fullmatch(label)) and not _HEADINGS.fullmatch(folded(label))


def _is_dialogue(script: Sequence[ScriptLine], *, with_known_person: bool) -> bool:
    """Whether two or more people take turns or speak in sentences, as a form or a table does not."""
    turns = [speaker for speaker, _ in groupby(each.speaker for each in script)]
    in_words = sum(any(map(str.isalpha, each.text)) for each in script)
    if len(turns) < 2 or in_words <= len(script) / 2:
        return False
    take_turns = len(turns) > len(set(turns))
    return with_known_person or take_turns or all(_SENTENCE.fullmatch(each.text) for each in script)
