"""Declining what voicedesk cannot do. A small chat model would invent news, or promise to send a message.

The classifier finds these requests. The templates are the commonest, for when it is not installed.
"""

from typing import Annotated, ClassVar

from voicedesk.skills.skill import Skill, action, free_text

# Words that make it a question about the thing, and not a request for it.
_QUESTION_WORDS = (
    r"\b(how|why|what|which|who|should|mean(s|ing)?|versus|vs|examples?|tips|ideas|explain|difference)\b"
)
Topic = Annotated[
    str,
    free_text("What it is about", 12, unless=rf"{_QUESTION_WORDS}|^(me|it|of|is|and|or|a game|along|by)\b"),
]


class Declining(Skill):
    name = "decline"
    tells_facts = True
    only_refuses = True
    rules: ClassVar = {
        "what": "(what is|what are|what was|how is|<show>|<give>|are there|is there|any)",
        "latest": "[the] (latest|today's|current)",
        "live": "(news|headlines|score|traffic|exchange rate|stock price|share price|price of)",
        "message": "(message[s]|text[s]|email[s]|e mail[s]|mail|inbox|voicemail[s])",
    }

    @property
    def declines(self) -> bool:
        return True

    @action(
        "[<what>] [in] (the|any|<latest>) <live> [like] [{topic}]",
        "(news|headlines) [{topic}]",
        "who (won|is winning) (the (game|match)|{topic} (today|tonight|yesterday|last night))",
        "(where is|find [me]) the (nearest|closest) {topic}",
        fallback=True,
    )
    def live_fact(self, topic: Topic = "") -> str:
        return "I can't know that, since I don't look things up online."

    @action(
        "who is the [current] (president|prime minister|chancellor|pope|king|queen|ceo) [of {topic}]",
        fallback=True,
    )
    def office_holder(self, topic: Topic = "") -> str:
        return (
            "I can't know who that is now. I don't look things up online, and what I learnt may be out of "
            "date."
        )

    @action(
        (
            "(<what>|do i have) [on|in] (my|any) [new|next|unread] (<message>|calendar|schedule"
            "|appointment[s]|meeting[s]) [{topic}]"
        ),
        fallback=True,
    )
    def private_fact(self, topic: Topic = "") -> str:
        return "I can't see that, so I don't know."

    @action(
        "what is on (my|the) (screen|desktop)",
        "do you have a camera",
        "(read|summarize|summarise|open) (the|my|this) (pdf|file|document|spreadsheet) [{topic}]",
        fallback=True,
    )
    def see_file(self, topic: Topic = "") -> str:
        return (
            "I can't see your files or your screen. Drop a file on my window, "
            "or copy the text and ask me about the clipboard."
        )

    @action(
        "(send|reply to) [a|an|the] <message> [{topic}]",
        "(call|phone|ring|text|email|message) {topic}",
        fallback=True,
    )
    def contact(self, topic: Topic = "") -> str:
        return "I can't make calls or send messages."

    @action(
        "(turn|switch) (on|off) the {topic}",
        "(turn|switch) the {topic} (on|off)",
        "(order|buy|book|reserve) (me|a|an|some) {topic}",
        "(add|put) {topic} (to|on|in) my calendar",
        fallback=True,
    )
    def deed(self, topic: Topic = "") -> str:
        return "I can't do that. Ask “what can you do” to hear what I can."

    @action("(play|shuffle) [me] {topic}", fallback=True)
    def choose_music(self, topic: Topic = "") -> str:
        return "I can't choose what plays. Start it in your player, and I can pause, resume and skip."

    @action(
        (
            "(set|start|create|add|make|cancel|change|extend) [a|an|the|my] (timer[s]|alarm[s]|reminder[s]) "
            "[{topic}]"
        ),
        "wake me {topic}",
        fallback=True,
        defers=True,
    )
    def unclear_timer(self, topic: Topic = "") -> str:
        return "I didn't follow that, so nothing was set or changed. Try: set a timer for ten minutes."
