from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.conversation.speakable import Phraser, speakable
from voicedesk.conversation.speakable.styles import Styles

TAGS = ("[laughs]", "[clears throat]")


def run(deltas):
    styles, phraser, shown, phrases = Styles(TAGS), Phraser(), "", []
    for delta, last in [*((delta, False) for delta in deltas), ("", True)]:
        shown += (text := styles.push(delta, last=last))
        phrases += map(styles.restore, phraser.push(text) + (phraser.flush() if last else []))
    return shown, " ".join(phrase.text for phrase in phrases)


def test_a_tag_goes_before_every_word_of_a_number():
    assert run(["Yes. [laughs] 120 it is."]) == ("Yes. 120 it is.", "Yes. [laughs] one hundred twenty it is.")


def test_other_brackets_stay_text():
    assert run(["See [note] and [laug"])[0] == "See [note] and [laug"


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*TAGS, "Well,", "yes.", "cats", "and"])), st.integers(1, 9))
def test_tags_are_never_shown_and_keep_their_places_however_the_text_is_split(parts, size):
    text = " ".join([*parts, "end."])
    shown, spoken = run([text[start : start + size] for start in range(0, len(text), size)])
    assert shown == " ".join([*(part for part in parts if part not in TAGS), "end."])
    assert spoken == text
    assert speakable(shown) == shown
