"""Which tools go with a request, by the real sentence encoder and without it."""

from types import SimpleNamespace

import pytest

from benchmarks.skills import skills_holding
from tests.support.engines import Events
from voicedesk.conversation.tool_use.actions import Risk, ToolAction
from voicedesk.engines.protocols import Message, Tool
from voicedesk.skills.understanding.classifier import Classifier
from voicedesk.tools.registry import ToolRegistry
from voicedesk.tools.selection import MAX_NEAR_TOOLS, ToolSelector, gives_another_value

DESCRIPTIONS = {
    "switch_light": "Turn the light in a room on or off.",
    "read_inbox": "Read the user's unread emails.",
    "list_commits": "List a repository's commits. Give its path.",
    "track_parcel": "Find where a parcel is.",
    "water_lawn": "Run the garden's sprinkler.",
}
ACTIONS = [
    ToolAction(Tool(name, text, {}), name, Risk.NONE, print, server="git" if "commit" in name else "home")
    for name, text in DESCRIPTIONS.items()
]
LOCAL = SimpleNamespace(with_tools=lambda tools: [tool.name for tool in tools])


def conversation(*texts):
    turns = [Message(("user", "assistant")[index % 2], text) for index, text in enumerate(texts)]
    return [Message("system", "Be brief."), *turns]


def selected(classifier, *texts):
    return [each.tool.name for each in ToolSelector(lambda: classifier).select(ACTIONS, conversation(*texts))]


CASES = [
    (["Turn off the hall light."], "switch_light"),
    (["Where has my parcel got to?"], "track_parcel"),
    (["Ask git what Ann did."], "list_commits"),
    (["Who wrote Emma?"], None),
    (
        ["Turn off the hall light.", "Is that all right?", "Yes.", "It is off.", "And upstairs?"],
        "switch_light",
    ),
    (["Turn off the light.", "In which room?", "The study."], "switch_light"),
    (["Turn off the hall light.", "It is off.", "Who wrote Emma?"], None),
    (["Turn off the hall light.", "It is off.", "Thanks."], None),
    (["Turn off the light.", "It is off.", "Who wrote Emma?", "Austen.", "And Ulysses?"], None),
]


@pytest.mark.parametrize(("texts", "wanted"), CASES)
def test_without_the_encoder_shared_words_decide(texts, wanted):
    names = selected(None, *texts)
    assert wanted in names if wanted else not names


def test_the_encoder_finds_those_and_other_wordings_and_languages(encoder):
    classifier = Classifier.load(encoder)
    others = [(["Any new mail?"], "read_inbox"), (["Wo ist mein Paket?"], "track_parcel")]
    for texts, wanted in [*CASES, *others, (["Why is the speed of light constant?"], None)]:
        names = selected(classifier, *texts)
        assert wanted in names if wanted else not names, texts
        assert len(names) <= MAX_NEAR_TOOLS + 1


def test_the_classifier_finds_a_skills_tool_even_under_another_label(encoder):
    with skills_holding([], Classifier.load(encoder)) as skills:
        registry = ToolRegistry(skills.tools, print, classifier=skills.load_classifier)
        near = registry.near(LOCAL, conversation("Don't let me forget the bins tonight."))
        assert [action.tool.name for action in near] == ["set_reminder"]
        assert not registry.near(LOCAL, conversation("Who invented the alarm clock?"))


@pytest.mark.parametrize(
    ("setting", "is_remote", "has_all", "near"),
    [
        ("auto", False, False, ["cancel_timer"]),
        ("auto", True, True, []),
        ("always", False, True, []),
        ("never", False, False, []),
    ],
)
def test_only_a_remote_model_gets_every_skill_by_default(setting, is_remote, has_all, near):
    chat = SimpleNamespace(**vars(LOCAL), **({"address": "http://localhost"} if is_remote else {}))
    with skills_holding([], None) as skills:
        registry = ToolRegistry(skills.tools, Events().append, lambda: setting)
        assert registry.add_tools(chat) == ([tool.name for tool in skills.tools()] if has_all else [])
        assert [each.tool.name for each in registry.near(chat, conversation("Cancel that timer."))][
            :1
        ] == near


@pytest.mark.parametrize(
    ("words", "name", "arguments", "is_unasked"),
    [
        ("Give my eggs five minutes.", "set_timer", {"duration": "5 minutes"}, False),
        ("How long do eggs take?", "set_timer", {"duration": "5 minutes"}, True),
        ("How many is a gross?", "calculate", {"expression": "12 * 12"}, False),
    ],
)
def test_a_call_that_changes_something_needs_an_order(words, name, arguments, is_unasked):
    with skills_holding([], None) as skills:
        skills.match(words)
        assert next(each for each in skills.tools() if each.name == name).is_unasked(arguments) == is_unasked


@pytest.mark.parametrize(
    ("words", "needs_call"),
    [
        ("What about the study?", True),
        ("Und im Flur?", True),
        ("E in cucina?", True),
        ("È tutto", False),
        ("É isso", False),
        ("Et toi ?", False),
        ("And who wrote Emma?", False),
        ("Et qui est Zola ?", False),
        ("Why is that?", False),
        ("Thanks.", False),
    ],
)
def test_after_a_call_only_another_value_demands_one(words, needs_call):
    assert gives_another_value(words) == needs_call
