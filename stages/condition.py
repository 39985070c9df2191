"""Stage 2: join motion, logits and semantics into standardised MAS features."""

from polyphony.files import array_path, write_array
from polyphony.pipeline import paths
from polyphony.pipeline.prepared import Prepared
from polyphony.pipeline.stage import Stage, run_stage
from polyphony.progress import progress
from polyphony.semantic.mas import Conditioner
from polyphony.semantic.model import load_semantic
from polyphony.training.device import Runtime


def main(stage: Stage) -> None:
    params, dataset = stage.params, Prepared.read()
    tcn = load_semantic(paths.MODEL / "semantic")
    conditioner = Conditioner(params.condition, tcn, Runtime.choose(params.compute))
    training = progress(dataset.having("train"), "statistics")
    conditioner.fit(dataset.features(video, params.data.path) for video in training)
    folder = stage.scratch / "mas"
    for video in progress(dataset.recordings, "MAS features"):
        if not (path := array_path(folder, video.name)).exists():
            write_array(path, conditioner(dataset.features(video, params.data.path)))
    stage.publish(folder, paths.MAS)
    conditioner.save(paths.MODEL / "condition")


if __name__ == "__main__":
    run_stage("condition", main)
