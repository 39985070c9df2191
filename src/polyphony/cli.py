"""The `polyphony` command. Each command imports what it needs, so that `--help` is instant."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from polyphony import __version__
from polyphony.errors import PolyphonyError, Problems, exit_on_error

FORMATS = ("csv", "json", "txt", "vtt", "eaf", "mp4")


def init(args: Namespace) -> None:
    """make a git and DVC project, ready for `dvc repro`"""
    from polyphony.config.params import parse_changes
    from polyphony.pipeline import project

    name, params = project.choose_params(args.data, args.preset, parse_changes(args.set))
    project.create(args.folder, params)
    print(f"Made {args.folder} with the preset {name}. Run `dvc repro` in it.")


def check(args: Namespace) -> None:
    """read a dataset; print its summary and every problem at once"""
    from polyphony.config.params import parse_changes
    from polyphony.pipeline.check import check_dataset

    check_dataset(args.path, parse_changes(args.set))


def predict(args: Namespace) -> None:
    """segment new videos, or feature files"""
    from polyphony.model import Model
    from polyphony.report.out_folder import OutFolder

    model, problems = Model(args.model, device=args.device), Problems()
    if "mp4" in args.format and not model.reads_video:
        raise PolyphonyError("--format mp4 needs a model that was trained on video")
    out = OutFolder(args.out, args.format, model.streams)
    for name, files in _name_inputs(args.videos, model.inputs).items():
        with problems.collect():
            out.check(name)
            by_stream = dict(zip(model.streams, files, strict=False))
            prediction = model.predict(by_stream if model.inputs > 1 else files[0])
            out.export(prediction, name, files[0])
            print(f"{name}: {len(prediction)} segments")
    problems.raise_any()


def _name_inputs(paths: list[Path], per_video: int) -> dict[str, list[Path]]:
    """Each video's files, by the name of its outputs. Namesakes keep the folders that differ."""
    if len(paths) % per_video:
        raise PolyphonyError(f"this model takes {per_video} files a video, in its streams' order")
    groups = [paths[start : start + per_video] for start in range(0, len(paths), per_video)]
    files = {Path(os.path.abspath(group[0])): group for group in groups}  # noqa: PTH100
    root = os.path.commonpath([file.parent for file in files])
    for naming in (lambda f: f.stem, lambda f: f.relative_to(root).with_suffix("").as_posix()):
        if len({naming(file).casefold() for file in files}) == len(files):
            return {naming(file): group for file, group in files.items()}
    return {file.relative_to(root).as_posix(): group for file, group in files.items()}


def score(args: Namespace) -> None:
    """score any method's label folders"""
    from polyphony.evaluation.folders import score_folders

    scores, predicted, true = score_folders(args.truth, args.predictions, args.background)
    if args.json:
        print(json.dumps(scores, indent=2, ensure_ascii=False))
    else:
        coordination = scores.pop("coordination", None)
        _print_table(scores)
        if coordination:
            print()
            _print_table({"coordination": coordination})
    print(f"Scored {predicted} of the truth's {true} videos.", file=sys.stderr)


def sweep(args: Namespace) -> None:
    """run one experiment for each value of a param; report mean and spread"""
    from polyphony.pipeline.sweep import sweep

    result = sweep(args.param, args.values)
    if args.json:
        print(json.dumps(result, indent=2, ensure_ascii=False))
        return
    rows = {f"{args.param}={value}": scores["mean"] for value, scores in result["runs"].items()}
    rows |= {"mean": result["mean"]["mean"], "std": result["std"]["mean"]}
    within = result["std_within_a_video"]
    _print_table(rows | ({"std within a video": within} if within else {}))


def crossval(args: Namespace) -> None:
    """run every split, each with its own three stages; report mean and spread"""
    from polyphony.pipeline.sweep import all_splits

    sweep(Namespace(param="data.split", values=all_splits(), json=args.json))


def link(args: Namespace) -> None:
    """point this project at the installed package, after cloning or moving it"""
    from polyphony.pipeline.project import link

    link(Path())


def _print_table(rows: Mapping[str, Mapping[str, float]]) -> None:
    width, columns = max(map(len, rows)), list(next(iter(rows.values())))
    print(" " * width, *(f"{column:>10}" for column in columns))
    for name, row in rows.items():
        print(f"{name:{width}}", *(f"{row[column]:10.2f}" for column in columns))


def _parser() -> ArgumentParser:
    parser = ArgumentParser("polyphony", description="Says what each hand does in every frame.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[Namespace], None], *shared: str) -> Callable[..., Any]:
        own = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        own.set_defaults(run=run)
        if "set" in shared:
            change = "change a param, such as data.group=^[^_]+; may be repeated"
            own.add_argument(
                "-S", "--set", action="append", default=[], metavar="KEY=VALUE", help=change
            )
        if "json" in shared:
            own.add_argument("--json", action="store_true", help="print JSON")
        return own.add_argument

    presets = sorted(path.stem for path in Path(__file__).parent.glob("config/presets/*.yaml"))
    add = command(init, "set")
    add("folder", type=Path, metavar="DIR")
    add("--data", type=Path, metavar="PATH", help="your dataset (default: a synthetic demo)")
    add("--preset", metavar="NAME", help=f"{', '.join(presets)} (default: by data and hardware)")

    add = command(check, "set")
    add("path", type=Path, metavar="PATH", help="a dataset, or a project")

    add = command(predict)
    add("videos", type=Path, nargs="+", metavar="VIDEO")
    add("--model", type=Path, default="outputs/model", metavar="PATH", help="default: %(default)s")
    add("--out", type=Path, required=True, metavar="DIR")
    add("--format", nargs="+", choices=FORMATS, default=["csv"], help="default: csv")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")

    add = command(score, "json")
    add("truth", type=Path, metavar="TRUTH")
    add("predictions", type=Path, metavar="PREDICTIONS")
    left_out = "a class to leave out of the edit and F1 scores; may be repeated"
    add("--background", action="append", default=[], metavar="NAME", help=left_out)

    command(crossval, "json")

    add = command(sweep, "json")
    add("param", metavar="KEY")
    add("values", nargs="+", metavar="VALUE")

    command(link)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    with exit_on_error():
        args.run(args)
