"""Summaries of each stage's results, which another processor's rounding does not move.

Every stage runs alone on the stored project's inputs, so that only its own change shows.
"""

import hashlib
import json
import re
import shutil
from collections import defaultdict

import av
import numpy as np
import safetensors.numpy
from projects import FIXTURES, ROOT, SHORT_GRID, STAGES, change_params, format1_project, run_stages

from polyphony.config.yaml_text import read_yaml
from polyphony.model.backbone.kinds import kind_names
from polyphony.project.upgrade import upgrade
from polyphony.versions.modules import PACKAGE, content_hash
from polyphony.versions.stamps import (
    BACKBONE_STAGES,
    PROXIES,
    proxy_files,
    result_name,
    stage_files,
)

STORED = FIXTURES / "results.json"
TOLERANCE = 3e-4
TOLERANCE_BY_ENDING = {
    # libx264 encodes watchable video differently on each kind of processor.
    ".mp4": 1e-2,
    # Training magnifies the rounding of its inputs, which differs by processor and by torch.
    "parts/live .safetensors": 5e-3,
}
PROJECTIONS = 4
BRIEF = {"backbone.training.max_steps": 8, "diffusion.training.epochs": 4}
PAPERS_RECIPE = {
    "mixup": 0.8,
    "cutmix": 1,
    "rand_augment": 7,
    "drop_path": 0.3,
    "drop_tokens": 0.5,
    "layer_decay": 0.9,
    "alternate": False,
    "average_weights": 0.2,
}
CASES = {
    "generate": [{"generate.demo": {"videos": 2}}],
    "prepare": [{}, {"video.crop": "auto"}],
    "extract_frozen": [{}],
    "train_backbone": [
        {},
        {"backbone.training": PAPERS_RECIPE, "backbone.model": {"depth": 2, "pool_grid": 2}},
        {"backbone.weights": "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"},
    ],
    "extract_features": [{}],
    "train_semantic": [{}],
    "condition": [{}],
    "train_segmenter": [
        {},
        {
            "diffusion.model": {"direct_condition": False, "sample_rate": "auto"},
            "diffusion.training": {"label_sigma": 1.4, "batch_size": 2, "time_stretch": 0.1},
        },
        {"diffusion.model": {"architecture": "mstcn", "condition": ["input", "prediction"]}},
        {"diffusion.training.optimizer": "muon"},
    ],
    "train_live": [{}],
    "assemble": [{}, {"postprocess.kind": "auto"}, {"postprocess.kind": "sequence"}],
    "extract_test_features": [{}],
    "evaluate": [{"evaluation": {"masks": ["boundary"], "clips": True}}],
    "evaluate_live": [{}],
}
GRID_STAGES = ("extract_frozen", *BACKBONE_STAGES, "train_live", "evaluate_live")
GRID = SHORT_GRID | {"backbone.kind": "grid", "backbone.schedule.max_steps": 3}
NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
# Hashes of weights differ in their last bit's rounding, and versions shape no result.
VOLATILE = r'(?s)[0-9a-f]{64}|,\s*"versions": \{.*?\}'


def stored_inputs(folder):
    project = format1_project(folder)
    upgrade(project)
    run_stages(project, "train_live", "assemble")
    change_params(project, BRIEF)
    return project


def measure(inputs, stage, folder):
    """The summaries of a stage's cases, by the name of the result that they belong to."""
    own = {}
    results = {result_name(stage, "adh_vit"): own}
    for number, changes in enumerate(CASES[stage]):
        ignore = shutil.ignore_patterns(".git", ".dvc", ".polyphony")
        project = shutil.copytree(inputs, folder / f"{stage}{number}", ignore=ignore)
        change_params(project, changes)
        run_stages(project, stage, stage)
        for output in STAGES[stage].outs:
            for suffix, summary in summarise(project / output).items():
                own[f"{number} {output} {suffix}"] = summary
        if stage == "prepare" and not changes:
            # A proxy's folder is named for the code's version, so they go by their own content.
            proxies = sorted(
                project.glob(".polyphony/proxies/*/0.mp4"), key=lambda p: pixels(p).sum()
            )
            results[PROXIES] = {"pixels": project_numbers([pixels(path) for path in proxies], "")}
    if stage in GRID_STAGES:
        results.setdefault(result_name(stage, "grid"), {}).update(measure_grid(inputs, stage))
    return results


