"""The readings of signs that only English has. They go before those that all languages share."""

from voicedesk.text.normalisation.scanner import WORD_END, Rule, starting_with

SUFFIXES = frozenset({"'s"})  # readings that join the word before

# Around these, a star is a key or a wildcard, and multiplies nothing.
_BEFORE_A_KEY = r"\W(?i:the|an|press|dial|tap|hit|type|enter|use|then|and|or|by|with|select)"
_AFTER_A_KEY = rf"(?i:key|button|symbol|sign|character|to|for|and|or|is|means|from){WORD_END}"

RULES = starting_with(
    r"[^\pL\d]|[xº]",
    Rule(rf"['’]s{WORD_END}(?<=\S..)", "'s"),
    Rule(r"['’](?<=\W[fghy].)(?=\(| =)", "prime"),
    Rule(r"(?<=\pL)\(s\)", ""),
    Rule("º", "degrees"),
    Rule(r"#(?<=\s.)(?= of |:)", "number"),
    Rule(rf"\*(?<=\w .)(?<!{_BEFORE_A_KEY} .)(?= [\w$€£(])(?! {_AFTER_A_KEY})", "times"),
    Rule(r"x(?:(?<=\d.)(?=\d)|(?<=\d .)(?= \d))(?=[\d. ]{1,20}(?:=|equals|is \d))", "times"),
    Rule(r"x(?:(?<=[\d'\"′″].)(?<!\W0.)(?=\d)|(?<=[\d'\"′″] .)(?= \d))", "by"),
    Rule(r"x(?<=\d.)(?= (?!x )[a-z]{2})", "times"),
    Rule(r"-(?<=\w .)(?=[a-z]{2,4}(?![\w-]))", "dash"),  # a command's options
    Rule(r"--(?<=\s..)(?=[a-z])", "dash dash"),
    Rule(r"\.(?<=\d.)(?=\d)", "point"),
    Rule(r"\.(?:(?<=[\w *].)(?=[a-z\d])|(?<= .)(?=[A-Z]{2}))", "dot"),
)
SLASH = Rule(r"/(?= ?\w)", "slash")
"""The rule for any other slash. It goes after the shared rules, which recognise a division."""
