"""What stages record beside their arrays: a model's config, metrics and learning curves."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from polyphony.files import write_json, write_text, write_versioned
from polyphony.pipeline import paths


def rounded(values: Any) -> Any:
    if isinstance(values, dict):
        return {key: rounded(value) for key, value in values.items()}
    return round(values, 4) if isinstance(values, float) else values


def save_config(folder: Path, config: dict[str, Any]) -> None:
    versions = {package: version(package) for package in ("polyphony", "torch", "timm")}
    write_versioned(folder / "config.json", {**config, "versions": versions})


def write_metrics(name: str, metrics: dict[str, Any]) -> None:
    write_json(paths.METRICS / f"{name}.json", rounded(metrics))


def write_curve(name: str, curve: list[dict[str, float]]) -> None:
    """A stage that did not train writes one empty point: DVC cannot plot a file with none."""
    rows = [f"{point['step']},{point['loss']:.5f},{point['score']:.3f}" for point in curve]
    write_text(paths.CURVES / f"{name}.csv", "\n".join(["step,loss,score", *(rows or ["0,,"]), ""]))
