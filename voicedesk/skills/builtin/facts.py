"""Facts that the user asked to have remembered."""

import re
from functools import lru_cache
from typing import Annotated, ClassVar

from voicedesk.skills.builtin.referents import EXCEPTION, REFERENCE, described_in, referents
from voicedesk.skills.dialogue import position_in
from voicedesk.skills.skill import Answer, Outcome, Refusal, Skill, Slot, Span, World, action
from voicedesk.skills.slots.text import verbatim_text
from voicedesk.skills.store import MAX_ENTRIES_PER_KIND, Entry
from voicedesk.skills.understanding.fillers import SMALL_WORDS
from voicedesk.skills.understanding.mood import holds_a_remark
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import counted, in_second_person, keywords, listed, sentence

_MAX_RECALLED_FACTS, _MAX_RECALLED_CHARACTERS = 3, 400
_NOT_A_FACT = (
    r"^(to|what|when|who|where|why|how|which|if|whether|anything|me|the (time|name of))\b"
    r"|^(the |this |that |it |for )?\S+$|^(this|that|it|something) for \w+$|^(my|our|the) (\S+$"
    r"|(?!.*(\d|\b(is|are|were|had|will|can|do|\w+s|\w+ed)\b)))"
    r"|\b(not|can|to|never)$|^(do|can|could|will|would) (you|i)\b"
    r"|\b(what|where|who|why|how) (does|did|is|was) (that|it|this)\b"
)
_ONE_VALUED = r"\b(number|code|password|pin|name|address|birthday|favou?rite)\b"
_NO_PREPOSITION = r"^(?!.*\b(for|of|like|to) )"  # "What is my liver for?" is for the chat model
_FOR_ADVICE = r"\b(best|ideal|options?|rights?|chances?|next|first|last|previous|question|wrong|doing)\b"

_OPENING = (
    r"(?:remember|memori[sz]e|in mind|forget|know|reference|record|fact|memory|fyi)(?: (?:this|for me"
    r"|for later))*(?: that)?"
)
_NOT_A_NAME = SMALL_WORDS | {
    "later",
    "something",
    "name",
    "how",
    "nice",
    "when",
    "at",
    "in",
    "if",
    "not",
    "and",
    "tomorrow",
    "mine",
    "what",
    "by",
}
_ASKING_WORDS = keywords(
    "recall forgot forget told said saved stored remind kept put left leave keep hid exactly hey ok delete "
    "erase remove wipe longer anymore stop fact memory mentioned earlier give being bit stuff"
)

_cached_keywords = lru_cache(MAX_ENTRIES_PER_KIND)(keywords)


def facts_about(text: str, world: World) -> list[Entry]:
    """Returns the facts that hold every keyword of the text. "My birthday" is not "my wife's birthday"."""
    facts, said = world.store.entries("fact"), plain(text)
    wanted = keywords(said) - _ASKING_WORDS or keywords(" ".join({"name", "number"} & set(said.split())))
    if not facts or not wanted:
        return []
    found = [
        fact for fact in facts if wanted <= _cached_keywords(fact.text) | keywords(_generic_nouns(fact.text))
    ]
    if "my " in f"{said} " or f" my {said} " in f" {world.said} ":
        found = [fact for fact in found if _owners(fact.text) <= wanted]
    return found


def _generic_nouns(fact: str) -> str:
    return " ".join(re.findall(r"(?i)\b(?:name|number)\b", fact))


def _owners(fact: str) -> set[str]:
    """Returns whom a fact's subject belongs to, if that is not the user."""
    subject = re.split(r" (?:is|are) ", plain(fact))[0]
    return keywords(" ".join(re.findall(r"\w+(?='s\b)|(?<=\bof my )\w+|(?<=^my )\w+(?= ha[sd]\b)", subject)))


def _read_known(span: Span) -> list[Entry] | None:
    if re.fullmatch(REFERENCE, span.said) or position_in(span.said) is not None:
        facts = span.world.store.entries("fact")
        return (span.world.dialogue.topic == "facts" and referents(span.world, facts, span.said)) or None
    return facts_about(described_in(span.said) or span.said, span.world) or None


