import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QApplication

from voicedesk.app.model_events import ModelsFailed
from voicedesk.conversation.events import Confirmed, Heard, Phase, PhaseChanged, Replied, TurnEnded
from voicedesk.gui.conversation import markdown
from voicedesk.gui.conversation.transcript import MAX_VISIBLE_TURNS

MARKUP = '<b>bold</b> <img src="/etc/passwd"> ![x](file:///x.png) [a](https://example.com) &amp; <!-- c -->'


def words(bubble):
    return " ".join(bubble.toPlainText().split())


def dimmed_words(bubble):
    document = bubble.document()
    blocks = map(document.findBlockByNumber, range(document.blockCount()))
    runs = [run.fragment() for block in blocks for run in block]
    dimmed = [run.text() for run in runs if run.charFormat().foreground().style() != Qt.BrushStyle.NoBrush]
    return " ".join(" ".join(dimmed).split())


def receive_many(user, count):
    for number in range(count):
        question = f"Question {number}"
        user.receive(
            Heard(number, question, True), Replied(number, "Yes."), TurnEnded(number, question, "", False)
        )
    user.wait_until(lambda: f"Question {count - 1}" in map(words, user.find_all("You said")))


def test_words_appear_as_they_are_spoken_and_the_reply_as_it_streams(user):
    assert user.sees("on your mind")
    user.receive(Heard(1, "What is", final=False))
    assert words(user.find("You said")) == "What is"
    assert not user.sees("on your mind")
    user.receive(Heard(1, "What time is it?", final=True), Replied(1, "It is"))
    assert words(user.find("Reply")) == "It is"
    assert words(user.find("You said")) == "What time is it?"
    user.receive(Replied(1, " noon."))
    user.wait_until(lambda: words(user.find("Reply")) == "It is noon.")


def test_events_from_another_thread_arrive_in_order(user):
    events = [Heard(1, "Count", final=True), *(Replied(1, f"{number} ") for number in range(500))]
    worker = threading.Thread(target=lambda: [user.assistant.emit(event) for event in events])
    worker.start()
    user.wait_until(lambda: words(user.find("Reply")) == " ".join(map(str, range(500))))
    worker.join()


def test_a_turn_with_an_empty_transcript_is_removed(user):
    user.receive(Heard(1, "uh", final=False))
    user.find("You said")
    user.receive(TurnEnded(1, "", "", interrupted=False))
    user.wait_until(lambda: not user.find_all("You said") and user.sees("on your mind"))


@pytest.mark.parametrize("reply", ["It costs $49.95 and opens at 8:00.", "42.", "1984. It was a leap year."])
def test_the_window_keeps_the_digits(user, reply):
    assert words(user.receive_turn(1, "Well?", reply)) == reply


def test_markdown_is_rendered_and_html_stays_text(user):
    reply = user.receive_turn(1, MARKUP, f"**Sure**: {MARKUP}")
    assert words(user.find("You said")) == MARKUP
    assert words(reply) == f"Sure: {MARKUP}"
    assert reply.document().find("Sure").charFormat().font().bold()


@given(st.lists(st.sampled_from([*MARKUP.split(), "\n", "\n\n", "```", "`", "1. ", "- ", "# ", "> ", "*"])))
def test_no_markdown_makes_an_image_or_a_link(qapp, pieces):
    document = QTextDocument()
    markdown.render(document, "".join(pieces))
    assert not any(each.isImageFormat() or each.toCharFormat().isAnchor() for each in document.allFormats())


@pytest.mark.parametrize(
    ("spoken", "rest", "dimmed"),
    [
        ("1, 2, 3, 4, 5,", " 6, 7.", "6, 7."),
        ("🎉🎉 **Very", " good** news.", "good news."),
        ("Steps:\n\n1. Boil the", " water.\n2. Pour.\n\nDone.", "water. 2. Pour. Done."),
        ("", "Hello.", "Hello."),
    ],
)
def test_an_interrupted_reply_dims_what_was_not_spoken(user, spoken, rest, dimmed):
    assert dimmed_words(user.receive_turn(1, "Go on", spoken + rest, remembered=spoken)) == dimmed
    assert user.sees("Interrupted")


def test_a_reply_shows_its_wait_and_the_stages_on_a_click(user):
    assert dimmed_words(user.receive_turn(1, "Hello", "Hi.")) == ""
    assert not user.sees("250 ms")
    user.click("How long it took")
    assert user.sees("Answered in 250 ms: Recognising 80 ms · Thinking 120 ms · Voicing 50 ms")


def test_a_reply_can_be_copied_and_replayed(user):
    user.receive_turn(1, "Hello", "Hi **there**.")
    user.click("Copy the reply")
    user.click("Say it again")
    assert QApplication.clipboard().text() == "Hi **there**."
    assert user.assistant.calls == [("replay", "Hi **there**.")]


