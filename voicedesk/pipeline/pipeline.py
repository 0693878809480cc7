"""`Pipeline`: the loaded models that the window, the commands, the server and other programs all use."""

import atexit
import logging
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from voicedesk.audio import Samples
from voicedesk.audio.timeline import Timeline
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.conversation.blocking import call_on_worker, null_output, play_reply, stream_reply
from voicedesk.conversation.intents import Skills, ToolUse
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.reply import Reply, SpeechWriter, fixed_text
from voicedesk.conversation.responder import Responder, Stages
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.common.transcription import configure_recognizer, on_timeline
from voicedesk.engines.protocols import (
    AudioChunk,
    Line,
    MultiSpeakerVoice,
    Recognizer,
    Transcript,
    VoiceOptions,
)
from voicedesk.errors import UsageError, VoicedeskError, explain
from voicedesk.events import Event, Notice
from voicedesk.install.consent import Consent
from voicedesk.install.profiles import Choice, preferences, usable_settings
from voicedesk.models.catalogue import ROLE_NAMES, ROLES, Role
from voicedesk.models.progress import Progress
from voicedesk.pipeline.audio_input import Audio, blocks_of
from voicedesk.pipeline.chat_session import ChatSession, Response, SilentVoice
from voicedesk.pipeline.options import (
    PipelineOptions,
    planned_models,
    require_audio_input,
    resolve_options,
    with_voices,
)
from voicedesk.pipeline.warm_up import warm_stages, warm_voice
from voicedesk.runtime.backends import BackendError
from voicedesk.runtime.worker import Priority, Worker
from voicedesk.text.languages import ExpectedLanguage
from voicedesk.voices.router import InstalledVoiceRouter, Unspoken, warm_languages

if TYPE_CHECKING:
    from voicedesk.pipeline.pool import LoadedModel

MAX_SPOKEN_CHARACTERS = 200_000

_log = logging.getLogger(__name__)


