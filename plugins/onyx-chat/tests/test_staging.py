import json
import stat

import pytest

from onyx_chat._apply.origin import Origin
from onyx_chat._apply.staging import stage_reply
from onyx_chat._changes.pending import PendingChanges
from onyx_kernel import OnyxError, hookimpl

ADD = "def add(a, b):\n    return a - b\n"
MUL = "def mul(a, b):\n    return a + b\n"
CALC = f"import os\n\n\n{ADD}\n\n{MUL}"
FIXED_ADD = ADD.replace("-", "+")
FIXED = CALC.replace(ADD, FIXED_ADD)
DIFF = "-    return a - b\n+    return a + b\n"
SEARCH = "<<<<<<< SEARCH\n    return a - b\n=======\n    return a + b\n>>>>>>> REPLACE\n"
NO_OP = "<<<<<<< SEARCH\nimport os\n=======\nimport os\n>>>>>>> REPLACE\n"
ABOUT_CALC = Origin(mentioned=("src/calc.py",))


def block(info, text):
    return f"```{info}\n{text}```\n"


@pytest.fixture
def stage(scratch):
    scratch.write({"src/calc.py": CALC})
    onyx = scratch.open()
    return lambda *given, **options: stage_reply(onyx, onyx.new_turn(), *given, **options)


def texts(staged):
    return {change.path: change.new for change in staged.changes}


def refusal(staged):
    assert not staged.changes
    return staged.refusals[0].reason


@pytest.mark.parametrize(
    ("before", "reply", "after"),
    [
        (b"a = 1\r\nb = 2\r\n", "a = 1\nb = 3\n", b"a = 1\r\nb = 3\r\n"),
        (b"a = 1\r\nb = 2", "a = 1\nb = 3\n", b"a = 1\r\nb = 3"),
        (b"\xef\xbb\xbfx = 1\n", "x = 2\n", b"\xef\xbb\xbfx = 2\n"),
        (b"# caf\xe9\nn = 1\n", "# caf\xe9\nn = 2\n", b"# caf\xe9\nn = 2\n"),
        ("\ufeffn = 1\r\n".encode("utf-16-le"), "n = 2\n", "\ufeffn = 2\r\n".encode("utf-16-le")),
        (b"# caf\xe9\nn = 1\n", b"# caf\xe9\nn = 2\n", b"# caf\xe9\nn = 2\n"),
        (
            b"\xef\xbb\xbfx = 1\r\ny = 1",
            "@@ -1 +1 @@\n-x = 1\n+x = 2\n",
            b"\xef\xbb\xbfx = 2\r\ny = 1",
        ),
    ],
)
def test_untouched_bytes_and_the_mode_survive_a_keep(scratch, before, reply, after):
    scratch.write({"a.py": before})
    file = scratch.root / "a.py"
    file.chmod(0o751)
    body = reply if isinstance(reply, bytes) else reply.encode()
    assert scratch.run("apply", stdin=b"```python:a.py\n" + body + b"```\n").exit_code == 0
    assert file.read_bytes() == before
    assert scratch.run("changes", "keep").exit_code == 0
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (after, 0o751)


