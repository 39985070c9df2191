"""Following docs/extending.md, word for word, in a copy of the checkout."""

import re

import numpy as np
from projects import ROOT, TINY, copy_package, edit, metrics, shell, stages_run

from polyphony.config.params import preset
from polyphony.config.yaml_text import read_yaml
from polyphony.project.create import create

PAGE = (ROOT / "docs/extending.md").read_text()


def follow(heading, checkout, project):
    """Apply a section's code, run its commands, and return the stages that each one ran."""
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    ran = []
    for language, block in re.findall(r"(?s)```(\w+)\n(.*?)```", section):
        if language == "sh":
            ran += [stages_run(shell(project, "sh", "-c", line)) for line in block.splitlines()]
            continue
        name, *lines = block.splitlines(keepends=True)
        file = checkout / name.strip("# \n")
        if language == "diff":
            old = "".join(line[1:] for line in lines if line[0] == " ")
            edit(file, old, "".join(line[1:] for line in lines))
        else:
            file.parent.mkdir(exist_ok=True)
            file.write_text("".join(lines))
    return ran


def last_loss(project):
    return np.loadtxt(project / "outputs/curves/segmenter.csv", delimiter=",", skiprows=1)[-1, 1]


def test_a_loss_and_a_backbone_can_be_added(tmp_path, monkeypatch):
    checkout = tmp_path / "checkout"
    copy_package(checkout)
    monkeypatch.setenv("PYTHONPATH", str(checkout / "src"))
    project = tmp_path / "project"
    create(project, preset("demo", TINY | {"semantic.enabled": False}))
    shell(project, "dvc", "repro")

    plain = last_loss(project)
    reruns = ["train_segmenter", "assemble", "evaluate", "evaluate_live"]
    assert follow("A loss", checkout, project) == [[], reruns]
    # Seven classes have an entropy of at most 1.95, and of two streams one may count double.
    assert 0.2 < plain - last_loss(project) < 0.6

    other_kind, other_cells = follow("A backbone", checkout, project)
    assert other_kind[:3] == ["prepare", "extract_frozen", "train_backbone"]
    assert other_cells[:2] == ["train_backbone", "extract_features"]
    assert metrics(project, "recognition")["train"]["top1"] > 50
    assert np.load(min(project.glob("outputs/features/test/motion/*"))).shape[0] == 3 * 3 * 4**2
    (stored,) = sorted(project.glob("outputs/predictions/segments/*"))[:1]
    shell(project, "polyphony", "predict", f"outputs/demo/videos/{stored.stem}.mp4", "--out", "new")
    assert (project / "new" / stored.name).read_text() == stored.read_text()

    shell(tmp_path, "polyphony", "init", "own", "-S", "backbone.kind=linear")
    params = read_yaml(tmp_path / "own/params.yaml")
    assert params["backbone"] == {"kind": "linear", "cells": 8, "ridge": 1}
