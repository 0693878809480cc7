from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.conversation.pace import Pace, TokenClock


def replies_until_decayed(pace):
    pace.review(broke_off=True)
    for count in range(1000):
        if not pace.head_start_s:
            return count
        pace.review(broke_off=False)
    return None


def writing_at(token_s):
    pace = Pace()
    pace.add_token(token_s)
    return pace


def test_the_head_start_decays_soon_after_one_underrun_and_more_slowly_after_each_further_one():
    pace = Pace()
    first, second, third, *later = (replies_until_decayed(pace) for _ in range(6))
    assert first == 4
    assert 2 * first < second < third / 2
    assert all(third < count <= 101 for count in later)


def test_the_head_start_has_bounds():
    pace = Pace()
    pace.review(broke_off=False)
    assert pace.head_start_s == 0
    for _ in range(50):
        pace.review(broke_off=True)
    assert pace.head_start_s == 2


@given(st.floats(0, 2))
def test_a_slightly_slower_writer_gets_a_slightly_longer_head_start(token_s):
    assert 0 < writing_at(token_s + 0.01).head_start_s - writing_at(token_s).head_start_s < 0.3


def test_the_prompt_the_voice_and_a_tool_do_not_count_as_writing(monkeypatch):
    now = SimpleNamespace(monotonic=iter([0, 5, 5.1, 5.7, 20, 20.1]).__next__)
    monkeypatch.setattr("voicedesk.conversation.pace.time", now)
    clock = TokenClock(pace := Pace())
    for piece in ("", "The", ""):
        clock.tick(piece)
    pace.add(0.5, speech_s=3)
    clock.tick(" sky")
    clock.restart()
    for piece in (" is", " blue"):
        clock.tick(piece)
    assert pace.head_start_s == pytest.approx(writing_at(0.1).head_start_s)
