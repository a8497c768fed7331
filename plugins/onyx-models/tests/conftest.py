import pytest


@pytest.fixture
def local(scratch, real_model):
    scratch.installed, scratch.backend = ["onyx-models"], None

    def start(model=real_model, **settings):
        chosen = {"model": str(model), **settings}
        return scratch.open(settings={f"onyxcode.ai.{k}": v for k, v in chosen.items()})

    return start
