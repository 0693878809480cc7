"""Every check, in the order in which they are shown."""

from collections.abc import Callable, Iterator, Mapping

from voicedesk.audio.device.playback import Speaker
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.config.settings import Settings
from voicedesk.doctor.checks import Area, Check
from voicedesk.doctor.desktop import check_global_keys, check_permissions
from voicedesk.doctor.files import check_files
from voicedesk.doctor.models import check_models
from voicedesk.doctor.native import check_runtime, check_system_libraries
from voicedesk.doctor.sound import check_devices
from voicedesk.errors import explain
from voicedesk.install.profiles import Choice
from voicedesk.models.catalogue import Role


def run_checks(
    settings: Settings, choice: Choice, backends: Mapping[Role, str], speaker: Speaker, cancel: CancelToken
) -> Iterator[Check]:
    """Runs every check but the level test, which needs speech. One that raises does not stop the rest."""
    parts: list[tuple[Area, Callable[[], Iterator[Check]]]] = [
        ("sound", lambda: check_devices(settings, speaker)),
        ("permissions", check_permissions),
        ("keys", check_global_keys),
        ("models", lambda: check_models(choice, backends)),
        ("files", check_files),
        ("libraries", check_system_libraries),
        ("libraries", lambda: check_runtime(backends, cancel)),
    ]
    for area, part in parts:
        cancel.check()
        try:
            yield from part()
        except Cancelled:
            raise
        except Exception as error:
            yield Check.failed(area, "check", explain(error))
