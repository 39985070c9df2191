# The synthetic demo: the `cpu` preset's code and weights, at smaller sizes.
extends: cpu
generate.demo: {videos: 32, seconds: 16, seed: 0}
video.size: 64
backbone:
  model.depth: 3
  training: {max_steps: 500, alternate: true, period: 2, segment_clips: true, drop_tokens: 0, validations: 5}
semantic.training: {epochs: 10, validations: 5}
diffusion:
  samples: 1
  sampling_steps: 25
  model: {encoder.layers: 6, decoder.layers: 5, condition: [3, 5]}
  training: {epochs: 25, validations: 5}
