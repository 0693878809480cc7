import io
import os
import re
import socket
import stat
import threading
import tracemalloc
import wave

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audio.sounds import pitch_hz, rms, tone
from tests.support.disks import full_disk
from voicedesk.audio.files import AudioFileError, AudioWriter, read_audio

RATE = 16_000
LEVEL = rms(tone(1))
needs_permissions = pytest.mark.skipif(
    os.name != "posix" or os.geteuid() == 0, reason="needs file permissions that bind this user"
)


def read(path):
    return np.concatenate([np.zeros(0, np.float32), *read_audio(path)])


def write_wav(path, channels, rate_hz=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((len(channels), 2, rate_hz, 0, "NONE", ""))
        file.writeframes((np.stack(channels, axis=1) * 32767).astype(np.int16).tobytes())
    return path


def encode(path, codec, samples, rate_hz, layout="mono", video=False):
    with av.open(str(path), "w") as container:
        picture = container.add_stream("mpeg4", rate=1, width=32, height=32) if video else None
        sound = container.add_stream(codec, rate=rate_hz, layout=layout) if codec else None
        if picture:
            container.mux(picture.encode(av.VideoFrame(32, 32, "yuv420p")) + picture.encode(None))
        if sound:
            planes = np.tile(samples, (sound.layout.nb_channels, 1))
            frame = av.AudioFrame.from_ndarray(planes, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate_hz, 0
            container.mux(sound.encode(frame) + sound.encode(None))
    return path


def read_error(path):
    with pytest.raises(AudioFileError, match=re.escape(str(path))) as raised:
        read(path)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("name", "codec", "rate_hz", "layout"),
    [
        ("a.wav", "pcm_s24le", 96_000, "5.1"),
        ("a.flac", "flac", 8_000, "7.1"),
        ("a.mp3", "mp3", 44_100, "stereo"),
        ("a.m4a", "aac", 22_050, "mono"),
        ("a.webm", "libopus", 48_000, "stereo"),
        ("video.mp4", "aac", 48_000, "stereo"),
    ],
)
def test_every_container_gives_the_same_sound(tmp_path, name, codec, rate_hz, layout):
    path = encode(tmp_path / name, codec, tone(2, rate_hz), rate_hz, layout, video="video" in name)
    samples = read(path)
    assert len(samples) / RATE == pytest.approx(2, abs=0.15)
    assert pitch_hz(samples) == pytest.approx(440, abs=2)
    assert rms(samples) == pytest.approx(LEVEL, rel=0.1)


def test_files_written_by_other_programs_are_read_whole(shared):
    rows = [line.split("\t") for line in (shared / "formats/manifest.tsv").read_text().splitlines()[1:]]
    assert len(rows) > 30
    for name, what, *_ in rows:
        path = shared / "formats" / name
        if "big-endian" in what:
            assert "not supported" in read_error(path)
            continue
        rate_hz, length, unit = re.search(r"(\d+) Hz, \d+ ch, ([\d.]+) (frames|s)$", what).groups()
        expected_s = float(length) / (int(rate_hz) if unit == "frames" else 1)
        assert len(read(path)) / RATE == pytest.approx(expected_s, abs=0.1), name


@settings(max_examples=25)
@given(st.integers(1, 24), st.integers(0, 23), st.sampled_from([8_000, 16_000, 44_100]))
def test_sound_on_one_channel_of_several_keeps_its_level(tmp_path, count, live, rate_hz):
    channels = [tone(1.3, rate_hz) * (index == live % count) for index in range(count)]
    assert rms(read(write_wav(tmp_path / "a.wav", channels, rate_hz))) == pytest.approx(LEVEL, rel=0.02)


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    sway = np.linspace(0.99, 1.01, 4 * RATE)  # the louder channel changes halfway
    samples = read(write_wav(tmp_path / "a.wav", [tone(4), -tone(4) * sway]))
    np.testing.assert_allclose(samples, tone(4), atol=0.01)


def test_a_speaker_on_each_channel_is_kept(tmp_path):
    samples = read(write_wav(tmp_path / "a.wav", [tone(2), 0.1 * tone(2, pitch_hz=1000)]))
    amplitude = np.abs(np.fft.rfft(samples)) / RATE
    assert amplitude[[880, 2000]] == pytest.approx([0.3, 0.03], rel=0.05)


def test_rate_and_layout_may_change_in_the_middle(tmp_path):
    first = encode(tmp_path / "1.aac", "aac", tone(2, 44_100), 44_100, "stereo")
    second = encode(tmp_path / "2.aac", "aac", tone(2, 22_050, pitch_hz=700), 22_050)
    (joined := tmp_path / "joined.aac").write_bytes(first.read_bytes() + second.read_bytes())
    samples = read(joined)
    assert len(samples) / RATE == pytest.approx(4, abs=0.2)
    assert [pitch_hz(samples[:RATE]), pitch_hz(samples[-RATE:])] == pytest.approx([440, 700], abs=2)


def test_samples_that_are_not_numbers_spoil_only_their_moment(tmp_path):
    samples = tone(2, 48_000)
    samples[[100, 30_000, 60_000]] = np.nan, np.inf, -np.inf
    decoded = read(encode(tmp_path / "a.wav", "pcm_f32le", samples, 48_000, "stereo"))
    assert rms(decoded) == pytest.approx(LEVEL, rel=0.02)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.mp3", "mp3"), ("a.webm", "libopus")]
)
def test_a_recording_that_was_cut_off_gives_what_it_holds(tmp_path, name, codec):
    path = encode(tmp_path / name, codec, tone(6, 48_000), 48_000)
    os.truncate(path, path.stat().st_size // 2 + 1)
    assert len(read(path)) / RATE == pytest.approx(3, abs=0.5)


def test_a_wav_whose_recorder_died_before_writing_its_length_is_read(tmp_path):
    data = bytearray(write_wav(tmp_path / "a.wav", [tone(2)]).read_bytes())
    data[4:8] = data[40:44] = bytes(4)
    (tmp_path / "a.wav").write_bytes(data)
    assert len(read(tmp_path / "a.wav")) == 2 * RATE


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.mp3", "mp3"), ("a.m4a", "aac"), ("a.ogg", "libopus")],
)
def test_damage_gives_finite_samples_or_a_named_error(tmp_path, capfd, name, codec):
    whole = np.frombuffer(encode(tmp_path / name, codec, tone(0.3), RATE).read_bytes(), np.uint8)
    random = np.random.default_rng(0)
    for _ in range(60):
        data = whole[: random.integers(1, 2 * len(whole))].copy()
        data[random.integers(0, min(len(data), random.choice([80, len(data)])), 3)] = random.integers(256)
        (tmp_path / name).write_bytes(data)
        try:
            assert np.isfinite(read(tmp_path / name)).all()
        except AudioFileError:
            assert "Cannot read" in read_error(tmp_path / name)
    assert capfd.readouterr().err == ""


