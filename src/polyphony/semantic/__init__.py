"""Stage 2: semantic conditioning and MAS features."""