@pytest.mark.parametrize(
    "reply",
    [
        block("python:src/calc.py", FIXED),
        block("python:src/calc.py", FIXED).replace("\n", "\r\n"),
        block("Python:./src\\calc.py", FIXED),
        block("src/calc.py", FIXED),
        block("python src/calc.py", FIXED),
        block("python:src/calc.py:4-5", FIXED_ADD),
        block('python title="src/calc.py"', FIXED),
        block("py filename=src/calc.py", FIXED),
        block("python", "# src/calc.py\n" + FIXED),
        block("python:src/calc.py", "# File: src/calc.py\n\n" + FIXED),
        "src/calc.py\n" + block("python", FIXED),
        "@src/calc.py:\n" + block("python", FIXED),
        "### 1. **`src/calc.py`** (updated):\n\n" + block("", FIXED),
        "Here is the fix for `src/calc.py`:\n" + block("python", FIXED_ADD),
        "1. Edit it:\n\n   ```python:src/calc.py\n   def add(a, b):\n       return a + b\n   ```\n",
        block("python:src/calc.py", f"# ... existing code ...\n{FIXED_ADD}# ... rest ...\n"),
        block("diff", "--- a/src/calc.py\n+++ b/src/calc.py\n@@ -9,9 +9,9 @@\n" + DIFF),
        block("python:src/calc.py", " def add(a, b):\n" + DIFF),
        block("", "src/calc.py\n" + SEARCH),
        "src/calc.py\n" + SEARCH,
        f"Change this in `src/calc.py`:\n\n{SEARCH}\nThat is all.",
        f"src/calc.py\n<source>\n{SEARCH}</source>\n",
        f'<source path="src/calc.py">\n{SEARCH}</source>\n',
        f"src/calc.py\n<source>python\n{SEARCH}</source>\n",
        f"<source>\nsrc/calc.py\n{SEARCH}</source>\n",
        f"src/calc.py\n{NO_OP}\n...\n\n{SEARCH}",
        f"src/calc.py\n{NO_OP}\nAnd then:\n\n{SEARCH}",
        "src/calc.py\n" + block("python", NO_OP) + block("python", SEARCH),
        block("python:src/calc.py", f"{NO_OP}\n...\n{SEARCH}"),
        block("", "src/calc.py\n") + block("python", SEARCH),
        block("text", "src/calc.py\n") + "\n" + block("python", FIXED),
        block("src/calc.py", SEARCH.replace("    return", "\treturn")),
        block("src/calc.py", SEARCH.replace("    return ", "")),
        block("src/calc.py", "".join(f"{n}\t{x}\n" for n, x in enumerate(FIXED.splitlines(), 1))),
        "<think>\n```py:draft.py\nx = 1\n```\n</think>\n" + block("src/calc.py", FIXED),
    ],
)
def test_each_way_of_writing_an_edit_gives_the_same_change(stage, reply):
    assert texts(stage(reply)) == {"src/calc.py": FIXED}


@pytest.mark.parametrize(
    "reply",
    [
        block("python", FIXED),
        "Fixed:\n" + block("", FIXED_ADD),
        block("python:calc.py", FIXED),
        "@calc.py:\n" + block("python", FIXED),
        "This gives the sums in data.csv:\n" + block("python", FIXED),
        block("diff", DIFF),
        f"Before:\n{block('py', ADD)}After:\n{block('py', FIXED_ADD)}```sh\npytest\n```",
    ],
)
def test_a_block_without_a_full_path_goes_to_the_mentioned_file(stage, reply):
    assert texts(stage(reply, ABOUT_CALC)) == {"src/calc.py": FIXED}


@pytest.mark.parametrize(
    "reply",
    [
        "Here is the updated file:\n" + block("", "hello\n"),
        "### Node.js\n" + block("js", "let a = 1\n"),
        "os.path\n" + block("python", "print(1)\n"),
        "src/calc.py\n" + block("bash", "python src/calc.py\n"),
        block("sh:terminal", "ls\n"),
        block("console", "$ python src/calc.py\n3\n"),
        block("4:5:src/calc.py", ADD),
        "It subtracts:\n" + block("python", ADD),
        block("python", "from src.calc import add\nimport os\nprint(add(1, 2))\n"),
        "For example:\n" + block("python", FIXED_ADD),
        "Put this in `other.py`, say:\n" + block("python", FIXED_ADD),
        block("javascript", "function add(a, b) { return a + b }\n"),
        block("markdown", "# README.md\nText\n"),
    ],
)
def test_prose_commands_quotations_and_examples_are_not_edits(stage, reply):
    staged = stage(reply, ABOUT_CALC)
    assert (staged.changes, staged.refusals) == ([], [])


def test_language_alone_needs_exactly_one_mentioned_file(scratch, stage):
    scratch.write({"twin.py": CALC})
    assert not stage(block("python", FIXED)).changes
    assert not stage(block("python", FIXED), Origin(mentioned=("src/calc.py", "twin.py"))).changes