def test_a_long_file_streams_in_blocks_of_about_a_second(tmp_path):
    path = write_wav(tmp_path / "a.wav", [tone(300, 8_000)], 8_000)
    tracemalloc.start()
    lengths = [len(block) for block in read_audio(path)]
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(lengths) == 300 * RATE
    assert max(lengths) < 2 * RATE
    assert peak_bytes < 4 * sum(lengths) / 5


def test_what_is_not_a_recording_is_refused_by_name(tmp_path):
    (tmp_path / "empty.wav").touch()
    for name in ("notes.txt", "notes.mp3", "notes.wav", "notes.flac"):
        (tmp_path / name).write_text("Buy milk.\n" * 500)
        assert "audio" in read_error(tmp_path / name)
    assert "empty. " in read_error(tmp_path / "empty.wav")
    assert "No such file" in read_error(tmp_path / "missing.wav")
    assert "Check the path" in read_error(tmp_path)
    assert "no audio track" in read_error(encode(tmp_path / "mute.mp4", None, None, RATE, video=True))
    assert "too low" in read_error(write_wav(tmp_path / "slow.wav", [tone(1)], rate_hz=1))


@needs_permissions
def test_an_unreadable_file_is_refused_by_name(tmp_path):
    write_wav(tmp_path / "a.wav", [tone(1)]).chmod(0)
    assert "Permission denied" in read_error(tmp_path / "a.wav")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such names")
