import pytest

from voicedesk.config.settings import Settings
from voicedesk.engines.parakeet.clock_times import with_times
from voicedesk.engines.protocols import Word, text_of
from voicedesk.text.dictation import hints_for


@pytest.mark.parametrize(
    ("written", "spelt_out", "intended"),
    [
        ("Come at 415, or at 6.30.", "Come at four fifteen, or at six thirty.", "Come at 4:15, or at 6:30."),
        ("It stands at 415.", "It stands at four hundred and fifteen.", None),
        ("It stands at 6.30.", "It stands at six point three zero.", None),
        ("Set the oven to 350.", "Set the oven to three fifty.", None),
        ("It is 120 over 80.", "It is one twenty over eighty.", None),
        ("I live at 215 Oak Street.", "I live at two fifteen Oak Street.", None),
        ("A coffee is 3.50.", "A coffee is three fifty.", None),
        ("Flight 415 leaves at 415.", "Flight four fifteen leaves at four fifteen.", None),
    ],
)
def test_a_number_becomes_a_time_only_if_it_was_said_and_used_as_one(written, spelt_out, intended):
    words = [Word(text, 0, 0) for text in written.split()]
    assert text_of(with_times(words, hints_for(Settings()).times_in(spelt_out))) == (intended or written)
