import string
from itertools import product

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.text.normalisation import Phrase, Phraser


def phrases_of(deltas, min_words=1):
    phraser = Phraser(min_words)
    return [phrase for delta in deltas for phrase in phraser.push(delta)] + phraser.flush()


def texts(phrases):
    return [phrase.text for phrase in phrases]


def words(phrases):
    return " ".join(texts(phrases)).split()


def early_cut(text, min_words=1):
    phraser = Phraser(min_words)
    assert phraser.push(text) == []
    phrase = phraser.cut_early()
    return phrase and f"{phrase.text} | {phrase.following}"


def test_the_first_phrase_is_a_clause_and_the_rest_are_sentences():
    phrases = phrases_of("Well, it rains, I fear. Take a coat; hurry!\nBye")
    assert texts(phrases) == ["Well,", "it rains, I fear.", "Take a coat; hurry!", "Bye"]
    assert [phrase.ends_sentence for phrase in phrases] == [False, True, True, True]


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("Dr. Lee comes at 9 a.m. sharp.", "Doctor Lee comes at nine AM sharp."),
        ("J. S. Bach paid 1,000 or 2.5.", "J S Bach paid one thousand or two point five."),
        ("1. Leave on May 2, 2030 at 8:15.", "one, Leave on May second, twenty thirty at eight fifteen."),
    ],
)
def test_marks_inside_a_reading_end_nothing(written, spoken):
    assert texts(phrases_of(written)) == [spoken]


@pytest.mark.parametrize(
    "text",
    ["Sure,", "Hello!", "Why?", "Note:", "**Yes**,", "Well—", "Paris. ", "It is 4. ", "In 1999, ", "Title\n"],
)
def test_a_phrase_comes_with_the_character_that_settles_it(text):
    phraser = Phraser()
    assert phraser.push(text[:-1]) == []
    assert len(phraser.push(text[-1])) == 1


def test_short_phrases_are_joined_to_the_next_except_at_the_end():
    assert texts(phrases_of("Yes, I do, truly. No. Not at all. Bye.", min_words=3)) == [
        "Yes, I do,",
        "truly. No. Not at all.",
        "Bye.",
    ]


def test_a_long_run_without_a_stop_is_split_between_words():
    written = [f"{first}a{last}o" for first in "bdfgklmnprst" for last in "bdfgklmnpr"]
    phrases = phrases_of(" ".join(written))
    assert words(phrases) == written
    assert [len(phrase.text.split()) for phrase in phrases] == [35, 35, 35, 15]


def test_a_long_sentence_is_split_at_a_clause_mark():
    clause = "go " * 19 + "on,"
    assert texts(phrases_of(f"Hi. {clause} {clause} stop.")) == ["Hi.", clause, f"{clause} stop."]


def test_an_endless_word_is_split_and_kept():
    phrases = phrases_of(["z" * 1000])
    assert "".join(words(phrases)) == "z" * 1000
    assert max(map(len, texts(phrases))) <= 300


@pytest.mark.parametrize(
    ("written", "heard"),
    [
        ("1, 2, 3", ["1,", "1, 2,", "1, 2, 3"]),
        ("Pay $1.05 now", ["Pay"] * 5 + ["Pay $1.05", "Pay $1.05 now"]),
        ("# 🎉 **Go** on", ["# 🎉 **Go", "# 🎉 **Go** on"]),
    ],
)
def test_each_word_knows_how_much_of_the_writing_has_been_said(written, heard):
    assert [written[:end] for phrase in phrases_of(written) for end in phrase.written_ends] == heard


@pytest.mark.parametrize(
    ("text", "cut"),
    [
        ("The capital of ", "The capital | of"),
        ("The capital of France is ", "The capital of France | is"),
        ("Plants grow because light is ", "Plants grow | because light is"),
        ("Paris is ", None),
        ("It is the ", None),
        ("The capital of", "The capital | of"),
        ("The capital", None),
        ("Bees eat nec", "Bees eat | nec"),
        ("Sleep is essen", None),
        ('I recommend "The', "I recommend | The"),
        ("I enjoy “Emma” ", "I enjoy | Emma"),
        ("Portuguese is", "Portuguese | is"),
        ("Please ask Dr. Lee ", "Please ask | Doctor Lee"),
        ("Walk 5 to 10 miles ", None),
        ("Pay $1,234.56", None),
        ("Pay $1.50 today ", "Pay one dollar and fifty cents | today"),
        ("Big brown bears eat wild salmon ", "Big brown bears eat wild | salmon"),
        ("Big brown bears eat the salmon ", "Big brown bears eat | the salmon"),
    ],
)
def test_an_early_cut_falls_at_a_natural_boundary(text, cut):
    assert early_cut(text) == cut


