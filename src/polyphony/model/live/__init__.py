"""The live model: labels from the past and a short wait, as the frames come."""
