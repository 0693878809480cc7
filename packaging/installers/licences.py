"""The `licences` folder inside each installer: a notice with the offer of source, and every part's terms.

The spec imports this, so it runs on the target's Python.
"""

import platform
import re
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from installers import application
from installers.contents import Entry, files_of
from installers.steps import write
from scripts.process import ROOT

_LICENCE_FILE = re.compile(
    r"(licen[cs]e|copying|notice|authors|thirdpartynotices)(?!.*\.pyc?$)", re.IGNORECASE
)
# Several wheels name one of these and leave out its text.
_COMMON_TEXTS = (
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "GPL-2.0",
    "GPL-3.0",
    "LGPL-2.1",
    "LGPL-3.0",
    "MIT",
)


def gather(
    distributions: Sequence[metadata.Distribution], system_libraries: Iterable[Entry], scratch: Path
) -> list[Entry]:
    packages = _debian_packages(system_libraries)
    texts = metadata.distribution("spdx")
    files: dict[str, object] = {
        "NOTICE.txt": write(scratch / "NOTICE.txt", notice(distributions, packages.values())),
        "voicedesk.txt": ROOT / "LICENSE",
        "python.txt": _python_licence(),
        **{f"common/{name}.txt": texts.locate_file(f"spdx/data/{name}.txt") for name in _COMMON_TEXTS},
        **{f"system/{name}.txt": f"/usr/share/doc/{name}/copyright" for name in packages},
    }
    for distribution in distributions:
        for index, file in enumerate(_licence_files(distribution)):
            name = f"packages/{distribution.name}/{file.name}"  # their own paths are too long for Windows
            files[f"{name}.{index}" if name in files else name] = distribution.locate_file(file)
    return [Entry(str(Path("licences", name)), str(source)) for name, source in files.items()]


def notice(distributions: Sequence[metadata.Distribution], system_sources: Iterable[str]) -> str:
    embedded = tomllib.loads((application.PACKAGING / "embedded.toml").read_text(encoding="utf-8"))
    lines = [f"Python {platform.python_version()}: PSF-2.0"]
    for distribution in distributions:
        lines.append(f"{distribution.name} {distribution.version}: {_terms(distribution)}")
        lines += [f"    {part}" for part in embedded.get(distribution.name.lower(), ())]
    lines += [
        f"{source}: from the build's Linux system; see system/" for source in sorted(set(system_sources))
    ]
    publisher = application.HOMEPAGE or "the place from which you had this copy"
    return application.fill("NOTICE.txt", parts="\n".join(lines), where=publisher)


def _terms(distribution: metadata.Distribution) -> str:
    fields = distribution.metadata.json
    classified = [each.rpartition(" :: ")[2] for each in fields.get("classifier", ()) if "License ::" in each]
    stated = str(fields.get("license", ""))
    short = stated if len(stated) < 80 else ""  # some hold the whole text
    return str(fields.get("license_expression") or short or ", ".join(classified) or "as in its own files")


def _licence_files(distribution: metadata.Distribution) -> list[Path]:
    """Returns a distribution's licence files and bills of materials, which list Qt's inner libraries."""
    return [
        file
        for file in files_of(distribution)
        if _LICENCE_FILE.match(file.name)
        or file.parts[1:2] == ("licenses",)  # whatever their names, as in PDFium's wheel
        or (file.parent.name == "sboms" and file.name.endswith("dx.json"))
    ]


def _python_licence() -> Path:
    return Path(sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"), "LICENSE.txt")


def _debian_packages(libraries: Iterable[Entry]) -> dict[str, str]:
    """Returns each library's package, with the name and version of its source."""
    packages = {}
    for library in libraries:
        # By its name alone, since dpkg may know the file under /lib or under /usr/lib.
        owner = _dpkg_query("--search", f"*/{library.name}").partition(": ")[0]
        source = _dpkg_query("--show", "--showformat=${source:Package} ${source:Version}", owner)
        packages[owner.partition(":")[0]] = source
    return packages


def _dpkg_query(*words: str) -> str:
    return subprocess.check_output(["dpkg-query", *words], text=True)
