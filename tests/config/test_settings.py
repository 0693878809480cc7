import os
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.config.settings import (
    MAX_FILE_BYTES,
    MAX_PROMPT_CHARACTERS,
    Settings,
    SettingsError,
    SettingsStore,
)

BY_HAND = '''\
# Mine
profile = "light"  # for now
microphone = "Mikrofon (Gerät 2)"
words = [
    "Parakeet",
]
system_prompt = """
Be brief.
talk_key = is no key here"""
speaking_rate = 1.25

[later]
colour = "teal"
'''
AS_WRITTEN = Settings(
    profile="light",
    microphone="Mikrofon (Gerät 2)",
    system_prompt="Be brief.\ntalk_key = is no key here",
    speaking_rate=1.25,
)
MOST_PRIVATE = Settings(
    keep_history=False,
    microphone_standby=False,
    follow_up_s=0,
    voice_interrupts=False,
    overlay=False,
    skill_tools="never",
)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "Тест é 语音").mkdir()
    return tmp_path / "Тест é 语音" / "settings.toml"


@pytest.fixture
def load(path):
    def load(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return SettingsStore(path)

    return load


def test_the_file_appears_at_the_first_change(home):
    store = SettingsStore()
    assert (store.current, store.problems) == (Settings(), [])
    assert not home.exists()
    assert store.update(speaking_rate=1.5) == store.current == SettingsStore().current
    assert tomllib.loads((home / "settings.toml").read_text()) == {"version": 1, "speaking_rate": 1.5}


def test_every_default_passes_its_own_rule(path):
    assert SettingsStore(path).update(**asdict(Settings())) == Settings()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be"), ("", "cp1252")],
)
def test_a_file_loads_and_saves_however_an_editor_wrote_it(load, path, mark, encoding, newline):
    store = load((mark + BY_HAND.replace("\n", newline)).encode(encoding))
    assert (store.current, store.problems) == (AS_WRITTEN, [])
    store.update(profile="light")
    assert SettingsStore(path).current == AS_WRITTEN


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('speaking_rate = "1.25"', Settings(speaking_rate=1.25)),
        ('microphone_channel = "2"', Settings(microphone_channel=2)),
        ('microphone_standby = "False"', Settings(microphone_standby=False)),
        ('profile = " Ｌight"', Settings(profile="light")),
        ('system_prompt = "Say “hi”."', Settings(system_prompt="Say “hi”.")),
    ],
)
def test_loose_values_with_one_meaning_are_understood(load, line, expected):
    store = load(line)
    assert (store.current, store.problems) == (expected, [])


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("speaking_rate = 9", "speaking_rate cannot be 9. It must be a number from 0.5 to 2."),
        ("speaking_rate = nan", "speaking_rate cannot be nan"),
        (f"speaking_rate = 0x{'f' * 9000}", "speaking_rate cannot be"),
        ("speaking_rate = true", "speaking_rate cannot be True"),
        ('speaking_rate = "fast"', "speaking_rate cannot be 'fast'"),
        ("microphone_channel = 1.5", "It must be a whole number"),
        ('talk_key = " "', "talk_key cannot be ' '"),
        (f'system_prompt = "{"a" * (MAX_PROMPT_CHARACTERS + 1)}"', "2,000 characters"),
        ("Speaking-Rate = 1.5", "Did you mean speaking_rate?"),
        ("voice = { speaking_rate = 1.5 }", "speaking_rate has no effect in the table 'voice'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_value_is_named_and_the_others_are_kept(load, line, problem):
    store = load(f'asr = "before"\n{line}\ntts = "after"\nfrom_a_later_release = 1\n')
    assert store.current == Settings(asr="before", tts="after")
    [reported] = store.problems
    assert problem in reported


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("speaking_rate = 1,5", "a number from 0.5 to 2"),
        ("close_to_tray = yes", "Write close_to_tray = and then true or false"),
        ("keep_history = False", "true or false"),
        ("keep_history: false", "true or false"),
        ("keep_history =", "true or false"),
        ("wake_phrase = hey desk", "straight quotes"),
        ('llm = "unclosed', "straight quotes"),
        ('asr = "other"', "repeats an earlier key"),
        ("speaker\u00a0= “Desk”", "straight quotes and plain spaces"),
        ("keep history = false", "start the line with #"),
        ("// a remark", "start the line with #"),
    ],
    ids=ascii,
)
def test_broken_toml_has_its_line_named_and_makes_everything_private(load, line, advice):
    store = load(f'asr = "before"\n{line}\n\nhands_free = true\nweather = true\nhistory_days = 1\n')
    assert store.current == MOST_PRIVATE
    [problem] = store.problems
    assert "Line 2, `" in problem
    assert advice in problem


