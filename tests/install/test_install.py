import hashlib
import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from tests.support import killed_install
from tests.support.hub import Fault, pin
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.install.copying import move
from voicedesk.install.steps import bytes_to_download, install, room_needed
from voicedesk.models.catalogue import MODELS
from voicedesk.models.location import MANIFEST_NAME

INSTALLER = """
import pickle, pytest, sys
from voicedesk.cancel import CancelToken
from tests.support import toy_check
from voicedesk.install import steps
model, store = pickle.load(sys.stdin.buffer)
toy_check.use_check(pytest.MonkeyPatch())
steps.install(model, store, print, print, CancelToken())
"""


def wait_until(condition):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def notices():
    return []


@pytest.fixture
def run(toy, store, notices):
    def run(model=toy, cancel=None, on_progress=lambda progress: None):
        install(model, store, on_progress, notices.append, cancel or CancelToken())

    return run


@pytest.fixture
def start_installer(toy, store):
    started = []

    def start():
        process = subprocess.Popen(
            [sys.executable, "-c", INSTALLER], stdin=subprocess.PIPE, cwd=Path(__file__).parents[2]
        )
        started.append(process)
        with process.stdin:
            pickle.dump((toy, store), process.stdin)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def hung_builder(monkeypatch, tmp_path):
    """Makes the next build hang. Calling it waits for that, and gives the builder's process id."""
    pid_file = tmp_path / "pid"
    pid_file.touch()
    monkeypatch.setenv("TOY_FAULT", "hang")
    monkeypatch.setenv("TOY_PID_FILE", str(pid_file))

    def wait():
        wait_until(pid_file.read_text)
        monkeypatch.delenv("TOY_FAULT")
        return int(pid_file.read_text())

    return wait


def test_a_model_is_built_checked_and_recorded_and_its_sources_go(toy, store, run, weights, capfd):
    seen = []
    run(on_progress=seen.append)
    folder, built = store.folder(toy), weights[::2]
    assert store.is_installed(toy)
    assert (folder / "graph" / "weights").read_bytes() == built
    assert json.loads((folder / MANIFEST_NAME).read_text()) == {
        "format": 1,
        "id": "toy",
        "revision": toy.revision,
        "options": {"step": 2},
        "form": "full",
        "files": [
            {"path": "graph/weights", "size_bytes": len(built), "sha256": hashlib.sha256(built).hexdigest()}
        ],
    }
    assert store.size_on_disk(toy) == len(built) + (folder / MANIFEST_NAME).stat().st_size
    assert list(dict.fromkeys(each.phase for each in seen)) == ["download", "verify", "build", "check"]
    checking = [each.done / each.total for each in seen if each.phase == "check"]
    assert (checking[0], checking[-1]) == (0, 1)
    assert capfd.readouterr() == ("", "")


def test_what_a_builder_has_to_say_is_passed_on(run, notices, monkeypatch):
    monkeypatch.setenv("TOY_FAULT", "remark")
    run()
    assert notices == ["Toy was left as published."]


def test_installing_again_touches_no_network(hub, toy, store, run):
    run()
    hub.requests.clear()
    run(on_progress=pytest.fail)
    assert hub.requests == []
    assert bytes_to_download(toy, store) == 0


def test_a_kill_during_the_download_loses_nothing(hub, toy, store, run, start_installer):
    hub.faults.append(Fault(stall_at=300_000))
    installer = start_installer()
    wait_until(lambda: bytes_to_download(toy, store) < 220_000)
    installer.kill()
    installer.wait()
    assert not store.is_installed(toy)
    arrived = toy.download_bytes - bytes_to_download(toy, store)
    run()
    assert store.is_installed(toy)
    assert hub.offsets == [0, arrived]


def test_a_kill_during_the_build_ends_the_builder_and_keeps_the_download(
    hub, toy, store, run, start_installer, hung_builder
):
    installer = start_installer()
    builder = hung_builder()
    installer.kill()
    wait_until(lambda: has_ended(builder))
    assert not store.folder(toy).exists()
    run()
    assert store.is_installed(toy)
    assert len(hub.requests) == 1
    assert store.size_on_disk(toy) < 260_000


