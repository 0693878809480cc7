"""The clipboard and the selected text. They are read only once a request is final, and never obeyed."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, ClassVar

from voicedesk.desktop.selection import Source
from voicedesk.errors import VoicedeskError
from voicedesk.skills.builtin.jobs import LANGUAGE, require_job
from voicedesk.skills.skill import Answer, Later, Outcome, Refusal, Skill, Span, action, choice

MAX_CHARACTERS = 20_000
REQUESTS = {
    "summarise": "Summarise the text above in one or two sentences.",
    "explain": "Explain in simple words what the text above means.",
}

_TEXT = (
    "(text|paragraph|passage|article|words?|sentence|part|bit|code|thing|message|email|error"
    "|stuff|section|lines?|link)"
)
_SOURCE = choice(
    "Which text",
    clipboard=rf"((what is|what i have( got)?|what i copied|the {_TEXT}|whatever is|the contents?)"
    rf" (on|in|of|from|to) )?((the|my) )?"
    rf"clip ?board( contents?| text)?|(what|whatever|th(e|at|is) (last )?{_TEXT}( that)?) i"
    rf" (have )?(just )?copied( to (the|my) clip ?board)?"
    rf"|((the|my|this) )?copied {_TEXT}",
    selection=rf"((the|my|this) )?(current )?selection|((the|my|this) )?(selected|highlighted) {_TEXT}"
    rf"|(what|th(e|at|is) {_TEXT}( that)?) (i (have )?(just )?|is )(selected|highlighted)"
    rf"|whatever (is|i( have)?) (selected|highlighted)|this( {_TEXT})?",
)


def prompt_about(text: str, request: str) -> str:
    return f'"""\n{text}\n"""\n\n{request}'


def _find_source(span: Span) -> Source | None:
    if re.search(r"\b(?:select|highlight)", span.said):
        return "selection"
    return "clipboard" if re.search(r"\b(?:cop(?:y|ied)|clip ?board|pasted?)\b", span.said) else None


NamedSource = Annotated[
    Source, replace(_SOURCE, find=_find_source, question="The clipboard, or the selected text?")
]


class Clipboard(Skill):
    name = "clipboard"
    is_about_text = True
    rules: ClassVar = {
        "aloud": "[back] [aloud|out loud|out] [to me] [aloud|out loud]",
        "how": "[briefly|simply|in (a few|simple|plain|fewer|simpler) (words|terms|english|language)|in"
        " (a|one|two) sentence[s]|in (short|brief)|like i am (five|5|a child)]",
    }

    @action(
        "(read|speak|say) [me|to me] [out|aloud|back] {source} <aloud>",
        "what does {source} say",
        "what is (on|in) {source}",
    )
    def read_clipboard(self, source: NamedSource) -> Later:
        return self._with_text(source, "Reads out", lambda text: text)

    @action(
        "(summarize|summarise|sum up|shorten|condense|tldr|recap) {source} <how>",
        "[<give>|what is] (a|the) [short|quick|brief] (summary|gist|main points|key points) of {source}",
        "sum {source} up",
        "what is {source} about",
    )
    def summarise(self, source: NamedSource) -> Later:
        require_job(self.world, "summarise")
        return self._prompt_about(source, REQUESTS["summarise"])

    @action(
        "(explain|clarify|simplify) [to me] [what] {source} [means] [to me] <how>", "what does {source} mean"
    )
    def explain(self, source: NamedSource) -> Later:
        require_job(self.world, "explain")
        return self._prompt_about(source, REQUESTS["explain"])

    @action("(translate|put) {source} (into|to|in) {language}")
    def translate_copied(self, source: NamedSource, language: Annotated[str, LANGUAGE]) -> Later:
        require_job(self.world, "translate")
        return self._prompt_about(source, f"Translate the text above into {language.title()}.")

    @action(
        (
            "copy (that|it|this|(the|your|that) [last] (reply|answer|result|response)) "
            "[(to|onto|into) (the|my) (clipboard|clip board)]"
        ),
        (
            "(put|save|paste) (that|it|(the|your) [last] (reply|answer)) (to|on|in|onto|into) (the|my) "
            "(clipboard|clip board)"
        ),
    )
    def copy_reply(self) -> Outcome:
        world, before = self.world, list[str]()
        is_again = (last := world.dialogue.last) and last.action.name == "copy_reply" and last.mentions
        if not (text := str(last.mentions[0]) if last and is_again else world.last_reply.strip()):
            raise Refusal("I haven't said anything yet, so there is nothing to copy.")

        def copy() -> None:
            with suppress(VoicedeskError):  # a password is not kept
                before.append(world.read_text("clipboard"))
            world.write_text(text)

        return Answer("Copied.", copy, undo=lambda: world.write_text("".join(before)), mentions=(text,))

    def _prompt_about(self, source: Source, request: str) -> Later:
        def ask(text: str) -> Answer:
            return Answer(prompt_about(text, request), is_prompt=True)

        return self._with_text(source, "Asks the chat model about", ask)

    def _with_text(self, source: Source, doing: str, use: Callable[[str], str | Answer]) -> Later:
        def work() -> str | Answer:
            text = self.world.read_text(source).strip()
            if not text:
                how = "Copy some" if source == "clipboard" else "Select some"
                return f"There is no text in the {source}. {how}, and ask again."
            if len(text) > MAX_CHARACTERS:
                return f"The {source} has over {MAX_CHARACTERS:,} characters, the limit. Take a part of it."
            return use(text)

        return Later(work, f"{doing} the text of the {source}.")
