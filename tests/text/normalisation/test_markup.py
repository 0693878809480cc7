import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from voicedesk.text.normalisation import Phraser, normalise


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("1. **Find** the film\n2) Watch it", "one, Find the film. two, Watch it"),
        ("# Plan\nGo *now*, or ~~never~~ __soon__.", "Plan. Go now, or never soon."),
        ("Title\n=====\n\n---\nText", "Title. Text"),
        ("- eggs\n  * milk\r\n+ [ ] tea\n> > said", "eggs. milk. tea. said"),
        ("- [x] tea\n- [ ] milk", "check mark tea. milk"),
        ("Run this:\n```python\nprint(1)\n```\nDone.", "Run this: Done."),
        ("````\n```\nhidden\n```\n````\nShown.", "Shown."),
        ("~~~\nhidden\n~~~\nShown.", "Shown."),
        ("Try: ```sh\nls```\nThen wait.", "Try: Then wait."),
        ("Look.\n```\nnever closed", "Look."),
        ("Type `ls` or ```pwd``` here.", "Type ls or pwd here."),
        ("| Tea | Cups |\n|---|:-:|\n| green | 2 |\n", "Tea, Cups. green, two."),
        ("See [the guide](https://a.org/b_(c)) and ![a cat](cat.png).", "See the guide and a cat."),
        ("See [this][1].[^2]\n[1]: https://a.org", "See this."),
        ("one<br>two <b>three</b> &amp; \\*four\\*", "one two three and four"),
        ("It is **$5** million, or **3** km.", "It is five million dollars, or three kilometers."),
        ("\\( \\frac{1}{2} \\times 4 = 2 \\)", "one half times four equals two"),
        ("2 * 3 and 4*5", "two times three and four times five"),
        ("Set _the_ snake_case name", "Set the snake underscore case name"),
    ],
)
def test_markdown_is_not_read_out(written, spoken):
    assert normalise(written) == spoken


@pytest.mark.parametrize("emoji", ["🎉👍🏽", "👨‍👩‍👧", "🇫🇷", "1️⃣", "#️⃣", "❤️", "ℹ️", "🏴󠁧󠁢󠁳󠁣󠁴󠁿", ":)"])
def test_emoji_are_not_spoken(emoji):
    assert normalise(f"Done! {emoji} Next {emoji}") == "Done! Next"


@pytest.mark.parametrize("text", ["👍", "", " \n", "***", "...", "```\ncode\n```"])
def test_a_reply_with_nothing_to_say_has_no_phrases(text):
    phraser = Phraser()
    assert (phraser.push(text), phraser.cut_early(), phraser.flush()) == ([], None, [])


@pytest.mark.parametrize("text", ["naïve café", "Привет, мир.", "こんにちは。", "नमस्ते दुनिया", "می‌خواهم ١٢٣"])
def test_other_scripts_pass_through_untouched(text):
    assert normalise(text) == text


WORDS = st.lists(st.sampled_from(["red", "fox", "Jumps", "été"]), min_size=1, max_size=3).map(" ".join)
SPANS = st.sampled_from(
    ["{}", "*{}*", "**{}**", "_{}_", "***{}***", "`{}`", "~~{}~~", "[{}](http://a.org/b)"]
)
LINES = st.lists(st.builds(str.format, SPANS, WORDS), min_size=1, max_size=3).map(" ".join)
BLOCKS = st.sampled_from(
    [
        "{}",
        "## {}",
        "- {}",
        "* {}",
        "> {}",
        "> - {}",
        "{}\n===",
        "```py\n{}\n```",
        "| {} |\n|---|",
        "{}\n\n***",
    ]
)


@given(st.lists(st.builds(str.format, BLOCKS, LINES), max_size=5).map("\n\n".join))
def test_the_words_are_those_that_a_markdown_parser_finds(document):
    blocks = MarkdownIt("js-default").parse(document)
    parsed = " ".join(span.content for block in blocks for span in block.children or [])
    assert normalise(document).replace(".", "").split() == parsed.split()
