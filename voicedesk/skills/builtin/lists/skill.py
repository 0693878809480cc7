"""The lists skill: adding, reading, changing and ticking off items."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from voicedesk.skills.builtin.lists.slots import (
    AskedItems,
    Items,
    ListedItems,
    MoreItems,
    Name,
    NewItem,
    NewItems,
    NewName,
    OldItem,
    is_another_thing,
    items_named,
    qualified,
)
from voicedesk.skills.builtin.referents import EXCEPTION, SEVERAL
from voicedesk.skills.descriptions import say_entries
from voicedesk.skills.skill import Action, Answer, Outcome, Refusal, Skill, action
from voicedesk.skills.store import Entry
from voicedesk.skills.understanding.mood import opens_with_a_verb
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import counted, listed


class Lists(Skill):
    name = "lists"
    stores = True
    unsupported = (
        rf"{EXCEPTION}|\b(?:contacts?|play|mailing) ?list|\b(?:rename|share|send|e ?mail|print|sort) "
        rf"(?:me )?(?:my|the|our) (?:\S+ ){{0,2}}list"
    )
    rules: ClassVar = {
        "add": "[<wish>] (add|put|stick|write|include|append|throw|pop|write down|jot down|note down|place"
        "|chuck|put down|bung|jot|enter)",
        "onto": "[back|down] (to|on|onto|in|into)",
        "off": "(from|off|off of|on|out of)",
        "tick": "[<wish>] (cross|tick|check|strike|scratch|mark)",
        "got": "(i|we) [have] (got|bought|picked up|did|done|finished|found|packed|have)",
    }

    def leaves_to_chat(self, action: Action, values: Mapping[str, Any]) -> bool:
        """The chat model is to write "a list of famous painters"."""
        return not values.get("items") and bool(
            re.search(r"(?i)\bmake (?:me )?a list of", self.world.request)
        )

    @action(
        "<add> {items} <onto> {name}",
        "<add> (to|on) {name} {items}",
        "[to|on|for] {name} <add> {items}",
        "(create|make|start) [me] {name} (with|and <add>) {items} [on it|to it]",
        "(we|i) ((are|am) [nearly|almost] (out of|low on|running (low on|out of))|[have] (run|ran) out of"
        "|need [to (buy|get)])"
        " {items} <so> <add> [it|that|them|some|those] <onto> {name}",
        "(create|make|start) [me] {name}",
        "<add> [something] to {name}",
    )
    def add_to_list(self, items: NewItems = None, name: NewName = "") -> Outcome:
        """Add items to one of the user's lists."""
        if not (name or items) and " new list" in self.world.said:
            return Answer("What should the list be called?", leads_to="create a list called")
        name = name or self._list_in_focus() or self._list_for(items or [""])
        if not items:
            return Answer(f"What should go on your {name} list?", asks="items")
        existing = {item.text.lower(): item for item in self._items(name)}
        known = [existing[each.lower()] for each in items if each.lower() in existing]
        already = f"Your {name} list has {listed([each.text for each in known])} already." * bool(known)
        if not (new := [each for each in dict.fromkeys(items) if each.lower() not in existing]):
            return Answer(already, mentions=tuple(known))
        said = f"Added {listed(new)} to your {name} list. {already}".strip()
        return Answer(said, self.world.store.adding(*(Entry("item", each, name) for each in new)))

    @action(
        "(add|stick|pop|chuck|throw) [on|in] {items} [on|(to|on) (it|that|there)|back [on]]",
        "put {items} (on|(to|on) (it|that|there)|back on)",
    )
    def add_more(self, items: MoreItems, name: Name = "") -> Outcome:
        return self.add_to_list(items, name)

    @action(
        "<show> {name} [[for] today] [back|out] [to me|aloud|out loud]",
        "(what [else|items|things|stuff]|which (items|things)|how many (things|items))"
        " (is|are|do (i|we) have|have (i|we) got) [left|still] (on|in) {name} [[for] today]",
        "<show> (what is|everything|the items|what i have) (on|in) {name}",
        "(what|how) about {name}",
        "(is there|do i have|have i got) anything [else|left] (on|in) {name}",
        "what (is|have (i|we) got|do (i|we) have) left on {name}",
    )
    def read_list(self, name: Name = "") -> Outcome:
        """Read one of the user's lists."""
        items = self._require_items(name := name or self._current_list())
        said = f"Your {name} list has {counted(len(items), 'item')}: {listed([item.text for item in items])}."
        return Answer(said, mentions=tuple(items))

    @action(
        (
            "(is|are|is there|do (i|we) have|have (i|we) got|(did|have) (i|we) (add|added|put)) {items} "
            "[already|still] (on|in|to) {name}"
        ),
        "(have|did) (i|we) (tick|ticked|cross|crossed|take|taken) (off {items}|{items} off) [{name}]",
    )
    def check_list(self, items: AskedItems = None, name: Name = "") -> Outcome:
        if not items:
            return self.read_list(name)
        candidates = self._items(name) if name else self.world.store.entries("item")
        found = {each: items_named(self.world, each, candidates) for each in items}
        there = [item for matches in found.values() for item in matches]
        missing = listed([each for each, matches in found.items() if not matches], "or")
        said = f"Yes, you have {say_entries(there, self.world.now())}." * bool(there)
        lacks = f"our {name or self._current_list()} list doesn't have {missing}."
        return Answer(
            f"{said} Y{lacks}" if said and missing else said or f"No, y{lacks}", mentions=tuple(there)
        )

    @action(
        "[<wish>] (<delete>|take) [off] {items} <off> {name}",
        "(i|we) (do not need|no longer need) {items} on {name}",
    )
    def remove_from_list(self, items: Items, name: Name = "") -> Outcome:
        """Take items off one of the user's lists."""
        return self._remove(items, name, "Removed {} from")

    @action(
        "(remove|delete|take off|drop|scrap|scratch|get rid of|cancel|forget) {items}",
        "take {items} off",
        "{items} can (come off|go) [{name}]",
        "(i|we) (do not|no longer) (need|want) {items}",
    )
    def remove_listed(self, items: ListedItems, name: Name = "") -> Outcome:
        return self.remove_from_list(items, name)

    @action(
        "<tick> [off|out] {items} <off> {name}",
        "(cross|tick|check) (off {items}|{items} off)",
        "mark {items} [as|off as] (done|bought|complete|completed|finished) [on {name}]",
    )
    def tick_off(self, items: Items, name: Name = "") -> Outcome:
        return self._remove(items, name, "Ticked {} off")

    @action(
        "(<got>|got|done) {items} [already] [<so> (<tick>|take) (it|them|that|those) off [{name}]]",
        "{items} (is|are) (done|bought|sorted|packed|paid)",
    )
    def tick_off_listed(self, items: ListedItems, name: Name = "") -> Outcome:
        return self.tick_off(items, name)

    @action(
        "(change|swap|switch|replace|rename|update) {item} [on {name}] (to|for|with|into) {new} [on {name}]",
        "make {item} {new}",
        "(instead of|not) {item} [but|put|add|get|make it] {new}",
    )
    def change_item(self, item: OldItem, new: NewItem, name: Name = "") -> Outcome:
        old = self._select(item[0], name, "item")
        if len(old) != 1:
            raise Refusal(f"Your {name or self._current_list()} list doesn't have {item[0]}.")
        if is_another_thing(item[0], exact := old[0].text):
            raise Refusal(f"Do you mean {exact}?", offer=lambda: self.change_item([exact], new, name))
        new = qualified(old[0].text, new) or new
        said = f"Changed {old[0].text} to {new} on your {old[0].list} list."
        return Answer(said, self.world.store.adding(replace(old[0], text=new), replacing=old))

    @action("(move|shift) {items} [from {source}] [over] (to|onto) {name}")
    def move_items(self, items: ListedItems, name: NewName, source: Name = "") -> Outcome:
        found = [item for each in items for item in self._select(each, source, "items")]
        if not (found and name):
            raise Refusal(f"Your {source or self._current_list()} list doesn't have {listed(items, 'or')}.")
        said = f"Moved {listed([item.text for item in found])} to your {name} list."
        return Answer(
            said, self.world.store.adding(*(replace(each, list=name) for each in found), replacing=found)
        )

    @action(
        (
            "(<delete>|empty [out]|reset|clear out|clean out|wipe out|take everything off) "
            "[(everything|all [the] items) (from|on|off)] {name}"
        ),
        "(take|cross) everything (off|from) {name}",
    )
    def clear_list(self, name: Name = "") -> Outcome:
        if not name and len(names := self._names()) > 1 and not self._list_in_focus():
            raise Refusal(f"Which list: {listed(names, 'or')}?", asks="name")
        found = self._require_items(name := name or self._current_list())
        said = f"Cleared your {name} list. It had {listed([item.text for item in found])}."
        return Answer(said, self.world.store.removing(*found))

    @action("(what|which|how many) lists (do i have|have i got|are there)", "<show> [all] my lists")
    def name_lists(self) -> Outcome:
        if not (names := self._names()):
            return "You have no lists."
        return Answer(f"You have {counted(len(names), 'list')}: {listed(names)}.", mentions=tuple(names))

    def _remove(self, items: list[str], name: str, wording: str) -> Outcome:
        found = {each: self._select(each, name, "items") for each in items}
        gone = [*dict.fromkeys(item for matches in found.values() for item in matches)]
        missing = listed([each for each, matches in found.items() if not matches], "or")
        lacks = f"Your {name or self._current_list()} list doesn't have {missing}." * bool(missing)
        if not gone:
            raise Refusal(lacks)
        if any(is_another_thing(each, item.text) for each, matches in found.items() for item in matches):
            exact = [item.text for item in gone]
            raise Refusal(f"Do you mean {listed(exact)}?", offer=lambda: self._remove(exact, name, wording))
        said = [
            f"{wording.format(listed([item.text for item in gone if item.list == each]))} your {each} list."
            for each in dict.fromkeys(item.list for item in gone)
        ]
        return Answer(" ".join([*said, lacks]).strip(), self.world.store.removing(*gone))

    def _select(self, wanted: str, name: str, asks: str) -> list[Entry]:
        """Returns the items that are meant. Raises `Refusal` with a question if that is unclear."""
        in_focus = name or self._list_in_focus()
        found = items_named(self.world, wanted, self._items(in_focus))
        if not (found or name):
            found = items_named(self.world, wanted, self.world.store.entries("item"))
        last, said = self.world.dialogue.last, plain(wanted)
        is_several = re.fullmatch(f"{SEVERAL}|the (others|rest)", said) or (
            said == "that" and last and last.effect
        )
        if found[1:] and not is_several:
            if len({item.list for item in found}) > 1:
                raise Refusal(
                    f"From which list: {listed([*dict.fromkeys(item.list for item in found)], 'or')}?",
                    asks="name",
                )
            raise Refusal(
                f"Which one: {listed([item.text for item in found], 'or')}?", asks=asks, mentions=tuple(found)
            )
        return found

    def _list_in_focus(self) -> str:
        """Returns the name of the list that was last spoken of, or ""."""
        for frame in (each for each in reversed(self.world.dialogue.frames) if each.action.skill is self):
            changed = [
                entry
                for change in (frame.effect.changes if frame.effect else ())
                for entry in (*change.added, *change.removed)
            ]
            entries = [each for each in (*changed, *frame.mentions) if isinstance(each, Entry)]
            if name := entries[0].list if entries else frame.values.get("name"):
                return str(name)
        return ""

    def _current_list(self) -> str:
        """Returns the name of the list that was last spoken of, or else last added to."""
        return self._list_in_focus() or next(
            (item.list for item in reversed(self.world.store.entries("item"))), "shopping"
        )

    def _list_for(self, items: list[str]) -> str:
        """Guesses the list for items, where none has been named."""
        usual = "to-do" if opens_with_a_verb(items[0]) else "shopping"
        return usual if self._current_list() in ("to-do", "shopping") else self._current_list()

    def _names(self) -> list[str]:
        return [*dict.fromkeys(item.list for item in self.world.store.entries("item"))]

    def _items(self, name: str) -> list[Entry]:
        return [item for item in self.world.store.entries("item") if item.list == name]

    def _require_items(self, name: str) -> list[Entry]:
        if not (items := self._items(name)):
            raise Refusal(f"Your {name} list is empty.")
        return items
