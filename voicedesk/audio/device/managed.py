"""What a microphone and a speaker share: a thread that keeps the device open while it is needed."""

import logging
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

from voicedesk.audio.channels import Frames
from voicedesk.audio.device import portaudio
from voicedesk.audio.device.discovery import AudioDeviceError, Kind, Rescan, Stream, follow_defaults
from voicedesk.errors import explain
from voicedesk.logs import Public

START_TIMEOUT_S = 5.0
"""How long an opened device may take to deliver its first block. Bluetooth needs seconds."""
STALL_TIMEOUT_S = 1.5
STANDBY_S = 60.0
"""How long an unused device stays open for a key press. It costs a few percent of a core, even idle."""
_TICK_S = 0.25
_REOPEN_AFTER_S = 0.5
_DEFAULTS_INTERVAL_S = 0.5
_STEADY_BLOCKS = 10  # a stream that ends sooner would only end again

_log = logging.getLogger(__name__)


class _Watchdog:
    """Detects a stream that has ended, or that stays open but no longer calls back."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._blocks = 0
        self._silent_s = 0.0
        self._checked_at = time.monotonic()

    def check(self) -> None:
        stream, now = self._stream, time.monotonic()
        # Time in which this thread did not run either, as in a suspend, is not the device's fault.
        self._silent_s += min(now - self._checked_at, 2 * _TICK_S)
        self._checked_at = now
        if stream.blocks != self._blocks:
            self._blocks, self._silent_s = stream.blocks, 0.0
        if stream.ended and not stream.evicted:
            raise self._error("was disconnected")
        if self._silent_s > (STALL_TIMEOUT_S if stream.blocks else START_TIMEOUT_S):
            raise self._error("stopped responding")

    def _error(self, what: str) -> AudioDeviceError:
        stream = self._stream
        return AudioDeviceError(f"The {stream.kind} “{stream.device.name}” {what}. Check it and try again.")


class ManagedDevice(ABC):
    """Opens, watches, reopens and releases one device. Its callbacks come on its own thread."""

    def __init__(self, kind: Kind, name: str, on_notice: Callable[[str], None], linger_s: float) -> None:
        self._kind: Kind = kind
        self._on_notice = on_notice
        self._linger_s = linger_s

        # Requested state, which callers write.
        self._name = name
        self._selection_count = 0
        self._standby_s, self._standby_at = 0.0, -math.inf
        self._closed = False
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._retry_at = 0.0

        # Actual state, which the device's thread writes.
        self._stream: Stream | None = None
        self._opened_selection_count = 0
        self._used_at = self._defaults_checked_at = -math.inf
        self._lost: Stream | None = None
        self._last_notice = ""
        self._thread = threading.Thread(target=self._run, name=kind, daemon=True)
        portaudio.before_exit.add(self._close_and_wait)
        self._thread.start()

    def set_standby(self, on: bool, *, lasting: bool = True) -> None:
        """Keeps the device open between uses: indefinitely if `lasting`, or else for `STANDBY_S`."""
        self._standby_s = 0.0 if not on else math.inf if lasting else STANDBY_S
        self.expect_use()

    def expect_use(self) -> None:
        """Renews a standby, even one that has run out."""
        self._standby_at = time.monotonic()
        self._request()

    def close(self) -> None:
        """Releases the device for good. Whatever still uses it fails."""
        with self._lock:
            self._closed = True
        self._wake.set()

    @abstractmethod
    def _in_use(self) -> bool: ...

    def _in_turn(self) -> bool:
        return self._in_use()

    @abstractmethod
    def _audio_callback(self, stream: Stream, block: Frames) -> None:
        """The audio callback."""

    @abstractmethod
    def _on_opened(self, stream: Stream) -> None: ...

    @abstractmethod
    def _process(self, stream: Stream) -> None:
        """Does, on the device's thread, all the work that the audio callback may not."""

    @abstractmethod
    def _on_released(self) -> None: ...

    @abstractmethod
    def _fail_clients(self, error: AudioDeviceError) -> None: ...

    @property
    def _standby(self) -> bool:
        return time.monotonic() - max(self._standby_at, self._used_at) < self._standby_s

    def _close_and_wait(self) -> None:
        self.close()
        self._thread.join(portaudio.EXIT_TIMEOUT_S)

    def _select(self, name: str) -> None:
        self._name = name
        self._selection_count += 1
        self._request()

    def _request(self) -> None:
        self._retry_at = 0.0
        self._wake.set()

    def _closed_error(self) -> AudioDeviceError:
        return AudioDeviceError(f"The {self._kind} has been shut down. Start voicedesk again.")

    def _notify(self, notice: str) -> None:
        if notice != self._last_notice:
            self._last_notice = notice
            self._on_notice(notice)

    def _run(self) -> None:
        try:
            while not self._closed:
                self._wake.wait(_TICK_S if self._stream or self._open_at() < math.inf else None)
                self._wake.clear()
                try:
                    self._step()
                except AudioDeviceError as error:
                    _log.warning("%s", Public(error))
                    self._recover(error)
                except Exception as error:  # or one bad block would cost the device until the next start
                    self._recover(AudioDeviceError(explain(error)))
        finally:
            self.close()
            self._fail_clients(self._closed_error())
            self._release()
            portaudio.before_exit.discard(self._close_and_wait)

    def _open_at(self) -> float:
        """Returns the `time.monotonic` time from which the device should be open. Infinity means never."""
        if self._closed:
            return math.inf
        if self._in_use():
            return 0.0
        return self._retry_at if self._standby else math.inf

    def _step(self) -> None:
        now = time.monotonic()
        if self._in_use():
            self._used_at = now
        unneeded = not self._standby and now - self._used_at > self._linger_s
        evicted = bool(self._stream and self._stream.evicted)
        if unneeded or evicted or self._opened_selection_count != self._selection_count:
            self._release()
        if not self._stream and self._open_at() <= now:
            self._open(self._rescan_allowed(evicted=evicted))
        if self._stream:
            self._process(self._stream)
            self._resume_if_ended(self._stream)
            self._watchdog.check()
            if now - self._defaults_checked_at >= _DEFAULTS_INTERVAL_S:
                self._defaults_checked_at = now
                follow_defaults()

    def _new_stream(self) -> Stream:
        return Stream(self._kind, self._audio_callback, self._in_use, self._in_turn, self._wake.set)

    def _rescan_allowed(self, *, evicted: bool) -> Rescan:
        if evicted:  # or a missing microphone and a missing speaker would evict each other for ever
            return "never"
        # A moment's gap in the other device is better than doing without this one.
        return "always" if self._in_use() or self._lost else "if idle"

    def _open(self, rescan: Rescan) -> None:
        self._opened_selection_count = self._selection_count
        name, lost, self._lost = self._name, self._lost, None
        # A device that opened but never sent a block would do so again, so the default is tried.
        never_started = lost and not lost.blocks and lost.device.name == name
        self._retry_at = math.inf
        stream = self._new_stream()
        stream.open("" if never_started else name, rescan=rescan)
        expected, opened = name or (lost and lost.device.name), stream.device.name
        if expected and expected != opened:
            self._notify(f"The {self._kind} “{expected}” is not available, so “{opened}” is used instead.")
        else:
            self._last_notice = ""
        self._adopt(stream)

    def _resume_if_ended(self, old: Stream) -> None:
        """Reopens a device whose stream ended although it is still there, as when a headset changes rate."""
        if not old.ended or old.evicted or old.blocks < _STEADY_BLOCKS or not self._in_use():
            return
        old.close()
        stream = self._new_stream()
        with suppress(AudioDeviceError):  # it is really gone, as the watchdog will report
            stream.open(old.device.name, rescan="always", or_default=False)
            self._release()
            self._adopt(stream)

    def _adopt(self, stream: Stream) -> None:
        self._stream, self._watchdog, self._retry_at = stream, _Watchdog(stream), 0.0
        self._on_opened(stream)

    def _release(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None
            self._on_released()

    def _recover(self, error: AudioDeviceError) -> None:
        """Handles a failure. A device that has worked is retried soon, and any other at its next use."""
        self._lost = self._stream
        worked = bool(self._lost and self._lost.blocks)
        if self._lost:
            self._retry_at = time.monotonic() + _REOPEN_AFTER_S if worked else math.inf
        self._release()
        if self._in_use():
            self._fail_clients(error)
        elif not worked:
            self._notify(str(error))
