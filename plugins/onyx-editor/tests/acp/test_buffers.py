from unittest.mock import Mock

import pytest

from onyx_editor._acp.buffers import Buffers
from onyx_kernel import OnyxError


@pytest.fixture
def editor():
    return Mock(**{"read.return_value": "unsaved\n"})


@pytest.fixture
def view(scratch, editor):
    scratch.write({"a.py": "a\n", "b.py": "b\n"})
    disk = scratch.open().workspace
    return disk.through(Buffers(editor, disk))


def test_text_that_was_typed_since_the_reading_is_not_overwritten(view, editor):
    assert view.read("a.py") == "unsaved\n"
    editor.read.return_value = "unsaved, and more\n"
    with pytest.raises(OnyxError, match="has just changed"):
        view.write("a.py", "new\n")
    editor.write.assert_not_called()


def test_a_silent_editor_is_waited_for_once_and_the_disk_does_not_stand_in(view, editor):
    editor.read.side_effect = TimeoutError
    for name in ("a.py", "b.py"):
        with pytest.raises(OnyxError, match="did not answer"):
            view.read(name)
    editor.read.assert_called_once()
