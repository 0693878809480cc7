"""The assistant, with the real engines already loaded, and a hub that never finishes a download."""

import threading
from contextlib import ExitStack, closing

import pytest

from tests.support.devices import FakeSoundSystem, wait_until
from tests.support.engines import Events, HummingVoice, ScriptedChat, still
from tests.support.hub import Fault, Hub
from tests.support.machines import GPU, card, pretend
from voicedesk.app.assistant import Assistant, DevicesListed, Level
from voicedesk.app.model_events import (
    CHOSEN,
    BetterModelsFound,
    ModelsLoaded,
    ModelsUnloaded,
    QueueChanged,
    SetupNeeded,
)
from voicedesk.config.settings import Settings, SettingsError, SettingsStore
from voicedesk.conversation.events import Phase, Returned, TurnEnded
from voicedesk.errors import VoicedeskError
from voicedesk.events import Notice
from voicedesk.hardware.results import Trial
from voicedesk.hardware.trials import Trials
from voicedesk.install import installer
from voicedesk.install.profiles import Choice
from voicedesk.models.catalogue import find_model
from voicedesk.models.store import ModelStore
from voicedesk.pipeline import pool
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.ort import providers

LIGHT = {"asr": "parakeet", "llm": "smollm2-360m", "tts": "piper-ljspeech"}


class StoreStub:
    """Stands in for the disk. A model is installed if it has an engine here."""

    def __init__(self, recognizer):
        self.engines = {
            "parakeet": recognizer,
            "smollm2-360m": ScriptedChat(),
            "piper-ljspeech": HummingVoice(),
        }
        self.loaded = []
        self.ready = threading.Event()
        self.ready.set()

    def load(self, model, store, backend):
        self.loaded.append(model.id)
        self.ready.wait()
        if isinstance(engine := self.engines[model.id], Exception):
            raise engine
        return engine


@pytest.fixture
def store_stub(recognizer, encoder, monkeypatch, tmp_path):
    store_stub = StoreStub(recognizer)
    store_stub.engines["minilm"] = encoder
    monkeypatch.setattr("voicedesk.skills.encoder.load", lambda model, store: encoder)
    monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "models"))
    monkeypatch.setattr(ModelStore, "is_installed", lambda store, model: model.id in store_stub.engines)
    monkeypatch.setattr(pool, "load", store_stub.load)
    pretend(ModelStore(), monkeypatch, 32)
    return store_stub


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with Hub() as hub:
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
        yield hub


@pytest.fixture
def sound():
    with FakeSoundSystem() as system:
        yield system


@pytest.fixture
def events():
    return Events()


@pytest.fixture
def start(store_stub, hub, sound, events):
    def start(until=ModelsLoaded, **choice):
        assistant = running.enter_context(
            closing(Assistant(SettingsStore(), Choice(**choice), events.append))
        )
        running.callback(store_stub.ready.set)
        assistant.start(download=False)
        if until:
            events.wait_for(until)
        if until is ModelsLoaded:
            events.wait_for_phase(Phase.IDLE)
        return assistant

    with ExitStack() as running:
        yield start


def ids(loaded):
    return {role: model.id for role, model in loaded.models.items()}


def answers(assistant, events):
    events.wait_for_phase(Phase.IDLE)
    return events.after(lambda: assistant.send("Hello")).remembered == "You said Hello"


def test_installed_models_are_loaded_without_a_question_or_a_request(start, events, hub):
    assistant = start()
    assert ids(events.of(ModelsLoaded)[0]) == LIGHT
    assert answers(assistant, events)
    assert events.of(SetupNeeded) == hub.requests == []


def test_an_install_is_offered_better_models_and_keeps_its_own_if_it_cancels_them(start, events, hub):
    hub.always = Fault(silent=True)
    assistant = start()
    offer = events.wait_for(BetterModelsFound).offer
    assert ([model.id for model in offer.models], hub.requests) == (["qwen3-4b", "kokoro"], [])
    assistant.choose_profile(offer.profile.id)
    wait_until(hub.stalled.is_set)
    assert answers(assistant, events)
    assistant.models.cancel_download()
    assert ids(events.wait_for(ModelsLoaded, 2)) == LIGHT
    assert (SettingsStore().current, assistant.models.queue.tasks) == (Settings(), ())


