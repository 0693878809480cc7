"""The application's parts put together: settings, devices, models, services and a conversation."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from voicedesk.app.dictation import Dictation
from voicedesk.app.entry_service import EntryService
from voicedesk.app.file_service import FileService
from voicedesk.app.hands_free import HandsFree
from voicedesk.app.history_service import HistoryService
from voicedesk.app.model_events import CHOSEN, ModelsLoaded, ModelsSuspended
from voicedesk.app.model_manager import ModelManager
from voicedesk.app.model_tasks import ModelTasks
from voicedesk.app.server_watch import ServerWatch
from voicedesk.app.voice_service import VoiceService
from voicedesk.audio.chime import chime
from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.discovery import Device, microphones, speakers
from voicedesk.audio.device.playback import Speaker
from voicedesk.config.settings import SettingsStore
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import Confirmed, HandsFreeChanged, Heard, Phase, PhaseChanged
from voicedesk.desktop.permissions import Permission, ask_for_microphone
from voicedesk.doctor.doctor import Doctor
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event, Notice
from voicedesk.install.profiles import Choice
from voicedesk.models.catalogue import ENCODER, Model, Role
from voicedesk.runtime.worker import Worker
from voicedesk.skills.encoder import lacks_encoder
from voicedesk.skills.service import SkillService
from voicedesk.tools.mcp_config import server_names
from voicedesk.tools.registry import ToolRegistry


@dataclass(frozen=True)
class Level(Event):
    """How loud the microphone is just now."""

    rms: float


@dataclass(frozen=True)
class DevicesListed(Event):
    microphones: list[Device]
    speakers: list[Device]


class Assistant:
    """Everything behind the window. Every method but `close` returns at once. Events come on any thread.

    `overrides` stand in for settings until those are changed.
    """

    def __init__(
        self,
        settings: SettingsStore,
        choice: Choice,
        emit: Callable[[Event], None],
        backend: str = "",
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self.settings = settings
        self._emit = emit
        self._microphone = Microphone(on_level=lambda rms: emit(Level(rms)), on_notice=self._notify)
        self._speaker = Speaker(on_notice=self._notify)
        self._worker = Worker()
        self._conversation = conversation = Conversation(self._microphone, self._speaker, self._handle_event)
        self.press, self.release, self.send = conversation.press, conversation.release, conversation.send
        self.replay, self.new_conversation = conversation.replay, conversation.start_afresh
        self.skills = SkillService(settings, self.change_settings, conversation, self._notify)
        conversation.skills = self.skills
        self.entries = EntryService(self.skills, emit)
        self.servers = ServerWatch(emit, conversation.ask_again)
        self.tools = ToolRegistry(
            self.skills.tools, emit, lambda: settings.current.skill_tools, self.skills.load_classifier
        )
        self.history = HistoryService(conversation.resume, conversation.start_afresh, emit)
        self.models = models = ModelManager(
            settings,
            choice,
            backend,
            overrides or {},
            conversation,
            self._worker,
            self.skills,
            self.tools,
            self._follow_models,
        )
        self.skills.world.models, self.skills.world.tool_servers = lambda: self._models_in_use, server_names
        self._models_in_use: Mapping[Role, Model] = {}
        self._has_sought_encoder = False
        self.model_tasks = ModelTasks(models, emit)
        self.store, self.start = models.store, models.start
        self.voices = VoiceService(
            self._microphone,
            self._speaker,
            self._worker,
            lambda: models.pipeline,
            conversation.yield_devices,
            emit,
        )
        self.doctor = Doctor(self._microphone, self._speaker, emit)
        self.dictation = Dictation(
            self._microphone, self._worker, models, conversation, lambda: settings.current, emit
        )
        self.files = FileService(conversation, models, self._worker, self.skills, self._is_in_turn, emit)
        self.skills.world.file = self.files
        self.hands_free = HandsFree(
            self._microphone, self._speaker, conversation, self.store, self._handle_event
        )
        self._active = self._testing_microphone = self._microphone_refused = False
        self._applying = threading.Lock()  # or another thread could undo what the window has just applied
        self._apply_settings()
        self.hands_free.switch(on=(overrides or {}).get("hands_free", settings.current.hands_free))

    @property
    def phase(self) -> Phase:
        return self.dictation.phase or self._conversation.phase

    @property
    def choice(self) -> Choice:
        return self.models.choice

    @property
    def backends(self) -> Mapping[Role, str]:
        return self.models.backends

    def start_services(self) -> None:
        """Asks for the microphone, and starts the MCP servers and the timers, once the window is up."""

        def on_answer(permission: Permission) -> None:
            if permission.state == "denied":
                self._emit(Notice(permission.fix, is_error=True))

        self.tools.connect()
        self.skills.start()
        self.entries.refresh()
        ask_for_microphone(on_answer)  # last, so that a fault in the Mac's bindings stops no timer

    def stop(self) -> None:
        """Ends whatever is recording, ringing or playing, and discards its words."""
        self.skills.silence()
        self.dictation.stop()
        self._conversation.stop()
        self.voices.stop()

    def choose_profile(self, profile_id: str) -> None:
        try:
            self.change_settings(profile=profile_id, keep_models=False)
        except VoicedeskError as error:  # a choice that cannot be saved still holds until the next start
            self._notify(str(error))
            self.models.start(download=True, choice=Choice(profile_id))

    def change_settings(self, **changes: Any) -> None:
        """Saves and applies settings. Raises `SettingsError`, changing nothing, if one is bad or unsaved."""
        self.settings.update(**changes)
        self._apply_settings()
        self.models.apply_settings(changes)
        if "hands_free" in changes:
            self.hands_free.switch(on=self.settings.current.hands_free)

    def set_hands_free(self, on: bool) -> None:
        try:
            self.change_settings(hands_free=on)
        except VoicedeskError as error:  # the microphone obeys all the same, until the next start
            self._notify(str(error))
            self.hands_free.switch(on=on)

    def close_microphone(self) -> None:
        """Closes the microphone, whatever it was open for, until the user next talks."""
        self._microphone_refused, self._testing_microphone = True, False
        if self.hands_free.is_on:
            self.set_hands_free(False)
        if self._microphone.is_recording:
            self.stop()
        self._apply_standby()

    def set_active(self, active: bool) -> None:
        """Notes whether the window has the focus, which keeps the devices on standby."""
        self._active = active
        self._apply_standby()

    def renew_standby(self) -> None:
        """Reopens devices that have closed for lack of use, since the user may be about to talk."""
        self._apply_standby()

    def test_microphone(self, on: bool) -> None:
        self._testing_microphone = on
        self._apply_standby()

    def test_speaker(self) -> None:
        self._conversation.sound(*chime())

    def list_devices(self) -> None:
        def look() -> None:
            try:
                self._emit(DevicesListed(microphones(), speakers()))
            except VoicedeskError as error:
                self._emit(DevicesListed([], []))
                self._notify(str(error))

        threading.Thread(target=look, name="devices", daemon=True).start()

    def close(self) -> None:
        self.models.lifetime.cancel()  # first, so that loading and downloads wind down meanwhile
        self.skills.close()
        self.dictation.close()
        self.voices.close()
        self.files.close()
        self.hands_free.close()
        self._conversation.close()
        self.history.close()
        self.entries.close()
        self.tools.close()
        self.doctor.close()
        self._microphone.close()
        self._speaker.close()
        self.model_tasks.close()
        self.models.close()
        self._worker.close()

    def _is_in_turn(self) -> bool:
        return self.phase in (Phase.LISTENING, Phase.THINKING, Phase.SPEAKING)

    def _apply_settings(self) -> None:
        settings = self.settings.current
        self._microphone.select(settings.microphone, settings.microphone_channel)
        self._speaker.select(settings.speaker)
        self.history.apply(settings)
        self.hands_free.apply(settings)
        self._apply_standby()

    def _apply_standby(self) -> None:
        with self._applying:
            in_use = self._active and self.models.pipeline is not None
            standing_by = in_use and self.settings.current.microphone_standby and not self._microphone_refused
            testing = self._testing_microphone
            self._microphone.set_standby(testing or standing_by, lasting=testing)
        self._ready_speaker()

    def _ready_speaker(self) -> None:
        """Keeps the speaker open while a reply may come, since opening it would add to the wait."""
        with self._applying:
            expecting = (self._active or self.hands_free.is_on) and self.models.pipeline is not None
            asked = self._conversation.phase in (Phase.LISTENING, Phase.THINKING)
            self._speaker.set_standby(expecting or asked, lasting=False)

    def _handle_event(self, event: Event) -> None:
        if self.models.handle(event):
            return
        self.tools.handle_event(event)
        self.history.handle_event(event)
        event = self.servers.handle_event(event)
        match event:
            case Confirmed():
                self.entries.refresh()
            case Notice():
                event = replace(event, cause=None)  # its traceback would keep the models alive
            case HandsFreeChanged():
                self._apply_standby()
            case Heard():
                self.skills.silence()
            case PhaseChanged(Phase.THINKING):
                self.voices.stop()
            case PhaseChanged(Phase.LISTENING):
                self.voices.stop()
                self.skills.silence()
                self._microphone_refused = False
                self._apply_standby()
            case PhaseChanged(Phase.IDLE):
                self._ready_speaker()
        self._emit(event)

    def _follow_models(self, event: Event) -> None:
        match event:
            case ModelsSuspended():
                self.files.release_models()
                self.voices.stop()
            case ModelsLoaded(models):
                self._models_in_use = models
                self.servers.follow(models)
                self._apply_settings()
                self._seek_encoder()
                self.model_tasks.seek_better_models(models, self.settings.current)
        self._emit(event)

    def _seek_encoder(self) -> None:
        """Downloads the sentence encoder for an install that lacks it, with one try at each start."""
        is_lacking = lacks_encoder(self._models_in_use, self.store)
        if is_lacking and not (self._has_sought_encoder or self.models.queue.find(CHOSEN)):
            self._has_sought_encoder = True
            self.model_tasks.install(ENCODER)

    def _notify(self, text: str) -> None:
        self._emit(Notice(text))
