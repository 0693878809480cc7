"""Choosing and installing a profile's models, with toys in their places."""

import json
import re
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import pytest

from tests.support.machines import GB, GPU, card, pretend, pretend_load
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.cli import main
from voicedesk.config.settings import Settings, SettingsStore
from voicedesk.errors import UsageError, VoicedeskError
from voicedesk.hardware.estimate import ALL_AUTO
from voicedesk.hardware.measurements import Measurements
from voicedesk.hardware.results import Trial
from voicedesk.hardware.trials import Trials
from voicedesk.install.consent import Consent, ConsentError
from voicedesk.install.context import InstallContext
from voicedesk.install.installer import Installer
from voicedesk.install.offers import offers
from voicedesk.install.overview import overview
from voicedesk.install.profiles import (
    Choice,
    best_installed,
    candidates,
    chosen,
    missing,
    usable_settings,
    why_no_room,
)
from voicedesk.models.catalogue import MODELS, PROFILES, ROLES, STAND_INS, Form, Profile

STANDARD = Choice("standard")


@pytest.fixture
def machine(store, monkeypatch):
    return partial(pretend, store, monkeypatch)


@pytest.fixture(autouse=True)
def _toy_catalogue(hub, toy, weights, machine, monkeypatch):
    machine(32)
    for id in list(MODELS):
        monkeypatch.delitem(MODELS, id)
    for id, role, memory_gb, work_gb, more in [
        ("recognizer", "asr", 1, 1, {}),
        ("big", "llm", 5, 12, {}),
        ("small", "llm", 1, 2, {}),
        ("both", "llm", 5, 12, {"also_roles": ("tts",)}),
        ("singer", "tts", 4, 30, {}),
        ("talker", "tts", 1, 1, {}),
    ]:
        sizes = {"memory_bytes": memory_gb * GB, "work_bytes_per_s": work_gb * GB}
        names = {"id": id, "name": id.title(), "repository": id}
        model = replace(toy, role=role, tested="real-weights", **names, **sizes, **more)
        monkeypatch.setitem(MODELS, id, hub.publish(model, {"weights.bin": weights}))
    for id in PROFILES:
        lists = (("big", "small"), ("singer", "talker")) if id[0] == "s" else (("small",), ("talker",))
        monkeypatch.setitem(PROFILES, id, Profile(id, id.title(), "", ("recognizer",), *lists))


class User(Consent):
    """Agrees to every download, and to the terms of all but `declines`."""

    def __init__(self, hub, store):
        super().__init__(download=True)
        self._hub, self._store = hub, store
        self.notices, self.asked, self.declines = [], [], set()

    def installer(self, choice, cancel=None, backends=ALL_AUTO):
        self._listed = None
        context = InstallContext(
            self._store, backends, self, cancel or CancelToken(), lambda progress: None, self.notices.append
        )
        return Installer(choice, context)

    def get(self, choice, *roles, **options):
        return " ".join(ids(self.installer(choice, **options).install(roles).values()))

    @property
    def checks(self):
        return (self._store.root / "checks").read_text().splitlines()

    def announce(self, models, store):
        self._listed = models if self._listed is None else self._listed

    def accepts_terms(self, model):
        self.asked.append((model.id, model in self._listed, len(self._hub.requests)))
        return model.id not in self.declines


@pytest.fixture
def user(hub, store):
    return User(hub, store)


def ids(models):
    return [model.id for model in models]


def withdraw(hub, id):
    hub.files = {path: content for path, content in hub.files.items() if not path.startswith(f"/{id}/")}


def test_a_named_model_stands_alone_and_no_profile_means_the_default(store):
    assert ids(candidates(Choice("light", llm="big"), "llm", store)) == ["big"]
    assert ids(candidates(STANDARD, "llm", store)) == ["big", "small"]
    assert ids(candidates(Choice(), "llm", store)) == ["small"]


def test_the_first_models_are_used_and_all_are_asked_about_before_any_download(user):
    assert user.get(STANDARD, "llm", "tts") == "big singer"
    assert user.asked == [("big", True, 0), ("singer", True, 0)]
    assert user.notices == []


def test_a_lighter_profiles_models_do_not_keep_the_better_ones_out(user, store):
    assert user.get(Choice("light"), "tts") == "talker"
    assert ids(missing(STANDARD, ["tts"], store)) == ["singer"]
    user.download = False
    with pytest.raises(ConsentError):
        user.get(STANDARD, *ROLES)
    assert user.get(STANDARD, "tts") == "talker"
    assert user.notices == [
        f"Stepping down from Singer to Talker. It is not installed. {user.download_advice}"
    ]
    user.download = True
    assert user.get(STANDARD, "tts") == "singer"


