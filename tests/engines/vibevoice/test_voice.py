from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from tests.reference.cases import clip, typical_error
from tests.support.vibevoice import END, START, tensors, write_checkpoint
from tests.support.vibevoice_runs import OPTIONS, converted
from voicedesk.cancel import Cancelled, CancelToken
from voicedesk.engines import vibevoice
from voicedesk.engines.common.tts_watchdog import SEED_VARIABLE, VoiceError
from voicedesk.engines.protocols import Line, MultiSpeakerVoice, VoiceOptions, VoiceSample
from voicedesk.engines.vibevoice import speakers
from voicedesk.engines.vibevoice.model import VibeVoice
from voicedesk.engines.vibevoice.samples import SampleEncoder
from voicedesk.engines.vibevoice.synthesis import VibeVoiceStream
from voicedesk.engines.vibevoice.voice import VibeVoiceVoice
from voicedesk.errors import VoicedeskError

QUICK = OPTIONS | {"steps": 2, "context": 1200}
TEXT = "It is a fine day."
SAMPLE = VoiceSample("one", clip(60_000), 48_000, "")
FRAME_SAMPLES = 3200


@pytest.fixture(scope="module")
def model(installed):
    return VibeVoice(installed, QUICK)


@pytest.fixture
def speaker(model, installed):
    return VibeVoiceVoice(model, dict(zip(OPTIONS["speakers"], speakers.load(installed), strict=True)))


@pytest.fixture
def prompts(model, monkeypatch):
    """The prefix and the passage of each prompt that is prefilled."""
    seen, prefill = [], model.language.prefill
    monkeypatch.setattr(model.language, "prefill", lambda *a: seen.append(a[:2]) or prefill(*a))
    return seen


def sound(chunks):
    return np.concatenate([chunk.samples for chunk in chunks])


def said(voice, text=TEXT, **voice_options):
    return sound(voice.open(VoiceOptions(**voice_options), CancelToken()).speak(text))


def start_of(voice, text=TEXT, **voice_options):
    """Leaves the rest unspoken, as an interruption does."""
    chunks = voice.open(VoiceOptions(**voice_options), CancelToken()).speak(text)
    return next(chunk.samples for chunk in chunks if len(chunk.samples))


def test_without_a_sample_it_is_one_voice_across_sentences_and_restarts(speaker, model, installed, prompts):
    first = start_of(speaker)
    start_of(speaker, "And so is tomorrow.")
    assert np.array_equal(start_of(speaker, speaker=OPTIONS["speakers"][0]), first)
    for prefix, _ in prompts:
        assert np.array_equal(prefix, model.prompter.prefix(speakers.load(installed)[:1]))
    assert np.array_equal(start_of(vibevoice.load(installed, QUICK)), first)


def test_the_built_in_speakers_differ(speaker):
    assert len({start_of(speaker, speaker=name).tobytes() for name in OPTIONS["speakers"]}) == 4
    with pytest.raises(VoicedeskError, match="no speaker 'oak'"):
        start_of(speaker, speaker="oak")


def test_a_retry_by_the_user_differs_and_another_install_invents_other_voices(speaker, model, monkeypatch):
    monkeypatch.delenv(SEED_VARIABLE)
    assert not np.array_equal(start_of(speaker), start_of(speaker))
    assert not np.array_equal(*(next(speakers.generate_voices(model)) for _ in range(2)))


def test_the_voice_is_prefilled_once(speaker, model, monkeypatch):
    first = start_of(speaker, sample=SAMPLE)
    rows, run = [], model.language.session.run
    monkeypatch.setattr(
        model.language.session,
        "run",
        lambda x, *a, **k: rows.append(len(x["embeddings"][0])) or run(x, *a, **k),
    )
    monkeypatch.delattr(SampleEncoder, "encode")
    assert np.array_equal(start_of(speaker, sample=SAMPLE), first)
    assert rows == [len(model.prompter.passage([Line(0, TEXT)])) + 1, 2]


def test_a_cancelled_voice_is_not_taken_for_the_last_one(speaker):
    first, cancel = start_of(speaker), CancelToken()
    chunks = speaker.open(VoiceOptions(sample=SAMPLE), cancel).speak(TEXT)
    next(chunks)
    cancel.cancel()
    with pytest.raises(Cancelled):
        list(chunks)
    assert np.array_equal(start_of(speaker), first)


