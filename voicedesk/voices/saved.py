"""The user's own voices. Each is a folder with a recording, and belongs to no model."""

import hashlib
import json
import shutil
import tempfile
import unicodedata
import uuid
import wave
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from voicedesk import paths
from voicedesk.audio import Samples
from voicedesk.audio.pcm import wav_bytes
from voicedesk.engines.protocols import VoiceSample
from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import MODELS
from voicedesk.storage.files import retry_while_locked, signals_deferred, write_atomically
from voicedesk.voices.clips import CLIP_RATE_HZ

FORMAT_VERSION = 1
MAX_NAME, MAX_TRANSCRIPT = 40, 1_000
_DETAILS, _RECORDING = "voice.json", "recording.wav"
_FULL_SCALE = 32767


@dataclass(frozen=True)
class SavedVoice:
    name: str
    transcript: str
    seconds: float
    consented_at: datetime
    """When the user confirmed that the speaker agrees to be copied."""


def folded(name: str) -> str:
    """Returns the form in which names are compared: without case, spacing or the encoding of accents."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class SavedVoices:
    """The folder of saved voices."""

    def __init__(self) -> None:
        self.root = paths.home() / "voices"

    def __contains__(self, name: str) -> bool:
        return self._folder(name).is_dir()

    def all(self, on_problem: Callable[[str], None] = lambda problem: None) -> list[SavedVoice]:
        """Returns the voices in order of name. One that cannot be read is reported and left out."""
        voices = []
        for folder in self.root.glob("[!.]*/"):
            try:
                voices.append(_read_details(folder))
            except VoicedeskError as error:
                on_problem(str(error))
        return sorted(voices, key=lambda voice: folded(voice.name))

    def get(self, name: str) -> SavedVoice:
        return _read_details(self._existing(name))

    def sample(self, name: str) -> VoiceSample:
        folder, transcript = self._existing(name), self.get(name).transcript
        with _reading(folder), wave.open(str(folder / _RECORDING)) as file:
            data = file.readframes(file.getnframes())
            whole = len(data) == 2 * file.getnframes() > 0
            if not whole or file.getparams()[:3] != (1, 2, CLIP_RATE_HZ):
                raise ValueError(f"{_RECORDING} is damaged")
        samples = (np.frombuffer(data, np.int16) / _FULL_SCALE).astype(np.float32)
        return VoiceSample(_digest(data + transcript.encode()), samples, CLIP_RATE_HZ, transcript)

    def free_name(self, name: str) -> str:
        """Returns the name as it would be saved. Raises `VoicedeskError` if it is invalid or taken."""
        name = _one_line(name, "name", MAX_NAME)
        built_in = (each for model in MODELS.values() for each in (model.id, *model.speakers))
        if folded(name) in map(folded, built_in):
            raise VoicedeskError(f"“{name}” is the name of a built-in voice or model. Choose another.")
        if name in self:
            raise VoicedeskError(
                f"There is already a voice called “{name}”. Choose another name, or remove it."
            )
        return name

    def add(self, name: str, clip: Samples, transcript: str, consented_at: datetime) -> SavedVoice:
        seconds = round(len(clip) / CLIP_RATE_HZ, 1)
        voice = SavedVoice(self.free_name(name), checked_transcript(transcript), seconds, consented_at)
        with self._draft() as draft:
            write_atomically(draft / _RECORDING, wav_bytes(clip, CLIP_RATE_HZ))
            _write_details(voice, draft)
            # This fails if another program has just taken the name.
            retry_while_locked(draft.rename, self._folder(voice.name))
        return voice

    def correct(self, name: str, transcript: str) -> SavedVoice:
        voice = replace(self.get(name), transcript=checked_transcript(transcript))
        with self._naming_errors():
            _write_details(voice, self._folder(name))
        return voice

    def remove(self, name: str) -> None:
        folder = self._existing(name)
        with self._naming_errors(), signals_deferred():
            # Hidden first, so that it is never seen half deleted. A rename works on a full disk too.
            shutil.rmtree(retry_while_locked(folder.rename, self.root / f".{uuid.uuid4().hex}"))

    def _folder(self, name: str) -> Path:
        """Returns a voice's folder. That is a digest, since a name may hold anything."""
        return self.root / _digest(folded(name).encode(errors="replace"))

    def _existing(self, name: str) -> Path:
        if name not in self:
            raise VoicedeskError(f"There is no saved voice called “{name}”. See `voicedesk voices list`.")
        return self._folder(name)

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        """Gives a hidden temporary folder that only this user can read."""
        with self._naming_errors(), signals_deferred():
            self.root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=self.root) as draft:
                yield Path(draft)

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise VoicedeskError(
                f"Cannot change the voices in {self.root}: {error.strerror}. Check its permissions and space."
            ) from error


def checked_transcript(text: str) -> str:
    return _one_line(text, "transcript", MAX_TRANSCRIPT)


def _one_line(text: str, kind: str, longest: int) -> str:
    text = " ".join(unicodedata.normalize("NFC", text).split())
    if not any(map(str.isalnum, text)):
        raise VoicedeskError(f"The voice’s {kind} has no letters. Type one.")
    if len(text) > longest:
        raise VoicedeskError(f"The voice’s {kind} is over {longest:,} characters. Shorten it.")
    if any(unicodedata.category(each) in ("Cc", "Cs") or each == "\ufffd" for each in text):
        raise VoicedeskError(f"The voice’s {kind} holds a character that is not text. Type it again.")
    return text


def _write_details(voice: SavedVoice, folder: Path) -> None:
    details = {"version": FORMAT_VERSION, **vars(voice), "consented_at": voice.consented_at.isoformat()}
    write_atomically(folder / _DETAILS, json.dumps(details, ensure_ascii=False, indent=2).encode())


def _read_details(folder: Path) -> SavedVoice:
    with _reading(folder):
        details = json.loads((folder / _DETAILS).read_bytes())
        if details["version"] != FORMAT_VERSION:
            raise VoicedeskError(f"The voice in {folder} was saved by another version. Update voicedesk.")
        name, transcript = details["name"], details["transcript"]
        if not isinstance(transcript, str) or folder.name != _digest(folded(name).encode()):
            raise ValueError(f"{_DETAILS} has been changed")
        consented_at = datetime.fromisoformat(details["consented_at"])
        return SavedVoice(name, transcript, float(details["seconds"]), consented_at)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, TypeError, KeyError, wave.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged"
        raise VoicedeskError(
            f"Cannot read the voice in {folder}: {cause}. Delete that folder, and add the voice again."
        ) from error


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
