# DiffAct on Breakfast's I3D features.
data: {prefer: features, feature_fps: 15}
semantic.enabled: false
condition.standardise: false
diffusion.training:
  adaptive_weighting: false
  losses: {decoder_ce: 0.5, decoder_smooth: 0.025, decoder_boundary: 0.1}
