"""Stage 1: run ADH-ViT over every video, for its motion features and action logits."""

from typing import Any

from polyphony.evaluation.recognition import top_accuracy
from polyphony.files import write_array, write_versioned
from polyphony.pipeline import paths
from polyphony.pipeline.distributed import barrier, in_all_processes, is_first, shard
from polyphony.pipeline.prepared import Prepared, feature_paths
from polyphony.pipeline.records import write_metrics
from polyphony.pipeline.stage import Stage, run_stage
from polyphony.progress import progress


def main(stage: Stage) -> None:
    if Prepared.read().feature_layout:
        print("Skipped: the dataset has its own features.")
        write_versioned(paths.FEATURES / "features.json", {"precomputed": True})
        write_metrics("recognition", {})
    else:
        extract_all(stage)


@in_all_processes
def extract_all(stage: Stage) -> None:
    # Deferred, so that skipping the stage does not wait for torch and timm.
    from polyphony.backbone.extract import extract
    from polyphony.backbone.model import load_backbone
    from polyphony.pipeline.proxies import proxy_of
    from polyphony.training.cost import measure_cost
    from polyphony.training.device import Runtime

    params, dataset = stage.params, Prepared.read()
    runtime, folder = Runtime.choose(params.compute), stage.scratch / "features"
    model = load_backbone(paths.MODEL / "backbone").to(runtime.device)
    for video in progress(shard(dataset.recordings), "features", hidden=not is_first()):
        files = feature_paths(folder, video)
        if not all(file.exists() for file in files):
            proxy = proxy_of(video, dataset, params.data.path)
            arrays = extract(model, proxy, params.extraction.stride, runtime)
            for file, array in zip(files, arrays, strict=True):
                write_array(file, array)
    barrier()
    if not is_first():
        return
    write_versioned(folder / "features.json", {"precomputed": False})
    stage.publish(folder, paths.FEATURES)

    pixels = model.shape["pixels"]
    metrics: dict[str, Any] = measure_cost(model, (1, model.config.frames, 3, pixels, pixels))
    for role in ("train", "validation"):
        if videos := dataset.having(role):
            pairs = ((dataset.logits(video), dataset.labels(video)) for video in videos)
            metrics[role] = top_accuracy(pairs, dataset.streams)["mean"]
    write_metrics("recognition", metrics)


if __name__ == "__main__":
    run_stage("extract_features", main)
