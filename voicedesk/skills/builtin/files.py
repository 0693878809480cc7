"""The file that the user has handed over. Its text is quoted or put to the chat model, and never obeyed."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, ClassVar

from voicedesk.skills.builtin.jobs import model_can, offer_another_model
from voicedesk.skills.execution import Match
from voicedesk.skills.open_file import FileAction, OpenFile
from voicedesk.skills.skill import Action, Answer, Later, Outcome, Skill, Slot, Span, action
from voicedesk.skills.understanding.mood import is_own_request, opens_with_a_verb
from voicedesk.skills.understanding.words import plain
from voicedesk.skills.wording import keywords

_FILE = (
    r"(?:(?:pdf|text|markdown|audio|video|sound) )?(?:file|document|recording)|pdf|letter|transcript"
    r"|voice memo|(?:meeting|interview|lecture) recording"
)
# These mean the file only while one is open.
_CONTENT = (
    r"meeting|interview|lecture|video|text|article|e ?mail|bill|invoice|contract|report|notice|manual|book"
    r"|minutes|paper|whole thing"
)
_NAMES_IT = re.compile(
    rf"\b(?:(?:in|from|of|according to|does|did) )?(?:the|this|that) (?:{_FILE})\b(?! [a-z]$| [a-z] )"
    rf"|\b(?:in|from|according to) (?:the|this|that) (?:{_CONTENT})\b",
    re.IGNORECASE,
)
_SMALL_TALK = re.compile(
    r"(?:ok |okay |great |good |oh )*(?:thanks?|thank you|ok|okay|great|good|hello|hi|bye|goodbye|yes|no)\b"
    r"(?: \w+){0,2}$|how are you|who are you|tell me a (?:joke|story)"
)
_LEANS_ON_THE_LAST = re.compile(r"(?:and|but|what about|how about|by|until|why)\b")
# Their templates fit such questions as "What is my account number?", which the file may well answer.
_GIVE_WAY = frozenset({"facts", "decline"})
_ASKS_TO_EXPLAIN = re.compile(r"(?:(?:please|can you|could you) )*(?:explain|describe|summari[sz]e|find)\b")
_OTHER_SUBJECT = re.compile(
    r"\b(?:timers?|alarms?|reminders?|my (?:\w+ ){0,2}(?:lists?|notes)|(?:shopping|to ?do) list|weather"
    r"|forecast|clipboard|(?:time|day|date) is it)\b"
)
_MAX_SEARCH_WORDS = 3
_CHOOSE = "Choose the file, or drop it on the window."


def _asks_of_a_text(request: str) -> bool:
    """Whether a request is a question or a few words to look up, and names nothing that a skill keeps."""
    said = plain(request[:300])
    is_a_search = len(said.split()) <= _MAX_SEARCH_WORDS and not opens_with_a_verb(said)
    is_asking = is_own_request(request) or is_a_search or bool(_ASKS_TO_EXPLAIN.match(said))
    return is_asking and bool(_NAMES_IT.search(said) or not _OTHER_SUBJECT.search(said))


def _read_file(span: Span) -> bool | None:
    if not (file := span.world.file):
        return None
    names = _FILE + f"|{_CONTENT}" * _is_open(file)
    is_pronoun = file.is_in_view and _is_open(file) and span.said in ("it", "this", "that")
    return is_pronoun or bool(re.fullmatch(f"(?:the|this|that|my) (?:whole )?(?:{names})", span.said)) or None


def _is_open(file: OpenFile) -> bool:
    return bool(file.language or file.is_transcribing)


def _words(pattern: str, when: Callable[[OpenFile], bool] = lambda file: True) -> Slot:
    """Returns a slot for words that are this skill's only in the window, and only `when` a test holds."""

    def read(span: Span) -> str | None:
        file = span.world.file
        return span.said if file and when(file) and re.fullmatch(pattern, span.said) else None

    return Slot("Its words", read, 8, hint=pattern)