def test_an_install_without_the_encoder_asks_for_it_once_and_works_while_it_cannot_be_had(
    start, store_stub, events, hub
):
    del store_stub.engines["minilm"]
    hub.always = Fault(status=403)
    assistant = start()
    wait_until(lambda: events.errors)
    assert events.after(lambda: assistant.send("Set a timer for 5 minutes")).skill == "timers"
    assert events.after(lambda: assistant.send("My son swallowed a battery")).skill == "safety"
    (error,) = events.errors
    assert "MiniLM" in error


def test_first_run_offers_profiles_and_offers_them_again_after_a_cancelled_download(
    start, store_stub, events, hub
):
    del store_stub.engines["smollm2-360m"]
    hub.always = Fault(silent=True)
    assistant = start(SetupNeeded)
    (needed,) = events.of(SetupNeeded)
    assert [offer.profile.id for offer in needed.offers][:3] == ["tiny", "light", "auto"]
    assert 0 < needed.offers[1].wait_s < needed.offers[2].wait_s
    assert needed.missing == [find_model("qwen3-4b"), find_model("smollm2-360m")]
    assert hub.requests == []
    assistant.choose_profile("light")
    assert SettingsStore().current.profile == "light"
    wait_until(hub.stalled.is_set)
    assistant.models.cancel_download()
    assert events.wait_for(SetupNeeded, 2) == needed
    assert SettingsStore().current.profile == ""
    assert (assistant.phase, events.errors) == (Phase.LOADING, [])


def test_a_failed_first_download_is_explained_and_can_be_tried_again(start, store_stub, events):
    voice = store_stub.engines.pop("piper-ljspeech")
    assistant = start(SetupNeeded)
    assistant.choose_profile("light")
    events.wait_for_phase(Phase.ERROR)
    (error,) = events.errors
    assert find_model("piper-ljspeech").name in error
    store_stub.engines["piper-ljspeech"] = voice
    assistant.start(download=True)
    assert answers(assistant, events)


def test_a_profile_that_cannot_be_saved_still_holds(start, store_stub, events, home):
    voice = store_stub.engines.pop("piper-ljspeech")
    assistant = start(SetupNeeded)
    (home / "settings.toml").mkdir(parents=True)
    store_stub.engines["piper-ljspeech"] = voice
    assistant.choose_profile("light")
    assert "settings.toml" in events.wait_for(Notice).text
    assert answers(assistant, events)


def test_changing_one_model_loads_only_that_and_keeps_the_conversation(start, store_stub, events):
    store_stub.engines["smollm2-135m"] = other = ScriptedChat()
    assistant = start()
    assert answers(assistant, events)
    assistant.change_settings(llm="smollm2-135m")
    assert ids(events.wait_for(ModelsLoaded, 2)) == LIGHT | {"llm": "smollm2-135m"}
    assert sorted(store_stub.loaded) == sorted([*LIGHT.values(), "smollm2-135m"])
    assert answers(assistant, events)
    assert other.history == ["Hello", "You said Hello"]


def test_a_model_that_stays_loaded_is_only_ever_run_by_the_worker(start, store_stub, events):
    threads = set()

    def prefill(messages, cancel):
        threads.add(threading.current_thread().name)
        yield

    store_stub.engines["smollm2-360m"].prefill = prefill
    store_stub.engines["piper-john"] = HummingVoice()
    start().change_settings(tts="piper-john")
    events.wait_for(ModelsLoaded, 2)
    assert threads == {"inference"}


@pytest.mark.parametrize("ending", ["cancelled", "refused"])
def test_a_download_that_comes_to_nothing_leaves_the_old_models_and_choice(start, events, hub, ending):
    hub.always = Fault(silent=True) if ending == "cancelled" else Fault(status=403)
    assistant = start()
    assistant.change_settings(tts="piper-john")
    wait_until(lambda: hub.requests)
    assert answers(assistant, events)
    if ending == "cancelled":
        assistant.models.cancel_download()
    assert ids(events.wait_for(ModelsLoaded, 2)) == LIGHT
    assert assistant.choice.tts == SettingsStore().current.tts == ""
    assert len(events.errors) == (ending == "refused")
    assert answers(assistant, events)


