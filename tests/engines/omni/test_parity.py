"""Each part, and the whole chain, against transformers."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from tests.reference.cases import typical_error, worst_error
from tests.reference.omni_cases import KEPT_EMBEDDINGS, REPLY_TOKENS, SPEECH, STATES, UNITS, expected
from tests.support.omni import TINY, write_checkpoint
from tests.support.software_gpu import on_software_gpu
from voicedesk.cancel import CancelToken
from voicedesk.engines import omni
from voicedesk.engines.decoder.model import Vector
from voicedesk.engines.omni.model import Omni
from voicedesk.engines.omni.prompt import SPEECH as PLACE
from voicedesk.engines.omni.speech import ReplySpeech
from voicedesk.engines.protocols import AudioChunk, Message
from voicedesk.runtime.backends import CPU
from voicedesk.runtime.ort.providers import backends
from voicedesk.runtime.sampling import Sampler

FLOAT_ERROR = 1e-4
SPOKEN = [Message("user", "Words that it must not be shown.", SPEECH)]


@pytest.fixture(scope="module")
def exact(random_model):
    return omni.load(random_model(), {})


def embeddings(model):
    return np.stack([vector.values for vector in model.speech_encoder.embed(SPEECH, CancelToken())])[
        KEPT_EMBEDDINGS
    ]


def predictions(model):
    """Logits and states along transformers' reply: the prompt in one run, and then step by step."""
    encoded = iter(model.speech_encoder.embed(SPEECH, CancelToken()))
    prompt = [next(encoded) if token == PLACE else token for token in model.prompter.encode(SPOKEN)]
    reply = expected("tokens").tolist()
    steps = [model.decoder.predict(prompt + reply[:end], CancelToken()) for end in range(len(reply))]
    return np.vstack([step.logits for step in steps]), np.vstack([step.states for step in steps])


def scores(model, count=None):
    states = [*map(Vector, STATES[:count])]
    return np.vstack([model.generator.scores(states[: end + 1], CancelToken()) for end in range(len(states))])


def sound(model, units=UNITS):
    return model.vocoder.vocode(np.repeat(units, model.vocoder.durations(units)), CancelToken())


def test_the_encoder_and_projector_match(exact):
    assert worst_error(embeddings(exact), expected("embeddings")) < FLOAT_ERROR


def test_the_language_model_matches_on_a_prompt_with_speech_in_it(exact):
    logits, states = predictions(exact)
    assert worst_error(logits, expected("logits")) < FLOAT_ERROR
    assert worst_error(states, expected("states")) < FLOAT_ERROR


def test_the_generator_a_token_at_a_time_matches_one_whole_run(exact):
    assert worst_error(scores(exact), expected("scores")) < FLOAT_ERROR


def test_the_vocoder_matches(exact):
    assert worst_error(exact.vocoder.log_durations(UNITS), expected("log durations")) < FLOAT_ERROR
    assert worst_error(sound(exact), expected("samples")) < FLOAT_ERROR


def test_speech_in_gives_the_same_text_and_sound_out(exact):
    steps = (step for step in exact.answer(SPOKEN, 0, CancelToken()) if step.state)
    speech = ReplySpeech(exact.generator, exact.vocoder, CancelToken())
    pieces = list(speech.stream(islice(steps, REPLY_TOKENS)))
    text = "".join(piece for piece in pieces if isinstance(piece, str))
    assert text == "".join(map(exact.prompter.detokenizer(), expected("tokens").tolist()))
    samples = np.concatenate([piece.samples for piece in pieces if isinstance(piece, AudioChunk)])
    assert worst_error(samples, sound(exact, expected("units"))) < FLOAT_ERROR


@pytest.mark.parametrize(("bits", "language_error"), [(8, 0.05), (4, 0.3)])
def test_quantised_parts_stay_near(random_model, bits, language_error):
    model = omni.load(random_model(bits), {})
    logits, states = predictions(model)
    assert typical_error(logits, expected("logits")) < language_error
    assert typical_error(states, expected("states")) < language_error
    assert typical_error(embeddings(model), expected("embeddings")) < 0.03
    assert typical_error(scores(model), expected("scores")) < 0.2
    assert worst_error(sound(model), expected("samples")) < FLOAT_ERROR


def compare_on_webgpu(folder):
    """Compares with a 0.6 s window: the software GPU is slow, and its attention is wrong from 32 rows up."""
    source = write_checkpoint(folder / "published", replace(TINY, encoder_frames=30), answers=False)
    omni.build(source, folder, {"bits": 32}, lambda done: None)
    model, reference = (Omni(folder, 32, Sampler(), backend) for backend in (backends()["webgpu"], CPU))

    def encoded_and_predicted(model):
        encoded = model.speech_encoder.embed(SPEECH[:9_000], CancelToken())
        steps = [model.decoder.predict([5, *encoded, *range(end)], CancelToken()) for end in (1, 2, 3)]
        return np.stack([each.values for each in encoded]), np.vstack([step.states for step in steps])

    for result, on_cpu in zip(encoded_and_predicted(model), encoded_and_predicted(reference), strict=True):
        assert worst_error(result, on_cpu) < FLOAT_ERROR
    for _ in range(2):  # the second time, from the start of a cache that has been used
        assert worst_error(scores(model, 3), expected("scores")[:75]) < FLOAT_ERROR
    assert worst_error(sound(model, UNITS[:4]), sound(reference, UNITS[:4])) < FLOAT_ERROR
    for part in (model.decoder.transformer, model.speech_encoder, model.generator, model.vocoder):
        assert part.session.nodes_elsewhere == []


def test_webgpu_agrees_and_leaves_the_cpu_no_node(tmp_path):
    on_software_gpu(compare_on_webgpu, tmp_path)
