# Each stage lists exactly the params and source files that it uses, so a change reruns no more
# than it must. remote://polyphony is the package's folder, wherever that is: see .dvc/config.
stages:
  generate:
    foreach: ${generate}
    do:
      cmd: python -m stages.generate
      params:
        - generate
      outs:
        - outputs/demo
      deps:
        - stages/generate.py
        - remote://polyphony/config/params.py
        - remote://polyphony/config/schema.py
        - remote://polyphony/data/names.py
        - remote://polyphony/demo.py
        - remote://polyphony/errors.py
        - remote://polyphony/files.py
        - remote://polyphony/pipeline/paths.py
        - remote://polyphony/pipeline/stage.py
        - remote://polyphony/progress.py
        - remote://polyphony/video/writer.py

  prepare:
    cmd: python -m stages.prepare
    params:
      - data
      - video
    outs:
      - outputs/dataset
      - outputs/labels/training
      - outputs/labels/test
      - outputs/sentences.json
    deps:
      - ${data.path}
      - stages/prepare.py
      - remote://polyphony/config/params.py
      - remote://polyphony/config/schema.py
      - remote://polyphony/data/actions.py
      - remote://polyphony/data/annotations/boris.py
      - remote://polyphony/data/annotations/cells.py
      - remote://polyphony/data/annotations/elan.py
      - remote://polyphony/data/annotations/header.py
      - remote://polyphony/data/annotations/read.py
      - remote://polyphony/data/annotations/table.py
      - remote://polyphony/data/annotations/tier.py
      - remote://polyphony/data/annotations/times.py
      - remote://polyphony/data/annotations/web_tools.py
      - remote://polyphony/data/classes.py
      - remote://polyphony/data/dataset.py
      - remote://polyphony/data/features.py
      - remote://polyphony/data/label_files.py
      - remote://polyphony/data/layout.py
      - remote://polyphony/data/names.py
      - remote://polyphony/data/prediction.py
      - remote://polyphony/data/segments.py
      - remote://polyphony/data/splits.py
      - remote://polyphony/data/streams.py
      - remote://polyphony/data/timeline.py
      - remote://polyphony/data/tracks.py
      - remote://polyphony/errors.py
      - remote://polyphony/files.py
      - remote://polyphony/hub.py
      - remote://polyphony/pipeline/distributed.py
      - remote://polyphony/pipeline/paths.py
      - remote://polyphony/pipeline/preflight.py
      - remote://polyphony/pipeline/prepared.py
      - remote://polyphony/pipeline/proxies.py
      - remote://polyphony/pipeline/stage.py
      - remote://polyphony/progress.py
      - remote://polyphony/video/proxy.py
      - remote://polyphony/video/source.py
      - remote://polyphony/video/writer.py

  train_backbone:
    cmd: python -m stages.train_backbone
    params:
      - seed
      - backbone
      - compute.precision
    outs:
      - outputs/model/backbone
      - outputs/curves/backbone.csv
    deps:
      - outputs/dataset
      - outputs/labels/training
      - stages/train_backbone.py
      - remote://polyphony/backbone/augment.py
      - remote://polyphony/backbone/extract.py
      - remote://polyphony/backbone/model.py
      - remote://polyphony/backbone/sampler.py
      - remote://polyphony/backbone/train.py
      - remote://polyphony/backbone/videomae.py
      - remote://polyphony/backbone/weights.py
      - remote://polyphony/config/params.py
      - remote://polyphony/config/schema.py
      - remote://polyphony/data/features.py
      - remote://polyphony/data/segments.py
      - remote://polyphony/data/timeline.py
      - remote://polyphony/errors.py
      - remote://polyphony/files.py
      - remote://polyphony/hub.py
      - remote://polyphony/pipeline/distributed.py
      - remote://polyphony/pipeline/paths.py
      - remote://polyphony/pipeline/prepared.py
      - remote://polyphony/pipeline/proxies.py
      - remote://polyphony/pipeline/records.py
      - remote://polyphony/pipeline/stage.py
      - remote://polyphony/progress.py
      - remote://polyphony/training/device.py
      - remote://polyphony/training/foreign.py
      - remote://polyphony/training/loop.py
      - remote://polyphony/training/ranks.py
      - remote://polyphony/training/store.py
      - remote://polyphony/video/clips.py
      - remote://polyphony/video/proxy.py
      - remote://polyphony/video/source.py
      - remote://polyphony/video/writer.py

  extract_features:
    cmd: python -m stages.extract_features
    params:
      - extraction
      - compute.precision
    outs:
      - outputs/features
    metrics:
      - metrics/recognition.json: {cache: false}
    deps:
      - outputs/dataset
      - outputs/labels/training
      - outputs/model/backbone
      - stages/extract_features.py
      - remote://polyphony/backbone/extract.py
      - remote://polyphony/backbone/model.py
      - remote://polyphony/backbone/sampler.py
      - remote://polyphony/backbone/videomae.py
      - remote://polyphony/config/params.py
      - remote://polyphony/config/schema.py
      - remote://polyphony/data/features.py
      - remote://polyphony/data/segments.py
      - remote://polyphony/data/timeline.py
      - remote://polyphony/errors.py
      - remote://polyphony/evaluation/recognition.py
      - remote://polyphony/evaluation/scores.py
      - remote://polyphony/files.py
      - remote://polyphony/pipeline/distributed.py
      - remote://polyphony/pipeline/paths.py
      - remote://polyphony/pipeline/prepared.py
      - remote://polyphony/pipeline/proxies.py
      - remote://polyphony/pipeline/records.py
      - remote://polyphony/pipeline/stage.py
      - remote://polyphony/progress.py
      - remote://polyphony/training/cost.py
      - remote://polyphony/training/device.py
      - remote://polyphony/training/ranks.py
      - remote://polyphony/training/store.py
      - remote://polyphony/video/clips.py
      - remote://polyphony/video/proxy.py
      - remote://polyphony/video/source.py
      - remote://polyphony/video/writer.py

  train_semantic:
    cmd: python -m stages.train_semantic
    params:
      - seed
      - semantic
      - compute.precision
    outs:
      - outputs/model/semantic
      - outputs/curves/semantic.csv
    metrics:
      - metrics/semantic.json: {cache: false}
    deps:
      - outputs/dataset
      - outputs/labels/training
      - outputs/sentences.json
      - outputs/features
      - stages/train_semantic.py
      - remote://polyphony/config/params.py
      - remote://polyphony/config/schema.py
      - remote://polyphony/data/features.py
      - remote://polyphony/data/segments.py
      - remote://polyphony/data/timeline.py
      - remote://polyphony/errors.py
      - remote://polyphony/files.py
      - remote://polyphony/hub.py
      - remote://polyphony/pipeline/paths.py
      - remote://polyphony/pipeline/prepared.py
      - remote://polyphony/pipeline/records.py
      - remote://polyphony/pipeline/stage.py
      - remote://polyphony/progress.py
      - remote://polyphony/semantic/model.py
      - remote://polyphony/semantic/text.py
      - remote://polyphony/semantic/train.py
      - remote://polyphony/training/cost.py
      - remote://polyphony/training/device.py
      - remote://polyphony/training/dropout.py
      - remote://polyphony/training/loop.py
      - remote://polyphony/training/ranks.py
      - remote://polyphony/training/sequences.py
      - remote://polyphony/training/store.py

  condition:
    cmd: python -m stages.condition
    params:
      - condition
      - compute.precision
    outs:
      - outputs/mas
      - outputs/model/condition
    deps:
      - outputs/dataset
      - outputs/features
      - outputs/model/semantic
      - stages/condition.py
      - remote://polyphony/config/params.py
      - remote://polyphony/config/schema.py
      - remote://polyphony/data/features.py
      - remote://polyphony/data/segments.py
      - remote://polyphony/data/timeline.py
      - remote://polyphony/errors.py
      - remote://polyphony/files.py
      - remote://polyphony/pipeline/paths.py
      - remote://polyphony/pipeline/prepared.py
      - remote://polyphony/pipeline/stage.py
      - remote://polyphony/progress.py
      - remote://polyphony/semantic/mas.py
      - remote://polyphony/semantic/model.py
      - remote://polyphony/training/device.py
      - remote://polyphony/training/dropout.py
      - remote://polyphony/training/sequences.py
      - remote://polyphony/training/store.py

  train_segmenter:
    cmd: python -m stages.train_segmenter
    params:
      - seed
      - diffusion.model
      - diffusion.training
      - diffusion.checkpoint
      - compute.precision
    outs:
      - outputs/model/segmenter
      - outputs/curves/segmenter.csv
    metrics:
      - metrics/segmenter.json: {cache: false}
    deps:
      - outputs/dataset
      - outputs/labels/training
      - outputs/mas
      - stages/train_segmenter.py
      - remote://polyphony/config/params.py
      - remote://polyphony/config/schema.py
      - remote://polyphony/data/features.py
      - remote://polyphony/data/segments.py
      - remote://polyphony/data/timeline.py
      - remote://polyphony/diffusion/batches.py
      - remote://polyphony/diffusion/layers.py
      - remote://polyphony/diffusion/losses.py
      - remote://polyphony/diffusion/model.py
      - remote://polyphony/diffusion/noise.py
      - remote://polyphony/diffusion/official.py
      - remote://polyphony/diffusion/sampling.py
      - remote://polyphony/diffusion/taps.py
      - remote://polyphony/diffusion/targets.py
      - remote://polyphony/diffusion/train.py
      - remote://polyphony/errors.py
      - remote://polyphony/evaluation/postprocess.py
      - remote://polyphony/evaluation/scores.py
      - remote://polyphony/files.py
      - remote://polyphony/pipeline/paths.py
      - remote://polyphony/pipeline/prepared.py
      - remote://polyphony/pipeline/records.py
      - remote://polyphony/pipeline/stage.py
      - remote://polyphony/progress.py
      - remote://polyphony/training/cost.py
      - remote://polyphony/training/device.py
      - remote://polyphony/training/dropout.py
      - remote://polyphony/training/foreign.py
      - remote://polyphony/training/graphs.py
      - remote://polyphony/training/loop.py
      - remote://polyphony/training/ranks.py
      - remote://polyphony/training/sequences.py
      - remote://polyphony/training/store.py

  evaluate:
    cmd: python -m stages.evaluate
    params:
      - diffusion
      - postprocess
      - evaluation
      - extraction
      - compute.precision
    outs:
      - outputs/model/inference.json
      - outputs/predictions
      - outputs/report
      - metrics/videos.json: {cache: false}
    metrics:
      - metrics/segmentation.json: {cache: false}
      - metrics/analysis.json: {cache: false}
    deps:
      - outputs/dataset
      - outputs/labels/training
      - outputs/labels/test
      - outputs/features
      - outputs/mas
      - outputs/model/backbone
      - outputs/model/segmenter
      - stages/evaluate.py
      - remote://polyphony/backbone/extract.py
      - remote://polyphony/backbone/model.py
      - remote://polyphony/backbone/sampler.py
      - remote://polyphony/backbone/videomae.py
      - remote://polyphony/config/params.py
      - remote://polyphony/config/schema.py
      - remote://polyphony/data/classes.py
      - remote://polyphony/data/features.py
      - remote://polyphony/data/names.py
      - remote://polyphony/data/prediction.py
      - remote://polyphony/data/segments.py
      - remote://polyphony/data/timeline.py
      - remote://polyphony/diffusion/layers.py
      - remote://polyphony/diffusion/model.py
      - remote://polyphony/diffusion/noise.py
      - remote://polyphony/diffusion/sampling.py
      - remote://polyphony/diffusion/taps.py
      - remote://polyphony/diffusion/targets.py
      - remote://polyphony/errors.py
      - remote://polyphony/evaluation/analysis.py
      - remote://polyphony/evaluation/postprocess.py
      - remote://polyphony/evaluation/recognition.py
      - remote://polyphony/evaluation/scores.py
      - remote://polyphony/files.py
      - remote://polyphony/labeller.py
      - remote://polyphony/pipeline/evaluator.py
      - remote://polyphony/pipeline/paths.py
      - remote://polyphony/pipeline/prepared.py
      - remote://polyphony/pipeline/proxies.py
      - remote://polyphony/pipeline/publish.py
      - remote://polyphony/pipeline/records.py
      - remote://polyphony/pipeline/stage.py
      - remote://polyphony/progress.py
      - remote://polyphony/report/exports.py
      - remote://polyphony/report/overlay.py
      - remote://polyphony/report/page.html
      - remote://polyphony/report/page.py
      - remote://polyphony/report/pictures.py
      - remote://polyphony/report/style.py
      - remote://polyphony/training/device.py
      - remote://polyphony/training/dropout.py
      - remote://polyphony/training/graphs.py
      - remote://polyphony/training/ranks.py
      - remote://polyphony/training/store.py
      - remote://polyphony/video/clips.py
      - remote://polyphony/video/proxy.py
      - remote://polyphony/video/source.py
      - remote://polyphony/video/writer.py

plots:
  - Stage 1 loss:
      x: step
      y: {outputs/curves/backbone.csv: loss}
  - Stage 1 score:
      x: step
      y: {outputs/curves/backbone.csv: score}
      y_label: top-1 of windows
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
