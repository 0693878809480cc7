import re
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.clean_up import TUNED_ON, cases
from tests.test_docs import read
from voicedesk.config.schema import SettingsError, parse_value
from voicedesk.config.settings import Settings
from voicedesk.text.dictation import clean_up

VOCABULARY = """um uh, comma period Period. new line paragraph no wait, I mean scratch that. open close quote
unquote dash slash the a twenty five point oh hundred million dollars pounds percent at thirty PM May first to
quarter past dot com Monday Anna . , ? 3 1,000 $"""


def typed(*pieces, **settings):
    return clean_up(pieces, Settings(**settings))


def test_each_case_that_is_heard_without_fault_comes_out_as_intended():
    results = ((case, typed(case.spoken)) for case in cases(TUNED_ON))
    assert [(case.spoken, text) for case, text in results if not case.is_right_by_words(text)] == []


def test_the_manuals_examples():
    table = read("dictation.md").partition("| It types |\n|---|---|\n")[2].partition("\n\n")[0]
    examples = dict(re.findall(r"\| (.+) \| (.+) \|", table))
    assert len(examples) > 5
    assert {spoken: typed(spoken) for spoken in examples} == examples


@pytest.mark.parametrize(
    ("heard", "intended"),
    [
        ("Can you confirm the address question? Mark new paragraph", "Can you confirm the address?\n\n"),
        ("I have a question. Mark knows it.", "I have a question. Mark knows it."),
        ("Dear, misses Brown Common Newline, thanks.", "Dear Mrs. Brown,\nThanks"),
        ("Send it to John? No wait, I mean Mary.", "Send it to Mary."),
        ("Can we meet on Tuesday? No wait. I mean Friday.", "Can we meet on Friday?"),
        (
            "I was going to call. Um but the meeting ran late.",
            "I was going to call, but the meeting ran late.",
        ),
        ("Lunch is at twelve, forty five.", "Lunch is at 12:45."),
        ("Please email the director,", "Please email the director."),
        ("If it rains,", "If it rains,"),
        ("Dear Anna,", "Dear Anna,"),
        ("Twelve people came, of forty.", "Twelve people came, of 40."),
        ("It is for to day.", "It is for today."),
        ("Hello Annacommonu paragraph. Thanks for it.", "Hello Anna,\n\nThanks for it."),
        ("Give it to Lukeful stop.", "Give it to Luke."),
        ("It came to a graceful stop.", "It came to a graceful stop."),
        ("Please share it at four twenty.", "Please share it at 4:20."),
        ("Note to self-colon, cancel the gym.", "Note to self: cancel the gym."),
        ("It's a long hyphen-term plan.", "It's a long-term plan."),
        ("The err boiler is being replaced.", "The boiler is being replaced."),
        ("They sell for £12 each full stop.", "They sell for £12 each."),
        ("The bus gets in at eight o' five.", "The bus gets in at 8:05."),
        ("Pack a towel, a hat, comma, and a book.", "Pack a towel, a hat, and a book."),
        ("Is Jack no weight? I mean Harry coming.", "Is Harry coming?"),
        ("Will is free on Monday, no wait, Friday.", "Will is free on Friday."),
    ],
)
def test_the_recognisers_own_guesses_are_mended(heard, intended):
    assert typed(heard) == intended


@pytest.mark.parametrize(
    "heard",
    ["Er kommt um acht Uhr nach Hause.", "Er hat Hunger.", "Tenho um carro e um cão.", "Привет, как дела?"],
)
def test_other_languages_are_left_alone(heard):
    assert typed(heard) == heard


@pytest.mark.parametrize(
    ("pieces", "joined"),
    [
        (["We took the children.", "To the station."], "We took the children to the station."),
        (["Please send me the.", "Latest figures."], "Please send me the latest figures."),
        (["Please log in.", "Thanks."], "Please log in. Thanks."),
        (["It was late.", "We went home."], "It was late. We went home."),
    ],
)
def test_pieces_of_one_sentence_join(pieces, joined):
    assert typed(*pieces) == joined


def test_verbatim_changes_nothing():
    assert typed("Um, twenty dollars comma", "Please.", dictation_verbatim=True) == (
        "Um, twenty dollars comma Please."
    )


@pytest.mark.parametrize(
    "listed", ["sign off = Um,\\nten dollars", "\r\n- “Sign-off” -> Um,\\nten dollars \r\n"]
)
def test_a_replacement_is_typed_as_listed_and_only_for_whole_words(listed):
    listed = parse_value("dictation_replacements", listed)
    heard = "Design office. Sign off."
    assert typed(heard, dictation_replacements=listed) == "Design office. Um,\nten dollars."


def test_a_line_that_replaces_nothing_is_refused():
    with pytest.raises(SettingsError, match="lines such as"):
        parse_value("dictation_replacements", "my address")


@given(
    st.lists(st.lists(st.sampled_from(VOCABULARY.split()), min_size=1, max_size=12).map(" ".join), max_size=3)
)
def test_any_run_of_commands_gives_text_without_stray_spaces(pieces):
    assert not re.search(r"^ | $| \n|\n ", typed(*pieces))


@given(st.lists(st.text(string.ascii_lowercase, min_size=3, max_size=6).map("zq{}".format), min_size=1))
def test_words_that_no_rule_knows_are_kept_in_order(said):
    assert re.findall(r"zq\w+", typed("Um, I think that we need " + " ".join(said))) == said
