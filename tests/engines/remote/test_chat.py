import json
import socket
import ssl
import threading

import pytest
import trustme

from tests.support.api import DROP, NEVER, STALL, Answer, Api, answers, chunk, events, refuses, says
from tests.support.engines import PATIENCE_S
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.config.addresses import Address
from voicedesk.engines.common.tool_calls import INVALID_ARGUMENTS
from voicedesk.engines.common.truncation import Truncated
from voicedesk.engines.protocols import Message, Tool, ToolCall
from voicedesk.engines.remote import chat as remote_chat
from voicedesk.engines.remote import http
from voicedesk.errors import VoicedeskError

QUESTION = [Message("system", "Be brief."), Message("user", "Why?")]
TOOL = Tool("add", "Adds.", {"type": "object"})


def pieces(chat, messages=QUESTION, cancel=None):
    return filter(None, chat.reply(messages, seed=0, cancel=cancel or CancelToken()))


def answer(chat, messages=QUESTION):
    return "".join(pieces(chat, messages))


def failure(chat):
    with pytest.raises(VoicedeskError) as caught:
        answer(chat)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def turns(count, length=10):
    return [Message(role, f"{n}".ljust(length)) for n in range(count) for role in ("user", "assistant")]


def test_text_comes_while_the_server_is_still_writing(api, remote):
    resume = threading.Event()
    api.script.append(events(chunk(content="Très"), resume, b": ping\n\n", chunk("stop", content=" bien.")))
    reply = pieces(remote("llm", "#Big:4B"))
    assert next(reply) == "Très"
    resume.set()
    assert list(reply) == [" bien."]
    (request,) = api.requests
    assert request.path == "/v1/chat/completions"
    assert request.json == {
        "model": "Big:4B",
        "stream": True,
        "reasoning_effort": "none",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}],
    }


def test_loading_and_prefill_send_nothing(api, remote):
    list(remote("llm", "").prefill(QUESTION, CancelToken()))
    assert not api.requests


def test_a_server_that_cannot_stream_is_understood(api, remote):
    api.script.append(answers({"choices": [{"message": {"content": "Because."}, "finish_reason": "stop"}]}))
    assert answer(remote("llm")) == "Because."


def test_the_only_model_needs_no_name_and_one_of_several_does(api, remote):
    api.script += [says("Yes."), *[refuses(400, "model is required")] * 2]
    answer(remote("llm", ""))
    assert api.posts[0].json["model"] == "only-model"
    api.models = ["first", "second"]
    assert f"Name a model, as in {api.url}/v1#first." in failure(remote("llm", ""))


def test_calls_are_put_together_from_their_parts_and_sent_back_with_their_results(api, remote):
    def part(index, arguments, **more):
        return chunk(tool_calls=[{"index": index, "function": {"arguments": arguments, **more}}])

    parts = [part(0, "", name="add"), part(1, '{"a', name="add"), part(0, '{"a":'), part(0, " 1}")]
    api.script += [events(*parts, chunk("tool_calls")), says("One.")]
    chat = remote("llm").with_tools([TOOL])
    whole, cut = pieces(chat)
    assert (whole.name, whole.arguments) == ("add", {"a": 1})
    assert cut.arguments is INVALID_ARGUMENTS
    answer(chat, [*QUESTION, Message("assistant", "", calls=(whole,)), Message("tool", "1", calls=(whole,))])
    *_, made, result = api.posts[1].json["messages"]
    assert made["tool_calls"][0]["function"] == {"name": "add", "arguments": '{"a": 1}'}
    assert result == {"role": "tool", "content": "1", "tool_call_id": made["tool_calls"][0]["id"]}
    assert api.posts[1].json["tools"][0]["function"]["name"] == "add"


def test_no_call_comes_from_a_reply_that_broke_off(api, remote):
    api.script.append(events(chunk(tool_calls=[{"index": 0, "function": {"name": "add"}}])))
    got = []
    with pytest.raises(VoicedeskError, match="closed the connection"):
        got += pieces(remote("llm").with_tools([TOOL]))
    assert not any(isinstance(piece, ToolCall) for piece in got)


