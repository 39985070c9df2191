# The synthetic demo: the `cpu` preset at smaller sizes, with alternating heads and stage 2.
extends: cpu
generate.demo: {videos: 32, seconds: 16, seed: 0}
video.size: 64
backbone:
  model.depth: 3
  training:
    max_steps: 500
    alternate: true
    period: 2
    segment_clips: true
    # So short a run has no time to overfit.
    learning_rate: 2.0e-4
    average_weights: 0
    min_crop: 0.85
    mixup: 0
    drop_path: 0
    drop_tokens: 0
semantic: {enabled: true, training: {epochs: 10, validations: 5}}
diffusion:
  model: {encoder.layers: 6, decoder.layers: 5, condition: [3, 5], sample_rate: 1}
  training.epochs: 30