def test_cancelling_ends_the_builder(toy, store, run, hung_builder):
    cancel = CancelToken()
    with ThreadPoolExecutor() as pool:
        installing = pool.submit(run, cancel=cancel)
        builder = hung_builder()
        cancel.cancel()
        assert isinstance(installing.exception(60), Cancelled)
    assert has_ended(builder)
    assert store.size_on_disk(toy) == toy.download_bytes


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("die", r"Preparing Toy crashed \(.*15\)"),
        ("leave", r"Preparing Toy crashed \(exit status 0\)"),
        ("bug", r"Preparing Toy failed \(KeyError: 'lm_head'\).*install-toy\.log"),
        ("full", "The disk filled up.*VOICEDESK_MODELS"),
        ("toy answers wrongly", r"^Toy failed its check\. Its download of 500 kB is kept"),
    ],
)
def test_a_failed_build_is_explained_and_keeps_the_download(toy, store, run, monkeypatch, fault, message):
    monkeypatch.setenv("TOY_FAULT", fault)
    with pytest.raises(VoicedeskError, match=message):
        run()
    assert not store.folder(toy).exists()
    assert store.size_on_disk(toy) == toy.download_bytes


def test_a_second_installer_waits_and_finds_the_work_done(hub, toy, store, run, notices):
    with ThreadPoolExecutor() as pool:
        with store.locked(toy, pytest.fail):
            installs = [pool.submit(run), pool.submit(run)]
            wait_until(lambda: len(notices) == 2)
            assert hub.requests == []
        for each in installs:
            each.result(60)
    assert store.is_installed(toy)
    assert len(hub.requests) == 1
    assert notices == ["Waiting for another copy of voicedesk, which is installing Toy."] * 2


def test_another_process_install_can_be_neither_removed_nor_joined(hub, toy, store, run, start_installer):
    hub.always = Fault(stall_at=1000)
    start_installer()
    assert hub.stalled.wait(60)
    with pytest.raises(VoicedeskError, match="being installed"):
        store.remove(toy)
    cancel = CancelToken()
    cancel.cancel()
    with pytest.raises(Cancelled):
        run(cancel=cancel)
    assert len(hub.requests) == 1


def test_too_little_room_is_found_first_with_both_sizes(hub, toy, run):
    with pytest.raises(VoicedeskError, match=r"needs 9000000\.0 GB, but only [\d.]+ .B is free"):
        run(replace(toy, installed_bytes=9 * 10**15))
    assert hub.requests == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_a_disk_that_fills_during_the_download_is_named(toy, store, run):
    store.downloads(toy).mkdir(parents=True)
    (store.downloads(toy) / "weights.bin.part").symlink_to("/dev/full")
    with pytest.raises(VoicedeskError, match="The disk filled up"):
        run()


def test_a_folder_that_cannot_be_made_is_named(store, run):
    store.root.parent.write_text("in the way")
    with pytest.raises(VoicedeskError, match=r"Тест é 语音.*VOICEDESK_MODELS"):
        run()


def test_a_damaged_model_is_installed_again(toy, store, run, weights, notices):
    run()
    os.truncate(store.folder(toy) / "graph" / "weights", 10)
    assert not store.is_installed(toy)
    run()
    assert (store.folder(toy) / "graph" / "weights").read_bytes() == weights[::2]
    assert notices == []


def test_somebody_elses_folder_of_the_same_name_is_never_deleted(toy, store, run, notices):
    store.folder(toy).mkdir(parents=True)
    (store.folder(toy) / "notes.txt").write_text("mine")
    store.remove(toy)
    run()
    [kept] = store.root.glob("*/notes.txt")
    assert store.is_installed(toy)
    assert str(kept.parent) in notices[0]


def test_the_hubs_cache_outlives_an_install_and_a_removal(hub, toy, store, run, weights, tmp_path):
    (refs := tmp_path / "huggingface/hub/models--maker--toy/refs").mkdir(parents=True)
    (refs / "main").write_text("later-revision")
    cached = refs.parent / "snapshots/later-revision" / toy.files[0].path
    cached.parent.mkdir(parents=True)
    cached.write_bytes(weights)
    run()
    store.remove(toy)
    assert hub.requests == []
    assert cached.read_bytes() == weights


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork, to start 100 installers quickly")
def test_a_kill_at_any_of_50_moments_leaves_the_old_state_or_the_new(hub, tmp_path):
    model = hub.publish(killed_install.SHARDED, killed_install.shards())
    trial = subprocess.run(
        [sys.executable, "-m", killed_install.__name__],
        input=pickle.dumps((model, tmp_path, 50)),
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parents[2],
        check=True,
    )
    outcomes = [json.loads(line) for line in trial.stdout.splitlines()]
    assert len(outcomes) == 50
    assert {each["after_kill"] for each in outcomes} == {"not installed", "whole"}
    assert {each["after_next_start"] for each in outcomes} == {"whole"}
    assert any(each["spent"] for each in outcomes)
    # Each trial signs its requests. Only a file that was on its way may be asked for a second time.
    assert (
        max(Counter(each.headers["Authorization"] for each in hub.requests).values()) <= len(model.files) + 1
    )


