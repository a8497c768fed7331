def files(request):
    return {c.source: c.text for c in request.prompt.context if c.priority == 60 and c.stable}


def test_it_is_off_at_first(scratch, sent):
    scratch.write({"a.py": "a"})
    assert files(sent()) == {}


def test_it_sends_the_text_files_that_no_list_leaves_out(scratch, sent):
    names = ["a.py", ".env", "gen/b.py", "docs/c.md", "docs/keep.md", "ONYX.md"]
    scratch.write({**{name: name for name in names}, "logo.png": b"\0"})
    scratch.write({".gitignore": "docs/\n", ".onyxignore": "gen/\n!docs/keep.md\n"})
    assert files(sent(wholeCodebaseMode=True)) == {"a.py": "a.py", "docs/keep.md": "docs/keep.md"}
    assert scratch.host.notices == []


def test_files_go_whole_or_not_at_all_and_one_notice_names_the_rest(scratch, sent):
    text = "x = 1\n" * 200
    scratch.write({"big.py": text * 100, **{f"f{n:03}.py": text for n in range(200)}})
    included = files(sent(wholeCodebaseMode=True))
    assert set(included.values()) == {text}
    [notice] = scratch.host.notices
    assert "Left out: big.py, " in notice
    assert f"and {201 - len(included) - 5} more" in notice
