import pytest


@pytest.fixture
def scratch(scratch):
    scratch.installed = ["onyx-agent", "onyx-chat", "onyx-sandbox"]
    return scratch
