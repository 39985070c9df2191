"""What steps record beside their arrays: metrics and learning curves."""

from pathlib import Path
from typing import Any

from polyphony.files import read_text, write_json, write_text


def write_metrics(path: Path, metrics: dict[str, Any]) -> None:
    write_json(path, _rounded(metrics))


def _rounded(values: Any) -> Any:
    if isinstance(values, dict):
        return {key: _rounded(value) for key, value in values.items()}
    if isinstance(values, float):
        return round(values, 4)
    return values


def write_curve(path: Path, curve: list[dict[str, float]]) -> None:
    rows = [f"{point['step']},{point['loss']:.5f},{point['score']:.3f}\n" for point in curve]
    # DVC cannot plot a file with no points, so a stage that did not train writes an empty one.
    write_text(path, "step,loss,score\n" + "".join(rows or ["0,,\n"]))


def read_curve(path: Path) -> list[list[float]]:
    """Each point's step, loss and score. A copy of a project may lack the file."""
    lines = read_text(path).split()[1:] if path.is_file() else []
    return [list(map(float, line.split(","))) for line in lines if not line.endswith(",")]