def test_a_step_down_is_explained_and_later_starts_touch_no_network(hub, store, user):
    withdraw(hub, "big")
    assert user.get(STANDARD, "llm") == "small"
    assert user.asked[-1] == ("small", False, 1)
    hub.requests.clear()
    assert missing(STANDARD, ["llm"], store) == []
    assert user.get(STANDARD, "llm") == "small"
    assert hub.requests == []
    [notice] = user.notices
    assert notice.startswith("Stepping down from Big to Small.")
    assert "status 404" in notice


def test_a_declined_model_is_stepped_past_and_not_asked_about_again(hub, user):
    user.declines.add("singer")
    assert [user.get(STANDARD, "tts") for _ in range(2)] == ["talker"] * 2
    assert [id for id, *_ in user.asked] == ["singer", "talker"]
    assert user.notices[0].startswith("Stepping down from Singer to Talker. You declined Singer.")
    with pytest.raises(VoicedeskError, match="You declined Singer"):
        user.get(Choice(tts="singer"), "tts")
    assert not any("singer" in request.path for request in hub.requests)


def test_a_failed_check_is_stepped_past_and_costs_no_second_download(hub, user, monkeypatch):
    monkeypatch.setenv("TOY_FAULT", "singer answers wrongly")
    assert [user.get(STANDARD, "tts") for _ in range(2)] == ["talker"] * 2
    assert user.checks == ["singer on cpu", "talker on cpu"]
    assert user.notices[0].startswith("Stepping down from Singer to Talker. Singer failed its check.")
    monkeypatch.delenv("TOY_FAULT")
    hub.requests.clear()
    assert user.get(Choice(tts="singer"), "tts") == user.get(STANDARD, "tts") == "singer"
    assert hub.requests == []


def test_a_slow_voice_is_stepped_past_but_kept_for_whoever_names_it(hub, store, user, monkeypatch):
    monkeypatch.setenv("TOY_FAULT", "singer is slow")
    assert user.get(STANDARD, "tts") == "talker"
    hub.requests.clear()
    assert [user.get(Choice(tts="singer"), "tts") for _ in range(2)] == ["singer"] * 2
    slow = "On cpu, Singer was measured at 0.50 times real time, so it cannot keep up with playback."
    assert user.notices == [
        f"Stepping down from Singer to Talker. {slow}",
        f"{slow} It is kept, so expect pauses.",
    ]
    assert hub.requests == []
    monkeypatch.delenv("TOY_FAULT")
    Measurements(store).forget()
    pretend(store, monkeypatch, 32)
    assert user.get(STANDARD, "tts") == "singer"
    assert user.checks == ["singer on cpu", "talker on cpu", "singer on cpu"]


def test_an_installed_voice_that_fails_on_new_hardware_is_stepped_past(store, user, machine, monkeypatch):
    assert user.get(STANDARD, "tts") == "singer"
    Measurements(store).forget()
    machine(32)
    monkeypatch.setenv("TOY_FAULT", "singer answers wrongly")
    assert [user.get(STANDARD, "tts") for _ in range(2)] == ["talker"] * 2
    assert user.checks == ["singer on cpu", "singer on cpu", "talker on cpu"]
    assert "Singer failed its check" in user.notices[0]


def test_a_voice_timed_on_a_busy_machine_is_timed_again_when_it_is_quiet(user, monkeypatch):
    with monkeypatch.context() as busy:
        busy.setenv("TOY_FAULT", "singer is slow")
        pretend_load(busy, busy=True)
        assert [user.get(STANDARD, "tts") for _ in range(2)] == ["talker"] * 2
        user.get(Choice(tts="singer"), "tts")
        assert all("while other programs may have been busy" in notice for notice in user.notices)
    assert user.get(STANDARD, "tts") == "singer"
    assert user.checks == ["singer on cpu", "talker on cpu", "singer on cpu"]


def test_a_voice_that_would_be_too_slow_is_not_downloaded_unless_named(hub, user, machine):
    machine(32, cpu_gb_per_s=24)
    assert user.get(STANDARD, "tts") == "talker"
    assert "Singer would reach about 0.80 times real time" in user.notices[0]
    assert len(hub.requests) == 1
    assert user.get(Choice(tts="singer"), "tts") == "singer"
    assert user.notices[1].startswith("On cpu, Singer would reach about 0.80")
    assert user.get(STANDARD, "tts") == "singer"  # what is measured outranks what was forecast


