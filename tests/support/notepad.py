"""A second program with one line of text, for keys to be typed into. It prints each change as JSON."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

from tests.support.devices import wait_until

CLIPBOARD = "what the user had copied"


class Notepad:
    """The notepad process's text, focus and clipboard, as it last reported them."""

    def __init__(self, process, env):
        self._process, self._env = process, env
        self.window = ""
        self.text, self.changed_at = "", 0.0
        self.lost_clipboard = self.is_active = False
        threading.Thread(target=self._read_changes, daemon=True).start()

    @property
    def pid(self):
        return self._process.pid

    @property
    def has_focus(self):
        return self._xdotool("getwindowfocus", "-f") == self.window

    def focus(self):
        """Gives the notepad the keyboard focus, which nothing else does without a window manager."""
        self._xdotool("windowfocus", "--sync", self.window)

    def clear(self):
        self._process.stdin.write("\n")
        self._process.stdin.flush()
        wait_until(lambda: not self.text)

    def _xdotool(self, *words):
        return subprocess.check_output(["xdotool", *words], env=self._env, text=True, timeout=30).strip()

    def _read_changes(self):
        for line in self._process.stdout:
            vars(self).update(json.loads(line))


@contextmanager
def open_notepad(env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", __name__], env=env, **pipes) as process:
        try:
            notepad = Notepad(process, env)
            wait_until(lambda: notepad.window, 60)
            if "DISPLAY" in env:  # a Wayland compositor gives the focus itself
                notepad.focus()
            yield notepad
        finally:
            process.kill()


def _run():
    from PySide6.QtCore import QSocketNotifier, QTimer
    from PySide6.QtWidgets import QApplication, QLineEdit

    def emit(**changes):
        print(json.dumps(changes), flush=True)

    def ready():
        clipboard.setText(CLIPBOARD)
        clipboard.dataChanged.connect(lambda: emit(lost_clipboard=clipboard.text() != CLIPBOARD))
        emit(window=str(line.winId()))

    application = QApplication(["notepad"])
    clipboard, line = application.clipboard(), QLineEdit(minimumWidth=480)
    line.textChanged.connect(lambda text: emit(text=text, changed_at=time.monotonic()))
    application.focusWindowChanged.connect(lambda window: emit(is_active=bool(window)))
    commands = QSocketNotifier(sys.stdin.fileno(), QSocketNotifier.Type.Read)
    commands.activated.connect(lambda: line.clear() if sys.stdin.readline() else application.quit())
    line.show()
    QTimer.singleShot(100, ready)
    application.exec()


if __name__ == "__main__":
    _run()
