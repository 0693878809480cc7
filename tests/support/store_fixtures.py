"""Fixtures for the tests of the store and of installing. Their conftest.py files import them."""

import random

import pytest

from tests.support import toy_check, toy_engine
from tests.support.installing import only_hub
from voicedesk.models.store import ModelStore


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with only_hub(monkeypatch, tmp_path) as hub:
        yield hub


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "Тест é 语音" / "models")


@pytest.fixture
def weights():
    return random.Random(0).randbytes(500_000)


@pytest.fixture
def toy(hub, weights, monkeypatch):
    """A model of one file on the local hub."""
    toy_check.use_check(monkeypatch)
    return hub.publish(toy_engine.TOY, {"in/a folder/weights.bin": weights})
