import pytest
from keyring.backends import fail, null

from tests.support.keyrings import use_keyring
from voicedesk.config.secrets import KeyringError, delete_secret, get_secret, keyring_problem, set_secret


def test_a_secret_is_saved_read_and_deleted(monkeypatch):
    use_keyring(monkeypatch)
    set_secret("hub", " abc\r\n")
    assert (get_secret("hub"), get_secret("other"), keyring_problem()) == ("abc", "", "")
    assert (delete_secret("hub"), delete_secret("hub"), get_secret("hub")) == (True, False, "")


@pytest.mark.parametrize("value", ["", " \n", "two\nlines", "“quoted”", "x" * 5000])
def test_what_no_header_could_carry_is_refused_and_not_repeated(monkeypatch, value):
    keyring = use_keyring(monkeypatch)
    with pytest.raises(KeyringError, match=r"^A token or key is one line of 1 to 1,200 plain characters\."):
        set_secret("hub", value)
    assert keyring.secrets == {}


@pytest.mark.parametrize("backend", [fail.Keyring, null.Keyring])
def test_without_a_keyring_nothing_is_found_and_saving_says_why(monkeypatch, backend):
    use_keyring(monkeypatch, backend())
    assert get_secret("hub") == ""
    assert "no keyring" in keyring_problem()
    with pytest.raises(KeyringError, match="no keyring"):
        set_secret("hub", "abc")


def test_a_locked_keyring_is_not_mistaken_for_an_empty_one(monkeypatch):
    use_keyring(monkeypatch).locked = True
    with pytest.raises(KeyringError, match="Unlock it"):
        get_secret("hub")
