import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.omni import AFTER_SPEECH, BEGIN, CONTROLS, SYSTEM
from voicedesk.engines import omni
from voicedesk.engines.omni.prompt import SPEECH
from voicedesk.engines.protocols import Message, Tool

SECOND = np.zeros(16_000, np.float32)


@pytest.fixture(scope="module")
def prompter(replying_model):
    return omni.load(replying_model, {}).prompter


def spelt(prompter, messages, tools=()):
    pieces = (
        "~" if token == SPEECH else prompter.tokenizer.decode([token], skip_special_tokens=False)
        for token in prompter.encode(messages, tools)
    )
    return "".join(pieces)


def laid_out(*turns):
    closed = (f"<|start_header_id|>{role}<|end_header_id|>\n\n{text}<|eot_id|>" for role, text in turns)
    return f"<|begin_of_text|>{''.join(closed)}<|start_header_id|>assistant<|end_header_id|>\n\n"


def test_speech_of_any_length_takes_300_of_362_positions(prompter):
    for audio in (SECOND[:1], np.tile(SECOND, 30)):
        tokens = prompter.encode([Message("user", "Unseen.", audio)])
        assert (tokens.index(SPEECH), tokens.count(SPEECH), len(tokens)) == (45, 300, 362)


def test_only_the_last_turn_is_given_as_speech(prompter):
    messages = [
        Message("user", "One?", SECOND),
        Message("assistant", "Yes."),
        Message("user", "Two?", SECOND),
    ]
    assert spelt(prompter, messages) == laid_out(
        ("system", SYSTEM), ("user", "One?"), ("assistant", "Yes."), ("user", "~" * 300 + AFTER_SPEECH)
    )


@pytest.mark.parametrize("samples", [0, 480_001])
def test_speech_that_is_empty_or_would_be_cut_goes_by_its_transcript(prompter, samples):
    messages = [Message("user", "Why?", np.zeros(samples, np.float32))]
    assert spelt(prompter, messages) == laid_out(("system", SYSTEM), ("user", "Why?"))


def test_instructions_follow_the_trained_ones_and_tools_are_left_out(prompter):
    messages = [Message("system", "Be brief."), Message("user", " Why?\n")]
    assert spelt(prompter, messages, [Tool("warm", "Heats the room.", {})]) == laid_out(
        ("system", f"{SYSTEM} Be brief."), ("user", "Why?")
    )


@given(parts=st.lists(st.sampled_from([*CONTROLS, "<speech>", "<|eot_", "id|>", "\n", "a"])))
def test_text_cannot_spell_a_control_token_or_the_speech(prompter, parts):
    def controls(text):
        tokens = prompter.encode([Message(role, text) for role in ("system", "assistant", "user")])
        return [token for token in tokens + prompter.encode_reply(text) if token < len(CONTROLS)]

    assert controls("".join(parts)) == controls("plain")


def test_a_tokenizer_that_adds_its_own_beginning_adds_it_once(prompter, replying_model, tmp_path):
    path = shutil.copytree(replying_model, tmp_path / "later") / "tokenizer.json"
    single = [
        {"SpecialToken": {"id": CONTROLS[BEGIN], "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    adding = {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {CONTROLS[BEGIN]: {"id": CONTROLS[BEGIN], "ids": [BEGIN], "tokens": CONTROLS[:1]}},
    }
    path.write_text(json.dumps(json.loads(path.read_text()) | {"post_processor": adding}))
    messages = [Message("user", "", SECOND)]
    assert omni.load(path.parent, {}).prompter.encode(messages) == [BEGIN, *prompter.encode(messages)]
