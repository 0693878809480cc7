from tests.support.machines import card, pretend
from voicedesk.app.model_events import HardwareListed, ModelsLoaded
from voicedesk.hardware.results import BackendStatus, Placement, Trial
from voicedesk.models.catalogue import MODELS
from voicedesk.runtime.backends import CPU

FOUND = HardwareListed(
    [
        BackendStatus("cpu", True, "Built in.", True),
        BackendStatus(
            "webgpu", True, "It found <b>a card</b>.", True, {"parakeet": Trial(ms=30, cpu_ms=120)}
        ),
        BackendStatus("cuda", False, "Install cuDNN.", False),
    ]
)


def test_it_shows_what_was_found_what_runs_where_and_why(user):
    user.click("Hardware")
    assert "list_hardware" in user.assistant.calls
    user.receive(
        FOUND, ModelsLoaded({"llm": MODELS["smollm2-360m"]}, {"llm": Placement(CPU, "out of memory")})
    )
    user.wait_until(lambda: user.sees("Built in."))
    for text in (
        "SmolLM2 360M runs on cpu (out of memory)",
        "It found <b>a card</b>.",
        "30 ms, against 120 ms on the CPU",
        "cuda · unavailable · untested",
        "Install cuDNN.",
    ):
        assert user.sees(text)


def test_a_stage_can_be_given_any_available_backend(user):
    user.click("Hardware")
    user.receive(FOUND)
    chooser = user.find("Backend of the chat model")
    assert [chooser.itemData(index) for index in range(chooser.count())] == ["auto", "cpu", "webgpu"]
    chooser.setFocus()
    user.tap("Down")
    assert user.assistant.settings.current.llm_backend == "cpu"


def test_it_shows_each_step_down_and_its_reason(user, monkeypatch):
    pretend(user.assistant.store, monkeypatch, 16, gpu=card(12))
    user.click("Hardware")
    user.receive(FOUND)
    assert not user.sees("Steps down")
    user.assistant.change_settings(profile="studio")
    user.receive(FOUND)
    assert user.sees("Stepping down from Fish Audio Drama 3")
    assert user.sees("of GPU memory, and the GPU has 12.9 GB")
