"""The models and profiles that the files in `resources/catalogue/` declare."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from voicedesk import paths
from voicedesk.config.addresses import AddressError, is_address, parse_address
from voicedesk.errors import VoicedeskError
from voicedesk.models import location
from voicedesk.paths import RESOURCES

Role = Literal["asr", "llm", "tts", "vad", "turn", "encoder"]
ROLES: tuple[Role, ...] = ("asr", "llm", "tts")
"""The roles that a profile fills. The others come with whatever needs them."""
ROLE_NAMES: Mapping[Role, str] = {
    "asr": "speech recogniser",
    "llm": "chat model",
    "tts": "voice",
    "vad": "voice detector",
    "turn": "end-of-turn detector",
    "encoder": "sentence encoder",
}
FormName = Literal["full", "compact"]
FORM_NAMES: tuple[FormName, ...] = ("full", "compact")
SPOKEN_TOKENS_PER_S = 4
REMOTE_ENGINE = "voicedesk.engines.remote"
_IMPORTED_MEMORY_FACTOR = 1.4  # of its weights, as the listed models need
_IMPORTED_MEMORY_BYTES = 150_000_000
_WORTH_A_COMPACT_FORM_BYTES = 1_000_000_000


class UnknownNameError(VoicedeskError):
    pass


@dataclass(frozen=True)
class ModelFile:
    """A published file of a model, with what verifies it."""

    path: str
    """The file's path within the repository, or the wheel."""
    size_bytes: int
    sha256: str | None = None
    """The pinned hash. Without one, the file is checked against the hash that the hub gives with it."""
    url: str = ""
    """Its makers' address, for a file that is not on the hub."""
    blob_id: str | None = None
    """Git's SHA-1 of the blob, for a small file of which no SHA-256 is known."""
    size_is_estimate: bool = False
    """Whether the hub must be asked for the true size. The hash alone then verifies the file."""
    repository: str = ""
    revision: str = ""
    """The file's own repository and revision, if they are not its model's."""
    save_as: str = ""
    """The local name of a file whose base name another one has too."""

    @property
    def name(self) -> str:
        """The file's name in the download folder, where the engine's builder looks for it."""
        return self.save_as or PurePosixPath(self.path).name

    def may_have_size(self, size_bytes: int) -> bool:
        if self.size_is_estimate:
            return self.size_bytes / 2 <= size_bytes <= self.size_bytes * 2
        return size_bytes == self.size_bytes


@dataclass(frozen=True)
class Family:
    """An architecture that an engine can build from any checkpoint, listed in the catalogue or not."""

    id: str
    name: str
    like: str
    types: tuple[str, ...]
    files: tuple[str, ...]
    extras: tuple[str, ...] = ()


@dataclass(frozen=True)
class Imported:
    """The record of a checkpoint that the user imported.

    Its engine comes from its family, so that no file on disk can name a module to import.
    """

    family: str
    name: str
    folder: str
    licence: str
    languages: tuple[str, ...]
    installed_bytes: int


@dataclass(frozen=True)
class Form:
    """One way to install a model's published files: the fields of `Model` that differ between the ways."""

    options: Mapping[str, Any]
    installed_bytes: int
    memory_bytes: int


