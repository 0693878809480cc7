"""What loading models waits for, and what it leaves behind."""

# ruff: noqa: F401, F811  (the fixtures are the assistant's)

import gc
import threading
import weakref

from tests.app.test_assistant import events, hub, sound, start, store_stub
from tests.support.devices import wait_until
from tests.support.engines import ScriptedChat
from voicedesk.app.model_events import ModelsLoaded
from voicedesk.conversation.events import Phase


def test_it_is_ready_only_once_the_skills_can_check_a_request(start, store_stub, events, monkeypatch):
    asked, may_load = threading.Event(), threading.Event()

    def load_encoder(model, store):
        asked.set()
        may_load.wait(30)
        return store_stub.engines["minilm"]

    monkeypatch.setattr("voicedesk.skills.encoder.load", load_encoder)
    assistant = start(None)
    wait_until(asked.is_set)
    assert assistant.phase is Phase.LOADING
    may_load.set()
    events.wait_for_phase(Phase.IDLE)
    assert assistant.skills.classifier


def test_a_replaced_model_is_freed_even_if_it_was_held_while_it_was_unloaded(start, store_stub, events):
    store_stub.engines["smollm2-135m"] = ScriptedChat()
    assistant = start()
    old = store_stub.engines["smollm2-360m"]
    old.itself, freed = old, weakref.ref(old)  # a cycle, which only the garbage collector frees
    store_stub.engines["smollm2-360m"] = ScriptedChat()
    store_stub.ready.clear()
    assistant.change_settings(llm="smollm2-135m")
    wait_until(lambda: "smollm2-135m" in store_stub.loaded)
    del old
    store_stub.ready.set()
    events.wait_for(ModelsLoaded, 2)
    assert freed() is None
    assert gc.isenabled()
