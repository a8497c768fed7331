import pytest


@pytest.fixture
def scratch(scratch):
    scratch.installed = ["onyx-chat"]
    return scratch
