import pytest

from onyx_chat._project import primer
from onyx_kernel import Message, Model

HISTORY = [Message("user", "Hi"), Message("assistant", "OK")]


@pytest.fixture(autouse=True)
def _project(scratch):
    scratch.write(
        {
            "readme.MD": "\ufeff# Shop\r\n[![badge](b.svg)](b)\r\nSells things.\r\n",
            "package.json": '\ufeff{"name": "shop", "dependencies": {"react": "1"}}',
            "pyproject.toml": "[half",
            "src/zcart.py": "class Cart:\n    def total(self): ...\n    def _private(self): ...\n",
            "tests/test_cart.py": "def test_total(): ...\n",
            **{f"src/page{n}.py": f"def show_{n}(): return Cart()\n" for n in range(5)},
        }
    )


def primer_of(request):
    return next((c.text for c in request.prompt.context if c.source == "Project primer"), None)


def test_it_holds_the_layout_readme_manifests_and_symbols(scratch, sent):
    text = primer_of(sent())
    assert "src/: page0.py" in text
    assert "README:\n# Shop\nSells things.\n" in text
    assert "package.json dependencies: react" in text
    assert "src/zcart.py\n  class Cart\n    def total(self)" in text
    assert "_private" not in text
    assert "test_total" not in text
    assert scratch.run("primer").stdout == text + "\n"


def test_a_light_model_gets_a_short_one_with_the_most_used_symbols(scratch, sent):
    scratch.write({"src/a.py": "".join(f"def unused_{n}(): ...\n" for n in range(200))})
    scratch.backend.model = Model("tiny-1.5b", 32768)
    text = primer_of(sent())
    assert len(text) <= 900
    assert "class Cart" in text


def test_it_stays_the_same_within_a_conversation(scratch, sent):
    first = sent().messages[0]
    scratch.write({"lib/new.py": "def fresh(): ...", "readme.MD": "Changed."})
    assert sent(HISTORY).messages[0] == first
    assert sent(HISTORY * 2000).messages[0] == first


@pytest.mark.parametrize(
    ("change", "sign"),
    [
        ({"readme.MD": "Buys things."}, "Buys"),
        ({"lib/new.py": "def fresh(): ..."}, "fresh"),
        ({"src/zcart.py": "class Basket: ..."}, "Basket"),
    ],
)
def test_a_stale_one_is_renewed_for_a_new_conversation(scratch, sent, change, sign):
    sent()
    scratch.write(change)
    assert sign in primer_of(sent())


def test_a_small_change_waits_for_a_refresh(scratch, sent):
    sent()
    scratch.write({"src/page0.py": "def show_0(): ...\ndef extra(): ...\n"})
    assert "extra" not in primer_of(sent())
    scratch.run("primer", "--refresh")
    assert "extra" in primer_of(sent(HISTORY))


def test_a_file_that_becomes_hidden_leaves_it_at_once(scratch, sent):
    sent()
    scratch.write({".onyxnoai": "zcart.py\nreadme.md\npackage.json\n"})
    text = primer_of(sent(HISTORY))
    assert "show_1" in text
    stored = next(scratch.home.rglob("primer.json")).read_text()
    for word in ("zcart", "Cart", "Sells", "react", "package"):
        assert word not in text + stored


def test_the_store_drops_a_hidden_file_even_with_the_primer_off(scratch, sent):
    sent()
    scratch.write({".onyxnoai": "readme.md\n"})
    sent(primer=False)
    assert "Sells" not in next(scratch.home.rglob("primer.json")).read_text()


def test_a_folder_that_is_no_project_gives_no_automatic_context(scratch, sent, monkeypatch):
    scratch.write({"AGENTS.md": "Rule.", ".claude/skills/a/SKILL.md": "Skill."})
    monkeypatch.setenv("HOME", str(scratch.root))
    assert sent(wholeCodebaseMode=True).prompt.context == []
    assert "not a project" in scratch.run("primer").stderr
    assert not list(scratch.home.rglob("primer.json"))


def test_a_damaged_store_is_made_again(scratch, sent):
    before = primer_of(sent())
    next(scratch.home.rglob("primer.json")).write_text("{")
    assert primer_of(sent(HISTORY)) == before


def test_of_a_huge_project_the_shallowest_files_are_read(sent, monkeypatch):
    monkeypatch.setattr(primer, "_MOST_FILES", 4)
    text = primer_of(sent())
    assert "show_0" in text
    assert "show_1" not in text


def test_a_setting_turns_it_off(sent):
    assert primer_of(sent(primer=False)) is None
