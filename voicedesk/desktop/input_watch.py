"""Whether the user has touched a key or the mouse. It reads the system's idle timer, and so sees no keys."""

import threading
import time
from contextlib import suppress

from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.desktop import system

_POLL_S = 0.1


class InputWatch:
    """Watches from now until the first input, or for `duration_s` at most."""

    def __init__(self, duration_s: float) -> None:
        self._began_at = self._idle_until = time.monotonic()
        self._cancel = CancelToken()
        self.is_supported = False
        """Whether the system has an idle timer. It is known a moment after the start."""
        threading.Thread(target=self._watch, args=(duration_s,), name="input watch", daemon=True).start()

    def was_idle_until(self, moment: float) -> bool:
        """Whether there is known to have been no input before that time on the monotonic clock."""
        return self.is_supported and moment <= self._idle_until

    def close(self) -> None:
        self._cancel.cancel()

    def _watch(self, duration_s: float) -> None:
        with suppress(Cancelled, system.DesktopError), system.idle_timer() as idle_s:
            self.is_supported = True
            # The keys that we have just sent count as input too, and may still be on their way.
            while (now := time.monotonic()) - idle_s() < self._began_at + _POLL_S:
                self._idle_until = now
                if now > self._began_at + duration_s:
                    break
                self._cancel.sleep(_POLL_S)
