"""Finding in `prepare` what would otherwise stop a later stage, hours on. It only reads."""

from polyphony.data.dataset import Dataset
from polyphony.errors import closest
from polyphony.hub import text_model_revision
from polyphony.pipeline.stage import Stage


def preflight(stage: Stage, dataset: Dataset) -> None:
    params, problems = stage.params, dataset.problems
    available = {"motion": True, "logits": dataset.layout.kind == "videos"}
    available["semantic"] = params.semantic.enabled
    if not any(available[block] for block in params.condition.blocks):
        problems.add(
            "condition.blocks leaves stage 3 nothing to read: logits need videos, and semantic "
            "needs semantic.enabled"
        )
    grouped = [label for labels in params.evaluation.groups.values() for label in labels]
    for label in grouped if dataset.classes else []:
        if dataset.all_classes.find(label) is None:
            problems.add(f"evaluation.groups: no class {label!r}{closest(label, dataset.classes)}")
    for label in params.evaluation.background if dataset.classes else []:
        if dataset.all_classes.find(label) is None:
            hint = closest(label, dataset.classes)
            dataset.notes.append(f"evaluation.background: no class {label!r}{hint}")
    if params.semantic.enabled:
        with problems.collect():
            text_model_revision(params.semantic)
