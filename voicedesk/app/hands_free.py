"""Hands-free conversation: a thread that keeps the microphone open, and feeds a `TurnDetector`."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.discovery import AudioDeviceError
from voicedesk.audio.device.playback import Speaker
from voicedesk.audio.echo.canceller import EchoFilter
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.config.settings import Settings
from voicedesk.conversation.conversation import Conversation
from voicedesk.conversation.events import HandsFreeChanged, HandsFreeMode
from voicedesk.conversation.hands_free.turn_detector import HandsFreeOptions, TurnDetector, TurnModels
from voicedesk.conversation.responder import Stages
from voicedesk.engines.protocols import Remote
from voicedesk.errors import VoicedeskError, explain
from voicedesk.events import Event, Notice
from voicedesk.models.catalogue import MODELS, Role
from voicedesk.models.store import ModelStore

_POLL_S = 0.2
_BLOCKS_WHEN_BUSY, _BLOCKS_AT_REST = 2, 20  # of 10 ms. No request is over before it has been noticed
_RETRY_S = 2.0
_ECHOES_TO_WARN = 3
_HEARS_ITSELF = (
    "The microphone keeps hearing the reply. Turn the speaker down, use headphones, "
    "or switch off “Let my voice interrupt a reply” in Settings."
)
_REMOTE = (
    "It would send everything said in the room to the recogniser in another program. "
    "Choose one of voicedesk's own recognisers in Settings, or use the talk key."
)


class HandsFree:
    """Runs hands-free listening. The microphone is open only while it is on and the models are loaded."""

    def __init__(
        self,
        microphone: Microphone,
        speaker: Speaker,
        conversation: Conversation,
        store: ModelStore,
        emit: Callable[[Event], None],
    ) -> None:
        self._microphone, self._speaker, self._conversation = microphone, speaker, conversation
        self._store, self._emit = store, emit
        self._options = HandsFreeOptions()
        self._engines: dict[Role, Any] = {}  # kept while it is off, or each switching on would add 45 MB
        self._lock = threading.Lock()
        self._session: CancelToken | None = None
        self._thread: threading.Thread | None = None
        self._shown = HandsFreeChanged(HandsFreeMode.CLOSED)
        self._last_problem = ""

    @property
    def is_on(self) -> bool:
        return bool(self._session and not self._session.cancelled)

    def apply(self, settings: Settings) -> None:
        phrase = settings.wake_phrase.strip()
        self._options = HandsFreeOptions(settings.voice_interrupts, phrase, settings.follow_up_s)

    def switch(self, *, on: bool) -> None:
        with self._lock:
            if on and not self.is_on:
                self._session = CancelToken()
                arguments = (self._session, self._thread)
                self._thread = threading.Thread(
                    target=self._run, args=arguments, name="hands-free", daemon=True
                )
                self._thread.start()
            elif self._session and not on:
                self._session.cancel()

    def close(self) -> None:
        self.switch(on=False)
        if self._thread:
            self._thread.join()

    def _run(self, session: CancelToken, before: threading.Thread | None) -> None:
        if before:
            before.join()
        self._show(HandsFreeMode.CLOSED, is_on=True)
        self._conversation.want_models()
        try:
            with suppress(Cancelled):
                self._keep_listening(session)
        except Exception as error:
            self._emit(Notice(f"Hands-free is off. {explain(error)}", is_error=True))
        session.cancel()
        self._show(HandsFreeMode.CLOSED, is_on=False)

    def _keep_listening(self, session: CancelToken) -> None:
        while not self._conversation.stages:  # they come first
            session.sleep(_POLL_S)
        new_vad, end_of_turn = self._engine("vad", session), self._engine("turn", session)
        self._last_problem = ""
        while True:
            try:
                self._listen(new_vad, end_of_turn, session)
            except AudioDeviceError as error:  # it may come back, as after a sleep
                if str(error) != self._last_problem:
                    self._emit(Notice(str(error), is_error=True))
                self._last_problem = str(error)
                self._show(HandsFreeMode.CLOSED, is_on=True)
                session.sleep(_RETRY_S)
            self._show(HandsFreeMode.CLOSED, is_on=True)
            session.sleep(_POLL_S)

    def _engine(self, role: Role, cancel: CancelToken) -> Any:
        # These import ONNX Runtime, and the window opens first.
        from voicedesk.install.steps import install
        from voicedesk.models.loading import load

        if role not in self._engines:
            model = next(model for model in MODELS.values() if model.role == role)
            install(model, self._store, lambda progress: None, lambda text: self._emit(Notice(text)), cancel)
            self._engines[role] = load(model, self._store)
        return self._engines[role]

    def _listen(self, new_vad: Any, end_of_turn: Any, session: CancelToken) -> None:
        """Listens for as long as the same models are loaded."""
        if not (stages := self._conversation.stages):
            return
        if isinstance(stages.recognizer, Remote):
            raise VoicedeskError(_REMOTE)
        turn_models = TurnModels(new_vad(), end_of_turn, stages.recognizer, stages.synthesizer.worker)
        detector = TurnDetector(turn_models, self._conversation, self._options)
        try:
            self._feed(detector, stages, session)
        finally:
            detector.suspend()

    def _feed(self, detector: TurnDetector, stages: Stages, session: CancelToken) -> None:
        echo_filter, warned = EchoFilter(), False
        with (
            closing(self._microphone.listen_hands_free()) as recording,
            closing(self._speaker.monitor()) as monitor,
        ):
            while self._conversation.stages is stages:
                heard = recording.read(2 * _POLL_S)
                session.check()
                if not heard.size:
                    continue
                detector.options, self._last_problem, was_busy = self._options, "", detector.is_busy
                for frame in echo_filter(heard, monitor.read(), cancelling=detector.options.interruptible):
                    if self._microphone.is_recording:  # under a key, for dictation, or for a new voice
                        detector.suspend()
                    else:
                        detector.process(frame)
                if detector.is_busy and not was_busy:  # so that its delay is steady before it has an echo
                    self._speaker.expect_use()
                recording.batch_blocks = _BLOCKS_WHEN_BUSY if detector.is_busy else _BLOCKS_AT_REST
                self._show(HandsFreeMode.AWAKE if detector.is_awake else HandsFreeMode.ASLEEP, is_on=True)
                if detector.echoes >= _ECHOES_TO_WARN and not warned:
                    warned = True
                    self._emit(Notice(_HEARS_ITSELF))

    def _show(self, mode: HandsFreeMode, *, is_on: bool) -> None:
        if (state := HandsFreeChanged(mode, is_on)) != self._shown:
            self._shown = state
            self._emit(state)
