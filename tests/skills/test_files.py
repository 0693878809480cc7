"""Which requests go to the open file. What the file then answers is tested in tests/documents."""

import pytest

from tests.support.skills import Asker
from voicedesk.models.catalogue import find_model


class File:
    """An `OpenFile` that replies with the name of what it was asked to do."""

    def __init__(self, language="en", is_in_view=True, has_begun_reading=False, is_transcribing=False):
        self.language, self.is_in_view, self.calls = language, is_in_view, []
        self.has_begun_reading, self.is_transcribing = has_begun_reading, is_transcribing
        self.request = self.calls.append

    def read(self, first=None):
        self.calls.append("resume" if first is None else "read")

    def pause(self):
        self.calls.append("pause")

    def answer(self, question, *, by_model):
        self.calls.append("answer")
        return question, by_model

    def overview(self, job, *, by_model):
        self.calls.append(job)
        return job, by_model


@pytest.fixture
def ask(encoder):
    return Asker(encoder)


def destinations(ask, requests, **state):
    """Maps each request to the file's first call, or else to the skill that answers."""

    def destination(request):
        ask.world.file = file = File(**state)
        if (intent := ask.skills.match(request)) and intent.skill == "file":
            intent.run()
        return file.calls[0] if file.calls else intent and intent.skill

    return {request: destination(request) for request in requests}


def test_on_its_page_questions_go_to_the_file_and_commands_to_their_skills(ask):
    expected = {
        **dict.fromkeys(
            [
                "How much do I owe?",
                "When is my appointment?",
                "What is my account number?",
                "What time is the meeting?",
                "When do I have to pay?",
                "Did I get the job?",
                "Do I need to bring anything?",
                "Who should I call?",
                "Tell me about the late fee",
                "due date",
                "What does it say about parking?",
                "What did we decide about the budget?",
                "Explain the second paragraph",
            ],
            "answer",
        ),
        **dict.fromkeys(
            ["Explain this", "Can you explain this letter to me, please?", "What does it say?"], "explain"
        ),
        **dict.fromkeys(["Summarise the meeting", "What's it about?", "Give me a summary"], "summarise"),
        **dict.fromkeys(["Read it to me", "Read this letter aloud.", "Read aloud"], "read"),
        "Save the transcript": "save",
        "Save the subtitles": "save_subtitles",
        "Close the file": "close",
        "Open another file": "open",
        "What time is it?": "clock",
        "Set a timer for ten minutes": "timers",
        "Remind me to pay the bill on Friday at nine": "timers",
        "What is 15 percent of 80?": "arithmetic",
        "Explain the clipboard": "clipboard",
        "Pause": "media",
        "My father has chest pain and can't breathe": "safety",
        "Thank you": None,
    }
    assert destinations(ask, expected) == expected


def test_elsewhere_a_request_must_name_the_file(ask):
    expected = {
        "Why is the sky blue?": None,
        "Explain this": "clipboard",
        "Which words start with the letter q?": None,
        "What does the letter say about the fee?": "answer",
        "Who spoke first in the meeting?": "answer",
        "Summarise the PDF": "summarise",
    }
    assert destinations(ask, expected, is_in_view=False) == expected


def test_a_reading_is_paused_and_resumed_in_words(ask):
    expected = {"Pause": "pause", "Continue": "resume", "Keep reading": "resume", "Start again": "read"}
    expected["Pause the music"] = "media"
    assert destinations(ask, expected, has_begun_reading=True) == expected


def test_with_no_file_the_user_is_asked_for_one(ask):
    requests = ["Transcribe a meeting", "Can you transcribe this recording?", "Explain this letter"]
    expected = dict.fromkeys([*requests, "I want to transcribe my interview", "Read a PDF to me"], "open")
    expected |= {"Why is the sky blue?": None, "Read this text": "clipboard"}
    assert destinations(ask, expected, language=None) == expected


def test_a_question_waits_for_the_transcript(ask):
    ask.world.file = File(language=None, is_transcribing=True)
    assert "still being transcribed" in ask("Summarise the meeting")


@pytest.mark.parametrize(
    ("model", "language", "is_prompt"),
    [
        ("smollm2-360m", "en", False),
        ("smollm2-1.7b", "en", True),
        ("smollm2-1.7b", "de", False),
        ("smollm3-3b", "de", True),
        (None, "en", False),
    ],
)
def test_only_a_model_that_is_given_the_job_words_the_answer(model, language, is_prompt):
    ask = Asker()
    ask.world.file, ask.world.models = File(language), lambda: {"llm": find_model(model)} if model else {}
    for request in ("Explain this letter", "How much do I owe?"):
        ask(request)
        assert (ask.result.is_prompt, ask.result.changed) == (is_prompt, False)
