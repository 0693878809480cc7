import sys

import pytest

from voicedesk.desktop import permissions


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS would show its question")
def test_asking_answers_at_once_where_there_is_no_question():
    answers = []
    permissions.ask_for_microphone(answers.append)
    assert answers == [permissions.microphone()]


@pytest.mark.skipif(sys.platform != "win32", reason="reads Windows's registry")
def test_a_switch_that_is_off_is_named(monkeypatch):
    import winreg

    hive, scratch = winreg.HKEY_CURRENT_USER, r"Software\voicedesk-test"
    monkeypatch.setattr(permissions, "_SWITCHES", [(hive, scratch, "Microphone access")])
    assert permissions.microphone().state == "granted"
    with winreg.CreateKey(hive, scratch) as switch:
        try:
            winreg.SetValueEx(switch, "Value", 0, winreg.REG_SZ, "Allow")
            assert permissions.microphone().state == "granted"
            winreg.SetValueEx(switch, "Value", 0, winreg.REG_SZ, "Deny")
            assert permissions.microphone().state == "denied"
            assert '"Microphone access"' in permissions.microphone().fix
        finally:
            winreg.DeleteKey(hive, scratch)
