from hypothesis import given
from hypothesis import strategies as st

from tests.support.engines import ScriptedChat
from voicedesk.conversation.memory import Exchange, Memory


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=12))
def test_roles_alternate_and_only_a_stop_drops_a_question(outcomes):
    memory = Memory("Be brief.")
    for number, (is_answered, was_stopped) in enumerate(outcomes):
        memory.add(Exchange(f"q{number}.", "Yes." * is_answered, was_stopped), ScriptedChat())
    _, *messages = memory.messages_for("Last")
    assert [message.role for message in messages] == ["user", "assistant"] * (len(messages) // 2) + ["user"]
    asked = " ".join(message.text for message in messages)
    for number in range(len(outcomes)):
        deciding = next((outcome for outcome in outcomes[number:] if any(outcome)), (True, False))
        assert (f"q{number}." in asked) == deciding[0]


def test_a_reopened_conversation_does_not_ask_its_unanswered_question_again():
    memory = Memory("")
    memory.restore([Exchange("Write to my landlord", "")])
    assert [message.text for message in memory.messages_for("Hello")] == ["Hello"]


def test_a_long_question_without_an_answer_leaves_room_for_the_next():
    memory = Memory("")
    memory.add(Exchange("word " * 2000, ""), ScriptedChat())
    assert [message.text for message in memory.messages_for("Hello")] == ["Hello"]


def test_the_model_reads_neither_a_skill_s_turn_nor_a_refusal_of_its_own():
    memory = Memory("")
    for exchange in (
        Exchange("Who wrote Emma?", "Jane Austen."),
        Exchange("Add apples", "Added apples to your shopping list.", is_talk=False),
        Exchange("Order them", "I'm sorry, but I can't do that."),
    ):
        memory.add(exchange, ScriptedChat())
    assert [each.text for each in memory.messages_for("When?")] == [
        "Who wrote Emma?",
        "Jane Austen.",
        "When?",
    ]
    assert len(memory.texts) == 6
