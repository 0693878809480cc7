"""What each model runs on and why, and the backends that were found."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import HardwareListed, ModelsLoaded
from voicedesk.desktop.executable import localise_commands
from voicedesk.events import Event
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.widgets import STRETCH, ScrollingPage, button, card, column, frame, label, row
from voicedesk.hardware.results import BackendStatus
from voicedesk.install.profiles import recall_plan
from voicedesk.models.catalogue import MODELS, Role
from voicedesk.runtime.backends import AUTO


class HardwarePage(ScrollingPage):
    """Shows each model's placement, the profile's fallbacks and the backends that were found."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__()
        self._assistant = assistant
        self._stages = _StagesSection(assistant)
        self._steps = label(look="note")
        self._steps_down = frame(column(label(self.tr("Steps down"), "heading"), card(column(self._steps))))
        self._steps_down.hide()
        self._backend_card = card(column(label(self.tr("Looking…"), "note")))
        self._retest = button(
            self.tr("Test again"), self._test_again, name=self.tr("Test the hardware again")
        )
        heading = row(label(self.tr("Backends"), "heading"), STRETCH, self._retest)
        self._backends = column(heading, self._backend_card)
        title = label(self.tr("Hardware"), "title")
        self.fill(column(title, self._stages, self._steps_down, self._backends, STRETCH, spacing=20))

    def showEvent(self, event: QShowEvent) -> None:
        self._assistant.model_tasks.list_hardware()

    def show_event(self, event: Event) -> None:
        self._stages.show_event(event)
        if isinstance(event, ModelsLoaded) and self.isVisible():
            self._assistant.model_tasks.list_hardware()
        elif isinstance(event, HardwareListed):
            old, self._backend_card = (
                self._backend_card,
                card(column(*map(self._describe, event.backends), spacing=14)),
            )
            self._backends.replaceWidget(old, self._backend_card)
            old.hide()
            old.deleteLater()
            self._retest.setEnabled(True)
            self._show_steps()

    def _show_steps(self) -> None:
        steps = recall_plan(self._assistant.choice, self._assistant.store, self._assistant.backends).steps
        self._steps.setText("\n\n".join(map(str, steps)))
        self._steps_down.setVisible(bool(steps))

    def _test_again(self) -> None:
        self._retest.setEnabled(False)
        self._assistant.model_tasks.retest_hardware()

    def _describe(self, backend: BackendStatus) -> QLayout:
        state = self.tr("available") if backend.available else self.tr("unavailable")
        title = " · ".join([backend.id, state, *([] if backend.tested else [self.tr("untested")])])
        lines = [backend.reason]
        for model_id, trial in backend.trials.items():
            times = self.tr("{:.0f} ms, against {:.0f} ms on the CPU").format(trial.ms, trial.cpu_ms)
            if trial.disturbed:
                times = self.tr("{}, while other programs may have been busy").format(times)
            if trial.problem or trial.cpu_ms:
                lines.append(f"{MODELS[model_id].name}: {trial.problem or times}")
        lines += backend.findings
        return column(label(title), *(label(localise_commands(line), "note") for line in lines), spacing=2)


class _StagesSection(Section):
    """A backend selector for each of the recogniser, the chat model and the voice."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("What runs where"))
        names: dict[Role, str] = {
            "asr": self.tr("Backend of the speech recogniser"),
            "llm": self.tr("Backend of the chat model"),
            "tts": self.tr("Backend of the voice"),
        }
        self._choosers = {role: Chooser() for role in names}
        self._notes = {role: label(self.tr("Not loaded"), "note") for role in names}
        for role, chooser in self._choosers.items():
            chooser.chosen.connect(partial(self._choose, role))
            self.add_field(names[role], chooser, note=self._notes[role])

    def show_event(self, event: Event) -> None:
        if isinstance(event, ModelsLoaded):
            for role, placement in event.placements.items():
                text = self.tr("{} runs on {} ({})")
                self._notes[role].setText(
                    text.format(event.models[role].name, placement.backend.id, placement.reason)
                )
        elif isinstance(event, HardwareListed):
            for role, chooser in self._choosers.items():
                current = self._assistant.backends[role]
                names = [each.id for each in event.backends if each.available or each.id == current]
                chooser.set_items([(self.tr("Automatic"), AUTO), *((name, name) for name in names)], current)

    def _choose(self, role: Role, backend: str) -> None:
        self.save(**{f"{role}_backend": backend})
