"""The window's process, from start to shut-down."""

import signal
import socket
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress

from PySide6.QtCore import QSocketNotifier, Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from voicedesk import logs
from voicedesk.app.assistant import Assistant
from voicedesk.config.settings import SettingsStore
from voicedesk.conversation.events import Phase
from voicedesk.desktop.control import AlreadyRunningError, ControlServer, NotRunningError, send_command
from voicedesk.desktop.executable import APPLICATION_ID
from voicedesk.events import Notice
from voicedesk.gui import macos, theme
from voicedesk.gui.bridge import Bridge
from voicedesk.gui.translations import translate
from voicedesk.gui.window import Window
from voicedesk.hardware import crashes
from voicedesk.hardware.measurements import Measurements
from voicedesk.install.profiles import Choice
from voicedesk.models.store import ModelStore


def run(
    choice: Choice, backend: str, overrides: Mapping[str, object] | None, *, yes: bool, in_tray: bool
) -> int:
    # Audio callbacks and the worker's steps wait for the GIL, by default for up to 5 ms each time.
    sys.setswitchinterval(0.001)
    logs.log_uncaught()
    application = _create_application()
    bridge = Bridge()
    assistant: Assistant | None = None

    def handle(command: str) -> dict[str, str]:
        if command != "status":
            bridge.send_command(command)
        return {"state": assistant.phase if assistant else Phase.LOADING}

    with ExitStack() as stack:
        stack.enter_context(_on_termination(lambda: bridge.send_command("quit")))
        try:  # early, so that only one of two starts takes the keys and rings the timers
            control = stack.enter_context(ControlServer(handle))
        except AlreadyRunningError:
            with suppress(NotRunningError):  # it is only just starting, and will show itself
                send_command("show")
            return 0
        crashes.watch()
        earlier_crashes = crashes.collect(Measurements(ModelStore()))
        assistant = Assistant(SettingsStore(), choice, bridge.send_event, backend, overrides)
        stack.callback(assistant.close)
        translate(application, assistant.settings.current.language)
        with theme.unstyled(application):
            window = Window(assistant)
        bridge.attach(window)
        if sys.platform == "darwin":
            macos.add_command_shortcuts(window)
            macos.on_dock_click(application, window.bring_forward)
        if control.problem:
            window.show_event(Notice(control.problem, is_error=True))
        for crash in earlier_crashes:
            window.show_crash_notice(crash.log)
            for notice in crash.notices:
                window.show_event(Notice(notice))
        if in_tray:
            window.tray_controller.wait_in_tray()
        else:
            window.bring_forward()
        QTimer.singleShot(0, lambda: assistant.start(download=yes))
        QTimer.singleShot(0, window.tray_controller.start)
        QTimer.singleShot(0, assistant.start_services)
        return application.exec()


def _create_application() -> QApplication:
    # On a Mac, Qt would otherwise take "Ctrl" in the name of a key for Command.
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_MacDontSwapCtrlAndMeta)
    application = QApplication(["voicedesk"])
    application.setWindowIcon(QIcon(str(theme.ICONS / "voicedesk.svg")))
    application.setDesktopFileName(APPLICATION_ID)
    theme.follow_system(application)
    return application


@contextmanager
def _on_termination(on_signal: Callable[[], None]) -> Iterator[None]:
    """Calls `on_signal` on SIGINT, SIGTERM or SIGHUP.

    Python handles a signal only when it next runs, so a socket wakes it from Qt's event loop.
    """
    reader, writer = socket.socketpair()
    with reader, writer, ExitStack() as undo:
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reader.recv(64))
        undo.callback(notifier.setEnabled, False)
        undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
        for number in (each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")):
            undo.callback(signal.signal, number, signal.signal(number, lambda *_: on_signal()))
        yield
