"""The media skill: the system's volume, and the player that is running."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar

from voicedesk.desktop import media
from voicedesk.skills.skill import Answer, Outcome, Skill, Slot, Span, action, choice
from voicedesk.skills.slots.numbers import in_digits

_STEP_PERCENT = 10
_NAMED_LEVELS = {"max": 100, "maximum": 100, "full": 100, "half": 50, "halfway": 50, "minimum": 5}
_CONFIRMATIONS = {
    "play": "Playing.",
    "pause": "Paused.",
    "next": "Next track.",
    "previous": "Previous track.",
}
_OPPOSITES: dict[media.Command, media.Command] = {
    "play": "pause",
    "pause": "play",
    "next": "previous",
    "previous": "next",
}


def _undoable(text: str, change: Callable[[], Callable[[], object]]) -> Answer:
    """Returns the answer for a change that gives the means to take itself back."""
    reversals: list[Callable[[], object]] = []
    return Answer(text, lambda: reversals.append(change()), undo=lambda: reversals.pop()())


def _find_level(span: Span) -> int | None:
    """Finds a level to go to, as in "up to 90", which "up by 10" is not."""
    found = re.search(r"\b(?:to|at|level) (?:the )?(\d+|max\w*|full|half\w*|minimum)\b", in_digits(span.said))
    return _read_percent(replace(span, said=found[1])) if found else None


def _read_percent(span: Span) -> int | None:
    if span.said == "one" and not re.search(
        r"(?i)\b(?:to|at|by) one\b", span.world.request
    ):  # "a louder one"
        return None
    found = re.fullmatch(r"(\d{1,4})( %| per ?cent)?", in_digits(span.said))
    return int(found[1]) if found else _NAMED_LEVELS.get(span.said.removeprefix("the "))


Percent = Annotated[
    int, Slot("A percentage, from 0 to 100", _read_percent, most_words=5, question="To what level?")
]
Level = Annotated[int | None, Slot("A level", _read_percent, most_words=5, find=_find_level)]
Direction = Annotated[
    str,
    choice(
        "Which way",
        up="louder|higher|increase|raise|boost|turn up|crank up|pump up|bump up|bring up|put up",
        down="quieter|softer|lower|decrease|reduce|turn down|bring down|drop|more quietly",
    ),
]
Command = Annotated[
    media.Command,
    choice("What to do", play="resume|unpause|continue", pause="stop", next="skip", previous="last"),
]


class Media(Skill):
    name = "media"
    subject = (
        r"volume|sound|audio|speaker|loud|quiet|soft|hear|mute|silen|noise|(?:it|that) (?:up|down)|music|song"
        r"|track|tune|episode|podcast|video|play|pause|skip"
    )
    unsupported = (
        r"\b(?:in|after|for) (?:\S+ ){1,3}(?:seconds|minutes|hours?)\b|\b(?:after|when) th(?:is|e)\b"
        r"|\d [ap]m\b"
        r"|\b(?:remove|delete|add|save|rate|shuffle|repeat|frequency|station|channel|settings?)\b"
        r"|\b(?:song|track|episode) again\b|\bmy .*playlist"
    )
    rules: ClassVar = {
        "volume": "[the|my|your] [system|computer|speaker|music]"
        " (volume|sound|audio|music|speaker[s]|computer|song|video|podcast)",
        "bit": "(a (bit|little|little bit|notch|touch|tad|smidge|couple of notches|few notches)|slightly|some"
        "|a lot|much|way|far|(a bit|a little|some) more|more)",
        "track": "(song|track|episode|video|tune|podcast)",
        "music": "[the|my|this|some] (music|playback|<track>|podcast|media|player|audio|spotify|playing"
        "|movie)",
    }

    @action(
        "[turn|put|bring|crank|make|bump|pump|take|knock|nudge] <volume> [<bit>] {way} [<bit>|[by] {amount}]",
        "{way} <volume> [<bit>|by {amount}]",
        "(turn|crank|make) (it|that|this) [<bit>] {way} [<bit>|by {amount}]",
        "(bring|put|take) it [<bit>] {way} [<bit>]",
        "(turn|bring) {way} <bit>",
        "{way} (it|that) <bit>",
        changes_outside=True,
    )
    def change_volume(self, way: Direction, amount: Percent = _STEP_PERCENT) -> Outcome:
        """Turn the computer's volume up or down."""
        step = min(amount, 100) * (1 if way == "up" else -1)
        return _undoable(f"Volume {way}.", partial(media.change_volume, step))

    @action(
        "[speak|talk] [<bit>] louder",
        "speak up",
        "(it is|that is|this is|you are) [<bit>] too quiet",
        "i can not hear (you|it)",
    )
    def louder(self, level: Level = None) -> Outcome:
        return self.change_volume("up") if level is None else self.set_volume(level)

    @action(
        "[speak|talk] [<bit>] (quieter|softer|more quietly)",
        "[it is|that is|this is|you are] [<bit>] (too|not so) loud",
        "quiet (down|it down)",
    )
    def quieter(self, level: Level = None) -> Outcome:
        return self.change_volume("down") if level is None else self.set_volume(level)

    @action(
        "[set|turn|put|change|make|lower|raise|increase|decrease|reduce|bring|drop|adjust|crank] [up|down]"
        " <volume> [level] [up|down] (to|at|on) {level}",
        "[set] volume {level}",
        "{level} [out] volume",
        "turn it (up|down) to {level}",
        "(set|put) it (to|at|on) {level} volume",
        "(make|<give>) <volume> {level}",
        changes_outside=True,
    )
    def set_volume(self, level: Percent) -> Outcome:
        """Set the computer's volume."""
        if level > 100:
            return "The volume goes from 0 to 100 percent."
        if 0 < level <= 10 and re.search(rf"\b{level}\b(?! %| per)", in_digits(self.world.said)):
            return Answer(
                f"Do you mean {10 * level} percent?", offer=partial(self.set_volume, 10 * level), asks="level"
            )
        return _undoable(f"Volume set to {level} percent.", partial(media.set_volume, level))

    @action("[turn|put|crank] (<volume>|it) ({way} all the way|all the way {way})")
    def set_furthest(self, way: Direction) -> Outcome:
        return self.set_volume(_NAMED_LEVELS["maximum" if way == "up" else "minimum"])

    @action(
        "mute [it|everything|<volume>]",
        "(turn|switch) (off the (sound|volume|audio)|the (sound|volume|audio) off)",
        "(silence|kill|cut) (the (sound|audio|speakers|volume|computer))",
        "(sound|audio) off",
        "no sound",
        "put [it|<volume>] on mute",
        "mute (that|this|the volume|all [the] sound[s])",
    )
    def mute(self) -> Outcome:
        return Answer("Muted.", partial(media.set_muted, True), undo=partial(media.set_muted, False))

    @action(
        "(unmute|un mute) [it|<volume>]",
        "(turn|switch) ([back] on the (sound|audio)|the (sound|audio) [back] on)",
        "(sound|audio) [back] on",
        "take [it|<volume>] off mute",
        "turn the volume back on",
    )
    def unmute(self) -> Outcome:
        return Answer(
            "The sound is on.", partial(media.set_muted, False), undo=partial(media.set_muted, True)
        )

    @action(
        "{command} <music>",
        "[play|put|put on|go to|skip to|go back to|go on to|back to|<give>] [the] {command} <track> [on]",
        changes_outside=True,
    )
    def control_playback(self, command: Command) -> Outcome:
        """Play, pause or skip in the music or video player that is open."""
        if command == "play" and re.search(r"(?i)(?:song|track|episode) again", self.world.request):
            return "I can't start a track again. I can pause, resume and skip."
        return Answer(
            _CONFIRMATIONS[command],
            partial(media.control, command),
            undo=partial(media.control, _OPPOSITES[command]),
        )

    @action(
        "pause [it|that|this]",
        "(turn|switch|shut) (off the music|the music off)",
        "put <music> on (pause|hold)",
        "(hit|press) pause",
        "(pause|stop) (what is|whatever is) playing",
        "(stop|quit) playing <music>",
        "(music|playback) off",
    )
    def pause(self) -> Outcome:
        return self.control_playback("pause")

    @action(
        "(play|resume|unpause) [it]",
        "keep playing",
        "(start|turn on) the music [again]",
        "(hit|press) play",
        "(put|turn) the music back on",
        "(start|carry on|continue|keep|resume) playing [<music>]",
        "put it back on",
        "(music|playback) [back] on",
    )
    def play(self) -> Outcome:
        return self.control_playback("play")

    @action(
        "skip [it|this|this one|ahead]",
        "next one",
        "(skip|move|jump|go) [ahead|forward|on] to the next [one|<track>]",
        "(change|switch) the <track>",
        "play the next one",
        "skip (a|one) <track>",
        "(skip|go) forward [a|one] [<track>]",
        "next please",
    )
    def skip(self) -> Outcome:
        return self.control_playback("next")

    @action(
        "go back (a|one) <track>",
        "(previous|play the previous|go back to the previous) one",
        "back (a|one) <track>",
        "(play|go back to|back to) the (<track>|one) before [this|this one|that]",
        "skip back [a|one] [<track>]",
    )
    def back(self) -> Outcome:
        return self.control_playback("previous")
