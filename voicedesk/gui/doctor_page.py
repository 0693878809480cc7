"""The Doctor page: diagnostic checks, with a fix for each problem."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QLayout, QWidget

from voicedesk.app.assistant import Assistant, Level
from voicedesk.desktop.executable import localise_commands
from voicedesk.doctor.checks import Area, Check, ChecksFinished, LevelTested
from voicedesk.doctor.report import report
from voicedesk.events import Event
from voicedesk.gui.icons import Icon
from voicedesk.gui.level import LevelMeter
from voicedesk.gui.widgets import (
    STRETCH,
    Details,
    ScrollingPage,
    announce,
    button,
    card,
    column,
    frame,
    label,
    row,
)


class DoctorPage(ScrollingPage):
    """Runs the checks when it is opened, and offers microphone and speaker tests."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._checks: Sequence[Check] = ()
        self._level: list[Check] = []
        self._passed: Details | None = None

        self._summary = label(look="strong")
        self._check_again = button(self.tr("Check again"), self._run_checks)
        self._copy = button(self.tr("Copy report"), self._copy_report)
        self._copy.setToolTip(self.tr("It holds nothing that was said."))
        top = column(self._summary, row(self._check_again, self._copy, STRETCH))

        self._meter = LevelMeter()
        self._test_microphone = button(
            self.tr("Microphone"), self._test_level, name=self.tr("Test the microphone level")
        )
        chime = button(self.tr("Speaker"), assistant.test_speaker, name=self.tr("Play a test sound"))
        self._level_result = label(self.tr("Speak for three seconds, or listen for a chime."), "note")
        tests = card(
            column(row(self._test_microphone, self._meter, chime, STRETCH, spacing=10), self._level_result)
        )

        self._results: QWidget = frame(column())
        self._layout = column(
            top,
            self._results,
            column(label(self.tr("Test the sound"), "heading"), tests),
            STRETCH,
            spacing=20,
        )
        self.fill(self._layout)

    def showEvent(self, event: QShowEvent) -> None:
        if self._check_again.isEnabled() and not event.spontaneous():
            self._run_checks()

    def show_event(self, event: Event) -> None:
        match event:
            case Level(rms):
                self._meter.show_level(rms)
            case LevelTested(check):
                self._level = [check]
                self._level_result.setText(f"{check.detail} {check.fix or self.tr('That is a good level.')}")
                self._test_microphone.setEnabled(True)
                announce(self, self._level_result.text())
            case ChecksFinished(checks, finished):
                self._checks = checks
                self._show_checks()
                if finished:
                    self._show_summary()

    def _run_checks(self) -> None:
        assistant = self._assistant
        self._check_again.setEnabled(False)
        self._summary.setText(self.tr("Checking…"))
        assistant.doctor.run_checks(assistant.settings.current, assistant.choice, dict(assistant.backends))

    def _test_level(self) -> None:
        self._test_microphone.setEnabled(False)
        self._level_result.setText(self.tr("Say something…"))
        self._assistant.doctor.test_level()

    def _copy_report(self) -> None:
        QApplication.clipboard().setText(report([*self._level, *self._checks]))
        self._show_status(self.tr("The report is on the clipboard. It holds nothing that was said."))

    def _show_summary(self) -> None:
        count = sum(check.status != "ok" for check in self._checks)
        summaries = {0: self.tr("Everything is in order."), 1: self.tr("One thing needs your attention.")}
        self._show_status(summaries.get(count, self.tr("{} things need your attention.").format(count)))
        self._check_again.setEnabled(True)

    def _show_status(self, text: str) -> None:
        self._summary.setText(text)
        announce(self, text)

    def _show_checks(self) -> None:
        titles: dict[Area, str] = {
            "sound": self.tr("Sound"),
            "permissions": self.tr("Permissions"),
            "keys": self.tr("Keys"),
            "models": self.tr("Models"),
            "files": self.tr("Files"),
            "libraries": self.tr("Libraries"),
            "backends": self.tr("Hardware"),
        }
        failed = sorted((each for each in self._checks if each.status != "ok"), key=lambda each: each.status)
        passed = groupby(
            (each for each in self._checks if each.status == "ok"), lambda each: titles[each.area]
        )
        in_order = column(*(self._group(title, checks) for title, checks in passed), spacing=20)
        was_open = bool(self._passed and self._passed.toggle.isChecked())
        self._passed = Details(self.tr("What is in order"), in_order)
        self._passed.toggle.setChecked(was_open)
        to_fix = [self._group(self.tr("To fix"), failed)] if failed else []
        old, self._results = self._results, frame(column(*to_fix, self._passed, spacing=20))
        self._layout.replaceWidget(old, self._results)
        self._results.show()
        old.hide()
        old.deleteLater()
        self.refit(self._results)

    def _group(self, title: str, checks: Iterable[Check]) -> QLayout:
        return column(label(title, "heading"), card(column(*map(self._describe, checks), spacing=12)))

    def _describe(self, check: Check) -> QLayout:
        icon, state = {
            "ok": ("check", self.tr("In order")),
            "warning": ("information", self.tr("Warning")),
            "problem": ("warning", self.tr("Problem")),
        }[check.status]
        name = label(check.name if check.area == "backends" else check.name.capitalize())
        name.setAccessibleName(f"{state}: {check.name}")
        lines = [name, label(check.detail, "problem" if check.status == "problem" else "note")]
        if check.fix:
            lines.append(fix := label(localise_commands(check.fix)))
            fix.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)  # it may be a command
        described = row(column(Icon(icon, 18), STRETCH), column(*lines, spacing=2), spacing=10)
        described.setStretch(1, 1)
        return described