@pytest.mark.parametrize("fence", ["```", "````"])
@pytest.mark.parametrize("inner", ["", "sh"])
@pytest.mark.parametrize("after", ["", "\nThen run:\n\n```\nls\n```\n", "Run:\n```sh\nls\n```\n"])
def test_nested_fences_give_the_whole_file(stage, fence, inner, after):
    readme = f"# Calc\n\n```{inner}\npip install calc\n```\n\nUse:\n\n```{inner}\ncalc\n```\nEnd.\n"
    reply = f"{fence}markdown:README.md\n{readme}{fence}\n{after}"
    assert texts(stage(reply)) == {"README.md": readme}


def test_a_fence_in_a_python_string_does_not_end_the_block(stage):
    code = 'PROMPT = """\n```\nx\n```\n"""\n'
    assert texts(stage(block("python:p.py", code))) == {"p.py": code}


@pytest.mark.parametrize(
    "path", ["../x.py", "/etc/x", ".git/hooks/pre-commit", ".env", "~/x.py", "path/to/x.py"]
)
def test_an_invented_or_hidden_path_is_refused_by_policy(scratch, path):
    result = scratch.run("apply", stdin=block(f"python:{path}", "x = 1\n"))
    assert result.exit_code == 3
    assert f"Not staged: {path}" in result.stderr
    assert scratch.run("changes", "list", "--json").stdout == "[]\n"


def test_good_blocks_are_staged_beside_a_refused_one(scratch):
    reply = block("python:../x.py", "x = 1\n") + block("python:new/x.py", "x = 1\n")
    assert scratch.run("apply", stdin=reply).exit_code == 1
    listed = json.loads(scratch.run("changes", "list", "--json").stdout)
    assert listed == [{"path": "new/x.py", "status": "added"}]


@pytest.mark.parametrize("reply", ["", "No code.", block("python", "x = 1\n")])
def test_apply_says_when_it_finds_no_edit(scratch, reply):
    result = scratch.run("apply", stdin=reply)
    assert (result.exit_code, "```language:path" in result.stderr) == (1, True)


@pytest.mark.parametrize("cut_off", [True, False])
def test_a_reply_that_ends_inside_a_block_stages_nothing(scratch, stage, cut_off):
    reply = block("python:a.py", "x = 1\n") + "```python:src/calc.py\nimport os\n"
    assert "cut off" in refusal(stage(reply, Origin(cut_off=cut_off)))
    assert "cut off" in scratch.host.notices[-1]


@pytest.mark.parametrize("origin", [Origin(cut_off=True), Origin(partly_seen=("src/calc.py",))])
def test_a_partial_sight_or_reply_merges_but_never_replaces(stage, origin):
    assert "whole" in refusal(stage(block("src/calc.py", FIXED), origin, force=True))
    assert texts(stage(block("src/calc.py", FIXED_ADD), origin)) == {"src/calc.py": FIXED}


@pytest.mark.parametrize(
    ("info", "text", "reason"),
    [
        ("python:new.py", "x = 1\n# ... existing code ...\n", "placeholder"),
        ("diff:src/calc.py", "-    return a - b\n+    # ... rest of it ...\n", "placeholder"),
        ("diff:src/calc.py", "-    return 0\n+    return 1\n", "not in the file"),
        ("diff:src/calc.py", "+import re\n", "more than one place"),
        ("diff:src/calc.py", "-import os\nprose\n", "well-formed"),
        ("python:src/calc.py", "<<<<<<< SEARCH\nimport os\n=======\n", "incomplete"),
        ("diff", "--- a/src/calc.py\n+++ b/src/sums.py\n", "renames"),
        ("delete:absent.py", "", "no such file"),
        ("python:src/calc.py/x.py", "x = 1\n", "folder"),
        ("python:new.py", "x = '\ud800'\n", "Unicode"),
    ],
)
def test_a_block_that_cannot_be_applied_exactly_is_refused(stage, info, text, reason):
    assert reason in refusal(stage(block(info, text)))


def test_a_diff_is_content_only_for_a_patch_file(stage):
    patch = "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n"
    assert texts(stage(block("diff:fix.patch", patch))) == {"fix.patch": patch}


