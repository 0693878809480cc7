import numpy as np
import pytest

from tests.support.api import NEVER, Answer, answers, refuses
from voicedesk.audio import SPEECH_RATE_HZ
from voicedesk.audio.files import read_audio
from voicedesk.audio.pcm import wav_bytes
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.paths import QUESTION_CLIP

SECOND = wav_bytes(0.3 * np.sin(np.arange(22_050, dtype=np.float32) / 10), 22_050)
SILENCE = np.zeros(20 * SPEECH_RATE_HZ, np.float32)


@pytest.fixture(scope="module")
def speech():
    return np.concatenate([*read_audio(QUESTION_CLIP)])


def chunks(voice, *texts, rate=1.0):
    utterance = voice.open(VoiceOptions(rate), CancelToken())
    return [chunk for text in texts for chunk in utterance.speak(text)]


def test_each_phrase_is_one_request_and_every_word_has_its_place(api, remote):
    api.script += [Answer([SECOND])] * 2
    spoken = chunks(remote("tts", "#m&voice=Ann"), "One two,", "three.")
    assert api.posts[0].json == {"model": "m", "voice": "Ann", "input": "One two,", "response_format": "wav"}
    assert [word for chunk in spoken for word in chunk.words] == [0, 1, 2]
    assert sum(chunk.duration_s for chunk in spoken) == pytest.approx(2, abs=0.01)


def test_a_streamed_wav_of_unknown_length_is_read_and_the_rate_applied_here(api, remote):
    unknown = b"\xff" * 4
    api.script.append(Answer([SECOND[:4] + unknown + SECOND[8:40] + unknown, SECOND[44:]]))
    assert sum(chunk.duration_s for chunk in chunks(remote("tts"), "One.", rate=2)) == pytest.approx(
        0.5, abs=0.05
    )


@pytest.mark.parametrize(
    ("fault", "expected"), [(answers({}), "sent no sound"), (Answer([SECOND[:44]]), "sent no sound")]
)
def test_an_answer_without_sound_is_a_failure(api, remote, fault, expected):
    api.script.append(fault)
    with pytest.raises(VoicedeskError, match=f"The voice at .* {expected}"):
        chunks(remote("tts"), "One.")


def test_a_microphones_speech_stays_here_until_its_text_is_asked_for(api, remote, speech):
    api.script += [answers({"text": " First part."}), answers({"text": "Second part."})]
    stream = remote("asr").open(live=True)
    for block in (speech, SILENCE, speech):
        stream.feed(block)
        stream.commit(CancelToken())
    assert not api.requests
    assert stream.transcribe(CancelToken()).text == "First part. Second part."
    assert sum(len(request.body) for request in api.posts) < 2 * (2 * len(speech) + 3 * SPEECH_RATE_HZ)


def test_silence_is_never_sent(api, remote):
    assert transcribe(remote("asr"), [SILENCE]).text == ""
    assert not api.requests


def test_words_keep_their_punctuation_and_the_servers_times(api, remote, speech):
    timed = [{"word": "Hi", "start": 0.5, "end": 0.7}, {"word": "there", "start": 1.5, "end": 1.6}]
    api.script.append(answers({"text": "Hi, there!", "words": timed}))
    first, second = transcribe(remote("asr"), [speech]).words
    assert (first.text, second.text) == ("Hi,", "there!")
    assert second.start_s - first.start_s == pytest.approx(1)


def test_a_model_that_cannot_time_words_is_asked_for_text_alone(api, remote, speech):
    api.script += [refuses(400, "verbose_json is not supported"), answers({"text": "Hi there"})]
    first, second = transcribe(remote("asr"), [speech]).words
    assert first.start_s < first.end_s == second.start_s < second.end_s
    assert b"verbose_json" not in api.posts[1].body


def test_a_recogniser_that_never_answers_times_out(api, remote, speech):
    api.script.append(NEVER)
    with pytest.raises(VoicedeskError, match=r"The speech recogniser at .* did not answer"):
        transcribe(remote("asr", "#m&timeout=0.3"), [speech])
