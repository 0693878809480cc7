"""Following the real program from outside."""

import time
from contextlib import suppress

from tests.support.devices import wait_until
from tests.support.engines import PATIENCE_S
from voicedesk.desktop.control import NotRunningError, send_command


def wait_for_state(state):
    def reached():
        time.sleep(0.02)
        with suppress(NotRunningError):
            return send_command("status")["state"] == state

    wait_until(reached, PATIENCE_S)
