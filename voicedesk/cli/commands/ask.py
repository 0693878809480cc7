"""`ask` and `demo`: one turn."""

import threading
import time
from argparse import Namespace
from contextlib import ExitStack, suppress
from dataclasses import asdict

import numpy as np

from voicedesk import paths
from voicedesk.audio import SPEECH_RATE_HZ, Samples
from voicedesk.audio.device.discovery import AudioDeviceError
from voicedesk.audio.files import read_audio
from voicedesk.cancel import CancelToken
from voicedesk.cli.choosing import read_settings
from voicedesk.cli.commands.history import record
from voicedesk.cli.commands.tools import terminal_registry, typed_answer
from voicedesk.cli.console import read_text, show, show_json, warn
from voicedesk.cli.engines import load_engines
from voicedesk.cli.hearing import check_hearing, hears_directly
from voicedesk.cli.sound import file_output, narrating, speaker_output
from voicedesk.cli.speaking import check_voices, chosen_voice_options, credit
from voicedesk.cli.unspoken import in_any_language
from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.conversation.blocking import SpokenReply, null_output, say_draft, say_reply, warm_chat
from voicedesk.conversation.conversation import length_problem
from voicedesk.conversation.listening import LONGEST_RECORDING_S
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.ports import AudioOutput
from voicedesk.conversation.reply import fixed_text
from voicedesk.conversation.responder import Responder
from voicedesk.desktop.control import NotRunningError, send_command
from voicedesk.engines.common.transcription import transcribe, unheard_as_json, unheard_notice
from voicedesk.engines.common.truncation import NO_ANSWER, cut_notice
from voicedesk.engines.protocols import Transcript, Word
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import ROLES, Role
from voicedesk.pipeline.pool import LoadedModel
from voicedesk.skills.skill import World
from voicedesk.skills.skillset import Skillset
from voicedesk.skills.store import RINGING, Entry
from voicedesk.tools.registry import ToolRegistry


def run(options: Namespace) -> int:
    if options.command == "demo":
        options.audio, options.profile = paths.QUESTION_CLIP, options.profile or "light"
    settings = read_settings()
    check_hearing(options, settings)
    check_voices([options.voice], options, settings)
    question = _read_typed(options.text) if options.audio is None else _read_recording(options.audio)
    skills = Skillset(World(lambda: settings, SettingsStore().update), warn)
    threading.Thread(target=skills.load, name="skills", daemon=True).start()
    waiting = _waiting_to_ring(skills)
    with ExitStack() as stack:
        output = _open_output(options, settings, stack)
        models = load_engines(options, settings, ("llm", "tts") if isinstance(question, str) else ROLES)
        credit(each.model for each in models.values())
        hears = hears_directly(models["llm"].model, options, settings)
        voice_options = chosen_voice_options(options.voice, models["tts"].model, settings)
        synthesizer = stack.enter_context(narrating(models["tts"].engine, voice_options))
        synthesizer = in_any_language(synthesizer, models["tts"].model)
        tools = stack.enter_context(terminal_registry(skills.tools, settings.skill_tools))
        responder = Responder(
            models["llm"].engine, synthesizer, hears_directly=hears, skills=skills, tools=tools
        )
        memory = Memory(settings.system_prompt)
        skills.load()
        transcript, said = _take_turn(question, models, responder, tools, memory, output)
        while answer := typed_answer(tools):
            said = say_draft(responder.reply(memory, answer, None, CancelToken()), output, time.monotonic())
        if transcript.text and not (said.text.strip() or said.skill):
            raise VoicedeskError(cut_notice(said.cut) if said.cut else NO_ANSWER)
        if said.error:  # raised within the block, so that a file at --out is not replaced
            _record_and_print(transcript, said, models, options, settings)
            raise said.error
    _record_and_print(transcript, said, models, options, settings)
    if _waiting_to_ring(skills) - waiting:
        _warn_without_window()
    if options.command == "demo" and options.out:
        (warn if options.json else show)(f"The spoken reply is in {options.out}")
    return 1 if transcript.unheard and not transcript.text else 0