def _read_asked_about(span: Span) -> list[Entry] | None:
    """Reads the subject of a question. "What is a locker?" is not about the user's."""
    is_own = re.match(r"(?:my|our|the) |\w+'s ", span.said) or span.world.dialogue.topic == "facts"
    is_order = re.search(r"\b(?:forget|delete|erase|remove|wipe)\b", span.said)
    return _read_known(span) if is_own and not is_order else None


def _read_question(span: Span) -> list[Entry] | None:
    """Reads a question all of whose words are in a fact, as "What is Ann allergic to?" may be."""
    if re.fullmatch(r"who am i|what am i called", span.said):
        return facts_about("my name", span.world) or None
    is_personal = re.search(r"\b(?:i|my|we|our)\b", span.said)
    is_specific = len(keywords(span.said) - _ASKING_WORDS) > (0 if is_personal else 1)
    is_asking = re.match(r"(?:what|when|where|who|which|how (?:old|much|many)|am|is|does)\b", span.said)
    return (facts_about(span.said, span.world) or None) if is_asking and is_specific else None


def _read_topic(span: Span) -> str | None:
    if re.fullmatch(REFERENCE, span.said):
        return span.said if _read_known(span) else None
    is_other = (
        span.said in ("yes", "no")
        or holds_a_remark(span.written)
        or re.search(
            r"\b(?:and|instructions|previous|rules|everything|timers?|alarms?|reminders?|notes?|list)\b",
            span.said,
        )
    )
    return None if is_other or (not keywords(span.said) and position_in(span.said) is None) else span.said


def _read_name(span: Span) -> str | None:
    words = span.said.split()
    is_a_thing = re.search(rf"\ban? {re.escape(span.said)}", span.world.said)  # "call me a taxi"
    is_name = all(word.replace("'", "").isalpha() for word in words) and _NOT_A_NAME.isdisjoint(words)
    return span.written if is_name and not is_a_thing and span.said != "crazy" else None


def _read_statement(span: Span) -> str | None:
    return span.written if _subject(span.written) and span.said.startswith(("my ", "our ")) else None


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
    list[Entry] | None,
    Slot("What a fact is about", _read_asked_about, find=lambda span: facts_about(span.said, span.world)),
]
Topic = Annotated[
    str,
    Slot(
        "What it is about",
        _read_topic,
        10,
        is_free=True,
        question="What should I forget?",
        find=lambda span: None if re.search(r"\b(everything|all)\b", span.said) else span.said,
    ),
]
Fact = Annotated[
    str,
    verbatim_text(
        "The fact, as the user put it",
        unless=_NOT_A_FACT,
        question="What should I remember?",
        opening=_OPENING,
    ),
]
Question = Annotated[
    list[Entry], Slot("A question on a fact", _read_question, is_free=True, hint="wh|how|am |is |does ")
]
OwnName = Annotated[str, Slot("A name", _read_name, 3, is_free=True)]
Statement = Annotated[
    str,
    Slot(
        "A fact about the user",
        _read_statement,
        None,
        is_free=True,
        hint="(my|our) .* (is|are) ",
        is_verbatim=True,
    ),
]
Untold = Annotated[
    str, Slot("Something untold", _read_unknown_subject, 4, is_free=True, hint=_NO_PREPOSITION)
]


