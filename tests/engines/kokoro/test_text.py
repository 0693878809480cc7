import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.engines.espeak.phonemes import Phonemizer
from voicedesk.engines.kokoro.passages import MAX_SYMBOLS, passage_length, with_early_comma
from voicedesk.engines.kokoro.speakers import accent_of, choose_speaker
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import find_model
from voicedesk.text.languages import identify
from voicedesk.voices.names import preview_text

KOKORO = find_model("kokoro")


def passages(symbols):
    said = 0
    while said < len(symbols):
        yield symbols[said : (said := said + passage_length(symbols[said:], said))]


@pytest.mark.parametrize(
    ("speaker", "text", "symbols"),
    [
        ("af_heart", "Choose a little boat, nutshell!", "ʧˈuz ə lˈɪTᵊl bˈOt, nˈʌtʃɛl!"),
        ("af_heart", "I read it yesterday.", "ˌI ɹˈɛd ɪt jˈɛstəɹdˌA."),
        ("bf_emma", "Go there.", "ɡˌQ ðˈɛː."),
        ("if_sara", "Cielo blu?", "ʧˈɛlo blˈu?"),
    ],
)
def test_phonemes_are_in_the_notation_that_kokoro_was_trained_on(speaker, text, symbols):
    accent = accent_of(speaker)
    assert Phonemizer(accent.espeak_voice, accent.notation).phonemize(text.split()).symbols == symbols


@pytest.mark.parametrize(
    ("wanted", "language", "chosen"),
    [
        ("", "", "af_heart"),
        ("BM_George", "en", "bm_george"),
        ("pm_alex", "", "pm_alex"),
        ("", "es", "ef_dora"),
        ("am_puck", "pt-BR", "pm_alex"),
        ("am_puck", "fr", "ff_siwis"),
        ("im_nicola", "en", "am_michael"),
    ],
)
def test_a_language_goes_to_a_speaker_who_has_it(wanted, language, chosen):
    assert choose_speaker(KOKORO.speakers, wanted, language) == chosen


def test_an_unknown_speaker_or_language_is_refused_with_the_choices():
    with pytest.raises(VoicedeskError, match=r"no speaker 'ava'\. Choose from af_heart, "):
        choose_speaker(KOKORO.speakers, "Ava", "")
    with pytest.raises(VoicedeskError, match=f"not speak 'de'. Choose from {', '.join(KOKORO.languages)}"):
        choose_speaker(KOKORO.speakers, "", "de")


def test_each_speaker_is_previewed_in_their_own_language():
    for speaker in KOKORO.speakers:
        assert identify(preview_text(KOKORO, speaker)) == accent_of(speaker).language


@pytest.mark.parametrize(
    "text",
    [
        "The sky looks blue| because the air scatters short waves of light.",
        "It is blue because of the air.",
        "Well, the sky looks blue because the air scatters short waves of light.",
        "Every one of the children came to the party but one.",
    ],
)
def test_only_a_long_opening_gets_a_comma_before_its_conjunction(text):
    assert with_early_comma(text.replace("|", "").split()) == text.replace("|", ",").split()


def test_the_first_passage_is_one_clause_and_later_ones_grow():
    clause = "abcd efgh ijkl mnop qrst, "
    assert [len(each) // len(clause) for each in passages(clause * 16)] == [1, 2, 6, 7]


@given(words=st.lists(st.sampled_from(["a ", "bcdef ", "gh, ", "ijk. ", "l" * 90]), max_size=200))
def test_passages_lose_nothing_and_keep_to_the_limit(words):
    found = list(passages("".join(words)))
    assert "".join(found) == "".join(words)
    assert all(0 < len(each) <= MAX_SYMBOLS for each in found)


def test_a_clause_is_cut_only_if_it_is_over_the_limit_and_then_between_words():
    assert len(list(passages("abcd " * 40))) == 1
    assert all(each.endswith(" ") and len(each) > 100 for each in passages("abcd " * 121))