def test_two_processes_that_install_one_model_download_it_once(hub, toy, store, start_installer):
    assert [each.wait(120) for each in (start_installer(), start_installer())] == [0, 0]
    assert store.is_installed(toy)
    assert not store.verify(toy, print, CancelToken())
    assert len(hub.requests) == 1


def test_shards_that_were_converted_outlast_a_failed_check_and_need_no_room_or_download(hub, store):
    def reject(folder):
        assert list(store.downloads(model).iterdir()) == []
        raise VoicedeskError("It is no good.")

    model = hub.publish(killed_install.SHARDED, killed_install.shards())
    with pytest.raises(VoicedeskError, match="no good"):
        install(model, store, print, print, CancelToken(), reject)
    assert (bytes_to_download(model, store), room_needed(model, store)) == (0, 0)
    hub.requests.clear()
    install(model, store, print, print, CancelToken(), print)
    assert (killed_install.state(model, store), hub.requests) == ("whole", [])
    assert {path.name for path in store.folder(model).iterdir()} == {
        MANIFEST_NAME,
        "weights.bin",
        "weights.json",
    }


def test_drama_3_needs_room_for_its_download_and_two_shards(hub, store):
    drama = MODELS["drama3"]
    assert drama.download_bytes < room_needed(drama, store) < 1.2 * drama.download_bytes


def test_a_disk_that_is_too_small_is_named_and_another_can_be_chosen(
    hub, toy, store, run, tmp_path, monkeypatch
):
    def usage(folder):
        return SimpleNamespace(free=10**9 if folder.name == "large" else 10**8)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    model = replace(toy, installed_bytes=499_500_000)
    with pytest.raises(VoicedeskError, match=r"needs 500 MB, but only 100 MB is free.*models move FOLDER"):
        run(model)
    assert hub.requests == []
    move(store, tmp_path / "large", print, CancelToken())
    run(model)
    assert (tmp_path / "large" / "toy" / MANIFEST_NAME).exists()


@pytest.mark.skipif(os.name == "nt", reason="needs Unix permissions")
def test_a_read_only_folder_is_named(store, tmp_path, hub):
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        pytest.skip("root can write anywhere, unless setpriv takes that away")
    (tmp_path / "models").mkdir(mode=0o555)
    command = [*as_user, sys.executable, "-m", "voicedesk", "models", "install", "silero-vad"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, hub.requests) == (1, [])
    assert f"Permission denied ({tmp_path / 'models'}" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("place", ["toy/weights.bin", "toy/in/a folder/weights.bin", "weights.bin"])
def test_files_copied_into_the_models_folder_need_no_network(toy, store, run, weights, monkeypatch, place):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (store.root / place).parent.mkdir(parents=True)
    (store.root / place).write_bytes(weights)
    run()
    assert store.is_installed(toy)
    assert [path.read_bytes() for path in store.root.rglob("weights.bin")] == [weights]


class TestHelperFromAWheel:
    @pytest.fixture
    def helper(self, toy):
        files = (pin("toy_vad/weights.bin", b"vad"),)
        return replace(toy, id="vad", name="Vad", role="vad", wheel="toy-vad==1.0", files=files)

    @pytest.fixture
    def packaged(self, tmp_path, monkeypatch):
        site = tmp_path / "site"
        (site / "toy_vad-1.0.dist-info").mkdir(parents=True)
        (site / "toy_vad").mkdir()
        (site / "toy_vad" / "__init__.py").write_text("raise ImportError('needs torch')")
        monkeypatch.syspath_prepend(site)
        return site / "toy_vad" / "weights.bin"

    def test_it_is_installed_along_with_the_model(self, toy, store, run, helper, packaged, notices):
        packaged.write_bytes(b"vad")
        run(replace(toy, helpers=(helper,)))
        assert store.is_installed(helper)
        assert packaged.read_bytes() == b"vad"
        assert notices == []

    def test_without_the_package_it_comes_from_its_makers_who_get_no_token(
        self, hub, toy, store, run, helper, monkeypatch
    ):
        monkeypatch.setenv("HF_TOKEN", "secret")
        hub.files["/makers/vad"] = b"vad"
        helper = replace(helper, files=(replace(helper.files[0], url=f"{hub.url}/makers/vad"),))
        run(helper)
        assert store.is_installed(helper)
        assert [request.headers.get("Authorization") for request in hub.requests] == [None]

    @pytest.mark.parametrize("content", [None, b"bad"])
    def test_without_it_there_is_a_notice(self, hub, toy, store, run, helper, packaged, notices, content):
        if content:
            packaged.write_bytes(content)
        run(replace(toy, helpers=(helper,)))
        assert store.is_installed(toy)
        assert not store.is_installed(helper)
        assert "pip install --no-deps toy-vad==1.0" in notices[0]
        assert len(hub.requests) == 1
