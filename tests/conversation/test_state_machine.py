from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicedesk.conversation import state_machine as m
from voicedesk.conversation.events import Phase
from voicedesk.conversation.state_machine import State, TurnStep, advance

LOADING = State()
BROKEN = State(Phase.ERROR)
IDLE = State(Phase.IDLE, turn=1)
OPENING = replace(IDLE, step=TurnStep.OPENING, key_down=True)
RECORDING = replace(OPENING, step=TurnStep.RECORDING)
TAIL = replace(RECORDING, key_down=False)
RECOGNISING = replace(IDLE, step=TurnStep.RECOGNISING)
HALF_SAID = replace(RECOGNISING, was_cut=True)
THINKING = replace(IDLE, step=TurnStep.THINKING)
SPEAKING = replace(IDLE, step=TurnStep.SPEAKING)
CUT, DONE = m.EndTurn(interrupted=True), m.EndTurn(interrupted=False)
STOPPED, LISTEN = m.EndTurn(interrupted=True, stopped=True), m.Listen(pre_roll=True)
HANDS_FREE = replace(IDLE, step=TurnStep.HANDS_FREE)
UNLOADED = replace(IDLE, models_unloaded=True)
RELOADING = replace(UNLOADED, phase_between_turns=Phase.LOADING)
TEA = m.Announced("Tea", ring=True)


def away(state):
    return replace(state, models_unloaded=True)


def with_tea(state):
    return replace(state, announcements=(TEA,))


def next_turn(state):
    return replace(state, turn=2)


@pytest.mark.parametrize(
    ("state", "cue", "after", "actions"),
    [
        (IDLE, m.Pressed(), next_turn(OPENING), [m.Listen(pre_roll=True)]),
        (OPENING, m.AudioFlowing(1), RECORDING, []),
        (RECORDING, m.Released(7.0), TAIL, [m.KeyMoved(7.0)]),
        (TAIL, m.Pressed(), RECORDING, [m.KeyMoved(None)]),
        (TAIL, m.Recorded(1), RECOGNISING, []),
        (TAIL, m.RecordingEndRequested(), replace(TAIL, was_cut=True), []),
        (replace(TAIL, was_cut=True), m.Recorded(1), RECOGNISING, []),
        (replace(TAIL, was_cut=True), m.Pressed(), next_turn(OPENING), [m.Retract(), CUT, LISTEN]),
        (RECOGNISING, m.RecordingEndRequested(), RECOGNISING, []),
        (RECORDING, m.Recorded(1, m.Ending.AT_LIMIT), RECOGNISING, []),
        (RECORDING, m.Recorded(1, m.Ending.CUT), HALF_SAID, []),
        (HALF_SAID, m.Recorded(1), HALF_SAID, []),
        (HALF_SAID, m.Transcribed(1, "Hi"), IDLE, [m.KeepIncompleteRequest("Hi"), CUT]),
        (HALF_SAID, m.Pressed(), next_turn(OPENING), [m.Retract(), CUT, LISTEN]),
        (RECORDING, m.Recorded(1), next_turn(OPENING), [m.Retract(), CUT, LISTEN]),
        (RECOGNISING, m.Transcribed(1, "Hi"), THINKING, [m.Answer("Hi")]),
        (RECOGNISING, m.Transcribed(1, ""), IDLE, [DONE]),
        (RECOGNISING, m.Pressed(), next_turn(OPENING), [m.Retract(), CUT, LISTEN]),
        (THINKING, m.Pressed(continues_request=True), next_turn(OPENING), [m.Retract(), CUT, LISTEN]),
        (SPEAKING, m.DevicesNeeded(), IDLE, [CUT]),
        (THINKING, m.SoundStarted(1), SPEAKING, []),
        (SPEAKING, m.Finished(1), IDLE, [DONE]),
        (OPENING, m.Finished(1), IDLE, [DONE]),
        (IDLE, m.Typed("Hi", 7.0), next_turn(THINKING), [m.Answer("Hi", 7.0)]),
        (IDLE, m.ReplayAsked("Hi"), next_turn(THINKING), [m.SpeakText("Hi")]),
        (THINKING, m.Pressed(), next_turn(OPENING), [CUT, m.Listen(pre_roll=True)]),
        (SPEAKING, m.Pressed(), next_turn(OPENING), [CUT, m.Listen(pre_roll=False)]),
        (SPEAKING, m.Typed("Hi", 7.0), next_turn(THINKING), [CUT, m.Answer("Hi", 7.0)]),
        (RECORDING, m.Stopped(), IDLE, [STOPPED]),
        (SPEAKING, m.Stopped(forget=True), IDLE, [STOPPED, m.Forget()]),
        (IDLE, m.Stopped(forget=True), IDLE, [m.Forget()]),
        (IDLE, m.Stopped(), IDLE, []),
        (SPEAKING, m.Released(7.0), SPEAKING, []),
        (SPEAKING, m.ModelsPhaseChanged(Phase.LOADING), RELOADING, [CUT]),
        (SPEAKING, m.Unloaded(), UNLOADED, [CUT]),
        (LOADING, m.Unloaded(), LOADING, []),
        (UNLOADED, m.Pressed(), away(next_turn(OPENING)), [m.Listen(pre_roll=True)]),
        (
            away(RECORDING),
            m.ModelsPhaseChanged(Phase.LOADING),
            replace(away(RECORDING), phase_between_turns=Phase.LOADING),
            [],
        ),
        (away(THINKING), m.ModelsPhaseChanged(Phase.IDLE), THINKING, [m.ResumePendingTurn()]),
        (away(THINKING), m.ModelsPhaseChanged(Phase.ERROR), State(Phase.ERROR, turn=1), [CUT]),
        (THINKING, m.AudioFlowing(1), THINKING, []),
        (IDLE, TEA, next_turn(THINKING), [m.SpeakText("Tea", ring=True)]),
        (RECORDING, TEA, with_tea(RECORDING), []),
        (with_tea(RECORDING), TEA, with_tea(RECORDING), []),
        (with_tea(SPEAKING), m.Finished(1), next_turn(THINKING), [DONE, m.SpeakText("Tea", ring=True)]),
        (with_tea(SPEAKING), m.Closed(), IDLE, [CUT]),
        (IDLE, m.Addressed(), next_turn(HANDS_FREE), [m.TakeUtterance()]),
        (SPEAKING, m.Addressed(), next_turn(HANDS_FREE), [CUT, m.TakeUtterance()]),
        (
            SPEAKING,
            m.Addressed(continues_request=True),
            next_turn(HANDS_FREE),
            [m.Retract(), CUT, m.TakeUtterance()],
        ),
        (RECORDING, m.Addressed(), RECORDING, []),
        (UNLOADED, m.Addressed(), UNLOADED, []),
        (HANDS_FREE, m.Pressed(), next_turn(OPENING), [m.Retract(), CUT, LISTEN]),
        (HANDS_FREE, m.Recorded(1), RECOGNISING, []),
        (LOADING, TEA, with_tea(LOADING), []),
        (LOADING, m.ModelsPhaseChanged(Phase.IDLE), State(Phase.IDLE), []),
        (LOADING, m.Pressed(), LOADING, [m.Refuse()]),
        (LOADING, m.Released(7.0), LOADING, []),
        (BROKEN, m.Typed("Hi", 7.0), replace(BROKEN, turn=1), [m.AnswerBySkill("Hi")]),
        (BROKEN, m.ReplayAsked("Hi"), BROKEN, [m.Refuse()]),
    ],
)
def test_each_cue_leads_to_its_state_and_actions(state, cue, after, actions):
    assert advance(state, cue) == (after, actions)


