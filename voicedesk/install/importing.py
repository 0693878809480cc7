"""Identifying the models in a folder or a GGUF file, so that they can be installed without a download."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

from voicedesk.cancel import CancelToken
from voicedesk.errors import UsageError, VoicedeskError
from voicedesk.install.copying import copy_in
from voicedesk.install.gguf_files import find_gguf, parts_of, title_of
from voicedesk.install.sources import family_files, place, places_in, whole_copy
from voicedesk.models.catalogue import (
    FAMILIES,
    MODELS,
    Family,
    Imported,
    Model,
    imported_model,
    list_imported,
    read_imported,
)
from voicedesk.models.location import MANIFEST_NAME
from voicedesk.models.manifest import are_copies, sha256_of
from voicedesk.models.progress import Meter, Progress
from voicedesk.models.store import ModelStore
from voicedesk.runtime.convert.checkpoint import Checkpoint
from voicedesk.storage.text import decode

MAX_NAME_CHARACTERS = 64
_MAX_JSON_BYTES = 5_000_000
_MODEL_CARD_HEADER_BYTES = 20_000
_BYTES_PER_WEIGHT = 1.2  # eight bits, their scales, and what stays in float
_LICENCE = r"[\w.+-]{1,40}"
_ID = re.compile(rf"[a-z0-9](?:[a-z0-9._-]{{0,{MAX_NAME_CHARACTERS - 2}}}[a-z0-9])?")


class ImportingError(VoicedeskError):
    pass


@contextmanager
def imported_from(
    given: Path,
    name: str,
    store: ModelStore,
    accepts_terms: Callable[[Model], bool],
    on_progress: Callable[[Progress], None],
    cancel: CancelToken,
) -> Iterator[list[Model]]:
    """Yields the models in a folder or file, to be installed within the block. The path is only read.

    Those that another voicedesk installed are copied at once, so restrictive terms are asked about here.
    """
    list_imported(store.root)
    try:
        models = _Importer(store, accepts_terms, on_progress, cancel).find(
            given.expanduser().absolute(), name
        )
    except OSError as error:
        raise ImportingError(
            f"Cannot import {given}: {error.strerror} ({error.filename}). Check the path and its permissions."
        ) from error
    MODELS.update({model.id: model for model in models})
    try:
        yield models
    finally:
        for model in models:
            if model.imported and not store.holds(model):
                MODELS.pop(model.id, None)
                store.delete_work_files(model)


def _resolve_folder(path: Path) -> Path:
    """Returns the model's folder, given it, a file in it, or its repository in the hub's cache."""
    path.stat()
    folder = (path if path.is_dir() else path.parent).resolve()
    return max(folder.glob("snapshots/*/"), key=lambda each: each.stat().st_mtime, default=folder)


class _Importer:
    def __init__(
        self,
        store: ModelStore,
        accepts_terms: Callable[[Model], bool],
        on_progress: Callable[[Progress], None],
        cancel: CancelToken,
    ) -> None:
        self._accepts_terms = accepts_terms
        self._store, self._on_progress, self._cancel = store, on_progress, cancel
        self._sha256 = cache(self._hash)

    def find(self, path: Path, name: str) -> list[Model]:
        folder = _resolve_folder(path)
        if not path.is_dir() and (file := find_gguf(path.parent.resolve() / path.name)):
            return [self._describe_gguf(file, name)]
        if (folder / MANIFEST_NAME).exists():
            return [self._copy(folder)]
        if manifests := sorted(folder.glob(f"[!.]*/{MANIFEST_NAME}")):  # another machine's models folder
            return [self._copy(manifest.parent) for manifest in manifests]
        listed = [model for model in list(MODELS.values()) if self._holds_sources(folder, model)]
        for model in listed:
            self._link_sources(folder, model)
        if not listed and (file := find_gguf(folder)):
            return [self._describe_gguf(file, name)]
        return listed or [self._describe(folder, name)]

    def _copy(self, folder: Path) -> Model:
        id = str(_read_object(folder / MANIFEST_NAME).get("id"))
        model = (_ID.fullmatch(id) and read_imported(folder, id)) or MODELS.get(id)
        if not model or (model.imported and id in MODELS and not MODELS[id].imported):
            raise ImportingError(f"{folder} holds a model that this voicedesk does not know. Update it.")
        if model.imported and id in MODELS and not are_copies(folder, self._store.folder(model)):
            raise ImportingError(f"Another model is called {id} already. To replace it, remove it first.")
        if not self._store.is_installed(model):
            if model.restrictive and not self._accepts_terms(model):
                raise ImportingError(
                    f"You declined {model.name}. To import the others, give each one's own folder."
                )
            copy_in(model, folder, self._store, self._on_progress, self._cancel)
        return model

    def _holds_sources(self, folder: Path, model: Model) -> bool:
        """Whether the folder has a listed model's weights, by hash: a fine-tune has the same sizes."""
        weights = max(model.files, key=lambda file: file.size_bytes, default=None)
        copy = weights and whole_copy(weights, places_in(folder, weights))
        return bool(weights and copy and self._sha256(copy) == weights.sha256)

    def _link_sources(self, folder: Path, model: Model) -> None:
        if self._store.is_installed(model):
            return
        with self._store.locked(model, self._cancel.check):
            (downloads := self._store.downloads(model)).mkdir(parents=True, exist_ok=True)
            for file in model.files:
                if copy := whole_copy(file, places_in(folder, file)):
                    place(copy, downloads / file.name)

    def _hash(self, path: Path) -> str:
        return sha256_of(
            path, Meter(self._on_progress, "", "verify", path.stat().st_size).reach, self._cancel
        )

    def _describe(self, folder: Path, name: str) -> Model:
        family = _family_of(folder)
        files = family_files(family, folder)
        if lacking := [pattern for pattern in family.files if not files[pattern]]:
            raise ImportingError(
                f"{folder} is a {family.name} checkpoint without {', '.join(lacking)}. Copy all its files."
            )
        like = MODELS[family.like]
        if family.types:
            checkpoint = Checkpoint(folder)
            size = _BYTES_PER_WEIGHT * sum(math.prod(checkpoint.shape(each)) for each in checkpoint.unread)
            title, languages = _title(folder), () if like.role == "llm" else like.languages
        else:
            graph, *others = files[family.files[0]]
            if others:
                raise ImportingError(f"{folder} holds several voices. Put each in a folder of its own.")
            size, title, languages = graph.stat().st_size, graph.stem, _language_of(Path(f"{graph}.json"))
        return self._new_model(
            name, Imported(family.id, title, str(folder), _licence_of(folder), languages, int(size) + 1)
        )

    def _describe_gguf(self, path: Path, name: str) -> Model:
        from voicedesk.engines.decoder.gguf import checkpoint, description, file  # slow to import

        if lacking := [part.name for part in parts_of(path) if not part.is_file()]:
            raise ImportingError(
                f"{path.parent} lacks {lacking[0]}. Put all the model's parts in one folder."
            )
        description.require_chat_model(gguf := file.GgufFile(parts_of(path)))
        title = title_of(path) or str(gguf.metadata.get("general.name", "GGUF"))
        licence = re.match(_LICENCE, str(gguf.metadata.get("general.license", "")))
        size = checkpoint.installed_bytes(gguf)
        return self._new_model(
            name, Imported("gguf", title, str(path), licence[0] if licence else "unknown", (), size)
        )

    def _new_model(self, name: str, found: Imported) -> Model:
        shown = "".join(filter(str.isprintable, name or found.name))[:MAX_NAME_CHARACTERS]
        imported = replace(found, name=shown)
        model = imported_model(_new_id(name, found.name, imported), imported)
        if self._store.is_installed(model):  # its files may have changed since, so that is no success
            raise ImportingError(
                f"{found.folder} is imported already, as {model.id}. To replace that, remove it first."
            )
        return model


