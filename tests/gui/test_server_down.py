"""The window and the real assistant, with a chat model whose server stops and comes back."""

from contextlib import ExitStack, closing

import pytest

from tests.support import mimic
from tests.support.api import Api, says
from tests.support.devices import FakeSoundSystem
from tests.support.engines import HummingVoice
from voicedesk.app.assistant import Assistant
from voicedesk.config.settings import SettingsStore
from voicedesk.install.profiles import Choice
from voicedesk.models.loading import load
from voicedesk.tools.registry import ServerStatus, ToolServersListed


@pytest.fixture
def start(open_window, monkeypatch, tmp_path, recognizer):
    engines = mimic.install(monkeypatch, tmp_path, recognizer, HummingVoice())
    monkeypatch.setattr(
        "voicedesk.pipeline.pool.load",
        lambda model, *rest, **options: (
            load(model, *rest, **options) if model.is_remote else engines[model.id]
        ),
    )

    def start(api):
        choice = Choice("", "parakeet", f"{api.url}#only-model", "piper-ljspeech")
        user = open_window(lambda emit: Assistant(SettingsStore(), choice, emit))
        running.enter_context(closing(user.assistant))
        user.assistant.start(download=False)
        return user

    with FakeSoundSystem(), ExitStack() as running:
        yield start


def test_it_shows_in_the_header_and_retry_asks_the_question_again_once_it_is_back(start):
    with Api() as api:
        user = start(api)
        user.find("State: Ready")
    user.assistant.send("Why is the sky blue?")
    user.find("State: Server down")
    user.click("Retry")
    user.wait_until(lambda: user.sees("cannot be reached"))
    assert not user.find_all("Dismiss")
    with Api(port=api.port) as api:
        api.script.append(says("Air scatters blue light."))
        user.click("Retry")
        user.wait_until(
            lambda: (
                [each.toPlainText() for each in user.find_all("Reply")][-1:] == ["Air scatters blue light."]
            )
        )
    assert api.posts[0].json["messages"][-1]["content"] == "Why is the sky blue?"
    assert not user.find_all("Retry")


def test_one_that_is_down_at_the_start_shows_before_anything_is_asked(start):
    with Api() as api:
        pass
    assert start(api).find("State: Server down")


def test_retry_starts_a_tool_server_again(user):
    user.receive(ToolServersListed([ServerStatus("lights", [], "It has stopped.", False, "")]))
    assert user.sees("not running: lights")
    user.click("Retry")
    assert user.assistant.calls == ["connect"]
    user.receive(ToolServersListed([ServerStatus("lights", [], "", False, "")]))
    assert not user.find_all("Retry")
