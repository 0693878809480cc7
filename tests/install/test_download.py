import hashlib
import shutil
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.parse import quote

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.hub import Fault, Hub
from tests.support.keyrings import use_keyring
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.install import download
from voicedesk.install.download import DownloadError
from voicedesk.install.hub_token import save_token
from voicedesk.install.sources import bytes_to_fetch, gather


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "Тест é 语音"


@pytest.fixture
def fetch(toy, folder):
    def fetch(model=toy, cancel=None, on_progress=lambda progress: None):
        gather(model, folder, on_progress, cancel or CancelToken())
        return (folder / "weights.bin").read_bytes()

    return fetch


@pytest.fixture
def part(folder):
    folder.mkdir()
    return folder / "weights.bin.part"


@pytest.fixture
def unpinned(toy):
    return replace(toy, files=(replace(toy.files[0], sha256=None),))


@pytest.fixture
def storage(hub):
    with Hub() as hub.storage:
        hub.storage.files = hub.files
        yield hub.storage


@pytest.fixture
def cached(toy, tmp_path):
    path = tmp_path / "huggingface/hub/models--maker--toy/snapshots" / toy.revision / toy.files[0].path
    path.parent.mkdir(parents=True)
    return path


def test_files_arrive_flat_and_progress_covers_the_whole_model(hub, toy, fetch, folder, weights):
    model = hub.publish(toy, {"config.json": b"{}", "deep/weights.bin": weights})
    seen = []
    assert fetch(model, on_progress=seen.append) == weights
    assert {path.name for path in folder.iterdir()} == {"config.json", "weights.bin"}
    assert {progress.total for progress in seen} == {len(weights) + 2}
    for phase in ("download", "verify"):
        done = [progress.done for progress in seen if progress.phase == phase]
        assert done == sorted(done)
        assert (done[0], done[-1]) == (0, len(weights) + 2)


def test_after_a_break_and_a_restart_only_the_missing_part_is_fetched(hub, toy, fetch, folder, weights):
    hub.faults.append(Fault(drop_at=300_000))
    hub.always = Fault(status=503)
    with pytest.raises(DownloadError, match=r"status 503.*is kept"):
        fetch()
    assert bytes_to_fetch(toy, folder) == 200_000
    hub.always, hub.requests = Fault(), []
    assert fetch() == weights
    assert hub.offsets == [300_000]


@settings(max_examples=8)
@given(breaks=st.sets(st.integers(1, 499_999), max_size=6).map(sorted), state_length=st.booleans())
def test_a_connection_may_break_any_number_of_times(hub, fetch, folder, weights, breaks, state_length):
    shutil.rmtree(folder, ignore_errors=True)
    hub.requests.clear()
    hub.faults.extend(Fault(drop_at=position, state_length=state_length) for position in breaks)
    assert fetch() == weights
    assert hub.offsets == [0, *breaks]


@pytest.mark.parametrize("fault", [Fault(ignore_range=True), Fault(start_at=7)])
def test_a_reply_from_another_offset_is_never_appended(hub, fetch, part, weights, fault):
    part.write_bytes(weights[:1000])
    hub.faults.append(fault)
    assert fetch() == weights
    assert len(hub.requests) == (1 if fault.ignore_range else 2)


def test_a_server_that_always_starts_over_and_breaks_is_given_up(hub, fetch):
    hub.always = Fault(ignore_range=True, drop_at=300_000)
    with pytest.raises(DownloadError, match="Check the connection"):
        fetch()


def test_a_busy_server_is_tried_again_no_sooner_than_it_asks(hub, fetch, weights):
    hub.faults.extend([Fault(status=429, headers={"Retry-After": "1"}), Fault(status=500)])
    start_s = time.monotonic()
    assert fetch() == weights
    assert time.monotonic() - start_s >= 0.9


@pytest.fixture
def sleeps(monkeypatch):
    slept_s = []
    monkeypatch.setattr(CancelToken, "sleep", lambda _, seconds: slept_s.append(seconds))
    return slept_s


def test_the_hubs_rate_limit_is_waited_out(hub, fetch, weights, sleeps):
    hub.faults.append(Fault(status=429, headers={"RateLimit": '"resolvers";r=0;t=120'}))
    assert fetch() == weights
    assert sleeps == [121]


def test_a_rate_limit_that_outlasts_its_window_is_named(hub, fetch, sleeps):
    hub.always = Fault(status=429, headers={"RateLimit": '"resolvers";r=0;t=300'})
    with pytest.raises(DownloadError, match=r"too many requests.*Try again later.*A token raises"):
        fetch()
    assert sleeps == [301]


def test_a_stalled_transfer_is_resumed(hub, fetch, weights, monkeypatch):
    monkeypatch.setattr(download, "STALL_TIMEOUT_S", 1)
    hub.faults.append(Fault(stall_at=100_000))
    assert fetch() == weights
    assert hub.offsets[-1] == 100_000


