"""Tool calls by the real SmolLM3-3B, to a real MCP server and to the skills."""

import pytest

from benchmarks.tool_calls import CONVERSATIONS, MODEL, household
from voicedesk.models.catalogue import ENCODER, find_model
from voicedesk.models.store import ModelStore


@pytest.mark.models
def test_a_change_waits_for_a_yes_its_follow_up_calls_again_and_a_sum_goes_to_the_calculator():
    if not all(map(ModelStore().is_installed, (find_model(MODEL), ENCODER))):
        pytest.skip(f"needs `voicedesk models install {MODEL}`, a download of 6 GB")
    chosen = [each for each in CONVERSATIONS if "kitchen" in each[0].request or "shirt" in each[0].request]
    with household() as home:
        assert [outcome.is_right for each in chosen for outcome in home.outcomes(each)] == [True] * 4
