"""Finding a kind of stage 1 by name. A kind is a folder here, with params.py and component.py."""

from importlib import import_module
from pathlib import Path
from typing import Any

from polyphony.model.backbone.params import BackboneParams

DEFAULT_KIND = "adh_vit"


def kind_names() -> list[str]:
    return sorted(path.parent.name for path in Path(__file__).parent.glob("*/params.py"))


def find_class[Base](kind: str, module_name: str, base: type[Base]) -> type[Base]:
    """The subclass of `base` that one of a kind's modules defines."""
    module = import_module(f"{__package__}.{kind}.{module_name}")
    for value in vars(module).values():
        is_own_class = isinstance(value, type) and value.__module__ == module.__name__
        if is_own_class and issubclass(value, base):
            return value
    raise TypeError(f"{module.__file__} must define a subclass of {base.__name__}")


def params_class(kind: str) -> type[BackboneParams]:
    return find_class(kind, "params", BackboneParams)


def kinds_with(key: str) -> list[str]:
    """The kinds that have this param."""
    return [kind for kind in kind_names() if key in params_class(kind).model_fields]


def read_backbone_params(values: dict[str, Any]) -> BackboneParams:
    """The params of the kind that `values` names.

    Keys that only other kinds have are passed over, so that an experiment can switch the kind.
    """
    kind = values.get("kind", DEFAULT_KIND)
    if kind not in kind_names():
        raise ValueError(f"no kind {kind!r}; there are: {', '.join(kind_names())}")
    own = {key: value for key, value in values.items() if kind in (kinds_with(key) or [kind])}
    return params_class(kind).model_validate(own | {"kind": kind})
