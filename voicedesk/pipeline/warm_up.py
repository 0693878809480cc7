"""Running freshly loaded models once, so that the first real request does not pay for their start."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.cancel import CancelToken
from voicedesk.conversation.blocking import null_output, play_text, run_on_worker
from voicedesk.conversation.intents import Skills
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.responder import Stages
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.common.tts_watchdog import VoiceError
from voicedesk.engines.protocols import Remote
from voicedesk.paths import QUESTION_CLIP
from voicedesk.runtime.worker import Priority

_WARM_UP_TOKENS = 3

_log = logging.getLogger(__name__)


def warm_skills(skills: Skills) -> None:
    """Routes an everyday question, which passes the safety check and every other layer, and does nothing."""
    try:
        skills.match("What is the capital of France?", (), "")
    except Exception:  # the models can do without, and the user is told if a turn fails likewise
        _log.exception("The skills did not warm up")


def warm_stages(stages: Stages, memory: Memory) -> None:
    """Recognises a second of the bundled question, and has the chat model write a few tokens."""
    from voicedesk.audio.files import read_audio  # FFmpeg is slow to load, and the window opens first

    def steps() -> Iterator[object]:
        speech = np.concatenate([*read_audio(QUESTION_CLIP)])[:SPEECH_RATE_HZ]
        if not isinstance(stages.recognizer, Remote):
            transcribe(stages.recognizer, [speech])
        if not isinstance(stages.chat, Remote):
            yield from islice(filter(None, stages.writer(memory, "Hello.", speech)(cancel)), _WARM_UP_TOKENS)

    cancel = CancelToken()
    run_on_worker(stages.synthesizer.worker, Priority.CHAT, steps(), cancel)


def warm_voice(synthesizer: Synthesizer) -> None:
    """Synthesises a sentence. That also measures the voice's speed, which decides how much is buffered."""
    if not isinstance(synthesizer.voice, Remote):
        with suppress(VoiceError):  # one bad attempt says little of the next
            play_text("This takes 2 seconds.", synthesizer, null_output())
