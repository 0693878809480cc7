"""`doctor`: why it cannot hear, speak or start."""

import sys
from argparse import Namespace
from contextlib import closing
from dataclasses import asdict

from voicedesk.audio.device.capture import Microphone
from voicedesk.audio.device.playback import Speaker
from voicedesk.cancel import CancelToken
from voicedesk.cli.console import show, show_json, warn
from voicedesk.cli.loading import given_choice
from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.doctor.checks import Check
from voicedesk.doctor.examination import run_checks
from voicedesk.doctor.report import report
from voicedesk.doctor.sound import LEVEL_TEST_S, check_level
from voicedesk.install.profiles import chosen, chosen_backends, usable_settings

_METER_FLOOR_DB, _DB_PER_MARK = -60, 2


def run(options: Namespace) -> int:
    settings, _ = usable_settings(SettingsStore())  # their problems are among the findings
    choice, backends = chosen(given_choice(options), settings), chosen_backends(options.backend, settings)
    with closing(Speaker(settings.speaker)) as speaker:
        checks = list(run_checks(settings, choice, backends, speaker, CancelToken()))
    for index, check in enumerate(checks):
        if (check.area, check.name) == ("sound", "microphone") and check.status != "problem":
            checks.insert(index + 1, _test_level(settings))
            break
    if options.json:
        show_json([asdict(check) for check in checks])
    else:
        show(report(checks))
    if problems := [check for check in checks if check.status == "problem"]:
        others = f" There are {len(problems)} problems in all." if len(problems) > 1 else ""
        warn(f"{problems[0].detail} {problems[0].fix}{others}")
    return 1 if problems else 0


def _test_level(settings: Settings) -> Check:
    warn(f"Say something. The microphone is open for {LEVEL_TEST_S} seconds, and nothing is kept.")
    with closing(Microphone(settings.microphone, settings.microphone_channel)) as microphone:
        check = check_level(microphone, _draw_level, CancelToken())
    _draw("")
    return check


def _draw_level(level_db: float) -> None:
    marks = round(max(level_db - _METER_FLOOR_DB, 0) / _DB_PER_MARK)
    _draw(f"[{'#' * marks:{-_METER_FLOOR_DB // _DB_PER_MARK}}]")


def _draw(line: str) -> None:
    if sys.stderr.isatty():
        print(f"{line:40}", end="\r", file=sys.stderr, flush=True)
