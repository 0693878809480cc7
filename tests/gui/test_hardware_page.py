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
    user.open_settings("Hardware")
    assert "list_hardware" in user.assistant.calls
    user.receive(
        FOUND, ModelsLoaded({"llm": MODELS["smollm2-360m"]}, {"llm": Placement(CPU, "out of memory")})
    )
    user.wait_until(lambda: user.sees("Built in."))
    assert not user.sees("30 ms")
    user.click("Details of Graphics card, by WebGPU")
    for text in (
        "SmolLM2 360M · Processor (out of memory)",
        "It found <b>a card</b>.",
        "30 ms, against 120 ms on the CPU",
        "NVIDIA graphics card · unavailable · untested",
        "Install cuDNN.",
    ):
        assert user.sees(text)


def test_a_stage_can_be_given_any_available_backend(user):
    user.open_settings("Hardware")
    user.receive(FOUND)
    chooser = user.find("The chat model runs on")
    assert [chooser.itemData(index) for index in range(chooser.count())] == ["auto", "cpu", "webgpu"]
    chooser.setFocus()
    user.tap("Down")
    assert user.assistant.settings.current.llm_backend == "cpu"


def test_it_shows_each_step_down_and_its_reason(user, monkeypatch):
    pretend(user.assistant.store, monkeypatch, 16, gpu=card(12))
    user.open_settings("Hardware")
    user.receive(FOUND)
    assert not user.sees("Why lighter models")
    user.assistant.change_settings(profile="studio")
    user.receive(FOUND)
    assert user.sees("Stepping down from Fish Audio Drama 3")
    assert user.sees("of GPU memory, and the GPU has 12.9 GB")