def test_enter_sends_and_shift_enter_starts_a_line(user):
    user.tap("Return")
    user.type("two words")
    user.tap("Shift+Return")
    user.type("more")
    user.tap("Return")
    assert user.assistant.calls == [("send", "two words\nmore")]
    assert user.find("Message").toPlainText() == ""


def test_refused_text_stays_in_the_box(user):
    user.assistant.accepts_text = False
    user.type("keep me")
    user.click("Send")
    assert user.assistant.calls == [("send", "keep me")]
    assert user.find("Message").toPlainText() == "keep me"


def test_a_suggestion_is_sent_on_a_click(user):
    user.click("Why is the sky blue?")
    assert user.assistant.calls == [("send", "Why is the sky blue?")]


def test_a_new_conversation_ignores_late_events_of_the_turn_it_cut_off(user):
    user.receive(Heard(1, "Old", final=True), Replied(1, "Once"))
    user.find("Reply")
    user.click("New conversation")
    user.receive(Replied(1, " upon"), TurnEnded(1, "Old", "Once", interrupted=True))
    user.receive_turn(2, "New", "Yes.")
    assert user.assistant.calls == ["new_conversation"]
    assert [words(bubble) for bubble in user.find_all("You said")] == ["New"]


def test_a_long_conversation_keeps_few_widgets_and_all_its_text(user):
    receive_many(user, MAX_VISIBLE_TURNS + 15)
    assert len(user.find_all("You said")) == MAX_VISIBLE_TURNS
    user.click("Show earlier messages")
    user.click("Show earlier messages")
    assert not user.find_all("Show earlier messages")
    from_the_top = sorted(user.find_all("You said"), key=lambda bubble: bubble.parent().y())
    assert list(map(words, from_the_top)) == [
        f"Question {number}" for number in range(MAX_VISIBLE_TURNS + 15)
    ]


def test_a_growing_reply_does_not_lay_out_earlier_turns_again(user):
    class Resizes(QObject):
        count = 0

        def eventFilter(self, watched, event):
            self.count += event.type() == QEvent.Type.Resize
            return False

    bar, resizes = user.find("Messages").verticalScrollBar(), Resizes()
    user.receive_turn(1, "Count", "A line.\n" * 90)
    reply = user.receive_turn(2, "Again", "A line.\n" * 40)
    user.wait_until(lambda: bar.maximum() > reply.height() >= reply.document().size().height())
    earlier = next(bubble for bubble in user.find_all("Reply") if bubble is not reply)
    earlier.installEventFilter(resizes)
    before = bar.maximum()
    user.receive(Replied(2, "A line.\n" * 20))
    user.wait_until(lambda: bar.maximum() > before)
    assert resizes.count == 0


def test_it_follows_a_growing_reply_unless_the_user_has_scrolled_away(user):
    bar = user.find("Messages").verticalScrollBar()
    user.receive(Heard(1, "Go on", final=True), Replied(1, "A line.\n" * 80))
    user.wait_until(lambda: bar.value() == bar.maximum() > 0)
    bar.setValue(10)
    before = bar.maximum()
    user.receive(Replied(1, "A line.\n" * 20))
    user.wait_until(lambda: bar.maximum() > before)
    assert bar.value() == 10


def test_in_a_narrow_window_even_an_unbroken_word_is_all_in_view(user):
    user.window.resize(user.window.minimumSize())
    reply = user.receive_turn(1, "w" * 300, "x" * 300 + "\n\n```\n" + "y" * 300 + "\n```")
    for bubble in (user.find("You said"), reply):
        user.wait_until(lambda bubble=bubble: bubble.document().size().height() <= bubble.viewport().height())
        assert bubble.document().size().width() <= bubble.viewport().width()
        assert bubble.mapTo(user.window, bubble.rect().topRight()).x() < user.window.width()


def test_after_a_failure_to_load_it_offers_to_try_again(user):
    user.receive(ModelsFailed("Out of memory."), PhaseChanged(Phase.ERROR))
    user.click("Try again")
    assert user.assistant.calls == [("start", True)]


def test_only_a_real_change_is_drawn_as_one_and_only_the_latest_has_undo(user):
    user.receive_turn(1, "And bananas", "Added bananas to your shopping list.")
    assert (user.find_all("Confirmation"), user.find_all("Undo this change")) == ([], [])
    for number in (2, 3):
        user.receive(Heard(number, "Add tea", True), Confirmed(number, True), Replied(number, "Added tea."))
    user.wait_until(lambda: len(user.find_all("Confirmation")) == 2)
    assert len(user.find_all("Undo this change")) == 1
    user.click("Undo this change")
    assert user.assistant.calls[-1] == ("send", "Undo")
