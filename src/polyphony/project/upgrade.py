"""`polyphony upgrade`: bring a project up to this release, and keep its training."""

import copy
from pathlib import Path
from typing import Any

from dvc.utils.collections import apply_diff
from dvc.utils.serialize import load_yaml, modify_yaml
from pydantic import BaseModel

from polyphony.config.params import read_values
from polyphony.config.parsing import parse
from polyphony.config.render import render
from polyphony.config.schema import Params
from polyphony.files import read_json, read_text, write_bytes, write_json, write_text
from polyphony.project import format1, format1_lock
from polyphony.project.create import write_scripts
from polyphony.project.dvc_records import LOCK, keep_lock, mend_all
from polyphony.project.lock import LastRun
from polyphony.project.new_params import add_params, missing_params
from polyphony.project.pipeline import PROJECT_FORMAT, TEMPLATE, UPGRADE_PLAN, project_format
from polyphony.project.reruns import Record, explain_reruns, records_of
from polyphony.project.tools import git
from polyphony.steps.paths import WORK

BACKUP = Path(WORK, "before-upgrade")


class Outcome(BaseModel):
    """What an upgrade does to a project."""

    notes: list[str]
    reruns: dict[str, str]
    """Why each of these stages will run."""


class Plan(Outcome):
    """A migration from format 1. It is stored first, so that a stopped upgrade can start again."""

    params: dict[str, Any]
    records: dict[str, Record]
    mixed: list[str]


def upgrade(folder: Path, *, dry_run: bool = False) -> Outcome:
    plan_file = folder / UPGRADE_PLAN
    if not dry_run:
        mend_all(folder)
    if plan_file.exists():
        plan = Plan(**read_json(plan_file))
    elif project_format(folder) == PROJECT_FORMAT:
        return _refresh(folder, dry_run=dry_run)
    else:
        last = LastRun(folder)
        format1.restore_outputs(folder, last, dry_run=dry_run)
        plan = _plan(folder, last)
        if not dry_run:
            _back_up(folder)
            write_json(plan_file, plan.model_dump())
    if not dry_run:
        _migrate(folder, plan)
        plan_file.unlink()
    return plan


def _refresh(folder: Path, *, dry_run: bool) -> Outcome:
    """The format is today's, but the release may have new params and new results."""
    values = read_values(folder / "params.yaml")
    params = parse(Params, values, folder / "params.yaml")
    missing = missing_params(params, values)
    if missing and not dry_run:
        add_params(folder, missing)
    notes = []
    if missing:
        notes.append(f"params.yaml gains {', '.join('.'.join(new.keys) for new in missing)}.")
    reruns = explain_reruns(folder, params, records_of(LastRun(folder)), scripts=folder)
    return Outcome(notes=notes, reruns=reruns)


def _plan(folder: Path, last: LastRun) -> Plan:
    values = read_values(folder / "params.yaml")
    notes = [f"dvc.yaml, stages/ and params.yaml are rewritten. The old ones are in {BACKUP}."]
    params = parse(Params, format1.migrate_params(values, folder, notes), folder / "params.yaml")
    mixed = format1.mixed_stages(last)
    if mixed:
        notes.append("outputs/model is removed: a stopped retraining left parts of two models.")
    records = format1_lock.translate(folder, last, values, params, has_model=not mixed)
    reruns = explain_reruns(folder, params, records, scripts=TEMPLATE)
    return Plan(
        notes=notes, reruns=reruns, params=params.model_dump(), records=records, mixed=mixed
    )


def _back_up(folder: Path) -> None:
    files = [folder / name for name in ("dvc.yaml", LOCK, "params.yaml")]
    for file in [*files, *folder.glob("stages/*.py")]:
        if file.is_file():
            write_bytes(folder / BACKUP / file.relative_to(folder), file.read_bytes())


def _migrate(folder: Path, plan: Plan) -> None:
    # These come first: with them, `dvc repro` stops at preflight for as long as the plan exists.
    write_scripts(folder)
    _replace_pipeline(folder)
    params = parse(Params, plan.params, UPGRADE_PLAN)
    write_text(folder / "params.yaml", render(params))
    if not (folder / "roles.yaml").exists():
        prepared = plan.records.get("prepare")
        format1.record_roles(
            folder, params, prepared.changed_params.get("data", {}) if prepared else {}
        )
    format1.migrate_outputs(folder, list(plan.records), plan.mixed)
    format1.forget_code_remote(folder)
    format1_lock.write_lock(folder, folder / BACKUP / LOCK, plan.records)
    keep_lock(folder)
    # An experiment sees only the files that git knows.
    git(folder, "add", "stages", "dvc.yaml", LOCK, "params.yaml", "roles.yaml", ".dvc/config")
    format1.remove_leftovers(folder, model_is_mixed=bool(plan.mixed))


def _replace_pipeline(folder: Path) -> None:
    """Keep what the user added to dvc.yaml: stages, plots, other sections, and freezing."""
    old = load_yaml(folder / BACKUP / "dvc.yaml")
    write_text(folder / "dvc.yaml", read_text(TEMPLATE / "dvc.yaml"))
    template = load_yaml(TEMPLATE / "dvc.yaml")
    new = copy.deepcopy(template)
    for name, stage in old["stages"].items():
        if name not in new["stages"]:
            new["stages"][name] = stage
        elif stage.get("frozen"):
            new["stages"][name]["frozen"] = True
    new["plots"] += [plot for plot in old.get("plots", []) if plot not in new["plots"]]
    new |= {section: content for section, content in old.items() if section not in new}
    if new != template:
        with modify_yaml(folder / "dvc.yaml") as pipeline:
            apply_diff(new, pipeline)
