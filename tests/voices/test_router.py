"""No German voice can be downloaded for the tests. The English network stands in, under German phonemes."""

import json
import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from tests.support.engines import HummingVoice, ScriptedChat
from voicedesk.audio.recorded import RecordedOutput
from voicedesk.cancel import CancelToken
from voicedesk.conversation.blocking import play_reply, play_text
from voicedesk.conversation.memory import Memory
from voicedesk.conversation.reply import Reply
from voicedesk.conversation.responder import Responder
from voicedesk.conversation.synthesis import Synthesizer
from voicedesk.engines.espeak.phonemes import Phonemizer
from voicedesk.engines.piper.convert import CONFIG_FILE, FRONT_FILE, VOCODER_FILE
from voicedesk.engines.piper.model import Piper
from voicedesk.engines.protocols import VoiceOptions
from voicedesk.models.catalogue import find_model
from voicedesk.models.manifest import write_manifest
from voicedesk.models.store import ModelStore
from voicedesk.runtime.worker import Worker
from voicedesk.voices.router import InstalledVoiceRouter, Unspoken, second_voices

ENGLISH = find_model("piper-ljspeech")


@pytest.fixture
def install(voice, tmp_path, monkeypatch):
    source = ModelStore().folder(ENGLISH)
    monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "models"))

    def install(model, phonemes, **changes):
        (folder := ModelStore().folder(model)).mkdir(parents=True)
        config = json.loads((source / CONFIG_FILE).read_bytes()) | {"espeak": {"voice": phonemes}} | changes
        (folder / CONFIG_FILE).write_text(json.dumps(config))
        write_manifest(model, folder)
        for name in (FRONT_FILE, VOCODER_FILE):
            shutil.copy(source / name, folder)
        return folder

    return install


class Listener:
    def __init__(self, worker, voice, model=ENGLISH):
        self.notes, self.sounds = [], []
        self.synthesizer = Synthesizer(
            voice, worker, router=InstalledVoiceRouter(voice, model, self.notes.append)
        )
        self.output = RecordedOutput(lambda samples, rate_hz: self.sounds.append(samples))

    def ask(self, question, reply):
        self.chat = ScriptedChat(reply)
        writer = Responder(self.chat, self.synthesizer).writer(Memory(""), question)
        return play_reply(Reply(writer, self.synthesizer, CancelToken()), self.output)

    def say(self, text):
        return play_text(text, self.synthesizer, self.output)


@pytest.fixture
def worker():
    with closing(Worker()) as worker:
        yield worker


@pytest.mark.parametrize("language", ["de", "fr", "es", "it", "pt"])
def test_each_language_has_a_small_voice_of_its_own(language):
    assert second_voices(language)[0].languages == (language,)


def test_a_german_reply_is_offered_a_voice_and_then_spoken_by_it(worker, install, monkeypatch):
    asked, phonemize = [], Phonemizer.phonemize
    monkeypatch.setattr(Phonemizer, "phonemize", lambda *given: asked.append(got := phonemize(*given)) or got)
    listener, german = Listener(worker, usual := HummingVoice()), find_model("piper-thorsten")
    question, reply = "Wie viele Monate hat ein Jahr?", "Ein Jahr hat 12 Monate."
    said = listener.ask(question, reply)
    assert (said.text, said.spoken, listener.sounds) == (reply, "", [])
    assert listener.notes == [Unspoken("de", german)]
    assert listener.chat.asked[0][-1].text.endswith("Antworte auf Deutsch.")

    install(german, "de")
    assert listener.ask(question, reply).spoken == "Ein Jahr hat zwölf Monate."
    assert "tsvˈœlf" in asked[-1].symbols
    assert np.concatenate(listener.sounds).std() > 0.01
    assert (len(listener.notes), usual.given) == (1, [])

    listener.ask(question, "A year has 12 months.")
    assert usual.given == ["A", "year", "has", "twelve", "months."]


def test_japanese_goes_to_a_voice_that_speaks_it(worker, install):
    listener = Listener(worker, voice := HummingVoice(), replace(ENGLISH, languages=("en", "ja")))
    listener.say("こんにちは")
    assert (voice.given, listener.notes) == (["こんにちは"], [])


def test_japanese_is_not_spelled_out_by_an_english_voice(worker, install, voice):
    listener = Listener(worker, voice)
    assert listener.say("こんにちは").spoken == ""
    assert ([note.language for note in listener.notes], listener.sounds) == (["ja"], [])


def test_words_in_another_script_are_left_out_with_a_note(worker, voice, hear):
    listener = Listener(worker, voice)
    listener.say("The word is こんにちは in that country.")
    assert listener.notes == [Unspoken()]
    heard = hear(np.concatenate(listener.sounds), 22_050).lower()
    assert "country" in heard
    assert "letter" not in heard


def test_a_text_that_is_all_left_out_still_ends_its_words(voice):
    chunks = list(voice.open(VoiceOptions(), CancelToken()).speak("こんにちは 世界"))
    assert [word for chunk in chunks for word in chunk.words] == [0, 1]


def test_a_diphthong_gets_one_id_where_the_voice_has_one(install):
    plain = install(find_model("piper-siwis"), "de")
    ids = json.loads((plain / CONFIG_FILE).read_bytes())["phoneme_id_map"]
    merged = install(
        find_model("piper-thorsten"), "de", vowel_clusters=[["a", "ɪ"]], phoneme_id_map=ids | {"aɪ": [161]}
    )
    given = []
    for piper in map(Piper, (plain, merged)):
        run = piper._front.run
        piper._front.run = lambda inputs, cancel, run=run: (
            given.append(inputs["input"][0].tolist()) or run(inputs, cancel)
        )
        plan = piper.plan(["Ein", "Eis."], 1.0, CancelToken())
        assert plan.word_ends[0] < plan.word_ends[1] <= plan.frames
    assert given[1].count(161) == 2
    assert len(given[0]) - len(given[1]) == 4
