import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.conversation.speakable import Phraser, speakable

# Model-labelled.
READINGS = """
de | Es kostet 49,95 € und öffnet um 8:00 Uhr. | Es kostet neunundvierzig Euro fünfundneunzig und öffnet um acht Uhr.
de | Am 3. Oktober 1990 um 1:05. | Am dritten Oktober neunzehnhundertneunzig um ein Uhr fünf.
de | Heute ist der 24.12.2024. | Heute ist der vierundzwanzigste Dezember zweitausendvierundzwanzig.
de | Es sind 3. Das reicht. | Es sind drei. Das reicht.
de | Etwa 1.250.000 km, z. B. 3,14. | Etwa eine Million zweihundertfünfzigtausend Kilometer, zum Beispiel drei Komma eins vier.
de | Bei -5 °C dauert es 1 Stunde. | Bei minus fünf Grad Celsius dauert es eine Stunde.
de | 2 + 2 = 4, also 10-20 %. | zwei plus zwei gleich vier, also zehn bis zwanzig Prozent.
de | Rund 2,5 Millionen € oder 1 €. | Rund zwei Komma fünf Millionen Euro oder ein Euro.
fr | Il est 21h30, et ça coûte 1 250,50 €. | Il est vingt-et-une heures trente, et ça coûte mille deux cent cinquante euros cinquante.
fr | Le 1er mai, la 2e fois, la 1re place ! | Le premier mai, la deuxième fois, la première place!
fr | C'est l'été : 71 % et 3 millions €. | C'est l'été: soixante-et-onze pour cent et trois millions d'euros.
fr | M. Dupont arrive le 01/02/2024 à 1:00. | monsieur Dupont arrive le premier février deux mille vingt-quatre à une heure.
es | ¿Cuesta $21? ¡Son las 13:15! | Cuesta veintiún dólares? Son las trece y quince!
es | Hay 200 personas en la 3.ª planta. | Hay doscientas personas en la tercera planta.
es | Nació el 12/10/1492 y mide 1,8 m. | Nació el doce de octubre de mil cuatrocientos noventa y dos y mide uno coma ocho metros.
it | Costa 1 € alle 9:30, cioè il 15%. | Costa un euro alle nove e trenta, cioè il quindici per cento.
it | Ha 2.800.000 abitanti dal 2020. | Ha due milioni ottocentomila abitanti dal duemilaventi.
pt | Custa R$ 12,50 às 2:00. | Custa doze reais e cinquenta às duas horas.
pt | O 1º lugar, 2 horas e 1,234,567. | O primeiro lugar, duas horas e um milhão duzentos e trinta e quatro mil quinhentos e sessenta e sete.
pt | Ligue 0800 ou veja exemplo.com.br. | Ligue zero oito zero zero ou veja exemplo ponto com ponto br.
ja | 今は3時です。 | 今は 3 時です。
"""
CASES = [line.split(" | ") for line in READINGS.strip().splitlines()]


@pytest.mark.parametrize(("language", "written", "spoken"), CASES)
def test_readings_do_not_depend_on_how_the_text_arrives(language, written, spoken):
    assert speakable(written, language) == spoken
    phraser = Phraser(language=language)
    phrases = [phrase for char in written for phrase in phraser.push(char)] + phraser.flush()
    assert " ".join(phrase.text for phrase in phrases) == spoken
    assert {phrase.language for phrase in phrases} == {language}


@settings(max_examples=200)
@given(
    language=st.sampled_from(["de", "fr", "es", "it", "pt"]),
    parts=st.lists(
        st.sampled_from([*"0123456789.,:/- €%ºh", "000", " Uhr", "am ", " Millionen "]), max_size=40
    ),
)
def test_no_digit_reaches_the_voice(language, parts):
    assert not any(char.isdigit() for char in speakable("".join(parts), language))
