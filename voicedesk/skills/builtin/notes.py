"""The notes skill: taking, reading and deleting notes."""

import re
from typing import Annotated, ClassVar

from voicedesk.skills.builtin.referents import EXCEPTION, REFERENCE, SEVERAL, described_in, referents
from voicedesk.skills.dialogue import position_in
from voicedesk.skills.skill import Answer, Outcome, Refusal, Skill, Slot, Span, action
from voicedesk.skills.slots.text import verbatim_text
from voicedesk.skills.store import Entry
from voicedesk.skills.understanding.mood import holds_a_remark, is_a_value
from voicedesk.skills.wording import counted, keywords, listed, sentence

_MAX_NOTES_READ = 10
_ONLY_THE_COMMAND = r"^(that|this|it|saying|of|of (that|this)|to self|down|for me|please|something)$"
# These ask the chat model to write something.
_FOR_SOMEONE_ELSE = (
    r"^(?!to (my)?self)(to|for|thanking|asking|telling|apologi[sz]ing|inviting|explaining|about)\b"
    r"|^(the )?(steps|instructions|recipe|rules|lyrics) (for|to|of) |^an? (\w+ )?(poem|story|joke|recipe"
    r"|letter|list)\b"
    r"|^(some|a few|three|five|ten|\d+) (\w+ )?(ideas|tips|ways|reasons|names|rhymes|examples|facts)"
)
_OPENING = (
    r"(?:notes?|memo|down|jot)(?: (?:down|for me|for later|to (?:my)?self|please|this|says|saying|of))*(?: "
    r"that)?"
)
_ABOUT = (
    r"(?:about|on|for|with|mentioning|(?:that|which) (?:says|mentions)|saying|regarding"
    r"|where i mention(?:ed)?)"
)
_PHRASE = re.compile(
    r"(?P<all>all (?:of )?|any |every |both )?(?P<the>the |my |that |this |those "
    rf"|our )?(?P<before>(?:\S+ ){{0,3}})note(?P<plural>s)?"
    rf"(?P<mine> i (?:have )?(?:just )?(?:made|took|taken|wrote|written|left|saved))?(?: {_ABOUT} "
    r"(?P<topic>.+))?"
)
_ALL, _LAST = "all", "last"


def _read_which(span: Span) -> str | None:
    """Reads which notes are meant: "" for the note, "all", a reference, or the words that they hold."""
    if holds_a_remark(span.written):
        return None
    if found := _PHRASE.fullmatch(span.said):
        before = found["before"].strip()
        if re.search(r"\b(?:an?|the|my|of|in|to|on|me|is|are|what|how)\b", before) or (
            before and not found["the"]
        ):
            return None
        if which := f"{before} {found['topic'] or ''}".strip():
            return which
        if found["all"] or found["plural"]:
            return _ALL
        return _LAST if "just" in (found["mine"] or "") or found["the"] in ("that ", "this ") else ""
    is_reference = re.fullmatch(REFERENCE, span.said) or position_in(span.said) is not None
    topic = described_in(span.said)
    if span.world.dialogue.topic == "notes":
        notes = span.world.store.entries("note")
        return (
            span.said
            if is_reference and referents(span.world, notes, span.said)
            else None
            if is_reference
            else topic
        )
    return None


def _revise_which(span: Span, earlier: str | None) -> str | None:
    topic = re.sub(rf"^{_ABOUT} ", "", span.said)
    is_held = any(keywords(topic) <= keywords(note.text) for note in span.world.store.entries("note"))
    which = _read_which(span)
    return (
        which if which is not None else topic if keywords(topic) and is_held and is_a_value(topic) else None
    )


def _find_which(span: Span) -> str | None:
    if found := re.search(
        (
            r"\b(?:about|mentioning|mentions|regarding|says|saying|notes? (?:on|for|with)) (.+?)(?: please"
            r"| for me)?$"
        ),
        span.said,
    ):
        return found[1]
    words = span.said.split()
    phrases = (
        " ".join(words[start : index + 1])
        for index, word in enumerate(words)
        if word in ("note", "notes")
        for start in range(index + 1)
    )
    return next(
        (which for each in phrases if (which := _read_which(Span(each, each, span.world))) is not None), None
    )


_TEXT = verbatim_text(
    "The note", unless=_ONLY_THE_COMMAND, question="What should the note say?", opening=_OPENING
)
Text = Annotated[str, _TEXT]
OwnText = Annotated[
    str, verbatim_text("The note", unless=f"{_ONLY_THE_COMMAND}|{_FOR_SOMEONE_ELSE}", opening=_OPENING)
]
Which = Annotated[
    str,
    Slot(
        "Which, such as: my notes, the note about Ann",
        _read_which,
        is_free=True,
        revise=_revise_which,
        find=_find_which,
    ),
]


