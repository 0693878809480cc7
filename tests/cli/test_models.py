"""`models`, and the consent that every other command asks before a download."""

import json
from dataclasses import replace

import pytest

from tests.support import toy_check, toy_engine
from tests.support.keyrings import use_keyring
from tests.support.machines import pretend_load
from voicedesk.models.catalogue import MODELS, PROFILES
from voicedesk.models.store import ModelStore
from voicedesk.paths import QUESTION_CLIP


def test_the_list_has_every_model_with_its_fields(run, no_models):
    listed = run("models", "list", "--json").json
    assert [model["id"] for model in listed] == list(MODELS)
    for model in listed:
        assert model.keys() >= {"id", "role", "installed", "licence", "bytes", "tested"}
        assert model["installed"] is False
        assert model["bytes"] > 0
        assert model["licence"]
        assert model["tested"] in ("real-weights", "reference-only")
    assert [line.split()[0] for line in run("models", "list").out.splitlines()] == ["MODEL", *MODELS]
    assert no_models.requests == []


def test_a_model_is_installed_listed_and_removed(run, no_models, monkeypatch):
    toy_check.use_check(monkeypatch)
    monkeypatch.setitem(MODELS, "toy", no_models.publish(toy_engine.TOY, {"weights.bin": bytes(50_000)}))

    def is_installed():
        return run("models", "list", "--json").json[-1]["installed"]

    installing = run("models", "install", "toy")
    assert (installing.status, installing.out) == (0, ""), installing.err
    assert all(part in installing.err for part in ("50 kB, MIT", "toy: downloading", "Toy is installed"))
    assert "\r" not in installing.err  # a log gets plain lines
    assert installing.err.splitlines().count("voicedesk: toy: testing") == 1
    assert is_installed()
    assert "Removed Toy" in run("models", "remove", "toy").err
    assert not is_installed()
    assert "was not installed" in run("models", "remove", "toy").err


@pytest.mark.parametrize("action", ["install", "remove"])
def test_an_unknown_model_stops_the_command_before_it_does_anything(run, no_models, action):
    assert "'../up'" in run("models", action, "piper-ljspeech", "../up").cause
    assert no_models.requests == []


@pytest.mark.parametrize(
    "words",
    [
        ["demo"],
        ["ask", "Hi", "--out", "a.wav"],
        ["say", "Hi", "--out", "a.wav"],
        ["transcribe", QUESTION_CLIP],
    ],
)
def test_nothing_is_downloaded_unasked(run, no_models, tmp_path, words):
    result = run(*words, stdin=b"yes\n")
    assert (result.status, result.out) == (1, "")
    assert "is needed: " in result.err
    assert "--yes" in result.err.splitlines()[-1]
    assert no_models.requests == list(tmp_path.rglob("*.wav")) == []


@pytest.mark.parametrize(
    ("answer", "agreed"), [(b"\n", True), (b"Y\r\n", True), (b"no\n", False), (b"", False)]
)
def test_a_terminal_is_asked(run, no_models, answer, agreed):
    result = run("say", "Hi", "--out", "a.wav", "--profile", "light", stdin=answer, terminal=True)
    assert "64 MB, Public domain" in result.err.partition("Download now?")[0]
    assert bool(no_models.requests) == agreed


@pytest.mark.parametrize("words", [["say", "Hi", "--out", "a.wav", "--yes"], ["models", "install"]])
def test_consent_does_not_overrule_being_offline(run, no_models, monkeypatch, words):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    result = run(*words, "--tts", "piper-john")
    assert (result.status, result.out, no_models.requests) == (1, "", [])
    assert "HF_HUB_OFFLINE" in result.err.splitlines()[-1]


def test_a_model_asked_for_by_name_is_never_swapped(run, no_models):
    result = run("ask", "Hi", "--out", "a.wav", "--llm", "smollm2-135m", "--yes")
    assert (result.status, result.out) == (1, "")
    assert all("SmolLM2-135M" in request.path for request in no_models.requests)
    assert "SmolLM2 135M" in result.err.splitlines()[-1]


def test_a_voice_that_needs_its_own_chat_model_is_wrong_usage_with_another(run, no_models):
    result = run("ask", "Hi", "--out", "a.wav", "--yes", "--llm", "qwen3-4b", "--tts", "llama-omni")
    assert (result.status, result.out, no_models.requests) == (2, "", [])
    assert "only while it is the chat model too" in result.err