@pytest.mark.parametrize("fault", [Fault(stall_at=100_000), Fault(silent=True)])
def test_cancelling_ends_a_wait_on_the_network(hub, fetch, fault, monkeypatch):
    monkeypatch.setattr(download, "STALL_TIMEOUT_S", 600)
    hub.always, cancel = fault, CancelToken()
    with ThreadPoolExecutor() as pool:
        fetching = pool.submit(fetch, cancel=cancel)
        assert hub.stalled.wait(60)
        cancel.cancel()
        assert isinstance(fetching.exception(60), Cancelled)


@pytest.mark.parametrize(("status", "advice"), [(401, "HF_TOKEN"), (403, "terms"), (404, "HF_ENDPOINT")])
def test_a_refusal_is_explained_and_not_repeated(hub, fetch, status, advice):
    hub.always = Fault(status=status)
    with pytest.raises(DownloadError, match=f"weights.bin of Toy with status {status}.*{advice}"):
        fetch()
    assert len(hub.requests) == 1


def test_wrong_bytes_are_refused_and_not_kept(hub, fetch, folder, weights):
    hub.always = Fault(body=weights[::-1])
    with pytest.raises(DownloadError, match=r"something other than weights\.bin"):
        fetch()
    assert list(folder.iterdir()) == []
    assert len(hub.requests) == 1


def test_no_more_than_the_pinned_size_is_written(hub, fetch, part, weights):
    hub.always = Fault(body=weights * 4, state_length=False)
    with pytest.raises(DownloadError, match="something other"):
        fetch()
    assert part.stat().st_size <= len(weights)


@pytest.mark.parametrize("shape", [{}, {"state_length": False, "headers": {"Content-Type": "text/html"}}])
def test_a_login_page_does_not_replace_what_has_arrived(hub, fetch, part, weights, shape):
    part.write_bytes(weights[:1000])
    hub.always = Fault(ignore_range=True, body=b"<html>Sign in</html>", **shape)
    with pytest.raises(DownloadError, match="login page"):
        fetch()
    assert part.read_bytes() == weights[:1000]


def test_a_part_that_went_bad_on_disk_is_fetched_afresh(hub, fetch, part, weights):
    part.write_bytes(bytes(1000))
    assert fetch() == weights
    assert hub.offsets == [1000, 0]


def test_an_unpinned_small_file_is_checked_against_its_git_blob_id(hub, fetch, unpinned, weights):
    hub.always = Fault(body=weights[::-1])
    with pytest.raises(DownloadError, match="something other"):
        fetch(unpinned)
    hub.always = Fault()
    assert fetch(unpinned) == weights


def test_an_unpinned_large_file_is_checked_against_the_redirects_hash(storage, fetch, unpinned, weights):
    forged = weights[::-1]
    storage.always = Fault(body=forged, headers={"ETag": f'"{hashlib.sha256(forged).hexdigest()}"'})
    with pytest.raises(DownloadError, match="something other"):
        fetch(unpinned)
    storage.always = replace(storage.always, body=None)
    assert fetch(unpinned) == weights


def test_the_hash_is_sought_through_the_hubs_own_redirects_only(hub, fetch, unpinned, weights):
    [path] = hub.files
    with Hub() as other:
        other.files = hub.files
        hub.faults.append(Fault(status=307, headers={"Location": other.url + quote(path)}))
        with pytest.raises(DownloadError, match="gives no hash"):
            fetch(unpinned)
    hub.faults.append(Fault(status=307, headers={"Location": quote(path)}))
    assert fetch(unpinned) == weights


def test_a_file_with_no_hash_from_anywhere_is_refused(hub, fetch, unpinned):
    hub.always = Fault(headers={"ETag": '"5f3-1a"'})
    with pytest.raises(DownloadError, match="gives no hash"):
        fetch(unpinned)


