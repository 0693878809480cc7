"""Linux: one tree under usr/, packed as a portable AppDir and as a .deb."""

import os
import platform
import shutil
import subprocess
import textwrap
from datetime import date
from itertools import chain
from pathlib import Path
from xml.sax.saxutils import escape

from installers import application, freezing, icons
from installers.application import BUILD, ID, NAME, VERSION, fill, release_file
from installers.contents import CARRIED_LIBRARIES
from installers.steps import emptied, require_programs, step, write
from scripts import system
from voicedesk.desktop import libraries
from voicedesk.errors import VoicedeskError

_PROGRAM = Path("usr/lib", NAME)
_ICON_SIZES = (32, 48, 64, 128, 256)
# Not all: strip breaks the libraries that wheels bundle, whose headers have been rewritten.
_STRIPPED = (
    "libpython*",
    *(f"{folder}/**/*.so" for folder in ("python3*", "av", "cryptography", "regex", "yaml")),
)
# Loaded by name as the program runs, so that no file's headers mention them.
_UNLINKED_NEEDS = (libraries.PORTAUDIO.apt, libraries.ALSA_TO_PULSE.apt, "ca-certificates")


def build() -> list[Path]:
    require_programs(**{"dpkg-shlibdeps": "Debian's or Ubuntu's dpkg-dev", "strip": "binutils"})
    if absent := system.provide([*libraries.QT, *libraries.X11, *libraries.WAYLAND, libraries.PORTAUDIO]):
        raise VoicedeskError(libraries.install_advice(absent))
    os.umask(0o022)  # every user must be able to read what is installed
    work = BUILD / "linux"
    frozen = freezing.freeze(freezing.own_python(work), work)
    tree = emptied(work / "tree") / f"{NAME}-{VERSION}"
    _add_program(tree, frozen)
    add_menu_entry(tree)
    freezing.self_test([tree / "usr/bin" / NAME])
    return [_portable(tree), _deb(tree)]


def add_menu_entry(tree: Path) -> None:
    share = tree / "usr/share"
    write(share / f"applications/{ID}.desktop", fill("linux/menu.desktop"))
    homepage = f'<url type="homepage">{escape(application.HOMEPAGE)}</url>' if application.HOMEPAGE else ""
    appstream = fill("linux/metainfo.xml", homepage=homepage, date=date.today().isoformat())
    write(share / f"metainfo/{ID}.metainfo.xml", appstream)
    write(share / f"icons/hicolor/scalable/apps/{ID}.svg", application.ICON.read_bytes())
    for size in _ICON_SIZES:
        write(share / f"icons/hicolor/{size}x{size}/apps/{ID}.png", icons.png(size))


def _add_program(tree: Path, frozen: Path) -> None:
    program = tree / _PROGRAM
    shutil.move(frozen, program)
    # Qt is loaded through a link in _internal, and would look for its plug-ins beside that.
    write(program / "qt.conf", "[Paths]\nPrefix=_internal/PySide6/Qt\n")
    files = chain.from_iterable(map((program / "_internal").glob, _STRIPPED))
    step("Stripping symbols", "strip", "--strip-unneeded", *files)
    _link(tree / "usr/bin" / NAME, program / NAME)
    _link(tree / "usr/share/doc" / NAME / "licences", program / "_internal/licences")
    shutil.copy(program / "_internal/licences/NOTICE.txt", tree / "usr/share/doc" / NAME / "copyright")


def _portable(tree: Path) -> Path:
    _link(tree / "AppRun", tree / "usr/bin" / NAME)
    _link(tree / f"{ID}.desktop", tree / f"usr/share/applications/{ID}.desktop")
    _link(tree / "licences", tree / _PROGRAM / "_internal/licences")
    for name in (f"{ID}.png", ".DirIcon"):
        _link(tree / name, tree / f"usr/share/icons/hicolor/256x256/apps/{ID}.png")
    write(tree / "add-to-menu", fill("linux/add-to-menu"), executable=True)
    archive = release_file(f"linux-{platform.machine()}", ".tar.gz")
    options = ["--owner=0", "--group=0", "--sort=name", "--gzip"]
    step(
        f"Packing {archive.name}", "tar", "--create", *options, "--file", archive, tree.name, cwd=tree.parent
    )
    return archive


def _deb(tree: Path) -> Path:
    """Takes the tree apart. It keeps no system library, so that those get the system's security updates."""
    root = emptied(tree.with_name("deb"))
    (tree / "usr").rename(root / "usr")
    for file in (root / _PROGRAM / "_internal").iterdir():
        if CARRIED_LIBRARIES.fullmatch(file.name):
            file.unlink()
    files = [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    control = fill(
        "linux/control",
        architecture=architecture,
        size_kib=str(sum(file.stat().st_size for file in files) // 1024),
        depends=", ".join([_linked_packages(root, files), *_UNLINKED_NEEDS]),
        paragraph="\n ".join(textwrap.wrap(application.DESCRIPTION, 78)),
    )
    write(root / "DEBIAN/control", control)
    for script in ("postinst", "postrm"):
        write(root / "DEBIAN" / script, fill(f"linux/{script}"), executable=True)
    package = application.DIST / f"{NAME}_{VERSION}_{architecture}.deb"
    compression = ["-Zzstd", "-z10"]
    step(f"Packing {package.name}", "dpkg-deb", "--root-owner-group", *compression, "--build", root, package)
    return package


def _linked_packages(root: Path, files: list[Path]) -> str:
    """The packages, with their least versions, that hold what the program's files are linked to."""
    binaries = [file for file in files if ".so" in file.suffixes or file.name == NAME]
    search_path = [f"-l{folder}" for folder in {file.parent for file in binaries}]
    write(root.parent / "debian/control", "")  # it insists on one
    command = ["dpkg-shlibdeps", "--ignore-missing-info", "--warnings=0", *search_path, *map(str, binaries)]
    step("Finding the system libraries that it needs", *command, cwd=root.parent)
    return (root.parent / "debian/substvars").read_text().strip().removeprefix("shlibs:Depends=")


def _link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(os.path.relpath(target, link.parent))
