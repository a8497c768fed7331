"""An edit that guts one function is destructive, however small a share of the file that is."""

import pytest

from onyx_chat import Chat, Revision, Route, events, submit

HEADER = "    def remove(self, name):\n"
BODY = """\
        for item in self.items:
            if item.name == name:
                return self.items.remove(item)
        return None
"""
CART = f"""\
class Cart:
    def __init__(self):
        self.items = []

{HEADER}{BODY}
    def total(self):
        return sum(item.price for item in self.items)
"""
RAISE = "raise ValueError(name)\n"
SCRIPT = "const base = 10;\n\nfunction remove(name) {\n  const at = find(name);\n  drop(at);\n}\n"
WARNING = "It removes most of remove."


@pytest.fixture
def chat(scratch):
    scratch.write({"a.py": CART, "a.js": SCRIPT})
    heard = []
    chat = Chat(scratch.open(), on_event=heard.append)
    chat.cautions = lambda: [event.caution for event in heard if isinstance(event, events.Edited)]
    return chat


@pytest.mark.parametrize(
    ("path", "old", "new", "is_destructive"),
    [
        ("a.py", HEADER + BODY, f"    {RAISE}", True),
        ("a.py", HEADER + BODY, "    return self.items.pop()\n", True),
        ("a.py", BODY, f"        {RAISE}", True),
        ("a.py", BODY, f"        if not name:\n            {RAISE}", True),
        ("a.py", BODY, "        pass\n", True),
        ("a.js", "  const at = find(name);\n  drop(at);", "  throw new Error(name);", True),
        ("a.py", "        return None\n", f"        {RAISE}", False),
        ("a.py", BODY, "        return self.by_name.pop(name, None)\n", False),
        ("a.py", HEADER + BODY, "", False),
        ("a.py", HEADER + BODY, "    remove = list.remove\n", False),
        ("a.py", HEADER + BODY, "    def drop(self, key):\n        del self.at[key]\n", False),
        ("a.py", BODY, f"        {RAISE}\n    def _remove(self, name):\n{BODY}", False),
    ],
    ids=range(12),
)
def test_a_tool_that_guts_a_function_gets_a_warning(chat, path, old, new, is_destructive):
    onyx, turn = chat.onyx, chat.onyx.new_turn()
    submit(onyx, turn, [Revision.of_span(onyx, turn, path, old, new)], Route.TOOL)
    assert chat.cautions() == [WARNING * is_destructive]


@pytest.mark.parametrize(
    ("text", "code"),
    [(CART, f"{HEADER}        {RAISE}"), ("def remove(a):\n  f(a)\n  g(a)\n", RAISE)],
)
def test_so_does_a_code_block(scratch, chat, text, code):
    scratch.write({"a.py": text})
    scratch.backend.replies = [f"```python:a.py\n{code}```"]
    chat.ask("Make it raise in @a.py")
    assert chat.cautions() == [WARNING]