def test_that_voice_alone_implies_the_chat_model(run, no_models):
    result = run("ask", "Hi", "--out", "a.wav", "--tts", "llama-omni")
    assert result.err.count("LLaMA-Omni 8B is needed") == 1
    assert "SmolLM2" not in result.err
    assert "Whisper tiny is needed to check the voice: 154 MB" in result.err


class TestAnInstalledModel:
    @pytest.fixture
    def weights(self, run, no_models, monkeypatch):
        toy_check.use_check(monkeypatch)
        monkeypatch.setitem(MODELS, "toy", no_models.publish(toy_engine.TOY, {"weights.bin": bytes(50_000)}))
        pretend_load(monkeypatch, busy=False)
        assert run("models", "install", "toy").status == 0
        return ModelStore().root / "toy" / "graph" / "weights"

    def test_it_is_listed_with_its_speed_and_size_and_moves_to_another_folder(self, run, weights, tmp_path):
        assert run("models", "move", tmp_path / "other disk", "--json").json == {
            "folder": str(tmp_path / "other disk")
        }
        assert not weights.exists()
        (row,) = [line for line in run("models", "list").out.splitlines() if line.startswith("toy")]
        assert " ".join(row.split()) == "toy llm yes 50 kB 25 kB 100 MB yes 40 tok/s en reference-only MIT"
        (tmp_path / "other disk").rename(tmp_path / "unplugged")
        assert "Connect its disk" in run("ask", "Hi", "--out", "a.wav", "--yes").err.splitlines()[-1]
        assert not (tmp_path / "other disk").exists()

    @pytest.fixture
    def old_records(self, weights):
        """Writes measurements as a release did that never noted the machine's load."""
        saved = json.loads((path := ModelStore().root / ".trials.json").read_text())
        findings = {"toy as llm on cpu": {"problem": "", "speed": 4.0, "disturbed": False}}
        kept = {key: saved[key] for key in ("format", "processor", "devices", "told")}
        path.write_text(json.dumps(kept | {"trials": {}, "findings": findings}))

    def speed(self, run):
        listed = run("models", "list", "--json").json[-1]
        return listed["speed"], listed["speed_disturbed"]

    def test_a_speed_from_a_busy_machine_is_marked_until_it_is_quiet(self, run, weights, monkeypatch):
        run("models", "remove", "toy")
        with monkeypatch.context() as busy:
            pretend_load(busy, busy=True)
            busy.setenv("TOY_FAULT", "toy is slow")
            run("models", "install", "toy")
            table = run("models", "list")
            assert "2 tok/s? " in table.out
            assert "busy" in table.err
            assert self.speed(run) == (0.5, True)
        assert [self.speed(run) for _ in range(2)] == [(10, False)] * 2
        assert (ModelStore().root / "checks").read_text().count("toy") == 3

    def test_a_speed_from_an_earlier_release_is_measured_again_too(self, run, old_records, monkeypatch):
        with monkeypatch.context() as busy:
            pretend_load(busy, busy=True)
            assert self.speed(run) == (4, True)
        assert self.speed(run) == (10, False)

    def test_a_check_that_fails_while_measuring_again_leaves_it_usable(self, run, old_records, monkeypatch):
        monkeypatch.setenv("TOY_FAULT", "toy answers wrongly")
        listed = run("models", "list", "--json").json[-1]
        assert (listed["installed"], listed["fits"], listed["speed"]) == (True, True, None)

    def test_verify_names_a_damaged_file_and_only_an_order_downloads_it_again(self, run, weights, no_models):
        assert run("models", "verify").status == 0
        weights.write_bytes(b"x" + bytes(24_999))
        found = run("models", "verify", "--json")
        assert (found.status, found.json[0]["installed"]) == (1, False)
        assert "Toy is damaged: graph/weights" in found.err.splitlines()[-1]
        assert run("models", "install", "--llm", "toy").status == 1
        assert len(no_models.requests) == 1
        assert run("models", "install", "toy").status == 0
        assert weights.read_bytes() == bytes(25_000)
        assert run("models", "verify", "toy").status == 0


def test_verifying_what_is_not_installed_fails(run, no_models):
    assert "not installed" in run("models", "verify", "parakeet").cause


def test_the_token_is_read_from_standard_input_and_never_printed(run, monkeypatch):
    keyring = use_keyring(monkeypatch)
    saved = run("models", "token", stdin="hf_example\r\n".encode("utf-16"))
    assert list(keyring.secrets.values()) == ["hf_example"]
    assert "hf_example" not in saved.out + saved.err
    assert run("models", "token", "--forget").status == 0
    assert keyring.secrets == {}


