"""Where the stages put their outputs. dvc.yaml lists the same paths."""

import os
from pathlib import Path

DEMO = Path("outputs/demo")
DATASET = Path("outputs/dataset")
SENTENCES = Path("outputs/sentences.json")
TRAINING_LABELS = Path("outputs/labels/training")
TEST_LABELS = Path("outputs/labels/test")
FEATURES = Path("outputs/features")
MAS = Path("outputs/mas")
MODEL = Path("outputs/model")
CURVES = Path("outputs/curves")
PREDICTIONS = Path("outputs/predictions")
REPORT = Path("outputs/report")
METRICS = Path("metrics")


def work_folder() -> Path:
    """Proxies and resume state. DVC deletes a stage's outputs before it runs, but not this, and
    queued experiments share it."""
    return Path(os.environ.get("DVC_ROOT", ".")).absolute() / ".polyphony"
