"""The clipboard and the selected text. They are read only once a request is final, and never obeyed."""

from collections.abc import Callable
from typing import Annotated, ClassVar

from voicedesk.desktop.selection import Source
from voicedesk.skills.skill import Answer, Later, Skill, action, choice

MAX_CHARACTERS = 20_000

_TEXT = (
    "(text|paragraph|passage|article|words?|sentence|part|bit|code|thing|message|email|error"
    "|stuff|section|lines?|link)"
)
MentionedSource = Annotated[
    Source,
    choice(
        "Which text",
        clipboard=rf"i (have )?(just )?copied (something|(some|an?|this) (\w+ )?{_TEXT})",
        selection=rf"i (have )?(just )?(selected|highlighted) (something|(some|an?|this) (\w+ )?{_TEXT})",
    ),
]
NamedSource = Annotated[
    Source,
    choice(
        "Which text",
        clipboard=rf"((what is|what i have( got)?|what i copied|the {_TEXT}|whatever is|the contents?)"
        rf" (on|in|of|from|to) )?((the|my) )?"
        rf"clip ?board( contents?| text)?|(what|whatever|th(e|at|is) (last )?{_TEXT}( that)?) i"
        rf" (have )?(just )?copied( to (the|my) clip ?board)?"
        rf"|((the|my|this) )?copied {_TEXT}",
        selection=rf"((the|my|this) )?(current )?selection|((the|my|this) )?(selected|highlighted) {_TEXT}"
        rf"|(what|th(e|at|is) {_TEXT}( that)?) (i (have )?(just )?|is )(selected|highlighted)"
        rf"|whatever (is|i( have)?) (selected|highlighted)|this( {_TEXT})?",
    ),
]


class Clipboard(Skill):
    name = "clipboard"
    rules: ClassVar = {
        "aloud": "[back] [aloud|out loud|out] [to me] [aloud|out loud]",
        "how": "[briefly|simply|in (a few|simple|plain|fewer|simpler) (words|terms|english|language)|in"
        " (a|one|two) sentence[s]|in (short|brief)|like i am (five|5|a child)]",
    }

    @action(
        "(read|speak|say) [me|to me] [out|aloud|back] {source} <aloud>",
        "what does {source} say",
        "what {source} says",
        "(let me hear|<give> a reading of|recite|narrate) {source}",
        "what is {source} saying",
        "(read|speak) {source} (out|aloud|back) (for|to) (me|us)",
    )
    def read(self, source: NamedSource) -> Later:
        return self._with_text(source, lambda text: text)

    @action(
        "what (is|do i have|have i got) (on|in) (the|my) (clipboard|clip board)",
        "what (did i|have i) [just] (copy|copied)",
        "(check|show) [me] (the|my) clipboard",
        "what is (the last thing i|currently) copied",
        "is there anything (on|in) (the|my) clipboard",
        "what i [just] copied",
    )
    def read_clipboard(self) -> Later:
        return self.read("clipboard")

    @action(
        "(summarize|summarise|sum up|shorten|condense|tldr|recap) {source} <how>",
        "[<give>|what is] (a|the) [short|quick|brief] (summary|rundown|overview|recap|gist|main points|key"
        " points|tldr) of {source}",
        "sum {source} up",
        "what is {source} about",
        "(boil|break) {source} down",
        "<give> the short version of {source}",
        "[<give>|what are] the (main|key) (points|ideas) (of|in|from) {source}",
        "(briefly|quickly) (summarize|summarise) {source}",
        "what {source} is about",
        "(give me|what is) {source} in (a nutshell|short|brief|a sentence)",
        "(make|cut) {source} (shorter|down)",
    )
    def summarise(self, source: NamedSource) -> Later:
        return self._prompt_about(source, "Summarise the text above in one or two sentences.")

    @action(
        "(explain|clarify|understand|break down|simplify|make sense of|walk me through|i do not understand)"
        " [to me] [what] {source} [means] [to me] <how>",
        "what does {source} mean",
        "what {source} means",
        "what is the meaning of {source}",
        "(put|rephrase) {source} in (simple|simpler|plain) (words|terms|english|language)",
        "what is {source} (trying to say|getting at|on about)",
        "(talk|take) me through {source}",
    )
    def explain(self, source: NamedSource) -> Later:
        return self._prompt_about(source, "Explain in simple words what the text above means.")

    @action("{source} <so> read (it|that) <aloud>")
    def read_it(self, source: MentionedSource) -> Later:
        return self.read(source)

    @action(
        "{source} <so> ((summarize|summarise) (it|that)|sum (it|that) up|<give> (a summary|the gist)) <how>"
    )
    def summarise_it(self, source: MentionedSource) -> Later:
        return self.summarise(source)

    @action("{source} <so> (explain (it|that)|what does (it|that) mean) <how>")
    def explain_it(self, source: MentionedSource) -> Later:
        return self.explain(source)

    def _prompt_about(self, source: Source, request: str) -> Later:
        return self._with_text(source, lambda text: Answer(f'"""\n{text}\n"""\n\n{request}', is_prompt=True))

    def _with_text(self, source: Source, use: Callable[[str], str | Answer]) -> Later:
        def work() -> str | Answer:
            text = self.world.read_text(source).strip()
            if not text:
                how = "Copy some" if source == "clipboard" else "Select some"
                return f"There is no text in the {source}. {how}, and ask again."
            if len(text) > MAX_CHARACTERS:
                return f"The {source} has over {MAX_CHARACTERS:,} characters, the limit. Take a part of it."
            return use(text)

        return Later(work)
