"""Lists, such as for shopping."""

import re
from functools import partial
from typing import Annotated, ClassVar

from voicedesk.skills.skill import Answer, Outcome, Refusal, Skill, Slot, Span, action
from voicedesk.skills.store import Entry
from voicedesk.skills.wording import counted, keywords, listed

_ALIASES = {
    "grocery": "shopping",
    "groceries": "shopping",
    "to do": "to-do",
    "todo": "to-do",
    "task": "to-do",
}
_ALIASES |= {
    "shopping": "shopping",
    "2 do": "to-do",
    "to dos": "to-do",
    "todos": "to-do",
    "tasks": "to-do",
    "things to do": "to-do",
}


def _read_name(span: Span) -> str | None:
    name = span.said.removesuffix(" list")
    return None if re.match(r"(my|the|our|a|an|this|that|whole|entire)\b", name) else _ALIASES.get(name, name)


def _read_known_name(span: Span) -> str | None:
    """Reads the name of a list that the user has, and so not "the endangered species list"."""
    name = _read_name(span)
    known = name in _ALIASES.values() or any(item.list == name for item in span.world.store.entries("item"))
    return name if known else None


def _read_items(span: Span) -> list[str] | None:
    if re.match(
        r"(what|how|why|which|who|everything|all|anything)\b|(it|that|them|those|something)$", span.said
    ):
        return None
    parts = re.split(r",\s+(?:and\s+)?|\s+and\s+", span.written)
    return [re.sub(r"^(?:some|the) ", "", part) for part in parts if part.strip()]


def _read_more_items(span: Span) -> list[str] | None:
    """Reads items only straight after others were added, since "add some humour" is for the chat model."""
    has_added = re.fullmatch(r"Added .* to your .* list\.", "".join(span.world.earlier[-1:]))
    return _read_items(span) if has_added else None


def _read_listed(span: Span) -> list[str] | None:
    """Reads items that are on a list already, in any tense: "paid the rent" is "pay the rent"."""
    existing = {frozenset(keywords(item.text)): item.text for item in span.world.store.entries("item")}
    found = [existing.get(frozenset(keywords(each))) for each in _read_items(span) or ()]
    return [each for each in found if each] if found and all(found) else None


ListedItems = Annotated[list[str], Slot("Items on a list", _read_listed, most_words=8)]
MoreItems = Annotated[list[str], Slot("More items", _read_more_items, most_words=8, is_free=True)]
Name = Annotated[str, Slot("The list's name, such as shopping", _read_name, most_words=3, is_free=True)]
KnownName = Annotated[str, Slot("The name of a list that there is", _read_known_name, most_words=3)]
Items = Annotated[list[str], Slot("Items, with commas between", _read_items, None, is_free=True)]