class TestTerms:
    SHOWN = ("Strict is needed: 1 kB, MIT", "For research only.", "https://example.org/l", "Built with Toys")

    @pytest.fixture(autouse=True)
    def _catalogue(self, no_models, monkeypatch):
        toy_check.use_check(monkeypatch)
        free = replace(toy_engine.TOY, role="asr", terms=("It mumbles.",))
        strict = replace(free, id="strict", name="Strict", repository="maker/strict", restrictive=True)
        strict = replace(
            strict,
            terms=("For research only.",),
            attribution="Built with Toys",
            licence_url="https://example.org/l",
        )
        for model in (free, strict):
            monkeypatch.setitem(MODELS, model.id, no_models.publish(model, {"weights.bin": bytes(1000)}))
        light = replace(PROFILES["light"], asr=("strict", "toy"))
        for id in ("light", "auto"):
            monkeypatch.setitem(PROFILES, id, light)

    @pytest.mark.parametrize(
        "words", [["models", "install", "strict", "--yes"], ["transcribe", QUESTION_CLIP, "--yes", "--json"]]
    )
    def test_they_come_before_the_download_even_unasked(self, run, no_models, words):
        no_models.files.clear()
        result = run(*words)
        assert result.out == ""
        assert all(part in result.err.partition("strict: downloading")[0] for part in self.SHOWN)
        assert "strict: downloading" in result.err

    @pytest.mark.parametrize(("answer", "installed"), [(b"y\n", True), (b"\n", False), (b"", False)])
    def test_a_terminal_must_accept_them(self, run, no_models, answer, installed):
        result = run("models", "install", "strict", stdin=answer, terminal=True)
        assert all(part in result.err.partition("Do you accept")[0] for part in self.SHOWN)
        assert (result.status == 0, bool(no_models.requests)) == (installed, installed)

    def test_a_profile_steps_past_them_and_shows_the_next_models(self, run, no_models):
        no_models.files.clear()
        result = run("transcribe", QUESTION_CLIP, stdin=b"y\nn\ny\n", terminal=True)
        before = result.err.partition("toy: downloading")[0]
        assert "Stepping down from Strict to Toy. You declined Strict." in before
        assert "It mumbles." in before
        assert [request.path.split("/")[2] for request in no_models.requests] == ["toy"]

    def test_once_declined_they_wait_until_the_model_is_named(self, run, no_models, monkeypatch):
        monkeypatch.setattr("voicedesk.cli.commands.models.ROLES", ("asr",))
        assert run("models", "install", stdin=b"n\n", terminal=True).status == 0
        no_models.requests.clear()
        again = run("models", "install", "--yes")
        assert (again.status, no_models.requests) == (0, [])
        assert "You declined Strict. `voicedesk models install strict` tries again." in again.err
        assert "Strict is installed" in run("models", "install", "strict", "--yes").err

    @pytest.mark.parametrize(
        "words",
        [
            ["models", "install", "strict"],
            ["models", "install", "--asr", "strict"],
            ["models", "install"],
            ["demo", "--download"],
            ["transcribe", QUESTION_CLIP, "--download"],
            ["serve", "--port", "0", "--download", "--asr", "strict"],
        ],
    )
    def test_without_a_terminal_only_yes_accepts_them(self, run, no_models, words):
        result = run(*words, stdin=b"y\ny\n")
        assert (result.status, no_models.requests) == (1, [])
        assert "terms of Strict must be accepted first. Add --yes" in result.err.splitlines()[-1]
        assert not ModelStore().passed_over(MODELS["strict"])

    def test_download_spares_a_terminal_one_question_and_not_the_other(self, run, no_models):
        result = run("transcribe", QUESTION_CLIP, "--asr", "strict", "--download", stdin=b"\n", terminal=True)
        assert ("Download now?" in result.err, "Do you accept" in result.err) == (False, True)
        assert (result.status, no_models.requests) == (1, [])

    @pytest.mark.parametrize("given", ["published", "elsewhere", "elsewhere/strict"])
    def test_an_import_needs_them_accepted_too(self, run, tmp_path, given):
        (tmp_path / "published").mkdir()
        (tmp_path / "published" / "weights.bin").write_bytes(bytes(1000))
        assert run("models", "install", "strict", "--yes").status == 0
        (tmp_path / "models").rename(tmp_path / "elsewhere")
        for refused in (
            run("models", "import", given),
            run("models", "import", given, stdin=b"n\nn\n", terminal=True),
        ):
            assert (refused.status, ModelStore().is_installed(MODELS["strict"])) == (1, False)
            assert "For research only." in refused.err
        assert run("models", "import", given, "--yes").status == 0
        assert ModelStore().is_installed(MODELS["strict"])
