import threading

import pytest

from onyx_kernel import BackendOffer, Model, OnyxError, Suggestion, hookimpl


class Slow:
    """A suggester that works until it is cancelled, or released."""

    kind, debounce_ms = "completion", 0

    def __init__(self):
        self.seen, self.turns, self.released = [], [], threading.Event()

    @hookimpl
    def register_suggesters(self):
        return [self]

    def observe(self, activity):
        self.seen.append(activity)

    def peek(self, buffer):
        return None

    def suggest(self, buffer, turn, *, invoked=False):
        self.turns.append(turn)
        yield Suggestion(buffer.cursor, buffer.cursor, "one")
        while not self.released.wait(0.01):
            turn.cancellation.check()
        yield Suggestion(buffer.cursor, buffer.cursor, "one\ntwo")


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 19), ("utf-16", 17), ("utf-32", 16)])
def test_the_unsaved_buffer_is_completed_at_the_right_place(serve, scratch, encoding, column):
    scratch.write({"a.py": "saved = 1\n"})
    scratch.backend.replies = ["m(xs)\n"]
    editor = serve(capabilities={"general": {"positionEncodings": [encoding]}})
    editor.open("a.py", 'unsaved = 1\r\nx = ["😀"] and su\r\n')
    [item] = editor.complete("a.py", 1, column)
    assert editor.offers["positionEncoding"] == encoding
    assert (item["insertText"], item["range"]) == ("m(xs)", editor.span(1, column, 1, column))
    assert scratch.backend.last_raw_prompt.endswith('unsaved = 1\nx = ["😀"] and su')


@pytest.mark.parametrize(("name", "line_end"), [("Neovim", "\n"), ("other", "\r\n")])
def test_a_completion_has_the_line_ends_that_its_editor_needs(serve, scratch, name, line_end):
    scratch.backend.replies = [" 1\ny = 2\n\n"]
    editor = serve(name=name)
    editor.open("a.py", "a = 1\r\nx =\r\n")
    assert editor.complete("a.py", 1, 3)[0]["insertText"] == f" 1{line_end}y = 2"


def test_a_remote_model_waits_for_a_pause_unless_it_was_asked_for(serve, scratch):
    scratch.backend.model = Model("far", 8192, remote=True)
    scratch.backend.replies = ["m(xs)\n"]
    editor = serve(settings={"onyxcode.autocomplete.debounceMs": 5000})
    editor.open("a.py", "x = s")
    waiting = editor.completing("a.py", 0, 5)
    editor.change("a.py", editor.span(0, 5, 0, 5), "u")
    assert waiting.result(60) == {"items": []}
    assert not scratch.backend.raw_prompts
    assert editor.complete("a.py", 0, 6, trigger=1)[0]["insertText"] == "m(xs)"
    editor.change("a.py", editor.span(0, 6, 0, 6), "m")
    assert editor.complete("a.py", 0, 7)[0]["insertText"] == "(xs)"
    assert len(scratch.backend.raw_prompts) == 1


def test_cancelling_a_request_stops_its_model(serve, until):
    editor = serve(slow := Slow(), installed=[])
    editor.open("a.py", "x")
    request = editor.completing("a.py", 0, 1)
    until(lambda: slow.turns)
    editor.tell("$/cancelRequest", {"id": request.id})
    with pytest.raises(editor.Failed, match="cancel"):
        request.result(60)
    until(lambda: slow.turns[0].cancellation.cancelled)


def test_a_client_that_can_gets_the_first_line_before_the_rest(serve, until):
    partial = {"experimental": {"onyx": {"partial": True}}}
    editor = serve(slow := Slow(), installed=[], capabilities=partial)
    editor.open("a.py", "x")
    request = editor.completing("a.py", 0, 1)
    assert until(lambda: editor.said("onyx/partialCompletion"))[0]["insertText"] == "one"
    slow.released.set()
    [item] = request.result(60)["items"]
    editor.change("a.py", item["range"], item["insertText"])
    editor.choose(item)
    editor.tell("onyx/didDismiss", {**editor.at("a.py", 0, 0), "kind": "completion"})
    until(lambda: len(slow.seen) == 5)
    assert [seen.kind for seen in slow.seen] == [
        "opened",
        "moved",
        "edited",
        "accepted",
        "dismissed",
    ]
    assert (slow.seen[3].suggestion.text, slow.seen[3].buffer.cursor) == ("one\ntwo", 8)


