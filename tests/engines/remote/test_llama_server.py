"""Against llama.cpp's own server. LLAMA_SERVER names it, and LLAMA_MODEL a GGUF file of SmolLM2 1.7B."""

import os
import socket
import subprocess
from contextlib import suppress

import httpx2
import pytest

from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines.protocols import Message, Tool, ToolCall
from voicedesk.errors import VoicedeskError

KEY = "llama-key"
SYSTEM = Message("system", "Answer in one short sentence.")
CAPITAL = Message("user", "What is the capital of France?")
ESSAY = [Message("user", "Write a very long essay on the history of Rome.")]
# SmolLM2's own template has no tools, so the server gets one that shows calls in the form that Qwen uses.
TEMPLATE = """\
{%- if tools %}<|im_start|>system
You can call these functions:
{% for tool in tools %}{{ tool | tojson }}
{% endfor %}To call one, reply with only this:
<tool_call>
{"name": "function name", "arguments": {"argument": "value"}}
</tool_call><|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ 'user' if message.role == 'tool' else message.role }}
{% if message.role == 'tool' %}The function gave: {% endif %}{{ message.content or '' }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""

pytestmark = pytest.mark.skipif(
    not (os.environ.get("LLAMA_SERVER") and os.environ.get("LLAMA_MODEL")),
    reason="needs llama-server and a GGUF file, named by LLAMA_SERVER and LLAMA_MODEL",
)


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    (template := tmp_path_factory.mktemp("llama") / "template.jinja").write_text(TEMPLATE)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [os.environ["LLAMA_SERVER"], "--model", os.environ["LLAMA_MODEL"], "--port", str(port)]
    command += ["--api-key", KEY, "--ctx-size", "512", "--parallel", "1", "--threads", "1", "--temp", "0"]
    command += ["--no-warmup", "--jinja", "--chat-template-file", template]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        process.url = f"http://127.0.0.1:{port}"

        def is_ready():
            with suppress(httpx2.TransportError):
                return httpx2.get(f"{process.url}/health").is_success

        try:
            wait_until(is_ready, 3 * PATIENCE_S)
            yield process
        finally:
            process.kill()


@pytest.fixture
def chat(llama, remote, keyring):
    keyring.secrets[llama.url] = KEY
    return remote("llm", "#timeout=240", llama.url)


def reply(chat, messages, cancel=None):
    return filter(None, chat.reply(messages, seed=0, cancel=cancel or CancelToken()))


def test_it_streams_an_answer_from_its_only_model(chat):
    pieces = list(reply(chat, [SYSTEM, CAPITAL]))
    assert len(pieces) > 1
    assert "Paris" in "".join(pieces)


def test_it_requires_its_key(chat, keyring):
    keyring.secrets.clear()
    with pytest.raises(VoicedeskError, match="needs a key"):
        list(reply(chat, [CAPITAL]))


def test_cancelling_frees_it_before_it_has_written_all(chat, llama):
    pieces = reply(chat, ESSAY, cancel := CancelToken())
    next(pieces)
    cancel.cancel()
    with pytest.raises(Cancelled):
        list(pieces)

    def slot():
        return httpx2.get(
            f"{llama.url}/slots", headers={"Authorization": f"Bearer {KEY}"}, timeout=60
        ).json()[0]

    wait_until(lambda: not slot()["is_processing"], PATIENCE_S)
    assert slot()["next_token"][0]["n_decoded"] < 200


def test_a_conversation_longer_than_its_context_goes_on(chat):
    history = [Message(role, f"The number {n} is fine.") for n in range(40) for role in ("user", "assistant")]
    assert "Paris" in "".join(reply(chat, [SYSTEM, *history, CAPITAL]))


def test_it_calls_a_tool_and_reads_the_result(chat):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    chat = chat.with_tools([Tool("get_weather", "Gives the weather in a city.", schema)])

    def exchange(call, result):
        return [Message("assistant", "", calls=(call,)), Message("tool", result, calls=(call,))]

    asked = [  # so small a model needs an example
        Message("user", "Weather in Rome?"),
        *exchange(ToolCall("example00", "get_weather", {"city": "Rome"}), "25 degrees"),
        Message("assistant", "It is 25 degrees."),
        Message("user", "Weather in Oslo?"),
    ]
    pieces = list(reply(chat, asked))
    (call,) = [piece for piece in pieces if isinstance(piece, ToolCall)]
    assert (call.name, call.arguments) == ("get_weather", {"city": "Oslo"})
    assert "17" in "".join(reply(chat, [*asked, *exchange(call, "17 degrees")]))


def test_a_crash_in_mid_reply_gives_a_plain_message(chat, llama):
    pieces = reply(chat, ESSAY)
    next(pieces)
    llama.kill()
    with pytest.raises(VoicedeskError, match="closed the connection before it had finished"):
        list(pieces)