@dataclass(frozen=True, kw_only=True)
class Model:
    """A catalogue entry: a model's source, licence, abilities and needs.

    A model's two forms are equal to each other, since they share one id, download, licence and folder.
    """

    id: str
    name: str
    role: Role
    also_roles: tuple[Role, ...] = ()
    """Roles that the same loaded engine can fill too, but only while it fills its own."""
    engine: str
    """The dotted name of the module that builds and loads it."""
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The engine's options. `speakers` lists a voice's built-in speakers, with the default first."""
    licence: str
    licence_url: str
    credit: str
    terms: tuple[str, ...] = ()
    """Sentences to read before the download: what the licence forbids, and what the model cannot do."""
    restrictive: bool = False
    """Whether the licence limits who may use it, or for what. The user must then accept its terms."""
    attribution: str = ""
    """Words that the licence requires a product to show."""
    hears: bool = False
    """Whether a chat model can listen to the speech itself."""
    clones: bool = False
    """Whether it can speak in the voice of a recording."""
    needs_transcript: bool = False
    """Whether cloning needs the transcript of the recording."""
    most_speakers: int = 1
    """How many speakers one script may have."""
    languages: tuple[str, ...]
    tested: Literal["real-weights", "reference-only"]
    score: int | None = None
    """How many of the 100 questions in `benchmarks/answers.txt` a chat model gets right."""
    jobs: tuple[str, ...] | None = None
    """The harder jobs and the languages that `./run bench jobs` finds a chat model fit for. None, for one
    that has not been measured, gives it all of them."""
    repository: str
    revision: str
    wheel: str = ""
    """`name==version` of a Python package that holds the files. If installed, it saves the download."""
    files: tuple[ModelFile, ...]
    installed_bytes: int = field(compare=False)
    memory_bytes: int = field(compare=False)
    """The memory that it needs on any device. Both sizes are rounded up: they decide whether it fits."""
    expert_bytes: int = 0
    """The part of that which the `cuda` backend can leave in the machine's memory, if the card lacks room."""
    form: FormName = field(default="full", compare=False)
    """The form that `options` and the sizes describe."""
    other_form: Form | None = field(default=None, compare=False)
    """An entry gives this as `compact`, with just the options that differ. That form has four bits."""
    work_bytes_per_s: int = 0
    """What a second of speech costs a processor, counted as that many bytes of a chat model's weights read.
    It forecasts speed before a download. Without it, the cost is reckoned from `installed_bytes`."""
    awaited_speech_s: float = 0.0
    """The speech that a voice makes before its first sound, if that is more than a word or two."""
    helpers: tuple["Model", ...] = ()
    """Optional models, such as a VAD, that are installed along with it where possible."""
    imported: Imported | None = None

    @property
    def is_remote(self) -> bool:
        """Whether another program runs it. There is then nothing to install, check, measure or place."""
        return self.engine == REMOTE_ENGINE

    @property
    def engine_helpers(self) -> list["Model"]:
        """The helpers that its engine uses. The sentence encoder is for the skills, and is installed last."""
        return [helper for helper in self.helpers if helper.role != "encoder"]

    @property
    def shards(self) -> list[ModelFile]:
        """The parts of a checkpoint that is published in several."""
        parts = [file for file in self.files if file.name.endswith(".safetensors")]
        return parts if len(parts) > 1 else []

    @property
    def download_bytes(self) -> int:
        return sum(file.size_bytes for file in self.files)

    @property
    def roles(self) -> tuple[Role, ...]:
        return (self.role, *self.also_roles)

    @property
    def speakers(self) -> tuple[str, ...]:
        return tuple(self.options.get("speakers", ()))

    @property
    def forms(self) -> list["Model"]:
        """The model in each form that it has, the full one first."""
        return [self.in_form(name) for name in FORM_NAMES] if self.other_form else [self]

    def in_form(self, name: FormName) -> "Model":
        """Returns the model in that form, or as it is if it has only one."""
        if name == self.form or not self.other_form:
            return self
        own = Form(self.options, self.installed_bytes, self.memory_bytes)
        return replace(self, form=name, other_form=own, **vars(self.other_form))

    def origin(self, file: ModelFile) -> tuple[str, str]:
        """The repository and revision that hold the file."""
        return file.repository or self.repository, file.revision or self.revision


@dataclass(frozen=True)
class Profile:
    """Model ids for each role, in order of preference."""

    id: str
    name: str
    description: str
    asr: tuple[str, ...]
    llm: tuple[str, ...]
    tts: tuple[str, ...]
    limits_wait: bool = False
    """Whether it steps down until a reply starts soon enough, and not only until the models keep up."""


def find_model(id: str, role: Role | None = None) -> Model:
    """Returns the model with that id, or for a role a remote one at that address. Raises if unknown."""
    if role and is_address(id):
        return _remote_model(id, role)
    choices = {model.id: model for model in MODELS.values() if role in (None, *model.roles)}
    if id not in choices:
        raise _unknown(ROLE_NAMES[role] if role else "model", id, choices)
    return choices[id]


def find_profile(id: str) -> Profile:
    if id not in PROFILES:
        raise _unknown("profile", id, PROFILES)
    return PROFILES[id]