def test_a_sample_is_resampled_and_its_volume_does_not_matter(speaker, model, prompts):
    start_of(speaker, sample=SAMPLE)
    start_of(speaker, sample=replace(SAMPLE, id="quiet", samples=SAMPLE.samples / 16))
    (loud, _), (quiet, _) = prompts
    assert len(loud) == len(model.prompter.prefix([np.zeros((10, loud.shape[1]))]))  # 1.25 s
    assert typical_error(quiet, loud) < 0.01


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (clip(0), "lasts 0.0 s"),
        (clip(24_000), "lasts 0.5 s"),
        (np.ones(31 * 48_000, np.float32), "lasts 31.0 s"),
        (np.zeros(96_000, np.float32), "silent"),
        (np.full(96_000, np.nan, np.float32), "damaged"),
    ],
)
def test_an_unusable_sample_is_refused(speaker, samples, message):
    with pytest.raises(VoicedeskError, match=message):
        start_of(speaker, sample=replace(SAMPLE, samples=samples))


def test_blank_text_makes_no_sound(speaker):
    assert not list(speaker.open(VoiceOptions(), CancelToken()).speak(" "))


def test_a_script_has_every_voice_and_its_lines_in_one_prompt(speaker, model, installed, prompts):
    script = [Line(3, "Who?"), Line(0, "Me."), Line(1, "And me."), Line(2, "Us.")]
    cast = [VoiceOptions(), VoiceOptions(speaker="ash"), VoiceOptions(speaker="elm"), VoiceOptions()]
    assert isinstance(speaker, MultiSpeakerVoice)
    chunks = list(speaker.speak_script(script, cast, CancelToken()))
    assert [word for chunk in chunks for word in chunk.words] == list(range(5))
    ((prefix, passage),), (ash, birch, cedar, elm) = prompts, speakers.load(installed)
    assert np.array_equal(prefix, model.prompter.prefix([birch, ash, elm, cedar]))
    assert np.array_equal(passage, model.prompter.passage(script))


def test_a_script_longer_than_the_context_is_read_in_passages(speaker, model, prompts):
    script = [Line(index % 2, " ".join(["Incomprehensibilities" * 5 + "."] * 2)) for index in range(6)]
    assert len(model.prompter.passage(script)) > model.language.context
    chunks = list(speaker.speak_script(script, [VoiceOptions()] * 2, CancelToken()))
    assert [word for chunk in chunks for word in chunk.words] == list(range(12))
    assert len(prompts) == 12


def test_one_piece_longer_than_the_context_is_read_in_passages(speaker, prompts):
    assert len(said(speaker, "#" * 250))
    assert len(prompts) == 3


@pytest.mark.parametrize(
    ("cast", "message"), [(0, "has 0 speakers"), (5, "has 5 speakers"), (1, "Speaker 2 of the script")]
)
def test_a_wrong_cast_is_refused(speaker, cast, message):
    with pytest.raises(VoicedeskError, match=message):
        list(speaker.speak_script([Line(1, TEXT)], [VoiceOptions()] * cast, CancelToken()))


def test_after_a_stall_it_resumes_from_the_pause(speaker, model, prompts, monkeypatch):
    whole, frame, frames, noises = said(speaker), model.frame, count(), []

    def stalling(hidden, noise, cancel):
        noises.append(noise.tobytes())
        samples, embedding = frame(hidden, noise, cancel)
        return samples * (next(frames) not in range(2, 18)), embedding

    monkeypatch.setattr(model, "frame", stalling)
    resumed = said(speaker)
    assert next(frames) > len(resumed) / FRAME_SAMPLES + 10
    assert np.array_equal(resumed[:FRAME_SAMPLES], whole[:FRAME_SAMPLES])
    assert abs(len(resumed) - len(whole)) <= 2 * FRAME_SAMPLES
    assert resumed[-FRAME_SAMPLES:].any()
    assert len(prompts) == 2
    assert len(set(noises)) == len(noises)


def never_stopping(weights):
    weights["model.semantic_connector.fc2.bias"][1] = 0


def looping(weights):
    weights["model.language_model.embed_tokens.weight"][[START, END], 0] = 30_000


def overflowing(weights):
    weights["model.acoustic_tokenizer.decoder.head.conv.conv.bias"][0] = np.inf


@pytest.mark.parametrize(
    ("fault", "context", "message"),
    [
        (never_stopping, 1200, "ran on past its text"),
        (never_stopping, 160, "ran on past its text"),
        (looping, 1200, "went round in circles"),
        (overflowing, 1200, "invalid numbers"),
    ],
)
def test_a_faulty_model_is_stopped(tmp_path, fault, context, message):
    fault(weights := tensors())
    folder = converted(write_checkpoint(tmp_path / "source", weights), tmp_path / "installed")
    stream = VibeVoiceStream(VibeVoice(folder, QUICK | {"context": context}), [], 1.0, CancelToken())
    with pytest.raises(VoiceError, match=message):
        list(stream.speak("Go."))
