"""The public interface, as promises by name, and the changes that would break one.

A promise is a signature or a few words. One that starts with `required` asks something of users, so
adding it to what existed before is a break too.
"""

import ast
import importlib
import inspect
import json
import re
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

import click

from onyx_kernel import Onyx, hookspecs
from onyx_kernel._cli.root import Root

Promise = tuple[str, str]

_ROOT = Path(__file__).parent.parent
SNAPSHOT = _ROOT / "tests" / "public_interface.json"
_OPTIONAL_PARTS = ("hub", "installer", "prerequisites", "replies", "syntax", "testing", "vault")
_MODULES = ["onyx_chat.events", *(f"onyx_kernel.{name}" for name in _OPTIONAL_PARTS)]
_SHOWN_WHOLE = ("onyx_chat.events.", "onyx_kernel.")
_PRIVATE_FROM_HERE = "# The rest is for this package alone."
_PAGES = ("embedding", "plugins", "recipes", "tutorial", "reference/hooks")
_ONLY_HANDED_OUT = (
    *("PendingChanges", "RawReply", "Reply", "SavedSession"),
    *("Settings", "Trust", "Workspace"),
)
_OPERATORS = ("__and__", "__enter__", "__getitem__", "__iter__")


def promises(onyx: Onyx) -> dict[str, str]:
    found = [*python_promises(onyx).items(), *_command("onyx", Root(Onyx))]
    for words, command in command_tree(onyx.commands()):
        found += _command(words, command)
    for _, hook in hook_functions(onyx):
        found.append((f"hook {hook.__name__}", "hook"))
        for name in inspect.signature(hook).parameters:
            found.append((f"hook {hook.__name__} {name}", "argument"))
    for setting in onyx.settings.declared.values():
        found.append((f"setting {setting.key}", type(setting.default).__name__))
        found += [(f"setting {setting.key} {choice}", "choice") for choice in setting.choices]
    return dict(sorted(found))


def python_promises(onyx: Onyx) -> dict[str, str]:
    """The names of the API reference."""
    return dict(_documented(_python(onyx)))


def modules(onyx: Onyx) -> list[ModuleType]:
    plugins = [plugin.name.replace("-", "_") for plugin in onyx._plugins.working()]
    return [*map(importlib.import_module, sorted({*_MODULES, *plugins}))]


def handed_out(onyx: Onyx) -> dict[str, type]:
    """Classes that no module exports, by the attribute that holds one."""
    return {
        "onyx_kernel.Onyx.settings": type(onyx.settings),
        "onyx_kernel.Workspace.trust": type(onyx.workspace.trust),
    }


