"""Loading an installed model's engine."""

import importlib
from pathlib import Path
from typing import Any

from voicedesk.errors import VoicedeskError
from voicedesk.models.catalogue import Model
from voicedesk.models.store import ModelStore
from voicedesk.runtime.backends import CPU, Backend, BackendError


def load(model: Model, store: ModelStore, backend: Backend = CPU, folder: Path | None = None) -> Any:
    """Returns the loaded engine, which implements its role's protocol.

    Installed helper models are loaded too, and passed to the engine by role. `folder` overrides the store's.
    """
    helpers = {
        helper.role: load(helper, store) for helper in model.engine_helpers if store.is_installed(helper)
    }
    engine = importlib.import_module(model.engine)
    try:
        return engine.load(folder or store.folder(model), model.options, backend, **helpers)
    except BackendError:
        raise
    except (VoicedeskError, OSError, ValueError, LookupError) as error:
        # A folder that was only just built would come out the same again.
        advice = (
            ""
            if folder or model.is_remote
            else f" `voicedesk models install {model.id}` checks and repairs it."
        )
        raise VoicedeskError(f"Cannot load {model.name}: {str(error).rstrip('.')}.{advice}") from error
