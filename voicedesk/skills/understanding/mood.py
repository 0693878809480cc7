"""The grammatical mood of a request: whether it asks, forbids or only tells of an action."""

import re

from voicedesk.skills.understanding.words import plain

_OPENING = (
    r"(?:(?:hey|hi|ok|okay|so|um|uh|er|oh|well|and|but|also|wait|sorry|right|now|actually|hang on|please) )*"
)
_POLITE = (
    r"(?:can|could|would|will) (?:you|i|we)\b|do you (?:mind|think you)|(?:is it|would it be) (?:possible|ok)"
    r"|are you able|how about|what about|why (?:do not|not)|shall we|when .* (?:tell|let|remind|wake) me"
)
_QUESTION = re.compile(
    rf"{_OPENING}(?:(?:(?:can|could|would|will) you )?(?:please )?(?:check|see|tell me|let me know|remind me"
    r"|i wonder|i (?:want|need|would like) to know) (?:if|whether|what|how|which|where|who)\b(?! you "
    r"(?:can|could))"
    rf"|(?!{_POLITE})(?:(?:what|when|where|why|who|which|how|did|does|is|are|was|were|has|had|should|will|would)\b"
    r"|(?:do|have|am)(?: not)? (?:i|we|you|they)\b))"
)
_ASKS_BY_TONE = re.compile(
    rf"{_OPENING}(?:you(?! (?:can|could|would))|my|our|the|that|it|volume)\b"
    rf"(?!.*\b(?:{_POLITE}|please|remind me|(?:put|add|set|make|take|cancel) (?:it|them|one|that|an?))\b)"
)
_DID = r"(?:set|put|added|deleted|removed|cancell?ed|made|wrote|turned|cleared|muted|changed|moved)"
_NARRATION = re.compile(
    rf"{_OPENING}(?:(?:i|we|he|she|they|you) (?:(?:just|already|have|had) )*{_DID}"
    r"|(?:i|we) (?:always|never|usually|normally|often|sometimes))\b"
    r"(?!.*\b(?:you|please|undo|remind me|(?:make|change|cancel|take|put|delete|move) (?:it|that|them))\b)"
)
_NOT_AN_ORDER = re.compile(
    rf"{_OPENING}(?:(?:do not|never|no need to|i (?:do not|did not) (?:want|need|ask) you to)\b"
    r"(?! (?:forget|let me|wake|need|want|remind))"
    r"|(?:if|imagine|suppose|pretend|spell|translate|repeat after me|in (?:french|german|spanish|italian))\b)"
    r"|.*\b(?:said|says|told me to|asked me to)\b"
)
_RETRACTION = re.compile(
    r"(?i)\w[,.;—]+ (?:(?:no|wait|actually|oh|sorry|hang on)\W+)+"
    r"(?:no|don'?t(?: bother)?|(?:keep|leave) (?:it|them)|never ?mind|forget it|scratch that)\W*$"
)
_NEW_REQUEST = re.compile(
    r"(?:what|when|where|why|who|whose|which|how|did|does|do|is|are|was|were|can|could|would|will|should|have"
    r"|tell|give|explain|describe|write|translate|show|say|help|list|name|play|sing|suggest|recommend)\b"
)
_NO_VALUE = re.compile(
    r"(?:it|that|this|them|those|these|i|you|we|they|he|she|there|thanks|thank|not(?= )|no|nothing|never|so"
    r"|then|now|if|because|yourself|me|wait|sorry|ok|okay|yes|bye|goodbye|good ?(?:night|bye)|finally|another"
    r"|something|let|do not|\w+ (?:it|that) (?:by|in|into))\b"
    r"|(?:is |all )?(?:fine|worries|problem|rush|hurry|need|matter|way|brilliant|great|good|perfect|lovely"
    r"|cool"
    r"|night|right|all|enough|done|more|cheers|ta)$"
)
_STATEMENT = re.compile(
    r"(?:i|we|it|my|our|you|that|this|they|he|she|there|someone|somebody|because|cause|cos|since|while|as"
    r"|so (?:i|we|that|it|they)|the (?:\S+ ){1,3}(?:is|are|was|were|will|has|have|not)|(?:the )?\w+'s"
    r"|thanks|thank you|cheers|to be \w+|(?:just )?in case|is not it)\b"
)
_SUBJECT_AND_VERB = re.compile(
    r"(?:i|we|it|they|he|she|there|you|that (?:is|was)|so|because|cause|not|no|(?:can|could|would|will) you"
    r"|(?:the|my) (?:\S+ ){1,2}(?:is|are|was|has)|(?:put|add|stick|tick|cross|take|read) (?:it|them|that"
    r"|those))\b"
)
_TASK_VERBS = """
add arrange ask back bake book bring buy call cancel change charge chase check clean clear collect confirm
cook cut do drink drop eat email empty feed fetch file fill find finish fix fold get give go hang hoover
invite iron join leave lock look mail make meet message mop move mow order organise organize pack paint pay
phone pick plan post practice practise prep prepare print put read register renew repair replace reply
return review ring schedule see sell send set sign sort start stop stretch study submit sweep take talk tell
text tidy turn update vacuum visit walk wash water wrap write
"""
_MAX_VALUE_WORDS = 9