def test_fit_is_decided_for_the_profile_as_a_whole_before_any_download(hub, store, user, machine):
    machine(8)
    assert why_no_room([MODELS["big"]]) is None
    assert "takes 10.5 GB" in why_no_room([MODELS["big"], MODELS["singer"]])
    crowd = [MODELS[id] for id in ("recognizer", "big", "talker", "singer")]
    assert why_no_room(crowd).startswith("Running Recognizer with Big, Talker and Singer takes 12.5 GB")
    assert ids(missing(STANDARD, ROLES, store)) == ["recognizer", "small", "singer"]
    assert user.get(STANDARD, "llm") == "small"
    assert "takes 11.5 GB of memory, and this machine has 8.0 GB" in user.notices[0]
    assert len(hub.requests) == 1


def test_a_model_too_large_for_the_disk_is_stepped_past_unasked(hub, user, monkeypatch):
    monkeypatch.setitem(MODELS, "singer", replace(MODELS["singer"], installed_bytes=9 * 10**15))
    assert user.get(STANDARD, "tts") == "talker"
    assert "is free in" in user.notices[0]
    assert (len(user.asked), len(hub.requests)) == (1, 1)


def test_a_named_model_is_never_swapped(hub, store, user, machine):
    named = Choice("standard", llm="big")
    withdraw(hub, "big")
    with pytest.raises(VoicedeskError, match="status 404"):
        user.get(named, "llm")
    machine(4)
    hub.requests.clear()
    with pytest.raises(VoicedeskError, match="of memory"):
        user.get(named, "llm")
    assert ids(missing(named, ROLES, store)) == ["recognizer", "talker"]
    assert user.notices == hub.requests == []


def test_when_no_model_can_be_had_the_last_reason_is_the_error_and_the_next_try_starts_over(hub, user):
    files, hub.files = hub.files, {}
    with pytest.raises(VoicedeskError, match="of Small with status 404"):
        user.get(STANDARD, "llm")
    assert len(user.notices) == 1
    hub.files = files
    assert user.get(STANDARD, "llm") == "big"


def test_cancelling_is_not_a_step_down(user):
    cancel = CancelToken()
    cancel.cancel()
    with pytest.raises(Cancelled):
        user.get(STANDARD, "llm", cancel=cancel)
    assert user.notices == []


def test_a_voice_that_never_ran_on_real_weights_brings_a_recogniser_to_transcribe_it(hub, user, monkeypatch):
    monkeypatch.setitem(MODELS, "singer", replace(MODELS["singer"], tested="reference-only"))
    assert ids(user.installer(STANDARD).missing(["tts"])) == ["recognizer", "singer"]
    assert user.get(STANDARD, "tts") == "singer"
    assert user.checks == ["recognizer on cpu", "singer on cpu"]


class TestWithAGpu:
    @pytest.fixture(autouse=True)
    def _fast_on_the_gpu(self, monkeypatch):
        monkeypatch.setattr(Trials, "_run", lambda *arguments: Trial(ms=1, cpu_ms=9))

    def test_a_model_is_checked_where_it_will_run(self, store, user, machine):
        machine(32, gpu=card(6))
        assert user.get(STANDARD, "llm", "tts") == "big singer"
        assert user.checks == ["big on cpu", "singer on gpu"]
        assert Measurements(store).finding(MODELS["singer"], "tts", GPU.id).speed == 10

    def test_a_model_that_fails_there_is_checked_on_the_cpu(self, user, machine, monkeypatch):
        machine(32, gpu=card(24))
        monkeypatch.setenv("TOY_FAULT", "singer answers wrongly on gpu")
        assert [user.get(STANDARD, "tts") for _ in range(2)] == ["singer"] * 2
        assert user.checks == ["singer on gpu", "singer on cpu"]

    def test_a_model_that_fails_on_the_cpu_too_is_not_held_against_it(
        self, store, user, machine, monkeypatch
    ):
        assert user.get(STANDARD, "tts") == "singer"
        machine(32, gpu=card(24))
        monkeypatch.setenv("TOY_FAULT", "singer answers wrongly")
        assert user.get(STANDARD, "tts") == "talker"
        assert not Measurements(store).trial(MODELS["singer"], GPU.id).problem

    def test_its_memory_counts_unless_it_is_unknown_or_unwanted(self, hub, user, machine):
        named = Choice(llm="big")
        machine(4, gpu="unknown")
        with pytest.raises(VoicedeskError, match=r"takes 6\.5 GB of memory.*GPU's memory is unknown"):
            user.get(named, "llm")
        machine(4, gpu=card(4))
        with pytest.raises(VoicedeskError, match=r"takes 5\.8 GB of GPU memory, and the GPU has 4\.3 GB"):
            user.get(named, "llm")
        machine(4, gpu=card(12))
        with pytest.raises(VoicedeskError, match=r"this machine has 4\.0 GB"):
            user.get(named, "llm", backends=dict.fromkeys(ROLES, "cpu"))
        assert hub.requests == []
        assert user.get(named, "llm") == "big"


