"""python -m benchmarks --diffact PATH [--json FILE] [--only ROW...]"""

from argparse import ArgumentParser
from pathlib import Path

import torch

from benchmarks import backbone, default, scoring, segmenter
from polyphony.files import write_json
from polyphony.runtime.device import Runtime
from polyphony.runtime.params import Compute

ROWS = {
    "training_from_files": default.training,
    "predicting": default.predicting,
    "segmenter_training": segmenter.training,
    "sampling": segmenter.sampling,
    "extraction_dense": backbone.extraction_dense,
    "extraction": backbone.extraction,
    "backbone_training": backbone.training,
    "scoring": scoring.scoring,
}


def main() -> None:
    parser = ArgumentParser("python -m benchmarks", description="Time each stage beside its peer.")
    parser.add_argument("--diffact", type=Path, required=True, help="a checkout of DiffAct")
    parser.add_argument("--json", type=Path, help="where to write each row's lowest ratio")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument(
        "--precision",
        choices=("float32", "bfloat16"),
        default="float32",
        help="DiffAct is always in float32, so only that is like for like",
    )
    args = parser.parse_args()
    if not (args.diffact / "model.py").is_file():
        parser.error(f"{args.diffact} is not a checkout of DiffAct: it has no model.py")

    runtime = Runtime.choose(Compute(precision=args.precision))
    print(f"{runtime.device}, {runtime.dtype}, {torch.get_num_threads()} threads; times in seconds")
    print(f"{'':42}{'ratio':>8}{'ours':>11}{'peer':>11}{'our first':>11}{'peer first':>11}")
    lowest: dict[str, float] = {}
    for row in args.only:
        for result in ROWS[row](args.diffact, runtime):
            lowest[row] = min(lowest.get(row, result.ratio), result.ratio)
            times = "".join(f"{seconds:11.3f}" for seconds in result[1:])
            print(f"{f'{row}, {result.case}':42}{result.ratio:7.2f}x{times}", flush=True)
    if args.json:
        write_json(args.json, {row: round(ratio, 2) for row, ratio in lowest.items()})


if __name__ == "__main__":
    main()