def test_a_diff_tells_equal_places_apart_by_line_number(scratch, stage):
    scratch.write({"a.txt": "x\ny\nx\n"})
    diff = "--- a/a.txt\n+++ b/a.txt\n@@ -3 +3 @@\n-x\n+z\n"
    diff += "--- /dev/null\n+++ b/b.txt\n@@ -0,0 +1 @@\n+b\n"
    assert texts(stage(block("diff", diff))) == {"a.txt": "x\ny\nz\n", "b.txt": "b\n"}


@pytest.mark.parametrize(
    "reply",
    [
        block("delete:src/calc.py", ""),
        block("delete", "src/calc.py\n"),
        block("diff", "--- a/src/calc.py\n+++ /dev/null\n"),
    ],
)
def test_a_reply_can_propose_a_deletion(stage, reply):
    assert [(c.path, c.status) for c in stage(reply).changes] == [("src/calc.py", "deleted")]


def test_deleting_a_link_never_deletes_its_target(scratch, stage):
    (scratch.root / "link.py").symlink_to("src/calc.py")
    assert "link" in refusal(stage(block("delete:link.py", "")))


def test_several_blocks_for_one_file_combine(stage):
    product = MUL.replace("+", "*")
    reply = "".join(block(p, t) for p in ("src/calc.py", "new.py") for t in (FIXED_ADD, product))
    assert texts(stage(reply)) == {
        "src/calc.py": FIXED.replace(MUL, product),
        "new.py": f"{FIXED_ADD}\n\n{product}",
    }


def test_one_block_never_wipes_out_another(stage):
    reply = block("a.css", "a { top: 0 }\n") + block("a.css", "b { top: 1 }\n")
    assert "contradict" in refusal(stage(reply))
    assert texts(stage(reply, only=2)) == {"a.css": "b { top: 1 }\n"}
    with pytest.raises(OnyxError, match="has 2"):
        stage(reply, only=3)


def test_a_second_reply_builds_on_the_pending_first(stage):
    stage(block("src/calc.py", FIXED_ADD))
    staged = stage(block("src/calc.py", MUL.replace("+", "*")))
    assert texts(staged) == {"src/calc.py": FIXED.replace(MUL, MUL.replace("+", "*"))}


def pair(old, new):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


CONFLICT = "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> topic\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (f"a\n{CONFLICT}b\n", CONFLICT, "x = 2\n", "a\nx = 2\nb\n"),
        (f"a\n{CONFLICT}b\n", CONFLICT.replace("topic", "typo"), "x = 2\n", None),
        ("Title\n=====\nold\n", "Title\n=====\nold\n", "Name\n====\nnew\n", "Name\n====\nnew\n"),
        (
            "Heading\n=======\nold\n",
            "Heading\n=======\nold\n",
            "Heading\n=======\nnew\n",
            "Heading\n=======\nnew\n",
        ),
        ("Heading\n========\nold\n", "Heading\n=======\nold\n", "New\n", None),
        ("a\nold\n", "old\n", "Heading\n=======\n", "a\nHeading\n=======\n"),
        ("Heading\n=======\nb\n", "Heading\n", "Another\n", "Another\n=======\nb\n"),
        (
            "Run:\n```\nmake\n```\n",
            "```\nmake\n```\n",
            "```\njust\n```\n",
            "Run:\n```\njust\n```\n",
        ),
        ("max = 10\n", "x = 1\n", "x = 2\n", None),
    ],
)
def test_a_pair_is_applied_rightly_or_refused(scratch, stage, before, old, new, after):
    scratch.write({"a.rst": before})
    staged = stage(block("a.rst", pair(old, new)), force=True)
    assert (texts(staged), bool(staged.note)) == ({"a.rst": after} if after else {}, not after)


@pytest.mark.parametrize(
    ("reply", "path"),
    [
        ("todo.txt\n" + block("python", "milk\n"), "todo.txt"),
        (block("python", "# todo.txt\nmilk\n"), "todo.txt"),
        (block("python:todo.txt", "milk\n"), "todo.txt"),
        ("`app/(shop)/page.tsx`\n" + block("tsx", "milk\n"), "app/(shop)/page.tsx"),
        (block("tsx", "// app/(a)/[...id]/$x.tsx\nmilk\n"), "app/(a)/[...id]/$x.tsx"),
    ],
)
def test_an_unusual_name_or_label_is_still_staged(stage, reply, path):
    assert texts(stage(reply)) == {path: "milk\n"}


