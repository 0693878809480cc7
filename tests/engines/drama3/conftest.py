import pytest

from tests.support.drama3 import write_speaker
from tests.support.drama3_runs import QUANTISED, converted


@pytest.fixture(scope="package")
def speaker_folder(tmp_path_factory):
    return converted(write_speaker(tmp_path_factory.mktemp("speaker")), QUANTISED)