def test_it_is_listening_only_once_samples_flow():
    states = (LOADING, BROKEN, IDLE, OPENING, RECORDING, TAIL, THINKING, SPEAKING)
    phases = "loading error idle idle listening listening thinking speaking"
    assert " ".join(state.phase for state in states) == phases


# A turn cue's number is drawn as how many turns ago it was, so that most of them are current.
AGES = st.sampled_from([0, 0, 0, 1, 2])
CUES = st.one_of(
    st.builds(m.ModelsPhaseChanged, st.sampled_from([Phase.IDLE, Phase.IDLE, Phase.LOADING, Phase.ERROR])),
    st.sampled_from([m.Pressed(), m.Released(7.0), m.Typed("Hi", 7.0), m.ReplayAsked("Hi")]),
    st.sampled_from([m.Pressed(), m.Released(7.0), m.Stopped(), m.Stopped(forget=True)]),
    st.sampled_from([m.Unloaded(), TEA, m.Addressed(), m.Addressed(continues_request=True)]),
    st.sampled_from([m.Pressed(continues_request=True), m.DevicesNeeded(), m.RecordingEndRequested()]),
    st.builds(m.Recorded, AGES, st.sampled_from(m.Ending)),
    st.builds(m.Transcribed, AGES, st.sampled_from(["", "Hi"])),
    *(st.builds(cue, AGES) for cue in (m.AudioFlowing, m.SoundStarted, m.Finished)),
)


@settings(max_examples=200)
@given(st.lists(CUES, min_size=10, max_size=40))
def test_every_turn_ends_once_and_stale_cues_do_nothing(cues):
    state, current, ended = State(Phase.IDLE), None, []
    for cue in [*cues, m.Closed()]:
        if isinstance(cue, m.TurnInput):
            cue = replace(cue, turn=state.turn - cue.turn)
            if cue.turn != current:
                assert advance(state, cue) == (state, [])
        state, actions = advance(state, cue)
        for action in actions:
            match action:
                case m.Listen() | m.TakeUtterance() | m.SpeakText() | m.Answer(typed_at=float()):
                    assert current is None
                    assert state.takes_turns
                    current = state.turn
                case m.KeyMoved() | m.Answer() | m.KeepIncompleteRequest() | m.ResumePendingTurn():
                    assert current == state.turn
                case m.AnswerBySkill():
                    assert current is None
                    ended.append(state.turn)
                case m.EndTurn():
                    ended.append(current)
                    current = None
        assert (current is None) == (state.step is None)
    assert ended == list(range(1, state.turn + 1))