class Pipeline:
    """A recogniser, a chat model and a voice, loaded and ready. Any thread may call it.

    `Pipeline.load` makes one that owns its models and its worker. The window, which swaps models while it
    runs, makes its own from a `ModelPool`, and hands `stages` to its `Conversation`.
    """

    def __init__(
        self,
        models: Mapping[Role, "LoadedModel"],
        options: PipelineOptions,
        settings: Settings,
        worker: Worker,
        emit: Callable[[Event], None],
    ) -> None:
        self.models, self.options = dict(models), options
        self._worker, self._emit = worker, emit
        self._session: ChatSession | None = None
        self._lifetime, self._owned = CancelToken(), ExitStack()
        self.configure(settings)

    @classmethod
    def load(
        cls,
        profile: str = "",
        *,
        asr: str = "",
        llm: str = "",
        tts: str = "",
        backend: str = "",
        voice: str = "",
        hear_directly: bool | None = None,
        roles: Sequence[Role] = ROLES,
        download: bool = False,
        accept_terms: bool = False,
        on_notice: Callable[[str], None] = lambda text: _log.warning("%s", text),
        on_progress: Callable[[Progress], None] = lambda progress: None,
        settings: Settings | None = None,
        consent: Consent | None = None,
    ) -> Self:
        """Loads the models for `roles`: those that are named, or else the profile's or the user's own.

        Nothing is downloaded without `download`, and no restrictive licence is accepted without
        `accept_terms`. The commands give their own `settings`, and a `consent` that asks at the terminal.
        """
        from voicedesk.pipeline.loading import load_models  # imports ONNX Runtime, and the window opens first

        if not roles or not set(roles) <= set(ROLES):
            raise UsageError(f"`roles` must list one or more of {', '.join(ROLES)}.")
        settings = settings or _saved_settings(on_notice)
        choice = Choice(profile, asr, llm, tts)
        preferences(choice)  # a wrong name comes before any other failure
        if hear_directly:
            require_audio_input(choice, settings)
        choice, emit = with_voices(choice, settings, [voice]), _as_notices(on_notice)
        with ExitStack() as owned:
            session = owned.enter_context(closing(ChatSession(settings, emit)))
            if "llm" in roles:
                threading.Thread(target=session.skills.load, name="skills", daemon=True).start()
            consent = consent or Consent(download=download, terms=accept_terms)
            pool = load_models(choice, roles, backend, settings, consent, on_notice, on_progress)
            owned.callback(pool.close)
            loaded = {role: pool.loaded[role] for role in roles}
            models = {role: each.model for role, each in loaded.items()}
            session.models = planned_models(choice, settings) | models
            for attribution in dict.fromkeys(filter(None, (each.attribution for each in models.values()))):
                on_notice(attribution)  # licences require it to be shown
            options = resolve_options(settings, models, on_notice, voice=voice, hear_directly=hear_directly)
            pipeline = cls(loaded, options, settings, owned.enter_context(closing(Worker())), emit)
            if "tts" in roles:
                pipeline._warm_voice(may_fall_back=not voice)
            pipeline._session, pipeline._owned = session, owned.pop_all()
        atexit.register(pipeline.close)  # Python aborts if it shuts down while the worker is in a graph
        return pipeline

    def transcribe(
        self, audio: Audio, *, cancel: CancelToken | None = None, recognizer: Recognizer | None = None
    ) -> Transcript:
        """Recognises speech of any length: a file's, or 16 kHz mono samples.

        `recognizer` is this pipeline's own in another mode, such as dictation's.
        """
        with self._running(cancel) as job:
            stream, timeline = (recognizer or self.recognizer).open(live=False), Timeline()
            for block in blocks_of(audio, timeline):
                stream.feed(block)
                call_on_worker(self._worker, Priority.RECOGNITION, partial(stream.commit, job), job)
            result = call_on_worker(self._worker, Priority.RECOGNITION, partial(stream.transcribe, job), job)
        return on_timeline(result, timeline)

    def ask(
        self,
        text: str,
        *,
        on_text: Callable[[str], object] = lambda piece: None,
        speech: Samples | None = None,
        speaker: AudioOutput | None = None,
    ) -> Response:
        """Answers the conversation's next request, by a skill or the chat model.

        `on_text` gets the reply piece by piece, as it is written. `speech` is the same request as audio, for
        a chat model that hears directly. With a `speaker`, the reply is also spoken on it.
        """
        with self._running() as job:
            session = self.session
            synthesizer = self._speaking_as(None) if speaker else Synthesizer(SilentVoice(), self._worker)
            chat, hears = self._engine("llm"), self.options.hears_directly
            responder = Responder(chat, synthesizer, hears, session.skills, session.tools)
            try:
                return session.ask(responder, text, speech, speaker or null_output(), on_text, job)
            finally:
                if session.settings != self._settings:
                    self.configure(session.settings)

    def speak(
        self,
        text: str,
        *,
        language: str = "",
        voice_options: VoiceOptions | None = None,
        cancel: CancelToken | None = None,
    ) -> Iterator[AudioChunk]:
        """Yields the sound of a text as it is made. `language` is by default told from the text.

        The voice runs ahead of the reader. Other calls wait until it has ended, or the generator is closed.
        """
        with self._running(cancel) as job:
            reply = self._reading(text, language, self._speaking_as(voice_options), job)
            yield from (piece for piece in stream_reply(reply) if isinstance(piece, AudioChunk))

    def play(self, text: str, speaker: AudioOutput, *, language: str = "") -> str:
        """Speaks a text on a speaker. Returns it after text normalisation, as the voice was given it."""
        with self._running() as job:
            return play_reply(self._reading(text, language, self._speaking_as(None), job), speaker).spoken

    def play_script(self, lines: Sequence[Line], cast: Sequence[VoiceOptions], speaker: AudioOutput) -> None:
        """Speaks a script on a speaker. The voice must be a `MultiSpeakerVoice`."""
        voice: MultiSpeakerVoice = self._engine("tts")

        def write(cancel: CancelToken) -> Iterator[object]:
            yield " ".join(line.text for line in lines)
            yield from voice.speak_script(lines, cast, cancel)

        with self._running() as job:
            play_reply(Reply(SpeechWriter(write), self._speaking_as(None), job), speaker)

    def close(self) -> None:
        """Ends any work, and frees the models."""
        self._lifetime.cancel()
        self.models = {}
        vars(self).pop("_synthesizer", None)
        self._owned.close()
        atexit.unregister(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def recognizer(self) -> Recognizer:
        recognizer: Recognizer = self._engine("asr")
        return recognizer

    @property
    def session(self) -> ChatSession:
        """The conversation that `ask` continues."""
        assert self._session, "only `load` makes one"
        return self._session

    @property
    def voice_options(self) -> VoiceOptions:
        """The chosen voice, at the user's speaking rate."""
        return replace(self.options.voice_options, rate=self._settings.speaking_rate)

    def configure(self, settings: Settings) -> None:
        """Applies the settings that need no reloading: hotwords, languages and the speaking rate."""
        self._settings = settings
        if "asr" in self.models:
            configure_recognizer(self.recognizer, settings)

    def stages(self, skills: Skills | None = None, tools: ToolUse | None = None) -> Stages:
        """Returns the three models as a `Conversation` runs them."""
        chat, hears = self._engine("llm"), self.options.hears_directly
        return Stages(chat, self._speaking_as(None), hears, skills, tools, recognizer=self.recognizer)

    def warm_up(self) -> None:
        """Runs all three models once, so that the first turn is as quick as the rest."""
        warm_languages(self._worker, lambda error: self._emit(Notice(explain(error))))
        warm_stages(self.stages(), Memory(self._settings.system_prompt))
        self._warm_voice(may_fall_back=True)

    def _warm_voice(self, *, may_fall_back: bool) -> None:
        """Runs the voice once, in which it encodes a saved voice's recording."""
        try:
            warm_voice(replace(self._speaking_as(None), router=None))
        except VoicedeskError as error:
            if isinstance(error, BackendError) or not (may_fall_back and self.options.voice):
                raise
            self._emit(Notice(f"The default voice is used in place of “{self.options.voice}”. {error}"))
            self.options = PipelineOptions(hears_directly=self.options.hears_directly)
            self._warm_voice(may_fall_back=False)

    @cached_property
    def _synthesizer(self) -> Synthesizer:
        voice = self._engine("tts")
        router = InstalledVoiceRouter(voice, self.models["tts"].model, self._emit)
        return Synthesizer(voice, self._worker, router=router)

    def _speaking_as(self, voice_options: VoiceOptions | None) -> Synthesizer:
        return replace(self._synthesizer, voice_options=voice_options or self.voice_options)

    def _reading(self, text: str, language: str, synthesizer: Synthesizer, cancel: CancelToken) -> Reply:
        if not isinstance(text, str) or len(text) > MAX_SPOKEN_CHARACTERS:
            raise UsageError(f"The text must be a string of up to {MAX_SPOKEN_CHARACTERS:,} characters.")
        known = [ExpectedLanguage(_language_code(language), is_certain=True)] if language else []
        return Reply(lambda cancel: chain(known, fixed_text(text)(cancel)), synthesizer, cancel)

    def _engine(self, role: Role) -> Any:
        if role not in self.models:
            raise UsageError(f"This pipeline has no {ROLE_NAMES[role]}. Load one with {role!r} in `roles`.")
        return self.models[role].engine

    @contextmanager
    def _running(self, cancel: CancelToken | None = None) -> Iterator[CancelToken]:
        """Gives the token for one call. `close` cancels it, and so does the end of the call."""
        job = CancelToken(cancel)
        try:
            with self._lifetime.calling(job.cancel):
                job.check()
                yield job
        except Cancelled:
            if self._lifetime.cancelled:
                raise UsageError("This pipeline has been closed. Load another.") from None
            raise
        finally:
            job.cancel()


def _language_code(tag: str) -> str:
    """Returns the language of a tag such as "de" or "pt-BR"."""
    if not (match := re.match(r"[a-z]{2,3}(?![a-z])", tag.lower())):
        raise UsageError(f"{tag!r} is no language's code. Give one such as de or pt-BR.")
    return match[0]


def _saved_settings(on_notice: Callable[[str], None]) -> Settings:
    settings, problems = usable_settings(SettingsStore())
    for problem in problems:
        on_notice(problem)
    return settings


def _as_notices(on_notice: Callable[[str], None]) -> Callable[[Event], None]:
    """Returns an event handler that passes on what the user should be told."""
    notify_once = cache(on_notice)

    def emit(event: Event) -> None:
        if isinstance(event, Notice):
            on_notice(event.text)
        elif isinstance(event, Unspoken):
            notify_once(event.explanation)

    return emit