class TestOneModelInTwoRoles:
    def test_as_the_voice_it_is_the_chat_model_too_and_comes_once(self, hub, user, machine):
        machine(8)
        assert user.get(Choice("standard", tts="both"), "llm", "tts") == "both both"
        assert len(hub.requests) == len(user.checks) == 1

    def test_another_chat_model_is_wrong_usage(self, store):
        with pytest.raises(UsageError, match="only while it is the chat model too, and that is big"):
            missing(Choice(llm="big", tts="both"), ROLES, store)

    def test_an_option_wins_over_a_saved_model_that_clashes_with_it(self):
        assert chosen(Choice(tts="both"), Settings(llm="big")) == Choice(tts="both")
        assert chosen(Choice(llm="big"), Settings(tts="both")) == Choice(llm="big")

    def test_a_saved_clash_is_reported_and_the_chat_model_kept(self):
        SettingsStore().update(llm="big", tts="both")
        settings, [problem] = usable_settings(SettingsStore())
        assert (settings.llm, settings.tts) == ("big", "")
        assert "tts is ignored" in problem

    def test_if_only_its_voice_fails_it_still_chats(self, user, monkeypatch):
        monkeypatch.setenv("TOY_FAULT", "both answers wrongly as tts")
        assert user.get(Choice(llm="both"), "llm") == "both"
        with pytest.raises(VoicedeskError, match=r"failed its check\. Choose another voice"):
            user.get(Choice(tts="both"), "tts")


class TestWithoutAProfile:
    @pytest.fixture(autouse=True)
    def _the_default_has_every_model(self, _toy_catalogue, monkeypatch):
        monkeypatch.setitem(PROFILES, "auto", replace(PROFILES["standard"], id="auto", limits_wait=True))

    def test_the_recommended_models_are_named_and_wait_for_consent(self, hub, user):
        user.download = False
        with pytest.raises(ConsentError, match="Big and Singer must be downloaded"):
            user.get(Choice(), "llm", "tts")
        assert "keeps up with Big and Singer. Expect a wait of about 0.7 s" in user.notices[0]
        assert hub.requests == []

    def test_they_stay_the_default_when_the_light_ones_arrive_or_the_machine_proves_faster(
        self, hub, user, machine
    ):
        machine(32, cpu_gb_per_s=33)
        assert user.get(Choice(), "llm", "tts") == "big talker"
        assert user.get(Choice("light"), "llm") == "small"
        machine(32, cpu_gb_per_s=300)
        hub.requests.clear()
        assert user.get(Choice(), "llm", "tts") == "big talker"
        assert hub.requests == []

    def test_a_download_that_is_abandoned_is_not_asked_for_again(self, user, store):
        with (
            patch.object(Installer, "_advance", side_effect=KeyboardInterrupt),
            pytest.raises(KeyboardInterrupt),
        ):
            user.get(Choice(), "llm")
        user.get(Choice("light"), "llm")
        assert missing(Choice(), ["llm"], store) == []

    def test_a_role_that_was_filled_already_is_not_planned_upward_later(self, user, store, machine):
        user.get(Choice("light"), "tts")
        machine(32, cpu_gb_per_s=33)
        assert user.get(Choice("auto"), "llm", "tts") == "big talker"
        machine(32, cpu_gb_per_s=300)
        assert missing(Choice("auto"), ["tts"], store) == []

    def test_a_model_that_the_hub_refuses_steps_down_with_its_reason(self, hub, user):
        withdraw(hub, "big")
        assert user.get(Choice(), "llm") == "small"
        assert re.match("Stepping down from Big to Small.*status 404", user.notices[-1])
        hub.requests.clear()
        assert user.get(Choice(), "llm") == "small"
        assert hub.requests == []

    def test_an_install_keeps_the_light_models_even_beside_a_better_one(self, hub, user):
        user.get(Choice("light"), *ROLES)
        user.get(Choice(llm="big"), "llm")
        hub.requests.clear()
        assert user.get(Choice(), *ROLES) == "recognizer small talker"
        assert user.notices == hub.requests == []


