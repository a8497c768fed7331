"""A tool's JSON Schema: as much of it as a grammar can hold, and a check of the whole."""

import re
from contextlib import suppress
from typing import Any

from onyx_models._engine.calling.formats import Json

# Free white space lets a small model write nothing else until its tokens run out.
_SPACING = {"whitespace_flexible": False, "item_separator": ", ?", "key_separator": ": ?"}
_LENIENT = {"lenient": True, "coerce_one_of": True, "json_allow_general_unicode_escapes": True}
_ADD_KEYS = {"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"}


def for_arguments(schema: Json) -> Json:
    """An object with only the listed keys, unless the schema speaks of others."""
    listed, required = properties(schema), required_keys(schema)
    closed = "properties" in schema and not _ADD_KEYS & schema.keys() and required <= listed.keys()
    narrowed = {**schema, "type": "object", **({"additionalProperties": False} if closed else {})}
    keys_only = {"type": "object", "properties": dict.fromkeys(listed, True)}
    return _first_that_compiles(
        narrowed, keys_only | {"required": sorted(required)}, {"type": "object"}
    )


def for_value(value: Json, schema: Json) -> Json:
    """One property of `schema`, with the definitions that it may refer to."""
    definitions = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    return _first_that_compiles(definitions | value, {})


def for_reply(schema: Json) -> Json:
    return for_arguments(schema) if schema.get("type") == "object" else for_value(schema, schema)


def flattened(tool: Json) -> Json:
    """A tool whose arguments each have one simple type and a description, and nothing else."""
    schema = tool["function"].get("parameters", {})
    listed = {
        key: {"type": _simple_type(value), "description": str(value.get("description", key))}
        for key, value in properties(schema).items()
    }
    flat = {"type": "object", "properties": listed, "required": sorted(required_keys(schema))}
    return tool | {"function": tool["function"] | {"parameters": flat}}


def properties(schema: Json) -> dict[str, Json]:
    listed = schema.get("properties")
    items = listed.items() if isinstance(listed, dict) else ()
    return {key: value if isinstance(value, dict) else {} for key, value in items}


def required_keys(schema: Json) -> set[str]:
    required = schema.get("required")
    return set(map(str, required)) if isinstance(required, list) else set()


def takes_text(value: Json) -> bool:
    """Whether a string is allowed, also in the usual spellings of an optional one."""
    options = value.get("anyOf")
    kinds = [value, *options] if isinstance(options, list) else [value]
    return any(isinstance(kind, dict) and "string" in str(kind.get("type")) for kind in kinds)


def fault_in(arguments: Any, schema: Json) -> str | None:
    """A schema that is itself broken, or refers to another document, finds no fault."""
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    with suppress(Exception):
        kind = validators.validator_for(schema, default=Draft202012Validator)
        # Without a registry of its own, the validator would fetch what a `$ref` names.
        for error in kind(schema, registry=Registry()).iter_errors(arguments):
            return f"{error.json_path}: {error.message[:200]}"
    return None


def _simple_type(value: Json) -> str:
    kinds = re.findall(
        r"'(string|integer|number|boolean|array|object)'", str(value.get("type", value))
    )
    return str(kinds[0]) if kinds else "string"


def _first_that_compiles(*schemas: Json) -> Json:
    guided = [schema | {"x-guidance": _SPACING | _LENIENT} for schema in schemas]
    return next(filter(_compiles, guided))


def _compiles(schema: Json) -> bool:
    from llguidance import LLMatcher

    with suppress(ValueError):  # Nested too deeply, or not JSON.
        return not LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(schema))
    return False
