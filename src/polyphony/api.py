"""Training and opening a model from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polyphony.model.model import Model
from polyphony.progress import quietly


def load(path: str | Path, *, device: str = "auto", quiet: bool = False) -> Model:
    """Open a model folder, or the model of a project or of a `train` folder."""
    return Model(path, device=device, quiet=quiet)


def train(
    data: str | Path | None,
    out: str | Path,
    *,
    preset: str | None = None,
    params: Mapping[str, Any] | None = None,
    init: str | Path | Model | None = None,
    quiet: bool = False,
) -> Model:
    """Train a model on a dataset, through the steps that `dvc repro` runs.

    Called again with the same `out`, it goes on from where it stopped, and repeats only the steps
    that a change of the data or the params affects.

    Args:
        data: The dataset's folder, or None for the synthetic demo.
        out: A folder of its own, which gets a project's outputs/, metrics/ and params.yaml.
        preset: By default, the one that `polyphony init` would pick.
        params: Changes to the preset, such as `{"diffusion.sampling_steps": 50}`.
        init: A trained model to start from, or its folder. Its classes are matched by name.
        quiet: Print nothing, here or when the model predicts.
    """
    # Deferred: prediction needs none of it.
    from polyphony.project.create import choose_params
    from polyphony.project.local import run_pipeline

    dataset = None if data is None else Path(data)
    changes = {
        key: str(value) if isinstance(value, Path) else value
        for key, value in (params or {}).items()
    }
    start = init.path if isinstance(init, Model) else init
    _, chosen = choose_params(dataset, preset, changes, Path(start) if start else None)
    with quietly(quiet):
        run_pipeline(Path(out), chosen)
    return Model(out, device=chosen.compute.device, quiet=quiet)
