import os
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.disks import full_disk
from voicedesk.storage.files import atomic_writer, format_suffix, retry_while_locked, write_atomically

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX's links, modes, pipes and signals")


def write_in_a_block(path, data):
    with atomic_writer(path) as file:
        file.write(data)


either_way = pytest.mark.parametrize("write", [write_atomically, write_in_a_block])


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out").mkdir()
    (path := tmp_path / "out" / "old.txt").write_text("precious")
    return path


def python(code, *arguments, **options):
    imports = "import os, sys; from pathlib import Path; from voicedesk.storage.files import *\n"
    return subprocess.run([sys.executable, "-c", imports + code, *map(str, arguments)], **options)


@posix_only
@either_way
def test_new_and_replaced_files_are_private_and_links_are_kept(old, write):
    old.chmod(0o644)
    (link := old.with_name("link")).symlink_to(old)
    for path in (link, old.with_name("n" * 255)):
        write(path, b"new")
        assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)
    assert link.is_symlink()
    assert len(list(old.parent.iterdir())) == 3


@either_way
def test_a_full_disk_leaves_the_old_file_and_nothing_else(old, write):
    with pytest.raises(OSError, match="too large"), full_disk():
        write(old, b"new" * 10_000)
    assert [(path, path.read_text()) for path in old.parent.iterdir()] == [(old, "precious")]


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_during_the_work_leaves_the_old_file_and_nothing_else(old, name):
    code = (
        "with atomic_writer(Path(sys.argv[1])) as f: f.write(b'new'); os.kill(os.getpid(), int(sys.argv[2]))"
    )
    number = signal.Signals[name].value
    assert python(code, old, number, capture_output=True).returncode == -number
    assert [(path, path.read_text()) for path in old.parent.iterdir()] == [(old, "precious")]


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_just_before_the_rename_ends_the_program_just_after_it(old, name):
    code = "os.fsync = lambda _: os.kill(os.getpid(), int(sys.argv[2]))\n"
    code += "write_atomically(Path(sys.argv[1]), b'new')"
    number = signal.Signals[name].value
    assert python(code, old, number, capture_output=True).returncode == -number
    assert [(path, path.read_text()) for path in old.parent.iterdir()] == [(old, "new")]


@posix_only
@either_way
def test_a_pipe_is_written_to_and_not_replaced(tmp_path, write):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=write, args=(pipe, b"new"), daemon=True).start()
    assert pipe.read_bytes() == b"new"
    assert pipe.is_fifo()


@posix_only
def test_standard_output_that_is_appended_to_a_file_keeps_what_the_file_held(old):
    with old.open("ab") as file:
        python("write_atomically(Path('/dev/stdout'), b' and new')", stdout=file, check=True)
    assert old.read_text() == "precious and new"


@pytest.mark.parametrize(
    ("name", "suffix"),
    [
        ("a.MP3", ".mp3"),
        ("a.wav.3gp", ".3gp"),
        ("a.markdown", ".markdown"),
        ("/dev/stdout", ""),
        ("a.tmp", ""),
        ("take.12", ""),
        ("backup.2026-03-10", ""),
        ("Dr. Lee", ""),
        ("tmp.Xq3kZ81bAc", ""),
    ],
)
def test_only_an_extension_states_a_format(name, suffix):
    assert format_suffix(Path(name)) == suffix


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses to move a file that is open")
def test_a_move_waits_for_a_program_that_reads_the_file(tmp_path):
    (new := tmp_path / "new").write_text("weights")
    with new.open() as scanner:
        with pytest.raises(PermissionError):
            new.rename(tmp_path / "installed")
        threading.Timer(0.1, scanner.close).start()
        assert retry_while_locked(new.rename, tmp_path / "installed").read_text() == "weights"
