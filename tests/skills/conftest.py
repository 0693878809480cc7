import pytest

from benchmarks.skills import KEPT, skills_holding
from tests.support.skills import Asker
from voicedesk.skills.understanding.classifier import Classifier


@pytest.fixture
def ask():
    return Asker()


@pytest.fixture
def ask_by_meaning(encoder):
    return Asker(encoder)


@pytest.fixture
def furnished():
    """The skills beside the light profile's models, with a few things stored, and no encoder."""
    with skills_holding(KEPT, None) as skills:
        yield skills


@pytest.fixture
def understanding(furnished, encoder):
    furnished.classifier = Classifier.load(encoder)
    return furnished
