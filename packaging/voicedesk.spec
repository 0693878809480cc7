# PyInstaller runs this on the target's Python, with Analysis, EXE and the others already defined.

import os
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files

sys.path += [SPECPATH, str(Path(SPECPATH).parent)]

from installers import application, contents, licences, macos, windows  # noqa: E402

work = Path(DISTPATH).resolve().parent
modules = contents.own_modules()
analysis = Analysis(
    [str(application.PACKAGING / "launcher.py")],
    pathex=[str(application.PACKAGING.parent)],
    hiddenimports=[*modules, "espeakng_loader", "onnxruntime_ep_webgpu"],
    datas=[file for package in contents.PACKAGES_WITH_DATA for file in collect_data_files(package)],
    excludes=list(contents.UNUSED_MODULES),
)

binaries = contents.wanted(analysis.binaries)
data = contents.wanted(analysis.datas) + contents.own_files() + contents.small_models()
shipped = contents.shipped_distributions([*analysis.pure, *binaries, *data])
data += contents.metadata_of(shipped)
data += licences.gather(shipped, filter(contents.is_system_library, binaries), work)

scripts = analysis.scripts
if sys.platform != "darwin":
    # This hook loads Qt at every start, for `ctl` too, and passes Qt's paths on to other programs.
    scripts = [script for script in scripts if script[0] != "pyi_rth_pyside6"]
archive = PYZ(analysis.pure)


def program(name, **options):
    return EXE(archive, scripts, name=name, exclude_binaries=True, upx=False, **options)


if sys.platform == "win32":
    binaries = windows.with_one_cpp_runtime(binaries)
    looks = {"icon": str(work / "icon.ico"), "version": windows.version_resource()}
    programs = [program("voicedesk", **looks), program("voicedeskw", console=False, **looks)]
elif sys.platform == "darwin":
    signing = {
        "codesign_identity": os.environ.get(macos.IDENTITY_VARIABLE) or None,
        "entitlements_file": str(macos.ENTITLEMENTS),
    }
    programs = [program("voicedesk", console=False, **signing)]
else:
    programs = [program("voicedesk")]

folder = COLLECT(*programs, binaries, data, name=application.NAME, upx=False)
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name=f"{application.NAME}.app",
        icon=str(work / "icon.icns"),
        bundle_identifier=application.ID,
        version=application.VERSION,
        info_plist=macos.bundle_information(),
    )
