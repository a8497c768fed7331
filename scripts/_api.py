"""The API reference: each promised name, with its signature and docstring."""

import ast
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise
from types import ModuleType
from typing import Any, cast

from _interface import handed_out, modules, python_promises, signature

from onyx_kernel import Onyx

_INTRODUCTION = (
    "Every public Python name. [The recipes](../recipes.md) and [embedding](../embedding.md) show"
    " them in use, and hooks have [their own page](hooks.md). A class with no signature is made by"
    " Onyx, or is a protocol for you to implement."
)


def blocks(onyx: Onyx) -> Iterator[str]:
    promised, held = python_promises(onyx), handed_out(onyx)
    yield _INTRODUCTION
    for module in sorted(modules(onyx), key=lambda m: not m.__name__.startswith("onyx_kernel")):
        exported = (f"{module.__name__}.{name}" for name in getattr(module, "__all__", ()))
        paths = [path for path in exported if path in promised]
        if not paths:
            continue
        objects = {path: getattr(module, path.rpartition(".")[2]) for path in paths}
        objects |= {path: kind for path, kind in held.items() if path.rpartition(".")[0] in paths}
        yield f"## {module.__name__}"
        yield str(module.__doc__).partition("\n\n")[0]
        for path in sorted(objects, key=str.lower):
            name = path.removeprefix(f"{module.__name__}.")
            yield f"### {name}"
            if inspect.isclass(value := objects[path]) or inspect.isfunction(value):
                yield from filter(None, _entry(path, name, value, promised))
            else:
                yield _constant(module, name)


def _entry(path: str, name: str, value: Any, promised: Mapping[str, str]) -> Iterator[str]:
    if (promise := promised[path]).startswith("("):
        yield f"```python\n{_wrapped(name + promise)}\n```"
    yield inspect.cleandoc(value.__doc__ or "")
    if inspect.isclass(value):
        yield "\n".join(_members(path, value, promised))


def _members(path: str, kind: type, promised: Mapping[str, str]) -> Iterator[str]:
    """What a public base class has stands only there."""
    public = {name.rpartition(".")[2] for name in promised}
    bases = [b for b in kind.__mro__ if b.__module__.startswith("onyx_")]
    shared = [base for base in bases[1:] if base.__name__ in public]
    if shared:
        yield f"- A subclass of `{shared[0].__name__}`."
    declared = {n: d for b in reversed(bases) if b not in shared for n, d in _declared(b).items()}
    for name, (annotation, about) in declared.items():
        promise = promised.get(f"{path}.{name}", "").removeprefix("required ")
        if not promise or name[0] == "_" or any(hasattr(base, name) for base in shared):
            continue
        value = getattr(kind, name, None)
        if promise.startswith("("):
            is_static = not inspect.isfunction(inspect.getattr_static(kind, name))
            prefix = "async " * inspect.iscoroutinefunction(value) + f"{kind.__name__}." * is_static
            yield _item(prefix + name + promise, about)
        elif isinstance(value, property) and value.fget:
            yield _item(name + signature(value.fget).replace("() ->", ":"), about)
        elif about or f"{name}:" not in promised[path]:
            yield _item(f"{name}: {annotation}" if annotation else name, about)


@cache
def _declared(owner: Any) -> dict[str, tuple[str, str]]:
    """The annotation and docstring of each name in a class or a module, in their order."""
    body = ast.parse(inspect.getsource(owner)).body
    is_class = inspect.isclass(owner)
    return dict(_statements(cast(ast.ClassDef, body[0]).body if is_class else body))


def _statements(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, tuple[str, str]]]:
    """An attribute's docstring exists only in the source."""
    for node, following in pairwise([*body, ast.Pass()]):
        about = ast.get_docstring(ast.Module([following], [])) or ""
        match node:
            case ast.FunctionDef(name="__init__"):
                yield from _statements(node.body, "self.")
            case ast.FunctionDef() | ast.AsyncFunctionDef() if ".setter" not in ast.unparse(node):
                yield node.name, ("", ast.get_docstring(node) or "")
            case ast.AnnAssign(target) | ast.Assign([target]):
                hint = ast.unparse(node.annotation) if isinstance(node, ast.AnnAssign) else ""
                if (name := ast.unparse(target)).startswith(prefix):
                    yield name.removeprefix(prefix), (hint.strip("'"), about)


def _constant(module: ModuleType, name: str) -> str:
    """Its docstring is beside the assignment, in the module that it was imported from."""
    source = inspect.getsource(module)
    origin = re.search(rf"^from (\S+) import .*\b{name}\b", source, re.MULTILINE)
    return _declared(sys.modules[origin[1]] if origin else module).get(name, ("", ""))[1]


def _item(code: str, about: str) -> str:
    return f"- `{code}`" + (f"\\\n  {' '.join(about.split())}" if about else "")


def _wrapped(code: str) -> str:
    return textwrap.fill(code, 100, subsequent_indent="    ", break_on_hyphens=False)
