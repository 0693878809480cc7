"""The real server on loopback, with real models, through OpenAI's own client."""

import http.client
import io
import threading
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import httpx2
import numpy as np
import openai
import pytest

from tests.support.engines import PATIENCE_S, HummingVoice, words
from tests.support.keyrings import use_keyring
from tests.support.pipelines import pipeline_of
from voicedesk.audio.files import decode_audio
from voicedesk.cancel import CancelToken
from voicedesk.engines.common.transcription import transcribe
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import MODELS, find_model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore
from voicedesk.paths import QUESTION_CLIP
from voicedesk.runtime.worker import Worker
from voicedesk.server import transcription
from voicedesk.server.app import listen, make_app, make_server
from voicedesk.server.encoding import FORMATS, Encoder

KEY = "a-key-that-is-long-enough"
MAX_BYTES = 1_000_000


@contextmanager
def serving(recognizer, voice, key="", voice_id="piper-ljspeech"):
    with closing(Worker()) as worker, listen("127.0.0.1", 0, key) as listener:
        pipeline = pipeline_of(worker, asr=("parakeet", recognizer), tts=(voice_id, voice))
        server = make_server(make_app(pipeline, key, MAX_BYTES))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            server.should_exit = True
            thread.join()


def client_for(url, key="unused"):
    return openai.OpenAI(base_url=url, api_key=key, max_retries=0)


@pytest.fixture(scope="module")
def url(recognizer, voice):
    with serving(recognizer, voice) as url:
        yield url


@pytest.fixture(scope="module")
def client(url):
    with client_for(url) as client:
        yield client


def samples_in(data):
    return np.concatenate([*decode_audio(io.BufferedReader(io.BytesIO(data)), "the answer")])


def test_the_models_are_listed(client):
    assert [model.id for model in client.models.list()] == ["parakeet", "piper-ljspeech"]


def test_speech_is_transcribed_in_each_format(client, hear):
    def transcript(kind):
        return client.audio.transcriptions.create(model="whisper-1", file=QUESTION_CLIP, response_format=kind)

    text = hear(samples_in(QUESTION_CLIP.read_bytes()))
    assert transcript("json").text == transcript("text").strip() == text != ""
    timed = transcript("verbose_json")
    assert " ".join(word.word for word in timed.words) == timed.segments[0].text == text
    assert -1 < type(timed).model_validate(timed.to_dict()).segments[0].avg_logprob <= 0
    assert 0 <= timed.words[0].start < timed.words[-1].start < timed.duration
    assert transcript("srt").startswith("1\n00:00:0")
    assert transcript("vtt").startswith("WEBVTT")


def test_text_is_spoken_with_its_numbers_and_without_its_markup(client, hear):
    answer = client.audio.speech.create(
        model="tts-1", voice="alloy", input="The **garden** has 3 tall trees."
    )
    assert answer.response.headers["content-type"] == "audio/mpeg"
    heard = words(hear(samples_in(answer.content)))
    assert len({"the", "garden", "has", "three", "3", "tall", "trees"} & set(heard)) >= 5
    assert "asterisk" not in heard


def test_every_format_holds_all_the_sound():
    with serving(None, voice := HummingVoice(word_s=0.5)) as url, client_for(url) as client:
        for kind in FORMATS:
            data = client.audio.speech.create(
                model="tts-1", voice="nova", input="One two three four.", response_format=kind, speed=1.5
            ).content
            seconds = len(data) / 2 / 24_000 if kind == "pcm" else len(samples_in(data)) / 16_000
            assert seconds == pytest.approx(2, abs=0.1), kind
    assert voice.voice_options == [VoiceOptions(1.5, language="en")] * 6


@pytest.mark.parametrize(("speed", "rate", "seconds"), [(0.25, 0.5, 4), (4, 2, 1)])
def test_a_speed_beyond_the_voices_own_is_made_up_by_stretching(speed, rate, seconds):
    with serving(None, voice := HummingVoice(word_s=0.5)) as url, client_for(url) as client:
        data = client.audio.speech.create(
            model="tts-1", voice="nova", input="One two three four.", response_format="wav", speed=speed
        ).content
    assert [options.rate for options in voice.voice_options] == [rate]
    assert len(samples_in(data)) / 16_000 == pytest.approx(seconds, abs=0.1)


def test_each_listed_voice_can_be_chosen_though_openai_has_its_name():
    model = next(each for each in MODELS.values() if "ash" in map(str.lower, each.speakers))
    with serving(None, voice := HummingVoice(), voice_id=model.id) as url, client_for(url) as client:
        for each in client.get("/audio/voices", cast_to=object)["voices"]:
            client.audio.speech.create(model="tts-1", voice=each["id"].lower(), input="Hi.")
    assert [options.speaker for options in voice.voice_options] == ["", *model.speakers]


@pytest.mark.parametrize("kind", ["mp3", "opus", "wav"])
def test_a_second_voice_may_have_another_sample_rate(kind):
    encoder = Encoder(FORMATS[kind])
    blocks = [encoder.push(np.full(rate_hz, 0.1, np.float32), rate_hz) for rate_hz in (22_050, 16_000)]
    assert len(samples_in(b"".join(blocks) + encoder.finish())) / 16_000 == pytest.approx(2, abs=0.1)