def test_an_early_cut_is_no_shorter_than_the_voice_s_minimum():
    assert early_cut("The capital of France ", min_words=3) is None


def test_a_head_start_is_waited_for_unless_playback_would_underrun():
    phraser = Phraser()
    phraser.push("The sky is ", head_start_s=1)
    assert phraser.cut_early() is None
    assert phraser.cut_early(urgent=True).text == "The sky"


def test_a_clause_waits_for_its_head_start_and_a_sentence_does_not():
    assert texts(Phraser().push("Yes, it snows on Mars, mostly", head_start_s=1)) == [
        "Yes, it snows on Mars,"
    ]
    assert texts(Phraser().push("Yes. It does", head_start_s=1)) == ["Yes."]


def test_another_language_is_cut_between_any_words_but_only_when_it_is_long_or_urgent():
    phraser = Phraser(language="de")
    phraser.push("Der Himmel ist blau ")
    assert phraser.cut_early() is None
    assert phraser.cut_early(urgent=True).text == "Der Himmel ist"


def test_the_first_clause_goes_on_after_an_early_cut():
    phraser = Phraser()
    phraser.push("The sky is ")
    assert phraser.cut_early() == Phrase("The sky", (3, 7), ends_sentence=False, following="is")
    assert phraser.push("blue, mostly") == [Phrase("is blue,", (10, 16), ends_sentence=False)]


FRAGMENTS = (
    "0 1 2 5 12 30 000 1999 1/2 ½ ² . . , , : - – / ! ? ... ' ’s \" ( ) [ ] ]( < > <br> * ** _ ` ``` ~ "
    "# | \\ &amp; $ € % + = ^ x ° @ s th m km in ft am p.m million May Jan Mon Dr St No U.S etc e.g I II A "
    "555-1234 Henry Main The the of is and word com http:// é 語 。 👍 \ufe0f\u20e3 \u200d"
)
PIECES = st.sampled_from(FRAGMENTS.split()) | st.sampled_from([" ", " ", " ", "\n", ". ", "\t"])
DELTAS = st.lists(PIECES, min_size=5, max_size=60) | st.lists(st.text(st.characters(), max_size=8))


@settings(max_examples=500)
@given(DELTAS, st.integers(1, 4))
def test_phrases_do_not_depend_on_the_deltas(deltas, min_words):
    text = "".join(deltas)
    assert phrases_of(deltas, min_words) == phrases_of(text, min_words) == phrases_of([text], min_words)


@settings(max_examples=300)
@given(DELTAS, st.integers(1, 4), st.randoms())
def test_early_cuts_lose_repeat_and_change_no_word(deltas, min_words, random):
    phraser, phrases = Phraser(min_words), []
    for delta in deltas:
        phrases += phraser.push(delta)
        if random.random() < 0.5 and (cut := phraser.cut_early()):
            assert len(cut.text.split()) >= min_words
            assert cut.following
            phrases.append(cut)
    assert words(phrases + phraser.flush()) == words(phrases_of(deltas))


@pytest.mark.parametrize("opening", ["5", "20", "1990", "3:30", "visit", "St.", "IV", "$5", "km", "-", "'"])
def test_nothing_holds_back_the_sentences_after_it(opening):
    for before, gap in product(string.ascii_letters + string.digits + ".,:;!?%)'", ["", " "]):
        text = f"You shoul{before}{gap}{opening} and go on. That is all. And"
        assert texts(Phraser().push(text))[-1:] == ["That is all."], text


@settings(max_examples=300)
@given(DELTAS)
def test_any_text_gives_well_formed_phrases(deltas):
    phrases = phrases_of(deltas)
    for phrase in phrases:
        assert all(regex.match(r"[\pL\pN]", word) for word in phrase.text.split(" "))
        assert not regex.search(r"[0-9*_`#]", phrase.text)
        assert len(phrase.text) <= 300
        assert len(phrase.written_ends) == len(phrase.text.split()) <= 35
    ends = [0, *(end for phrase in phrases for end in phrase.written_ends), len("".join(deltas))]
    assert ends == sorted(ends)


def test_a_poor_boundary_will_do_only_when_playback_would_underrun():
    phraser = Phraser()
    phraser.push("Of the sea")
    assert phraser.cut_early() is None
    phrase = phraser.cut_early(urgent=True)
    assert f"{phrase.text} {phrase.following}" == "Of the sea"
