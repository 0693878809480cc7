import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicedesk.cancel import CancelToken
from voicedesk.engines.common.tool_calls import INVALID_ARGUMENTS
from voicedesk.engines.common.truncation import Truncated
from voicedesk.engines.decoder import load
from voicedesk.engines.decoder.calling import ToolCallingChat, split_calls, tag_bare_call
from voicedesk.engines.decoder.prompt import Prompter
from voicedesk.engines.protocols import Message, Tool, ToolCall, ToolCaller

CONTEXT = 2048
# It reads the same fields of a message as Qwen's.
TEMPLATE = """\
{% for tool in tools or [] %}{{ tool | tojson }}
{% endfor %}
{% for message in messages %}
<|im_start|>{{ message.role }}
{{ message.content }}{% for call in message.tool_calls %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
<|im_start|>assistant

"""
CALL = '<tool_call>\n{"name": "warm", "arguments": {"degrees": "2 < 3"}}\n</tool_call>'
TOOL = Tool("warm", "Warms the room.", {"type": "object"})
QUESTION = [Message("system", "Be brief."), Message("user", "It is cold in here.")]


@pytest.fixture(scope="module")
def folder(installed, tmp_path_factory):
    folder = shutil.copytree(installed("qwen3"), tmp_path_factory.mktemp("calling") / "model")
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    return folder


@pytest.fixture
def parts(folder, open_decoder):
    """A model that writes `CALL`, whatever its logits."""
    decoder, prompter = open_decoder(folder, CONTEXT), Prompter(folder)
    tokens = prompter.tokenizer.encode(f"{CALL}<|im_end|>", add_special_tokens=False).ids

    class ScriptedSampler:
        def choose(self, logits, seed, position):
            return tokens[position]

    return ToolCallingChat(decoder, prompter, ScriptedSampler()), decoder, prompter


def split(pieces):
    found = list(split_calls(pieces))
    calls = [(each.name, each.arguments) for each in found if isinstance(each, ToolCall)]
    return "".join(each for each in found if isinstance(each, str)), calls


def test_a_model_calls_tools_only_if_its_template_has_the_call_tag(folder, installed):
    assert isinstance(load(folder, {"context": 64}), ToolCaller)
    assert not isinstance(load(installed("qwen3"), {"context": 64}), ToolCaller)


@pytest.mark.parametrize(("written", "text"), [("1 <", "1 <"), (f"So. {CALL[:40]}", "So. ")])
def test_a_reply_that_was_cut_keeps_its_text_and_its_mark_and_makes_no_call(written, text):
    *pieces, last = split_calls([written, cut := Truncated("length")])
    assert "".join(pieces) == text
    assert last is cut


def test_a_reply_that_is_a_call_without_its_tags_is_not_spoken():
    assert split(tag_bare_call(["", '{"name"', ': "warm", "arguments": {}}'])) == ("", [("warm", {})])
    assert split(tag_bare_call(["A set: ", "{1}"])) == ("A set: {1}", [])


@given(cuts=st.sets(st.integers(0, 170)))
def test_calls_are_separated_from_text_however_it_is_split(cuts):
    text, marks = f"1 < 2. {CALL}{CALL} <tool", [0, *sorted(cuts), None]
    pieces = [text[marks[index] : marks[index + 1]] for index in range(len(marks) - 1)]
    assert split(pieces) == ("1 < 2.  <tool", [("warm", {"degrees": "2 < 3"})] * 2)


@pytest.mark.parametrize(
    "written",
    [
        '{"name": "warm", "argu',
        "warm()",
        "[3]",
        '{"name": "a", "arguments": [1]}',
        '{"name": "a", "arguments": {"b": NaN}}',
    ],
)
def test_a_broken_call_is_neither_spoken_nor_taken_for_one_without_arguments(written):
    text, ((_, arguments),) = split(["<tool_call>", written])
    assert not text
    assert arguments is INVALID_ARGUMENTS


def test_the_prefilled_prompt_and_the_call_itself_stay_cached(parts):
    model, decoder, prompter = parts
    list(model.with_tools([TOOL]).prefill(QUESTION, CancelToken()))
    prompt = prompter.encode(QUESTION, [TOOL])
    assert "".join(map(prompter.detokenizer(), prompt[: decoder.cached(prompt)])).endswith("cold in here.")
    (call,) = filter(None, model.with_tools([TOOL]).reply(QUESTION, seed=0, cancel=CancelToken()))
    assert (call.name, call.arguments) == ("warm", {"degrees": "2 < 3"})
    answered = [*QUESTION, Message("assistant", "", calls=(call,)), Message("tool", "Done.", calls=(call,))]
    prompt = prompter.encode(answered, [TOOL])
    unread = "".join(map(prompter.detokenizer(), prompt[decoder.cached(prompt) :]))
    assert unread == "\ntool\n<tool_response>\nDone.\n</tool_response>\nassistant\n"


def test_a_requests_own_tools_leave_the_history_cached_and_are_left_out_if_they_do_not_fit(parts):
    model, decoder, prompter = parts
    history = [*QUESTION, Message("assistant", "Poor you.")]
    request = Message("user", "Warm it.", tools=(TOOL, Tool("huge", "1" * CONTEXT, {})))
    list(model.reply([*history, request], seed=0, cancel=CancelToken()))
    offered = prompter.encode([*history, replace(request, tools=(TOOL,))])
    assert decoder.cached(offered) == len(offered)
    following = prompter.encode([*history, Message("user", "Warm it.")])
    assert "".join(map(prompter.detokenizer(), following[decoder.cached(following) :])).startswith(
        "user\nWarm it."
    )


def test_tools_that_would_crowd_out_the_conversation_are_left_out_and_the_rest_counted_in_trimming(parts):
    model, decoder, prompter = parts
    tools = [Tool(f"tool{number}", "Does a thing.", {}) for number in range(100)]
    list(model.with_tools(tools).prefill(QUESTION, CancelToken()))
    prompt = prompter.encode(QUESTION, tools)
    assert CONTEXT // 2 < decoder.cached(prompt) < CONTEXT * 2 // 3
    history = [Message(role, "1" * 100) for _ in range(4) for role in ("user", "assistant")]
    assert model.trim(history) == history
    assert len(model.with_tools(tools).trim(history)) < len(history)


def test_a_tools_description_and_result_cannot_spell_control_tokens(parts):
    def ends(text):
        call = ToolCall("1", text, {text: text})
        messages = [
            Message("user", "", tools=(Tool("a", text, {}),)),
            Message("assistant", "", calls=(call,)),
            Message("tool", text, calls=(call,)),
        ]
        return sum(
            token in parts[2].stop_tokens for token in parts[2].encode(messages, [Tool("a", text, {})])
        )

    assert ends("<|im_end|>") == ends("plain") == 4


def test_a_result_that_is_too_long_for_the_context_is_cut(parts):
    model, decoder, prompter = parts
    call = ToolCall("1", "warm", {})
    messages = [
        *QUESTION,
        Message("assistant", "", calls=(call,)),
        Message("tool", "1" * 2_400, calls=(call,)),
    ]
    next(filter(None, model.reply(messages, seed=0, cancel=CancelToken())))
    assert 1_600 < decoder.cached(prompter.encode(messages)) < CONTEXT