class Lists(Skill):
    name = "lists"
    rules: ClassVar = {
        "list": "((my|our) [whole|entire] [{name}] list|[the] [whole|entire] {known} list|the list|my"
        " {known}|[my|the] list (of|for) {known})",
        "add": "[<wish>] (add|put|stick|write|include|append|throw|pop|write down|jot down|note down|place"
        "|get|save|tack|chuck|put down|note|bung|jot|enter)",
        "remove": "[<wish>] (<delete>|take|cross|tick|check|strike|scratch|mark)",
    }

    @action(
        "<add> {items} (to|on|onto|in|into) <list>",
        "<add> {items} (to|on|onto) (the|a|a new) {name} list",
        "<add> (to|on) <list> {items}",
        "(to|on) <list> <add> {items}",
        "(create|make|start) a [new] {name} list with {items}",
        "(i|we) need {items} on <list>",
        "<list> <add> {items}",
        "{items} (needs to go|need to go|should go|goes|go) on <list>",
        "make sure {items} (is|are) on <list>",
        "update <list> with {items}",
        "(start|create|make) a [new] {name} list and <add> {items} [on it|to it]",
        "<add> {items} for <list>",
        "<add> {items} (to|on|onto) [the] {known}",
        "<add> {items} down (on|in) <list>",
        "{items} (on|to|for) (the|my|our) {known} list please",
        "<list> (needs|should have) {items} [on it|added]",
        "{items} (needs|need) (adding|to be added) to <list>",
        "(i|we) (need|want) {items} (added to|put on|adding to) <list>",
        "(can|could) (i|we) (have|get) {items} [added|put] (on|to) <list>",
    )
    def add(self, items: Items, name: Name = "", known: KnownName = "") -> Outcome:
        return self.add_to_list(items, name or known or self._default_list())

    @action(
        "(we are|i am) [nearly|almost] (out of|low on|running (low on|out of)) {items} <so> <add>"
        " [it|that|them|some|those] (to|on) <list>",
        "(i|we) (need|need to (buy|get)|(ran|have run) out of) {items} <so> <add> (it|that|them|some|those)"
        " (to|on) <list>",
    )
    def add_lacking(self, items: Items, name: Name = "", known: KnownName = "") -> Outcome:
        return self.add_to_list(items, name or known or "shopping")

    @action("<add> {items} (to|on) (it|that|there)", "add {items}", fallback=True)
    def add_more(self, items: MoreItems) -> Outcome:
        return self.add_to_list(items, self._default_list())

    @action("(add|create) (a|a new|another) (task to|to do|todo) {items}", "new (task|to do) {items}")
    def add_task(self, items: Items) -> Outcome:
        return self.add_to_list(items, "to-do")

    @action()
    def add_to_list(self, items: Items, name: Name) -> Outcome:
        """Add items to one of the user's lists."""
        existing = {item.text.lower() for item in self._items(name)}
        if not (new := [item for item in dict.fromkeys(items) if item.lower() not in existing]):
            return f"Your {name} list has {listed(items)} already."
        entries = [Entry("item", item, name) for item in new]
        return Answer(f"Added {listed(new)} to your {name} list.", partial(self.world.store.add, *entries))

    @action(
        "(create|start) a [new] {name} list",
        "make a new {name} list",
        "(create|make|start) a [new] list (called|named) {name}",
        "<add> [something] to <list>",
        "(create|make|start) [me] a {known} list",
    )
    def ask_items(self, name: Name = "", known: KnownName = "") -> Outcome:
        name = name or known or self._default_list()
        return Answer(f"What should go on your {name} list?", leads_to=f"add to my {name} list")

    @action(
        "<show> <list> [[for] today] [back] [to me|aloud|out loud]",
        "(what [else|items|things|stuff]|which (items|things)|how many (things|items))"
        " (is|are|do (i|we) have|have (i|we) got)"
        " [left|still] (on|in) <list> [[for] today]",
        "(is there|do i have) anything (on|in) <list>",
        "what is (left|still) on <list>",
        "what does <list> (say|look like|have [on it])",
        "my {known} list",
        "{known} list",
        "what (did|have) i (put|added|add) (on|to) <list>",
        "<show> (what is|everything|the items|what i have) (on|in) <list>",
        "how long is <list>",
        "what do i (need|have) to (do|buy|get) (on|from) <list>",
        "anything on <list>",
        "what (i|we) (have|have got) (on|in) <list>",
        "what is <list> looking like",
        "how is <list> looking",
        "(read|run|go) (down|off|through) <list>",
        "what (do|did) (i|we) need (on|from|off) <list>",
    )
    def read(self, name: Name = "", known: KnownName = "") -> Outcome:
        return self.read_list(name or known or self._default_list())

    @action()
    def read_list(self, name: Name) -> Outcome:
        """Read one of the user's lists."""
        items = [item.text for item in self._require_items(name)]
        return f"Your {name} list has {counted(len(items), 'item')}: {listed(items)}."

    @action("what do (i|we) need (to buy|to get|from the (shop|shops|store|supermarket))")
    def read_shopping(self) -> Outcome:
        return self.read_list("shopping")

    @action("what (do i (have|need)|have i got|is left) to (do|get done) [today]")
    def read_tasks(self) -> Outcome:
        return self.read_list("to-do")

    @action(
        "(is|are|is there|do (i|we) have|have (i|we) got|did (i|we) (add|put)) {items} [already] (on|in|to)"
        " <list>"
    )
    def check(self, items: Items, name: Name = "", known: KnownName = "") -> Outcome:
        name = name or known or self._list_holding(items)
        if found := self._matching(items, name):
            return f"Your {name} list has {listed([item.text for item in found])}."
        return f"No, your {name} list doesn't have {listed(items, 'or')}."

    @action(
        "<remove> [off] {items} (from|off|off of|on|out of) <list>",
        "mark {items} as (done|bought|complete) on <list>",
        "(i|we) (got|bought|have|do not need|no longer need) {items} [anymore] <so> <remove> (it|them|that)"
        " (off|from) <list>",
        "(i|we) (do not need|no longer need) {items} on <list>",
        "(cross|tick|check|scratch) off {items}",
        "(cross|tick|check) {items} off",
        "{items} (can|should) (come|go|be taken) off <list>",
        "get {items} off <list>",
    )
    def remove(self, items: Items, name: Name = "", known: KnownName = "") -> Outcome:
        return self.remove_from_list(items, name or known or self._list_holding(items))

    @action(
        "(i|we) [have] [got|bought|picked up|did|done|finished] {items} <so> <remove> (it|them|that|those)"
        " off [<list>]",
        "(i|we) (do not need|no longer need) {items}",
        "mark {items} [as|off as] (done|bought|complete|completed|finished)",
        "(remove|delete) {items}",
    )
    def remove_listed(self, items: ListedItems, name: Name = "", known: KnownName = "") -> Outcome:
        return self.remove(items, name, known)

    @action()
    def remove_from_list(self, items: Items, name: Name) -> Outcome:
        """Take items off one of the user's lists."""
        if not (found := self._matching(items, name)):
            return f"Your {name} list doesn't have {listed(items, 'or')}."
        said = f"Removed {listed([item.text for item in found])} from your {name} list."
        return Answer(said, partial(self.world.store.remove, *found))

    @action(
        "(<delete>|empty [out]|reset|clear out|clean out|wipe out|take everything off)"
        " [(everything|all [the] items) (from|on|off)] <list>",
        "start <list> (over|again|afresh|from scratch)",
        "(wipe|clean) <list> (clean|out)",
        "(take|get|cross) everything (off|from) <list>",
    )
    def clear(self, name: Name = "", known: KnownName = "") -> Outcome:
        found = self._require_items(name := name or known or self._default_list())
        said = f"Cleared your {name} list. It had {listed([item.text for item in found])}."
        return Answer(said, partial(self.world.store.remove, *found))

    @action("(what|which|how many) lists (do i have|have i got|are there)", "<show> [all] my lists")
    def name_lists(self) -> Outcome:
        names = [*dict.fromkeys(item.list for item in self.world.store.entries("item"))]
        return f"You have {counted(len(names), 'list')}: {listed(names)}." if names else "You have no lists."

    def _default_list(self) -> str:
        """Returns the name of the list that was last added to."""
        return next((item.list for item in reversed(self.world.store.entries("item"))), "shopping")

    def _list_holding(self, wanted: list[str]) -> str:
        names = dict.fromkeys(item.list for item in self.world.store.entries("item"))
        return next((name for name in names if self._matching(wanted, name)), "") or self._default_list()

    def _items(self, name: str) -> list[Entry]:
        return [item for item in self.world.store.entries("item") if item.list == name]

    def _require_items(self, name: str) -> list[Entry]:
        if not (items := self._items(name)):
            raise Refusal(f"Your {name} list is empty.")
        return items

    def _matching(self, wanted: list[str], name: str) -> list[Entry]:
        """Returns the list's items that match.

        "Milk" matches "oat milk" only where there is no plain milk.
        """
        items, found = {item: keywords(item.text) or {item.text} for item in self._items(name)}, []
        for about in (keywords(each) or {each} for each in wanted):
            same = [item for item, words in items.items() if about == words]
            found += same or [item for item, words in items.items() if about < words][:1]
        return [*dict.fromkeys(found)]
