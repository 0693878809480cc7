"""Facts that the user asked to have remembered."""

import re
from functools import lru_cache, partial
from typing import Annotated, ClassVar

from voicedesk.skills.skill import Answer, Outcome, Skill, Slot, Span, World, action, free_text
from voicedesk.skills.store import MAX_ENTRIES_PER_KIND, Entry
from voicedesk.skills.wording import counted, in_second_person, keywords, listed, sentence

_MAX_RECALLED_FACTS, _MAX_RECALLED_CHARACTERS = 3, 400
_NOT_A_FACT = (
    r"^(to|what|when|who|where|why|how|which|if|whether|anything|me|the (time|name of))\b"
    r"|^\S+$|^(do|can|could|will|would) (you|i)\b"
    r"|\b(what|where|who|why|how) (does|did|is|was) (that|it|this)\b"
)
_ONE_VALUED = r"\b(number|code|password|pin|name|address|birthday|favou?rite)\b"
_NO_PREPOSITION = r"^(?!.*\b(for|of|like|to) )"  # "What is my liver for?" is for the chat model
_FOR_ADVICE = r"\b(best|ideal|options?|rights?|chances?|next|first|last|previous|question|wrong|doing)\b"

_cached_keywords = lru_cache(MAX_ENTRIES_PER_KIND)(keywords)


def facts_about(text: str, world: World) -> list[Entry]:
    """Returns the facts that contain every keyword of the text."""
    if not (facts := world.store.entries("fact")) or not (wanted := keywords(text)):
        return []
    if wanted == keywords("name"):
        return [fact for fact in facts if re.search(r"\bmy name\b", fact.text, re.IGNORECASE)]
    return [fact for fact in facts if wanted <= _cached_keywords(fact.text)]


def _read_unknown_subject(span: Span) -> str | None:
    """Reads something about the user that neither the facts nor the conversation mention."""
    told = [*(fact.text for fact in span.world.store.entries("fact")), *span.world.earlier[::2]]
    wanted = keywords(span.said)
    if not wanted or re.search(_FOR_ADVICE, span.said) or (wanted == keywords("name") and span.world.earlier):
        return None
    return None if any(wanted & _cached_keywords(text) for text in told) else span.written


def _subject(fact: str) -> str:
    """Returns the subject under which a later fact replaces this one, or "" if it has none.

    "My locker is ..." has one value, while "Ann is ..." can be many things at once.
    """
    found = re.match(
        r"((?:my|our|the) .*?) (?:is|are) (.*)",
        fact.lower(),
    )
    if not found:
        return "i parked" if fact.lower().startswith("i parked") else ""
    is_value = re.search(r"\d|^(in|on|at|under) ", found[2]) or re.search(_ONE_VALUED, found[1])
    return found[1] if is_value else ""


KnownFacts = Annotated[
    list[Entry], Slot("What a fact is about", lambda span: facts_about(span.said, span.world) or None)
]
Topic = Annotated[str, free_text("What it is about", 10, unless=r"\b(and|instructions|previous|rules)\b")]


