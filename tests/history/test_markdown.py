import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from voicedesk.history.markdown import inert_quotation, literal

VIEWERS = [MarkdownIt("commonmark"), MarkdownIt("commonmark").enable(["table", "strikethrough"])]
PIECES = [
    *"`\n\r\u2028\x1b\t \\![]()<>|*a:",
    *["``", "```", "\n```\n", "\n~~~\n", "\n````py\n", "\n\n", "\n    ", "\n> ", "\n- ", "\n1. ", "\n-|-\n"],
    *["<img src=x>", "<script>", "<!-- x -->", "<?x?>", "</p>", "![a](x)", "![a]", "\n\n[a]: x\n", "[a]("],
]
texts = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def active_tokens(markdown):
    blocks = [block for viewer in VIEWERS for block in viewer.parse(markdown)]
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    return [token for token in tokens if token.type in ("html_block", "html_inline", "image")]


@settings(max_examples=300)
@given(texts, texts, texts)
@example("", "~~~\n```\n~~~\n<img src=x>\n```", "")
@example("", "a|b\n-|-\n`|<img src=x>`", "")
@example("", "`a\nb` <img src=x> `", "")
@example("", "<\x1bimg src=x>", "")
@example("", "[a]: x", "![a]")
def test_no_conversation_makes_a_viewer_run_html_or_fetch_a_picture(question, first, second):
    markdown = "\n\n".join(map(inert_quotation, (literal(question), first, second)))
    as_printed = markdown.replace("\x1b", "")
    assert active_tokens(markdown) == active_tokens(as_printed) == []


@pytest.mark.parametrize(
    "reply",
    [
        "```html\n<img src=x> ![a](b) x[1]: y\n```",
        "~~~\n```\n<b>\n~~~",
        "1. Write:\n   ````\n   <b>\n   ````",
        "Write:\n\n    <b>",
        "Use ``<a>`b`` or `<br>`, and **see** [the manual](https://example.com).",
        r"If a < b, write \<b> or \\.",
    ],
)
def test_code_and_formatting_look_as_they_did(reply):
    render = VIEWERS[0].render
    assert render(inert_quotation(reply)) == f"<blockquote>\n{render(reply)}</blockquote>\n"


@pytest.mark.parametrize(
    "reply", ["www.example.com`<img src=x>`", "`a\n-|-\n<img src=x>`", "`<img src=x>` `"]
)
def test_a_code_span_that_viewers_read_differently_holds_no_tag(reply):
    assert "<img" not in inert_quotation(reply)


def test_html_and_pictures_can_still_be_read():
    html = VIEWERS[0].render(inert_quotation("<div>\n![a](x)\n\n[1]: source"))
    assert "<p>&lt;div&gt;\n![a](x)</p>\n<p>[1]: source</p>" in html