def broken(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    faults = [f"Removed: {name}" for name in old if name not in new]
    for name, now in new.items():
        if name in old and not _keeps(old[name], now):
            faults.append(f"Changed incompatibly: {name}\n  was {old[name]}\n  is  {now}")
        owner = re.sub(r"[. ][^. ]+$", "", name)
        if name not in old and owner in old and now.startswith("required"):
            faults.append(f"Changed incompatibly: {owner} now requires {name}")
    return faults


def signature(function: Callable[..., Any]) -> str:
    """As in the source, with no module names. A default that is no plain value is `...`."""
    found = inspect.signature(function)
    parameters = [
        p.replace(annotation=_type(p.annotation), default=_default(p.default))
        for p in found.parameters.values()
        if p.name != "self"
    ]
    returned = found.empty if inspect.isclass(function) else _type(found.return_annotation)
    return str(found.replace(parameters=parameters, return_annotation=returned))


def hook_functions(onyx: Onyx) -> Iterator[tuple[str, Callable[..., Any]]]:
    added = onyx._plugins.implementations("register_hookspecs")
    for owner, given in [("onyx-kernel", hookspecs), *((name, call()) for name, call in added)]:
        modules = given if isinstance(given, list) else [given]
        functions = filter(inspect.isfunction, (v for m in modules for v in vars(m).values()))
        yield from ((owner, function) for function in functions if hasattr(function, "onyx_spec"))


def command_tree(
    commands: Mapping[str, click.Command], above: str = "onyx"
) -> Iterator[tuple[str, click.Command]]:
    for name, command in sorted(commands.items()):
        yield f"{above} {name}", command
        yield from command_tree(getattr(command, "commands", {}), f"{above} {name}")


def _documented(found: Iterator[Promise]) -> Iterator[Promise]:
    """The kernel's names, those that the authors' docs show, and the types in their signatures.

    A name that has been promised stays, so that rewording a page takes nothing away.
    """
    pages = "\n".join((_ROOT / f"docs/{page}.md").read_text("utf-8") for page in _PAGES)
    code = re.findall(r"^```.*?^```|`[^`\n]+`", pages, re.DOTALL | re.MULTILINE)
    code += [path.read_text("utf-8") for path in _ROOT.glob("examples/**/*.py")]
    shown = {*re.findall(r"\w+", " ".join(code)), *_OPERATORS}
    candidates, promised = dict(found), json.loads(SNAPSHOT.read_bytes())
    kept = {name: promise for name, promise in candidates.items() if name in promised}
    shown |= set(re.findall(r"\b[A-Z]\w+", " ".join([*kept, *kept.values()])))
    while more := {n: p for n, p in candidates.items() if n not in kept and _is_shown(n, p, shown)}:
        kept |= more
        shown |= set(re.findall(r"\b[A-Z]\w+", " ".join(more.values())))
    yield from kept.items()


def _is_shown(name: str, promise: str, shown: set[str]) -> bool:
    if name.startswith(_SHOWN_WHOLE):
        return True
    *owners, last = name.split()[0].split(".")[1:]
    # A field or an enum's member comes with its class, as does all that a protocol asks for.
    is_part = owners and (promise == "attribute" or promise.startswith("required"))
    return shown.issuperset(owners) and bool(is_part or last in shown)


def _python(onyx: Onyx) -> Iterator[Promise]:
    for module in modules(onyx):
        for name in getattr(module, "__all__", ()):
            yield from _object(f"{module.__name__}.{name}", getattr(module, name))
    for name, kind in handed_out(onyx).items():
        yield from _members(name, kind)


def _object(name: str, value: Any) -> Iterator[Promise]:
    if not inspect.isclass(value):
        yield name, signature(value) if inspect.isfunction(value) else "value"
        yield from ((f"{name} {choice}", "choice") for choice in get_args(value))
        return
    is_built = inspect.isfunction(value.__init__) and value.__name__ not in _ONLY_HANDED_OUT
    is_built &= not (issubclass(value, Enum) or _is_protocol(value))
    yield name, signature(value) if is_built else "class"
    yield from _members(name, value)


def _members(name: str, kind: type) -> Iterator[Promise]:
    needed = "required " if _is_protocol(kind) else ""
    for base in reversed(kind.__mro__):
        if not base.__module__.startswith("onyx_"):
            continue
        if base is not kind and issubclass(base, Exception):
            yield f"{name} is {base.__name__}", "base class"
        source, _, private = inspect.getsource(base).partition(_PRIVATE_FROM_HERE)
        for member in re.findall(r"self\.([a-z]\w*)(?::[^=\n]*)? = ", source):
            yield f"{name}.{member}", "attribute"
        for member in (member for member in vars(base) if f"def {member}(" not in private):
            if member[0] != "_" or member in _OPERATORS:
                is_method = inspect.isroutine(value := getattr(kind, member))
                is_method &= not inspect.ismethoddescriptor(value)
                yield f"{name}.{member}", needed + (signature(value) if is_method else "attribute")


def _command(words: str, command: click.Command) -> Iterator[Promise]:
    runs_alone = getattr(command, "invoke_without_command", True)
    yield words, "command" if runs_alone else "required subcommand"
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    for parameter in command.params:
        if parameter in arguments:
            names, kind = [f"<{arguments.index(parameter) + 1}>"], "value"
        else:
            names = [*parameter.opts, *parameter.secondary_opts]
            kind = "flag" if getattr(parameter, "is_flag", False) else "value"
        many = "s" if parameter.nargs != 1 or parameter.multiple else ""
        for name in names:
            yield f"{words} {name}", f"{'required ' * parameter.required}{kind}{many}"
            for choice in getattr(parameter.type, "choices", ()):
                yield f"{words} {name} {choice}", "choice"


def _keeps(old: str, new: str) -> bool:
    if old.startswith("(") and new.startswith("("):
        return _accepts_every_call(_parsed(old), _parsed(new))
    relaxed = old.removeprefix("required ").replace("subcommand", "command")
    return new in (old, relaxed) or ("value" in old and new in (f"{old}s", f"{relaxed}s"))


def _accepts_every_call(old: dict[str, Any], new: dict[str, Any]) -> bool:
    return (
        new["positional"][: len(old["positional"])] == old["positional"]
        and old["types"].keys() <= new["types"].keys()
        and all(types <= new["types"][name] for name, types in old["types"].items())
        and new["required"] <= old["required"]
        and new["returns"] <= old["returns"]
    )


def _parsed(text: str) -> dict[str, Any]:
    [function] = ast.parse(f"def f{text}: ...").body
    assert isinstance(function, ast.FunctionDef)
    given = function.args
    positional = [a.arg for a in (*given.posonlyargs, *given.args)]
    keywords = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    every = (node for node in ast.walk(given) if isinstance(node, ast.arg))
    return {
        "positional": positional,
        "types": {argument.arg: _alternatives(argument.annotation) for argument in every},
        "required": {*positional[: len(positional) - len(given.defaults)]}
        | {argument.arg for argument, default in keywords if default is None},
        "returns": _alternatives(function.returns),
    }


def _alternatives(annotation: ast.expr | None) -> set[str]:
    if isinstance(annotation, ast.BinOp):
        return _alternatives(annotation.left) | _alternatives(annotation.right)
    return {ast.unparse(annotation)} if annotation else set()


def _is_protocol(kind: type) -> bool:
    return bool(getattr(kind, "_is_protocol", False))


class _Source(str):
    """Text that a signature shows without quotes."""

    __repr__ = str.__str__


def _type(annotation: object) -> object:
    if annotation is inspect.Parameter.empty:
        return annotation
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"ForwardRef\('(.*?)'\)", r"\1", text)
    text = re.sub(r"\b(\w+\.)+|~", "", text).replace("NoneType", "None")
    return _Source(re.sub(r"Optional\[(\w+)\]", r"\1 | None", text))


def _default(value: object) -> object:
    is_plain = type(value) in (bool, int, float, str) or value is None or value == ()
    return value if is_plain or value is inspect.Parameter.empty else _Source("...")
