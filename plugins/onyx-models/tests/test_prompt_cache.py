"""The prompt cache, on a real model."""

import shutil

import pytest

from onyx_kernel import Prompt, Sampling


def notes(subject):
    return "".join(f"{subject} {n} is ready. " for n in range(30))


@pytest.fixture
def once(local):
    """One question to an engine that is started for it, and closed after it."""

    def ask(system, **settings):
        with local(**settings) as onyx:
            sampling = Sampling(max_tokens=6, temperature=0)
            prompt = Prompt("Is it ready?", onyx.new_turn(), system=system, sampling=sampling)
            return onyx.generate(prompt).read()

    return ask


@pytest.fixture
def saved(scratch):
    return lambda: list((scratch.home / "prompt-cache").glob("*"))


def test_a_later_engine_reads_only_what_is_new_and_says_the_same(once, saved):
    cold, warm = once(notes("Part")), once(notes("Part"))
    assert (cold.tokens_cached, warm.tokens_cached) == (0, warm.tokens_in - 1)
    assert warm.text == cold.text
    assert [path.stat().st_mode & 0o777 for path in saved()] == [0o600]


def test_a_longer_prompt_takes_the_place_of_its_start(once, saved):
    once(notes("Part"))
    assert once(notes("Part") + notes("Job")).tokens_cached > 128
    assert len(saved()) == 1


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: data[:-4096] + bytes(4096)],
    ids=["truncated", "zeroed tail"],
)
def test_a_damaged_file_is_discarded(once, saved, damage):
    cold = once(notes("Part"))
    saved()[0].write_bytes(damage(saved()[0].read_bytes()))
    again = once(notes("Part"))
    assert (again.tokens_cached, again.text) == (0, cold.text)
    assert once(notes("Part")).tokens_cached > 0


def test_another_model_file_does_not_use_it(once, real_model, tmp_path):
    once(notes("Part"))
    other = shutil.copy(real_model, tmp_path / "other.gguf")
    assert once(notes("Part"), model=other).tokens_cached == 0
    other.unlink()


def test_the_oldest_goes_past_the_limit_and_zero_keeps_none(once, saved):
    for subject in ("Part", "Job"):
        once(notes(subject), promptCacheMB=8)
    assert len(saved()) == 1
    assert once(notes("Job"), promptCacheMB=8).tokens_cached > 0
    assert once(notes("Job"), promptCacheMB=0).tokens_cached == 0
    assert saved() == []