def test_the_token_stays_with_the_hub_and_the_range_follows_redirects(
    hub, storage, fetch, weights, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", "hf_example\n")
    storage.faults.append(Fault(drop_at=1000))
    assert fetch() == weights
    assert [request.headers["Authorization"] for request in hub.requests] == ["Bearer hf_example"] * 2
    assert storage.offsets == [0, 1000]
    assert not any("Authorization" in request.headers for request in storage.requests)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HF_HUB_OFFLINE", "1"),
        ("HF_ENDPOINT", "127.0.0.1"),
        ("HF_ENDPOINT", "http://127.0.0.1:port"),
        ("HF_TOKEN", "hf_ex\nample"),
        ("HTTPS_PROXY", "gopher://127.0.0.1"),
    ],
)
def test_a_variable_that_stops_downloads_is_named(hub, fetch, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(DownloadError, match=variable) as failure:
        fetch()
    assert "hf_ex" not in str(failure.value)
    assert hub.requests == []


def test_a_proxy_is_used(hub, fetch, weights, monkeypatch):
    with Hub() as proxy:
        proxy.files = hub.files
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert fetch() == weights
    assert hub.requests == []


def test_a_private_authority_is_refused_until_it_is_trusted(hub, fetch, weights, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "cert")
    with Hub(tls) as secure:
        secure.files = hub.files
        monkeypatch.setenv("HF_ENDPOINT", secure.url)
        with pytest.raises(DownloadError, match="not trusted"):
            fetch()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert fetch() == weights


def test_a_file_in_the_hubs_cache_needs_no_network(toy, fetch, folder, cached, weights, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    cached.write_bytes(weights)
    assert bytes_to_fetch(toy, folder) == 0
    assert fetch() == weights


def test_a_damaged_file_in_the_hubs_cache_is_skipped_and_left_alone(hub, fetch, part, cached, weights):
    cached.write_bytes(weights[::-1])
    part.write_bytes(weights[:1000])
    assert fetch() == weights
    assert hub.offsets == [1000]
    assert cached.read_bytes() == weights[::-1]


def test_files_of_one_name_come_from_several_repositories(hub, toy, fetch, folder, weights, tmp_path):
    def borrowed(repository, content):
        other = hub.publish(replace(toy, repository=repository, revision="1" * 40), {"weights.bin": content})
        return replace(other.files[0], repository=repository, revision="1" * 40, save_as=content.decode())

    model = replace(toy, files=(*toy.files, borrowed("maker/codec", b"codec"), borrowed("a/b", b"cached")))
    in_cache = tmp_path / "huggingface/hub/models--a--b/snapshots" / ("1" * 40) / "weights.bin"
    in_cache.parent.mkdir(parents=True)
    in_cache.write_bytes(b"cached")
    assert fetch(model) == weights
    assert [(folder / name).read_text() for name in ("codec", "cached")] == ["codec", "cached"]
    assert not any("a/b" in request.path for request in hub.requests)


def estimated(model, size_bytes, **changes):
    file = replace(model.files[0], size_bytes=size_bytes, size_is_estimate=True, **changes)
    return replace(model, files=(file,))


@pytest.mark.parametrize("estimate", [400_000, 500_000, 600_000])
@pytest.mark.parametrize("arrived", [0, 450_000, 500_000])
@pytest.mark.parametrize("changes", [{}, {"sha256": None}])
def test_a_size_may_be_an_estimate(storage, toy, fetch, folder, part, weights, estimate, arrived, changes):
    model, seen = estimated(toy, estimate, **changes), []
    part.write_bytes(weights[:arrived])
    assert fetch(model, on_progress=seen.append) == weights
    assert max(progress.done for progress in seen) == seen[-1].done == estimate
    assert bytes_to_fetch(model, folder) == 0


def test_a_file_far_from_its_estimated_size_is_not_fetched(toy, fetch, part):
    with pytest.raises(DownloadError, match="something other"):
        fetch(estimated(toy, 1000))
    assert not part.exists()


def test_the_hubs_cache_serves_a_file_of_estimated_size(hub, toy, fetch, folder, cached, weights):
    cached.write_bytes(weights[:-1])
    assert fetch(estimated(toy, 510_000)) == weights
    shutil.rmtree(folder)
    cached.write_bytes(weights)
    hub.requests.clear()
    assert fetch(estimated(toy, 510_000)) == weights
    assert hub.requests == []


def test_a_blob_id_pins_a_file(hub, toy, fetch, weights):
    blob_id = hashlib.sha1(b"blob 500000\0" + weights).hexdigest()
    with pytest.raises(DownloadError, match="something other"):
        fetch(replace(toy, files=(replace(toy.files[0], sha256=None, blob_id="0" * 40),)))
    assert fetch(replace(toy, files=(replace(toy.files[0], sha256=None, blob_id=blob_id),))) == weights


class TestSavedToken:
    @pytest.fixture
    def keyring(self, monkeypatch):
        keyring = use_keyring(monkeypatch)
        save_token("hf_saved")
        return keyring

    def test_it_opens_a_gated_repository_and_goes_nowhere_else(
        self, hub, storage, keyring, fetch, weights, caplog
    ):
        hub.token = "hf_saved"
        with caplog.at_level("DEBUG"):
            assert fetch() == weights
        assert [request.headers.get("Authorization") for request in hub.requests] == [None, "Bearer hf_saved"]
        assert "hf_saved" not in f"{storage.requests} {caplog.text}"

    @pytest.mark.parametrize(("is_locked", "waits_s"), [(False, []), (True, [121])])
    def test_it_is_tried_before_a_rate_limit_is_waited_out(
        self, hub, keyring, fetch, sleeps, is_locked, waits_s
    ):
        keyring.locked = is_locked
        hub.faults.append(Fault(status=429, headers={"RateLimit": '"resolvers";r=0;t=120'}))
        assert fetch()
        assert sleeps == waits_s

    def test_an_open_repository_leaves_the_keyring_locked(self, hub, keyring, fetch, weights):
        keyring.locked = True
        assert fetch() == weights

    def test_a_wrong_one_is_tried_once_and_not_shown(self, hub, keyring, fetch):
        hub.token = "hf_other"
        with pytest.raises(DownloadError, match=r"status 401.*voicedesk models token") as failure:
            fetch()
        assert len(hub.requests) == 2
        assert "hf_saved" not in str(failure.value)