def _family_of(folder: Path) -> Family:
    kind = (
        _read_object(folder / "config.json").get("model_type") if (folder / "config.json").exists() else None
    )
    for family in FAMILIES.values():
        is_known_by_files = not family.types and family_files(family, folder)[family.files[0]]
        if kind in family.types or (not kind and is_known_by_files):
            return family
    found = (
        f"a model of the type {str(kind)[:40]!r}"
        if kind
        else "no config.json, GGUF file, Piper voice or installed model"
    )
    families = "; ".join(family.name for family in FAMILIES.values())
    raise ImportingError(f"{folder} holds {found}. Choose the folder of one of these: {families}.")


def _new_id(name: str, title: str, imported: Imported) -> str:
    def is_free(id: str) -> bool:
        earlier = MODELS.get(id)
        return not earlier or bool(earlier.imported and earlier.imported.folder == imported.folder)

    if not name:
        stem = _slug(title)[: MAX_NAME_CHARACTERS - 4].rstrip("._-") or imported.family
        return next(id for n in count(1) if is_free(id := f"{stem}-{n}" if n > 1 else stem))
    if not _ID.fullmatch(id := _slug(name)):
        raise UsageError(f"A model's name needs 1 to {MAX_NAME_CHARACTERS} Latin letters or digits.")
    if not is_free(id):
        raise ImportingError(f"There is a model called {id} already. Choose another name, or remove that.")
    return id


def _slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9._]+", "-", plain).strip("._-")


def _title(folder: Path) -> str:
    return folder.parents[1].name.rpartition("--")[2] if folder.parent.name == "snapshots" else folder.name


def _licence_of(folder: Path) -> str:
    with suppress(OSError), (folder / "README.md").open("rb") as card:
        header = decode(card.read(_MODEL_CARD_HEADER_BYTES))
        if stated := re.search(rf"""^license: *["']?({_LICENCE})""", header, re.MULTILINE):
            return stated[1]
    return "unknown"


def _language_of(description: Path) -> tuple[str, ...]:
    with suppress(LookupError, TypeError):
        return (re.split("[-_]", _read_object(description)["espeak"]["voice"])[0],)
    return ()


def _read_object(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(decode(file.read(_MAX_JSON_BYTES))), dict):
            return value
    raise ImportingError(f"{path} is not the JSON that it should be. Copy it again.")
