"""The window's language."""

from PySide6.QtCore import QLocale

from voicedesk.app.assistant import Assistant
from voicedesk.gui import translations
from voicedesk.gui.settings.section import Chooser, Section
from voicedesk.gui.widgets import label


class LanguageSection(Section):
    """The "Language" card, which is hidden while English is the only choice."""

    def __init__(self, assistant: Assistant) -> None:
        super().__init__(assistant, self.tr("Language"))
        codes = translations.available()
        names = [(QLocale(code).nativeLanguageName().capitalize(), code.lower()) for code in codes]
        chooser = Chooser()
        english = QLocale.languageToString(QLocale.Language.English), "en"
        chooser.set_items([(self.tr("The system’s"), ""), english, *names], self.settings.language)
        chooser.chosen.connect(lambda code: self.save(language=code))
        note = self.tr("It changes at the next start. Answers follow the language that you speak.")
        self.add_field(self.tr("The window’s language"), chooser, note=label(note, "note"))
        if not codes:
            self.hide()
