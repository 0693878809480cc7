"""What each model runs on and why, and the backends that were found."""

from functools import partial

from PySide6.QtCore import QCoreApplication
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import HardwareListed, ModelsLoaded
from voicedesk.desktop.executable import localise_commands
from voicedesk.events import Event
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.widgets import STRETCH, Details, ScrollingPage, button, card, column, frame, label, row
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
        self._steps_down = frame(
            column(label(self.tr("Why lighter models are used"), "heading"), card(column(self._steps)))
        )
        self._steps_down.hide()
        self._backend_card = card(column(label(self.tr("Looking…"), "note")))
        self._retest = button(
            self.tr("Test again"), self._test_again, name=self.tr("Test the hardware again")
        )
        heading = row(label(self.tr("What this computer has"), "heading"), self._retest)
        heading.setStretch(0, 1)
        self._backends = column(heading, self._backend_card)
        self.fill(column(self._stages, self._steps_down, self._backends, STRETCH, spacing=20))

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
        title = " · ".join(
            [device_name(backend.id), state, *([] if backend.tested else [self.tr("untested")])]
        )
        lines = []
        for model_id, trial in backend.trials.items():
            times = self.tr("{:.0f} ms, against {:.0f} ms on the CPU").format(trial.ms, trial.cpu_ms)
            if trial.disturbed:
                times = self.tr("{}, while other programs may have been busy").format(times)
            if trial.problem or trial.cpu_ms:
                lines.append(f"{MODELS[model_id].name}: {trial.problem or times}")
        lines += backend.findings
        layout = column(label(title), label(localise_commands(backend.reason), "note"), spacing=2)
        if lines:
            figures = column(*(label(localise_commands(line), "note") for line in lines), spacing=2)
            name = self.tr("Details of {}").format(device_name(backend.id))
            layout.addWidget(Details(self.tr("Details"), figures, name=name))
        return layout


def device_name(backend: str) -> str:
    """Returns a backend's name in plain words."""
    names = {
        "cpu": QCoreApplication.translate("Devices", "Processor"),
        "cuda": QCoreApplication.translate("Devices", "NVIDIA graphics card"),
        "webgpu": QCoreApplication.translate("Devices", "Graphics card, by WebGPU"),
    }
    return names.get(backend, backend)


class _StagesSection(Section):
    """A backend selector for each of the recogniser, the chat model and the voice."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("What runs where"))
        names: dict[Role, str] = {
            "asr": self.tr("The speech recogniser runs on"),
            "llm": self.tr("The chat model runs on"),
            "tts": self.tr("The voice runs on"),
        }
        self._choosers = {role: Chooser() for role in names}
        self._notes = {role: label(self.tr("Not loaded"), "note") for role in names}
        for role, chooser in self._choosers.items():
            chooser.chosen.connect(partial(self._choose, role))
            self.add_field(names[role], chooser, note=self._notes[role])

    def show_event(self, event: Event) -> None:
        if isinstance(event, ModelsLoaded):
            for role, placement in event.placements.items():
                text = self.tr("{} · {} ({})")
                self._notes[role].setText(
                    text.format(event.models[role].name, device_name(placement.backend.id), placement.reason)
                )
        elif isinstance(event, HardwareListed):
            for role, chooser in self._choosers.items():
                current = self._assistant.backends[role]
                names = [each.id for each in event.backends if each.available or each.id == current]
                chooser.set_items(
                    [(self.tr("Automatic"), AUTO), *((device_name(each), each) for each in names)], current
                )

    def _choose(self, role: Role, backend: str) -> None:
        self.save(**{f"{role}_backend": backend})
