"""The volume, and whatever is playing."""

import re
from functools import partial
from typing import Annotated, ClassVar

from voicedesk.desktop import media
from voicedesk.skills.reading.numbers import in_digits
from voicedesk.skills.skill import Answer, Outcome, Skill, Slot, Span, action, choice

_STEP = 10
_NAMED_LEVELS = {"max": 100, "maximum": 100, "full": 100, "half": 50, "halfway": 50, "minimum": 5}
_DONE = {"play": "Playing.", "pause": "Paused.", "next": "Next track.", "previous": "Previous track."}


def _read_percent(span: Span) -> int | None:
    found = re.fullmatch(r"(\d{1,4})( %| per ?cent)?", in_digits(span.said))
    return int(found[1]) if found else _NAMED_LEVELS.get(span.said.removeprefix("the "))


Percent = Annotated[int, Slot("A percentage, from 0 to 100", _read_percent, most_words=5)]
Way = Annotated[
    str,
    choice(
        "Which way",
        up="louder|higher|increase|raise|boost|turn up|crank up|pump up|bump up",
        down="quieter|softer|lower|decrease|reduce|turn down|more quietly",
    ),
]
Command = Annotated[
    media.Command,
    choice("What to do", play="resume|unpause|continue", pause="stop", next="skip", previous="last"),
]


class Media(Skill):
    name = "media"
    rules: ClassVar = {
        "volume": "[the|my|your] [system|computer|speaker|music] (volume|sound|audio|music|speakers|computer)",
        "bit": "(a (bit|little|little bit|notch|touch|tad)|slightly|some|a lot)",
        "track": "(song|track|episode|video|tune)",
        "music": "[the|my|this|some] (music|playback|<track>|podcast|media|player|audio|spotify|playing|movie)",
    }

    @action(
        "[turn|put|bring|crank|make|bump] <volume> [<bit>] {way} [<bit>|[by] {amount}]",
        "{way} <volume> [<bit>|by {amount}]",
        "(turn|crank|make) (it|that|this) [<bit>] {way} [<bit>|by {amount}]",
        changes_outside=True,
    )
    def change_volume(self, way: Way, amount: Percent = _STEP) -> Outcome:
        """Turn the computer's volume up or down."""
        return Answer(
            f"Volume {way}.", partial(media.change_volume, min(amount, 100) * (1 if way == "up" else -1))
        )

    @action(
        "[speak|talk] [<bit>] louder",
        "speak up",
        "(it is|that is|you are) too quiet",
        "i can not hear (you|it)",
    )
    def louder(self) -> Outcome:
        return self.change_volume("up")

    @action("[speak|talk] [<bit>] (quieter|softer|more quietly)", "[it is|that is|you are] (too|not so) loud")
    def quieter(self) -> Outcome:
        return self.change_volume("down")

    @action(
        "[set|turn|put|change|make|lower|raise|increase|decrease|reduce|bring] [up|down] <volume> [level] [up|down] (to|at) {level}",
        "[set] volume {level}",
        "{level} volume",
        "turn it (up|down) to {level}",
        changes_outside=True,
    )
    def set_volume(self, level: Percent) -> Outcome:
        """Set the computer's volume."""
        if level > 100:
            return "The volume goes from 0 to 100 percent."
        return Answer(f"Volume set to {level} percent.", partial(media.set_volume, level))

    @action(
        "mute [it|everything|<volume>]",
        "(turn|switch) (off the (sound|volume|audio)|the (sound|volume|audio) off)",
    )
    def mute(self) -> Outcome:
        return Answer("Muted.", partial(media.set_muted, True))

    @action(
        "(unmute|un mute) [it|<volume>]",
        "(turn|switch) ([back] on the (sound|audio)|the (sound|audio) [back] on)",
    )
    def unmute(self) -> Outcome:
        return Answer("The sound is on.", partial(media.set_muted, False))

    @action(
        "{command} <music>",
        "[play|go to|skip to|go back to|go on to] [the] {command} <track>",
        changes_outside=True,
    )
    def control_playback(self, command: Command) -> Outcome:
        """Play, pause or skip in the music or video player that is open."""
        return Answer(_DONE[command], partial(media.control, command))

    @action("pause [it|that|this]", "turn (off the music|the music off)")
    def pause(self) -> Outcome:
        return self.control_playback("pause")

    @action("(play|resume|unpause) [it]", "keep playing", "(start|turn on) the music [again]")
    def play(self) -> Outcome:
        return self.control_playback("play")

    @action("skip [it|this|this one|ahead]")
    def skip(self) -> Outcome:
        return self.control_playback("next")

    @action("go back (a|one) <track>")
    def back(self) -> Outcome:
        return self.control_playback("previous")