def test_a_model_that_takes_no_tools_is_asked_without_them_from_then_on(api, remote):
    api.script += [refuses(400, "library/gemma does not support tools"), says("One."), says("Two.")]
    chat = remote("llm")
    assert [answer(chat.with_tools([TOOL])) for _ in range(2)] == ["One.", "Two."]
    assert ["tools" in request.json for request in api.posts] == [True, False, False]


def test_old_turns_go_when_the_servers_context_is_full(api, remote):
    full = refuses(400, "the request exceeds the available context size")
    api.script += [full, says("Fits."), full]
    assert answer(remote("llm"), [QUESTION[0], *turns(5), QUESTION[1]]) == "Fits."
    kept = [message["content"].strip() for message in api.posts[1].json["messages"]]
    assert kept == ["Be brief.", "3", "3", "4", "4", "Why?"]
    assert "Shorten it" in failure(remote("llm"))


@pytest.mark.parametrize(
    "overflow",
    [
        events(b'event: error\ndata: {"error": {"message": "Context size has been exceeded."}}\n\n'),
        answers({"error": "The prompt is greater than the context length"}),
        events(b"data: [DONE]\n\n"),
        says(""),
    ],
)
def test_old_turns_also_go_when_an_overflow_has_the_status_200(api, remote, overflow):
    api.script += [overflow, says("Fits.")]
    assert answer(remote("llm"), [QUESTION[0], *turns(5), QUESTION[1]]) == "Fits."
    assert [len(request.json["messages"]) for request in api.posts] == [12, 6]


def test_an_empty_reply_stands_when_there_is_no_turn_to_leave_out(api, remote):
    api.script.append(says(""))
    assert answer(remote("llm")) == ""


def test_a_reply_that_has_begun_is_not_asked_for_again(api, remote):
    api.script.append(events(chunk(content="It"), b'data: {"error": "Context size has been exceeded"}\n\n'))
    with pytest.raises(VoicedeskError, match="Context size has been exceeded"):
        answer(remote("llm"), [*turns(5), QUESTION[1]])
    assert len(api.posts) == 1


def efforts(api):
    return [request.json.get("reasoning_effort") for request in api.posts]


def test_a_nearby_model_is_asked_not_to_think_unless_the_address_says_otherwise(api, remote, monkeypatch):
    api.script += [says("Yes.")] * 4
    for rest in ("#m", "#m&reasoning=low", "#m&reasoning=default"):
        answer(remote("llm", rest))
    monkeypatch.setattr(Address, "is_private_network", False)
    monkeypatch.setenv("no_proxy", "*")
    answer(remote("llm"))
    assert efforts(api) == ["none", "low", None, None]


@pytest.mark.parametrize(
    "refusal",
    [
        refuses(422, "Extra inputs are not permitted"),
        refuses(400, "Function tools with reasoning_effort are not supported"),
        refuses(500, "Unexpected reasoning effort none"),
    ],
)
def test_a_server_that_takes_no_reasoning_effort_is_asked_without_from_then_on(api, remote, refusal):
    api.script += [refusal, says("One."), says("Two."), refusal]
    chat = remote("llm")
    assert [answer(chat.with_tools([TOOL])) for _ in range(2)] == ["One.", "Two."]
    assert all("tools" in request.json for request in api.posts)
    assert "answered" in failure(remote("llm", "#m&reasoning=low"))
    assert efforts(api) == ["none", None, None, "low"]


def test_a_refusal_for_another_cause_does_not_let_the_model_think(api, remote):
    api.script += [refuses(400, "busy loading"), refuses(400, "busy loading"), says("Yes.")]
    chat = remote("llm")
    assert "busy loading" in failure(chat)
    answer(chat)
    assert efforts(api) == ["none", None, "none"]


