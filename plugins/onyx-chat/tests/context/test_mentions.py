import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_chat._project import mentions
from onyx_chat._project.mentions import MAX_MENTIONS, completions, find_mentions, mentioned
from onyx_kernel import Context, Model, OnyxError, Refused, hookimpl

FILES = {"a.py", "b.py", "src/c.ts", "my notes.md", "my", "app/(shop)/[id].tsx", "é.txt", "x@2.css"}


def found(text, files=FILES):
    return [m.path for m in find_mentions(text, files.__contains__) if m.exists]


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("Compare @a.py and @src/c.ts", ["a.py", "src/c.ts"]),
        ("What is in @a.py?", ["a.py"]),
        ("(see @a.py), then @b.py...", ["a.py", "b.py"]),
        ("@a.py,@b.py", ["a.py", "b.py"]),
        ("@a.py's author, at @b.py:12", ["a.py", "b.py"]),
        ("Read @my notes.md, please", ["my notes.md"]),
        ('Read @"my notes.md" now', ["my notes.md"]),
        (r"Read @my\ notes.md", ["my notes.md"]),
        (r"Read @src\c.ts", ["src/c.ts"]),
        ("`@a.py`\r\n@b.py\r\n", ["a.py", "b.py"]),
        ("@app/(shop)/[id].tsx. @é.txt! @x@2.css", ["app/(shop)/[id].tsx", "é.txt", "x@2.css"]),
        ("mail me@a.py about @property and @", []),
    ],
)
def test_mentions_are_found_as_people_type_them(text, paths):
    assert found(text) == paths


@given(
    st.from_regex(r"[a-z]{1,5}( [a-z]{1,5}){0,3}\.py", fullmatch=True),
    st.text(".,;:!?)", max_size=3),
    st.text(st.characters(exclude_characters="@")),
)
def test_a_file_is_found_whatever_follows_it(name, punctuation, rest):
    assert found(f"See @{name}{punctuation} {rest}", {name}) == [name]


def test_a_flood_of_mentions_is_refused():
    with pytest.raises(OnyxError, match="at most"):
        found("@x " * (MAX_MENTIONS + 1))


LINES = "".join(f"line_{n} = {n}\r\n" for n in range(1, 3001))
CART = "import os\n\n\nclass Cart:\n    def total(self):\n        return 7\n\n\ndef other(): ...\n"
PNG = b"\x89PNG\r\n\x1a\n\0"


@pytest.fixture
def attached(scratch):
    def run(question, *plugins):
        onyx = scratch.open(*plugins)
        return mentioned(onyx, onyx.new_turn(), question)

    return run


@pytest.mark.parametrize(
    "typed",
    ["a b.py:10-12", "a b.py:12-10?", "a b.py#L10-L12", '"a b.py":10-12', '"a b.py:10-12"'],
)
def test_a_range_attaches_those_lines_alone(scratch, attached, typed):
    scratch.write({"a b.py": LINES})
    [context] = attached(f"Explain @{typed} please")
    assert context.text == "line_10 = 10\nline_11 = 11\nline_12 = 12"
    assert [(e.path, e.lines, e.whole) for e in context.excerpts] == [("a b.py", (10, 12), False)]


def test_a_range_may_run_past_the_end_but_not_start_there(scratch, attached):
    scratch.write({"a.py": "a\nb\n"})
    assert [context.text for context in attached("@a.py:2-99 and @a.py:1-1")] == ["b", "a"]
    with pytest.raises(OnyxError, match="has lines 1-2"):
        attached("@a.py:3-4")


def test_a_range_inside_a_private_key_shows_none_of_it(scratch, attached):
    rows = "TWFkZVVwS2V5Um93TWFkZVVwS2V5Um93\n" * 3
    scratch.write({"k.txt": f"-----BEGIN PRIVATE KEY-----\n{rows}-----END PRIVATE KEY-----\n"})
    assert "TWFk" not in attached("@k.txt:2-3")[0].text


