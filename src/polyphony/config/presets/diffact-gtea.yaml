# DiffAct on GTEA's I3D features.
extends: diffact-breakfast
diffusion:
  model:
    encoder: {layers: 10, width: 64, channel_dropout: 0.5, frame_dropout: 0.5}
    decoder: {width: 24}
    condition: [5, 7, 9]
  training:
    epochs: 10000
    learning_rate: 5.0e-4
    weight_decay: 1.0e-6
    losses: {encoder_smooth: 0.1, decoder_smooth: 0.1}
    boundary_sigma: 1
    label_sigma: 1.4
postprocess: {kind: purge, frames: 3}
evaluation.background: [background]
