import pytest

from onyx_chat._merge import placeholders


@pytest.mark.parametrize(
    "line",
    [
        "// ... existing code ...",
        "    # ... rest of the function ...",
        "<!-- ... -->",
        "/* unchanged */",
        "{/* ... */}",
        "-- … existing queries …",
        "# [... keep existing code ...]",
        "# (existing code unchanged)",
        "// Rest of the file remains the same",
        "// rest of your code here",
        "# Other methods stay the same",
        "# Existing imports",
        "// ... other code omitted for brevity",
        "# previous code...",
        "# ... (validation logic)",
        "... existing code ...",
        "...  # rest of the function",
        "...",
        "function a() { /* ... */ }",
    ],
)
def test_a_placeholder_is_found_in_any_syntax_and_wording(line):
    assert placeholders("a()\nb()\n", f"a()\n{line}\nb()\n") == [line]


@pytest.mark.parametrize(
    "text",
    [
        "  ...rest,",
        "  ...existing",
        "def stub():\n    ...",
        "def stub(): ...",
        "class P:\n    def a(self):\n        ...\n    def b(self):\n        ...",
        ">>> if x:\n...     go()\n...\n",
        "# Wait for the server...",
        "# Remove the existing file",
        "# Skip the write if the file is unchanged",
        "# The other threads wait here",
        'print("# ... existing code ...")',
        'x = [\n"...",\n]',
        "#include <rest.h>",
        "# Unchanged files are skipped.",
    ],
)
def test_real_code_and_comments_are_not_placeholders(text):
    assert placeholders("a()\n", text) == []


def test_a_look_alike_that_the_file_holds_is_not_a_placeholder():
    assert placeholders("a()\n# ...\nb()\n", "c()\n  # ...\nd()\n") == []
