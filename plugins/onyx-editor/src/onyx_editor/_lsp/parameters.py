"""Checks the parameters of Onyx's own methods."""

from enum import Enum
from functools import cache
from typing import Any

import cattrs
from lsprotocol.converters import get_converter
from pygls.exceptions import JsonRpcInvalidParams

from onyx_editor._lsp.protocol import camel_case

_NAMES = {str: "a string", int: "an integer", bool: "true or false", list: "a list"}


def parsed(method: str, kind: type | None, params: object) -> list[Any]:
    """A handler's arguments. A method that takes no parameters may be sent any."""
    if kind is None:
        return []
    try:
        if isinstance(params, dict):
            return [_converter().structure(params, kind)]
        faults = ["they must be an object"]
    except cattrs.BaseValidationError as error:
        faults = cattrs.transform_error(error, "params", _fault)
    places = (fault.rpartition(" @ ") for fault in faults)
    causes = "; ".join(f"{cause}{at and ' at '}{camel_case(place)}" for cause, at, place in places)
    raise JsonRpcInvalidParams(f"The parameters of {method} are not valid: {causes}.")


@cache
def _converter() -> cattrs.Converter:
    """The stock one would make "None" of a null, and a list of letters of a string."""
    converter = get_converter()
    for kind in (str, int, bool):
        converter.register_structure_hook(kind, _exactly)
    converter.register_structure_hook_func(
        lambda kind: kind == list[str],
        lambda value, _: [_exactly(item, str) for item in _exactly(value, list)],
    )
    return converter


def _exactly(value: Any, kind: type) -> Any:
    if issubclass(kind, Enum):  # The protocol's are integers or strings too.
        return kind(value)
    if type(value) is not kind:
        raise ValueError(f"expected {_NAMES[kind]}")
    return value


def _fault(error: BaseException, _: type | None) -> str:
    if isinstance(error, KeyError):
        return "a value is missing"
    return str(error) if isinstance(error, ValueError) else "the value is of the wrong kind"