def test_a_choice_made_while_another_loads_is_taken_back_whole_if_it_fails(start, store_stub, events):
    store_stub.engines["piper-john"] = HummingVoice(work_s=0.1)
    assistant = start()
    assistant.change_settings(tts="piper-john")
    wait_until(lambda: store_stub.engines["piper-john"].given)
    assistant.change_settings(llm="smollm2-135m")
    assert ids(events.wait_for(ModelsLoaded, 3)) == LIGHT | {"tts": "piper-john"}
    saved = SettingsStore().current
    assert (saved.llm, saved.tts) == (assistant.choice.llm, assistant.choice.tts) == ("", "piper-john")


def test_cancelling_a_download_never_takes_back_a_later_choice(start, store_stub, events, hub):
    hub.always = Fault(silent=True)
    store_stub.engines["piper-kristin"] = HummingVoice()
    assistant, busy = start(), threading.Event()
    assistant.change_settings(tts="piper-john")
    wait_until(hub.stalled.is_set)
    assistant.models.submit(busy.wait)
    assistant.models.cancel_download()
    assistant.change_settings(tts="piper-kristin")
    busy.set()
    assert ids(events.wait_for(ModelsLoaded, 2))["tts"] == SettingsStore().current.tts == "piper-kristin"


def test_a_model_that_cannot_be_loaded_is_an_error_until_another_is_chosen(start, store_stub, events):
    store_stub.engines["piper-john"] = VoicedeskError("Cannot load it.")
    assistant = start(Notice, tts="piper-john")
    events.wait_for_phase(Phase.ERROR)
    assert events.errors == ["Cannot load it."]
    assistant.send("Why is the sky blue?")
    assert events.wait_for(Returned).text == "Why is the sky blue?"
    assistant.change_settings(tts="piper-ljspeech")
    assert answers(assistant, events)


def test_closing_while_loading_announces_nothing_and_leaves_no_thread(start, store_stub, events):
    before = set(threading.enumerate())
    store_stub.ready.clear()
    assistant = start(None)
    wait_until(lambda: store_stub.loaded)
    closer = threading.Thread(target=assistant.close)
    closer.start()
    wait_until(lambda: "conversation" not in {thread.name for thread in set(threading.enumerate()) - before})
    store_stub.ready.set()
    wait_until(lambda: set(threading.enumerate()) <= before)
    assert events.of(ModelsLoaded | Notice) == []


def test_closing_does_not_wait_for_a_download(start, hub):
    hub.always = Fault(silent=True)
    assistant = start()
    assistant.change_settings(tts="piper-john")
    wait_until(hub.stalled.is_set)
    closer = threading.Thread(target=assistant.close)
    closer.start()
    wait_until(lambda: not closer.is_alive())


def test_settings_apply_at_once_and_a_bad_one_changes_nothing(start, store_stub, events):
    assistant = start()
    assistant.change_settings(system_prompt="Be brief.", speaking_rate=1.5)
    with pytest.raises(SettingsError, match="speaking_rate"):
        assistant.change_settings(system_prompt="Be long.", speaking_rate=9)
    assert answers(assistant, events)
    assert store_stub.engines["smollm2-360m"].asked[-1][0].text == "Be brief."
    assert store_stub.engines["piper-ljspeech"].voice_options[-1].rate == 1.5
    assert sorted(store_stub.loaded) == sorted(LIGHT.values())


def test_an_unknown_name_in_the_settings_is_reported_by_its_key_and_the_rest_is_kept(
    start, store_stub, events, home
):
    store_stub.engines["piper-john"] = HummingVoice()
    home.mkdir()
    (home / "settings.toml").write_text('profile = "ligth"\nllm = "parakeet"\ntts = "piper-john"\n')
    start()
    profile, llm = (notice.text for notice in events.of(Notice))
    assert profile.startswith("settings.toml: profile is ignored. There is no profile called 'ligth'.")
    assert llm.startswith("settings.toml: llm is ignored.")
    assert ids(events.of(ModelsLoaded)[0]) == LIGHT | {"tts": "piper-john"}


