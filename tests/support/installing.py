"""Installing small checkpoints of random weights by the route that users take.

    with only_hub(monkeypatch, tmp_path) as hub:
        model = serve_random(hub, "some-model", checkpoint_folder, monkeypatch)
        assert main(["models", "install", model.id]) == 0

The download, the conversion and the check are the real ones: the model must load, answer or make finite
sound, and its speed is measured. Only whether that *means* anything is not asked, since it cannot.
"""

import os
from contextlib import contextmanager
from dataclasses import replace

from tests.support.hub import Hub, pin
from tests.support.toy_check import use_check
from voicedesk.hardware import checks
from voicedesk.hardware.checks import check_model as real_check_model
from voicedesk.install import download
from voicedesk.models.catalogue import MODELS


@contextmanager
def only_hub(monkeypatch, tmp_path):
    """The only hub in reach, with an empty store and cache, and no waiting between attempts."""
    for name in list(os.environ):
        if name.startswith("HF_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "huggingface"))
    monkeypatch.setenv("VOICEDESK_MODELS", str(tmp_path / "models"))
    monkeypatch.setattr(download, "RETRY_DELAYS_S", (0, 0))
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub


def serve_random(hub, model_id, folder, monkeypatch, **changes):
    """Pins the catalogue's entry to the files in `folder`, named as the engine's builder finds them.

    Those that the entry lists are served from its repositories and paths. `changes` are to its other fields.
    """
    model = MODELS[model_id]
    listed = {file.name: file for file in model.files}

    def serve(path):
        content = path.read_bytes()
        pinned = pin(path.name, content)
        file = listed.get(path.name, pinned)
        repository, revision = model.origin(file)
        hub.files[f"/{repository}/resolve/{revision}/{file.path}"] = content
        return replace(file, size_bytes=pinned.size_bytes, sha256=pinned.sha256, blob_id=None)

    files = tuple(serve(path) for path in sorted(folder.iterdir()) if path.is_file())
    size = sum(file.size_bytes for file in files)
    small = {"files": files, "installed_bytes": size, "memory_bytes": size, "work_bytes_per_s": 0}
    small["other_form"] = None
    monkeypatch.setitem(MODELS, model_id, replace(model, **small | changes))
    use_check(monkeypatch, check_model)
    return MODELS[model_id]


class _AcceptAnything(checks.OutputVerifier):
    def words(self, did, result, expected):
        pass

    def answer(self, reply, expected):
        pass

    def speech(self, samples, text):
        pass


def check_model(model, folder, store, backend, on_progress):
    return real_check_model(model, folder, store, backend, on_progress, _AcceptAnything)