def _is_shown(file: OpenFile) -> bool:
    return file.is_in_view and _is_open(file)


TheFile = Annotated[bool, Slot("The open file", _read_file, 5)]
AnyFile = Annotated[str, _words(rf"(?:an?|another|a new) (?:{_FILE})")]
AnyRecording = Annotated[
    str,
    _words(
        rf"(?:(?:an?|the|this|that|my|our|some) )?(?:\w+ )?(?:{_FILE}|{_CONTENT}|call|audio|podcast)|this|it"
    ),
]
ReadWords = Annotated[str, _words(r"read(?: aloud| out loud)?|start reading", _is_shown)]
GoOnWords = Annotated[
    str,
    _words(
        r"(?:continue|go on|carry on|keep going|resume|unpause)(?: reading)?"
        r"|keep reading|read (?:on|the rest)",
        lambda file: file.has_begun_reading,
    ),
]
RestartWords = Annotated[
    str,
    _words(
        r"(?:start|read|begin)(?: it)? (?:(?:over|again)|(?:again )?from the (?:start|beginning|top))",
        lambda file: file.has_begun_reading,
    ),
]
PauseWords = Annotated[str, _words(r"pause(?: it| (?:the )?reading)?", lambda file: file.has_begun_reading)]
ExplainWords = Annotated[
    str, _words(r"explain|what do (?:they want(?: from me)?|i (?:need|have) to do)", _is_shown)
]
SummariseWords = Annotated[
    str, _words(r"summari[sz]e|(?:(?:a|the) )?(?:summary|gist|(?:main|key) points)", _is_shown)
]
Subtitles = Annotated[str, _words(r"(?:the )?(?:subtitles|captions)", _is_open)]
Question = Annotated[str, Slot("Set by the skill alone", lambda span: None)]


