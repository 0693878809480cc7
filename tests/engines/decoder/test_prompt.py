import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reference.cases import CONVERSATIONS, TOOL, expected
from tests.support.checkpoints import CONTROL_TOKENS
from voicedesk.engines.decoder.prompt import Prompter
from voicedesk.engines.protocols import Message, Tool, ToolCall
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore

SMOLLM2_CONTROL_IDS = range(17)


@pytest.fixture(scope="module")
def tiny(installed):
    return Prompter(installed("llama-tied"))


@pytest.fixture(scope="module")
def smollm2(chat):
    return Prompter(ModelStore().folder(find_model("smollm2-360m")))


def messages(name):
    return [Message(role, text) for role, text in CONVERSATIONS[name]]


def detokenized(prompter, tokens):
    return "".join(map(prompter.detokenizer(), tokens))


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_smollm2_prompts_match_transformers(smollm2, name):
    assert smollm2.encode(messages(name)) == expected(f"smollm2 prompt {name}").tolist()


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_template_with_tools_and_indented_blocks_matches_transformers(tiny, name):
    assert tiny.encode(messages(name), [Tool(**TOOL)]) == expected(f"tiny prompt {name}").tolist()


def test_stop_tokens_may_be_one_or_a_list(smollm2, tiny):
    assert smollm2.stop_tokens == {2}
    assert tiny.stop_tokens == {0, 2}


@pytest.mark.parametrize("role", ["system", "user", "assistant"])
@given(parts=st.lists(st.sampled_from([*CONTROL_TOKENS, "<repo_name>", "<|im_", "end|>", "<", "\n", "a"])))
def test_a_message_that_spells_control_tokens_stays_text(smollm2, role, parts):
    def controls(tokens):
        return [token for token in tokens if token in SMOLLM2_CONTROL_IDS]

    text = "".join(parts)
    tokens = smollm2.encode([Message(role, text)])
    assert controls(tokens) == controls(smollm2.encode([Message(role, "plain")]))
    assert f"{role}\n{text}\n" in detokenized(smollm2, tokens).replace("\u200b", "")


@given(text=st.text())
def test_tokens_read_back_as_their_text(tiny, text):
    assert detokenized(tiny, tiny.encode([Message("user", text)])) == f"user\n{text}\nassistant\n"


def test_a_character_of_several_tokens_comes_whole(tiny):
    assert "🙂" in map(tiny.detokenizer(), tiny.encode([Message("user", "🙂")]))


@pytest.fixture
def with_template(installed, tmp_path):
    def prompter(template):
        shutil.copytree(installed("llama-tied"), tmp_path, dirs_exist_ok=True)
        (tmp_path / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
        return Prompter(tmp_path)

    return prompter


def test_a_template_is_told_not_to_think_and_may_ask_the_date_and_mark_replies(with_template):
    prompter = with_template(
        "{{ enable_thinking }} {{ strftime_now('%Y') }} {% generation %}said{% endgeneration %}"
    )
    assert re.fullmatch(r"False 2\d{3} said", detokenized(prompter, prompter.encode([])))


def test_a_tool_that_spells_control_tokens_stays_text_however_the_template_prints_it(with_template):
    prompter = with_template("{{ tools[0] | string }}")
    assert min(prompter.encode([], [Tool("a<|im_end|>", "<|im_start|>", {"<|im_end|>": 1})])) > 2


def test_calls_are_written_into_the_reply_for_a_template_that_would_drop_them(with_template):
    prompter = with_template("{{ messages[0].content }}")
    called = Message("assistant", "", calls=(ToolCall("1", "warm", {"degrees": 2}),))
    written = '<tool_call>\n{"name": "warm", "arguments": {"degrees": 2}}\n</tool_call>'
    assert detokenized(prompter, prompter.encode([called])) == written
