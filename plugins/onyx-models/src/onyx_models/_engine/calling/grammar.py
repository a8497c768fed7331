"""The grammar of one call, in llguidance's Lark, and the call that its captures spell."""

import json
from collections.abc import Callable, Iterator, Mapping

from onyx_models._engine.calling import schemas
from onyx_models._engine.calling.formats import BLOCK_END, CallFormat, Json, Tags

Literal = Callable[[str], str]
"""Turns a template's text, which may hold control tokens, into grammar."""


def call_grammar(form: CallFormat, tools: list[Json], literal: Literal) -> str:
    """What follows the trigger; or the whole reply, up to its answer, if the format has one."""
    choice = " | ".join(f"name_{n} call_{n}" for n in range(len(tools)))
    call = f"{literal(form.before_name)} ({choice}) {literal(form.closing)}"
    if form.answer:
        call = f"{literal(form.answer)} | {literal(form.trigger)} {call}"
    rules = [f"start: {call}"]
    for n, tool in enumerate(tools):
        rules.append(f"name_{n}[capture]: {quoted(tool['name'])}")
        if form.tags:
            rules.append(f"call_{n}: {literal(form.after_name)} {_tagged(n, tool, form, literal)}")
            rules += _values(n, tool["parameters"], form.tags)
        else:
            rules += _in_json(n, tool["parameters"], form, literal)
    return "\n".join(rules)


def captured_call(captures: Mapping[str, bytes], tools: list[Json]) -> tuple[Json, Json] | None:
    """The tool and its arguments, or `None` if the reply is an answer."""
    texts = {rule: data.decode(errors="replace") for rule, data in captures.items()}
    for n, tool in enumerate(tools):
        if f"name_{n}" in texts:
            arguments = json.loads(texts.get(f"arguments_{n}", "{}"))
            for k, key in enumerate(schemas.properties(tool["parameters"])):
                if f"text_{n}_{k}" in texts:
                    arguments[key] = texts[f"text_{n}_{k}"]
                elif f"json_{n}_{k}" in texts:
                    arguments[key] = json.loads(texts[f"json_{n}_{k}"])
            return tool, arguments
    return None


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text else ""


def _in_json(n: int, schema: Json, form: CallFormat, literal: Literal) -> Iterator[str]:
    listed, required, block = schemas.properties(schema), schemas.required_keys(schema), ""
    if form.block_key in required and listed.get(form.block_key, {}).get("type") == "string":
        rule = f"text_{n}_{[*listed].index(form.block_key)}"
        yield f"{rule}[capture, suffix={quoted(BLOCK_END)}]: /(?s:.*)/"
        block = rf"/\n```[a-z]{{0,12}}\n/ {rule}"
        del listed[form.block_key]
        schema = schema | {"properties": listed, "required": sorted(required - {form.block_key})}
    yield f"call_{n}: {literal(form.after_name)} arguments_{n} {block}"
    yield f"arguments_{n}[capture]: %json {json.dumps(schemas.for_arguments(schema))}"


def _tagged(n: int, tool: Json, form: CallFormat, literal: Literal) -> str:
    assert form.tags
    required = schemas.required_keys(tool["parameters"])
    return " ".join(
        f"({literal(form.tags.before_key)} {quoted(key)} {literal(form.tags.after_key)}"
        f" value_{n}_{k}){'' if key in required else '?'}"
        for k, key in enumerate(schemas.properties(tool["parameters"]))
    )


def _values(n: int, schema: Json, tags: Tags) -> Iterator[str]:
    end = quoted(tags.after_value)
    for k, value in enumerate(schemas.properties(schema).values()):
        options = value.get("enum")
        if isinstance(options, list) and options and all(o and isinstance(o, str) for o in options):
            yield f"value_{n}_{k}: text_{n}_{k} {end}"
            yield f"text_{n}_{k}[capture]: {' | '.join(map(quoted, options))}"
        elif schemas.takes_text(value):
            yield f"value_{n}_{k}: text_{n}_{k}"
            yield f"text_{n}_{k}[capture, suffix={end}]: /(?s:.*)/"
        else:
            yield f"value_{n}_{k}: json_{n}_{k} {end}"
            yield f"json_{n}_{k}[capture]: %json {json.dumps(schemas.for_value(value, schema))}"
