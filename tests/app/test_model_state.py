from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.app import model_state as m
from voicedesk.app.model_state import State, Status, advance
from voicedesk.conversation.events import Phase
from voicedesk.install.profiles import Choice
from voicedesk.models.catalogue import MODELS

PARAKEET, JOHN = MODELS["parakeet"], MODELS["piper-john"]
LIGHT = {"asr": PARAKEET, "llm": MODELS["smollm2-360m"], "tts": MODELS["piper-ljspeech"]}
SMALL, WITH_JOHN = LIGHT | {"asr": MODELS["whisper-base"]}, LIGHT | {"tts": JOHN}
FIRST = m.Selection(Choice(), {"tts": "", "voice": ""})
SECOND = m.Selection(Choice(tts=JOHN.id), {"tts": JOHN.id, "voice": ""})

FRESH = State(m.Chosen(FIRST, download=False), FIRST)
AGREED = replace(FRESH, chosen=m.Chosen(FIRST, download=True))
READY = replace(FRESH, status=Status.READY, models=LIGHT)
ON_STAND_INS = replace(READY, models=SMALL)
CHANGING = replace(READY, chosen=m.Chosen(SECOND, download=True))
UNLOADED, SUSPENDED = (replace(READY, status=status) for status in (Status.UNLOADED, Status.LOADING))
LOADING, ERROR = m.ShowPhase(Phase.LOADING), m.ShowPhase(Phase.ERROR)
FAILURE = m.Notify("No.", is_error=True)
STANDS_IN = m.Notify(f"{SMALL['asr'].name} stands in until {PARAKEET.name} is installed.")


def blocked(state):
    return replace(state, status=Status.BLOCKED)


def lacking(model, available, *, planned=LIGHT, copied=False):
    return m.Incomplete((model,), m.FoundInstalled(planned, available), copied)


@pytest.mark.parametrize(
    ("state", "input", "after", "actions"),
    [
        (FRESH, FRESH.chosen, FRESH, [LOADING, m.MakePlan()]),
        (FRESH, m.Complete(LIGHT), FRESH, [m.DropInstall(), LOADING, m.Load(LIGHT, True)]),
        (FRESH, m.Loaded(LIGHT, True), READY, []),
        (FRESH, lacking(PARAKEET, {}), blocked(FRESH), [m.DropInstall(), m.AskForSetup((PARAKEET,))]),
        (AGREED, lacking(PARAKEET, {}), blocked(AGREED), [LOADING, m.Install((PARAKEET,), paused=False)]),
        (
            FRESH,
            lacking(PARAKEET, SMALL),
            FRESH,
            [LOADING, m.Load(SMALL, True), STANDS_IN, m.Install((PARAKEET,), paused=True)],
        ),
        (READY, CHANGING.chosen, CHANGING, [m.MakePlan()]),
        (CHANGING, lacking(JOHN, LIGHT, planned=WITH_JOHN), CHANGING, [m.Install((JOHN,), paused=False)]),
        (CHANGING, m.Loaded(WITH_JOHN, True), replace(CHANGING, models=WITH_JOHN, working=SECOND), []),
        (CHANGING, m.Failed("No."), CHANGING, [FAILURE, m.Revert(FIRST)]),
        (CHANGING, m.InstallCancelled((JOHN,)), CHANGING, [m.Revert(FIRST)]),
        (ON_STAND_INS, m.InstallCancelled((PARAKEET,)), ON_STAND_INS, [m.DropInstall((PARAKEET,))]),
        (ON_STAND_INS, m.FoundInstalled(LIGHT, LIGHT), ON_STAND_INS, [m.Load(LIGHT)]),
        (FRESH, m.Failed("No."), blocked(FRESH), [m.ReportFailure("No."), ERROR]),
        (READY, m.Failed("No."), READY, [FAILURE]),
        (blocked(READY), READY.chosen, SUSPENDED, [LOADING, m.MakePlan()]),
        (READY, m.Suspended(), SUSPENDED, []),
        (READY, m.UnloadAsked(), UNLOADED, [m.Unload()]),
        (UNLOADED, m.Suspended(), UNLOADED, []),
        (UNLOADED, m.Installed(LIGHT), UNLOADED, []),
        (UNLOADED, m.OptionsChanged(), UNLOADED, []),
        (UNLOADED, m.ReloadAsked(), SUSPENDED, [m.FindInstalled()]),
        (READY, m.ReloadAsked(), READY, []),
        (READY, m.OptionsChanged(), READY, [m.PlaceAgain()]),
        (CHANGING, m.Failed("No.", blames_choice=False), CHANGING, [FAILURE]),
        (AGREED, m.StoreChanged(), FRESH, [m.MakePlan()]),
        (READY, m.Unanswered("Hi"), READY, []),
        (replace(READY, unanswered="Hi"), m.ReplyOver(), READY, [m.PlaceAgain(), m.AskAgain("Hi")]),
    ],
)
def test_each_input_leads_to_its_state_and_actions(state, input, after, actions):
    assert advance(state, input) == (after, actions)