class Files(Skill):
    name = "file"
    is_about_text = True
    rules: ClassVar = {
        "aloud": "[back] [aloud|out loud|out] [to me|for me] [aloud|out loud]",
        "how": "[to me|for me] [briefly|simply|in (a few|simple|plain) (words|terms|english|language)]",
    }

    def match(self, request: str, worded: Match | None) -> Match | None:
        """Takes a question that is about the file, before the classifier can mistake it for a skill's.

        `worded` is the grammar's match, which stands unless it declines or looks up a stored fact.
        """
        is_known = worded and worded.is_definite and worded.action.skill.name not in _GIVE_WAY
        if is_known or not self._is_about_the_file(request) or not _asks_of_a_text(request):
            return None
        return Match(self.action_named("ask_file"), {"question": request})

    def last_resort(self, request: str) -> tuple[Action, Mapping[str, Any]] | None:
        is_ours = self._is_about_the_file(request)
        return (self.action_named("ask_file"), {"question": request}) if is_ours else None

    @action()
    def ask_file(self, question: Question) -> Outcome:
        last = self.world.dialogue.last
        question = (
            _NAMES_IT.sub("", question) if keywords(_NAMES_IT.sub("", question)) - {"say"} else question
        )
        is_fragment = _LEANS_ON_THE_LAST.match(plain(question[:40])) and not keywords(question)
        if is_fragment and last and last.action.name == "ask_file":
            question = f"{last.request} {question}"
        return self._with_text(lambda file: self._reply(file.answer(question, by_model=self._can("explain"))))

    @action(
        "(explain|clarify|simplify) [to me] [what] {file} [means|says] <how>",
        "what does {file} (mean|say) <how>",
        "(help me|i do not) understand {file}",
        "{words} <how>",
    )
    def explain_file(self, file: TheFile = True, words: ExplainWords = "") -> Outcome:
        return self._overview("explain")

    @action(
        "(summarize|summarise|sum up|recap) {file} <how>",
        "[<give>|what is|what are] [a|the] [short|quick|brief] (summary|gist|(main|key) points) of {file}",
        "sum {file} up",
        "what (is|was) {file} about",
        "[<give>|what is|what are] {words} <how>",
    )
    def summarise_file(self, file: TheFile = True, words: SummariseWords = "") -> Outcome:
        return self._overview("summarise")

    @action("(read|speak) [me|to me] [out|aloud] {file} <aloud>", "{words} [to me]", "{restart}")
    def read_file(self, file: TheFile = True, words: ReadWords = "", restart: RestartWords = "") -> Outcome:
        return self._with_text(lambda file: self._read(file, 0))

    @action("{words} [{file}]")
    def resume_reading(self, words: GoOnWords, file: TheFile = True) -> Outcome:
        return self._with_text(lambda file: self._read(file, None))

    @action("{words}")
    def pause_reading(self, words: PauseWords) -> Outcome:
        def pause() -> str:
            self._file.pause()
            return ""

        return Later(pause, "Pauses the reading.")

    @action(
        "[<wish>] (open|read|explain|summarize|summarise) [me] {new} <aloud>",
        "[<wish>] (transcribe|subtitle) {recording} [for me]",
        "(<give>|make|create) [me] [a] (transcript|subtitles) (of|for|from) {recording}",
    )
    def choose_file(self, new: AnyFile = "", recording: AnyRecording = "") -> Outcome:
        is_the_open_one = recording.split()[:1] in (["the"], ["this"], ["that"], ["it"])
        if is_the_open_one and _is_shown(self._file):
            return self._with_text(lambda file: "Its text is on the Files page.")
        return self._request("open", _CHOOSE)

    @action("(save|export) {file} [as [an] (audio|text|mp3) [file]]", "(save|export) {subtitles}")
    def save_file(self, file: TheFile = True, subtitles: Subtitles = "") -> Outcome:
        wanted: FileAction = "save_subtitles" if subtitles else "save"
        return self._with_text(lambda file: self._request(wanted, "Choose where to save it.").work())

    @action("close {file}")
    def close_file(self, file: TheFile) -> Outcome:
        return self._request("close", "") if _is_open(self._file) else "No file is open."

    @property
    def _file(self) -> OpenFile:
        assert self.world.file, "no slot of this skill matches without it"
        return self.world.file

    def _is_about_the_file(self, request: str) -> bool:
        if not ((file := self.world.file) and _is_open(file)):
            return False
        said = plain(request[:300])
        return bool(
            _NAMES_IT.search(said) or (_is_shown(file) and file.language and not _SMALL_TALK.match(said))
        )

    def _can(self, job: str) -> bool:
        """Whether there is a chat model, and it is given this job in the file's language."""
        language = self._file.language or "en"
        has_language = language == "en" or model_can(self.world, language)
        return "llm" in self.world.models() and model_can(self.world, job) and has_language

    def _overview(self, job: str) -> Outcome:
        def work(file: OpenFile) -> Answer:
            text, is_prompt = file.overview(job, by_model=self._can(job))
            if not model_can(self.world, job) and self.world.dialogue.topic != self.name:
                text += f" I can't put it in other words reliably. {offer_another_model(job)}"
            return self._reply((text, is_prompt))

        return self._with_text(work)

    def _read(self, file: OpenFile, first: int | None) -> str:
        file.read(first)
        file.request("show")
        return ""

    def _reply(self, finding: tuple[str, bool]) -> Answer:
        return Answer(finding[0], is_prompt=finding[1], is_confined=True)

    def _with_text(self, work: Callable[[OpenFile], str | Answer]) -> Outcome:
        if self._file.is_transcribing:
            return "The recording is still being transcribed. Ask me when that is done."
        if not self._file.language:
            return self._request("open", f"{_CHOOSE} Then ask me again.")
        return Later(partial(work, self._file), "Uses the file that is open.")

    def _request(self, wanted: FileAction, said: str) -> Later:
        def request() -> str:
            self._file.request(wanted)
            return said

        return Later(request, said)
