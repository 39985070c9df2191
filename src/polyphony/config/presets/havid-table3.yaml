# The smaller stage 3 of the supplement's Table 3.
extends: havid
diffusion:
  sampling_steps: 5
  eta: 0
  model:
    encoder: {layers: 10, width: 64}
    decoder: {layers: 3}
    condition: [3, 5, 7, 9]  # The table gives only their width, 256.
    scale: 1.0
  training:
    batch_size: 1
    learning_rate: 1.0e-3
    losses:
      {encoder_ce: 1, encoder_smooth: 0.15, decoder_ce: 15, decoder_smooth: 0.15, decoder_boundary: 1}
