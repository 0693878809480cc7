import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.documents import LETTER, document, pdf, wrapped
from voicedesk.documents import opening
from voicedesk.documents import pdf as pdf_module
from voicedesk.documents.document import MAX_CHARACTERS, DocumentError
from voicedesk.documents.lines import cleaned, unwrapped
from voicedesk.documents.opening import kind_of, read_document
from voicedesk.documents.recordings import transcript_document
from voicedesk.engines.protocols import Span, Transcript, Word


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        (path := tmp_path / name).write_bytes(data)
        return read_document(path, kind_of(path))

    return read


def sentences(of):
    return [of[each] for each in of.sentences]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \t\n"])
def test_a_text_is_the_same_however_it_was_saved(read, encoding, ending):
    for text in (LETTER, wrapped(), wrapped(width=76)):
        assert sentences(read("a.TXT", text.replace("\n", ending).encode(encoding))) == sentences(document())


def test_a_pdf_has_the_same_sentences_and_knows_their_pages(read):
    first, second = wrapped().split("late fee")
    letter = read("no-suffix", pdf(f"{first}late\n1", f"fee{second}\nPage 2 of 2"))
    assert sentences(letter) == sentences(document())
    assert [letter.place_of(letter.text.index(word)) for word in ("balance", "dog")] == ["page 1", "page 2"]


def test_a_running_head_is_kept_once_and_a_sum_at_the_foot_always(read):
    pages = [f"Annual report {n + 7}\nThis is the part about {n}s.\n{n}50" for n in range(1, 5)]
    text = read("a.pdf", pdf(*pages)).text
    assert text.count("Annual report") == 1
    assert all(f"{n}50" in text for n in range(1, 5))


def test_numbered_headings_and_a_single_pages_last_figure_are_no_margins(read):
    text = read("a.pdf", pdf(*(f"Day {n}\nWe walk {n} miles today." for n in (1, 2, 3)))).text
    assert all(f"Day {n}" in text for n in (1, 2, 3))
    assert read("b.pdf", pdf("Tablets per day:\n1")).text.endswith("1")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("The fee is <del>£50</del> £80.", "The fee is £80."),
        ("<style>p { color: red }</style>\n\n<p>Tea &amp; <s>jam</s> cake</p>", "Tea & cake"),
        ("---\nNote: pay by Friday.\n\nThanks.\n\n---\nEnd.", "Note: pay by Friday.\n\nThanks.\n\nEnd."),
    ],
)
def test_markdown_hides_only_what_its_page_would(read, source, text):
    assert read("a.md", source.encode()).text == text


def test_a_word_that_was_split_keeps_only_its_own_hyphen(read):
    text = "The agree-\nment on part-\ntime work, from Jan-\nMarch, covers all part-time staff."
    assert read("a.pdf", pdf(text)).text == (
        "The agreement on part-time work, from Jan-March, covers all part-time staff."
    )


def test_pages_without_text_are_named(read):
    assert read("a.pdf", pdf("One.", "", "Three.", "")).warning == "No text was found on pages 2 and 4."


