import sys

import pytest

if sys.platform != "win32":
    pytest.skip("needs Windows", allow_module_level=True)

import winreg

from voicedesk.desktop import autostart, launcher
from voicedesk.desktop.windows import store_apps

SCRATCH = r"Software\voicedesk-test"


@pytest.fixture
def login_keys(monkeypatch):
    """Puts scratch keys in place of the user's own."""
    names = {autostart._COMMANDS: rf"{SCRATCH}-commands", autostart._SWITCHES: rf"{SCRATCH}-switches"}
    monkeypatch.setattr(
        autostart, "_key", lambda name: winreg.CreateKey(winreg.HKEY_CURRENT_USER, names[name])
    )
    yield
    for name in names.values():
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, name)


def test_starting_at_login_follows_task_managers_switch(login_keys):
    assert not autostart.is_on()
    autostart.set_enabled(on=True)
    for switch, is_on in ((2, True), (3, False)):
        with autostart._key(autostart._SWITCHES) as key:
            winreg.SetValueEx(key, "voicedesk", 0, winreg.REG_BINARY, switch.to_bytes(12, "little"))
        assert autostart.is_on() == is_on
    autostart.set_enabled(on=True)
    assert autostart.is_on()
    autostart.set_enabled(on=False)
    assert not autostart.is_on()


def test_explorer_lists_a_folder(tmp_path):
    (tmp_path / "Café").mkdir()
    assert store_apps.shell_items(str(tmp_path)) == [("Café", str(tmp_path / "Café"))]


def test_packaged_applications_are_listed_by_their_address(monkeypatch):
    calculator = "Microsoft.WindowsCalculator_8wekyb3d8bbwe!App"
    listed = [("Calculator", calculator), ("Editor", r"C:\editor.exe")]
    monkeypatch.setattr(store_apps, "shell_items", lambda folder: listed)
    found = launcher._search(())
    assert list(found) == [launcher.Application("Calculator", (rf"shell:AppsFolder\{calculator}",))]