class Facts(Skill):
    name = "facts"
    stores = True
    unsupported = rf"\b(?:everything|all)\b.*{EXCEPTION}"
    rules: ClassVar = {
        "which": "(what|when|where|who|which)",
        "told": "(do you (remember|know)|did i (tell you|say)|have i told you)",
    }

    @action(
        (
            "(remember|memorize|memorise|keep in mind|bear in mind|do not forget|never forget) "
            "[this|something] [for me] [that] {fact}"
        ),
        (
            "(for future reference|for the record|just so you know|make a mental note|you should know) "
            "[that] {fact}"
        ),
        "{fact} [please] (remember|do not forget|memorize) (that|this|it)",
    )
    def remember_fact(self, fact: Fact) -> Outcome:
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
        return Answer(said, self.world.store.adding(Entry("fact", fact), replacing=old))

    @action(
        "(my (name is|name's)|i am called|i go by|(call|refer to) me [as]|change my name to) {name} "
        "[from now on|(nice|pleased) to meet you|how are you]"
    )
    def remember_name(self, name: OwnName) -> Outcome:
        return self.remember_fact(f"my name is {name}")

    @action("{fact}", fallback=True)
    def offer_to_remember(self, fact: Statement) -> Outcome:
        fact = fact[0].lower() + fact[1:]
        return Answer(
            f"Shall I remember that {in_second_person(fact)}?", offer=lambda: self.remember_fact(fact)
        )

    @action(
        "<which> (is|are|was|were) {known}",
        "[remind me|do you remember] <which> {known} (is|are|was) [kept|hidden|stored]",
        "(do you remember|remind me of) {known}",
        "[do you remember|remind me] where [did|do] i [put|leave|left|keep] {known}",
        "what <told> about {known}",
        "(what|how) about {known}",
    )
    def tell_fact(self, known: KnownFacts = None) -> Outcome:
        if not known:
            raise Refusal("I don't know, since you haven't told me. Say “remember that”, and then the fact.")
        return self._say_facts(known[-5:])

    @action("{known}")
    def answer_from_facts(self, known: Question) -> Outcome:
        return self.tell_fact(known)

    @action(
        "(<which> (is|are) my|do you remember my) {matter}",
        "where did i [(put|leave) (my|the)] {matter}",
        fallback=True,
    )
    def admit(self, matter: Untold) -> Outcome:
        return self.tell_fact(facts_about(f"my {matter}", self.world))

    @action(
        "what [else] <told> about me",
        "what (do you remember|have you (remembered|memorized|memorised))",
        "what (did i|have i) (ask|asked|tell|told) you to remember",
        "[<show>] (everything|what) you (remember|know about me) [about me]",
        "what (things|else|facts) (do you|are you) (remember|remembering|have|know) [about me]",
        "<show> (my|the|your) [saved] (facts|memories)",
    )
    def tell_all(self) -> Outcome:
        facts = self.world.store.entries("fact")
        return self._say_facts(facts) if facts else "You haven't asked me to remember anything."

    @action(
        "forget [about|that|what i (said|told you) about|the fact that] {topic}",
        (
            "(delete|remove|erase) (the fact|the memory|what you (know|remember)|what i told you) "
            "(about|that|of) {topic}"
        ),
        "(delete|remove|erase) {topic} from [your] memory",
    )
    def forget_fact(self, topic: Topic) -> Outcome:
        """Forget a remembered fact."""
        if not (found := _read_known(Span(topic, topic, self.world))):
            raise Refusal("I have no such fact to forget.")
        if re.search(r"\b(?:not|never) forget", self.world.said):
            return self._say_facts(found)
        if found[1:]:
            raise Refusal(
                f"{self._say_facts(found).text} Which should I forget?", asks="topic", mentions=tuple(found)
            )
        said = sentence(f"I've forgotten that {in_second_person(found[0].text)}")
        return Answer(said, self.world.store.removing(*found))

    @action(
        "(forget|delete|erase|clear) (everything|all [my|the|your] (facts|memories)) [you (know|remember)|i "
        "[have] (told|asked) you [to remember]] [about me]"
    )
    def forget_all(self) -> Outcome:
        if not (facts := self.world.store.entries("fact")):
            return self.tell_all()
        deleted = Answer(f"Deleted {counted(len(facts), 'fact')}.", self.world.store.removing(*facts))
        return Answer(f"That deletes {counted(len(facts), 'fact')}. Are you sure?", offer=lambda: deleted)

    def recall(self, question: str) -> str:
        if not (facts := self.world.store.entries("fact")):
            return ""
        wanted = keywords(question)
        shared = {fact: len(wanted & _cached_keywords(fact.text)) for fact in facts}
        best = sorted(filter(shared.get, facts), key=shared.__getitem__)[-_MAX_RECALLED_FACTS:]
        told = " ".join(sentence(fact.text[:_MAX_RECALLED_CHARACTERS]) for fact in best)
        return f"(I told you earlier: {told})" if best else ""

    def _say_facts(self, facts: list[Entry]) -> Answer:
        said = sentence(f"You told me that {listed([in_second_person(fact.text) for fact in facts])}")
        return Answer(said, mentions=tuple(facts))
