import json
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.disks import SmallDisk, full_disk
from voicedesk.history import History, HistoryError, database
from voicedesk.history.export import export, save

DAY_S = 24 * 60 * 60


@pytest.fixture
def history():
    return History()


def add(history, heard, reply="Yes.", to=None):
    return history.add(to, heard, reply, interrupted=False)


def sql(history, statement, rows=((),)):
    with database.connected(history.path) as connection, database.transaction(connection):
        for row in rows:
            connection.execute(statement, row)


def found(history, text):
    return [turn.heard for turn in history.search(text, 10)]


def on_disk(history):
    return b"".join(path.read_bytes() for path in history.path.parent.iterdir()).lower()


def test_reading_makes_no_file(history):
    assert history.turns() == history.entries() == history.search("a", 5) == []
    history.clear()
    assert not history.path.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_only_its_owner_can_read_it(history):
    add(history, "Hello")
    assert history.path.stat().st_mode & 0o077 == 0


def test_conversations_are_listed_by_their_latest_turn(history):
    first, second = add(history, "About\ncats"), add(history, "About dogs")
    assert add(history, "And kittens?", to=first) == first
    assert [(each.id, each.title) for each in history.entries()] == [
        (first, "About cats"),
        (second, "About dogs"),
    ]
    assert [each.id for each in history.entries(1)] == [first]
    assert [turn.heard for turn in history.turns(first)] == ["About\ncats", "And kittens?"]


def test_a_title_can_be_given_found_and_taken_back(history):
    id = add(history, "About cats")
    history.rename(id, "  Süße  Tiere ")
    assert [entry.title for entry in history.find("TIERE suße", 5)] == ["Süße Tiere"]
    history.rename(id, "")
    assert history.entries()[0].title == "About cats"
    with pytest.raises(HistoryError, match="at most 200"):
        history.rename(id, "x" * 201)


def test_a_turn_for_a_deleted_conversation_begins_a_new_one(history):
    id = add(history, "One")
    history.clear()
    other = add(history, "Two")
    assert add(history, "Three", to=id) not in (id, other)


@pytest.mark.parametrize(
    "text", ["cafe", "CAFÉ", "cafe\u0301", "caf", "open where", "9", "東京", "東京 café", '"café" OR']
)
def test_search_forgives_case_accents_and_word_order(history, text):
    add(history, "Where is the café?", "It opens at 9, or so. 私は東京に住んでいます。")
    add(history, "Something else")
    assert found(history, text) == ["Where is the café?"]


def test_text_without_spaces_is_found_by_any_run_of_it(history):
    chinese, thai = "我的iPhone在东京坏了", "ฉันอยู่ที่กรุงเทพมหานคร"
    for heard in (chinese, thai):
        add(history, heard)
    assert [found(history, text) for text in ("iphone", "东京", "的IPH", "坏")] == [[chinese]] * 4
    assert found(history, "กรุงเทพ") == found(history, "อยู่") == [thai]
    assert found(history, "京东") == []


