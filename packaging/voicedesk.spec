# PyInstaller runs this on the target's Python, with Analysis, EXE and the others already defined.

import os
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs

sys.path += [SPECPATH, str(Path(SPECPATH).parent)]

from installers import application, contents, licences, macos, windows  # noqa: E402

work = Path(DISTPATH).resolve().parent
analysis = Analysis(
    [str(application.PACKAGING / "launcher.py")],
    pathex=[str(application.PACKAGING.parent)],
    hiddenimports=[
        *contents.own_modules(),
        *contents.cuda_modules(),
        *contents.LAZY_MODULES,
        *contents.PACKAGES_WITH_LIBRARIES,
    ],
    binaries=[file for package in contents.PACKAGES_WITH_LIBRARIES for file in collect_dynamic_libs(package)],
    datas=[file for package in contents.PACKAGES_WITH_DATA for file in collect_data_files(package)],
    excludes=list(contents.UNUSED_MODULES),
    module_collection_mode={"Xlib": "py"},  # under the LGPL, so it stays in files that a user can replace
)

binaries = contents.wanted(analysis.binaries)
data = contents.wanted(analysis.datas) + contents.own_files() + contents.small_models()
data += contents.cuda_kernels(work / "kernels")
shipped = contents.shipped_distributions([*analysis.pure, *binaries, *data])
data += contents.metadata_of(shipped)
data += licences.gather(shipped, filter(contents.is_system_library, binaries), work)

scripts = [script for script in analysis.scripts if script[0] not in contents.UNUSED_HOOKS]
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