def test_sound_is_streamed_and_a_client_that_leaves_stops_the_voice():
    with serving(None, voice := HummingVoice(work_s=0.05)) as url, client_for(url) as client:
        speech, text = client.audio.speech, "And so it goes on. " * 1_000
        with speech.with_streaming_response.create(
            model="", voice="", input=text, response_format="pcm"
        ) as answer:
            assert next(answer.iter_bytes())
        assert speech.create(model="", voice="", input="Next.", response_format="pcm").content
        assert len(voice.given) < 2_500


def test_a_text_with_nothing_to_say_gives_a_file_that_plays(client):
    assert not samples_in(
        client.audio.speech.create(model="", voice="", input="👍", response_format="wav").content
    ).any()


def test_another_voicedesk_can_speak_and_hear_through_it(recognizer, voice, monkeypatch):
    with serving(recognizer, voice, KEY) as url:
        use_keyring(monkeypatch).secrets[url.removesuffix("/v1")] = KEY
        speaking, hearing = (load(find_model(url, role), ModelStore()) for role in ("tts", "asr"))
        chunks = speaking.open(VoiceOptions(), CancelToken()).speak("The garden has many tall trees.")
        sound = np.concatenate([chunk.samples for chunk in chunks])[::3]
        assert (
            len(
                {"the", "garden", "has", "many", "tall", "trees"}
                & set(words(transcribe(hearing, [sound]).text))
            )
            >= 5
        )


@pytest.mark.parametrize(
    ("change", "status", "told"),
    [
        ({"input": " "}, 400, "`input` must be text"),
        ({"input": "a" * 20_001}, 400, "20,000"),
        ({"speed": 4.1}, 400, "from 0.25 to 4"),
        ({"speed": "fast"}, 400, "from 0.25 to 4"),
        ({"voice": "../nobody"}, 400, "There is no voice"),
        ({"response_format": ["wav"]}, 400, "must be one of mp3"),
        ({"stream_format": "sse"}, 400, "must be one of audio"),
        ({"model": "drama3"}, 404, "has piper-ljspeech"),
    ],
)
def test_a_faulty_request_for_speech_is_explained(client, change, status, told):
    with pytest.raises(openai.APIStatusError) as refusal:
        client.audio.speech.create(**{"model": "tts-1", "voice": "alloy", "input": "Hi."} | change)
    assert refusal.value.status_code == status
    assert told in refusal.value.body["message"]


@pytest.mark.parametrize("endpoint", ["speech", "transcriptions"])
@pytest.mark.parametrize(
    "kind", ["application/json", "multipart/form-data; boundary=x", "multipart/form-data"]
)
def test_a_body_that_is_neither_is_refused(url, endpoint, kind):
    answer = httpx2.post(f"{url}/audio/{endpoint}", content=b"\xff[", headers={"Content-Type": kind})
    assert answer.status_code == 400
    assert answer.json()["error"]["message"]


def test_what_is_not_audio_or_is_too_long_is_refused(client, monkeypatch):
    with pytest.raises(openai.BadRequestError, match="not audio"):
        client.audio.transcriptions.create(model="", file=("a.wav", b"words" * 100))
    monkeypatch.setattr(transcription, "MAX_AUDIO_S", 0.5)
    with pytest.raises(openai.APIStatusError, match=r"413.*Send it in parts"):
        client.audio.transcriptions.create(model="", file=QUESTION_CLIP)


@pytest.mark.parametrize("declared", [True, False])
def test_a_large_upload_is_refused_before_it_has_ended(url, declared):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE_S)) as connection:
        connection.putrequest("POST", "/v1/audio/transcriptions")
        connection.putheader("Content-Type", "multipart/form-data; boundary=x")
        connection.putheader(*("Content-Length", 10**12) if declared else ("Transfer-Encoding", "chunked"))
        part = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n' + bytes(MAX_BYTES)
        connection.endheaders(None if declared else b"%x\r\n%s\r\n" % (len(part), part))
        assert connection.getresponse().status == 413


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": "http://localhost:3000"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "example.com"},
        {"Host": "127.0.0.1.example.com"},
        {"Host": "["},
    ],
)
def test_web_pages_are_refused(url, headers):
    answer = httpx2.get(f"{url}/models", headers=headers)
    assert answer.status_code == 403
    assert "access-control-allow-origin" not in answer.headers


def test_with_a_key_every_request_needs_it_and_pages_are_still_refused():
    with serving(None, HummingVoice(), KEY) as url:
        with pytest.raises(openai.AuthenticationError):
            client_for(url, KEY[:-1]).models.list()
        assert client_for(url, KEY).models.list(extra_headers={"Host": "desktop.local"}).data
        with pytest.raises(openai.PermissionDeniedError):
            client_for(url, KEY).models.list(extra_headers={"Origin": "https://example.com"})


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.168.1.9", "desktop.local"])
@pytest.mark.parametrize(("key", "told"), [("", "needs a key"), ("short", "easy to guess")])
def test_no_socket_is_opened_on_another_address_without_a_good_key(monkeypatch, host, key, told):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    with pytest.raises(VoicedeskError, match=told):
        listen(host, 0, key)
