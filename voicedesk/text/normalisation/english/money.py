"""Amounts of money, whose currency is written first and said last."""

from typing import NamedTuple

from voicedesk.text.normalisation.english import spelling, units
from voicedesk.text.normalisation.english.spelling import DECIMAL
from voicedesk.text.normalisation.scanner import WORD_END, Match, Rule, any_of
from voicedesk.text.normalisation.signs.names import sign_names
from voicedesk.text.normalisation.vocabulary import ENGLISH


class _Currency(NamedTuple):
    name: str
    hundredth: str = ""


_TABLE = {
    "$": _Currency("dollar(s)", "cent(s)"),
    "US$ USD": _Currency("US dollar(s)", "cent(s)"),
    "C$ CA$ CAD": _Currency("Canadian dollar(s)", "cent(s)"),
    "A$ AU$ AUD": _Currency("Australian dollar(s)", "cent(s)"),
    "NZ$ NZD": _Currency("New Zealand dollar(s)", "cent(s)"),
    "HK$ HKD": _Currency("Hong Kong dollar(s)", "cent(s)"),
    "€ EUR": _Currency("euro(s)", "cent(s)"),
    "£ GBP": _Currency("pound(s)", "penny/pence"),
    "₹ INR": _Currency("rupee(s)", "paisa/paise"),
    "¥ JPY": _Currency("yen"),
    "CNY RMB": _Currency("yuan"),
    "₩ KRW": _Currency("won"),
    "₽": _Currency("ruble(s)"),
    "R$ BRL": _Currency("real/reais"),
    "CHF": _Currency("Swiss franc(s)"),
    "₺": _Currency("lira"),
    "₴": _Currency("hryvnia(s)"),
    "₪": _Currency("shekel(s)"),
    "₱": _Currency("peso(s)"),
    "₦": _Currency("naira"),
    "₫": _Currency("dong"),
    "฿": _Currency("baht"),
    "₿ BTC": _Currency("bitcoin"),
}
_CURRENCIES = {written: currency for forms, currency in _TABLE.items() for written in forms.split()}
_SCALES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion", "t": "trillion"}

_CURRENCY = rf"(?:{any_of(_CURRENCIES)}|[\p{{Sc}}--¢])"
_CODE = any_of(code for code in _CURRENCIES if code.isalpha())
_NOT_IN_A_FORMULA = r"(?<!\s\$[^$\n]{1,80})"  # which a dollar sign would end
_TRAILING_CURRENCY = rf"[\p{{Sc}}--[$¢]]|{_CODE}|{_NOT_IN_A_FORMULA}\$(?! ?\d)"
_SCALE = rf"(?:(?:[Tt]housand|(?:[MmBb]|[Tt]r)illion|lakh|crore|[mb]n|[kKmMbBT]){WORD_END})"
_AMOUNT_AND_SCALE = rf"(?P<amount>{DECIMAL})(?:[- ]?(?P<scale>{_SCALE}))?"
# In "$5-10" and "$5-$10 million", what follows the second number belongs to the first too.
_LOW_END = rf"(?P<low>{DECIMAL})[-–](?:[$€£¥](?={DECIMAL} ?{_SCALE}))?"


def _exact(amount: str, currency: _Currency, *, adjective: bool) -> str:
    whole, _, decimals = amount.partition(".")
    decimals = decimals.rstrip("0")
    if len(decimals) > (2 if currency.hundredth else 0):
        return f"{spelling.amount(amount)} {units.inflect(currency.name, plural=not adjective)}"
    hundredths = int(decimals.ljust(2, "0"))
    parts = []
    if whole.strip("0") or not hundredths:
        name = units.inflect(currency.name, plural=whole != "1" and not adjective)
        parts.append(f"{spelling.integer(whole or '0')} {name}")
    if hundredths:
        name = units.inflect(currency.hundredth, plural=hundredths != 1 and not adjective)
        parts.append(f"{spelling.cardinal(hundredths)} {name}")
    return " and ".join(parts)


def _money(match: Match) -> str:
    written, adjective = match["code"] or match["currency"], units.is_adjective(match)
    currency = _CURRENCIES.get(written) or _Currency(sign_names(ENGLISH)[written])
    if match["scale"]:
        scale = _SCALES.get(match["scale"].lower(), match["scale"].lower())
        spoken = (
            f"{spelling.amount(match['amount'])} {scale} {units.inflect(currency.name, plural=not adjective)}"
        )
    else:
        spoken = _exact(match["amount"], currency, adjective=adjective)
    sign = "minus" if match["sign"] else ""
    low = f"{spelling.amount(match['low'])} to" if match["low"] else ""
    return f"{sign} {low} {spoken} {units.per(match['per'])}"


RULES = (
    Rule(
        rf"(?P<currency>{_CURRENCY}) ?(?P<sign>[-−])?(?:{_LOW_END})?{_AMOUNT_AND_SCALE}"
        rf"(?: (?:(?P<code>{_CODE})|dollars){WORD_END})?(?:{units.PER})?",
        _money,
    ),
    Rule(
        rf"{_AMOUNT_AND_SCALE} ?(?P<currency>{_TRAILING_CURRENCY}){WORD_END}(?:{units.PER})?",
        _money,
    ),
    Rule(
        r"(?<![\w.])(?P<pence>[1-9]\d?)p(?!\.?\w)",
        lambda match: spelling.counted(int(match["pence"]), "penny", "pence"),
    ),
)