def imported_model(id: str, imported: Imported) -> Model:
    """Returns the entry of an imported checkpoint, modelled on a listed member of its family."""
    like, compact = MODELS[FAMILIES[imported.family].like], None
    is_quantised = imported.family == "gguf"  # its maker has chosen its bits
    if like.other_form and not is_quantised and imported.installed_bytes >= _WORTH_A_COMPACT_FORM_BYTES:
        size = imported.installed_bytes * like.other_form.installed_bytes // like.installed_bytes
        compact = Form(like.other_form.options, size, _imported_memory_bytes(size))
    return Model(
        id=id,
        name=imported.name,
        role=like.role,
        engine=like.engine,
        options=like.options,
        helpers=like.helpers,
        licence=imported.licence,
        licence_url="",
        credit=f"Imported from {imported.folder}",
        languages=imported.languages,
        tested="real-weights",  # it is listed only once it has passed its check here
        repository="",
        revision="imported",
        files=(),
        installed_bytes=imported.installed_bytes,
        memory_bytes=_imported_memory_bytes(imported.installed_bytes),
        other_form=compact,
        work_bytes_per_s=like.work_bytes_per_s * imported.installed_bytes // like.installed_bytes,
        imported=imported,
    )


def read_imported(folder: Path, id: str) -> Model | None:
    """Returns the model in an installed folder, if it was imported and this release knows its family."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        entry = json.loads((folder / location.MANIFEST_NAME).read_bytes())["imported"]
        texts = {key: str(entry[key]) for key in ("family", "name", "folder", "licence")}
        languages, size = tuple(map(str, entry["languages"])), max(int(entry["installed_bytes"]), 1)
        return imported_model(id, Imported(**texts, languages=languages, installed_bytes=size))
    return None


def list_imported(root: Path) -> None:
    """Adds to `MODELS` what has been imported into the models folder, by this process or another."""
    with suppress(OSError):
        for folder in sorted(root.iterdir()):
            if folder.name not in MODELS and (model := read_imported(folder, folder.name)):
                MODELS[model.id] = model


def _imported_memory_bytes(installed_bytes: int) -> int:
    return int(_IMPORTED_MEMORY_FACTOR * installed_bytes) + _IMPORTED_MEMORY_BYTES


def _remote_model(text: str, role: Role) -> Model:
    try:
        address = parse_address(text)
    except AddressError as error:
        raise UnknownNameError(str(error)) from None
    return Model(
        id=text,
        name=address.name,
        role=role,
        engine=REMOTE_ENGINE,
        options={"address": text, "role": role},
        helpers=tuple(MODELS[STAND_INS[role][0]].helpers) if role in ROLES else (),
        licence="the server's own",
        licence_url="",
        credit=address.server,
        languages=(),
        tested="real-weights",
        repository="",
        revision="",
        files=(),
        installed_bytes=0,
        memory_bytes=0,
    )


def _unknown(kind: str, id: str, choices: Iterable[str]) -> UnknownNameError:
    return UnknownNameError(f"There is no {kind} called {id!r}. Choose from {', '.join(choices)}.")


def _read_models(entries: Mapping[str, dict[str, Any]]) -> dict[str, Model]:
    def read(id: str) -> Model:
        entry = _frozen(entries[id])
        entry["files"] = tuple(ModelFile(**file) for file in entry["files"])
        entry["helpers"] = tuple(map(read, entry.get("helpers", ())))
        if compact := entry.pop("compact", None):
            entry["other_form"] = Form(**compact | {"options": entry["options"] | compact["options"]})
        return Model(id=id, **entry)

    return {id: read(id) for id in entries}


def _frozen(entry: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}


def _entries(table: str) -> dict[str, dict[str, Any]]:
    return {id: entry for file in _CATALOGUE_FILES for id, entry in file.get(table, {}).items()}


_CATALOGUE_FILES = [
    tomllib.loads(path.read_text("utf-8")) for path in sorted(RESOURCES.glob("catalogue/*.toml"))
]
MODELS = _read_models(_entries("models"))
PROFILES = {id: Profile(id=id, **_frozen(entry)) for id, entry in _entries("profiles").items()}
FAMILIES = {id: Family(id=id, **_frozen(entry)) for id, entry in _entries("families").items()}
ENCODER = next(model for model in MODELS.values() if model.role == "encoder")
STAND_INS: dict[str, tuple[str, ...]] = _frozen(_entries("stand_ins"))
GOOD_AT: dict[str, str] = _frozen(_entries("good_at"))
BAD_AT: dict[str, str] = _frozen(_entries("bad_at"))
SPEAKER_TITLES: dict[str, str] = _frozen(_entries("speaker_titles"))
list_imported(location.follow(paths.models()))