def test_new_models_wait_for_the_turn_to_end():
    state, actions = advance(ON_STAND_INS, m.Installed(LIGHT), in_turn=True)
    assert actions == advance(state, m.ReplyOver(), in_turn=True)[1] == []
    assert advance(state, m.ReplyOver()) == (ON_STAND_INS, [m.Redeliver(m.Installed(LIGHT))])


def test_a_paused_download_stays_paused_unless_nothing_can_answer():
    state = replace(ON_STAND_INS, chosen=m.Chosen(FIRST, download=True, paused=(PARAKEET,)))
    assert advance(state, lacking(PARAKEET, SMALL))[1] == [m.Install((PARAKEET,), paused=True)]
    assert advance(state, lacking(PARAKEET, {}))[1] == [m.Install((PARAKEET,), paused=False)]


def test_copied_files_need_no_question_but_only_once():
    state, actions = advance(FRESH, copied := lacking(PARAKEET, {}, copied=True))
    assert actions[-1] == m.Install((PARAKEET,), paused=False)
    assert advance(state, copied)[1][-1] == m.AskForSetup((PARAKEET,))


def test_taking_a_choice_back_keeps_a_voice_that_was_chosen_before_it():
    state, _ = advance(READY, m.OptionsChanged(voice="Ada"))
    state, _ = advance(state, CHANGING.chosen)
    assert advance(state, m.Failed("No."))[1][-1].selection.settings == {"tts": "", "voice": "Ada"}


MODEL_SETS = st.sampled_from([LIGHT, SMALL, WITH_JOHN])
SURVEYS = st.builds(m.FoundInstalled, MODEL_SETS, MODEL_SETS | st.just({}))
INPUTS = st.one_of(
    st.builds(m.Chosen, st.sampled_from([FIRST, SECOND]), st.booleans()),
    st.builds(m.Incomplete, st.just((JOHN,)), SURVEYS, st.just(False)),
    SURVEYS,
    *(st.builds(input, MODEL_SETS) for input in (m.Complete, m.Installed)),
    st.builds(m.Loaded, MODEL_SETS, st.booleans()),
    st.sampled_from([m.StoreChanged(), m.InstalledModelsChanged(), m.Suspended(), m.Failed("No.")]),
    st.sampled_from([m.UnloadAsked(), m.ReloadAsked(), m.ReplyOver(), m.BackendFailed(), m.OptionsChanged()]),
)


@settings(max_examples=200)
@given(st.lists(st.tuples(INPUTS, st.booleans(), st.booleans()), min_size=5, max_size=30))
def test_nothing_is_downloaded_unasked_or_loaded_at_the_wrong_time(steps):
    state = FRESH
    for input, in_turn, downloading in steps:
        before, (state, actions) = state, advance(state, input, in_turn=in_turn, downloading=downloading)
        is_unasked = isinstance(input, m.Installed | m.FoundInstalled | m.Incomplete)
        for action in actions:
            if isinstance(action, m.Install) and not action.paused:
                assert state.chosen.download
            if isinstance(action, m.Load):
                assert len(action.models) == 3
                assert state.status is not Status.UNLOADED
                assert not (is_unasked and in_turn and before.status is Status.READY)
