"""The notes skill: taking, reading and deleting notes."""

from functools import partial
from typing import Annotated, ClassVar

from voicedesk.skills.skill import Answer, Outcome, Refusal, Skill, action, choice, free_text
from voicedesk.skills.store import Entry
from voicedesk.skills.wording import counted, keywords, sentence

_MAX_NOTES_READ = 10
# Words of the request itself, or a wish to have something written by the chat model.
_NOT_A_NOTE = (
    r"^(that|saying|of|to self|down|for me|please)$|^(thanking|asking|telling|apologi[sz]ing|inviting"
    r"|explaining|to (my|a|the) |for (my|a|the) |(the )?(steps|instructions|recipe|rules|lyrics) (for|to|of) "
    r"|(some|a few|three|five|ten|\d+) (\w+ )?(ideas|tips|ways|reasons|names|rhymes|examples|facts))"
)

Topic = Annotated[
    str, free_text("Words that the note holds", 8, unless=r"^(last|latest|first|newest|most recent|me|now)$")
]
Position = Annotated[str, choice("Which one", last="latest|newest|most recent|previous", first="oldest")]


class Notes(Skill):
    name = "notes"
    rules: ClassVar = {
        "take": "[<wish>] ((take|make|add|create|write|save|leave|start|record|jot down|take down|keep|store"
        "|log|put down|dictate|jot|scribble|stick|pop) [me|myself] (a|this|a new|a quick"
        "|another) note [in|down] [to self|to myself|for me|for myself|for later]|new note"
        "|note to self|take note|make note"
        "|(note|write|jot|take) (this|that|something) down [for me]|(note|jot|write|put|take) down"
        "|(make|take) a note of (this|that)|quick note|note for later|<give> a note"
        "|(save|capture|record) (a|this) (thought|idea|memo) [for me]|(take|make) a memo|scribble down)",
        "about": "[i (made|took|wrote|left|saved)] (about|on|for|with|mentioning|that says|saying|regarding"
        "|(where|in which) i (mention|mentioned|talk about)|that mentions)",
    }

    @action(
        "<take> [that|saying|saying that|that says|of|the following] {text}",
        "note [that|this|the following] {remark}",
        "(add|save|put) {text} (to|in|into) [my|the] notes",
        "(add|save|put) (to|in) [my|the] notes [that] {text}",
        "save {text} as a note",
        "{text} (make a note of|note|note down|write down|jot down) (that|it)",
        "{text} (write|jot|note) (that|it) down",
        "(write|jot|note) {text} down",
        "(add|save|put) this (to|in) my notes {text}",
        "(write|jot) [down] in my notes [that] {text}",
        "save this as a note {text}",
    )
    def take(
        self,
        text: Annotated[str, free_text("The note", unless=_NOT_A_NOTE)] = "",
        remark: Annotated[
            str, free_text("The note", unless=r"^(to self|taking|values?|names?|this down|down)\b|^\S+$")
        ] = "",
    ) -> Outcome:
        return self.add_note(text or remark)

    @action()
    def add_note(self, text: Annotated[str, free_text("The note")]) -> Outcome:
        """Save a note."""
        return Answer(f"Noted: {sentence(text)}", partial(self.world.store.add, Entry("note", text)))

    @action("<take>")
    def ask_text(self) -> Outcome:
        return Answer("What should the note say?", leads_to="take a note")

    @action(
        "<show> [all] [of] (my|the) notes [back] [to me|aloud|out loud] [<about> {topic}]",
        "(read|list|show) notes",
        "(<show>|find|what was) (my|the) note [<about> {topic}]",
        "(what|which|how many) notes (do i have|have i (got|taken|made|saved)|did i (take|make))"
        " [<about> {topic}]",
        "(do i have|have i got|are there) (any|a) note[s] [<about> {topic}]",
        "what (is|do i have) in my notes",
        "what (do|does) my note[s] say [<about> {topic}]",
        "what did i (note|note down|write down|jot down) [<about> {topic}]",
        "what did i write about {topic}",
        "search my notes for {topic}",
        "(<show>|find) [any|my] notes <about> {topic}",
        "what (was|did) (my|the|that) note <about> {topic} [say]",
        "what does (my|the) note <about> {topic} say",
        "(<show>|find) (my|the) {topic} note",
        "what have i (noted|written|jotted) [down]",
        "<show> what i (noted|wrote down|jotted down|have noted)",
        "(did i (make|take|write|leave)|is there) a note <about> {topic}",
        "(is there|do i have) anything in my notes [<about> {topic}]",
        "my notes",
        "(what|which) notes (are there|(have i|did i) (left|leave|written|write|save))",
        "what (did|have) i (put|write|written|say|save|got) in my notes [<about> {topic}]",
        "(look|search|check) [in|through] my notes (for|<about>) {topic}",
        "<show> (the|any) notes i [have] (took|taken|made|saved|written|wrote|have)",
        "what (did|does) (my|the) {topic} note say",
        "[<show>] what is in my notes",
        "(any|got any) notes [<about> {topic}]",
        "(did|have) i (write|written|note|noted|jot|jotted) (anything|something) [down] <about> {topic}",
    )
    def read_notes(self, topic: Topic = "") -> Outcome:
        """Read the user's notes, or those on a topic."""
        found = self._find(topic)
        newest = f" Here are the last {_MAX_NOTES_READ}." * (len(found) > _MAX_NOTES_READ)
        texts = " ".join(sentence(note.text) for note in found[-_MAX_NOTES_READ:])
        return f"You have {counted(len(found), 'note')}{f' about {topic}' * bool(topic)}.{newest} {texts}"

    @action(
        "(<show>|what was) (my|the) {place} note [back] [i (took|made|wrote|saved)]",
        "what (does|did|is) (my|the) {place} note say",
    )
    def read_one(self, place: Position) -> Outcome:
        return f"Your {place} note says: {sentence(self._find('')[0 if place == 'first' else -1].text)}"

    @action(
        "<delete> <the> [{place}] note [i [just] (took|made|wrote|saved)]",
        "<delete> <the> note <about> {topic}",
        "<delete> <the> {topic} note",
        "i (do not|no longer) need <the> ({topic} note|note <about> {topic})",
    )
    def delete(self, place: Position = "last", topic: Topic = "") -> Outcome:
        found = self._find(topic)
        if topic and len(found) > 1:
            return f"You have {len(found)} notes about {topic}. Say more of the one to delete."
        note = found[0 if place == "first" else -1]
        return Answer(f"Deleted the note: {sentence(note.text)}", partial(self.world.store.remove, note))

    @action("<delete> [all] [of] [my|the] notes")
    def confirm_clearing(self) -> Outcome:
        question = f"That deletes {counted(len(self._find('')), 'note')}. Are you sure?"
        return Answer(question, leads_to="delete all my notes")

    @action("<delete> all my notes <yes>")
    def clear(self) -> Outcome:
        found = self._find("")
        return Answer(f"Deleted {counted(len(found), 'note')}.", partial(self.world.store.remove, *found))

    def _find(self, topic: str) -> list[Entry]:
        wanted = keywords(topic)
        found = [
            note for note in self.world.store.entries("note") if not topic or wanted & keywords(note.text)
        ]
        if not found:
            raise Refusal(f"You have no notes{f' about {topic}' * bool(topic)}.")
        return [note for note in found if not topic or wanted <= keywords(note.text)] or found
