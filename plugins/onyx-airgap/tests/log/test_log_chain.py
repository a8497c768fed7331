import hashlib
from datetime import UTC, datetime

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from onyx_airgap._log.chain import Chain
from onyx_airgap._log.entry import Line, parse, sealed
from onyx_airgap._log.settings import RETENTION_DAYS

FORMAT_1 = (
    b'{"kind":"chat","ts":"2026-05-09T14:32:11.482Z","workspace":"acme","net":false,"v":1,"seq":1,'
    b'"prev":"' + b"0" * 64 + b'",'
    b'"hash":"903643f49b1d2cb89693735c54ba34fc9ab08123dce1d942e46cbafcac50808a"}\n'
)


def resealed(line):
    body = line.rpartition(b',"hash":"')[0]
    return body + b',"hash":"%s"}\n' % hashlib.sha256(body).hexdigest().encode()


def edited(line):
    return line.replace(b'"net":false', b'"net":true')


def head(log):
    return log.run("verify").stdout.rpartition("Head: ")[2].strip()


def intact(log):
    result = log.run("verify")
    assert result.exit_code == 0, result.stdout
    return result.stdout


def broken(log, *arguments):
    result = log.run("verify", *arguments)
    assert result.exit_code == 1, result.stdout
    return result.stdout


def test_a_log_in_the_first_format_verifies_and_grows(log):
    log.folder.mkdir(parents=True)
    log.month().write_bytes(FORMAT_1)
    log.emit()
    assert "intact: 2 entries" in intact(log)


def test_a_line_from_a_later_format_is_checked_and_built_on(log):
    log.emit(times=2)
    log.rewrite(lambda a: [a[0], resealed(a[1].replace(b'"v":1', b'"v":2,"new":[1]'))])
    log.emit()
    assert "2026-05.jsonl:2: a newer Onyx" in intact(log)


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda a: [edited(a[0]), *a[1:]], ":1: this line was edited"),
        (lambda a: [*a[:2], edited(a[2]), *a[3:]], ":3: this line was edited"),
        (lambda a: [*a[:4], edited(a[4])], ":5: this line was edited"),
        (lambda a: [*a[:2], resealed(edited(a[2])), *a[3:]], ":4: this entry does not follow"),
        (lambda a: a[1:], ":1: 1 entry is missing"),
        (lambda a: [a[0], *a[3:]], ":2: 2 entries are missing"),
        (lambda a: [*a[:2], a[1], *a[2:]], ":3: this entry is out of order"),
        (lambda a: [a[0], a[2], a[1], *a[3:]], ":3: this entry is out of order"),
        (lambda a: [a[0], b"hello\n", *a[1:]], ":2: this is not a log entry"),
        (lambda a: [a[0], b"[" * 100_000 + b"\n", *a[1:]], ":2: this is not a log entry"),
        (lambda a: [*a, b"\xff\xfe\n"], ":6: this is not a log entry"),
        (lambda a: [a[0], a[1][:50] + b"\n", *a[2:]], ":2: this line was cut short"),
        (lambda a: [a[0], a[1][:50] + b"\n", *a[1:]], ":2: this line was cut short"),
    ],
)
def test_tampering_is_named_by_file_and_line_even_after_more_appends(log, change, finding):
    log.emit(times=5)
    log.rewrite(change)
    assert f"2026-05.jsonl{finding}" in broken(log)
    log.emit()
    assert f"2026-05.jsonl{finding}" in broken(log)


@given(st.data())
def test_any_changed_byte_breaks_the_chain_or_loses_its_head(data):
    lines, previous = [], None
    for _ in range(3):
        lines.append(
            sealed({"kind": "chat", "net": False}, datetime(2026, 1, 1, tzinfo=UTC), previous)
        )
        previous = parse(lines[-1])
    original = b"\n".join(lines)
    at = data.draw(st.integers(0, len(original) - 1))
    changed = original[:at] + data.draw(st.binary(max_size=2)) + original[at + 1 :]
    assume(changed.split() != lines)
    chain = Chain(previous["hash"])
    for number, text in enumerate(changed.split(b"\n"), 1):
        chain.add(Line("log", number, text, parse(text)))
    chain.finish()
    assert chain.breaks.total


