import pytest

from onyx_kernel import Activity, Buffer, Model


class Editor:
    """One open file, which reports each keystroke as an editor does."""

    def __init__(self, onyx, text, path):
        self.onyx, self.text, self.path, self.cursor = onyx, text, path, 0
        (self.suggester,) = onyx.suggesters()
        self.report("opened")

    @property
    def buffer(self):
        return Buffer(self.path, self.text, self.cursor)

    def report(self, kind, suggestion=None):
        self.suggester.observe(Activity(kind, self.buffer, suggestion=suggestion))
        return self

    def after(self, text):
        self.cursor = self.text.index(text) + len(text)
        return self.report("moved")

    def replace(self, start, end, text):
        self.text, self.cursor = self.text[:start] + text + self.text[end:], start + len(text)
        return self.report("edited")

    def paste(self, text, over=0):
        return self.replace(self.cursor - over, self.cursor, text)

    def type(self, keys):
        for key in keys:
            self.paste("", over=1) if key == "\b" else self.paste(key)
        return self

    def accept(self, suggestion):
        self.replace(suggestion.start, suggestion.end, suggestion.text)
        return self.report("accepted", suggestion)

    def peek(self):
        return self.suggester.peek(self.buffer)

    def suggest(self, **options):
        return next(self.suggester.suggest(self.buffer, self.onyx.new_turn(), **options), None)


@pytest.fixture
def scratch(scratch):
    scratch.installed = ["onyx-zeta"]
    scratch.backend.model = Model("zeta-2-Q4_K_M", 8192)
    scratch.backend.replies = ["NO_EDITS\n"] * 50
    return scratch


@pytest.fixture
def edit(scratch):
    """Opens a file. All the files of one test are open in the same Onyx."""
    opened = []

    def open_file(text, path="a.py", *, plugins=(), settings=None):
        if not opened:
            opened.append(scratch.open(*plugins, settings=settings))
        return Editor(opened[0], text, path)

    return open_file
