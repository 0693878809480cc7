"""Each server here is the test's own. The answers have the shapes in the programs' source and manuals."""

import socket

import pytest

from tests.support.api import NEVER, Answer, Api, answers, refuses
from voicedesk.cancel import CancelToken
from voicedesk.config.addresses import parse_address
from voicedesk.engines.remote import discovery
from voicedesk.runtime.event_loop import result_of

LISTS = {"Ollama": "/api/tags", "LM Studio": "/api/v0/models", "llama.cpp": "/v1/models"}


def find(api, *programs):
    return result_of(discovery.find_servers(dict.fromkeys(programs, api.port)), CancelToken())


def models(api, program, listing):
    api.pages[LISTS[program]] = answers(listing)
    (server,) = find(api, program)
    return server.models


def test_ollamas_embedding_and_cloud_models_are_left_out(api):
    chats = {"capabilities": ["completion", "tools"]}
    listed = [
        {"name": "qwen3:4b", **chats},
        {"name": "qwen3-embedding:latest", "capabilities": ["embedding"]},
        {"name": "renamed:latest", "remote_host": "https://cloud.example", **chats},
        {"name": "large:120b-cloud"},
    ]
    assert models(api, "Ollama", {"models": listed}) == ("qwen3:4b",)
    assert not api.posts


def test_an_earlier_ollama_is_asked_about_each_model(api):
    api.script += [answers({"capabilities": [each]}) for each in ("embedding", "completion")]
    api.script.append(refuses(500, "damaged"))
    assert models(api, "Ollama", {"models": [{"name": each} for each in "abc"]}) == ("b",)
    assert [(each.path, each.json["model"]) for each in api.posts] == [("/api/show", each) for each in "abc"]


def test_lm_studios_embedding_models_are_left_out(api):
    listed = [{"id": kind, "type": kind} for kind in ("vlm", "llm", "embeddings")]
    assert models(api, "LM Studio", {"data": listed}) == ("llm", "vlm")


def test_llama_cpps_embedding_models_are_left_out(api):
    def entry(name, **more):
        return {"id": name, "owned_by": "llamacpp", **more}

    api.script += [refuses(501, "This server does not support embeddings"), refuses(400, "no input")]
    assert [models(api, "llama.cpp", {"data": [entry("m")]}) for _ in range(2)] == [("m",), ()]
    routed = [entry("chat", status={"args": ["-m"]}), entry("other", status={"args": ["--embeddings"]})]
    assert models(api, "llama.cpp", {"data": routed}) == ("chat",)


@pytest.mark.parametrize("name", ["hf.co/a/B:Q4_K_M", "a&timeout=1 #50%.gguf", "C:\\Modèles\\m.gguf"])
def test_a_models_name_survives_in_its_address(name):
    assert parse_address(discovery.FoundServer("", "http://127.0.0.1:1").address_of(name)).model == name


@pytest.mark.parametrize(
    "page",
    [
        Answer([b"<html>"]),
        answers([1]),
        answers({"models": [1], "data": [{"id": "m", "owned_by": "someone"}]}),
        refuses(404, "no such page"),
        NEVER,
    ],
)
def test_another_program_on_the_port_is_passed_over(api, page, monkeypatch):
    monkeypatch.setattr(discovery, "TIMEOUT_S", 0.2)
    api.pages = dict.fromkeys(LISTS.values(), page)
    assert find(api, *LISTS) == []
    assert not api.posts


def test_a_closed_port_is_passed_over():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert result_of(discovery.find_servers({"Ollama": closed.getsockname()[1]}), CancelToken()) == []


def test_no_key_is_sent_and_no_proxy_or_redirect_is_followed(api, keyring, monkeypatch):
    with Api() as other:
        for name, value in {"http_proxy": other.url, "no_proxy": "", "VOICEDESK_LLM_KEY": "key"}.items():
            monkeypatch.setenv(name, value)
        api.pages["/api/tags"] = Answer([], 307, {"Location": f"{other.url}/api/tags"})
        assert find(api, "Ollama") == []
        api.key = keyring.secrets[api.url] = "key"
        assert [each.status for each in find(api, "LM Studio")] == [401]
        assert not other.requests
    assert ["Authorization" in each.headers for each in api.requests] == [False, False]
