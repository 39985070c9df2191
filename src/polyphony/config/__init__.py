"""Typed params and the presets."""
