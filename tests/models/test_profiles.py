from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest

from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import MODELS, PROFILES, ROLES, Profile
from voicedesk.models.profiles import Choice, candidates, fits, missing, offers, provide

GB = 10**9
STANDARD = Choice("standard")


@pytest.fixture
def machine(monkeypatch):
    def machine(memory_gb, cores=8):
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=int(memory_gb * GB)))
        monkeypatch.setattr(psutil, "cpu_count", lambda logical: cores)

    return machine


@pytest.fixture(autouse=True)
def _toy_catalogue(hub, toy, weights, machine, monkeypatch):
    machine(16)
    for id, role, memory_gb in [
        ("ears", "asr", 1),
        ("big", "llm", 5),
        ("small", "llm", 1),
        ("mouth", "tts", 1),
    ]:
        model = replace(toy, id=id, name=id.title(), role=role, repository=id, memory_bytes=memory_gb * GB)
        monkeypatch.setitem(MODELS, id, hub.publish(model, {"weights.bin": weights}))
    for id in PROFILES:
        llm = ("small",) if id == "light" else ("big", "small")
        monkeypatch.setitem(PROFILES, id, Profile(id, id.title(), "", ("ears",), llm, ("mouth",)))


@pytest.fixture
def notices():
    return []


@pytest.fixture
def get(store, notices):
    def get(choice, cancel=None):
        return provide(choice, "llm", store, lambda _: None, notices.append, cancel or CancelToken()).id

    return get


def ids(models):
    return [model.id for model in models]


def withdraw(hub, id):
    hub.files = {path: content for path, content in hub.files.items() if not path.startswith(f"/{id}/")}


def test_a_named_model_stands_alone_and_no_profile_means_light(store):
    assert ids(candidates(Choice("light", llm="big"), "llm", store)) == ["big"]
    assert ids(candidates(STANDARD, "llm", store)) == ["big", "small"]
    assert ids(candidates(Choice(), "llm", store)) == ["small"]


def test_the_first_model_is_used_when_it_can_be(get, notices):
    assert get(STANDARD) == "big"
    assert notices == []


def test_a_step_down_is_explained_and_later_starts_touch_no_network(hub, store, get, notices):
    withdraw(hub, "big")
    assert get(STANDARD) == "small"
    hub.requests.clear()
    assert missing(STANDARD, ["llm"], store) == []
    assert get(STANDARD) == "small"
    assert hub.requests == []
    [notice] = notices
    assert notice.startswith("Stepping down from Big to Small.")
    assert "status 404" in notice


def test_a_model_that_fails_its_check_is_passed_over(get, notices, monkeypatch):
    monkeypatch.setenv("TOY_FAULT", "big answers wrongly")
    assert get(STANDARD) == "small"
    assert notices[0].startswith("Stepping down from Big to Small. Big failed its check.")


def test_fit_is_judged_for_the_profile_as_a_whole_before_any_download(hub, store, get, notices, machine):
    machine(8)
    assert fits([MODELS["big"]]) is None
    assert ids(missing(STANDARD, ROLES, store)) == ["ears", "small", "mouth"]
    assert get(STANDARD) == "small"
    assert "takes 8.5 GB of memory, and this machine has 8.0 GB" in notices[0]
    assert len(hub.requests) == 1


def test_a_named_model_is_never_swapped(hub, store, get, notices, machine):
    named = Choice("standard", llm="big")
    withdraw(hub, "big")
    with pytest.raises(VoicedeskError, match="status 404"):
        get(named)
    machine(4)
    with pytest.raises(VoicedeskError, match="of memory"):
        get(named)
    assert ids(missing(named, ROLES, store)) == ["ears", "mouth"]
    assert notices == []


def test_when_no_model_can_be_had_the_last_reason_is_the_error(hub, get, notices):
    hub.files.clear()
    with pytest.raises(VoicedeskError, match="of Small with status 404"):
        get(STANDARD)
    assert len(notices) == 1


def test_cancelling_is_not_a_step_down(get, notices):
    cancel = CancelToken()
    cancel.cancel()
    with pytest.raises(Cancelled):
        get(STANDARD, cancel)
    assert notices == []


@pytest.mark.parametrize(
    ("light_s", "standard_s", "expected"), [(0.2, 1.5, ["standard"]), (0.4, 1.6, ["light"]), (1.6, 9, [])]
)
def test_no_profile_is_recommended_that_would_keep_the_user_waiting(store, light_s, standard_s, expected):
    offered = offers(store, lambda models: standard_s if "big" in ids(models) else light_s)
    assert [each.profile.id for each in offered if each.recommended] == expected


def test_offers_differ_and_count_only_what_is_left_to_download(store, weights, machine):
    def shown():
        return [
            (each.profile.id, each.download_bytes, each.recommended)
            for each in offers(store, lambda models: 0.5)
        ]

    size = len(weights)
    assert shown() == [("light", 3 * size, False), ("standard", 3 * size, True)]
    assert ids(offers(store, lambda models: 0.5)[1].models) == ["ears", "big", "mouth"]
    provide(STANDARD, "asr", store, print, print, CancelToken())
    machine(8)
    assert shown() == [("light", 2 * size, True)]
