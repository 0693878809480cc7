"""Hands-free in the real window, at a desk whose microphone hears its speaker.

The echo is 6 dB down. Both modes get the same synthetic questions, and are timed from the end of the speech;
the key comes up 150 ms later. The idle cost is the whole process's, with the window in front, both while the
devices stand by and after they have closed.
"""

import time
from functools import partial
from statistics import median

from benchmarks.material import QUESTIONS, samples_of, spoken_questions
from benchmarks.report import Table
from benchmarks.stopwatch import RELEASE_AFTER_S, Stopwatch, Turn, timed_window
from tests.support.room import from_first_word
from voicedesk.audio.device.managed import STANDBY_S
from voicedesk.conversation.hands_free.wording import words_of

_window = partial(timed_window, echo_db=-6)
_REPLY_RMS = 0.05  # speech this loud is 6 dB above the echo
_TALKATIVE = 'system_prompt = "You are a teacher. Explain every answer in five long sentences."\n'


def measure(rounds: int = 2, interruptions: int = 20, idle_s: float = 20) -> Table:
    clips = spoken_questions(QUESTIONS)
    with _window() as watch:
        time.sleep(3)
        keyed = [watch.ask(clip) for clip in clips]
        standby_share, keyed_share = _idle_shares(watch, idle_s)
        after_rest = watch.ask(clips[0]).all("ended")[0]["heard"]
    with _window("--hands-free") as watch:
        watch.wait_for("awake")
        with watch.in_noise(0.001):
            ready_share, free_share = _idle_shares(watch, idle_s)
        free = [watch.ask_hands_free(clip) for clip in clips * rounds]
        time.sleep(2)
        ended = [event for event in watch.events if event["kind"] == "ended" and event["heard"]]
        held = sum(event["kind"] == "duck" and event["how"] == "HELD" for event in watch.events)
    keyed_ms, free_ms = _from_speech_ms(keyed), _from_speech_ms(free[: len(clips)])
    later_ms = [after - before for before, after in zip(keyed_ms, free_ms, strict=True)]
    extra_ms = median(free_ms) - median(keyed_ms)
    cut, unasked = sum(event["interrupted"] for event in ended), len(ended) - len(free)
    return [
        ("", "measured"),
        (f"end of speech to first sound, median of {len(clips)}: push-to-talk", f"{median(keyed_ms):.0f} ms"),
        ("**the same, hands-free**", f"**{median(free_ms):.0f} ms** ({extra_ms:+.0f} ms)"),
        ("more than push-to-talk counted from the key", f"{extra_ms + 1000 * RELEASE_AFTER_S:+.0f} ms"),
        ("the question that hands-free delayed most", f"{max(later_ms):+.0f} ms"),
        (
            f"{len(free)} replies and nobody speaking: held, interrupted, answered",
            f"{held}, {cut}, {unasked}",
        ),
        *_interruptions(interruptions),
        (
            "a quiet room, hands-free: for a minute after a use; from then on",
            f"{ready_share:.1f} %; {free_share:.1f} % of a core",
        ),
        ("the same in push-to-talk", f"{standby_share:.1f} %; {keyed_share:.1f} % of a core"),
        ("the next question keeps its first word", "yes" if _opens(after_rest, QUESTIONS[0]) else "no"),
    ]


def _idle_shares(watch: Stopwatch, idle_s: float) -> tuple[float, float]:
    """While the devices stand by, and after that."""
    resting_at = time.monotonic() + STANDBY_S + 1
    time.sleep(10)  # the detector rests once the noise has been steady for a while
    status_by = watch.processor_share(idle_s)
    time.sleep(max(0.0, resting_at - time.monotonic()))
    return status_by, watch.processor_share(idle_s)


def _from_speech_ms(turns: list[Turn]) -> list[float]:
    return [1000 * (turn.sound_at - turn.speech_ended_at) for turn in turns]


def _opens(heard: str, said: str) -> bool:
    return words_of(heard)[:2] == words_of(said)[:2]


def _interruptions(count: int) -> Table:
    """Times barge-in, by asking each question over the reply to the last one."""
    texts = QUESTIONS[-count - 1 :]
    first, *speeches = (from_first_word(samples_of(clip)) for clip in spoken_questions(texts))
    with _window("--hands-free", settings=_TALKATIVE) as watch:
        watch.wait_for("awake")
        watch.say(first)
        times = [watch.talk_over(each * _REPLY_RMS / each.std(), time.monotonic()) for each in speeches]
        watch.talk_over(first, time.monotonic())  # ends the last turn, which tells what was heard
        time.sleep(2)
        heard = [event["heard"] for event in watch.events if event["kind"] == "ended"]
    quiet_ms = [each for each in times if each is not None]
    soon = sum(each <= 400 for each in quiet_ms)
    kept = sum(any(_opens(each, text) for each in heard) for text in texts[1:])
    return [
        (
            "speech over a reply: quiet within 400 ms",
            f"{soon} of {len(quiet_ms)}; median {median(quiet_ms):.0f} ms, worst {max(quiet_ms):.0f} ms",
        ),
        ("its first two words in the transcript", f"{kept} of {count}"),
    ]
