"""Windows: a per-user NSIS installer, built there or on Linux."""

import re
import sys
from pathlib import Path

from installers import application, freezing, icons, wine
from installers.application import BUILD, NAME, PACKAGING, VERSION, release_file
from installers.contents import Entry
from installers.steps import require_programs, step, write

_CPP_RUNTIME = re.compile(r"(msvcp|vcruntime|concrt)140(_\d|_[a-z_]+)?\.dll", re.IGNORECASE)


def build() -> list[Path]:
    require_programs(makensis="NSIS")
    native = sys.platform == "win32"
    work = BUILD / "windows"
    icon = write(work / "icon.ico", icons.ico())
    frozen = freezing.freeze(freezing.own_python(work) if native else wine.set_up(), work)
    freezing.self_test([*([] if native else wine.command(wine.PREFIX)), frozen / f"{NAME}.exe"])
    installer = release_file("windows-x64", "-setup.exe")
    definitions = application.facts() | {
        "folder": str(frozen),
        "icon": str(icon),
        "installer": str(installer),
        # NSIS's makers ship only 32-bit stubs, which Wine could run only with a second set of libraries.
        "target": "x86-unicode" if native else "amd64-unicode",
    }
    options = [f"-D{name.upper()}={value}" for name, value in definitions.items()]
    step(f"Packing {installer.name}", "makensis", "-WX", *options, PACKAGING / "windows" / "installer.nsi")
    return [installer]


def with_one_cpp_runtime(binaries: list[Entry]) -> list[Entry]:
    """Leaves one version of the C++ runtime among the binaries.

    Wheels bring copies of several ages. The first to load serves all, and an old one crashes some.
    """
    copies = [entry for entry in binaries if _CPP_RUNTIME.fullmatch(Path(entry.name).name)]
    newest = {Path(copy.name).name.lower(): copy for copy in sorted(copies, key=_file_version)}
    others = [entry for entry in binaries if entry not in copies]
    return others + [copy._replace(name=name) for name, copy in newest.items()]


def version_resource() -> object:
    """Gives the programs their name in the task manager and in the list of the microphone's users."""
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*map(int, VERSION.split(".")[:3]), 0)
    strings = {
        "CompanyName": application.PUBLISHER,
        "FileDescription": NAME,
        "FileVersion": VERSION,
        "ProductName": NAME,
        "ProductVersion": VERSION,
    }
    english, unicode = 0x0409, 0x04B0
    table = info.StringTable(
        f"{english:04X}{unicode:04X}", [info.StringStruct(*each) for each in strings.items()]
    )
    parts = [
        info.StringFileInfo([table]),
        info.VarFileInfo([info.VarStruct("Translation", [english, unicode])]),
    ]
    return info.VSVersionInfo(info.FixedFileInfo(numbers, numbers), parts)


def _file_version(entry: Entry) -> tuple[int, int]:
    import pefile

    with pefile.PE(entry.source) as file:
        return file.VS_FIXEDFILEINFO[0].FileVersionMS, file.VS_FIXEDFILEINFO[0].FileVersionLS
