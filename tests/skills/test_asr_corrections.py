import pytest

from tests.support.skills import outcome


@pytest.fixture
def planned(furnished):
    return lambda recognised: outcome(furnished, recognised)[1]


@pytest.mark.parametrize(
    ("recognised", "answer"),
    [
        ("Hansel my timer.", "Cancelled your pasta timer."),
        ("rid my shopping list", "Your shopping list has 2 items: milk and eggs."),
        ("Popped some pears on the grocery list.", "Added pears to your shopping list."),
        ("Start a countown for ten minutes.", "Timer set for 10 minutes."),
        ("at a reminder to sweep in an hour", "I'll remind you in 1 hour to sweep."),
        ("What's two hundred six to five times two?", "265 times 2 is 530."),
        ("How many feet and two yards?", "2 yards is 6 feet."),
        ("Open Spartify.", "Opening Spotify."),
    ],
)
def test_a_word_that_sounds_like_a_command_s_is_taken_for_it(planned, recognised, answer):
    assert planned(recognised) == answer


@pytest.mark.parametrize(
    "recognised",
    [
        "Forged steel or cast iron?",
        "Not that I know of.",
        "How's the water in Spain?",
        "How long does a tumor take?",
        "I was tired so I set an alarm for 7.",
    ],
)
def test_other_talk_is_not_corrected_into_a_command(planned, recognised):
    assert planned(recognised) == ""
