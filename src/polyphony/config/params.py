"""Reading params.yaml and the presets, and writing a commented params.yaml."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from polyphony.config.schema import Params
from polyphony.errors import PolyphonyError, closest
from polyphony.files import read_text

PRESETS = Path(__file__).parent / "presets"


class _Loader(yaml.SafeLoader):
    """Leaves `no` and `on` as text for the schema to convert, and refuses repeated keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"{key.value!r} is set twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(read_text(path), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PolyphonyError(f"{path}, line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise PolyphonyError(f"{path}: {error}") from None


def read_params(path: Path, changes: dict[str, Any] | None = None) -> Params:
    if not isinstance(values := read_yaml(path), dict):
        raise PolyphonyError(f"{path}: holds no params")
    return validate(merge(values, changes or {}), str(path))


def validate(values: Any, source: str) -> Params:
    try:
        return Params.model_validate(values)
    except ValidationError as error:
        messages = dict.fromkeys(f"{source}: {_explain(item)}" for item in error.errors())
        raise PolyphonyError("\n".join(messages)) from None


def _explain(error: Any) -> str:
    keys = [str(key) for key in error["loc"]]
    if error["type"] == "extra_forbidden":
        siblings = Params().model_dump()
        for key in keys[:-1]:
            siblings = siblings.get(key, {})
        return f"{'.'.join(keys)} is not a param{closest(keys[-1], siblings)}"
    # Pydantic adds the name of each type that it tried; only the keys mean something to users.
    name = ".".join(key for key in keys if key.isidentifier() and key != "bool")
    if error["type"] == "value_error":
        reason = str(error["ctx"]["error"])
    elif error["input"] is None and keys and keys[-1].isdigit():
        reason = 'write "null" in quotes for a class of that name'
    else:
        reason = f"{error['msg']}, not {error['input']!r}"
    return f"{name}: {reason}" if name else reason


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with nested `changes`, whose keys may be dotted paths."""
    merged = dict(base)
    for path, value in changes.items():
        key, _, rest = path.partition(".")
        change = {rest: value} if rest else value
        below = merged.get(key)
        if isinstance(change, dict) and change:
            change = merge(below if isinstance(below, dict) else {}, change)
        merged[key] = change
    return merged


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def preset(name: str, changes: dict[str, Any] | None = None) -> Params:
    return validate(merge(_preset_values(name), changes or {}), f"preset {name}")


def _preset_values(name: str) -> dict[str, Any]:
    if name not in preset_names():
        raise PolyphonyError(f"no preset {name!r}; there are: {', '.join(preset_names())}")
    values = read_yaml(PRESETS / f"{name}.yaml")
    parent = values.pop("extends", None)
    return merge(_preset_values(parent) if parent else {}, values)


def render(params: Params) -> str:
    """The text of a params.yaml that lists every param with its meaning."""
    return "\n".join(_lines(params, "")).lstrip() + "\n"


def _lines(section: BaseModel, indent: str) -> Iterator[str]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        comment = f"  # {field.description}" if field.description else ""
        if not indent:
            yield ""
        if isinstance(value, BaseModel):
            yield f"{indent}{name}:{comment}"
            yield from _lines(value, indent + "  ")
        else:
            # JSON is YAML in which every text is quoted, so `null` and `no` stay class names.
            plain = section.model_dump(include={name})[name]
            yield f"{indent}{name}: {json.dumps(plain, ensure_ascii=False)}{comment}"


def parse_value(text: str) -> Any:
    """A value as typed after `key=` on a command line."""
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError:
        return text


def parse_changes(settings: list[str]) -> dict[str, Any]:
    if malformed := [setting for setting in settings if "=" not in setting]:
        raise PolyphonyError(f"expected KEY=VALUE, not {malformed[0]!r}")
    pairs = (setting.split("=", 1) for setting in settings)
    return {key: parse_value(value) for key, value in pairs}