def test_markdown_is_read_as_it_is_rendered(read):
    source = (
        "---\ntitle: x\n---\n# Plan\n\nSee [the *site*](https://example.org) on ~~Monday~~\nFriday &amp; pay."
        "<!-- no -->\n\n1. Tea\n2. Milk\n\n| Item | Cost |\n|---|---|\n| Jam | £2 |\n"
    )
    assert read("a.md", source.replace("\n", "\r\n").encode()).text == (
        "Plan\n\nSee the site on Friday & pay.\n\n1. Tea\n2. Milk\n\nItem, Cost\nJam, £2"
    )


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("a.txt", b"", "it is empty"),
        ("a.txt", b" \n---\n", "no words"),
        ("a.txt", b"\0\1\2", "not hold plain text"),
        ("a.txt", b"x" * (MAX_CHARACTERS + 1), "over 2,000,000 characters"),
        ("a.pdf", pdf("", ""), "may be a scan"),
        ("a.pdf", b"<html>Please log in</html>", "damaged, or is not a PDF"),
        ("a.docx", b"PK\3\4", "Save it as a PDF"),
        ("a.txt", b"{\\rtf1 Hello}", "Save it as a PDF"),
        ("a.JPG", b"\xff\xd8\xff\xe0\0", "it is a picture"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_is_refused_with_the_reason(read, name, data, reason):
    with pytest.raises(DocumentError, match=f"Cannot open {name}: .*{reason}"):
        read(name, data)


def test_a_pdf_past_a_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(pdf_module, "MAX_PAGES", 2)
    with pytest.raises(DocumentError, match="over 2 pages"):
        read("a.pdf", pdf("a", "b", "c"))
    monkeypatch.setattr(pdf_module, "MAX_CHARACTERS", 5)
    with pytest.raises(DocumentError, match="characters, the limit"):
        read("a.pdf", pdf("abc", "def"))


def test_what_is_no_file_is_refused_without_waiting_for_it(tmp_path):
    reasons = {tmp_path: "a folder", tmp_path / "gone.txt": "no such file"}
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        reasons[tmp_path / "pipe"] = "a device"
    for path, reason in reasons.items():
        with pytest.raises(DocumentError, match=reason):
            kind_of(path)


def test_other_peoples_recordings_are_not_taken_for_text(shared):
    recordings = [each for each in (shared / "formats").iterdir() if each.suffix != ".tsv"]
    assert {kind_of(each) for each in recordings if each.stat().st_size} == {"recording"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("libtasn1.pdf", "parsing and structures management, and Distinguished Encoding Rules"),
        ("google-doc-document.pdf", "Beautiful is better than ugly."),
        ("multicolumn.pdf", "Ut purus elit, vestibulum ut, placerat ac, adipiscing vitae, felis."),
        ("libreoffice-form.pdf", "Alice"),
        ("libreoffice-writer-password.pdf", "locked with a password"),
        ("cmyk-image.pdf", "may be a scan"),
    ],
)
def test_other_peoples_pdfs(shared, name, expected):
    if not (path := shared / "documents" / name).exists():
        pytest.skip("needs the outside PDF files")
    try:
        outcome = opening.read_document(path, kind_of(path)).text
    except DocumentError as error:
        outcome = str(error)
    assert expected in outcome


def test_a_terminals_colour_codes_are_not_read():
    assert cleaned("\x1b[32mPaid\x1b[0m in full") == "Paid in full"


def test_sentences_end_at_stops_and_not_at_abbreviations():
    expected = ["Dr. J. Lee paid £4.50 on Jan. 3, e.g. by card.", "Did he?", "“Yes.”", "He said no.", "好。"]
    assert sentences(document(" ".join(expected))) == expected


@given(st.text(st.sampled_from("aB1 .\n\t?\x00é😀"), max_size=80), st.integers(1, 30))
def test_no_letter_is_lost_or_repeated_between_the_file_and_its_sections(piece, times):
    text = "".join(unwrapped([cleaned(line) for line in (piece * times).split("\n")]))
    whole, first, read = document(text), 0, ""
    while first < len(whole.sentences):
        read += whole[section := whole.section_from(first, 100)]
        first = whole.sentence_at(section.end - 1) + 1
    assert [*filter(str.isalnum, read)] == [*filter(str.isalnum, piece * times)]


def test_a_transcript_has_paragraphs_at_pauses_and_the_time_of_each_word(tmp_path):
    words = (Word("Hello", 0, 1), Word("all.", 3, 4), Word("Next", 65, 66), Word("item.", 66, 67))
    meeting = transcript_document(tmp_path / "a.wav", Transcript(words, 70, (Span(10, 12),)))
    assert (meeting.text, meeting.place_of(12)) == ("Hello all.\n\nNext item.", "1:05")
    assert "0:10–0:13" in meeting.warning
    with pytest.raises(DocumentError, match="no speech"):
        transcript_document(tmp_path / "a.wav", Transcript((), 70))