def _record_and_print(
    transcript: Transcript,
    said: SpokenReply,
    models: dict[Role, LoadedModel],
    options: Namespace,
    settings: Settings,
) -> None:
    heard = transcript.text
    if options.command == "ask":
        record(settings, heard, said.text, said.skill)
    if transcript.unheard:
        warn(f"{options.audio}: {unheard_notice(transcript.unheard)} Record it again, or try another --asr.")
    elif not heard:
        warn(f"There is no speech in {options.audio}.")
    if options.json:
        show_json(_as_json(heard, said, models) | unheard_as_json(transcript))
    elif options.command == "demo":
        times = ", ".join(f"{stage} {ms} ms" for stage, ms in asdict(said.timings).items())
        show(f"Heard:   {heard}\nReply:   {said.text}\nTimings: {times}")
    else:
        show(said.text)
    if said.cut:
        warn(cut_notice(said.cut))


def _read_typed(argument: str) -> str:
    text = read_text(argument).strip()
    if problem := length_problem(text) if text else "The question is empty. Give one, in quotes.":
        raise VoicedeskError(problem)
    return text


def _read_recording(path: str) -> Samples:
    blocks, length = [np.zeros(0, np.float32)], 0
    for block in read_audio(path):
        blocks.append(block)
        length += len(block)
        if length > LONGEST_RECORDING_S * SPEECH_RATE_HZ:
            raise VoicedeskError(
                f"{path} is over {LONGEST_RECORDING_S // 60} minutes long, the limit for a question. "
                "`voicedesk transcribe` takes any length."
            )
    return np.concatenate(blocks)


def _open_output(options: Namespace, settings: Settings, stack: ExitStack) -> AudioOutput:
    if options.out is None:
        try:
            return stack.enter_context(speaker_output(settings))
        except AudioDeviceError as error:
            if options.command != "demo":
                warn(f"The reply is not spoken; --out FILE would save it. {error}")
                return null_output()
            paths.home().mkdir(parents=True, exist_ok=True)
            options.out = paths.home() / "demo.wav"
    return stack.enter_context(file_output(options.out))


def _take_turn(
    question: str | Samples,
    models: dict[Role, LoadedModel],
    responder: Responder,
    tools: ToolRegistry,
    memory: Memory,
    output: AudioOutput,
) -> tuple[Transcript, SpokenReply]:
    speech = None if isinstance(question, str) else question
    if speech is not None and (problem := responder.hearing_problem(speech)):
        warn(problem)
    began_at = time.monotonic()
    if isinstance(question, str):
        transcript = Transcript((Word(question, 0, 0),), heard_s=0)
    else:
        transcript = transcribe(models["asr"].engine, _seconds(question))
    if not (heard := transcript.text):
        return transcript, say_reply(fixed_text(""), responder.synthesizer, output, began_at)
    recognition_s = time.monotonic() - began_at
    if responder.may_use_tools(memory, heard):
        tools.connect()
        tools.wait_briefly()
    warm_chat(responder, memory)
    asked_at = time.monotonic() - recognition_s  # start-up is no part of the timings
    return transcript, say_draft(responder.reply(memory, heard, speech, CancelToken()), output, asked_at)


def _waiting_to_ring(skills: Skillset) -> set[Entry]:
    with suppress(VoicedeskError):  # a skill that needs the store says what is wrong with it
        return set(skills.world.store.entries(*RINGING))
    return set()


def _warn_without_window() -> None:
    with suppress(VoicedeskError):
        try:
            send_command("status")
        except NotRunningError:
            warn("It rings only while the window is running. Start that with `voicedesk`.")


def _seconds(speech: Samples) -> list[Samples]:
    return np.split(speech, range(SPEECH_RATE_HZ, len(speech), SPEECH_RATE_HZ))


def _as_json(heard: str, said: SpokenReply, models: dict[Role, LoadedModel]) -> dict[str, object]:
    return {
        "heard": heard,
        "reply": said.text,
        "spoken": said.spoken,
        "skill": said.skill,
        "cut": said.cut,
        "timings_ms": asdict(said.timings),
        "models": {role: models[role].model.id if role in models else None for role in ROLES},
        "backend": {role: _backend(models[role]) if role in models else None for role in ROLES},
    }


def _backend(loaded: LoadedModel) -> str:
    return "remote" if loaded.model.is_remote else loaded.placement.backend.id
