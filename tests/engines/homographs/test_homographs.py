import random

import pytest

from benchmarks.homographs_data import everyday, wikipedia
from voicedesk.engines.homographs import choose, first_in_doubt
from voicedesk.engines.homographs.readings import homographs


def accuracy(examples):
    right = [
        choice.reading == example.reading
        for example in examples
        for choice in choose(example.words)
        if choice.token == example.tokens[example.index]
    ]
    return sum(right) / len(examples)


def test_everyday_sentences_that_were_not_fitted_to_are_read_right():
    assert accuracy([*everyday("homographs.txt")]) > 0.95


def test_the_everyday_sentences_are_not_among_those_fitted_to():
    held_out, fitted = (
        {tuple(example.words) for example in everyday(name)}
        for name in ("homographs.txt", "homographs_fit.txt")
    )
    assert not held_out & fitted


def test_other_peoples_sentences_are_read_right(shared):
    if not (shared / "homographs").is_dir():
        pytest.skip("needs WikipediaHomographData in ../shared/data/homographs")
    assert accuracy([*wikipedia("eval")]) > 0.96


def test_forms_in_s_follow_from_the_word():
    assert [reading.british for reading in homographs()["uses"]] == ["j'u:sI#z", "j'u:zI#z"]
    assert [reading.british for reading in homographs()["leads"]] == ["l'i:dz"]


def test_a_word_is_in_doubt_only_while_few_have_followed():
    assert first_in_doubt([], ["I", "read", "the"]) == 1
    assert first_in_doubt([], ["I", "read", "the", "big", "old", "red", "dusty", "book"]) is None
    assert first_in_doubt(["I", "will"], ["read", "the"]) is None


def test_any_words_give_each_homograph_one_of_its_readings():
    rng = random.Random(0)
    others = ["the", "to", "-", ".", "", "n't", "İ", "語", "I'll", "?!", "not", "9"]
    for _ in range(200):
        words = [rng.choice(rng.choice([others, [*homographs()]])) for _ in range(rng.randrange(12))]
        choices = [*choose(words, finished=rng.random() < 0.5)]
        assert [choice.token.text for choice in choices] == [word for word in words if word in homographs()]
        assert all(choice.reading in homographs()[choice.token.text] for choice in choices)