class Notes(Skill):
    name = "notes"
    stores = True
    unsupported = rf"\bnotes\b.*{EXCEPTION}|\b(?:(?:yester|to|\w+)day|week|month)'s notes|\bnotes from\b"
    rules: ClassVar = {
        "take": "[<wish>] ((take|make|add|create|save|start|record|jot down|take down|keep|store"
        "|dictate|jot) [me|myself]"
        " (a|this|a new|a quick|another) note [in|down] [to self|to myself|for me|for myself|for later]"
        "|(new|another|quick) note|note to self|(take|make) note|(note|write|jot|take) (this|that) down "
        "[for me]"
        "|(make|take) a note of this|(take|make) a memo)",
        "that": "(that|saying|saying that|that says)",
    }

    @action(
        "<take> [<that>|of|the following] {text}",
        "<take>",
        "note [down] that {text}",
        "(write|put|take|jot) down that {text}",
        "(write|leave) [me|myself] a note [to self|to myself] <that> {text}",
        "(add|save|put) {text} (to|in|into) [my|the] notes",
        "(add|save|put) [this] (to|in) [my|the] notes [that] {text}",
        "{text} (make a note of|note down|write down|jot down) that",
    )
    def add_note(self, text: Text) -> Outcome:
        """Save a note."""
        return Answer(f"Noted: {sentence(text)}", self.world.store.adding(Entry("note", text)))

    @action("(jot|note) down {text}", "(write|leave) [me|myself] a note [to self|to myself] {text}")
    def add_own_note(self, text: OwnText) -> Outcome:
        return self.add_note(text)

    @action(
        "((make|take) a note of|note|note down|write down) (that|it)",
        "(save|keep) (that|it) (as a note|(to|in) my notes)",
    )
    def note_last_reply(self) -> Outcome:
        if not (text := self.world.last_reply.strip()):
            return Answer("What should the note say?", leads_to="take a note:")
        return self.add_note(text)

    @action(
        "(<show>|find|what was|what (is|do i have) in) {which} [back] [to me|aloud|out loud]",
        "what (does|did|do) {which} say",
        "(do i have|have i got|are there|is there) [a] {which}",
        "(what|which|how many) {which} (do i have|have i (got|taken|made|saved)|did i (take|make))",
    )
    def read_notes(self, which: Which = _ALL) -> Outcome:
        """Read the user's notes, or those on a topic."""
        found = self._find(which, loosely=True)
        shown = found[-_MAX_NOTES_READ:]
        texts = " ".join(sentence(note.text) for note in shown)
        if len(found) == 1 and which not in ("", _ALL):
            return Answer(f"The note says: {texts}", mentions=tuple(shown))
        newest = f" Here are the last {_MAX_NOTES_READ}." * (found != shown)
        return Answer(f"You have {counted(len(found), 'note')}.{newest} {texts}", mentions=tuple(shown))

    @action("<delete> {which}", "i (do not|no longer) need {which}")
    def delete_note(self, which: Which = "") -> Outcome:
        found = self._find(which)
        if which == _ALL or re.fullmatch(SEVERAL, which):
            deleted = Answer(f"Deleted {counted(len(found), 'note')}.", self.world.store.removing(*found))
            return Answer(f"That deletes {counted(len(found), 'note')}. Are you sure?", offer=lambda: deleted)
        if found[1:] and not which:
            found = referents(self.world, found, "that") or found
        if found[1:]:
            texts = listed([f"“{note.text[:80]}”" for note in found[-_MAX_NOTES_READ:]], "or")
            raise Refusal(f"Which note: {texts}?", asks="which", mentions=tuple(found[-_MAX_NOTES_READ:]))
        return Answer(f"Deleted the note: {sentence(found[0].text)}", self.world.store.removing(*found))

    def _find(self, which: str, *, loosely: bool = False) -> list[Entry]:
        """Returns the notes that hold every word given. With `loosely`, one word will do if none has all."""
        if not (notes := self.world.store.entries("note")):
            raise Refusal("You have no notes.")
        if which in ("", _ALL):
            return notes
        if (referred := referents(self.world, notes, which)) is not None:
            if not referred:
                raise Refusal("You have no such note.")
            return referred
        wanted = keywords(which)
        found = [note for note in notes if wanted and wanted <= keywords(note.text)]
        if not found and loosely and (near := [note for note in notes if wanted & keywords(note.text)]):
            texts = " ".join(sentence(note.text) for note in near[-3:])
            raise Refusal(
                f"You have no note about {which}. The nearest is: {texts}", mentions=tuple(near[-3:])
            )
        if not found:
            raise Refusal(f"You have no note about {which}.")
        return found
