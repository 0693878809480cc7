from functools import partial
from itertools import count, islice

import numpy as np
import pytest

from tests.reference.cases import clip, worst_error
from tests.support.installing import only_hub, serve_random
from tests.support.omni import REPLY, write_checkpoint
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines import omni
from voicedesk.engines.omni.model import Omni
from voicedesk.engines.protocols import AudioChunk, Message, SpeechInputModel, SpeechOutputModel, VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.hardware.devices import Hardware
from voicedesk.hardware.validation import Validator
from voicedesk.install.steps import install
from voicedesk.models.catalogue import ROLES
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.sampling import Sampler

TYPED = [Message("user", "What is the capital of France?")]
SPOKEN = [Message("user", TYPED[0].text, clip(20_000))]
OTHER = [Message("user", "Count the sheep in the field behind the barn.")]


class CancelledAtCheck(CancelToken):
    """A token that cancels itself at a given check, and so stops a reply before a given graph."""

    def __init__(self, number):
        super().__init__()
        self._checks, self._number = count(), number

    def check(self):
        if next(self._checks) == self._number:
            self.cancel()
        super().check()


def text_and_sound(pieces):
    pieces = list(pieces)
    sound = [piece.samples for piece in pieces if isinstance(piece, AudioChunk)]
    return "".join(piece for piece in pieces if isinstance(piece, str)), np.concatenate([[], *sound]).tolist()


def aloud(model, messages, cancel=None):
    return text_and_sound(model.reply_aloud(messages, seed=0, cancel=cancel or CancelToken()))


def read(model, text, rate=1.0):
    return list(model.open(VoiceOptions(rate), CancelToken()).speak(text))


def loaded_parts(model):
    return {
        name
        for name in ("session", "generator", "vocoder")
        if name in vars(model) | vars(model.speech_encoder)
    }


def test_it_installs_from_the_hub_and_takes_a_turn_from_audio_to_audio(tmp_path, monkeypatch):
    with only_hub(monkeypatch, tmp_path) as hub:
        entry = serve_random(hub, "llama-omni", write_checkpoint(tmp_path / "published"), monkeypatch)
        install(entry, ModelStore(), lambda progress: None, pytest.fail, CancelToken())
    model = load(entry, ModelStore())
    assert isinstance(model, SpeechInputModel)
    assert isinstance(model, SpeechOutputModel)
    assert model.max_speech_s == 30
    pieces = list(model.reply_aloud(SPOKEN, seed=0, cancel=CancelToken()))
    chunks = [piece for piece in pieces if isinstance(piece, AudioChunk)]
    text, sound = text_and_sound(pieces)
    assert text == REPLY
    assert np.std(sound) > 0.01
    assert {chunk.rate_hz for chunk in chunks} == {16_000}
    assert [word for chunk in chunks for word in chunk.words] == [*range(len(REPLY.split()))]


def test_each_part_loads_when_it_is_first_used(model):
    list(model.prefill(SPOKEN, CancelToken()))
    assert "".join(model.reply(TYPED, seed=0, cancel=CancelToken())) == REPLY
    assert loaded_parts(model) == set()
    assert "".join(model.reply(SPOKEN, seed=0, cancel=CancelToken())) == REPLY
    assert loaded_parts(model) == {"session"}
    aloud(model, TYPED)
    assert loaded_parts(model) == {"session", "generator", "vocoder"}


def test_the_weights_stay_out_of_the_graph_which_cannot_exceed_2_gb(random_model, monkeypatch):
    folder, sizes = random_model(), []
    monkeypatch.setattr("voicedesk.runtime.ort.open_session", lambda graph, *others: sizes.append(len(graph)))
    Omni(folder, 32, Sampler(), CPU)
    assert 0 < max(sizes) < 384 * 192  # the smallest that the table of embeddings could be


def test_it_goes_by_the_audio_and_not_by_the_transcript(random_model):
    model = omni.load(random_model(), {})

    def first_state(text, audio):
        steps = model.answer([Message("user", text, audio)], 0, CancelToken())
        return next(step.state.values for step in steps if step.state)

    state = first_state("One.", clip(20_000))
    assert worst_error(first_state("Two.", clip(20_000)), state) < 1e-5
    assert worst_error(first_state("One.", clip(30_000)), state) > 1e-3


def test_prefill_caches_all_that_comes_before_the_speech(model):
    list(model.prefill(SPOKEN, CancelToken()))
    assert model.decoder.cached(model.prompter.encode(SPOKEN)) == 45


def test_old_turns_make_room_for_the_speech(model):
    history = [Message(role, "1" * 100) for _ in range(7) for role in ("user", "assistant")]
    assert len(model.prompter.encode(history + TYPED)) < 1792 < len(model.prompter.encode(history + SPOKEN))
    assert aloud(model, history + SPOKEN)[0] == REPLY


def test_an_interruption_at_any_graph_leaves_nothing_behind(model):
    wanted, graphs = aloud(model, TYPED), 0
    while True:
        try:
            aloud(model, OTHER, CancelledAtCheck(graphs))
        except Cancelled:
            graphs += 1
        else:
            break
        assert aloud(model, TYPED) == wanted
    assert graphs > 16


