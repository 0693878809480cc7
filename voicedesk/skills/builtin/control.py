"""The skill that controls the conversation itself: stopping, repeating, speaking rate and starting again."""

from dataclasses import replace
from functools import partial
from typing import ClassVar

from voicedesk.config.settings import MAX_SPEAKING_RATE, MIN_SPEAKING_RATE
from voicedesk.skills.skill import Answer, Outcome, Skill, action

_RATE_STEP = 0.15


class Control(Skill):
    name = "conversation"
    rules: ClassVar = {
        "stop": "(stop|stop (it|that|talking|speaking|reading)|be quiet|quiet|silence|hush|shush|shh|shut up"
        "|enough"
        "|that is enough|stop (please|now)|leave it|drop it|zip it|no more talking|cancel"
        "|never mind|nevermind|forget it|forget that|forget about it"
        "|dismiss|that is all|that will do|enough already|stop (there|right there)|no more|cut it out|pipe"
        " down|hold on|i (get|got) it)",
        "again": "(say (that|it) (again|one more time|once more)|repeat"
        " [that|it|yourself|what you [just] said"
        "|(the|your) [last] (answer|thing|reply|part|sentence) [you said]] [one more time])",
        "speak": "[try to] (speak|talk|read|go|say it|speaking|talking)",
        "bit": "[a (bit|little|little bit|touch)|slightly|much|even]",
        "slower": "<bit> (slower|more slowly|slowly)",
        "chat": "(conversation|chat|topic|session)",
    }

    @action(
        "<stop> [<stop>] [<stop>]",
        "(that is|i have heard) enough [of that]",
    )
    def stop(self) -> Outcome:
        return ""  # by asking, the user has already ended the reply and any ringing

    @action("cancel (that|it)", "undo [that|it]", fallback=True)
    def undo(self) -> Outcome:
        return "I have changed nothing. Name what you want cancelled or deleted."

    @action(
        "<again>",
        "what did you [just] say",
        "(huh|sorry what|what|i beg your pardon|what was that you said|you said what)",
        "(what was that|come again|pardon|pardon me|one more time|say again|once more)",
        "i (did not|could not) (catch|hear|get) (that|you|it) [<again>]",
        "(i missed that|what was that again|go over that (again|one more time)|run that by me again"
        "|tell me [that]again|say"
        " what|read that (again|back)|let me hear that again)",
        "(can|could) i hear that [again|one more time]",
        "what was (the|your) last (thing you said|answer)",
        "i did not quite (catch|hear|get) that",
    )
    def repeat(self) -> Answer:
        last, earlier = self.world.latest_answer, self.world.earlier
        if last and last.text and not last.is_prompt:
            return Answer(last.text, leads_to=last.leads_to)  # all of it, even if it was interrupted
        if not earlier:
            return Answer("I haven't said anything yet.")
        return Answer(earlier[-1] or "I was stopped before I answered. Ask me again.")

    @action("<again> [but] <slower>", "say (that|it) <slower>")
    def repeat_slowly(self) -> Outcome:
        return replace(self.repeat(), rate=max(MIN_SPEAKING_RATE, self._rate - 2 * _RATE_STEP))

    @action(
        "[<speak>] <slower>",
        "slow [it] down <bit>",
        "[you are (talking|speaking|going)|you (talk|speak)|that is|that was] [way|a bit] too (fast|quickly)",
        "(not|do not <speak>) so (fast|quickly)",
        "slow (your (speech|voice|pace)|the speech) down",
        "(slow down|reduce|lower|decrease) [your|the] (speech|speaking (speed|rate)|speed|pace|voice)",
        "take it (slower|slowly|more slowly)",
        "slow down when you (speak|talk)",
        "(can|could) (we|it) (go|be) <slower>",
        "slow (yourself|things) down",
    )
    def slower(self) -> Outcome:
        return self._set_rate(self._rate - _RATE_STEP, "I'll speak more slowly.")

    @action(
        "[<speak>] <bit> (faster|quicker|more quickly)",
        "speed [it] up <bit>",
        "[you are (talking|speaking|going)|you (talk|speak)|that is] [way|a bit] too (slow|slowly)",
        "(speed up|increase) [your|the] (speech|speaking (speed|rate)|speed|pace)",
        "pick up the pace",
        "hurry up",
    )
    def faster(self) -> Outcome:
        return self._set_rate(self._rate + _RATE_STEP, "I'll speak faster.")

    @action(
        "[<speak>|go back|back] [at|to] [your|the] (normal|regular|usual) (speed|pace)", "<speak> normally"
    )
    def usual_speed(self) -> Outcome:
        return Answer(
            "Back to my usual pace.", partial(self.world.change_settings, speaking_rate=1.0), rate=1.0
        )

    @action(
        "[<wish>] [start|begin|open|have|create] [a] [brand] (new|fresh) <chat>",
        "[<wish>] start (over|afresh|fresh|again|from scratch)",
        "(clear|reset|restart|forget|end|wipe|erase) (the|this|our) <chat>",
        "(clear|reset) <chat>",
        "[<wish>] begin (again|afresh|anew)",
        "(wipe the slate clean|clean slate|fresh start)",
        "(clear|wipe|erase|forget) (the|our|this) (chat history|context)",
        "forget (what|everything) we [have] (talked about|said|discussed)",
        "[<wish>] start (a|the|this|our) <chat> (over|again)",
        "[<wish>] (start [over|again] with|have) a clean slate",
        "forget (all|everything) [of] (that|this) and start (over|again|afresh|fresh)",
        "(let us|can we) (talk about something (else|different|new)|change the (subject|topic))",
        "(new|different) subject",
    )
    def start_afresh(self) -> Outcome:
        said = "Starting a new conversation."
        return Answer(said, partial(self.world.start_afresh, said))

    @action(
        "what [else|[(kind|kinds|sort|sorts) of] (things|stuff)]"
        " (can you do|are you able to do|can i (ask|say) [you]|can you help [me] with)",
        "what (are your skills|skills do you have|are you capable of|you can do)",
        "help",
        "(what|which) (features|abilities|commands) (do you (have|know|support)|are there)",
        "how can you help [me]",
        "what are you (good (at|for)|for)",
        "(list|show me) (your (skills|features|abilities|commands)|what you can do)",
    )
    def describe(self) -> Outcome:
        return (
            "I can set timers, alarms and reminders, tell the time, do sums, convert units, keep notes,"
            " lists "
            "and facts, read or explain what you copied, open applications, control music and the volume, "
            "give the weather if you turn that on, and answer questions."
        )

    @property
    def _rate(self) -> float:
        return self.world.settings().speaking_rate

    def _set_rate(self, wanted: float, said: str) -> Outcome:
        rate = round(min(max(wanted, MIN_SPEAKING_RATE), MAX_SPEAKING_RATE), 2)
        if rate == self._rate:
            return f"This is as {'slow' if wanted < rate else 'fast'} as I go."
        return Answer(said, partial(self.world.change_settings, speaking_rate=rate), rate=rate)
