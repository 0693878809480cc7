import pytest

from voicedesk.skills.understanding.words import plain


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("Any rain to day?", "any rain today"),
        ("Remind me to-morrow morning", "remind me tomorrow morning"),
        ("Remind me to night to call", "remind me tonight to call"),
        ("Remind me to go to night school", "remind me to go to night school"),
    ],
)
def test_days_that_the_recogniser_wrote_as_two_words_are_one(written, said):
    assert plain(written) == said
