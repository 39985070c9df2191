# Each stage lists the params and inputs that it uses, so a change reruns no more than it must.
# Its line in stages/versions.yaml stands for its code. `polyphony upgrade` keeps this file current.
stages:
  preflight:
    cmd: python -m stages.preflight
    meta: {format_version: 2}
    always_changed: true
    outs:
      - stages/versions.yaml: {cache: false, persist: true}

  generate:
    foreach: ${generate}
    do:
      cmd: python -m stages.generate
      params:
        - generate
        - stages/versions.yaml: [generate]
      outs:
        - outputs/demo

  prepare:
    cmd: python -m stages.prepare
    params:
      - data
      - start
      - video
      - backbone.kind
      - stages/versions.yaml: [prepare]
    deps:
      - ${data.path}
    outs:
      - outputs/dataset/training
      - outputs/dataset/test
      - outputs/labels/training
      - outputs/labels/test
      - outputs/sentences.json
      - roles.yaml: {cache: false, persist: true}  # It is read too, so that roles last.

  extract_frozen:
    cmd: python -m stages.extract_frozen
    params:
      - frozen
      - backbone.kind
      - compute.precision
      - stages/versions.yaml: [extract_frozen]
    deps:
      - outputs/dataset/training
      - outputs/dataset/test
    outs:
      - outputs/frozen/training
      - outputs/frozen/test

  train_backbone:
    cmd: python -m stages.train_backbone
    params:
      - seed
      - backbone
      - start
      - data.group
      - data.camera
      - compute.precision
      - stages/versions.yaml: [train_backbone]
    deps:
      - outputs/dataset/training
      - outputs/labels/training
      - outputs/frozen/training
    outs:
      - outputs/parts/backbone
      - outputs/curves/backbone.csv

  extract_features:
    cmd: python -m stages.extract_features
    params:
      - extraction
      - compute.precision
      - stages/versions.yaml: [extract_features]
    deps:
      - outputs/dataset/training
      - outputs/labels/training
      - outputs/frozen/training
      - outputs/parts/backbone
    outs:
      - outputs/features/training
      - outputs/stage_metrics/recognition.json

  train_semantic:
    cmd: python -m stages.train_semantic
    params:
      - seed
      - semantic
      - compute.precision
      - stages/versions.yaml: [train_semantic]
    deps:
      - outputs/dataset/training
      - outputs/labels/training
      - outputs/sentences.json
      - outputs/features/training
    outs:
      - outputs/parts/semantic
      - outputs/curves/semantic.csv
      - outputs/stage_metrics/semantic.json

  condition:
    cmd: python -m stages.condition
    params:
      - condition
      - compute.precision
      - stages/versions.yaml: [condition]
    deps:
      - outputs/dataset/training
      - outputs/features/training
      - outputs/parts/semantic
    outs:
      - outputs/parts/condition
      - outputs/mas/training

  train_segmenter:
    cmd: python -m stages.train_segmenter
    params:
      - seed
      - diffusion.model
      - diffusion.training
      - diffusion.checkpoint
      - start
      - compute.precision
      - stages/versions.yaml: [train_segmenter]
    deps:
      - outputs/dataset/training
      - outputs/labels/training
      - outputs/mas/training
    outs:
      - outputs/parts/segmenter
      - outputs/curves/segmenter.csv
      - outputs/stage_metrics/segmenter.json

  train_live:
    cmd: python -m stages.train_live
    params:
      - seed
      - live
      - backbone.kind
      - evaluation.background
      - compute.precision
      - stages/versions.yaml: [train_live]
    deps:
      - outputs/dataset/training
      - outputs/labels/training
      - outputs/frozen/training
      - outputs/features/training
      - outputs/parts/backbone
    outs:
      - outputs/parts/live
      - outputs/curves/live.csv

  assemble:
    cmd: python -m stages.assemble
    params:
      - diffusion.sampling_steps
      - diffusion.eta
      - diffusion.samples
      - diffusion.sampling_seed
      - postprocess
      - evaluation.background
      - data.camera
      - data.idle
      - start
      - extraction
      - compute.precision
      - stages/versions.yaml: [assemble]
    deps:
      - outputs/dataset/training
      - outputs/labels/training
      - outputs/features/training
      - outputs/mas/training
      - outputs/parts
      - outputs/stage_metrics
    outs:
      # The last whole model stays until the next one is whole.
      - outputs/model/inference.json: {persist: true}
      - outputs/model/backbone: {persist: true}
      - outputs/model/semantic: {persist: true}
      - outputs/model/condition: {persist: true}
      - outputs/model/segmenter: {persist: true}
      - outputs/model/live: {persist: true}
      - outputs/model/familiarity: {persist: true}
      - metrics/recognition.json: {cache: false}
      - metrics/semantic.json: {cache: false}
      - metrics/segmenter.json: {cache: false}

  extract_test_features:
    cmd: python -m stages.extract_test_features
    params:
      - extraction
      - compute.precision
      - stages/versions.yaml: [extract_test_features]
    deps:
      # These two decide outputs/frozen/test. Each dep is a column of `dvc exp show`.
      - outputs/dataset/test
      - outputs/parts/backbone
    outs:
      - outputs/features/test

  evaluate:
    cmd: python -m stages.evaluate
    params:
      - evaluation
      - data.split
      - seed
      - compute.precision
      - stages/versions.yaml: [evaluate]
    deps:
      - outputs/dataset/test
      - outputs/labels/test
      - outputs/features/test
      - outputs/model/inference.json  # It holds each part's hash, and those decide the curves.
      # For the training labels that the model disputes.
      - outputs/dataset/training
      - outputs/labels/training
      - outputs/features/training
    outs:
      - outputs/model/errors.json: {persist: true}
      - outputs/mas/test
      - outputs/predictions
      - outputs/report
      - metrics/segmentation.json: {cache: false}
      - metrics/analysis.json: {cache: false}
      - metrics/videos.json: {cache: false}
    metrics:
      - metrics/headline.json: {cache: false}

  evaluate_live:
    cmd: python -m stages.evaluate_live
    params:
      - evaluation.background
      - compute.precision
      - stages/versions.yaml: [evaluate_live]
    deps:
      - outputs/dataset/test
      - outputs/labels/test
      - outputs/parts
    outs:
      - metrics/live.json: {cache: false}

plots:
  - Stage 1 loss:
      x: step
      y: {outputs/curves/backbone.csv: loss}
  - Stage 1 score:
      x: step
      y: {outputs/curves/backbone.csv: score}
      y_label: top-1 of frames
  - Stage 2 loss:
      x: step
      y: {outputs/curves/semantic.csv: loss}
  - Stage 2 score:
      x: step
      y: {outputs/curves/semantic.csv: score}
      y_label: accuracy of the nearest sentence
  - Stage 3 loss:
      x: step
      y: {outputs/curves/segmenter.csv: loss}
  - Stage 3 score:
      x: step
      y: {outputs/curves/segmenter.csv: score}
      y_label: average of the five scores
  - outputs/report/timelines
  - outputs/report/denoising.png
