from datetime import UTC, datetime

import pytest

from voicedesk.config.settings import Settings
from voicedesk.skills import World
from voicedesk.skills.builtin.other_languages import OtherLanguages
from voicedesk.skills.understanding.grammar import Grammar
from voicedesk.text.languages import identify

REQUESTS = {
    "de": ("Wie spät ist es?", "Wie ist das Wetter in Köln?", "Stell einen Timer auf 5 Minuten."),
    "fr": ("Quelle heure est-il ?", "Quel temps fait-il?", "Supprime le minuteur."),
    "es": ("¿Qué hora es?", "¿Qué tiempo hace hoy?", "Pon un temporizador de 5 minutos."),
    "it": ("Che ore sono?", "Com’è il tempo a Roma?", "Imposta un timer di 5 minuti."),
    "pt": ("Que horas são?", "Vai chover amanhã?", "Lembre-me de ligar para casa."),
}


def answer(request):
    world = World(Settings, print, now=lambda: datetime(2026, 3, 1, 14, 5, tzinfo=UTC))
    (grammar := Grammar(world)).add_skill(OtherLanguages(world))
    match = grammar.match(request)
    return match and match.plan()[0].text


@pytest.mark.parametrize("language", REQUESTS)
def test_the_time_is_told_and_the_rest_declined_in_the_same_language(language):
    answers = [*map(answer, REQUESTS[language])]
    assert "14:05" in answers[0]
    assert all("ngl" in each for each in answers[1:])
    assert [*map(identify, answers)] == [language] * 3


@pytest.mark.parametrize("question", ["Wer hat den Wecker erfunden?", "What does quelle heure est-il mean?"])
def test_a_question_that_only_mentions_them_is_left_to_the_model(question):
    assert answer(question) is None
