from itertools import count
from types import SimpleNamespace

import pytest

from onyx_fim import _speed, _warmer
from onyx_kernel import Model, OnyxError

TEXT = "".join(f"value_{number} = compute({number})\n" for number in range(2000))


@pytest.fixture(autouse=True)
def _short_rests(monkeypatch):
    monkeypatch.setattr(_warmer, "_REST_SECONDS", 0.001)


def test_opening_a_file_reads_what_the_next_request_begins_with(scratch, editor):
    typing = editor(warmUp=True, writeAhead=False).open(TEXT + "x = §")
    typing.rest()
    warmed = scratch.backend.last_raw_prompt
    typing.type("1 + ")
    typing.pause()
    assert [prompt.max_tokens for prompt in scratch.backend.raw_prompts] == [0, 128]
    assert scratch.backend.last_raw_prompt == warmed + "1 + "


def test_only_the_place_where_the_cursor_comes_to_rest_is_read(scratch, editor, monkeypatch):
    monkeypatch.setattr(_warmer, "_REST_SECONDS", 60)
    typing = editor(warmUp=True).open(TEXT)
    for cursor in range(0, 30_000, 1000):
        typing.move(cursor)
    assert scratch.backend.raw_prompts == []
    monkeypatch.setattr(_warmer, "_REST_SECONDS", 0)
    typing.type("#")
    typing.rest()
    assert len(scratch.backend.raw_prompts) == 1


def test_browsing_waits_ever_longer_until_an_edit(editor, monkeypatch):
    typing, delays = editor(warmUp=True).open(TEXT), []
    typing.rest()
    typing.completer.warmer.background.schedule = lambda job, delay=0: (
        job and (delays.append(delay), job())
    )
    for cursor in range(1000, 20_000, 1000):
        typing.move(cursor)
    assert delays == sorted(delays)
    assert delays[0] < 0.01 < 5 == delays[-1]
    typing.type("#")
    typing.move(0)
    assert delays[-1] < 0.01


def test_a_small_move_reads_nothing(scratch, editor):
    typing = editor(warmUp=True).open(TEXT + "§")
    typing.rest()
    typing.move(len(TEXT) - 5)
    typing.rest()
    assert len(scratch.backend.raw_prompts) == 1


def test_a_model_on_another_machine_is_sent_nothing_ahead_of_time(scratch, editor):
    scratch.backend.model = Model("far", 8192, remote=True)
    editor(warmUp=True).open(TEXT + "§").rest()
    assert scratch.backend.raw_prompts == []


def test_a_failure_is_left_for_a_real_request_to_report(scratch, editor, monkeypatch):
    def fail(prompt):
        raise OnyxError("The engine is down.")

    monkeypatch.setattr(scratch.backend, "complete", fail)
    typing = editor(warmUp=True).open("x = §")
    typing.rest()
    assert scratch.host.notices == []
    with pytest.raises(OnyxError, match="down"):
        typing.pause()


@pytest.mark.parametrize(
    ("seconds", "setting", "size"), [(0.05, 0, 8000), (1, 0, 1000), (9, 0, 500), (0.05, 700, 700)]
)
def test_the_window_follows_the_measured_speed(
    scratch, editor, monkeypatch, seconds, setting, size
):
    clock = count(0, seconds)
    monkeypatch.setattr(_speed, "time", SimpleNamespace(perf_counter=lambda: next(clock)))
    typing = editor(windowChars=setting).open(TEXT + "x = §")
    typing.pause()
    typing.move(TEXT.index("compute(900)"))
    typing.pause()
    assert 0.75 * size <= len(scratch.backend.last_raw_prompt) <= size


def test_a_server_that_skips_the_prefill_is_not_taken_for_a_fast_one(scratch, editor):
    typing = editor(warmUp=True).open(TEXT + "x = §")
    typing.rest()
    typing.move(TEXT.index("compute(900)"))
    typing.rest()
    assert len(scratch.backend.last_raw_prompt) <= 1000
