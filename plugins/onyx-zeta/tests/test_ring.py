from onyx_zeta._change import difference
from onyx_zeta._ring import Edit, Ring

TEXT = "".join(f"{row}\n" for row in range(1, 400))


def ring_after(*swaps):
    ring, text = Ring(), TEXT
    for old, new in swaps:
        before, text = text, text.replace(f"\n{old}\n", f"\n{new}\n")
        ring.add("a.py", before, text, difference(before, text), was_accepted=False)
    return ring.edits()


def test_keystrokes_are_one_edit_with_three_lines_on_each_side():
    assert ring_after((5, "a"), ("a", "ab")) == [
        Edit("a.py", 2, "2\n3\n4\n5\n6\n7\n8\n", "2\n3\n4\nab\n6\n7\n8\n")
    ]


def test_edits_merge_within_eight_lines_and_no_further():
    assert len(ring_after((50, "a"), (58, "b"), (42, "c"))) == 1
    assert len(ring_after((50, "a"), (60, "b"), (40, "c"))) == 3


def test_only_the_last_twenty_are_kept():
    edits = ring_after(*((row, "x") for row in range(10, 390, 15)))
    assert [edit.line + 3 for edit in edits] == list(range(100, 390, 15))


def test_an_edit_that_was_undone_or_is_huge_is_left_out():
    assert ring_after((5, "a"), ("a", 5)) == ring_after((5, "x" * 9000)) == []


def test_an_edit_inside_a_private_key_is_not_kept_and_one_beside_it_is():
    key = [(100, "-----BEGIN RSA PRIVATE KEY-----"), (150, "-----END RSA PRIVATE KEY-----")]
    edits = ring_after(*key, (125, "inside"), (50, "before"), (200, "after"))
    assert [edit.line + 3 for edit in edits] == [100, 50, 200]
