"""`kill -9` in the middle of a save."""

import random
import subprocess
import sys

import pytest

from voicedesk.config.settings import SettingsStore
from voicedesk.storage.text import decode

# Kills timed by a clock would nearly all land in the TOML parser. These land after a counted number of
# calls, among them every call into the system, from the moment that the save first touches the disk to write.
SAVER = """
import itertools, os, signal, sys
from voicedesk.config.settings import SettingsStore

def save(number, fatal_step):
    steps, store = itertools.count(), SettingsStore()
    def step(frame, event, argument):
        if next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
    def watch_from_here(event, arguments):
        if event in ("os.mkdir", "shutil.copyfile") or (event == "open" and "w" in str(arguments[1])):
            sys.setprofile(step)
    sys.addaudithook(watch_from_here)
    store.update(voice=str(number), system_prompt=f"{number} " * 300)
    sys.setprofile(None)
    return next(steps)

for line in sys.stdin:
    if not (child := os.fork()):
        print(save(*map(int, line.split())), flush=True)
        os._exit(0)
    if os.waitpid(child, 0)[1]:
        print("killed", flush=True)
"""
BY_HAND = '# mine\nspeaking_rate = 1.5\nfrom_a_later_release = 3\nvoice = "0"\nsystem_prompt = "{}"\n'.format(
    "0 " * 300
)


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])  # the second is backed up first
def test_the_next_start_finds_the_old_settings_or_the_new(home, encoding):
    home.mkdir()
    path, outcomes = home / "settings.toml", set()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SAVER], **pipes) as saver:

        def save(number, fatal_step):
            for backup in home.glob("*.bak"):
                backup.unlink()
            path.write_text(BY_HAND, encoding)
            print(number, fatal_step, file=saver.stdin, flush=True)
            return saver.stdout.readline().strip()

        steps, rng = int(save(1, -1)), random.Random(6)
        for number in range(1, 51):  # one in each fiftieth of the save
            assert save(number, int((number - rng.random()) * steps / 50)) == "killed"
            found = SettingsStore().current
            assert found.voice in ("0", str(number))
            assert (found.system_prompt, found.speaking_rate) == (f"{found.voice} " * 300, 1.5)
            assert all(line in decode(path.read_bytes()) for line in ("# mine", "from_a_later_release = 3"))
            outcomes.add(found.voice == "0")
    assert outcomes == {True, False}
    assert SettingsStore().update(voice="last") == SettingsStore().current
