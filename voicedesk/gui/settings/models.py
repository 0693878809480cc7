"""Which models are used. Nothing is downloaded without asking."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from voicedesk.app.assistant import Assistant
from voicedesk.app.model_events import ModelsLoaded, SetupNeeded
from voicedesk.config.addresses import is_address
from voicedesk.errors import VoicedeskError
from voicedesk.events import Event
from voicedesk.gui.models.choosing import choose_models
from voicedesk.gui.models.facts import facts, total_size
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.widgets import column, frame, label, show_checked
from voicedesk.models.catalogue import MODELS, PROFILES, ROLES, Model, Role, find_model


class ModelsSection(Section):
    """The "Models in use" card: the profile, and a model for each role."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("Models in use"))
        self._loaded: dict[Role, Model] = {}
        names = {
            "profile": self.tr("Profile"),
            "asr": self.tr("Speech recogniser"),
            "llm": self.tr("Chat model"),
            "tts": self.tr("Voice"),
        }
        self._choosers = {key: Chooser() for key in names}
        self._notes = {key: label(look="note") for key in names}
        for key, chooser in self._choosers.items():
            chooser.chosen.connect(partial(self._choose, key))
            field = self.add_field(names[key], chooser, note=self._notes[key])
            if key == "llm":
                field.addWidget(self._make_audio_input())

    def show_event(self, event: Event) -> None:
        if isinstance(event, ModelsLoaded):
            self._loaded = event.models
            self._show_audio_input(event)
        if isinstance(event, ModelsLoaded | SetupNeeded):
            self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _make_audio_input(self) -> QWidget:
        self._audio_input_box = QCheckBox(self.tr("Let it hear directly"))
        self._audio_input_box.setAccessibleName(self.tr("Let the chat model hear directly"))
        self._audio_input_box.toggled.connect(lambda on: self.save(hear_directly=on))
        reason = self.tr(
            "It gets your speech itself, in place of the transcript, and answers a little later."
        )
        self._audio_input = frame(
            column(self._audio_input_box, label(reason, "note"), spacing=6), margins=(0, 4, 0, 0)
        )
        self._audio_input.hide()
        return self._audio_input

    def _show_audio_input(self, event: ModelsLoaded) -> None:
        """Shows the `hear_directly` option if a loaded model accepts audio, or for as long as it is on."""
        accepts_audio = any(model.hears for model in event.models.values())
        show_checked(
            self._audio_input_box, event.hears_directly if accepts_audio else self.settings.hear_directly
        )
        self._audio_input.setVisible(accepts_audio or self.settings.hear_directly)

    def _refresh(self) -> None:
        choice = self._assistant.choice
        profiles = [(profile.name, profile.id) for profile in PROFILES.values()]
        profile = PROFILES.get(choice.profile)
        self._choosers["profile"].set_items(
            profiles if profile else [(self.tr("Not chosen"), ""), *profiles], choice.profile
        )
        self._notes["profile"].setText(
            profile.description if profile else self.tr("A set of models that suit each other.")
        )
        for role in ROLES:
            self._choosers[role].set_items(self._items(role), getattr(choice, role))
            model = self._loaded.get(role)
            shown = model and (model.name if model.is_remote else f"{model.name} · {facts(model)}")
            in_use = self.tr("In use: {}").format(shown) if shown else ""
            self._notes[role].setText(in_use or self.tr("Not loaded"))

    def _items(self, role: Role) -> list[tuple[str, str]]:
        def name(model: Model) -> str:
            if self._assistant.store.is_installed(model):
                return model.name
            return self.tr("{name} · {size} to download").format(name=model.name, size=total_size([model]))

        models = [model for model in list(MODELS.values()) if role in model.roles]
        if is_address(named := getattr(self._assistant.choice, role)):
            models.append(find_model(named, role))
        return [(self.tr("The profile’s choice"), ""), *((name(model), model.id) for model in models)]

    def _choose(self, key: str, value: str) -> None:
        if value == getattr(self._assistant.choice, key):
            return
        try:
            choose_models(self, self._assistant, {key: value}, self._apply, self._refresh)
        except VoicedeskError as error:
            self.show_problem(str(error))
            self._refresh()

    def _apply(self, changes: dict[str, str]) -> None:
        self.save(**changes)
        self._refresh()
