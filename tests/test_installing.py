"""Each package, built and installed by plain pip outside the checkout, with only what it declares.

pip is given no index, so an Onyx package that a command fails to name is an error.
"""

import ast
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from zipfile import ZipFile

import pytest
from installation import FOLDERS, PROJECTS, ROOT, Installation, copy_sources, needed, sources
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

SMALLEST = ["onyx-kernel", "onyx-chat", "onyx-external"]
# One is a program, and the other needs the `server` extra.
NOT_IMPORTED = {"onyx_kernel.__main__", "onyx_license._issuer.web"}
each_package = pytest.mark.parametrize("name", FOLDERS)

# For each package, a command that needs no model, and some of what it prints.
TRIALS = {
    "onyx-kernel": ("config list", "onyx.plugins.disabled"),
    "onyx-agent": ("permissions check Shell(pwd)", "allow"),
    "onyx-airgap": ("log export audit.pdf", "audit.pdf"),
    "onyx-chat": ("init --template", "ONYX.md"),
    "onyx-editor": ("lsp --help", "Usage"),
    "onyx-external": ("-s onyxcode.ai.external.url=localhost:1 status", "Server:"),
    "onyx-fim": ("status", "Completion:"),
    "onyx-license": ("license issuer init shop --url https://shop.example", "issuer.json"),
    "onyx-models": ("models browse", "smollm2"),
    "onyx-rag": ("search total", "new.py"),
    "onyx-sandbox": ("doctor", "sandbox"),
    "onyx-zeta": ("next-edit new.py:1:10 --before old.py", "+total()"),
}


@each_package
def test_a_wheel_holds_its_code_data_types_and_licence_and_nothing_else(wheels, name):
    with ZipFile(wheels[name]) as wheel:
        held = wheel.namelist()
        (licence,) = [wheel.read(file) for file in held if file.endswith("/licenses/LICENSE")]
    code = {path.relative_to(FOLDERS[name] / "src").as_posix() for path in sources(name)}
    assert {file for file in held if ".dist-info/" not in file} == code
    assert f"{name.replace('-', '_')}/py.typed" in code
    assert licence == (ROOT / "LICENSE").read_bytes()


def test_a_package_declares_exactly_what_it_imports():
    owners = packages_distributions()
    for name, project in PROJECTS.items():
        trees = [ast.parse(path.read_bytes()) for path in sources(name) if path.suffix == ".py"]
        nodes = [node for tree in trees for node in ast.walk(tree)]
        modules = [a.name for n in nodes if isinstance(n, ast.Import) for a in n.names]
        modules += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
        tops = {module.split(".")[0] for module in modules} - sys.stdlib_module_names
        imported = {canonicalize_name(owners.get(top, [top])[0]) for top in tops} - {name}
        groups = [project["dependencies"], *project.get("optional-dependencies", {}).values()]
        declared = {canonicalize_name(Requirement(line).name) for g in groups for line in g}
        assert imported - declared == set(), name
        # The sandbox is reached through a hook, and the others are imported by their names.
        for unused in declared - imported:
            assert re.match("onyx-sandbox|tree-sitter-|nbformat", unused), name


def test_siblings_are_required_at_a_version_that_no_public_index_can_hold():
    (version,) = {project["version"] for project in PROJECTS.values()}
    assert "+" in version
    for project in PROJECTS.values():
        for other in map(Requirement, project["dependencies"]):
            assert other.name not in PROJECTS or other.specifier == f"=={version}"


@each_package
def test_a_package_works_with_only_its_declared_dependencies(scratch, wheels, name):
    packages = needed(name)
    installation = Installation(scratch, packages)
    installation.pip(*(wheels[own] for own in FOLDERS if own in packages))

    paths = [path.relative_to(FOLDERS[name] / "src") for path in sources(name)]
    modules = [".".join(p.with_suffix("").parts) for p in paths if p.suffix == ".py"]
    importable = [m.removesuffix(".__init__") for m in modules if m not in NOT_IMPORTED]
    installation.run("python", "-c", f"import {', '.join(importable)}")

    (scratch.root / "old.py").write_text("def count():\n    return 1\ncount()\n")
    (scratch.root / "new.py").write_text("def total():\n    return 1\ncount()\n")
    command, expected = TRIALS[name]
    assert expected in installation.run("onyx", *command.split())


@pytest.mark.parametrize("route", ["path", "git"])
def test_the_smallest_set_installs_from_its_sources(scratch, tmp_path, program, route):
    clone = tmp_path / "clone"
    copy_sources(SMALLEST, clone)
    places = [FOLDERS[name].relative_to(ROOT) for name in SMALLEST]
    if route == "git":
        git = [program("git"), "-C", clone, "-c", "user.name=A", "-c", "user.email=a@example.com"]
        for step in ("init", "add .", "commit -m Start"):
            subprocess.run([*git, *step.split()], check=True, capture_output=True)
        url = f"git+{clone.as_uri()}"
        named = [url, *(f"{url}#subdirectory={place}" for place in places[1:])]
    else:
        named = [clone / place for place in places]

    installation = Installation(scratch, set().union(*map(needed, [*SMALLEST, "hatchling"])))
    installation.pip(*named)
    shutil.rmtree(clone)
    assert installation.plugins() == {"onyx-chat", "onyx-external"}
    assert "`onyx plugins install onyx-rag`" in installation.run("onyx", "index", status=1)


def test_no_documented_command_asks_an_index_for_an_onyx_package():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("*/*/README.md")]
    text = "\n".join(page.read_text() for page in pages).replace("\\\n", " ")
    commands = re.findall(r"\b(?:pipx?|uv tool) (?:install|wheel) ([^`|\n]*)", text)
    assert commands
    for command in commands:
        words = [word.strip("'\"") for word in command.split(" #")[0].split()]
        assert not any(re.match(r"onyx\b", word) for word in words), command
        named = set(re.findall(r"plugins/(onyx-\w+)", command))
        if "./plugins/*" in words:
            named |= set(FOLDERS) - {"onyx-kernel"}
        if any(re.fullmatch(r"\.(\[.*\])?|git\+[^#]*", word) for word in words):
            named.add("onyx-kernel")
        if "--no-deps" not in words:
            assert set().union(*map(needed, named)) & set(FOLDERS) == named, command
