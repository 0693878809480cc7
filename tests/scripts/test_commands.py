import json
import os
import signal
import subprocess

import pytest

from voicedesk.desktop import libraries

needs_qt = pytest.mark.skipif(bool(libraries.missing(libraries.QT)), reason="needs Qt's system libraries")


def test_other_words_reach_voicedesk_unchanged_in_the_callers_folder(checkout, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('the folder shadowed a module')")
    words = ["transcribe", "a b.wav", "$HOME", "*", "", "é语"]
    report = checkout.report(*words, cwd=tmp_path)
    assert (report["module"], report["args"], report["cwd"]) == ("voicedesk", words, str(tmp_path))


def test_the_exit_code_passes_through(checkout):
    assert checkout.run("ask", EXIT="2").returncode == 2


def test_signals_reach_the_program_itself(checkout):
    process = checkout.start("wait")
    assert json.loads(process.stdout.readline())["pid"] == process.pid
    process.terminate()
    process.communicate()
    assert process.returncode == -signal.SIGTERM


def test_the_demo_downloads_without_asking(checkout):
    assert checkout.report("demo", "--json")["args"] == ["demo", "--download", "--json"]


def test_without_a_screen_it_says_so_and_runs_the_demo(checkout):
    result = checkout.run("--profile", "standard")
    assert "no screen" in result.stderr
    assert json.loads(result.stdout)["args"] == ["demo", "--download", "--profile", "standard"]


@needs_qt
def test_the_window_opens_at_once_and_is_left_to_ask_about_downloads(checkout):
    report = checkout.report("--profile", "standard", QT_QPA_PLATFORM="offscreen")
    assert report["args"] == ["--profile", "standard"]


def test_help_lists_the_scripts_words_and_then_voicedesks(checkout):
    *usage, last = checkout.run("--help").stdout.splitlines()
    assert any("./run test" in line for line in usage)
    assert json.loads(last)["args"] == ["--help"]


def test_from_another_folder_the_projects_tests_run_unless_a_file_is_named(checkout, tmp_path):
    tests = str(checkout.root / "tests")
    (tmp_path / "test_mine.py").touch()
    assert checkout.report("test", "-q", cwd=tmp_path)["args"][-2:] == [tests, "-q"]
    assert tests not in checkout.report("test", "test_mine.py::test_one", cwd=tmp_path)["args"]


def test_messages_name_the_script_that_started_the_program(checkout):
    (checkout.root / "voicedesk/__main__.py").write_text(
        "from voicedesk.desktop.executable import localise_commands as f; print(f('Run `voicedesk doctor`.'))"
    )
    assert checkout.run("hello").stdout == "Run `./run doctor`.\n"


@pytest.mark.parametrize("answer", [b"y\n", b"n\n"])
def test_cuda_is_offered_once_where_there_is_an_nvidia_driver(checkout, answer):
    assert "NVIDIA" not in checkout.run("demo").stderr
    (checkout.bin / "nvidia-smi").touch(0o755)
    assert "./run cuda" in checkout.run("demo").stderr  # with no terminal, it only says so
    keyboard, terminal = os.openpty()
    os.write(keyboard, answer)
    subprocess.run(
        [checkout.root / "run", "demo"], env=checkout.env, stdin=terminal, stderr=terminal, check=True
    )
    os.close(keyboard)
    os.close(terminal)
    assert checkout.has("from_cuda") == (answer == b"y\n")
    assert "NVIDIA" not in checkout.run("demo").stderr
