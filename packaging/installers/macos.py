"""macOS: an .app in a .dmg, signed and notarised where credentials are given. Untested: it needs a Mac."""

import os
import platform
from pathlib import Path

from installers import application, freezing, icons
from installers.application import BUILD, NAME, PACKAGING, release_file
from installers.steps import emptied, require_programs, step, write
from scripts.process import report
from voicedesk.errors import VoicedeskError

IDENTITY_VARIABLE = "MACOS_SIGNING_IDENTITY"
# The name under which `notarytool store-credentials` saved them, so that no password is on a command line.
NOTARY_VARIABLE = "MACOS_NOTARY_PROFILE"
ENTITLEMENTS = PACKAGING / "macos" / "entitlements.plist"


def build() -> list[Path]:
    require_programs(lipo="Xcode's command line tools")
    identity, notary = os.environ.get(IDENTITY_VARIABLE), os.environ.get(NOTARY_VARIABLE)
    if notary and not identity:
        raise VoicedeskError(f"Apple notarises only what is signed. Set {IDENTITY_VARIABLE} too.")
    work = BUILD / "macos"
    write(work / "icon.icns", icons.icns())
    bundle = freezing.freeze(freezing.own_python(work), work).with_suffix(".app")  # PyInstaller signs it
    freezing.self_test([bundle / "Contents" / "MacOS" / NAME])
    step("Checking its signature", "codesign", "--verify", "--deep", "--strict", bundle)
    image = _disk_image(bundle, emptied(work / "volume"))
    if identity:
        step(f"Signing {image.name}", "codesign", "--timestamp", "--sign", identity, image)
    if notary:
        step("Notarising it", "xcrun", "notarytool", "submit", image, "--keychain-profile", notary, "--wait")
        step("Attaching Apple's ticket", "xcrun", "stapler", "staple", image)  # fails if Apple refused
    else:
        report("It is not notarised. docs/install.md says how users can open it.")
    return [image]


def bundle_information() -> dict[str, object]:
    return {
        "CFBundleVersion": application.VERSION,
        "LSApplicationCategoryType": "public.app-category.productivity",
        "LSMinimumSystemVersion": "14.0",  # as ONNX Runtime's wheels need
        "NSAppleEventsUsageDescription": application.AUTOMATION_USE,
        "NSHighResolutionCapable": True,
        "NSHumanReadableCopyright": application.PUBLISHER,
        "NSMicrophoneUsageDescription": application.MICROPHONE_USE,
    }


def _disk_image(bundle: Path, volume: Path) -> Path:
    bundle.rename(volume / bundle.name)
    (volume / "Applications").symlink_to("/Applications")
    (volume / "Licences").symlink_to(f"{bundle.name}/Contents/Resources/licences")
    image = release_file(f"macos-{platform.machine()}", ".dmg")
    options = ["-ov", "-volname", NAME, "-fs", "HFS+", "-format", "ULFO"]
    step(f"Packing {image.name}", "hdiutil", "create", *options, "-srcfolder", volume, image)
    return image
