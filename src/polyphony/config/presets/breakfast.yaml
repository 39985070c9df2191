# Polyphony on Breakfast: one stream, trained as two by label perturbation.
extends: havid
backbone.training.random_clips: 5
diffusion.model.one_stream: perturb
