"""Fixed answers in other languages, where a chat model would invent the time or cannot speak them."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from voicedesk.skills.builtin.jobs import model_can, offer_another_model, other_model
from voicedesk.skills.skill import Action, Skill, Slot, Span, action
from voicedesk.text.languages.identify import identify


class _Wording(NamedTuple):
    asks_the_time: str
    """This and `asks_a_skill` are patterns, for words without accents or punctuation."""
    asks_a_skill: str
    time: str
    english_only: str
    lacking: str
    model_cannot: str
    other_model: str


_WORDINGS = {
    "de": _Wording(
        r"wie (spat|viel uhr) (ist es|haben wir)( jetzt| gerade)?",
        (
            r"wie (ist|wird) (\w+ )?das wetter.*|(stelle?|setze?|starte|losche?)( \w+){0,6} "
            r"(timer|wecker).*|(erinnere|wecke?) mich .*"
        ),
        "Es ist {time} Uhr, am {day}.{month}.{year}.",
        "Das verstehe ich bisher nur auf Englisch. Ich habe nichts geändert.",
        "Das kann ich nicht, und ich schlage nichts im Internet nach.",
        "{} antwortet auf Deutsch nicht zuverlässig. Bitte frag auf Englisch.",
        "Oder versuch es mit {}, auf der Seite „Models“.",
    ),
    "fr": _Wording(
        r"(quelle heure est il|il est quelle heure)( maintenant)?",
        (
            r"quel temps (fait|fera t) il.*|(mets|lance|regle|supprime|annule)( \w+){0,3} "
            r"(minuteur|reveil).*|(rappelle|reveille) moi .*"
        ),
        "Il est {time}, le {day}/{month}/{year}.",
        "Pour l’instant, je ne comprends cela qu’en anglais. Je n’ai rien changé.",
        "Je ne peux pas faire cela, et je ne cherche rien en ligne.",
        "{} ne répond pas de façon fiable en français. Posez la question en anglais.",
        "Ou essayez {}, sur la page « Models ».",
    ),
    "es": _Wording(
        r"que horas? (es|son)( ahora)?",
        (
            r"que tiempo (hace|hara).*|(pon|ponme|inicia|cancela) \w+ (temporizador|alarma).*"
            r"|(recuerdame|despiertame) .*"
        ),
        "La hora es {time}, del {day}/{month}/{year}.",
        "Por ahora solo entiendo eso en inglés. No he cambiado nada.",
        "No puedo hacer eso, y no busco nada en internet.",
        "{} no responde de forma fiable en español. Pregunta en inglés.",
        "O prueba {}, en la página «Models».",
    ),
    "it": _Wording(
        r"che (ore sono|ora e)( adesso)?",
        (
            r"che tempo (fa|fara).*|com'e il tempo.*|(imposta|metti|avvia|annulla) \w+ (timer|sveglia).*"
            r"|(ricordami di|svegliami) .*"
        ),
        "Sono le ore {time} del {day}/{month}/{year}.",
        "Per ora lo capisco solo in inglese. Non ho cambiato nulla.",
        "Non posso farlo, e non cerco nulla in rete.",
        "{} non risponde in modo affidabile in italiano. Chiedi in inglese.",
        "Oppure prova {}, nella pagina «Models».",
    ),
    "pt": _Wording(
        r"que horas sao( agora)?",
        (
            r"como esta o tempo.*|vai chover.*|(defin[ae]|coloque|cancel[ae]) \w+ (temporizador|timer"
            r"|alarme).*|(lembre|acorde) me .*"
        ),
        "Agora são {time}, do dia {day}/{month}/{year}.",
        "Por enquanto, só entendo isso em inglês. Não mudei nada.",
        "Não consigo fazer isso, e não pesquiso nada na internet.",
        "{} não responde de forma confiável em português. Pergunte em inglês.",
        "Ou experimente {}, na página “Models”.",
    ),
}
_ELSEWHERE = r"\b(?:in|a|en|em|no|na|au|aux) [A-ZÀ-Ý]"  # a place, whose time this is not


def _language_slot(field: str) -> Slot:
    """Returns a slot for a whole request, whose value is its language."""
    patterns = {language: getattr(wording, field) for language, wording in _WORDINGS.items()}

    def read(span: Span) -> str | None:
        return next(
            (language for language, pattern in patterns.items() if re.fullmatch(pattern, span.said)), None
        )

    def find(span: Span) -> str | None:
        return language if (language := identify(span.written)) in _WORDINGS else None

    return Slot("A request", read, 20, hint="|".join(patterns.values()), find=find)


TimeRequest = Annotated[str, _language_slot("asks_the_time")]
SkillRequest = Annotated[str, _language_slot("asks_a_skill")]
Elsewhere = Annotated[
    bool,
    Slot(
        "Whether it names a place",
        lambda span: None,
        find=lambda span: bool(re.search(_ELSEWHERE, span.written)) or None,
    ),
]


class OtherLanguages(Skill):
    name = "languages"

    @action("{language}")
    def foreign_time(self, language: TimeRequest, elsewhere: Elsewhere = False) -> str:
        now = self.world.now()
        said = _WORDINGS[language].time.format(
            time=f"{now.hour}:{now.minute:02}", day=now.day, month=now.month, year=now.year
        )
        return self.foreign_skill(language) if elsewhere else said

    @action("{language}")
    def foreign_skill(self, language: SkillRequest) -> str:
        return _WORDINGS[language].english_only

    @action(declines=True)
    def foreign_lacking(self, language: SkillRequest) -> str:
        return _WORDINGS[language].lacking

    @action()
    def beyond_the_model(self, language: SkillRequest) -> str:
        name = self.world.models()["llm"].name
        if not (wording := _WORDINGS.get(language)):
            return f"{name} answers reliably only in English. {offer_another_model(language)}"
        return f"{wording.model_cannot.format(name)} {wording.other_model.format(other_model(language)[0])}"

    def leaves_to_chat(self, action: Action, values: Mapping[str, Any]) -> bool:
        return "language" not in values

    def last_resort(self, request: str) -> tuple[Action, Mapping[str, Any]] | None:
        language = identify(request)
        is_beyond = language and language != "en" and not model_can(self.world, language)
        return (self.action_named("beyond_the_model"), {"language": language}) if is_beyond else None