def test_the_microphone_is_open_only_while_the_window_is_active_or_it_is_tested(start, sound, events):
    assistant, microphone = start(), sound.microphone
    assert still(lambda: not microphone.times_opened)
    for switch in (assistant.set_active, assistant.test_microphone):
        switch(True)
        wait_until(lambda: microphone.is_open)
        events.wait_for(Level)
        switch(False)
        wait_until(lambda: not microphone.is_open)
    assistant.change_settings(microphone_standby=False)
    assistant.set_active(True)
    assert still(lambda: microphone.times_opened == 2)


def test_the_speaker_opens_while_the_user_talks_from_another_program(start, sound, events):
    assistant = start()
    assert still(lambda: not sound.speaker.is_open)
    assistant.press()
    wait_until(lambda: sound.speaker.is_open)
    assert events.after(assistant.release).heard == ""
    wait_until(lambda: not sound.speaker.is_open)


def test_devices_can_be_listed_and_tested_before_there_are_models(start, store_stub, sound, events):
    store_stub.engines.clear()
    assistant = start(SetupNeeded)
    assistant.list_devices()
    listed = events.wait_for(DevicesListed)
    assert [device.name for device in listed.microphones + listed.speakers] == [
        "Test microphone",
        "Test speaker",
    ]
    assistant.test_speaker()
    wait_until(lambda: sound.speaker.played.max(initial=0) > 0.01)


@pytest.fixture
def gpu(store_stub, monkeypatch):
    """A backend that has passed its trials, on which the chat model fails at its second question."""
    backend = GPU
    pretend(ModelStore(), monkeypatch, 32, gpu=card(24))
    on_gpu = ScriptedChat("Warming up", "Fine", [BackendError(backend, "the device was lost")])
    monkeypatch.setattr(
        Trials,
        "_run",
        lambda trials, model, *_: Trial(ms=1 if model and model.role == "llm" else 9, cpu_ms=9),
    )
    monkeypatch.setattr(
        pool,
        "load",
        lambda model, store, where: on_gpu if where == backend else store_stub.load(model, store, where),
    )


def backends_in_use(events):
    return [place.backend.id for place in events.of(ModelsLoaded)[-1].placements.values()]


def test_a_backend_that_fails_in_mid_turn_gives_way_to_the_cpu_which_answers(gpu, start, store_stub, events):
    assistant = start()
    assert backends_in_use(events) == ["cpu", "gpu", "cpu"]
    events.after(lambda: assistant.send("How are you?"))
    assistant.send("Hello")
    assert events.wait_for(TurnEnded, 3).remembered == "You said Hello"
    assert store_stub.engines["smollm2-360m"].history == ["How are you?", "Fine"]
    assert backends_in_use(events) == ["cpu"] * 3
    assert any(
        "Moving to another backend" in notice.text and "device was lost" in notice.text
        for notice in events.of(Notice)
    )


def test_each_stage_can_be_moved_and_the_choice_is_saved(gpu, start, store_stub, events):
    start().change_settings(llm_backend="cpu")
    events.wait_for(ModelsLoaded, 2)
    assert backends_in_use(events) == ["cpu"] * 3
    assert store_stub.loaded.count("parakeet") == 1
    assert SettingsStore().current.llm_backend == "cpu"


