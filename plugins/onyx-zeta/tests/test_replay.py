from hypothesis import given
from hypothesis import strategies as st

from onyx_kernel import Buffer
from onyx_zeta._replay import replay

files = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n"]), min_size=1, max_size=12).map("".join)


@given(files, files, st.integers(0, 20))
def test_the_edits_lead_from_the_old_file_to_the_new(old, new, cursor):
    buffer = Buffer("a.py", new, min(cursor, len(new)))
    activities = list(replay(old, buffer))
    assert (activities[0].kind, activities[0].buffer.text) == ("opened", old)
    assert activities[-1].buffer == buffer


def test_a_very_long_difference_is_one_edit():
    old = "".join(f"a{row}\nb{row}\n" for row in range(20_000))
    assert len(list(replay(old, Buffer("a.py", old.replace("a", "c"))))) == 2
