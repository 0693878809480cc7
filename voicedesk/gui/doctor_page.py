"""Why it cannot hear or speak, with a fix for each cause."""

from collections.abc import Sequence
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QLayout, QWidget

from voicedesk.app.assistant import Assistant, Level
from voicedesk.doctor.checks import Area, Check, ChecksFinished, LevelTested
from voicedesk.doctor.report import report
from voicedesk.events import Event
from voicedesk.gui.icons import Icon
from voicedesk.gui.level import LevelMeter
from voicedesk.gui.widgets import STRETCH, ScrollingPage, announce, button, card, column, frame, label, row


class DoctorPage(ScrollingPage):
    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._checks: Sequence[Check] = ()
        self._level: list[Check] = []

        self._summary = label(look="muted")
        self._again = button(self.tr("Check again"), self._examine)
        self._copy = button(self.tr("Copy report"), self._copy_report)
        self._copy.setToolTip(self.tr("It holds nothing that was said."))
        top = column(label(self.tr("Doctor"), "title"), self._summary, row(self._again, self._copy, STRETCH))

        self._meter = LevelMeter()
        self._listen = button(
            self.tr("Microphone"), self._test_level, name=self.tr("Test the microphone level")
        )
        chime = button(self.tr("Speaker"), assistant.test_speaker, name=self.tr("Play a test sound"))
        self._verdict = label(self.tr("Speak for three seconds, or listen for a chime."), "note")
        tests = card(column(row(self._listen, self._meter, chime, STRETCH, spacing=10), self._verdict))

        self._found: QWidget = frame(column())
        self._layout = column(
            top, column(label(self.tr("Test"), "heading"), tests), self._found, STRETCH, spacing=20
        )
        self.fill(self._layout)

    def showEvent(self, event: QShowEvent) -> None:
        if self._again.isEnabled() and not event.spontaneous():
            self._examine()

    def show_event(self, event: Event) -> None:
        match event:
            case Level(rms):
                self._meter.show_level(rms)
            case LevelTested(check):
                self._level = [check]
                self._verdict.setText(f"{check.detail} {check.fix or self.tr('That is a good level.')}")
                self._listen.setEnabled(True)
                announce(self, self._verdict.text())
            case ChecksFinished(checks, finished):
                self._checks = checks
                self._show_checks()
                if finished:
                    self._sum_up()

    def _examine(self) -> None:
        assistant = self._assistant
        self._again.setEnabled(False)
        self._summary.setText(self.tr("Checking…"))
        assistant.doctor.examine(assistant.settings.current, assistant.choice, dict(assistant.backends))

    def _test_level(self) -> None:
        self._listen.setEnabled(False)
        self._verdict.setText(self.tr("Say something…"))
        self._assistant.doctor.test_level()

    def _copy_report(self) -> None:
        QApplication.clipboard().setText(report([*self._level, *self._checks]))
        self._tell(self.tr("The report is on the clipboard. It holds nothing that was said."))

    def _sum_up(self) -> None:
        statuses = [check.status for check in self._checks]
        counts = self.tr("Problems: {}. Warnings: {}.").format(
            statuses.count("problem"), statuses.count("warning")
        )
        self._tell(self.tr("Everything is in order.") if set(statuses) == {"ok"} else counts)
        self._again.setEnabled(True)

    def _tell(self, text: str) -> None:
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
            "backends": self.tr("Backends"),
        }
        wrong = sorted((each for each in self._checks if each.status != "ok"), key=lambda each: each.status)
        sound = groupby(
            (each for each in self._checks if each.status == "ok"), lambda each: titles[each.area]
        )
        groups = [(self.tr("To fix"), wrong), *((title, list(checks)) for title, checks in sound)]
        cards = [
            column(label(title, "heading"), card(column(*map(self._describe, checks), spacing=12)))
            for title, checks in groups
            if checks
        ]
        old, self._found = self._found, frame(column(*cards, spacing=20))
        self._layout.replaceWidget(old, self._found)
        self._found.show()
        old.hide()
        old.deleteLater()
        self.refit(self._found)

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
            lines.append(fix := label(check.fix))
            fix.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)  # it may be a command
        described = row(column(Icon(icon, 18), STRETCH), column(*lines, spacing=2), spacing=10)
        described.setStretch(1, 1)
        return described
