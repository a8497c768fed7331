import pytest

from onyx_kernel import Host, Terminal, printable


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b]52;c;eA==\x07", "␛]52;c;eA==␇"),
        ("safe\rrm", "safe␍rm"),
        ("\x9b2J \udce9 \u202e", "\ufffd2J \ufffd \ufffd"),
        ("a\tb\r\ncafé 日本\n", "a\tb\r\ncafé 日本\n"),
    ],
    ids=ascii,
)
def test_text_cannot_drive_the_terminal(text, shown):
    assert printable(text) == shown


def test_results_go_to_stdout_and_the_rest_to_stderr_all_made_printable(capsys):
    terminal = Terminal()
    terminal.stream(["a\x1b", "[2J"])
    terminal.show("+\x1b", "diff")
    terminal.notify("\x1b")
    with terminal.progress("Working") as report:
        report(1, 2)
    output = capsys.readouterr()
    assert output.out == "a␛[2J\n+␛\n"
    assert output.err.startswith("␛\n")


@pytest.mark.parametrize("host", [Host(), Terminal()])
def test_with_nobody_to_ask_the_answer_is_no(host):
    assert (host.confirm("Sure?"), host.choose("Which?", ["a"])) == (False, None)


@pytest.mark.parametrize(
    ("is_piped", "written"), [(False, "one\n two\n"), (True, "one two\n")], ids=["screen", "pipe"]
)
def test_a_notice_during_a_reply_erases_none_of_it(capsys, monkeypatch, is_piped, written):
    def pieces():
        yield "one"
        Terminal().notify("A notice.")
        yield " two"

    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("sys.stdout.isatty", lambda: not is_piped)
    Terminal().stream(pieces())
    assert capsys.readouterr().out == written
