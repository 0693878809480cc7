"""Which models are used. Nothing is downloaded without asking."""

from dataclasses import replace
from functools import partial

from PySide6.QtGui import QShowEvent

from voicedesk.assistant import Assistant, ModelsLoaded, SetupNeeded
from voicedesk.conversation.events import Event
from voicedesk.errors import VoicedeskError
from voicedesk.gui.download_question import DownloadQuestion
from voicedesk.gui.model_facts import facts, total_size
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.widgets import label
from voicedesk.models.catalogue import MODELS, PROFILES, ROLES, Model, Role
from voicedesk.models.profiles import missing


class ModelsSection(Section):
    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("Models"))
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
            self.add_field(names[key], chooser, note=self._notes[key])

    def show_event(self, event: Event) -> None:
        if isinstance(event, ModelsLoaded):
            self._loaded = event.models
        if isinstance(event, ModelsLoaded | SetupNeeded):
            self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        choice = self._assistant.choice
        profiles = [(profile.name, profile.id) for profile in PROFILES.values()]
        profile = PROFILES.get(choice.profile)
        self._choosers["profile"].offer(
            profiles if profile else [(self.tr("None"), ""), *profiles], choice.profile
        )
        self._notes["profile"].setText(
            profile.description if profile else self.tr("A set of models that suit each other.")
        )
        for role in ROLES:
            self._choosers[role].offer(self._items(role), getattr(choice, role))
            model = self._loaded.get(role)
            in_use = self.tr("In use: {}").format(f"{model.name} · {facts(model)}") if model else ""
            self._notes[role].setText(in_use or self.tr("Not loaded"))

    def _items(self, role: Role) -> list[tuple[str, str]]:
        def name(model: Model) -> str:
            if self._assistant.store.is_installed(model):
                return model.name
            return self.tr("{name} · {size} to download").format(name=model.name, size=total_size([model]))

        models = [model for model in MODELS.values() if role in model.roles]
        return [(self.tr("The profile’s choice"), ""), *((name(model), model.id) for model in models)]

    def _choose(self, key: str, value: str) -> None:
        if value == getattr(self._assistant.choice, key):
            return
        try:
            needed = missing(replace(self._assistant.choice, **{key: value}), ROLES, self._assistant.store)
        except VoicedeskError as error:  # another role names a model that does not exist
            self.show_problem(str(error))
            self._refresh()
            return
        if needed:
            question = DownloadQuestion(self, needed)
            question.accepted.connect(lambda: self._apply(key, value))
            question.rejected.connect(self._refresh)
            question.open()
        else:
            self._apply(key, value)

    def _apply(self, key: str, value: str) -> None:
        self.save(**{key: value})
        self._refresh()