def is_question(request: str) -> bool:
    """Whether every sentence asks for information. "Could you set a timer?" does not."""
    sentences = re.split(r"(?<=[?.!])\s+(?=[A-Z])", request.strip(), maxsplit=3)
    return all(_QUESTION.match(plain(each[:200])) or asks_by_tone(each) for each in sentences)


def asks_by_tone(sentence: str) -> bool:
    """Whether a statement is put as a question: "My alarm is at 7, isn't it?"."""
    is_one_question = re.fullmatch(r"[^?!]{0,200}\?", sentence) and not re.search(r"\. [A-Z]", sentence)
    return bool(is_one_question and _ASKS_BY_TONE.match(plain(sentence)))


def is_own_request(request: str) -> bool:
    """Whether words are plainly a new question, and so no answer to one."""
    return is_question(request) or plain(request[:40]).startswith("tell me ")


def only_tells_or_asks(request: str) -> bool:
    """Whether a request is a question, or tells of what was done or is usual."""
    return is_question(request) or bool(_NARRATION.match(plain(request[:200])))


def is_retracted(request: str) -> bool:
    """Whether a request ends by taking itself back: "Cancel my alarm, no wait, keep it"."""
    return bool(_RETRACTION.search(request[-100:]))


def is_order(request: str) -> bool:
    """Whether a request could be an order: it does not end in a question, forbid, narrate or quote."""
    last = re.split(r"(?<=[?.!,])\s+", request.strip()[-400:])[-1]
    ends_asking = last.endswith("?") and bool(_QUESTION.match(plain(last)))
    return not (only_tells_or_asks(request) or ends_asking or _NOT_AN_ORDER.match(plain(request[:200])))


def opens_a_request(said: str) -> bool:
    """Whether the words begin like a question or like something asked of a chat model."""
    return bool(_NEW_REQUEST.match(said))


def is_a_value(said: str) -> bool:
    """Whether free words read as a name or a thing, and not as a remark or a new request."""
    return len(said.split()) <= _MAX_VALUE_WORDS and not (opens_a_request(said) or _NO_VALUE.match(said))


def opens_with_a_verb(text: str) -> bool:
    """Whether a text reads as something to do, as "call Ann" does and "oat milk" does not."""
    verb, _, rest = plain(text[:60]).partition(" ")
    return bool(rest) and verb in _TASK_VERBS.split() and not rest.startswith(("and ", "of "))


def is_a_statement(said: str) -> bool:
    """Whether a clause is a remark, such as "the water is not boiling yet"."""
    return bool(_STATEMENT.match(said))


def holds_a_remark(written: str) -> bool:
    """Whether a text runs on past a comma into a remark or another request, and so is no single value."""
    clauses = (plain(each) for each in re.split(r"[,;.!?] ", written[:400])[1:])
    return any(_SUBJECT_AND_VERB.match(each) for each in clauses)
