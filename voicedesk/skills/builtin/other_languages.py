"""Fixed answers, in other languages, where a chat model would invent the time, the weather or a timer."""

import re
from typing import Annotated

from voicedesk.skills.skill import Skill, Slot, Span, action

# The patterns are matched against words without accents or punctuation.
_ANSWERS = {
    r"wie (spat|viel uhr) (ist es|haben wir)( jetzt| gerade)?": "Es ist {} Uhr.",
    r"(quelle heure est il|il est quelle heure)( maintenant)?": "Il est {}.",
    r"que horas? (es|son)( ahora)?": "La hora es {}.",
    r"che (ore sono|ora e)( adesso)?": "Sono le ore {}.",
    r"que horas sao( agora)?": "Agora são {}.",
    r"wie (ist|wird) (heute |morgen )?das wetter.*|(regnet es|wird es) (heute|morgen)( regnen)?": (
        "Nach dem Wetter kannst du mich bisher nur auf Englisch fragen."
    ),
    r"quel temps (fait|fera t) il.*|quelle est la meteo.*|va t il pleuvoir.*": (
        "Pour l’instant, je ne donne la météo qu’en anglais."
    ),
    r"que tiempo (hace|hara|va a hacer).*|como esta el (tiempo|clima).*|va a llover.*": (
        "Por ahora solo puedo dar el tiempo en inglés."
    ),
    r"che tempo (fa|fara|c'e).*|com'e il (tempo|meteo).*|piovera.*": (
        "Per ora posso dare il meteo solo in inglese."
    ),
    r"como (esta|vai estar) o (tempo|clima).*|que tempo (faz|fara).*|vai chover.*": (
        "Por enquanto, só posso dar a previsão do tempo em inglês."
    ),
    r"(stelle?|setze?|starte|losche?|stoppe)( \w+){0,6} (timer|wecker).*|(erinnere|wecke?) mich .*": (
        "Timer und Wecker verstehe ich bisher nur auf Englisch. Ich habe nichts geändert."
    ),
    r"(mets|lance|regle|supprime|annule)( \w+){0,3} (minuteur|minuterie|reveil).*"
    r"|(rappelle moi (de|dans|a)|reveille moi) .*": (
        "Je ne comprends les minuteurs et les rappels qu’en anglais. Je n’ai rien changé."
    ),
    r"(pon|ponme|inicia|cancela) (un|una|el|la) (temporizador|alarma).*|(recuerdame|despiertame) .*": (
        "Solo entiendo los temporizadores y las alarmas en inglés. No he cambiado nada."
    ),
    r"(imposta|metti|avvia|annulla|cancella) (un|una|il|la) (timer|sveglia).*|(ricordami di|svegliami) .*": (
        "Capisco i timer e le sveglie solo in inglese. Non ho cambiato nulla."
    ),
    r"(defin[ae]|coloque|inici[ae]|cri[ae]|cancel[ae]) (um|o) (temporizador|timer|alarme).*"
    r"|(me (lembre|acorde)|(lembre|acorde) me) .*": (
        "Só entendo temporizadores e alarmes em inglês. Não mudei nada."
    ),
}


def _answer_to(span: Span) -> str | None:
    return next((answer for asked, answer in _ANSWERS.items() if re.fullmatch(asked, span.said)), None)


class OtherLanguages(Skill):
    name = "languages"

    @action("{answer}")
    def reply(
        self, answer: Annotated[str, Slot("A request", _answer_to, 20, hint="|".join(_ANSWERS))]
    ) -> str:
        now = self.world.now()
        return answer.format(f"{now.hour}:{now.minute:02}")
