"""A Windows Python under Wine, with which Linux builds the Windows installer and tries it."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from installers import freezing, roots
from installers.application import BUILD
from installers.steps import require_programs, step, write
from scripts.process import ROOT

SYSTEM = BUILD / "wine" / "system"
PYTHON = BUILD / "wine" / "python"
PREFIX = BUILD / "wine" / "prefix"
SITE_PACKAGES = PYTHON / "Lib" / "site-packages"

_PYTHON_VERSION = "3.12"
_MINGW = "x86_64-w64-mingw32"
# Windows has these and Wine 10 lacks them, wholly or in part. Each is named with the file that imports it.
_MISSING_LIBRARIES = {"icuuc": "PySide6/Qt6Core.dll", "mscms": "PySide6/plugins/platforms/qwindows.dll"}
_VARIABLES = {
    "LC_ALL": "C.UTF-8",
    "WINEDEBUG": "-all",
    "WINE_D3D_CONFIG": "renderer=no3d",  # or ONNX Runtime's search for a GPU prints an error
    # Ours in place of Wine's. No debugger to wait in after a crash, and no offer to fetch Mono and Gecko.
    # No WMI either: on a busy machine, Python can hang in its query for the system's version.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscms=n;winedbg.exe,wbemprox,mscoree,mshtml,winemenubuilder.exe=",
}


def set_up() -> freezing.Command:
    """Returns the command that starts the Windows Python."""
    require_programs(**{"micromamba": "micromamba", f"{_MINGW}-gcc": "gcc-mingw-w64-x86-64"})
    roots.make(SYSTEM, "trixie", "wine", "wine64", "fonts-dejavu-core", "libpulse0")  # Debian 12's is too old
    if not (PYTHON / "LICENSE.txt").exists():
        _fetch_python()
    target = ["--python-platform=x86_64-pc-windows-msvc", f"--python-version={_PYTHON_VERSION}"]
    freezing.install_packages(*target, "--target", SITE_PACKAGES)
    make_prefix(PREFIX)
    return [*command(PREFIX, WINEPATH=f"{PYTHON};{PYTHON}/Library/bin"), PYTHON / "python.exe"]


def command(prefix: Path, *shared: Path, program: str = "wine", **variables: str) -> list[str]:
    settings = _VARIABLES | {"WINEPREFIX": str(prefix)} | variables
    return [*roots.inside(SYSTEM, ROOT, *shared), "env", *map("=".join, settings.items()), program]


def make_prefix(prefix: Path) -> None:
    """A new Windows with Wine's gaps filled. The stand-ins stay here, and are never shipped."""
    if not prefix.exists():
        step("Starting Wine", *command(prefix), "wineboot", "--init")
    step("Waiting for Wine", *command(prefix, program="wineserver"), "--wait")
    system32 = prefix / "drive_c/windows/system32"
    shutil.copy(PYTHON / "ucrtbase.dll", system32)  # Wine's own has no complex numbers, which numpy needs
    for library, importer in _MISSING_LIBRARIES.items():
        functions = _imported(SITE_PACKAGES / importer, f"{library}.dll")
        source = write(
            prefix / f"{library}.c", "".join(f"void *{name}() {{ return 0; }}\n" for name in functions)
        )
        step(
            f"Standing in for {library}.dll",
            f"{_MINGW}-gcc",
            "-shared",
            "-o",
            system32 / f"{library}.dll",
            source,
        )


def _fetch_python() -> None:
    create = [
        "micromamba",
        "create",
        "--yes",
        "--platform=win-64",
        "--channel=conda-forge",
        "--override-channels",
    ]
    step("Fetching Python for Windows", *create, "--prefix", PYTHON, f"python={_PYTHON_VERSION}")
    shutil.rmtree(PYTHON / "lib")  # made by Linux's rules; Wine would take it for Lib
    # As in python.org's build, one file holds the terms of Python and of the libraries that come with it.
    records = [json.loads(path.read_bytes()) for path in sorted(PYTHON.glob("conda-meta/*.json"))]
    texts = [
        f"{record['name']} {record['version']}\n\n".encode() + path.read_bytes()
        for record in records
        if any(file.endswith(".dll") for file in record["files"])
        for path in sorted(Path(record["extracted_package_dir"]).glob("info/licenses/**/*"))
        if path.is_file() and path.suffix.lower() not in (".rtf", ".docx")
    ]
    write(PYTHON / "LICENSE.txt", b"\n\n".join(texts))


def _imported(binary: Path, library: str) -> list[str]:
    headers = subprocess.check_output([f"{_MINGW}-objdump", "--private-headers", binary], text=True)
    table = headers.partition(f"DLL Name: {library}\n")[2].partition("\n\n")[0]
    return [re.split(r"\s+", row)[-1] for row in table.splitlines()[1:]]
