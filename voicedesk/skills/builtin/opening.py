"""Opening an installed application or a web address."""

import re
from functools import partial
from itertools import chain
from typing import Annotated, ClassVar
from urllib.parse import urlsplit

from voicedesk.desktop import launcher
from voicedesk.skills.skill import Answer, Outcome, Refusal, Skill, Slot, Span, action, free_text
from voicedesk.skills.understanding.asr_corrections import sounds_like
from voicedesk.skills.understanding.words import plain

_HOST = r"(?:[a-z\d-]+\.)+[a-z]{2,24}"
_FILE = r"\.(txt|pdf|docx?|xlsx?|pptx?|png|jpe?g|exe|sh|py|js|md|zip|csv|mp[34]|html?|json|toml)$"
_SITES = {
    name: f"{name}.com" for name in ("youtube", "google", "gmail", "github", "reddit", "netflix", "amazon")
}
_SITES |= {"wikipedia": "wikipedia.org"}


def _read_address(span: Span) -> str | None:
    """Reads a web address. Only http and https are allowed, since other schemes start programs."""
    if re.fullmatch(rf"(?i)https?://[\w.-]+(:\d+)?([/?#]\S*)?|{_HOST}/\S*", span.written):
        return span.written if "://" in span.written[:8] else f"https://{span.written}"
    spelt = re.sub(r" ?\bdot\b ?", ".", re.sub(r"^w w w\b", "www", span.said)).replace(" slash ", "/")
    if "." not in spelt or not re.fullmatch(rf"(?:[a-z\d]+ ){{0,3}}{_HOST}(/\w+)*", spelt):
        return None
    is_other = re.search(rf"{_FILE}|^(the|a|my|up|to|website|site|page) ", spelt)
    return None if is_other else f"https://{spelt.replace(' ', '')}"


def _read_application(span: Span) -> launcher.Application | None:
    """Finds an application by its name, then its generic name, then a part of its name, then its sound."""
    said = span.said.replace(" ", "")
    installed = launcher.applications()
    named = (each for each in installed if plain(each.name).replace(" ", "") == said)
    kinds = (each for each in installed if f" {plain(each.kind)}".endswith(f" {span.said}"))
    parts = (each for each in installed if len(said) > 3 and f" {span.said} " in f" {plain(each.name)} ")
    sound_alikes = (each for each in installed if sounds_like(said, plain(each.name).replace(" ", "")))
    return next(chain(named, kinds, parts, sound_alikes), None)


def _find_application(span: Span) -> launcher.Application | None:
    """Finds an application by its exact name, since any word of a request might resemble one."""
    named = [each for each in launcher.applications() if f" {plain(each.name)} " in f" {span.said} "]
    return max(named, key=lambda each: len(each.name), default=None)


Address = Annotated[str, Slot("A web address, such as example.org", _read_address)]
Program = Annotated[
    launcher.Application | None,
    Slot("An installed application's name", _read_application, 5, find=_find_application),
]


class Opening(Skill):
    name = "open"
    rules: ClassVar = {
        "open": "[<wish>] (open|open up|launch|fire up|bring up|pull up|start up|boot up|load up)",
        "visit": "(<open>|[<wish>] (go (to|on|onto)|get (on|onto)|visit|browse [to]|navigate to"
        "|take me to|load|show me|head to|head"
        " over to))",
        "app": "(app|application|program)",
    }

    @action(
        "(<open>|[<wish>] (start|run|load|use|switch to|go to|take me to|show)) [the|my|a"
        "|a new] [<app>] {application}"
        " [<app>|window]",
        "(get|bring|pull|fire|start|open) [the|my] {application} (up|open|running|going|started)",
        "<give> [the|my] {application} (open|opened|started|launched)",
        "(<give>|show me) [the|my|a] {application} [<app>|window]",
        changes_outside=True,
    )
    def open_application(self, application: Program = None) -> Outcome:
        """Open an installed application."""
        if not application:
            raise Refusal("I can't find that application. I can open installed ones, and web addresses.")
        return Answer(f"Opening {application.name}.", partial(launcher.launch, application))

    @action(
        "<visit> [the] [website|site|web site|page] {address} [website]"
        " [(in|with|on) ((the|my|a) [web] browser|a new tab|firefox|chrome|safari|edge)]",
        changes_outside=True,
    )
    def open_address(self, address: Address) -> Outcome:
        """Open a web address in the browser."""
        return Answer(f"Opening {urlsplit(address).hostname}.", partial(launcher.browse, address))

    @action(
        "<visit> [the] {site} [website|site] [(in|with|on)"
        " ((the|my|a) [web] browser|a new tab|firefox|chrome|safari|edge)]"
    )
    def open_site(
        self, site: Annotated[str, Slot("A site", lambda span: _SITES.get(span.said.replace(" ", "")))]
    ) -> Outcome:
        return self.open_address(f"https://{site}")

    @action("(open|open up|launch|fire up) [the|my] {name} [<app>]", fallback=True)
    def not_installed(
        self,
        name: Annotated[str, free_text("A name", 3, unless=r"^(a|an|source|with|your)\b|\b(or|vs|of|is)\b")],
    ) -> Outcome:
        return f"I can't find an application called {name}. I can open installed ones, and web addresses."