def measure_grid(inputs, stage):
    """The stored project has no inputs for these stages, so each reads those of the one before."""
    project = inputs.with_name("grid")
    if not project.exists():
        shutil.copytree(inputs, project, ignore=shutil.ignore_patterns(".git", ".polyphony"))
        change_params(project, GRID)
        for name in ("prepare", *GRID_STAGES):
            run_stages(project, name, name)
    return {
        f"grid {output} {suffix}": summary
        for output in STAGES[stage].outs
        for suffix, summary in summarise(project / output).items()
    }


def summarise(output):
    numbers = defaultdict(list)
    texts = defaultdict(str)
    for file in [output, *sorted(output.rglob("*"))]:
        if not file.is_file() or file.suffix in (".png", ".html"):
            continue
        texts[file.suffix] += file.relative_to(output).as_posix()
        if file.suffix == ".npy":
            numbers[file.suffix].append(np.load(file))
        elif file.suffix == ".safetensors":
            tensors = safetensors.numpy.load_file(file)
            numbers[file.suffix] += [tensors[name] for name in sorted(tensors)]
        elif file.suffix == ".mp4":
            numbers[file.suffix].append(pixels(file))
        else:
            text = re.sub(VOLATILE, "", file.read_text())
            numbers[file.suffix].append(np.arcsinh(np.array(re.findall(NUMBER, text), float)))
            texts[file.suffix] += re.sub(NUMBER, "", text)
    return {suffix: project_numbers(numbers[suffix], texts[suffix]) for suffix in texts}


def pixels(video):
    """The mean of each quarter of each frame, which an encoder's own noise hardly moves."""
    with av.open(video) as container:
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    count, height, width, _ = frames.shape
    return frames.reshape(count, 2, height // 2, 2, width // 2, 3).mean((2, 4))


def project_numbers(arrays, text):
    """A hash of the text and the shapes, then the numbers' size and some random projections."""
    exact = hashlib.sha256(f"{text}{[array.shape for array in arrays]}".encode()).hexdigest()[:12]
    values = np.concatenate([array.ravel() for array in arrays]).astype(float)
    size = np.linalg.norm(values) or 1
    directions = np.random.RandomState(0).standard_normal((PROJECTIONS, len(values)))
    return [exact, *np.round([np.log(size), *directions @ values / size], 6).tolist()]


def differences(measured, stored):
    """The outputs whose summaries disagree."""

    unlike = measured.keys() ^ stored.keys()
    for key in measured.keys() & stored.keys():
        exact, *numbers = measured[key]
        stored_exact, *stored_numbers = stored[key]
        wider = [value for ending, value in TOLERANCE_BY_ENDING.items() if key.endswith(ending)]
        tolerance = max(wider, default=TOLERANCE)
        if exact != stored_exact or not np.allclose(numbers, stored_numbers, 0, tolerance):
            unlike.add(key)
    return sorted(unlike)


def read_stored():
    return json.loads(STORED.read_text())


def module_hashes():
    files = proxy_files()
    for stage in STAGES:
        for kind in kind_names():
            files |= stage_files(stage, kind, ROOT)
    found = {}
    for file in files:
        folder = PACKAGE if file.is_relative_to(PACKAGE) else ROOT
        found[file.relative_to(folder).as_posix()] = content_hash(file)
    return dict(sorted(found.items()))


def pipeline_hash():
    """Of all that a project holds a copy of."""
    scripts = {path.name: content_hash(path) for path in ROOT.glob("stages/*.py")}
    stages = read_yaml(ROOT / "dvc.yaml")["stages"]
    for stage in stages.values():
        stage.pop("frozen", None)
    return hashlib.sha256(json.dumps([stages, scripts], sort_keys=True).encode()).hexdigest()[:12]
