import numpy as np

from voicedesk.audio.echo.canceller import CANCELLER_DELAY_SAMPLES, Frame
from voicedesk.audio.echo.double_talk import DoubleTalkRecovery

FRAMES, OPENS_AT, BEGUN_AT = 80, 50, 68
REFERENCE, VOICE, OTHER = np.random.default_rng(0).normal(0, 0.1, (3, FRAMES * 512)).astype(np.float32)
VOICE[: 60 * 512] = 0


def recovered(captured):
    """Returns what is recovered from frames that the canceller has muted altogether."""
    pairs = zip(captured.reshape(-1, 512), REFERENCE.reshape(-1, 512), strict=True)
    frames = [Frame(np.zeros(512, np.float32), True, 0.0, *pair) for pair in pairs]
    recovery = DoubleTalkRecovery(frames[:BEGUN_AT], BEGUN_AT - OPENS_AT)
    return np.concatenate([recovery.opening, *map(recovery, frames[BEGUN_AT:])])


def echo():
    return 0.7 * np.roll(REFERENCE, 2_000) + 0.3 * np.roll(REFERENCE, 2_700)


def test_a_muted_voice_comes_back_without_the_echo():
    wanted = VOICE[OPENS_AT * 512 - CANCELLER_DELAY_SAMPLES : -CANCELLER_DELAY_SAMPLES]
    assert (recovered(echo() + VOICE) - wanted).std() < 0.25 * wanted.std()


def test_an_echo_alone_stays_muted():
    assert not recovered(echo()).any()


def test_a_sound_that_the_speaker_does_not_explain_is_left_to_the_canceller():
    assert not recovered(OTHER + VOICE).any()
