"""What the installers are made from. The installers themselves are tried by packaging/checks."""

import configparser
import plistlib
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from installers import application, contents, icons, licences, linux, macos
from installers.steps import write
from voicedesk.desktop.entries import exec_line
from voicedesk.models.catalogue import MODELS

QtGui = pytest.importorskip("PySide6.QtGui")


@pytest.fixture
def tree(tmp_path):
    linux.add_menu_entry(tmp_path / "tree")
    return tmp_path / "tree"


@pytest.mark.parametrize(("form", "largest"), [("ico", 256), ("icns", 1024)])
def test_qts_own_reader_finds_every_size_in_an_icon(tmp_path, form, largest):
    reader = QtGui.QImageReader(str(write(tmp_path / f"icon.{form}", getattr(icons, form)())))
    images = [reader.read() for index in range(reader.imageCount()) if reader.jumpToImage(index)]
    assert {32, 64, largest} <= {image.width() for image in images}
    for image in images:
        middle = image.width() // 2
        assert (image.pixelColor(0, 0).alpha(), image.pixelColor(middle, middle).alpha()) == (0, 255)


@pytest.mark.parametrize(
    ("validator", "pattern"),
    [("desktop-file-validate", "*.desktop"), ("appstreamcli validate --no-net", "*.metainfo.xml")],
)
def test_the_menu_entry_satisfies_its_formats_validator(tree, validator, pattern):
    if not shutil.which(validator.split()[0]):
        pytest.skip(f"needs {validator.split()[0]}")
    [file] = tree.rglob(pattern)
    result = subprocess.run([*validator.split(), file], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="a Linux script")
def test_add_to_menu_quotes_any_folder(tree, tmp_path):
    folder = tree.rename(tmp_path / 'a "b" $c 100% \\ é')
    shutil.copy(next(folder.rglob("*.desktop")), folder)
    script = write(folder / "add-to-menu", application.fill("linux/add-to-menu"), executable=True)
    subprocess.run([script], env={"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}, check=True)
    entry = configparser.RawConfigParser()
    entry.read(tmp_path / f".local/share/applications/{application.ID}.desktop", encoding="utf-8")
    assert entry["Desktop Entry"]["Exec"] == exec_line([str(folder / "AppRun")])


def test_a_mac_is_told_about_the_microphone():
    assert macos.bundle_information()["NSMicrophoneUsageDescription"]
    assert plistlib.loads(macos.ENTITLEMENTS.read_bytes())["com.apple.security.device.audio-input"] is True


def test_every_engine_is_frozen_though_it_is_imported_by_name():
    assert {model.engine for model in MODELS.values()} <= set(contents.own_modules())


def test_the_models_that_come_in_wheels_are_shipped():
    expected = {
        file.name: file.size_bytes for model in MODELS.values() if model.wheel for file in model.files
    }
    assert {
        Path(entry.name).name: Path(entry.source).stat().st_size for entry in contents.small_models()
    } == expected
    assert "silero_vad.onnx" in expected


def test_the_notice_names_the_gpl_parts_that_their_wheels_do_not():
    notice = licences.notice([metadata.distribution(name) for name in ("av", "espeakng-loader")], [])
    for words in (
        "OFFER OF SOURCE",
        "x264: GPL",
        "eSpeak NG: GPL",
        f"av {metadata.version('av')}: BSD-3-Clause",
    ):
        assert words in notice
