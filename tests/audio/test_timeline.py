from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.audio.sounds import tone
from voicedesk.audio.files import read_audio
from voicedesk.audio.timeline import Timeline

RATE = 16_000
BEEP_AT_S = 0.4
CONTAINERS = [("a.mp4", "flac"), ("a.mkv", "libopus"), ("a.mkv", "aac"), ("a.ts", "aac"), ("a.ts", "mp2")]


def write_video(path, codec, sounds_at_s, *, clock_s=0, picture_s=1):
    """Writes a video with a sound at each time.

    Each has a beep, and lasts 0.96 s: whole frames in any codec.
    """
    sound = np.zeros(46_080, np.float32)
    sound[int(BEEP_AT_S * 48_000) :][:9_600] = tone(0.2, 48_000)
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg2video", rate=25, width=32, height=32) if picture_s else None
        audio = container.add_stream(codec, rate=48_000, layout="mono")
        for number in range(25 * picture_s):
            picture = av.VideoFrame(32, 32, "yuv420p")
            picture.pts = 25 * clock_s + number
            container.mux(video.encode(picture))
        container.mux(video.encode(None) if video else [])
        for at_s in sounds_at_s:
            frame = av.AudioFrame.from_ndarray(sound[None], format="fltp", layout="mono")
            frame.sample_rate, frame.time_base = 48_000, Fraction(1, 48_000)
            frame.pts = round((clock_s + at_s) * 48_000)
            container.mux(audio.encode(frame))
        container.mux(audio.encode(None))
    return path


def sounds_in(path):
    """Returns where each sound begins in the file, by its beep, and the seconds that were decoded."""
    samples = np.concatenate([*read_audio(path, timeline=(timeline := Timeline()))])
    loud = np.flatnonzero(np.abs(samples) > 0.1)
    onsets = loud[np.diff(loud, prepend=-RATE) > RATE // 4] / RATE
    return [timeline.time_of(onset) - BEEP_AT_S for onset in onsets], len(samples) / RATE


@pytest.mark.parametrize(("name", "codec"), CONTAINERS)
@pytest.mark.parametrize("clock_s", [0, 5_000])
def test_sound_that_starts_late_and_has_gaps_keeps_its_place(tmp_path, name, codec, clock_s):
    times = [4, 4.96, 7, 8.5, 60]
    found, _ = sounds_in(write_video(tmp_path / name, codec, times, clock_s=clock_s))
    assert found == pytest.approx(times, abs=0.035)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mp3", "mp3"), ("a.m4a", "aac"), ("a.ogg", "libopus"), ("a.webm", "libopus"), ("a.wav", "pcm_s16le")],
)
def test_a_codec_s_priming_moves_nothing(tmp_path, name, codec):
    found, _ = sounds_in(write_video(tmp_path / name, codec, [0, 0.96], picture_s=0))
    assert found == pytest.approx([0, 0.96], abs=0.01)


@pytest.mark.parametrize(("name", "expected_s"), [("a.m4a", 4), ("a.mka", 4), ("a.ts", 0)])
def test_a_track_alone_keeps_its_delay_where_the_clock_starts_at_zero(tmp_path, name, expected_s):
    found, _ = sounds_in(write_video(tmp_path / name, "aac", [4], picture_s=0))
    assert found == pytest.approx([expected_s], abs=0.03)


def test_a_broadcast_whose_sound_starts_after_the_probe_is_read(tmp_path):
    found, _ = sounds_in(write_video(tmp_path / "a.ts", "aac", [20], picture_s=21))
    assert found == pytest.approx([20], abs=0.03)


def test_recordings_that_were_joined_follow_one_another(tmp_path):
    part = write_video(tmp_path / "part.ts", "mp2", [0, 0.96], clock_s=100, picture_s=0).read_bytes()
    (tmp_path / "a.ts").write_bytes(part + part)
    assert sounds_in(tmp_path / "a.ts")[0] == pytest.approx([0, 0.96, 1.92, 2.88], abs=0.03)


def test_a_jump_of_a_year_costs_a_short_pause_and_nothing_without_a_timeline(tmp_path):
    path = write_video(tmp_path / "a.mkv", "libopus", [1e6, 3e7])
    found, decoded_s = sounds_in(path)
    assert found == pytest.approx([1e6, 3e7], abs=0.03)
    assert decoded_s < 4
    assert sum(map(len, read_audio(path))) / RATE == pytest.approx(1.92, abs=0.03)


def test_a_real_video_whose_sound_starts_late(shared):
    list(read_audio(shared / "faults/late-audio.mp4", timeline=(timeline := Timeline())))
    assert timeline.span_of(0.32, 0.56) == pytest.approx((4.256, 4.496))


@pytest.mark.parametrize("error_s", [-3_600, 3_600])
def test_a_few_damaged_timestamps_move_nothing_after_them(error_s):
    timeline = Timeline()
    paused_s = sum(timeline.follow(tenth / 10 + error_s * (20 <= tenth < 25), 0.1) for tenth in range(50))
    assert timeline.time_of(4 + paused_s) == pytest.approx(4)


@pytest.mark.parametrize("speed", [0.995, 1.005])
def test_a_clock_that_drifts_is_followed_without_pauses(speed):
    timeline = Timeline()
    assert not any(timeline.follow(speed * tenth / 10, 0.1) for tenth in range(6_000))
    assert timeline.time_of(590) == pytest.approx(590 * speed, abs=0.035)


def test_timestamps_that_stand_still_are_ignored():
    timeline = Timeline()
    assert not any(timeline.follow(0, 0.02) for _ in range(500))
    assert timeline.time_of(9) == 9


@given(st.lists(st.none() | st.floats(-1e9, 1e9), min_size=20, max_size=60))
def test_whatever_the_timestamps_the_pauses_are_bounded_and_a_word_keeps_its_length(timestamps):
    timeline = Timeline()
    pauses = [timeline.follow(timestamp_s, 0.02) for timestamp_s in timestamps]
    assert min(pauses) >= 0
    assert sum(pauses) <= 10 + 0.02 * len(timestamps)
    for start_s in range(12):
        start, end = timeline.span_of(start_s, start_s + 0.5)
        assert 0 <= start < end <= start + 0.501
