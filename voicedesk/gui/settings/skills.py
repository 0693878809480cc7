"""Settings for the weather skill."""

from PySide6.QtWidgets import QCheckBox, QLineEdit

from voicedesk.app.assistant import Assistant
from voicedesk.gui.settings.section import Section
from voicedesk.gui.widgets import column, label, show_checked


class WeatherSection(Section):
    """The "Weather" card."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("Weather"))
        on = self._switch(self.tr("Answer questions about the weather"), "weather")
        about = self.tr(
            "Each such question sends the place’s name to Open-Meteo.com, whose data is under CC BY 4.0 "
            "and free for non-commercial use. Nothing else is sent."
        )
        self._fields.addLayout(column(on, label(about, "note"), spacing=6))
        place = QLineEdit(
            self.settings.weather_place, placeholderText=self.tr("Such as Leeds, or Portland, Maine")
        )
        place.editingFinished.connect(lambda: self.save(weather_place=place.text().strip()))
        self.add_field(self.tr("Your place"), place)
        self._fields.addWidget(self._switch(self.tr("Give temperatures in Fahrenheit"), "weather_fahrenheit"))

    def _switch(self, name: str, setting: str) -> QCheckBox:
        def save(on: bool) -> None:
            self.save(**{setting: on})
            show_checked(box, getattr(self.settings, setting))

        box = QCheckBox(name)
        box.setAccessibleName(name)
        box.setChecked(getattr(self.settings, setting))
        box.toggled.connect(save)
        return box
