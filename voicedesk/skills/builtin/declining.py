"""Declining what voicedesk cannot do. A small chat model would invent news, or promise to send a message."""

from typing import Annotated, ClassVar

from voicedesk.skills.skill import Skill, action, free_text

# Words that make it a question about the thing, and not a request for it.
_QUESTION_WORDS = (
    r"\b(how|why|what|which|who|should|mean(s|ing)?|versus|vs|examples?|tips|ideas|explain|difference)\b"
)
FewWords = Annotated[str, free_text("A few words", 5, unless=_QUESTION_WORDS)]
Rest = Annotated[str, free_text("Anything")]
Target = Annotated[
    str, free_text("Whom or what", 12, unless=rf"{_QUESTION_WORDS}|^(me|it|of|is|and|or|a game|along|by)\b")
]


class Declining(Skill):
    name = "decline"
    rules: ClassVar = {
        "live": "(today|tonight|yesterday|last night|tomorrow|<now>|this"
        " (morning|afternoon|evening|week|weekend)|last week[end])",
        "what": "(what is|what are|what was|what were|how is|how are|<show>|<give>|are there|is there|any)",
        "money": "(dollars|dollar|euros|euro|pounds|pound|yen|pesos|rupees|francs|yuan|bitcoin|usd|eur|gbp)",
        "market": "(bitcoin|ethereum|gold|silver|oil|gas|petrol|the"
        " (dow|dow jones|nasdaq|ftse|[stock] market[s])"
        "|{thing} (stock|stocks|shares))",
        "device": "(light[s]|lamp[s]|tv|television|heating|heater|heat|fan|thermostat|air"
        " (conditioning|conditioner)|ac"
        "|oven|kettle|coffee (machine|maker)|radio|wifi|wi fi|bluetooth|door[s]|garage|blinds|curtains|vacuum"
        "|dishwasher|brightness|screen|computer|laptop|pc|(dark|airplane|night) mode|do not disturb|camera"
        "|temperature|sprinklers|printer|flashlight|washing machine|car|security system|windows)",
        "message": "(message[s]|text[s]|text message[s]|email[s]|e mail[s]|mail|inbox|sms|voicemail[s]"
        "|notifications|tweet)",
        "diary": "(calendar|schedule|agenda|diary|appointment[s]|meeting[s]|event[s])",
    }

    @property
    def declines(self) -> bool:
        return True

    @action(
        "[<what>] [in|on] [the|any|some] [latest|today's|top|breaking|current|morning] (news|headlines)"
        " [headlines|stories] [(about|on|from|in) {thing}] [<live>]",
        "what (is happening|is going on|happened|is new) (in the (world|news) [<live>]|[in {thing}] <live>)",
        "what is the latest (on|with|about|from) {thing}",
        "who (won|is winning|is playing|plays|scored) [{thing}] <live>",
        "who (won|is winning) the (game|match)",
        "who won (last night's|yesterday's|today's) {thing}",
        "(<what>) the score [(of|in|for) {thing}] [<live>]",
        "(did|how did) {thing} (win|lose|do|play|get on) <live>",
        "<what> the [current|latest] (price|value) of <market> [<live>]",
        "<what> the [current] (stock|share) price (of|for) {thing}",
        "<what> [the] [current] {thing} (stock|share) price [<live>]",
        "(<what>|how much is|how did) [a|one] <market> (price|worth|doing|do|trading at|at|up|down|<live>)"
        " [<live>]",
        "(how much is|how is|how are) [a|one] <market> [<live>]",
        "(is|are|did) <market> [go|going] (up|down) [<live>]",
        "how much (does|is) [a|one] {thing} (cost|worth|going for) <live>",
        "what is {thing} trading at [<live>]",
        "[{rest}] (news|headlines|score|scores|traffic|results|price|prices|rate|rates|delays|lottery)"
        " [{thing}] <live>",
        "[{rest}] (latest|current|today's|tonight's|last night's|yesterday's|breaking|live) [{thing}]"
        " (news|headlines|score|scores|traffic|results|price|prices|numbers|rate|rates) [{other}]",
        "(what time|when) (is|does) the [{thing}] (game|match|race) [start|on|kick off] <live>",
        "(anything|what is) (new|interesting|important|trending) [happening|happen] [on {thing}] <live>",
        "(what is trending|catch me up on the news) [{rest}]",
        "how long (will|would) it take [me] to (get|drive) (to work|home) [<live>]",
        "(is|are) there [any|much|heavy] (traffic|delays) [{rest}]",
        "<what> the [current] exchange rate [{rest}]",
        "(convert|what is|how much is|how many) [{thing}] <money> (to|in|into|is|are in|is in) [{other}]"
        " <money> [<live>]",
        "(<what>|how bad is) the traffic [like|looking] [(on|to|in|near|around) {rest}] [<live>]",
        "is (my|the) (flight|train|bus) [{thing}] (on time|delayed|late|cancelled|canceled|running)",
        "(when|what time) (is|does) the next (train|bus|flight|tram|ferry) [{rest}]",
        "is [the] {thing} [still] open <live>",
        "(what time|when) does the {thing} (open|close) <live>",
        "(where is|find [me]|what is|is there) (the|a) (nearest|closest) {place}",
        "[find [me]|is there|are there|<what>] {thing} (near me|nearby|near here|around here)",
        "(what is|what (movies|films) are) (on|playing|showing) [(on tv|at the (cinema|movies))] <live>",
        "(what time|when) (is|does) [the] (sunset|sunrise|sun (set|rise)) [in {thing}] [<live>]",
        "<what> the (air quality|pollen count|uv index) [in {thing}] [<live>]",
        "where am i",
        "who is the (current {thing}|{thing} <now>)",
        fallback=True,
    )
    def live_fact(
        self,
        thing: FewWords = "",
        other: FewWords = "",
        rest: Rest = "",
        place: Annotated[
            str, free_text("A place", 2, unless=r"\b(star|planet|galaxy|to|relative|black)\b")
        ] = "",
    ) -> str:
        return "I can't know that, since I don't look things up online."

    @action(
        "(<what>|do i have|did i get|have i got) [on|in] (my|any) [new|next|latest|unread|last]"
        " (<message>|<diary>) [for] [<live>|on {thing}]",
        "what (do i have|have i got) (on|planned|scheduled) [my <diary>] [for] [<live>]",
        "(when|what time|where) is my next <diary>",
        "(<what>|how much) [my|the] battery [level|is left|do i have [left]]",
        "what is (on my screen|my (bank|account) balance|my ip address)",
        "(what|which) (song is (this|playing)|is playing|is this song)",
        "(am i|are we) (free|busy) (<live>|on {thing}|at {thing})",
        "(where is|has|when (will|does)) my (package|parcel|order|delivery) [arrived|arrive|shipped]",
        "(do i have|have i got|are there) [any] (<diary>|plans) [<live>|on {thing}]",
        "how many (steps|<message>) (do i have|have i (got|taken|done|walked)|did i (take|get)) [<live>]",
        "who (called|texted|emailed) me [<live>]",
        "how much money (do i have|is) [in my {thing}]",
        fallback=True,
    )
    def private_fact(self, thing: FewWords = "") -> str:
        return "I can't see that, so I don't know."

    @action(
        "(send|forward|reply to|answer|delete) [{thing}] [a|an|the|this|that|my] <message> [{rest}]",
        "(call|phone|ring|dial|video call|text|email|message|facetime|whatsapp) {target}",
        "(text|email|message) {thing} (that|saying|and (say|tell)|to say) {rest}",
        "(make|place) a [phone|video] call [{rest}]",
        "tell (my {thing}|mom|mum|dad) (that|i|to) {rest}",
        "(post|tweet|share) [{target}] (on|to) (twitter|facebook|instagram|x|linkedin|slack)",
        "(give|drop|shoot) {thing} a (call|ring|text|message|line)",
        "let {thing} know (that|i) {rest}",
        "(check|read) my <message>",
        fallback=True,
    )
    def contact(self, thing: FewWords = "", target: Target = "", rest: Rest = "") -> str:
        return "I can't make calls or send messages."

    @action(
        "(turn|switch|shut|power) (on|off|up|down) [all] [the|my] [{thing}] <device> [in {other}]",
        "(turn|switch|shut) [all] [the|my] [{thing}] <device> (on|off|up|down) [in {other}]",
        "(dim|brighten|lock|unlock|close|open|start|restart|reboot|shutdown|enable|disable|preheat|increase"
        "|lower|set)"
        " [the|my] [{thing}] <device> [(to|in|at) {other}]",
        "set the temperature to {thing}",
        "(order|buy|book|reserve|purchase|reorder) (me|a|an|some|more|two|my|us|new|tickets|dinner|lunch"
        "|groceries) [{target}]",
        "(get|call|hail|find) [me] (a|an) (taxi|cab|uber|ride) [{rest}]",
        "(pay|transfer|send) [{thing}] (bill|rent|money|<money>) [{rest}]",
        "(add|put|schedule|create|book|cancel|move|set up|reschedule) (a|an|my|the) [{thing}]"
        " (meeting|appointment|event|call) [{rest}]",
        "(add|put) {target} (to|on|in) my (calendar|schedule|diary|cart|basket|playlist) [{rest}]",
        "(navigate|<give> directions|directions|drive me) (to {target}|home)",
        "(search (the (web|internet)|online|google) for|do a web search for) {rest}",
        "(look up|search for|look) {target} [up] (online|on (the (web|internet)|google))",
        "take a (screenshot|photo|picture|selfie) [{rest}]",
        "(install|uninstall|download|print|close|quit) {app}",
        "(delete|move|rename|copy|save|print) (my|the|this|that|all [my|the]) [{thing}]"
        " (file[s]|folder|document[s]|photos) [{rest}]",
        "(copy|put|save|paste) {thing} (to|on|in|into) (the|my) clipboard",
        "empty the (trash|bin|recycle bin)",
        "(start|stop|set) (a|the) (stopwatch|stop watch)",
        "(pause|resume) <the> [{thing}] timer",
        "make (a|my) [{thing}] (reservation|booking|appointment) [{rest}]",
        "make it (warmer|cooler|colder|brighter|darker) in here",
        "(find|track|locate) my (phone|package|parcel|order)",
        "google (it|that|how|what|the) [{rest}]",
        "put (the|my) (computer|laptop|pc) to sleep",
        "(shut down|log out|log off|reboot)",
        fallback=True,
    )
    def deed(
        self,
        thing: FewWords = "",
        other: FewWords = "",
        target: Target = "",
        rest: Rest = "",
        app: Annotated[
            str, free_text("A program", 2, unless=rf"{_QUESTION_WORDS}|\b(a|an|in|\w+ing)\b")
        ] = "",
    ) -> str:
        return "I can't do that. Ask “what can you do” to hear what I can."

    @action("(play|put on|shuffle) [me] {target}", fallback=True)
    def play(
        self,
        target: Annotated[
            str,
            free_text(
                "Music",
                8,
                unless=rf"{_QUESTION_WORDS}|\b(game|role|with me|advocate|questions|trivia|pretend|list)\b",
            ),
        ],
    ) -> str:
        return "I can't choose what plays. Start it in your player, and I can pause, resume and skip."

    @action(
        "(set|start|create|add|make|put|schedule|cancel|change|extend) [up] [me] [a|an|the|my|two|another]"
        " [{thing}] (timer[s]|alarm[s]|reminder[s]) [{rest}]",
        "wake me {rest}",
        "remind me (to|in|at|every|on|tomorrow|when) {rest}",
        "(let me know|notify me|alert me) (when|if|in|at) {target}",
        fallback=True,
        defers=True,
    )
    def unclear_timer(self, thing: FewWords = "", rest: Rest = "", target: Target = "") -> str:
        return "I didn't follow that, so nothing was set or changed. Try: set a timer for ten minutes."
