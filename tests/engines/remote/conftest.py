import pytest

from tests.support.keyrings import use_keyring
from voicedesk.models.catalogue import find_model
from voicedesk.models.loading import load
from voicedesk.models.store import ModelStore


@pytest.fixture(autouse=True)
def keyring(monkeypatch):
    return use_keyring(monkeypatch)


@pytest.fixture
def remote(api):
    """Loads an engine as the program does, from the address of `api` or another."""
    return lambda role, rest="#m", url=None: load(find_model((url or api.url) + rest, role), ModelStore())
