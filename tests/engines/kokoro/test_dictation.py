"""Parakeet as dictation uses it, on Kokoro's speech. Piper's is too unclear to draw these errors from it."""

import pytest

from benchmarks.material import joined
from voicedesk.cancel import CancelToken
from voicedesk.config.settings import Settings
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.text.dictation import clean_up, for_dictation, pieces_of

SPEAKERS = ("af_heart", "am_michael", "bf_emma", "bm_george")


@pytest.fixture
def typed(kokoro, recognizer):
    """Returns what a text comes out as with dictation's hints, and without them."""

    def both(text, speaker):
        speech = joined(kokoro.open(VoiceOptions(speaker=speaker), CancelToken()).speak(text))
        ways = for_dictation(recognizer, Settings()), recognizer
        return [clean_up(pieces_of(transcribe(each, [speech])), Settings()) for each in ways]

    return both


def test_the_sound_tells_a_time_from_an_amount_with_the_same_digits(typed):
    results = [typed("Are you free between two thirty and four fifteen?", speaker) for speaker in SPEAKERS]
    assert {hinted for hinted, _ in results} == {"Are you free between 2:30 and 4:15?"}
    assert any(hinted != plain for hinted, plain in results)
    hinted, _ = typed("It was between two point three zero and four hundred and fifteen.", "am_michael")
    assert hinted.endswith(" 2.30 and 415.")


def test_a_command_that_the_model_would_leave_out_is_kept(typed):
    results = [typed("Status colon on track period.", speaker) for speaker in SPEAKERS]
    hinted, plain = (texts.count("Status: on track.") for texts in zip(*results, strict=True))
    assert hinted > plain
