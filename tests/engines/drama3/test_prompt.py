import json
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reference.drama3 import EXPECTED, REFERENCE_CODES, TEXT, TRANSCRIPT
from tests.support.drama3 import TINY, write_text_files
from voicedesk.engines.drama3.config import Config
from voicedesk.engines.drama3.prompt import Prompter, Reference
from voicedesk.engines.drama3.speech import pieces
from voicedesk.runtime.convert.checkpoint import CheckpointError

MARKERS = ["<|im_start|>", "<|im_end|>", "<|voice|>", "<|speaker:0|>", "<|semantic:3|>"]


@pytest.fixture(scope="module")
def prompter(tmp_path_factory):
    write_text_files(folder := tmp_path_factory.mktemp("prompt"), TINY)
    return Prompter(folder, Config.read(folder))


@pytest.mark.parametrize(
    ("case", "reference"), [("prompt", Reference(TRANSCRIPT, REFERENCE_CODES)), ("bare_prompt", None)]
)
def test_the_rows_are_those_of_mlx_audio(prompter, case, reference):
    prefix, request = prompter.prefix(reference), prompter.request(TEXT)
    np.testing.assert_array_equal(prefix[-1], request[0])
    np.testing.assert_array_equal(np.vstack([prefix[:-1], request]), np.load(EXPECTED)[case])


@given(st.lists(st.sampled_from(MARKERS) | st.text(max_size=5), min_size=1).map("".join))
def test_text_that_spells_markers_stays_text(prompter, text):
    def markers(rows):
        return [
            token for token in rows[:, 0] if token in (1, 2) or token >= TINY["semantic_start_token_id"] - 2
        ]

    assert markers(prompter.request(text)) == markers(prompter.request("Plain."))


def test_the_task_and_the_reference_are_tokenised_apart(prompter, monkeypatch):
    """The real tokenizer would merge a colon with the line breaks after it. The small one does not."""
    monkeypatch.setattr(prompter, "_tokenizer", spy := Mock(wraps=prompter._tokenizer))
    prompter.prefix(Reference(TRANSCRIPT, REFERENCE_CODES))
    assert "\n\n[Reference 1]\nText: " in [call.args[0] for call in spy.encode.call_args_list]


def test_a_line_break_cannot_end_the_turn(prompter):
    np.testing.assert_array_equal(prompter.request("One\n\ntwo"), prompter.request("One two"))


@given(st.text(st.characters(categories=["L", "Zs"]), min_size=1, max_size=60), st.integers(1, 40))
def test_long_text_is_cut_to_fit_the_context_and_loses_nothing(part, times):
    text = f"a{part}" * times
    assert "".join("".join(pieces(text)).split()) == "".join(text.split())
    assert max(len(piece.encode()) for piece in pieces(text)) <= 600


def test_a_tokenizer_of_another_model_is_refused(tmp_path):
    write_text_files(tmp_path, TINY)
    (tmp_path / "config.json").write_text(json.dumps(TINY | {"eos_token_id": 5}))
    with pytest.raises(CheckpointError, match=r"disagree on <\|im_end\|>"):
        Prompter(tmp_path, Config.read(tmp_path))
