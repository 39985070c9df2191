"""Commands that make a project, upgrade it, and export from it."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from polyphony.cli.options import Estimate, Settings

PRESETS = sorted(path.stem for path in Path(__file__).parent.parent.glob("config/presets/*.yaml"))


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    data: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Your dataset. Default: a synthetic demo.")
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"{', '.join(PRESETS)}. Default: by data and hardware."),
    ] = None,
    start: Annotated[
        Path | None,
        typer.Option("--from", metavar="MODEL", help="A trained model, or project, to start from."),
    ] = None,
    estimate: Estimate = True,
    settings: Settings = None,
) -> None:
    """Make a git and DVC project, ready for `dvc repro`."""
    from polyphony.config.params import parse_changes
    from polyphony.project.create import check_start, choose_params, create
    from polyphony.project.estimate import print_estimate

    name, params = choose_params(data, preset, parse_changes(settings or []), start)
    dataset = check_start(folder, params)
    if dataset:
        for note in dataset.notes:
            print(f"note: {note}")
        if estimate:
            print_estimate(params, dataset)
    create(folder, params, dataset)
    print(f"Made {folder} with the preset {name}. Run `dvc repro` in it.")


class Exported(StrEnum):
    """The features that can be exported."""

    STAGE_1 = "stage1"
    MOTION = "motion"
    MAS = "mas"


def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    features: Annotated[
        Exported,
        typer.Option(help="stage1: motion and every stream's logits. mas: what stage 3 reads."),
    ] = Exported.STAGE_1,
) -> None:
    """Write this project's features, labels and split in the MS-TCN layout, for other methods."""
    from polyphony.project.export import export

    export(Path(), out, features.value)


def upgrade(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Change nothing.")] = False,
) -> None:
    """Bring this project up to date, keep its training, and say what will rerun."""
    from polyphony.project.upgrade import upgrade

    outcome = upgrade(Path(), dry_run=dry_run)
    if not outcome.notes:
        print("The project's files are up to date.")
    elif dry_run:
        print("Nothing was changed. In an upgrade:")
    else:
        print("Upgraded. Commit the changes with git.")
    for note in outcome.notes:
        print(f"  {note}")
    if not outcome.reruns:
        print("`dvc repro` will rerun nothing.")
        return
    print("`dvc repro` will run these stages, and later ones whose inputs then change:")
    for stage, reason in outcome.reruns.items():
        print(f"  {stage}: {reason}")
