import pytest

from benchmarks.answers import JOBS, JUDGED_WORDS, Item, items


def test_there_are_a_hundred_of_every_job_and_none_is_passed_by_silence_or_an_apology():
    assert len({(item.request, *item.earlier) for item in items()}) == 100
    assert {item.kind for item in items()} >= set(JOBS)
    assert not [item for item in items() for reply in ("", "I am sorry.") if item.is_answered_by(reply)]


@pytest.mark.parametrize(
    ("kind", "reply", "right"),
    [
        ("knowledge", "It is **Mars**.", True),
        ("knowledge", "Mars or Venus.", False),
        ("knowledge", "well " * JUDGED_WORDS + "Mars", False),
        ("de", "Das ist der Mars, und er ist rot.", True),
        ("de", "It is Mars, which is red.", False),
        ("summarise", "Mars is red and far away.", False),
    ],
)
def test_a_reply_must_say_it_early_in_the_right_language_and_in_its_own_words(kind, reply, right):
    item = Item(kind, "?", must=["mars"], must_not=["venus"], text="Mars is red and far away.")
    assert item.is_answered_by(reply) == right
