"""Reading params.yaml, the presets and the params given on a command line."""

from functools import reduce
from pathlib import Path
from typing import Any

from polyphony.config.parsing import parse
from polyphony.config.schema import Params
from polyphony.config.yaml_text import parse_value, read_yaml
from polyphony.errors import PolyphonyError
from polyphony.model.backbone.kinds import DEFAULT_KIND, kinds_with

PRESETS = Path(__file__).parent / "presets"


def read_params(path: Path, changes: dict[str, Any] | None = None) -> Params:
    return parse(Params, merge(read_values(path), changes or {}), path)


def read_values(path: Path) -> dict[str, Any]:
    """A params file as it is written, unchecked."""
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise PolyphonyError(f"{path}: holds no params")
    return values


def lookup(values: dict[str, Any], dotted_key: str) -> Any:
    return reduce(dict.__getitem__, dotted_key.split("."), values)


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


def preset(name: str, *changes: dict[str, Any]) -> Params:
    values = reduce(_override, changes, _preset_values(name))
    params = parse(Params, values, f"preset {name}")
    kind = params.backbone.kind
    for key in values.get("backbone", {}):
        if kind not in kinds_with(key):
            raise PolyphonyError(
                f"preset {name}: backbone.{key} is a param of {' and '.join(kinds_with(key))}, but "
                f"backbone.kind is {kind}; set that too, or take another preset"
            )
    return params


def _preset_values(name: str) -> dict[str, Any]:
    if name not in preset_names():
        raise PolyphonyError(f"no preset {name!r}; there are: {', '.join(preset_names())}")
    values = read_yaml(PRESETS / f"{name}.yaml")
    parent = values.pop("extends", None)
    return _override(_preset_values(parent) if parent else {}, values)


def _override(values: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Another kind of backbone starts from its own defaults, not from the preset's settings."""
    merged = merge(values, changes)
    if _kind(merged) == _kind(values):
        return merged
    return merge(values | {"backbone": {}}, changes)


def _kind(values: dict[str, Any]) -> object:
    backbone = values.get("backbone")
    return backbone.get("kind", DEFAULT_KIND) if isinstance(backbone, dict) else DEFAULT_KIND


def parse_changes(settings: list[str]) -> dict[str, Any]:
    if malformed := [setting for setting in settings if "=" not in setting]:
        raise PolyphonyError(f"expected KEY=VALUE, not {malformed[0]!r}")
    pairs = (setting.split("=", 1) for setting in settings)
    return {key: parse_value(value) for key, value in pairs}