def test_a_folder_attaches_its_names_and_the_files_that_fit(scratch, attached):
    scratch.write({"src/a.py": "a = 1", "src/deep/b.py": "b = 2", "src/big.py": LINES, "c.py": "c"})
    scratch.write({"src/.env": "X", "src/logo.png": PNG})
    listing, *files = attached("What is in @src/?")
    assert listing.text.split() == ["src/a.py", "src/big.py", "src/logo.png", "src/deep/b.py"]
    assert [file.text for file in files] == ["a = 1", "b = 2"]
    assert "Left out: src/big.py" in scratch.host.notices[0]


@pytest.mark.parametrize("typed", ["private/", "private/a.py:1-1", "private/a.png"])
def test_what_is_hidden_cannot_be_mentioned(scratch, attached, typed):
    scratch.write({".onyxnoai": "private/", "private/a.py": CART, "private/a.png": PNG})
    assert attached("@Cart") == []
    with pytest.raises(Refused, match="hidden"):
        attached(f"@{typed}")


@pytest.mark.parametrize(
    ("name", "lines"), [("Cart", (4, 6)), ("Cart.total", (5, 6)), ("other", (9, 9))]
)
def test_a_symbol_attaches_its_definition(scratch, attached, name, lines):
    scratch.write({"shop/cart.py": CART})
    [context] = attached(f"What does @{name}, roughly, do?")
    assert [(excerpt.path, excerpt.lines) for excerpt in context.excerpts] == [
        ("shop/cart.py", lines)
    ]


def test_a_decorator_or_a_stray_sign_attaches_nothing(scratch, attached):
    scratch.write({"cart.py": CART})
    assert attached("Ask @bob. Or @. Why\n```python\n@other\n@app.route\ndef f(): ...\n```") == []
    assert scratch.host.notices == []
    assert attached("Where is @Basket?") == []
    assert "@Basket is not" in scratch.host.notices[0]


def test_a_symbol_is_not_denied_when_time_ran_out(scratch, attached, monkeypatch):
    monkeypatch.setattr(mentions, "_SECONDS_TO_FIND", 0)
    scratch.write({"cart.py": CART})
    assert attached("Where is @Cart?") == []
    assert "@Cart was not found in time" in scratch.host.notices[0]


def test_an_image_goes_only_to_a_model_that_takes_one(scratch, attached):
    scratch.write({"shot.PNG": PNG, "fake.png": "text"})
    with pytest.raises(OnyxError, match="takes no images"):
        attached("@shot.PNG")
    scratch.backend.model = Model("seeing", 8192, takes_images=True)
    assert attached("@shot.PNG")[0].image.startswith("data:image/png;base64,iVBOR")
    with pytest.raises(OnyxError, match="not a PNG"):
        attached("@fake.png")


class Issues:
    @hookimpl
    def resolve_mention(self, name):
        return Context("Issue 12", "It crashes.") if name == "issue:12" else None

    @hookimpl
    def complete_mention(self, typed):
        return ["issue:12"] * "issue:12".startswith(typed)


def test_a_plugin_can_resolve_mentions_of_its_own(attached):
    [context] = attached("Fix @issue:12.", Issues())
    assert (context.text, context.priority) == ("It crashes.", 100)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("s", ["shop/"]),
        ("shop/", ["shop/cart.py", '"shop/my notes.md"']),
        ("Ca", ["shop/cart.py", "Cart"]),
        ("Cart.t", ["Cart.total"]),
        ("iss", ["issue:12"]),
        ("secrets/", []),
        ("../", []),
    ],
)
def test_a_mention_is_completed(scratch, monkeypatch, typed, offered):
    monkeypatch.setattr(mentions, "_SECONDS_TO_COMPLETE", 60)  # However busy the machine is.
    scratch.write({"shop/cart.py": CART, "shop/my notes.md": "", "shop/.env": "", "secrets/a": ""})
    onyx = scratch.open(Issues())
    assert completions(onyx, onyx.new_turn(), typed) == offered
