"""A virtual desktop for tests and benchmarks: an X display, a microphone and a speaker.

    with VirtualDesk() as desk, desk.listen() as heard:
        subprocess.Popen([...], env=desk.env)
        desk.key_down("ctrl+space")
        desk.say(samples, 16_000)
        released_at = desk.key_up("ctrl+space")
        wait_s = heard.wait_for_sound(after=released_at) - released_at

PortAudio and Qt read their environment once, so whatever uses the desk must be a child process.
"""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from voicedesk.audio import SPEECH_RATE_HZ, Samples

_PROGRAMS = ("pulseaudio", "pactl", "pacat", "Xvfb", "xdotool")
_TIMEOUT_S = 30.0
_BLOCK_BYTES = 4 * SPEECH_RATE_HZ // 100
_AUDIBLE_RMS = 0.01


class SpeakerRecording:
    """A recording of the speaker's output so far. Times are those of `time.monotonic()`."""

    rate_hz = SPEECH_RATE_HZ

    def __init__(self) -> None:
        self.audible_at: list[float] = []
        """When each audible 10 ms block arrived."""
        self._blocks: list[Samples] = []

    @property
    def samples(self) -> Samples:
        return np.concatenate([np.zeros(0, np.float32), *self._blocks])

    def wait_for_sound(self, after: float = 0.0, timeout_s: float = _TIMEOUT_S) -> float:
        """Waits for an audible block later than `after`, and returns its time."""
        _wait_until(lambda: bool(self.audible_at) and self.audible_at[-1] > after, "a sound", timeout_s)
        return next(moment for moment in self.audible_at if moment > after)

    def wait_for_quiet(self, quiet_s: float, timeout_s: float = _TIMEOUT_S) -> None:
        """Waits until the newest `quiet_s` of the recording hold nothing audible."""
        blocks = max(1, round(quiet_s * 100))

        def quiet() -> bool:
            newest = self._blocks[-blocks:]
            return len(newest) == blocks and not any(map(_audible, newest))

        _wait_until(quiet, "quiet", timeout_s)

    def _read_blocks(self, pipe: IO[bytes]) -> None:
        while len(data := pipe.read(_BLOCK_BYTES)) == _BLOCK_BYTES:
            self._blocks.append(block := np.frombuffer(data, np.float32))
            if _audible(block):
                self.audible_at.append(time.monotonic())


