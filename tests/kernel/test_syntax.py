import pytest
from hypothesis import given
from hypothesis import strategies as st

from onyx_kernel import syntax

# Each file, and then its definitions: the full name, the lines and the signature.
SAMPLES = {
    "a.py": (
        "x = 1  # Not about A.\n# About A.\n@wrap(\n  1)\nclass A(B):\n    # About f.\n"
        "    async def f(\n        self, n,\n    ) -> int:\n        def local(): ...\n",
        [("A", 2, 10, "class A(B)"), ("A.f", 6, 10, "async def f(self, n) -> int")],
    ),
    "a.JS": (
        "/** Adds.\n */\nexport const add = (a, b) => {\n  return a + b;\n};\nconst n = 1;\n"
        "class A {\n  go = () => 1;\n  run() {}\n}\n",
        [
            ("add", 1, 5, "const add = (a, b) =>"),
            ("A", 7, 10, "class A"),
            ("A.go", 8, 8, "go = () =>"),
            ("A.run", 9, 9, "run()"),
        ],
    ),
    "a.ts": (
        "interface I {\n  f(): void;\n}\ntype T = {\n  a: 1;\n};\n@Part()\nexport class A {}\n",
        [
            ("I", 1, 3, "interface I"),
            ("I.f", 2, 2, "f(): void"),
            ("T", 4, 6, "type T ="),
            ("A", 7, 8, "class A"),
        ],
    ),
    "a.tsx": ("function App() {\n  return <p>hi</p>;\n}\n", [("App", 1, 3, "function App()")]),
    "a.go": (
        "package a\n\n// S serves.\ntype S struct {\n\tn int\n}\n\nfunc (s *S) Run() error {\n}\n",
        [("S", 3, 6, "type S struct"), ("Run", 8, 9, "func (s *S) Run() error")],
    ),
    "a.rs": (
        "/// A point.\n#[derive(Debug)]\nstruct P;\n"
        "impl<T> Show for P<T> {\n    /// Shows.\n    pub fn show(&self) {}\n}\n",
        [
            ("P", 1, 3, "struct P"),
            ("P", 4, 7, "impl<T> Show for P<T>"),
            ("P.show", 5, 6, "pub fn show(&self)"),
        ],
    ),
    "A.java": (
        "class A {\n  int n = 1;\n  /** Runs. */\n  @Override\n  public void run() {\n  }\n}\n",
        [("A", 1, 7, "class A"), ("A.run", 3, 6, "public void run()")],
    ),
    "a.c": (
        "struct s { int n; };\nstruct s one;\nint f(void);\n/* Names. */\nchar *g(int n) {\n}\n",
        [("s", 1, 1, "struct s"), ("f", 3, 3, "int f(void)"), ("g", 4, 6, "char *g(int n)")],
    ),
    "a.cpp": (
        "namespace n {\ntemplate <class T>\nclass A {\n  T& get();\n};\nvoid B::run() {}\n}\n",
        [("A", 2, 5, "class A"), ("A.get", 4, 4, "T& get()"), ("B::run", 6, 6, "void B::run()")],
    ),
    "a.cs": (
        "namespace N;\nclass A\n{\n  /// Runs.\n  [Fact]\n  public void Run()\n  {\n  }\n}\n",
        [("A", 2, 9, "class A"), ("A.Run", 4, 8, "public void Run()")],
    ),
    "a.rb": (
        "module M\n  # Runs.\n  def self.run(n)\n    n\n  end\nend\n",
        [("M", 1, 6, "module M"), ("M.run", 2, 5, "def self.run(n)")],
    ),
}


def found(path, text):
    return [
        (".".join([*d.enclosing, d.name]), d.start_line, d.end_line, d.signature)
        for d in syntax.definitions(path, text)
    ]


@pytest.mark.parametrize("path", SAMPLES)
def test_definitions_have_names_lines_and_signatures(path):
    text, expected = SAMPLES[path]
    assert found(path, text) == expected


@pytest.mark.parametrize("path", SAMPLES)
def test_a_file_saved_on_windows_gives_the_same(path):
    text, expected = SAMPLES[path]
    assert found(path, "\ufeff" + text.replace("\n", "\r\n")) == expected


def test_bytes_that_are_not_utf8_do_no_harm():
    assert found("a.py", "x = 'caf\udce9'\ndef f(): ...\n") == [("f", 2, 2, "def f()")]


def test_a_tree_holds_its_text():
    text = "s = '" + "é" * 2000 + "'\n"
    tree = syntax.parse("a.py", text)
    assert not tree.root_node.has_error
    assert tree.root_node.children[0].text.decode() == text.strip()


@pytest.mark.parametrize(
    ("path", "text"), [("a.txt", "def f(): ..."), ("a.py", "x\n" * (2 << 20))], ids=["txt", "huge"]
)
def test_other_languages_and_huge_files_are_not_parsed(path, text):
    assert syntax.parse(path, text) is None
    assert syntax.definitions(path, text) == []


def test_text_that_takes_too_long_is_given_up(monkeypatch):
    monkeypatch.setattr(syntax, "_MOST_SECONDS", 0)
    assert syntax.parse("a.py", "def f(): ...") is None


def test_deep_nesting_is_passed_over():
    text = "x = " + "[" * 20_000 + "]" * 20_000 + ";\nfunction f() {}\n"
    assert found("a.js", text) == [("f", 2, 2, "function f()")]


def test_minified_code_has_short_signatures():
    text = "".join(f"function f{n}({'a,' * 200}z){{}}" for n in range(100))
    signatures = [d.signature for d in syntax.definitions("a.js", text)]
    assert len(signatures) == 100
    assert max(map(len, signatures)) <= 160


@given(st.sampled_from(list(SAMPLES)), st.integers(0, 150), st.integers(0, 20), st.text(max_size=5))
def test_broken_code_gives_lines_that_exist(path, at, length, noise):
    text = SAMPLES[path][0]
    text = text[:at] + noise + text[at + length :]
    for item in syntax.definitions(path, text):
        assert 1 <= item.start_line <= item.end_line <= text.count("\n") + 1
        assert "\n" not in item.signature
