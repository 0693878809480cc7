import math
from types import SimpleNamespace

from voicedesk.conversation.pace import Pace, TokenClock


def replies_until_decayed(pace):
    pace.review(broke_off=True)
    for count in range(1000):
        if not pace.extra_words:
            return count
        pace.review(broke_off=False)
    return None


def test_the_head_start_decays_soon_after_one_underrun_and_more_slowly_after_each_further_one():
    pace = Pace()
    first, second, third, *later = (replies_until_decayed(pace) for _ in range(6))
    assert first == 4
    assert 2 * first < second < third / 2
    assert all(third < count <= 101 for count in later)


def test_the_head_start_has_bounds():
    pace = Pace()
    pace.review(broke_off=False)
    assert pace.extra_words == 0
    for _ in range(50):
        pace.review(broke_off=True)
    assert pace.extra_words == 8


def test_words_that_come_together_count_as_tokens_of_their_own(monkeypatch):
    monkeypatch.setattr(
        "voicedesk.conversation.pace.time", SimpleNamespace(monotonic=iter([0, 3, 4]).__next__)
    )
    clock = TokenClock(Pace())
    assert [clock.tick(piece) for piece in ("The", " capital of Peru", " is")] == [math.inf, 1, 1]