class Facts(Skill):
    name = "facts"
    rules: ClassVar = {
        "whose": "(what|when|where|who|which) (is|are|was|were) (my|our)",
        "told": "(do you (remember|know)|did i (tell you|say)|have i told you|have you"
        " (remembered|saved|stored))",
    }

    @action(
        "(remember|memorize|memorise|keep in mind|bear in mind|do not forget|never forget)"
        " [this|something] [for me] [that]"
        " {fact}",
        "(save|store) the fact that {fact}",
        "for future reference {fact}",
        "{fact} [please] (remember|do not forget|memorize) (that|this|it)",
        "(save|store) (this|that) (fact|to memory|for later) {fact}",
        "(commit to memory|make a mental note|you should know|for the record|just so you know) [that] {fact}",
        "(remember|save|store) (for me|for later|this for me) [that] {fact}",
        "i (want|need) to remember that {fact}",
        "(keep|hold on to|store) this in (mind|memory) {fact}",
        "(i want you to know|something to remember|one to remember|fyi) [that] {fact}",
        "{fact} (keep|bear) (that|it|this) in mind",
    )
    def remember_fact(
        self, fact: Annotated[str, free_text("The fact, as the user put it", unless=_NOT_A_FACT)]
    ) -> Outcome:
        """Remember a fact for later conversations. Only when asked to."""
        subject, facts = _subject(fact), self.world.store.entries("fact")
        old = [
            each
            for each in facts
            if each.text.lower() == fact.lower() or (subject and _subject(each.text) == subject)
        ]
        said = sentence(f"I'll remember that {in_second_person(fact)}")
        if changed := [in_second_person(each.text) for each in old if each.text.lower() != fact.lower()]:
            said += f" Before, {listed(changed)}.".replace(" is ", " was ", 1).replace(" are ", " were ", 1)
        return Answer(said, partial(self.world.store.add, Entry("fact", fact), replacing=old))

    @action(
        "<whose> {known}",
        "(what|when|where|who) (is|are) the {known}",
        "[remind me|do you remember] (what|when|where|who) (my|our|the) {known} (is|are|was)"
        " [kept|hidden|stored]",
        "(do you remember|remind me [of]) (my|our|the) {known}",
        "[do you remember|remind me] where [did|do] i [put|leave|left|keep] {known}",
        "my {known}",
        "which {known} is mine",
        "(what|which) {known} (do i have|am i|did i (say|tell you))",
        "(what|where) did i (say|tell you) [my|the] {known} (is|was)",
        "where (can i find|do (i|we) keep) [the|my] {known}",
        "what is the (number|code) (of|for|on|to) (my|the) {known}",
        "i (forgot|can not remember|have forgotten) [what|where] (my|the) {known} [is]",
        "<give> my {known}",
        "what number is my {known}",
        "(do you recall|(can|could) you (recall|remember)) (my|our|the) {known}",
        "(do you recall|do you remember) (what|when|where|who) (my|our|the) {known} (is|are|was)",
        "where (is|are) (the|that|my|our) {known} (kept|hidden|stored)",
        "where did i (say|tell you) i (put|left|keep|hid) {known}",
        "where (have i (put|left|hidden)|did i hide) {known}",
        "what was the {known}",
        "(what|which) {known} (did i have|am i in|is it|was mine)",
        "i (can not find|have lost|am looking for) (my|the) {known} where (is it|are they|did i (put"
        "|leave) (it|them))",
    )
    def tell(self, known: KnownFacts) -> Outcome:
        return sentence(f"You told me that {listed([in_second_person(fact.text) for fact in known[-5:]])}")

    @action(
        "((what|when|where|who) (is|are) my|do you remember my) {matter}",
        "where did i (put|leave) (my|the) {matter}",
        "where did i {matter}",
        fallback=True,
    )
    def admit(
        self,
        matter: Annotated[
            str, Slot("Something untold", _read_unknown_subject, 3, is_free=True, hint=_NO_PREPOSITION)
        ],
    ) -> Outcome:
        return "I don't know, since you haven't told me. Say “remember that”, and then the fact."

    @action(
        "what <told> about me",
        "what (do you remember|have you (remembered|memorized|memorised))",
        "what (did i|have i) (ask|asked|tell|told) you to remember",
        "what facts (do you (have|know|remember)|<told>) [about me]",
        "<show> (my|the|your) [saved] (facts|memories)",
        "[<show>] (everything|what) you (remember|know about me) [about me]",
        "what (things|else|facts) (do you|are you) (remember|remembering) [about me]",
        "what have you got (stored|saved|remembered) [about me]",
        "what is in your memory",
        "<show> (everything|what|the things|the facts) i (asked|told|have asked|have told) you to remember",
    )
    def tell_all(self) -> Outcome:
        facts = self.world.store.entries("fact")
        return self._say_facts(facts) if facts else "You haven't asked me to remember anything."

    @action(
        "what (do you remember|did i (tell you|say)|have i told you) about {known}",
        "what do you know about my {known}",
    )
    def tell_about(self, known: KnownFacts) -> Outcome:
        return self.tell(known)

    @action(
        "forget [about|that|what i (said|told you) about|the fact that] {topic}",
        "(delete|remove|erase) (the fact|the memory|what you (know|remember)|what i told you)"
        " (about|that|of) {topic}",
        "(stop remembering|you do not need to remember|no need to remember) {topic}",
        "(delete|remove|erase) {topic} from [your] memory",
    )
    def forget_fact(self, topic: Topic) -> Outcome:
        """Forget a remembered fact."""
        if len(found := facts_about(topic, self.world)) == 1:
            said = sentence(f"I've forgotten that {in_second_person(found[0].text)}")
            return Answer(said, partial(self.world.store.remove, *found))
        if found:
            return Answer(f"{self._say_facts(found)} Which should I forget?", leads_to="forget")
        return "I have no such fact to forget."

    @action(
        "(forget|delete|erase|clear) (everything|all [my|the|your] (facts|memories)) [you (know|remember)]"
        " [about me]"
    )
    def confirm_clearing(self) -> Outcome:
        if not (facts := self.world.store.entries("fact")):
            return self.tell_all()
        return Answer(
            f"That deletes {counted(len(facts), 'fact')}. Are you sure?", leads_to="forget everything"
        )

    @action("forget everything <yes>")
    def clear(self) -> Outcome:
        facts = self.world.store.entries("fact")
        return Answer(f"Deleted {counted(len(facts), 'fact')}.", partial(self.world.store.remove, *facts))

    def recall(self, question: str) -> str:
        if not (facts := self.world.store.entries("fact")):
            return ""
        wanted = keywords(question)
        shared = {fact: len(wanted & _cached_keywords(fact.text)) for fact in facts}
        best = sorted(filter(shared.get, facts), key=shared.__getitem__)[-_MAX_RECALLED_FACTS:]
        told = " ".join(sentence(fact.text[:_MAX_RECALLED_CHARACTERS]) for fact in best)
        return f"(I told you earlier: {told})" if best else ""

    def _say_facts(self, facts: list[Entry]) -> str:
        return sentence(f"You told me that {listed([in_second_person(fact.text) for fact in facts])}")