@pytest.mark.parametrize(
    "reply",
    [
        "app.json\n" + block("python", "x = 1\n"),
        "src/calc.py\n" + block("ruby", "x = 1\n"),
        "Create a file called `util.py` with this:\n" + block("python", "x = 1\n"),
        "`my notes.md`\n" + block("markdown", "Text\n"),
        pair("nothing like it\n", "x\n"),
    ],
)
def test_user_and_model_hear_of_a_block_whose_file_is_in_doubt(scratch, stage, reply):
    staged = stage(reply)
    assert "was not applied" in staged.note
    assert "Not staged" in scratch.host.notices[-1]


TWO = "function a() {\n  return 1;\n}\n\nfunction b() {\n  return 2;\n}\n"


@pytest.mark.parametrize(
    ("text", "is_refused"),
    [
        (TWO.replace("return 1;", "// \u5176\u4f59\u4ee3\u7801\u4fdd\u6301\u4e0d\u53d8"), True),
        (TWO.replace("return 1;", "/*\n   * bleibt so\n   */"), True),
        (TWO.replace("{\n  return 1;\n}", "{ /* inchang\xe9 */ }"), True),
        (TWO.replace("a() {\n  return 1;", "a(x) {\n  // sin cambios"), True),
        ("function a() {\n  // som tidigare\n}\n", True),
        (pair("  return 1;\n", "  // ennallaan\n"), True),
        (TWO.replace("return 1;", "// return 1;"), False),
        (TWO.replace("return 1;", "// uno\n  return 3;"), False),
        (TWO.replace("  return 1;\n", ""), False),
        (f"{TWO}\nfunction c() {{\n  // pendiente\n}}\n", False),
    ],
)
def test_a_body_may_not_shrink_to_a_new_comment(scratch, stage, text, is_refused):
    scratch.write({"a.js": TWO})
    staged = stage(block("a.js", text))
    assert (bool(staged.refusals), bool(staged.changes)) == (is_refused, not is_refused)


@pytest.mark.parametrize(
    "body",
    [
        '    """Doc.\n\n    More.\n    """\n    # wie vorher\n',
        "    #resto igual\n    pass\n",
        "    zero()\n    # et la suite\n",
    ],
)
def test_a_comment_in_any_words_may_not_stand_for_the_rest_of_a_function(scratch, stage, body):
    doc = body.partition("    #")[0] if "Doc" in body else ""
    code = "".join(f"    step({n})\n" for n in range(2 if doc else 4))
    scratch.write({"a.py": f"def f():\n{doc}{code}\n\n{ADD}"})
    assert "left out" in refusal(stage(block("a.py", f"def f():\n{body}\n\n{ADD}")))


MAKEFILE = "SRC = a.c \\\n    b.c\n\nall:\n\tcc $(SRC)\n"


@pytest.mark.parametrize(
    ("path", "before", "text", "after"),
    [
        ("Makefile", MAKEFILE, f"{MAKEFILE}\nclean:\n    rm a\n", f"{MAKEFILE}\nclean:\n\trm a\n"),
        (
            "Makefile",
            MAKEFILE,
            pair("all:\n", "all:\n  ls\n"),
            MAKEFILE.replace(":\n", ":\n\tls\n"),
        ),
        ("new.mk", "", MAKEFILE.replace("\t", "    "), MAKEFILE),
        ("a.py", "if a:\n\tb()\n", pair("if a:\n", "if a:\n    c()\n"), "if a:\n\tc()\n\tb()\n"),
        ("a.py", "if a:\n\tb()\n", "if a:\n    b()\n", "if a:\n    b()\n"),
    ],
)
def test_new_lines_get_tabs_where_the_file_needs_them(scratch, stage, path, before, text, after):
    scratch.write({path: before})
    assert texts(stage(block(f"text:{path}", text))) == {path: after}