def test_a_saved_profile_keeps_its_installed_models_until_it_is_chosen_again(hub, user):
    user.get(Choice("light"), "llm", "tts")
    hub.requests.clear()
    assert user.get(chosen(Choice(), Settings(profile="standard")), "llm", "tts") == "small talker"
    assert user.notices == hub.requests == []
    assert user.get(chosen(Choice(), Settings(profile="standard", keep_models=False)), "llm") == "big"


class TestForms:
    @pytest.fixture(autouse=True)
    def _big_has_a_compact_form(self, _toy_catalogue, monkeypatch):
        compact = Form({"step": 4}, installed_bytes=500_000, memory_bytes=3 * GB)
        monkeypatch.setitem(MODELS, "big", replace(MODELS["big"], other_form=compact))

    def test_the_compact_form_comes_before_the_next_model_and_is_remembered(self, hub, store, user, machine):
        machine(7)
        assert user.get(Choice("standard", tts="talker"), "llm") == "big"
        assert re.match("Big comes in four bits.*this machine has 7.0 GB", user.notices[0])
        assert (store.folder(MODELS["big"]) / "graph" / "weights").stat().st_size == 125_000
        machine(32)
        hub.requests.clear()
        [status] = overview(store, models=[MODELS["big"]])
        assert (status.model.form, status.model.memory_bytes) == ("compact", 3 * GB)
        assert user.installer(STANDARD).install(["llm"])["llm"].form == "compact"
        assert hub.requests == []

    def test_a_full_one_that_is_installed_is_never_fetched_again_as_compact(self, store, user, machine):
        user.get(Choice(llm="big"), "llm")
        machine(7)
        assert ids(missing(Choice("standard", tts="talker"), ["llm"], store)) == ["small"]

    def test_a_form_can_be_chosen_outright(self, store, capsys, monkeypatch):
        monkeypatch.setenv("VOICEDESK_MODELS", str(store.root))
        assert main(["models", "install", "big", "--form", "compact", "--json"]) == 0
        shown = capsys.readouterr()
        assert json.loads(shown.out)[0]["form"] == "compact"
        assert "takes several minutes" in shown.err
        assert main(["models", "install", "big", "--form", "full"]) == 1
        assert "voicedesk models remove big" in capsys.readouterr().err
        assert main(["models", "install", "small", "--form", "compact"]) == 2
        assert not store.holds(MODELS["small"])


def test_offers_differ_and_count_only_what_is_left_to_download(store, user, weights, machine):
    def shown(memory_gb):
        return [(each.profile.id, each.download_bytes) for each in offers(store, machine(memory_gb))]

    size = len(weights)
    assert shown(32) == [("tiny", 3 * size), ("standard", 3 * size)]
    user.get(STANDARD, "asr")
    assert shown(5) == [("tiny", 2 * size)]


def enlarge(monkeypatch, id, size_bytes):
    """Raises a model's listed size. Its download is then refused as the wrong file."""
    model = MODELS[id]
    monkeypatch.setitem(MODELS, id, replace(model, files=(replace(model.files[0], size_bytes=size_bytes),)))


@pytest.mark.parametrize(("size_gb", "told"), [(2.9, False), (3.1, True)])
def test_a_large_downloads_speed_is_forecast_first(hub, user, monkeypatch, size_gb, told):
    enlarge(monkeypatch, "big", int(size_gb * GB))
    user.download = False
    with pytest.raises(ConsentError):
        user.get(Choice(llm="big"), "llm")
    assert user.notices == ["On cpu, Big should reach about 20 tokens a second."] * told
    assert hub.requests == []


def test_small_models_come_first_but_never_in_place_of_a_named_one(store, user, machine, monkeypatch):
    monkeypatch.setitem(STAND_INS, "llm", ("small",))
    enlarge(monkeypatch, "big", 10**7)
    (offer,) = [each for each in offers(store, machine(32)) if each.profile.id == "standard"]
    assert (ids(offer.stand_ins), offer.first_bytes, offer.download_bytes) == (
        ["small"],
        1_500_000,
        11_500_000,
    )
    named = Choice("standard", llm="big")
    with pytest.raises(VoicedeskError, match="Big"):
        user.installer(named).install(["llm"], stand_ins=True)
    assert [id for id, *_ in user.asked] == ["big"]
    user.installer(STANDARD).install(["asr", "tts"], stand_ins=True)
    planned = user.installer(STANDARD).plan().models
    assert ids(best_installed(STANDARD, planned, store).values()) == ["recognizer", "small", "singer"]
    assert "llm" not in best_installed(named, planned, store)