class VirtualDesk:
    """A private Xvfb and PulseAudio. With `echo_db`, the speaker echoes into the microphone at that gain."""

    def __init__(self, echo_db: float | None = None) -> None:
        self._echo_db = echo_db

    @staticmethod
    def missing() -> list[str]:
        """Returns the required programs that are not installed."""
        return [program for program in _PROGRAMS if not shutil.which(program)]

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            # Not pytest's tmp_path: a socket's path may be only about 100 bytes long.
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="desk-")))
            self._variables = {
                "XDG_RUNTIME_DIR": str(folder),
                "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-bus",
            }
            self._start_sound(folder, cleanup)
            self._start_display(cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def env(self) -> dict[str, str]:
        """The whole environment for a child process: this one's as it is now, pointed at the desk."""
        inherited = {name: value for name, value in os.environ.items() if name != "WAYLAND_DISPLAY"}
        return inherited | self._variables

    def say(self, samples: Samples, rate_hz: int) -> None:
        """Speaks into the microphone, and returns when the last sample is out."""
        with _as_file(samples) as sound:
            subprocess.run(_pacat("--playback", "mouth", rate_hz), stdin=sound, env=self.env, check=True)

    @contextmanager
    def saying(self, samples: Samples, rate_hz: int) -> Iterator[None]:
        """Plays into the microphone in the background, until the block ends."""
        command = _pacat("--playback", "mouth", rate_hz)
        with _as_file(samples) as sound, _running(command, env=self.env, stdin=sound):
            yield

    @contextmanager
    def listen(self) -> Iterator[SpeakerRecording]:
        """Records the speaker. The recording is already running when the block begins."""
        heard = SpeakerRecording()
        command = _pacat("--record", "speaker.monitor", heard.rate_hz)
        with _running(command, env=self.env, stdout=subprocess.PIPE) as recorder:
            reader = threading.Thread(target=heard._read_blocks, args=[recorder.stdout], daemon=True)
            reader.start()
            try:
                _wait_until(lambda: heard.samples.size > 0, "the speaker's recorder")
                yield heard
            finally:
                recorder.terminate()
                reader.join()

    def key_down(self, combo: str) -> float:
        """Holds keys, named as xdotool names them ("ctrl+space"). Returns the time just before."""
        return self._key("keydown", combo)

    def key_up(self, combo: str) -> float:
        return self._key("keyup", combo)

    def type_line(self, text: str) -> None:
        subprocess.run(["xdotool", "type", "--delay", "5", text], env=self.env, check=True)
        self._key("key", "Return")

    def _key(self, action: str, combo: str) -> float:
        before = time.monotonic()
        subprocess.run(["xdotool", action, "--delay", "0", combo], env=self.env, check=True)
        return before

    def _start_sound(self, folder: Path, cleanup: ExitStack) -> None:
        socket, alsa_config = folder / "pulse.socket", folder / "asound.conf"
        alsa_config.write_text("pcm.default.type pulse\nctl.default.type pulse\n")
        self._variables |= {"PULSE_SERVER": f"unix:{socket}", "ALSA_CONFIG_PATH": str(alsa_config)}
        modules = [
            # Without norewinds, an idle null sink renders two seconds ahead and a new stream waits for it.
            "null-sink sink_name=speaker rate=48000 channels=2 norewinds=1",
            "null-sink sink_name=mouth rate=48000 channels=1 norewinds=1",
            "remap-source source_name=microphone master=mouth.monitor",
            f"native-protocol-unix socket={socket} auth-anonymous=1",
        ]
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"]
        command += [f"--load=module-{module}" for module in modules]
        private = self.env | {"HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
        cleanup.enter_context(_running(command, env=private, stderr=subprocess.DEVNULL))
        _wait_until(lambda: self._pactl("set-default-source", "microphone"), "PulseAudio's microphone")
        _wait_until(lambda: self._pactl("set-default-sink", "speaker"), "PulseAudio's speaker")
        if self._echo_db is not None:
            route = ["source=speaker.monitor", "sink=mouth", "latency_msec=40", "adjust_time=0"]
            _wait_until(lambda: self._pactl("load-module", "module-loopback", *route), "the echo")
            # It is the only stream so far, so its number is 0.
            volume = ["--", "set-sink-input-volume", "0", f"{self._echo_db}dB"]
            _wait_until(lambda: self._pactl(*volume), "the echo's volume")

    def _pactl(self, *words: str) -> bool:
        return subprocess.run(["pactl", *words], env=self.env, capture_output=True).returncode == 0

    def _start_display(self, cleanup: ExitStack) -> None:
        # Without -noreset the server restarts, and forgets held keys, whenever its last client leaves.
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp", "-noreset"]
        server = cleanup.enter_context(_running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        assert server.stdout
        number = server.stdout.readline().decode().strip()
        if not number:
            raise RuntimeError("Xvfb did not start")
        self._variables |= {"DISPLAY": f":{number}", "QT_QPA_PLATFORM": "xcb"}


@contextmanager
def _running(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def _pacat(direction: str, device: str, rate_hz: int) -> list[str]:
    layout = ["--raw", "--format=float32le", "--channels=1", f"--rate={rate_hz}"]
    return ["pacat", direction, f"--device={device}", "--latency-msec=10", *layout]


@contextmanager
def _as_file(samples: Samples) -> Iterator[IO[bytes]]:
    """Yields the samples as a file. With a closed pipe, pacat spins on a core until it has played them."""
    with tempfile.TemporaryFile() as sound:
        sound.write(samples.astype("<f4").tobytes())
        sound.seek(0)
        yield sound


def _audible(block: Samples) -> bool:
    return bool(np.sqrt(np.mean(block**2)) > _AUDIBLE_RMS)


def _wait_until(condition: Callable[[], bool], what: str, timeout_s: float = _TIMEOUT_S) -> None:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout_s:g} s for {what}")
        time.sleep(0.01)
