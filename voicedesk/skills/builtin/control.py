"""The skill that controls the conversation itself: stopping, repeating, speaking rate and starting again."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from voicedesk.config.settings import MAX_SPEAKING_RATE, MIN_SPEAKING_RATE
from voicedesk.skills.descriptions import say_reversal
from voicedesk.skills.execution import Undo
from voicedesk.skills.skill import Action, Answer, Outcome, Refusal, Skill, action
from voicedesk.skills.understanding.words import plain

_RATE_STEP = 0.15
_ASKS_IF_DONE = re.compile(
    r"(?:\bdid |\bhave |^(?:so )?(?=you \w+ed ))you (?:(?:just|actually|really|already) )?(?:add(?:ed)?|set"
    r"|sav(?:e|ed)|delet(?:e|ed)"
    r"|clear(?:ed)?|remov(?:e|ed)|cancel(?:l?ed)?|chang(?:e|ed)|put|not(?:e|ed)|sen[dt]|book(?:ed)?"
    r"|(?:do|done) "
    r"(?:it|that))\b"
)


class Control(Skill):
    name = "conversation"
    is_about_text = True
    rules: ClassVar = {
        "stop": "(stop|stop (it|that|talking|speaking|reading)|be quiet|quiet|silence|hush|shush|shh|shut up"
        "|enough|that is enough|stop (please|now)|leave it|drop it|zip it|no more talking|cancel"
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

    @action(
        (
            "(undo|un do|revert|reverse) [that|it|this|(the|that|my) last (one|thing|change|action)|what "
            "you [just] did]"
        ),
        "(take|put|bring|change|get|set) (that|it|them|those) back",
        "(restore|undelete) (it|that|them)",
    )
    def undo(self) -> Outcome:
        dialogue = self.world.dialogue
        if not dialogue.undoable:
            raise Refusal("There is nothing to undo.")
        undo = Undo(tuple(each for each in dialogue.undoable if each.turn == dialogue.undoable[-1].turn))
        if not any(effect.is_reversible for effect in undo.effects):
            raise Refusal("I can't undo that, since it was done outside voicedesk.")
        said = say_reversal(
            (change for effect in undo.effects for change in effect.changes), self.world.now()
        )
        rest = " The rest was done outside voicedesk, and stands." * (
            not all(each.is_reversible for each in undo.effects)
        )
        undone = Answer(f"Undone. {said}".strip() + rest, undo)
        if (
            dialogue.last and dialogue.last.is_refusal and not dialogue.last.effect
        ):  # it may be that which is meant
            before = undo.frames[-1].answer.text
            return Answer(
                f"That changed nothing. Shall I undo the change before it? It was: {before}",
                offer=lambda: undone,
            )
        return undone

    @action(
        "(never mind|nevermind|forget (it|that|about it)|(scratch|scrap|cancel|strike) (that|it)) [then]",
        "i did not mean (that|to [do that])",
    )
    def never_mind(self) -> Outcome:
        last = self.world.dialogue.last
        is_change = last and last.effect and last.effect.changes and not isinstance(last.answer.act, Undo)
        if is_change:
            return self.undo()
        is_about_a_thing = re.search(r"(?i)\b(?:cancel|scrap)\b", self.world.request) and not (
            last and last.answer.is_question
        )
        return "I have changed nothing. Name what you want cancelled." if is_about_a_thing else self.stop()

    @action("redo [that|it]", "undo (the|that) undo")
    def redo(self) -> Outcome:
        last = self.world.dialogue.last
        if not (last and isinstance(undo := last.answer.act, Undo) and last.effect and last.effect.changes):
            raise Refusal("There is nothing to redo.")
        again = Undo((last,))
        return Answer(" ".join(frame.answer.text for frame in undo.frames), lambda: again())

    @action(
        "(continue|go on|carry on|keep going) [reading|speaking|talking]",
        "(keep|resume) (reading|talking)",
        "(read|say) the rest",
    )
    def go_on(self) -> Outcome:
        last, heard = self.world.dialogue.last, "".join(self.world.earlier[-1:])
        return self.world.last_reply.removeprefix(heard).strip() or ("That was all." if last else "")

    @action()
    def tell_last_change(self) -> Outcome:
        frames = self.world.dialogue.undoable
        said = " ".join(each.answer.text for each in frames if each.turn == frames[-1].turn)
        return (
            f"The last thing that I did was this. {said}"
            if said
            else "I have changed nothing in this conversation."
        )

    def last_resort(self, request: str) -> tuple[Action, Mapping[str, Any]] | None:
        """Answers "Did you add it?", to which a chat model would say yes."""
        return (
            (self.action_named("tell_last_change"), {})
            if _ASKS_IF_DONE.search(plain(request[:200]))
            else None
        )

    def leaves_to_chat(self, action: Action, values: Mapping[str, Any]) -> bool:
        """With nothing left unsaid, "go on" asks the chat model for more."""
        return action.name == "go_on" and not self.go_on()

    @action(
        "<again>",
        "what did you [just] say",
        "(huh|sorry what|what|i beg your pardon|what was that you said|you said what)",
        "(what was that|come again|pardon|pardon me|one more time|say again|once more)",
        "i (did not|could not) (catch|hear|get) (that|you|it) [<again>]",
        "(i missed that|what was that again|go over that (again|one more time)|run that by me again"
        "|tell me [that] again|say"
        " what|read that (again|back)|let me hear that again)",
    )
    def repeat(self) -> Answer:
        if not self.world.earlier:
            return Answer("I haven't said anything yet.")
        last, text = self.world.dialogue.last, self.world.last_reply
        return Answer(
            text or "I was stopped before I answered. Ask me again.", mentions=last.mentions if last else ()
        )

    @action("<again> [but] <slower>", "say (that|it) <slower>")
    def repeat_slowly(self) -> Outcome:
        return replace(self.repeat(), rate=max(MIN_SPEAKING_RATE, self._rate - 2 * _RATE_STEP))

    @action(
        "[<speak>] <slower>",
        "slow [it] down <bit>",
        "[you are (talking|speaking|going)|you (talk|speak)|that is|that was] [way|a bit] too (fast|quickly)",
        "(not|do not <speak>) so (fast|quickly)",
        "take it (slower|slowly|more slowly)",
        "(can|could) (we|it) (go|be) <slower>",
    )
    def slower(self) -> Outcome:
        return self._set_rate(self._rate - _RATE_STEP, "I'll speak more slowly.")

    @action(
        "[<speak>] <bit> (faster|quicker|more quickly)",
        "speed [it] up <bit>",
        "[you are (talking|speaking|going)|you (talk|speak)|that is] [way|a bit] too (slow|slowly)",
        "hurry up",
    )
    def faster(self) -> Outcome:
        return self._set_rate(self._rate + _RATE_STEP, "I'll speak faster.")

    @action(
        "[<speak>|go back|back] [at|to] [your|the] (normal|regular|usual) (speed|pace)", "<speak> normally"
    )
    def usual_speed(self) -> Outcome:
        return self._at_rate(1.0, "Back to my usual pace.")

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
        "how can you help [me]",
    )
    def describe(self) -> Outcome:
        return (
            "I can set timers, alarms and reminders, tell the time, do sums, convert units, keep notes, "
            "lists and facts, read or explain what you copied, open applications, control music and the "
            "volume, "
            "give the weather if you turn that on, and answer questions."
        )

    @property
    def _rate(self) -> float:
        return self.world.settings().speaking_rate

    def _set_rate(self, wanted: float, said: str) -> Outcome:
        rate = round(min(max(wanted, MIN_SPEAKING_RATE), MAX_SPEAKING_RATE), 2)
        if rate == self._rate:
            return f"This is as {'slow' if wanted < rate else 'fast'} as I go."
        return self._at_rate(rate, said)

    def _at_rate(self, rate: float, said: str) -> Answer:
        change, back = (
            partial(self.world.change_settings, speaking_rate=each) for each in (rate, self._rate)
        )
        return Answer(said, change, rate=rate, undo=back)