def test_typing_neither_waits_for_a_download_nor_cancels_it(serve, scratch, until):
    class Downloading:
        @hookimpl(tryfirst=True)
        def register_backends(self):
            return [BackendOffer("a-download", self.open, open_raw=self.open)]

        def open(self, turn, role="chat"):
            with turn.host.progress("Downloading") as report:
                while not arrived.wait(0.01):
                    report(1, 4)
                    turns.append(turn)
                    turn.cancellation.check()
            return backend

    arrived, turns, backend = threading.Event(), [], scratch.backend
    backend.replies, scratch.backend = ["m(xs)\n"], Downloading()
    editor = serve()
    editor.open("a.py", "x = s")
    first = editor.completing("a.py", 0, 5)
    begun = until(lambda: editor.said("$/progress"))[0]["value"]
    assert (begun["title"], begun["percentage"]) == ("Downloading", 25)
    editor.change("a.py", editor.span(0, 5, 0, 5), "u")
    assert first.result(60) == {"items": []}
    assert editor.ask("onyx/status")
    assert not turns[0].cancellation.cancelled
    arrived.set()
    assert editor.complete("a.py", 0, 6)[0]["insertText"] == "m(xs)"
    until(lambda: editor.said("$/progress")[-1]["value"]["kind"] == "end")


def test_a_failure_is_shown_once_and_not_at_every_keystroke(serve, scratch):
    scratch.backend.replies = [OnyxError("The engine stopped.")] * 2 + ["m(xs)\n"]
    editor = serve()
    editor.open("a.py", "x = su")
    assert [len(editor.complete("a.py", 0, 6)) for _ in range(3)] == [0, 0, 1]
    assert editor.messages == "The engine stopped."


@pytest.mark.parametrize("name", [".env", "../outside.py", "link.py", "private/a.py"])
def test_a_hidden_buffer_reaches_no_model_and_gets_no_action(serve, scratch, name):
    scratch.write({".env": "KEY=1", ".onyxnoai": "private\n", "public/a.py": ""})
    (scratch.root / "link.py").symlink_to(".env")
    (scratch.root / "private").symlink_to("public")
    editor = serve()
    editor.open(name, "password = su")
    assert editor.complete(name, 0, 13, trigger=1) == []
    span = editor.span(0, 0, 0, 5)
    assert editor.actions(name, span) == {}
    with pytest.raises(editor.Failed):
        editor.run("onyx.explain", {"uri": editor.uri(name), "range": span})
    assert not scratch.backend.raw_prompts
    assert not scratch.backend.requests


def test_a_rename_leads_from_site_to_site_by_request_or_by_code_action(serve):
    editor = serve()
    editor.open("a.py", 'count = 1\r\nprint("😀", count)\r\nprint(count)\r\n')
    editor.change("a.py", editor.span(0, 0, 0, 5), "total")
    edit = editor.ask("onyx/nextEdit", editor.at("a.py", 0, 5))
    assert edit == {"range": editor.span(1, 12, 1, 17), "newText": "total"}
    editor.change("a.py", edit["range"], edit["newText"])
    editor.tell("onyx/didAccept", {**editor.at("a.py", 0, 0), "kind": "nextEdit"})
    editor.choose(editor.actions("a.py", edit["range"])["next edit, line 3: total"])
    assert "count" not in editor.texts["a.py"]


def test_a_dismissed_next_edit_does_not_come_back(serve):
    editor = serve()
    editor.open("a.py", "count = 1\nprint(count)\n")
    editor.change("a.py", editor.span(0, 0, 0, 5), "total")
    assert editor.ask("onyx/nextEdit", editor.at("a.py", 0, 5))
    editor.tell("onyx/didDismiss", {**editor.at("a.py", 0, 0), "kind": "nextEdit"})
    assert editor.ask("onyx/nextEdit", editor.at("a.py", 0, 5)) is None


@pytest.mark.parametrize(
    ("partial", "expected"), [(False, "f ready:"), (True, "f ready:\n    go()")]
)
def test_a_drafted_line_waits_for_no_debounce_and_grows_where_it_can(
    serve, scratch, until, partial, expected
):
    settings = {"onyxcode.autocomplete.debounceMs": 10_000, "onyxcode.autocomplete.warmUp": True}
    scratch.backend.replies = ["f ready:\n", "    go()\n"]
    editor = serve(settings=settings, capabilities={"experimental": {"onyx": {"partial": partial}}})
    editor.open("a.py", "")
    editor.change("a.py", editor.span(0, 0, 0, 0), "i")
    assert editor.completing("a.py", 0, 1).result(9)["items"][0]["insertText"] == expected
    assert all(expected.startswith(s["insertText"]) for s in editor.said("onyx/partialCompletion"))