@pytest.mark.parametrize("name", ["12:30.wav", "concat:a|b.wav", "Тест é 语音 %d.wav", "caf\udce9.wav"])
def test_a_file_name_is_never_parsed_as_a_protocol_or_pattern(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_wav(name, [tone(1)])
    assert len(read(name)) == RATE


def test_neither_an_address_nor_a_playlist_is_followed(tmp_path):
    write_wav(tmp_path / "other.wav", [tone(1)])
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.mp3"
        segment = f"#EXTM3U\n#EXT-X-TARGETDURATION:9999\n#EXTINF:9999,\n{url}\n"
        playlists = {
            "whole.m3u8": segment + "#EXT-X-ENDLIST\n",
            "live.m3u8": segment,
            "remote.wav": f"ffconcat version 1.0\nfile '{url}'\n",
            "local.wav": "ffconcat version 1.0\nfile other.wav\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
            read_error(tmp_path / name)
        read_error(url)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@settings(max_examples=25)
@given(st.lists(st.lists(st.floats(width=32), max_size=50), max_size=4))
def test_what_is_written_reads_back_within_full_scale(tmp_path, pieces):
    with AudioWriter(tmp_path / "a.wav") as writer:
        for piece in pieces:
            writer.write(np.array(piece, np.float32), RATE)
    expected = [np.clip(value, -1, 1) if np.isfinite(value) else 0 for piece in pieces for value in piece]
    np.testing.assert_allclose(read(tmp_path / "a.wav"), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "container", "codec"),
    [
        ("a.wav", "wav", "pcm_s16le"),
        ("a", "wav", "pcm_s16le"),
        ("a.tmp", "wav", "pcm_s16le"),
        ("a.MP3", "mp3", "mp3"),
        ("a.flac", "flac", "flac"),
        ("a.ogg", "ogg", "opus"),
        ("a.opus", "ogg", "opus"),
        ("a.webm", "webm", "opus"),
        ("a.m4a", "m4a", "aac"),
        ("a.mp4", "mp4", "aac"),
        ("a.aac", "aac", "aac"),
        ("a.aiff", "aiff", "pcm_s16be"),
    ],
)
def test_a_file_has_the_format_that_its_name_says(tmp_path, name, container, codec):
    with AudioWriter(tmp_path / name) as writer:
        writer.write(tone(1, 22_050), 22_050)
        writer.write(tone(1, 44_100), 44_100)
    with av.open(io.BytesIO((tmp_path / name).read_bytes())) as file:  # with no name to go by
        assert container in file.format.name.split(",")
        assert file.streams.audio[0].codec.canonical_name == codec
    samples = read(tmp_path / name)
    assert len(samples) / RATE == pytest.approx(2, abs=0.1)
    assert pitch_hz(samples) == pytest.approx(440, abs=2)


@pytest.mark.parametrize("name", ["a.wma", "a.txt", "a.wav.gz"])
def test_a_format_that_cannot_be_written_is_refused_with_those_that_can(tmp_path, name):
    with pytest.raises(AudioFileError, match=r"not saved as \..*\.wav, \.mp3"):
        AudioWriter(tmp_path / name)


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.flac", "a.opus", "a.m4a"])
@pytest.mark.parametrize("seconds", [1, 6])
def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path, capsys, name, seconds):
    (path := tmp_path / name).write_text("precious")
    with pytest.raises(AudioFileError, match="too large"), full_disk(1_000), AudioWriter(path) as writer:
        writer.write(tone(seconds), RATE)
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "precious")]
    assert capsys.readouterr().err == ""


def test_the_first_write_sets_the_rate(tmp_path):
    with AudioWriter(tmp_path / "a.wav") as writer:
        writer.write(tone(1, 22_050), 22_050)
        writer.write(tone(1, 48_000), 48_000)
    with wave.open(str(tmp_path / "a.wav")) as file:
        assert file.getparams()[:4] == (1, 2, 22_050, 44_100)


def test_writing_nothing_gives_a_valid_file_that_yields_nothing(tmp_path):
    with AudioWriter(tmp_path / "a.wav"):
        pass
    assert list(read_audio(tmp_path / "a.wav")) == []


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.wav").write_text("precious")

    def interrupted():
        with AudioWriter(path) as writer:
            writer.write(tone(1), RATE)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert path.read_text() == "precious"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")
def test_overwriting_keeps_links_and_is_private(tmp_path):
    (path := tmp_path / "a.wav").touch(0o644)
    (link := tmp_path / "link.wav").symlink_to(path)
    with AudioWriter(link) as writer:
        writer.write(tone(1), RATE)
    assert link.is_symlink()
    assert (len(read(path)), stat.S_IMODE(path.stat().st_mode)) == (RATE, 0o600)


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_written_to_and_read_from_but_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    decoded = []
    reader = threading.Thread(target=lambda: decoded.extend(read(pipe)), daemon=True)
    reader.start()
    with AudioWriter(pipe) as writer:
        writer.write(tone(1), RATE)
        writer.write(tone(1), RATE)
    reader.join(30)
    assert pipe.is_fifo()
    assert len(decoded) == 2 * RATE


def test_a_path_that_cannot_be_a_file_is_refused_at_once(tmp_path):
    with pytest.raises(AudioFileError, match="folder is missing"), AudioWriter(tmp_path / "no" / "a.wav"):
        pytest.fail("opened")
    with pytest.raises(AudioFileError, match="Choose another path"), AudioWriter(tmp_path):
        pytest.fail("opened")


@needs_permissions
def test_a_read_only_file_or_folder_is_refused_at_once(tmp_path):
    (tmp_path / "a.wav").touch(0o400)
    (tmp_path / "folder").mkdir(0o500)
    for path in (tmp_path / "a.wav", tmp_path / "folder" / "a.wav"):
        with pytest.raises(AudioFileError, match="Permission denied"), AudioWriter(path):
            pytest.fail("opened")