def test_signed_reasoning_goes_back_whole_with_the_result_and_in_that_turn_only(api, remote):
    thought = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "id": "a", "data": "c2VhbGVk"}
    details = [
        thought | {"text": "I must"},
        thought | {"text": " add."},
        thought | {"signature": "s"},
        sealed,
    ]
    made = chunk("tool_calls", tool_calls=[{"index": 0, "id": "a", "function": {"name": "add"}}])
    api.script += [events(*(chunk(reasoning_details=[each]) for each in details), made), *[says("One.")] * 2]
    chat = remote("llm").with_tools([TOOL])
    (call,) = pieces(chat)
    turn = [*QUESTION, Message("assistant", "", calls=(call,)), Message("tool", "1", calls=(call,))]
    answer(chat, turn)
    answer(chat, [*turn, Message("assistant", "One."), QUESTION[1]])
    whole = thought | {"text": "I must add.", "signature": "s"}
    assert api.posts[1].json["messages"][2]["reasoning_details"] == [whole, sealed]
    assert b"reasoning_details" not in api.posts[2].body


@pytest.mark.parametrize("raw", ["No signature.", json.dumps({"error": {"message": "No signature."}})])
def test_the_cause_that_a_router_passes_on_is_shown(api, remote, raw):
    api.script += [
        answers({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}, 400)
    ] * 2
    assert "answered 400 (No signature)" in failure(remote("llm"))


def test_two_calls_with_one_index_are_told_apart_by_their_ids(api, remote):
    def part(id, **function):
        return chunk(tool_calls=[{"index": 0, "id": id, "function": function}])

    first, second = part("a", name="add", arguments='{"n": 1}'), part("b", name="add", arguments='{"n"')
    rest = part("b", name="add", arguments=": "), part("", arguments="2}")
    api.script.append(events(first, second, *rest, chunk("tool_calls")))
    made = list(pieces(remote("llm").with_tools([TOOL])))
    assert made == [ToolCall("a", "add", {"n": 1}), ToolCall("b", "add", {"n": 2})]


def test_trimming_keeps_the_system_prompt_and_the_newest_turns(remote):
    history = turns(50, length=100)
    assert remote("llm").trim([QUESTION[0], *history[:20]]) == [QUESTION[0], *history[:20]]
    system, *kept = remote("llm").trim([QUESTION[0], *history])
    assert (system, kept) == (QUESTION[0], history[-len(kept) :])
    assert 2 <= len(kept) <= 25


def test_a_long_conversation_that_was_reopened_is_not_sent_whole(api, remote):
    api.script.append(says("Yes."))
    answer(remote("llm"), [QUESTION[0], *turns(50, length=500), QUESTION[1]])
    system, *earlier, question = (message["content"] for message in api.posts[0].json["messages"])
    assert (system, earlier[-1].strip(), question) == ("Be brief.", "49", "Why?")
    assert len("".join(earlier)) <= remote_chat.MAX_HISTORY_CHARACTERS


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (NEVER, "did not answer within 0.5 seconds"),
        (events(chunk(content="It"), STALL), "stopped answering for 0.5 seconds"),
        (events(chunk(content="It"), DROP), "closed the connection"),
        (events(chunk(content="It")), "closed the connection"),
        (Answer([DROP], status=0), "closed the connection"),
        (events(b'data: {"error": {"message": "out of\\nmemory"}}\n\n'), "failed (out of memory)"),
        (events(b"data: [1]\n\n"), "does not answer as OpenAI's API does"),
        (Answer([b"<html>"]), "does not answer as OpenAI's API does"),
        (refuses(404, "model 'm' not found"), "answered 404 (model 'm' not found)"),
        (Answer([b"<html>"], 502), "answered 502. Try again"),
    ],
)
def test_a_failure_is_one_plain_line_and_the_next_reply_works(api, remote, fault, expected):
    api.script += [fault, says("Fine.")]
    is_silent = STALL in fault.parts
    message = failure(remote("llm", "#m&timeout=0.5" if is_silent else "#m"))
    assert message.startswith(f"The chat model at {api.url.removeprefix('http://')} {expected}")
    assert answer(remote("llm")) == "Fine."


