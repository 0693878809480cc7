"""The real program, which also prints what it does and when, as lines of JSON."""

import functools
import json
import os
import sys
import threading
import time

from PySide6.QtCore import Qt, QTimer

from voicedesk.audio.device import managed
from voicedesk.audio.device.playback import Playback, Speaker
from voicedesk.cli import main
from voicedesk.conversation.events import (
    Answering,
    ConversationReset,
    HandsFreeChanged,
    PhaseChanged,
    TurnEnded,
)
from voicedesk.gui.window import Window

STALLS_VARIABLE = "VOICEDESK_BENCH_STALLS"
"""If set, a timer watches the event loop for stalls. It takes time from everything else."""
STANDBY_VARIABLE = "VOICEDESK_BENCH_STANDBY_S"
"""If set, unused devices close after so many seconds, and not after a minute."""
_TICK_MS = 10
_lock = threading.Lock()


def tell(kind: str, **details: object) -> None:
    with _lock:
        print(json.dumps({"kind": kind, "at": time.monotonic(), **details}), flush=True)


def after(owner: type, method: str, call) -> None:
    """`call` gets the time at which the method began, and then its arguments."""
    original = getattr(owner, method)

    @functools.wraps(original)
    def watched(*arguments, **options):
        began = time.monotonic()
        try:
            return original(*arguments, **options)
        finally:
            call(began, *arguments)

    setattr(owner, method, watched)


def watch_event_loop(began: float, window: Window) -> None:
    ticks = [time.monotonic()]

    def tick() -> None:
        now = time.monotonic()
        if (late_ms := 1000 * (now - ticks[0]) - _TICK_MS) > _TICK_MS:
            tell("stall", ms=late_ms)
        ticks[0] = now

    QTimer.singleShot(0, lambda: tell("shown"))
    timer = QTimer(window, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    if os.environ.get(STALLS_VARIABLE):
        timer.start()


def watch_event(began: float, window: Window, event: object) -> None:
    match event:
        case PhaseChanged(phase):
            tell(phase)
            if phase == "idle":
                watch_engines()
        case Answering(_, timings):
            tell("answering", **vars(timings))
        case TurnEnded():
            reply, skill = event.remembered, event.skill
            tell("ended", heard=event.heard, reply=reply, interrupted=event.interrupted, skill=skill)
        case ConversationReset():
            tell("afresh")
        case HandsFreeChanged(mode):
            tell(mode)


def watch_playback(began: float, playback: Playback, error: Exception | None) -> None:
    tell("played", underruns=playback.underruns, pauses=playback.pauses, dropouts=playback.dropouts)


@functools.cache
def watch_engines() -> None:
    """Hooks the engines' methods. Call it once they are loaded, so as not to slow the start."""
    from voicedesk.engines.common.chunked_asr import ChunkedStream
    from voicedesk.engines.decoder.model import Decoder
    from voicedesk.engines.piper.model import Piper

    stages = [(ChunkedStream, "_transcribe", "recogniser"), (Decoder, "predict", "chat model")]
    for owner, method, stage in [*stages, (Piper, "plan", "voice"), (Piper, "sound", "voice")]:
        after(owner, method, lambda began, *_, stage=stage: tell("work", stage=stage, began=began))


if __name__ == "__main__":
    managed.STANDBY_S = float(os.environ.get(STANDBY_VARIABLE, managed.STANDBY_S))
    after(Window, "bring_forward", watch_event_loop)
    after(Window, "show_event", watch_event)
    after(Playback, "_end", watch_playback)
    after(Speaker, "duck", lambda began, speaker, how: tell("duck", how=how.name))
    sys.exit(main())
