"""What the window shows and asks about other programs."""

import pytest
from PySide6.QtWidgets import QApplication

from tests.support.api import Api, answers
from tests.support.keyrings import use_keyring
from voicedesk.app.model_events import ModelsLoaded
from voicedesk.conversation.tool_use.approvals import ApprovalEnded, ApprovalNeeded
from voicedesk.models.catalogue import find_model
from voicedesk.tools.registry import ServerStatus, ToolServersListed


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr("voicedesk.gui.models.choosing.missing", lambda *_, **__: [])
    with Api() as api:
        yield api


def loaded(**names):
    names = {"asr": "parakeet", "llm": "smollm2-360m", "tts": "piper-ljspeech"} | names
    return ModelsLoaded({role: find_model(name, role) for role, name in names.items()})


def use(user, address, key=""):
    user.find("Chat model: address").setText(address)
    user.find("Chat model: key").setText(key)
    user.click("Chat model: use the address")
    user.wait_until(user.find("Chat model: use the address").isEnabled)


def test_the_header_says_what_leaves_the_machine_for_as_long_as_it_does(user):
    user.receive(loaded(llm="http://localhost:11434"))
    assert not user.sees("Leaves this machine")
    user.receive(loaded(asr="http://desktop.local:8765", llm="https://example.com#m"))
    assert user.sees(
        "Leaves this machine: your speech to desktop.local:8765, the conversation to example.com"
    )
    user.receive(loaded(), ToolServersListed([ServerStatus("web", [], "", False, "example.org")]))
    assert user.sees("Leaves this machine: tool calls to example.org")
    user.receive(ToolServersListed([]))
    assert not user.sees("Leaves this machine")


def test_an_action_is_shown_in_full_and_answered_by_a_click_but_by_no_stray_key(user):
    focus = QApplication.focusWidget()
    user.receive(ApprovalNeeded("write page from book", {"text": "<b>Hi</b>"}))
    assert not user.find("Allow").isEnabled()
    assert user.find("What the tool would be given").toPlainText() == 'text: "<b>Hi</b>"'
    user.wait_until(user.find("Allow").isEnabled)
    assert QApplication.focusWidget() is focus
    user.click("Allow")
    user.click("Allow")
    user.click("Deny")
    assert user.assistant.calls == [("send", "Yes."), ("send", "No.")]
    user.receive(ApprovalEnded())
    assert not user.find_all("Allow")


def test_an_address_is_saved_once_it_answers_and_its_key_only_in_the_keyring(user, api, monkeypatch):
    keyring, settings = use_keyring(monkeypatch), user.assistant.settings
    api.key, api.models = "the-key", ["First", "Second"]
    user.click("Settings")
    use(user, "localhost:1")
    assert user.sees("starts with http://")
    use(user, api.url)
    assert user.sees("needs a key")
    use(user, api.url, "the-key")
    assert user.sees("Add one to the address: #First, #Second.")
    assert not settings.current.llm
    use(user, f"{api.url}#Second")
    assert settings.current.llm == f"{api.url}#Second"
    assert keyring.secrets == {api.url: "the-key"}
    assert "the-key" not in settings.path.read_text()
    user.click("Chat model: forget the key")
    user.wait_until(lambda: user.sees("The key is deleted."))
    user.click("Chat model: stop using it")
    assert (settings.current.llm, keyring.secrets) == ("", {})


def test_a_running_program_is_looked_for_on_a_click_and_its_model_picked(user, api, monkeypatch):
    def search():
        user.click("Find Ollama, LM Studio or llama.cpp")
        user.wait_until(user.find("Find Ollama, LM Studio or llama.cpp").isEnabled)

    keyring = use_keyring(monkeypatch)
    monkeypatch.setattr("voicedesk.engines.remote.discovery.USUAL_PORTS", {"Ollama": api.port})
    user.click("Settings")
    user.find("Chat model: address").setText("https://example.com")
    user.find("Chat model: key").setText("for another server")
    assert not api.requests
    search()
    assert user.sees("None of them answers on this machine.")
    api.pages["/api/tags"] = answers({"models": []})
    search()
    assert user.sees("Ollama is running, but has no chat model on this machine.")
    listed = [{"name": name, "capabilities": ["completion"]} for name in ("<b>a</b>", "qwen3:4b")]
    api.pages["/api/tags"] = answers({"models": listed})
    search()
    assert not user.assistant.settings.current.llm
    user.find("Chat models found").setCurrentIndex(1)
    user.click("Use the chat model that was found")
    user.wait_until(lambda: user.assistant.settings.current.llm == f"{api.url}#qwen3:4b")
    assert not keyring.secrets
