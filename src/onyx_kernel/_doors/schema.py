"""Holds a reply to a JSON Schema, whether or not the backend can."""

import json
import re
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from onyx_kernel._errors import OnyxError

_FENCED = re.compile(r"^(`{3,})\w*\n(.*?)\n\1", re.DOTALL | re.MULTILINE)


def instruction(schema: Mapping[str, Any]) -> str:
    """A grammar limits what the model writes, but does not tell it what the fields mean."""
    try:
        text = json.dumps(dict(schema), ensure_ascii=False, allow_nan=False)
        _validator(schema).check_schema(json.loads(text))
    except (SchemaError, TypeError, ValueError, RecursionError) as error:
        cause = error.message if isinstance(error, SchemaError) else error
        raise OnyxError(f"The JSON Schema is not valid: {cause}.") from None
    return f"\n\nAnswer with only JSON that matches this JSON Schema:\n{text}"


def matching(schema: Mapping[str, Any], raw: str, answer: str) -> str:
    """The JSON in a reply. `raw` is tried first, since a string in it may hold a reasoning tag."""
    fault = "it is not JSON"
    for text in (raw, answer, *(block[2] for block in _FENCED.finditer(answer))):
        try:
            value = json.loads(text, parse_constant=int)  # `int` refuses NaN and Infinity.
            error = best_match(_validator(schema).iter_errors(value))
        except (ValueError, RecursionError):
            continue
        except Unresolvable as missing:
            raise OnyxError(f"The JSON Schema refers to {missing.ref}, which it lacks.") from None
        if error is None:
            return text.strip()
        fault = f"{error.json_path}: {error.message[:200]}"
    raise OnyxError(f"The reply does not match the JSON Schema: {fault}. Try a stronger model.")


def _validator(schema: Mapping[str, Any]) -> Any:
    plain = json.loads(json.dumps(dict(schema)))
    # Without a registry of its own, it would fetch what a `$ref` names.
    return validators.validator_for(plain, Draft202012Validator)(plain, registry=Registry())
