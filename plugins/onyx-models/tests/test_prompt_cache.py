"""The prompt cache, on a real model."""

import json
import shutil
from array import array

import pytest
from attrs import evolve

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


def test_a_draft_is_prefilled_for_its_question_and_never_saved(local, once):
    def prompt(onyx, system):
        return Prompt("", onyx.new_turn(), system=system, sampling=Sampling(max_tokens=1))

    with local() as onyx:
        onyx.prefill(prompt(onyx, notes("Part")))
        assert onyx.generate(prompt(onyx, notes("Part"))).read().tokens_cached > 128
        onyx.prefill(prompt(onyx, notes("Part") + notes("Job")))
    asked, longer = once(notes("Part")), once(notes("Part") + notes("Job"))
    assert asked.tokens_cached > 128
    assert longer.tokens_cached < asked.tokens_in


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


@pytest.fixture
def engine(local, tiny):
    return lambda: local(tiny(), threads=1)


def cached(onyx, session, subject):
    turn = evolve(onyx.new_turn(), session=session)
    prompt = Prompt(notes(subject) * 3, turn, sampling=Sampling(max_tokens=1))
    return onyx.generate(prompt).read().tokens_cached > 100


def test_forgetting_a_session_deletes_its_files_and_those_of_no_session(engine, saved):
    for session, subject in (("a", "Part"), ("b", "Job"), (None, "Draft")):
        with engine() as onyx:
            cached(onyx, session, subject)
    saved()[0].with_name("0123456789abcdef-01234567.kv").write_text("From an older Onyx.")
    (onyx := engine()).collect("forget_session", session="a")
    assert len(saved()) == 1
    assert cached(onyx, "b", "Job")
    assert not cached(onyx, "a", "Part")


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("then", ["closes", "is asked again", "is asked something else"])
def test_a_running_engine_neither_reuses_nor_saves_a_forgotten_session(
    engine, saved, elsewhere, then
):
    with engine() as onyx:
        cached(onyx, "a", "Part")
        (engine() if elsewhere else onyx).collect("forget_session", session="a")
        if then != "closes":
            assert not cached(onyx, "b", "Part" if then == "is asked again" else "Job")
            assert saved() == []
    assert len(saved()) == (then != "closes")


def test_a_session_that_goes_on_after_a_withdrawal_is_cached_again(engine):
    with engine() as onyx:
        cached(onyx, "a", "Part")
        onyx.collect("forget_session", session="a")
        cached(onyx, "a", "Job")
        onyx.collect("forget_session", session="another")
    assert cached(engine(), "a", "Job")


@pytest.mark.parametrize("how", ["deleted", "hidden"])
def test_a_files_text_leaves_the_cache_with_its_session_or_its_visibility(
    scratch, tiny, saved, how
):
    scratch.installed, scratch.backend = ["onyx-models", "onyx-chat"], None
    scratch.write({"plan.txt": "launch-on-friday\n" * 10})  # Long enough to be worth caching.
    options = [f"-sonyxcode.ai.model={tiny()}", "-sonyxcode.ai.threads=1"]
    ask = [*options, "-sonyxcode.chat.maxTokens=2", "ask", "--json"]
    marker = array("i", [9 + byte for byte in b"launch-on-friday"]).tobytes()
    scratch.run(*ask, "Read @plan.txt")
    assert [marker in path.read_bytes() for path in saved()] == [True]
    if how == "deleted":
        [session] = json.loads(scratch.run("sessions", "list", "--json").stdout)
        assert scratch.run("sessions", "delete", session["id"]).exit_code == 0
    else:
        scratch.write({".onyxnoai": "plan.txt\n"})
        scratch.run(*ask, "--continue", "And then?")
    assert not any(marker in path.read_bytes() for path in saved())