def test_a_server_that_is_not_running_is_named(remote):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "cannot be reached" in failure(
            remote("llm", url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        )


def test_an_endless_reply_is_ended(api, remote, monkeypatch):
    monkeypatch.setattr(remote_chat, "MAX_REPLY_CHARACTERS", 10)
    monkeypatch.setattr(remote_chat, "MAX_WRITTEN_CHARACTERS", 50)
    api.script += [events(*[chunk(**{kind: "more "})] * 20, STALL) for kind in ("content", "reasoning")]
    assert answer(remote("llm")) == "more " * 2
    assert "without coming to an answer" in failure(remote("llm"))


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("length", [5_999, 6_000, 6_001, 70_000])
def test_a_reply_is_cut_only_if_it_passes_our_limit(api, remote, length, streams):
    text = "a" * length
    whole = answers({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})
    api.script.append(says(text[:5_000], text[5_000:6_000], text[6_000:]) if streams else whole)
    got = list(remote("llm").reply(QUESTION, seed=0, cancel=CancelToken()))
    assert "".join(got) == text[:6_000]
    assert isinstance(got[-1], Truncated) == (length > 6_000)


def test_no_call_comes_from_a_reply_that_reached_the_servers_limit(api, remote):
    api.script.append(events(chunk("length", tool_calls=[{"index": 0, "function": {"name": "add"}}])))
    assert not list(pieces(remote("llm").with_tools([TOOL])))


@pytest.mark.parametrize("silence", [NEVER, events(chunk(content="It"), STALL)])
def test_cancelling_closes_the_connection(api, remote, silence):
    api.script.append(silence)
    cancel = CancelToken()
    threading.Thread(target=lambda: api.stalled.wait(PATIENCE_S) and cancel.cancel()).start()
    with pytest.raises(Cancelled):
        list(pieces(remote("llm", "#m&timeout=600"), cancel=cancel))
    assert api.abandoned.wait(PATIENCE_S)


def test_the_key_comes_from_the_keyring_and_is_never_shown(api, remote, keyring):
    api.key, chat = "right-key", remote("llm")
    assert f"needs a key. Store one in Settings, or with `voicedesk key {api.url}`" in failure(chat)
    keyring.secrets[api.url] = "wrong-key"
    assert "refused the key" in failure(chat)
    keyring.secrets[api.url] = "right-key"
    in_stream = events(b'data: {"error": "right-key ran out"}\n\n')
    api.script += [refuses(402, "right-key has no credit"), in_stream, says("Yes.")]
    assert "(… has no credit)" in failure(chat)
    assert "(… ran out)" in failure(chat)
    assert answer(remote("llm")) == "Yes."


def test_a_locked_keyring_is_left_alone_unless_a_key_is_needed(api, remote, keyring, monkeypatch):
    keyring.locked = True
    api.script += [says("Yes."), says("Yes.")]
    assert answer(remote("llm")) == "Yes."
    api.key = "from-a-variable"
    assert "keyring" in failure(remote("llm"))
    monkeypatch.setenv("VOICEDESK_LLM_KEY", api.key)
    assert answer(remote("llm")) == "Yes."


def test_a_redirect_is_not_followed(api, remote):
    with Api() as other:
        api.script.append(Answer([], 307, {"Location": f"{other.url}/v1/chat/completions"}))
        assert f"redirects to {other.url}" in failure(remote("llm"))
        assert not other.requests


def test_only_a_distant_server_goes_through_the_proxy_and_never_with_a_key_in_the_clear(
    api, remote, keyring, monkeypatch
):
    with Api() as proxy:
        for name, value in {"http_proxy": proxy.url, "no_proxy": ""}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        api.script.append(says("Direct."))
        proxy.script.append(says("Proxied."))
        assert answer(remote("llm")) == "Direct."
        monkeypatch.setattr(Address, "is_private_network", False)
        assert answer(remote("llm")) == "Proxied."
        keyring.secrets[api.url] = "a-key"
        assert "unencrypted" in failure(remote("llm"))
        assert (len(api.requests), len(proxy.requests)) == (1, 1)


def test_a_certificate_must_be_trusted(remote, tmp_path, monkeypatch, request):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    request.addfinalizer(http._ssl_context.cache_clear)
    with Api(context) as api:
        api.script.append(says("Yes."))
        assert "certificate that is not trusted" in failure(remote("llm", url=api.url))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        http._ssl_context.cache_clear()
        assert answer(remote("llm", url=api.url)) == "Yes."
