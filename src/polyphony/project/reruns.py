"""Which stages the next `dvc repro` will run, and why."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from polyphony.config.schema import Params
from polyphony.config.yaml_text import read_yaml
from polyphony.project.lock import LastRun
from polyphony.project.pipeline import step_names
from polyphony.project.stamps import VERSIONS, current_stamps


class Record(BaseModel):
    """How a stage's last run differs from the project as it is now."""

    stamp: str
    changed_params: dict[str, Any] = {}
    """The value that it ran with, by dotted key."""
    changed_inputs: dict[str, str] = {}
    """The hash that it ran with, by path."""


def records_of(last: LastRun) -> dict[str, Record]:
    records = {}
    for stage, entry in last.records.items():
        stamps = entry.get("params", {}).get(VERSIONS)
        if stamps:
            records[stage] = Record(
                stamp=next(iter(stamps.values())),
                changed_params=last.changed_params(stage),
                changed_inputs=last.changed_inputs(stage),
            )
    return records


def explain_reruns(
    folder: Path, params: Params, records: dict[str, Record], *, scripts: Path
) -> dict[str, str]:
    """By DVC's name for each stage. `scripts` is the project whose stages/ will run."""
    entries = read_yaml(folder / "dvc.yaml")["stages"]
    reruns = {}
    for step, stamp in current_stamps(scripts, step_names(), params.backbone.kind).items():
        names = [f"generate@{name}" for name in params.generate] if step == "generate" else [step]
        for stage in names:
            reason = _reason(records.get(stage), stamp)
            if reason and not entries.get(step, {}).get("frozen"):
                reruns[stage] = reason
    return reruns


def _reason(record: Record | None, stamp: str) -> str | None:
    if record is None:
        return "it has not run yet"
    changed = [*record.changed_params, *record.changed_inputs]
    if changed:
        return f"{', '.join(changed)} changed since it ran"
    if record.stamp == stamp:
        return None
    if record.stamp.partition("+")[0] != stamp.partition("+")[0]:
        return "this release changes its results"
    return "its code was edited"