@pytest.mark.parametrize(
    ("removed", "next_month"), [("2026-03", "2026-04"), ("2026-04", "2026-05")]
)
def test_a_removed_month_is_found(log, removed, next_month):
    for month in (3, 4, 5):
        log.emit(at=f"2026-0{month}-01", times=2)
    intact(log)
    log.month(removed).unlink()
    assert f"{next_month}.jsonl:1: 2 entries are missing" in broken(log)


def test_retention_is_no_break_and_excuses_only_what_it_deleted(log):
    log.onyx.settings.save(RETENTION_DAYS.key, 40)
    for month in range(1, 10):
        log.emit(at=f"2026-0{month}-15")
        intact(log)
    assert log.months() == ["2026-08", "2026-09"]
    assert "retention deleted" in intact(log)
    log.month("2026-08").unlink()
    assert "retention did not do it" in broken(log)


def test_the_chain_outlives_an_absence_longer_than_retention(log):
    log.emit(at="2020-01-01", times=3)
    log.emit(at="2026-05-01")
    assert log.months() == ["2026-05"]
    assert "retention deleted 3 older entries" in intact(log)


def test_a_clock_that_goes_back_is_noted_and_breaks_nothing(log):
    for day in ("2026-04-30", "2026-05-01", "2026-04-29", "1970-01-01", "2026-05-02"):
        log.emit(at=day)
    assert "2026-05.jsonl:2: the clock went back" in intact(log)
    assert len(log.entries("--until", "2026-04")) == 3


@pytest.mark.parametrize("tear", [b"{", b'{"kind":"chat","ts":"2026', b"\0" * 20_000], ids=len)
@pytest.mark.parametrize("later", ["2026-05-10", "2026-06-01"])
def test_a_torn_last_line_loses_nothing_else(log, tear, later):
    log.emit(times=2)
    log.rewrite(lambda lines: [*lines, tear])
    assert "2026-05.jsonl:3: a write was cut off" in intact(log)
    log.emit(at=later, times=2)
    assert "2026-05.jsonl:3: a write was cut off" in intact(log)
    assert [entry["seq"] for entry in log.entries()] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "resave",
    [
        lambda a: [line.replace(b"\n", b"\r\n") for line in a],
        lambda a: [b"\xef\xbb\xbf", *a],
        lambda a: [b"\n", *(line + b" \n" for line in a)],
        lambda a: [*a[:-1], a[-1].rstrip()],
    ],
)
def test_a_file_saved_again_by_an_editor_still_verifies_and_grows(log, resave):
    log.emit(times=2)
    before = intact(log)
    log.rewrite(resave)
    assert intact(log) == before
    log.emit()
    assert "intact: 3 entries" in intact(log)


@pytest.mark.parametrize(
    "change", [lambda a: a[:2], lambda a: [*a[:2], resealed(edited(a[2]))], lambda a: []]
)
def test_only_a_kept_head_shows_that_the_end_was_cut_or_rewritten(log, change):
    log.emit(times=3)
    kept = head(log)
    log.emit()
    assert log.run("verify", "--head", kept[:16].upper()).exit_code == 0
    log.rewrite(change)
    intact(log)
    assert f"No entry has the hash {kept}" in broken(log, "--head", kept)


def test_a_head_too_short_to_prove_anything_is_wrong_usage(log):
    assert log.run("verify", "--head", "").exit_code == 2


def test_verifying_an_empty_log_creates_nothing(log):
    assert intact(log) == "The log is empty.\n"
    assert not log.folder.exists()


def test_a_flood_of_faults_is_counted_and_cut_short(log):
    log.emit()
    log.rewrite(lambda lines: [b"junk\n"] * 500)
    assert broken(log).endswith("and 480 more.\n")