@pytest.mark.parametrize(
    ("original", "restored"),
    [
        ('KEY = "abc"\n', True),
        ('KEY = "abc"\nKEY = "def"\n', False),
        ('TOKEN = "abc"\n', False),
        ('KEY = "-----BEGIN KEY-----"\n', False),
    ],
)
def test_a_redaction_marker_never_overwrites_a_value(scratch, stage, original, restored):
    scratch.write({"a.py": f"n = 1\n{original}"})
    staged = stage(block("a.py", 'n = 2\nKEY = "<REDACTED:api-key>"\n'))
    assert texts(staged) == ({"a.py": f"n = 2\n{original}"} if restored else {})
    assert restored or "<REDACTED:api-key>" in refusal(staged)


def numbered(count, changed=0):
    return "".join(f"v{n} = {n < changed}\n" for n in range(count))


@pytest.mark.parametrize(
    ("old", "new", "trigger"),
    [
        ("x" * 99 + "\n", "x" * 28 + "\n", "shrink"),
        ("x" * 99 + "\n", "x" * 29 + "\n", None),
        (numbered(50), numbered(50, 50), "large_rewrite"),
        (numbered(50), numbered(50, 49), None),
        (numbered(49), numbered(200), None),
        (numbered(90).replace("\n", "\r\n"), numbered(90, 1), None),
    ],
    ids=range(6),
)
def test_a_destructive_edit_is_asked_about_and_no_answer_means_no(scratch, old, new, trigger):
    events = []

    class Listener:
        @hookimpl
        def on_event(self, event):
            events.append((event.kind, event.name))

    scratch.write({"a.txt": old})
    onyx = scratch.open(Listener())
    stage_reply(onyx, onyx.new_turn(), block("a.txt", new))
    assert bool(onyx.get(PendingChanges).list()) is (trigger is None)
    assert (("chat_destructive_guard", trigger) in events) is (trigger is not None)
    scratch.host.answers = [True]
    assert stage_reply(onyx, onyx.new_turn(), block("a.txt", new)).refusals == []


def test_force_passes_the_destructive_guard(scratch):
    scratch.write({"a.py": CALC})
    refused = scratch.run("apply", stdin=block("a.py", "x = 1\n"))
    assert (refused.exit_code, "onyx apply --force" in refused.stderr) == (3, True)
    assert scratch.run("apply", "--force", stdin=block("a.py", "x = 1\n")).exit_code == 0


@pytest.mark.parametrize("path", [".onyxnoai", ".onyx/permissions.json", ".VSCode/tasks.json"])
def test_a_protected_file_is_flagged(scratch, stage, path):
    assert stage(block(f"text:{path}", "{}\n")).changes
    assert "protected" in scratch.host.notices[0]


def test_a_light_models_whole_file_is_flagged_for_review(scratch, stage):
    stage(block("src/calc.py", FIXED), Origin(light=True))
    assert "small model" in scratch.host.notices[0]


def test_too_many_blocks_are_refused(stage):
    assert "over 200" in refusal(stage(block("a.py", "x = 1\n") * 201))


def test_a_file_whose_name_starts_with_an_at_sign_keeps_it(scratch, stage):
    scratch.write({"@types/a.py": "x = 1\n"})
    assert texts(stage(block("python:@types/a.py", "x = 2\n"))) == {"@types/a.py": "x = 2\n"}


SHAPES = {
    "geo.py": f"{ADD}\n\n{MUL}\n\ndef show():\n    print(add(1, 2), mul(3, 4))\n",
    "geo.js": "function add(a, b) {\n  return a + b;\n}\n\nfunction mul(a, b) {\n  return a * b;\n"
    "}\n\nfunction show() {\n  console.log(add(1, 2), mul(3, 4));\n}\n",
}


@pytest.mark.parametrize("path", SHAPES)
@pytest.mark.parametrize("name", ["add", "mul", "show"])
def test_a_whole_file_may_rename_a_function(scratch, stage, path, name):
    scratch.write({path: SHAPES[path]})
    renamed = SHAPES[path].replace(name, "other")
    assert texts(stage(block(path, renamed))) == {path: renamed}


def test_a_new_function_of_the_same_length_does_not_replace_one_that_was_left_out(scratch, stage):
    scratch.write({"geo.py": f"{ADD}\n\n{MUL}"})
    staged = stage(block("geo.py", f"{ADD}\n\ndef half(a):\n    return a / 2\n"))
    assert MUL in texts(staged)["geo.py"]
