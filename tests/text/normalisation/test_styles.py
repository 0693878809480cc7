from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.text.normalisation import Phraser, normalise
from voicedesk.text.normalisation.styles import StyleTagFilter

TAGS = ("[laughs]", "[clears throat]")


def run(deltas):
    styles, phraser, shown, phrases = StyleTagFilter(TAGS), Phraser(), "", []
    for delta, last in [*((delta, False) for delta in deltas), ("", True)]:
        shown += (text := styles.push(delta, last=last))
        phrases += map(styles.restore, phraser.push(text) + (phraser.flush() if last else []))
    return shown, " ".join(phrase.text for phrase in phrases)


def test_a_tag_goes_before_every_word_of_a_number():
    assert run(["Yes. [laughs] 120 it is."]) == ("Yes. 120 it is.", "Yes. [laughs] one hundred twenty it is.")


def test_other_brackets_stay_text():
    text = "See [1], [Appendix], [this](https://example.org) and [laug"
    assert run([text])[0] == run(text)[0] == text


def test_a_tag_that_the_model_made_up_is_a_tag_too():
    assert run("[chuckles] Yes. [sighs]") == ("Yes.", "[chuckles] Yes.")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*TAGS, "Well,", "yes.", "cats", "and"])), st.integers(1, 9))
def test_tags_are_never_shown_and_keep_their_places_however_the_text_is_split(parts, size):
    text = " ".join([*parts, "end."])
    shown, spoken = run([text[start : start + size] for start in range(0, len(text), size)])
    assert shown == " ".join([*(part for part in parts if part not in TAGS), "end."])
    assert spoken == text
    assert normalise(shown) == shown
