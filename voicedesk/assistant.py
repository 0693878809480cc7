"""The parts put together: settings, devices, models and a conversation."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from voicedesk.audio.capture import Microphone
from voicedesk.audio.chime import chime
from voicedesk.audio.devices import Device, microphones, speakers
from voicedesk.audio.playback import Speaker
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import Event, Notice, Phase, PhaseChanged
from voicedesk.engines.protocols import TeachableRecognizer
from voicedesk.errors import VoicedeskError
from voicedesk.loader import Loader
from voicedesk.models.catalogue import Role
from voicedesk.models.profiles import Choice
from voicedesk.runtime.worker import Worker
from voicedesk.settings import SettingsStore, terms_in
from voicedesk.voices.studio import Studio


@dataclass(frozen=True)
class Level(Event):
    rms: float


@dataclass(frozen=True)
class DevicesListed(Event):
    microphones: list[Device]
    speakers: list[Device]


class Assistant:
    """Every method but `close` returns at once. Events reach `emit` on background threads.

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
        self._conversation = conversation = Conversation(self._microphone, self._speaker, self._follow)
        self.press, self.release, self.send = conversation.press, conversation.release, conversation.send
        self.replay, self.new_conversation = conversation.replay, conversation.start_afresh
        self.loader = loader = Loader(
            settings,
            choice,
            backend,
            overrides or {},
            conversation,
            self._worker,
            emit,
            on_ready=self._apply_settings,
            on_standing_down=lambda: self.studio.stop(),
        )
        self.store, self.start, self.cancel_download = loader.store, loader.start, loader.cancel_download
        self.list_hardware, self.retest_hardware = loader.list_hardware, loader.retest_hardware
        self.review_voice = loader.review_voice
        self.studio: Studio = Studio(
            self._microphone, self._speaker, self._worker, loader.models_in_use, conversation.stop, emit
        )
        self._active = self._testing_microphone = False
        self._applying = threading.Lock()  # or the loader could undo what the window has just applied
        self._apply_settings()

    @property
    def phase(self) -> Phase:
        return self._conversation.phase

    @property
    def choice(self) -> Choice:
        return self.loader.choice

    @property
    def backends(self) -> Mapping[Role, str]:
        return self.loader.backends

    def stop(self) -> None:
        self._conversation.stop()
        self.studio.stop()

    def choose_profile(self, profile_id: str) -> None:
        try:
            self.change_settings(profile=profile_id)
        except VoicedeskError as error:  # a choice that cannot be saved still holds until the next start
            self._notify(str(error))
            self.loader.try_unsaved(Choice(profile_id))

    def change_settings(self, **changes: Any) -> None:
        """Raises `SettingsError`, and changes nothing, if a value is bad or cannot be saved."""
        self.settings.update(**changes)
        self._apply_settings()
        self.loader.adopt(changes)

    def set_active(self, active: bool) -> None:
        self._active = active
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
        self.loader.abandon()
        self.studio.close()
        self._conversation.close()
        self._microphone.close()
        self._speaker.close()
        self.loader.close()

    def _apply_settings(self) -> None:
        settings = self.settings.current
        self._microphone.select(settings.microphone, settings.microphone_channel)
        self._speaker.select(settings.speaker)
        for loaded in self.loader.models_in_use().values():
            if isinstance(loaded.engine, TeachableRecognizer):
                loaded.engine.favour(terms_in(settings.vocabulary))
        self._apply_manner()
        self._apply_standby()

    def _apply_manner(self) -> None:
        with self._applying:
            settings = self.settings.current
            delivery = replace(self.loader.manner.delivery, rate=settings.speaking_rate)
            self._conversation.set_manner(settings.system_prompt, delivery)

    def _apply_standby(self) -> None:
        with self._applying:
            in_use = self._active and self.loader.ready
            self._microphone.set_standby(
                self._testing_microphone or (in_use and self.settings.current.microphone_standby)
            )
            self._speaker.set_standby(in_use)

    def _follow(self, event: Event) -> None:
        if self.loader.absorbs(event):
            return
        match event:
            case Notice():
                event = replace(event, cause=None)  # its traceback would keep the models alive
            case PhaseChanged(Phase.THINKING | Phase.LISTENING):
                self.studio.stop()
        self._emit(event)

    def _notify(self, text: str) -> None:
        self._emit(Notice(text))