def test_a_file_of_the_first_version_is_indexed_afresh(history, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", database.MIGRATIONS[:1])
        history.path.parent.mkdir()
        history.path.touch()
        sql(history, "INSERT INTO conversations (id) VALUES (1)")
        sql(history, "INSERT INTO turns VALUES (1, 1, 0, '私は東京に住んでいます', 'Yes.', 0, NULL)")
    assert found(history, "東京") == ["私は東京に住んでいます"]
    history.delete(1)
    assert "京".encode() not in history.path.read_bytes()
    sql(history, "INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")


def test_search_needs_every_word_and_gives_the_latest_first(history):
    for heard in ("red apple", "red pear", "red apple pie"):
        add(history, heard)
    assert found(history, "apple red") == ["red apple pie", "red apple"]
    assert found(history, "*") == found(history, "apple NOT pie") == found(history, "heard:red") == []


@settings(max_examples=20)
@given(text=st.text(st.characters(max_codepoint=0x17F) | st.sampled_from("東京😀\ud800"), max_size=30))
def test_any_text_can_be_stored_and_searched_for(history, text):
    id = add(history, f"needle {text}", text)
    assert id in [turn.conversation for turn in history.search(f"needle {text}", 100)]


@pytest.fixture
def disk(home):
    with SmallDisk(home) as disk:
        yield disk


def copy_version_2(history):
    """A file that the program wrote before it kept the unspoken part of a reply."""
    history.path.parent.mkdir(exist_ok=True)
    shutil.copyfile(Path(__file__).with_name("version-2.db"), history.path)


def test_a_file_of_the_second_version_keeps_its_turns_and_takes_new_ones(history):
    copy_version_2(history)
    history.add(1, "And tigers?", "Tigers chuff instead.", interrupted=True, played_length=6)
    assert [(turn.reply, turn.played, turn.interrupted) for turn in history.turns(1)] == [
        ("They are content.", "They are content.", False),
        ("Lions can", "Lions can", True),
        ("Tigers chuff instead.", "Tigers", True),
    ]
    assert [entry.title for entry in history.entries()] == ["Cats", "東京は何時?"]
    assert found(history, "東京") + found(history, "chuff") == ["東京は何時?", "And tigers?"]
    sql(history, "INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")


def test_a_file_with_no_room_to_be_migrated_is_still_read_and_cleared(history):
    copy_version_2(history)
    with full_disk():
        assert [turn.played for turn in history.search("lions", 5)] == ["Lions can"]
        history.clear()
    assert b"lions" not in on_disk(history)


def test_a_conversation_of_an_older_file_is_deleted_on_a_full_disk(history, disk):
    copy_version_2(history)
    disk.fill()
    history.delete(1)
    assert [turn.skill for turn in history.turns()] == ["clock"]
    assert b"lions" not in on_disk(history)


def test_a_read_only_disk_is_read_and_clearing_it_names_the_cause(history, disk):
    copy_version_2(history)
    disk.make_read_only()
    assert len(history.turns()) == 3
    with pytest.raises(HistoryError, match="Read-only file system"):
        history.clear()


@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize("way", ["delete", "expire", "clear"])
def test_deleted_text_is_nowhere_in_the_files(history, way, is_full, request):
    disk = request.getfixturevalue("disk") if is_full else None
    secret, kept = add(history, "My zxqsecret"), add(history, "Keep this")
    history.rename(secret, "zxqtitle")
    chance = random.Random(0)
    # Mixed, and enough of them to split pages and to merge parts of the index.
    rows = [
        (secret, time.time(), f"zxq{number} " * chance.choice([1, 5, 900]))
        if number % 3
        else (kept, time.time(), "kept")
        for number in range(600)
    ]
    sql(history, "INSERT INTO turns (conversation, at, heard, reply, interrupted) VALUES (?,?,?,'',0)", rows)
    sql(history, "UPDATE turns SET at = at - ? WHERE conversation = ?", [(3 * DAY_S, secret)])
    with closing(sqlite3.connect(history.path)) as other_program:
        other_program.execute("SELECT count(*) FROM turns").fetchall()
        assert b"zxq" in on_disk(history)
        if disk:
            disk.fill()
        {
            "delete": lambda: history.delete(secret),
            "expire": lambda: history.expire(2),
            "clear": history.clear,
        }[way]()
        assert b"zxq" not in on_disk(history)
    assert found(history, "keep") == ([] if way == "clear" else ["Keep this"])
    sql(history, "INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")


def test_a_first_question_that_expires_is_no_longer_the_title(history):
    id = add(history, "Old")
    sql(history, "UPDATE turns SET at = at - ?", [(3 * DAY_S,)])
    add(history, "New", to=id)
    assert not history.expire(0)
    assert not history.expire(4)
    assert history.expire(2)
    assert [entry.title for entry in history.entries()] == ["New"]


def test_finished_turns_survive_a_kill(history):
    script = (
        "from voicedesk.history import History\n"
        "for number in range(10**6):\n"
        "    History().add(1, str(number), 'word ' * 500, interrupted=False)\n"
        "    print(number, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        finished = [child.stdout.readline() for _ in range(10)]
        child.kill()
        finished += child.stdout.readlines()
    assert [turn.heard for turn in history.turns()][: len(finished)] == [line.strip() for line in finished]
    sql(history, "INSERT INTO words (words, rank) VALUES ('integrity-check', 1)")


def test_several_writers_can_begin_at_once(history):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda number: add(History(), str(number)), range(12)))) == 12


def test_an_older_file_is_migrated_wholly_or_not_at_all(history, monkeypatch):
    add(history, "Hello")
    step = "ALTER TABLE turns ADD COLUMN mood TEXT"
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, (step, "NOT SQL")])
    with pytest.raises(HistoryError):
        history.turns()
    database.MIGRATIONS[-1] = (step,)
    assert found(history, "hello") == found(history, "hello") == ["Hello"]
    sql(history, "SELECT mood FROM turns")


def test_a_later_version_s_file_is_left_alone(history):
    add(history, "Hello")
    sql(history, "PRAGMA user_version = 99")
    before = history.path.read_bytes()
    for use in (history.turns, history.clear, lambda: add(history, "More")):
        with pytest.raises(HistoryError, match="later voicedesk"):
            use()
    assert history.path.read_bytes() == before


def test_a_damaged_file_is_named_and_can_be_cleared(history):
    add(history, "Hello")
    history.path.write_bytes(b"not a database" * 100)
    with pytest.raises(HistoryError, match="is damaged"):
        add(history, "More")
    history.clear()
    add(history, "More")
    assert found(history, "more") == ["More"]


def test_json_holds_the_text_exactly(history):
    id = history.add(None, 'Say "größer"', "Half a\nre", interrupted=True, skill="notes", played_length=4)
    add(history, "Another")
    whole = json.loads(export(history, id, "json"))
    ((turn,),) = (conversation["turns"] for conversation in whole["conversations"])
    assert whole["version"] == 1
    assert turn.items() >= {"heard": 'Say "größer"', "reply": "Half a\nre", "interrupted": True}.items()
    assert turn["played"] == "Half"


def test_markdown_keeps_a_reply_s_formatting_and_nothing_active(history):
    id = add(history, "# Is <b>2*3*4</b> big?", "**Yes**: `a<b` <img src=x> ![x](https://example.com/x.png)")
    add(history, "Code?", "```\nunfinished", to=id)
    add(history, "Still *here*?", to=id)
    html = MarkdownIt("commonmark").render(export(history, None, "markdown"))
    assert "<strong>Yes</strong>: <code>a&lt;b</code>" in html
    assert "<p># Is &lt;b&gt;2*3*4&lt;/b&gt; big?</p>" in html
    assert "<p>Still *here*?</p>" in html
    assert "<img" not in html


def test_an_export_cannot_overwrite_the_history(history):
    add(history, "Hello")
    with pytest.raises(HistoryError, match="history itself"):
        save("text", history.path, history)
