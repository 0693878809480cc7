"""What an offer's models are good and bad at, in plain words."""

from collections.abc import Collection

from PySide6.QtCore import QCoreApplication

from voicedesk.gui.models.facts import language_name
from voicedesk.install.offers import Offer
from voicedesk.models.catalogue import BAD_AT, GOOD_AT, Model


def describe_strengths(offer: Offer) -> list[str]:
    """Returns a sentence on what they do well, and one on what they do badly, where either is known."""
    good, bad, unknown = list[str](), list[str](), list[str]()
    for model in offer.models:
        good += filter(None, [GOOD_AT.get(model.id)])
        bad += filter(None, [BAD_AT.get(model.id)])
        if model.clones:
            good.append(QCoreApplication.translate("Strengths", "copying a voice"))
    for model in dict.fromkeys(each for each in offer.models if each.role == "llm"):
        if model.jobs is None:
            unknown.append(_describe_unmeasured(model))
        else:
            done, failed = _sort_jobs(model.jobs)
            good, bad = [*done, *good], [*failed, *bad]
    sentences = [
        (QCoreApplication.translate("Strengths", "Good at {}."), good),
        (QCoreApplication.translate("Strengths", "Bad at {}."), bad),
    ]
    return [*(sentence.format(listed(words)) for sentence, words in sentences if words), *unknown]


def describe_wait(offer: Offer) -> str:
    wait = QCoreApplication.translate("Strengths", "Replies should start in about {:.1f} seconds here.")
    return wait.format(offer.wait_s)


def listed(words: list[str]) -> str:
    """Returns "a, b and c"."""
    *others, last = words
    pair = QCoreApplication.translate("Strengths", "{} and {}")
    return pair.format(", ".join(others), last) if others else last


def _describe_unmeasured(model: Model) -> str:
    sentence = QCoreApplication.translate("Strengths", "How well {} answers has not been measured.")
    return sentence.format(model.name)


def _sort_jobs(jobs: Collection[str]) -> tuple[list[str], list[str]]:
    """Returns the words for the jobs that a chat model was found fit for, and for the others."""
    words = {
        "explain": QCoreApplication.translate("Strengths", "explaining a letter"),
        "summarise": QCoreApplication.translate("Strengths", "summarising"),
        "draft": QCoreApplication.translate("Strengths", "drafting a message"),
        "translate": QCoreApplication.translate("Strengths", "translating"),
        "sums": QCoreApplication.translate("Strengths", "word problems"),
    }
    done, failed = (
        [text for job, text in words.items() if (job in jobs) == is_fit] for is_fit in (True, False)
    )
    if languages := [language_name(job) for job in jobs if job not in words]:
        names = ", ".join(languages)
        done.append(QCoreApplication.translate("Strengths", "other languages ({})").format(names))
    else:
        failed.append(QCoreApplication.translate("Strengths", "languages other than English"))
    return done, failed