@pytest.mark.parametrize(("card_gib", "unloads"), [(24, False), (4, True)])
def test_a_trial_gets_the_gpu_to_itself_if_it_must_and_the_old_models_return(
    start, store_stub, events, monkeypatch, card_gib, unloads
):
    def run(trials, model, *_):
        if model.id == "smollm2-1.7b":
            seen.append((assistant.phase, bool(assistant.models._switcher._pool.loaded)))
        return Trial(ms=1, cpu_ms=9)

    pretend(ModelStore(), monkeypatch, 32, gpu=card(card_gib))
    monkeypatch.setattr(providers, "describe_device", lambda backend: "")
    monkeypatch.setattr(Trials, "_run", run)
    assistant, seen = start(), []
    store_stub.engines["smollm2-1.7b"] = VoicedeskError("It is damaged.")
    assistant.change_settings(llm="smollm2-1.7b")
    assert ids(events.wait_for(ModelsLoaded, 2)) == LIGHT
    assert seen == [(Phase.LOADING, False) if unloads else (Phase.IDLE, True)]
    assert answers(assistant, events)


def test_unloaded_models_come_back_for_the_next_turn_even_during_a_download(start, store_stub, events, hub):
    hub.always = Fault(silent=True)
    assistant = start()
    assistant.model_tasks.install(find_model("piper-john"))
    wait_until(hub.stalled.is_set)
    assistant.models.unload()
    events.wait_for(ModelsUnloaded)
    assert not assistant.models.pipeline
    assert answers(assistant, events)
    assert sorted(store_stub.loaded) == sorted(2 * [*LIGHT.values()])


class TestMovingUp:
    @pytest.fixture
    def arrived(self, store_stub, recognizer, monkeypatch):
        """Only the encoder is installed. Small models arrive at once, and Parakeet when this is set."""
        coming, arrived = store_stub.engines | {"whisper-base": recognizer}, threading.Event()
        store_stub.engines = {"minilm": coming["minilm"]}

        def install(model, store, on_progress, on_notice, cancel, check):
            while model.id == "parakeet" and not arrived.is_set():
                cancel.sleep(0.01)
            store_stub.engines[model.id] = coming[model.id]

        monkeypatch.setattr(installer, "install", install)
        return arrived

    @pytest.fixture
    def assistant(self, arrived, start, events):
        assistant = start(SetupNeeded, profile="light")
        assistant.start(download=True)
        assert ids(events.wait_for(ModelsLoaded)) == LIGHT | {"asr": "whisper-base"}
        assert answers(assistant, events)
        return assistant

    def test_it_talks_on_the_small_models_and_moves_up_between_turns(
        self, assistant, arrived, store_stub, events
    ):
        assistant.press()
        events.wait_for_phase(Phase.LISTENING)
        arrived.set()
        wait_until(lambda: not assistant.models.queue.tasks)
        assert still(lambda: assistant.phase == Phase.LISTENING)
        assistant.stop()
        assert ids(events.wait_for(ModelsLoaded, 2)) == LIGHT
        assert answers(assistant, events)
        assert store_stub.engines["smollm2-360m"].history == ["Hello", "You said Hello"]

    def test_a_pause_lasts_through_a_change_of_voice(self, assistant, arrived, store_stub, events):
        assistant.models.queue.pause(CHOSEN)
        store_stub.engines["piper-john"] = HummingVoice()
        assistant.change_settings(tts="piper-john")
        assert ids(events.wait_for(ModelsLoaded, 2)) == LIGHT | {"asr": "whisper-base", "tts": "piper-john"}
        wait_until(lambda: [task.state for task in assistant.models.queue.tasks] == ["paused"])
        arrived.set()
        assistant.models.queue.resume(CHOSEN)
        assert ids(events.wait_for(ModelsLoaded, 3)) == LIGHT | {"tts": "piper-john"}

    def test_the_next_start_talks_at_once_and_offers_to_go_on(self, assistant, start, events):
        assistant.close()
        events.clear()
        again = start(profile="light")
        (task,) = events.wait_for(QueueChanged).tasks
        assert (task.state, task.models) == ("paused", (find_model("parakeet"),))
        assert answers(again, events)

    def test_cancelling_keeps_the_small_models_for_good(self, assistant, start, events):
        assistant.models.cancel_download()
        assert answers(assistant, events)
        assistant.close()
        events.clear()
        start(profile="light")
        assert ids(events.of(ModelsLoaded)[0])["asr"] == "whisper-base"
        assert events.of(QueueChanged | SetupNeeded) == []