@pytest.mark.parametrize(
    "text",
    [
        'keep_history = "never"',
        "keep_history = 0",
        "keep_history = true\nKeep-History = false",
        "keep_history = true\nkeep_histroy = false",
        "KeepHistory = false",
        "save_history = false",
        'history = "off"',
        "[privacy]\nkeep_history = false",
        "[[a]]\n[a.b]\nkeep_history = false",
        "[history]\nenabled = false",
        "keep.history = false",
        "voice = { keep_history = false }",
        "history_days = -1",
        "history_days = 1\nhistory_day = 365",
    ],
    ids=ascii,
)
def test_unreadable_history_settings_add_and_delete_nothing_even_after_a_save(load, path, text):
    store = load(text)
    assert "keep_history = false" in store.problems[-1].partition("To be safe")[2]
    for current in (store.current, store.update(speaking_rate=1.5), SettingsStore(path).current):
        assert (current.keep_history, current.history_days) == (False, 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('microphone_standby = "no"', Settings(microphone_standby=False)),
        ("overlay = 0", Settings(overlay=False)),
        ('skill_tools = "nope"', Settings(skill_tools="never")),
        ("follow_up_s = -1", Settings(follow_up_s=0)),
        ("hands_free = true\nwake_phrase = 1", Settings()),
        ('hands_free = true\nwake_word = "hey desk"', Settings()),
        ("weather = true\nweather_server = 8080", Settings()),
        ("weather = true\nhistory_days = 30\nllm = 1", Settings(weather=True, history_days=30)),
        ("# für mich\nhands_free = true\nkeep_awake = true".encode("cp1252"), Settings(hands_free=True)),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_value_makes_private_only_what_depends_on_it(load, path, text, expected):
    store = load(text)
    assert store.current == store.update(profile="") == SettingsStore(path).current == expected


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_a_file_that_cannot_be_read_at_all_makes_everything_private(load, path):
    (link := path.with_name("link")).symlink_to(path.with_name("unmounted"))
    for store in (load(b"#" * (MAX_FILE_BYTES + 1)), SettingsStore(path.parent), SettingsStore(link)):
        assert not any([store.current.keep_history, store.current.microphone_standby, store.current.overlay])
        assert "privacy settings are off" in store.problems[0]


def test_a_privacy_setting_is_turned_on_again_unless_a_misspelt_key_would_overrule_it(load):
    assert load("keep_history = 0").update(keep_history=True).keep_history
    with pytest.raises(SettingsError, match=r"until .* is mended.*keep_histroy"):
        load("keep_histroy = false").update(keep_history=True)


def test_a_file_in_another_code_page_is_backed_up_before_it_is_saved_as_utf_8(load, path):
    original = "# Мои настройки\n".encode("cp1251")
    load(original).update(profile="light")
    assert [backup.read_bytes() for backup in path.parent.glob("*.bak")] == [original]


def test_saving_keeps_comments_unknown_keys_and_edits_made_meanwhile(load, path):
    store = load(BY_HAND)
    path.write_text(BY_HAND.replace("1.25", "0.75"), encoding="utf-8")
    current = store.update(profile="standard", tts="piper-john")
    assert (current.profile, current.tts, current.speaking_rate) == ("standard", "piper-john", 0.75)
    text = path.read_text(encoding="utf-8")
    assert '# Mine\nprofile = "standard"  # for now' in text
    assert tomllib.loads(text).items() >= {"words": ["Parakeet"], "later": {"colour": "teal"}}.items()
    assert list(path.parent.iterdir()) == [path]


def test_a_broken_file_is_backed_up_once_and_never_saved_over(load, path):
    broken = BY_HAND.replace("# Mine", "llm = oops")
    store = load(broken)
    assert "settings.toml.1.bak" in store.problems[0]
    with pytest.raises(SettingsError, match="Line 1"):
        store.update(profile="standard")
    assert path.read_bytes() == broken.encode()
    assert store.current == SettingsStore(path).current == MOST_PRIVATE
    load("cut = ")
    backups = [backup.read_text(encoding="utf-8") for backup in sorted(path.parent.glob("*.bak"))]
    assert backups == [broken, "cut = "]


def test_mending_the_file_brings_back_the_users_own_values(load, path):
    store = load(f"llm = oops\n{BY_HAND}")
    path.write_bytes(BY_HAND.encode())
    assert (store.update(profile="light"), store.problems) == (AS_WRITTEN, [])
    assert "keep_history" not in path.read_text(encoding="utf-8")


def test_a_file_cut_off_anywhere_is_either_read_or_reported(load):
    for length in range(len(BY_HAND)):
        store = load(BY_HAND[:length])
        assert (store.current == MOST_PRIVATE) == any("not valid TOML" in each for each in store.problems)


@pytest.mark.parametrize(
    "change", [{"speaking_rate": 3}, {"volume": 1}, {"speaker": "\ud800"}, {"asr": None}]
)
def test_a_refused_change_changes_nothing(load, path, change):
    store = load(BY_HAND)
    with pytest.raises(SettingsError, match=next(iter(change))):
        store.update(tts="piper-john", **change)
    assert store.current == SettingsStore(path).current == AS_WRITTEN


def test_a_save_that_fails_leaves_the_old_file_whole(load, path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    store = load(BY_HAND)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(SettingsError, match="No space left"):
        store.update(profile="studio")
    assert path.read_bytes() == BY_HAND.encode()
    assert list(path.parent.iterdir()) == [path]


def test_a_file_that_cannot_be_read_is_reported_and_never_overwritten(load, path):
    store = load(b"#" * (MAX_FILE_BYTES + 1))
    assert "Shorten it" in store.problems[0]
    with pytest.raises(SettingsError, match="Shorten it"):
        store.update(profile="light")
    assert "Cannot read" in SettingsStore(path.parent).problems[0]


def test_changes_from_many_threads_all_survive(path):
    changes = {key: f"my-{key}" for key in ("profile", "asr", "llm", "tts", "microphone", "speaker")}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda key: SettingsStore(path).update(**{key: changes[key]}), changes))
    assert SettingsStore(path).current == Settings(**changes)


@given(prompt=st.text(st.characters(codec="utf-8", exclude_characters="\ufffd")))
def test_any_prompt_comes_back_as_it_was_saved(path, prompt):
    SettingsStore(path).update(system_prompt=prompt)
    assert SettingsStore(path).current.system_prompt == prompt


PIECES = [
    *BY_HAND.splitlines(keepends=True),
    *"[]{}=.\"'#\\\n\r\0 ",
    '"""',
    "[[asr]]\n",
    "asr.x = 1\n",
    "[asr]\n",
]


@settings(max_examples=200)
@given(content=st.binary() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_whatever_the_file_holds_a_change_is_saved_or_the_file_is_left_alone(load, path, content):
    store = load(content)
    before = path.read_bytes()
    assert all(problem.isprintable() for problem in store.problems)
    if store.current == MOST_PRIVATE:
        with pytest.raises(SettingsError, match="not valid TOML"):
            store.update(asr="parakeet")
        assert path.read_bytes() == before
    else:
        assert store.update(asr="parakeet").asr == "parakeet"
        assert SettingsStore(path).current == store.current
