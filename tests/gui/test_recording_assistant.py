"""The fake that most of the window's tests rely on."""

import pytest

from tests.support.window import RecordingAssistant


def test_it_records_real_methods_and_refuses_any_other_name():
    assistant = RecordingAssistant(print)
    assistant.press()
    assistant.models.unload()
    for fake, name in [(assistant, "no_such_method"), (assistant.models, "press"), (assistant, "dictation")]:
        with pytest.raises(AttributeError, match=name):
            getattr(fake, name)
    assert assistant.calls == ["press", "unload"]