@pytest.mark.parametrize("graph", [0, 1, 5])
def test_an_interruption_while_it_encodes_speech_leaves_nothing_behind(model, graph):
    wanted = aloud(model, SPOKEN)
    with pytest.raises(Cancelled):
        aloud(model, [Message("user", "", clip(30_000))], CancelledAtCheck(graph))
    assert aloud(model, SPOKEN) == wanted


def test_interleaved_speech_does_not_change_a_reply(random_model):
    model = Omni(random_model(), 160, Sampler(temperature=0), CPU)
    wanted, pieces = aloud(model, TYPED), model.reply_aloud(TYPED, seed=0, cancel=CancelToken())
    begun = list(islice(pieces, 6))
    read(model, "Paris is.")
    text, sound = text_and_sound([*begun, *pieces])
    assert text == wanted[0]
    np.testing.assert_allclose(sound, wanted[1], atol=1e-6)


def test_a_reply_that_runs_to_its_limit_is_spoken_to_its_end(random_model):
    model = Omni(random_model(), 80, Sampler(temperature=0), CPU)
    steps = [step for step in model.answer([Message("user", "?")], 0, CancelToken()) if step.state]
    assert (len(steps), steps[-1].text) == (21, "")
    assert aloud(model, [Message("user", "?")])[1]


def test_without_units_a_reply_ends_cleanly_and_reading_says_why_it_failed(build_omni):
    only_blanks = np.append(np.zeros(20), 1000).astype(np.float16)
    model = omni.load(build_omni(changes={"speech_generator.output_proj.bias": only_blanks}), {})
    assert aloud(model, TYPED) == (REPLY, [])
    with pytest.raises(VoicedeskError, match="fell silent"):
        read(model, REPLY)


def test_a_text_is_read_as_it_would_have_been_said_in_reply(build_omni):
    model = omni.load(build_omni(), {})
    request = Message("user", f"Repeat the following text exactly, and say nothing else.\n{REPLY}")
    said, (_, sound) = aloud(model, [request])[1], text_and_sound(read(model, REPLY))
    assert len(said) - 320 < len(sound)  # less any silence at its start
    np.testing.assert_allclose(sound, said[-len(sound) :], atol=1e-6)


def test_a_retry_of_a_reading_differs(random_model):
    model = Omni(random_model(), 160, Sampler(temperature=0), CPU)
    assert text_and_sound(read(model, "Paris is.")) != text_and_sound(read(model, "Paris is."))


def test_a_part_without_sound_is_not_skipped_silently(replying_model, monkeypatch):
    model, calls = Omni(replying_model, 256, Sampler(temperature=0), CPU), count()
    steps = model._teacher_forced
    monkeypatch.setattr(model, "_teacher_forced", lambda *given: steps(*given) if next(calls) else iter(()))
    with pytest.raises(VoicedeskError, match="left out a part"):
        read(model, " ".join([REPLY] * 10))


def test_with_a_broken_projector_and_vocoder_it_installs_for_typed_chat(tmp_path, monkeypatch):
    nan = {"model.speech_projector.linear2.bias": np.full(192, np.nan, np.float16)}
    published = write_checkpoint(tmp_path / "published", changes=nan)
    (published / "vocoder.pt").write_bytes(b"Not a checkpoint")
    store, notices = ModelStore(tmp_path / "models"), []
    with only_hub(monkeypatch, tmp_path) as hub:
        entry = serve_random(hub, "llama-omni", published, monkeypatch)
        hardware = Hardware(store, notices.append, CancelToken())
        validator = Validator(store, hardware, dict.fromkeys(ROLES, "cpu"), notices.append, CancelToken())
        check = partial(validator.check_new, entry, {"llm": entry}, on_progress=lambda progress: None)
        install(entry, store, lambda progress: None, pytest.fail, CancelToken(), check)
    hearing, voice = notices
    assert "hearing failed its check on cpu: LLaMA-Omni's hearing computed invalid numbers" in hearing
    assert "voice failed its check on cpu: LLaMA-Omni's vocoder could not be installed. vocoder.pt" in voice
    assert "".join(load(entry, store).reply(TYPED, seed=0, cancel=CancelToken())) == REPLY


def test_reading_follows_the_speaking_rate(replying_model):
    readings = (read(omni.load(replying_model, {}), REPLY * 2, rate) for rate in (1, 2))  # a second differs
    usual, quick = (sum(chunk.duration_s for chunk in reading) for reading in readings)
    assert quick == pytest.approx(usual / 2, rel=0.15)


def test_a_text_longer_than_any_reply_is_read_in_parts(replying_model):
    model, text = Omni(replying_model, 256, Sampler(temperature=0), CPU), " ".join([REPLY] * 10)
    assert len(model.prompter.encode_reply(text)) > 256 // 4
    chunks = read(model, text)
    assert chunks[-1].words.stop == len(text.split())
    assert sum(chunk.duration_s for chunk in chunks) > 5 * sum(
        chunk.duration_s for chunk in read(model, REPLY)
    )


def test_its_trial_workload_is_repeatable(replying_model):
    run = omni.trial_workload(replying_model, {}, CPU)
    np.testing.assert_array_equal(run(), run())
    assert run().std() > 0
