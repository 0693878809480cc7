import pytest

from tests.support.skills import Asker


@pytest.fixture
def ask():
    return Asker()
