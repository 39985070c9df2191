"""Checking settings against their schema, with errors that name the file and the key."""

from typing import Any

from pydantic import BaseModel, ValidationError

from polyphony.errors import PolyphonyError, closest


def parse[Schema: BaseModel](schema: type[Schema], values: Any, source: object) -> Schema:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise explain(error, schema, source) from None


def explain(error: ValidationError, schema: type[BaseModel], source: object) -> PolyphonyError:
    lines = [f"{source}: {_describe(fault, schema)}" for fault in error.errors()]
    return PolyphonyError("\n".join(dict.fromkeys(lines)))


def _describe(fault: Any, schema: type[BaseModel]) -> str:
    keys = [str(key) for key in fault["loc"]]
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        hint = closest(keys[-1], _keys_under(schema, keys[:-1]))
        return f"{'.'.join(keys)} is not a param{hint}"
    # Pydantic adds the name of each type that it tried; only the keys mean something to users.
    name = ".".join(key for key in keys if key.isidentifier() and key != "bool")
    if fault["type"] == "missing":
        return f"{name} is missing"
    if fault["type"] == "value_error":
        reason = str(fault["ctx"]["error"])
    elif fault["input"] is None and keys and keys[-1].isdigit():
        reason = 'write "null" in quotes for a class of that name'
    else:
        reason = f"{fault['msg']}, not {fault['input']!r}"
    return f"{name}: {reason}" if name else reason


def _keys_under(schema: type[BaseModel], path: list[str]) -> list[str]:
    for key in path:
        field = schema.model_fields.get(key)
        if field is None or not isinstance(field.default, BaseModel):
            return []
        schema = type(field.default)
    return list(schema.model_fields)
