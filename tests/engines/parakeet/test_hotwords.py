import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.config.settings import terms_in
from voicedesk.engines.parakeet.hotwords import Hotwords

PIECES = ["<unk>", "▁", "▁Zo", "▁zo", "t", "te", "ë", "ro", ".", "▁o"]


@pytest.fixture
def set_hotwords(recognizer):
    yield recognizer.set_hotwords
    recognizer.set_hotwords([])


def test_a_listed_name_is_written_as_it_is_listed(set_hotwords, hear, speak):
    speech = speak("Please ask Harrington about the voice desk, today.")
    assert "Harington" not in hear(speech)
    set_hotwords(["Harington", "voicedesk", "Rasmussen"])
    text = hear(speech)
    assert " Harington about the voicedesk" in text
    assert "Rasmussen" not in text


def test_a_term_that_only_starts_or_ends_a_word_changes_nothing(set_hotwords, hear, speak):
    speech = speak("The carpenter marked the table.")
    plain = hear(speech)
    set_hotwords(["Carp", "Enter", "Marketplace", "Tab"])
    assert hear(speech) == plain


def test_pieces_match_whatever_their_case_and_accents():
    hotwords = Hotwords(["ZOTÉRO"], PIECES)
    assert hotwords.after("").tolist() == [2, 3]
    assert hotwords.after("zot").tolist() == [6]
    assert hotwords.spellings == {"zotero": "ZOTÉRO"}


@given(st.text())
def test_every_step_stays_on_the_way_to_a_term(listed):
    hotwords = Hotwords(terms_in(f"zotero,{listed}"), PIECES)
    for start in hotwords.allowances:
        assert all(start + hotwords.letters[token] in hotwords.allowances for token in hotwords.after(start))


def test_a_list_may_be_typed_with_commas_or_lines():
    assert terms_in(" Ana  Lima,\r\nZigbee;;\n語音、x ") == ["Ana Lima", "Zigbee", "語音", "x"]
    assert terms_in('- Ana\t"Zigbee"\n2. “C-3PO”\n• 3.5 mm') == ["Ana", "Zigbee", "C-3PO", "3.5 mm"]
