"""Commands that read labels."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polyphony.cli.options import AsJson, Estimate, Settings
from polyphony.cli.printing import print_json, print_table

if TYPE_CHECKING:
    from polyphony.data.params import Data


def check(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A dataset, or a project.")],
    segments: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also write every label, as it was read, to this CSV."),
    ] = None,
    preview: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also draw what the model will see, in this PNG."),
    ] = None,
    estimate: Estimate = True,
    settings: Settings = None,
) -> None:
    """Read a dataset. Print its summary, and every problem at once."""
    from polyphony.config.params import parse_changes, read_params
    from polyphony.data.check import check_dataset
    from polyphony.files import check_outside
    from polyphony.project.create import choose_params
    from polyphony.project.estimate import print_estimate
    from polyphony.project.pipeline import require_current
    from polyphony.steps.history import open_dataset
    from polyphony.steps.paths import Paths

    changes = parse_changes(settings or [])
    if (path / "params.yaml").is_file():
        if (path / "dvc.yaml").is_file():
            require_current(path)
        params = read_params(path / "params.yaml", changes)
        paths = Paths(path)
    else:
        wanted = {"data.prefer": "videos"} if preview else {}
        _, params = choose_params(path, None, {"data.path": str(path), **wanted, **changes})
        paths = None
    if preview:
        from polyphony.report.preview import check_preview_name, write_preview

        check_preview_name(preview)
    dataset = open_dataset(params, paths)
    if preview:
        check_outside(preview, dataset.config.path)
    check_dataset(dataset, segments)
    if preview:
        view = write_preview(preview, dataset, params.video, square=params.backbone.needs_square)
        print(f"The model will see {view}: {preview}")
    if estimate:
        print_estimate(params, dataset)
    print("No problems.")


def score(
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="A dataset, a folder or a file.")],
    predictions: Annotated[Path, typer.Argument(metavar="PREDICTIONS", help="A folder or a file.")],
    background: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A class to leave out of the edit and F1 scores. May be repeated."
        ),
    ] = None,
    as_json: AsJson = False,
    settings: Settings = None,
) -> None:
    """Score any method's labels, in any format."""
    from polyphony.evaluation.any_format import score_any

    (truth,), config = _with_their_params([truth], settings)
    scores, predicted_videos, true_videos = score_any(truth, predictions, background or [], config)
    if as_json:
        print_json(scores)
    else:
        coordination = scores.pop("coordination", None)
        print_table(scores)
        if coordination:
            print()
            print_table({"coordination": coordination})
    print(f"Scored {predicted_videos} of the truth's {true_videos} videos.", file=sys.stderr)


def study(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="Predictions, a dataset or any label files."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")],
    cycle: Annotated[
        str | None, typer.Option(metavar="LABEL", help="The action with which each cycle starts.")
    ] = None,
    stream: Annotated[
        str | None, typer.Option(metavar="NAME", help="The hand whose --cycle action counts.")
    ] = None,
    idle: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Another class that is no work. May be repeated."),
    ] = None,
    videos: Annotated[
        bool, typer.Option(help="Put small copies of the videos on the page.")
    ] = True,
    settings: Settings = None,
) -> None:
    """A time study: counts, durations, idle time and cycles, as a page and CSV files."""
    from polyphony.data.people import people_of
    from polyphony.study.sources import gather
    from polyphony.study.writing import PAGE, check_free, cycles_of, write_study

    paths, config = _with_their_params(paths, settings)
    check_free(out, paths)
    sources = gather(paths, config, idle or [])
    cycles = cycles_of(sources.study, cycle, stream) if cycle else None
    people = people_of(sources.study.labels, config.group, config.camera) if config.group else {}
    write_study(out, sources, cycles, people, videos=videos)
    print(f"See {out / PAGE}")


def _with_their_params(paths: list[Path], settings: list[str] | None) -> tuple[list[Path], Data]:
    """A project stands for its dataset, as its params read it."""
    from polyphony.config.params import merge, parse_changes, read_params
    from polyphony.config.parsing import parse
    from polyphony.config.schema import Params

    changes = parse_changes(settings or [])
    first, *others = paths
    if not (first / "params.yaml").is_file():
        return paths, parse(Params, merge({}, changes), "-S").data
    config = read_params(first / "params.yaml", changes).data.below(first)
    return [Path(config.path), *others], config
