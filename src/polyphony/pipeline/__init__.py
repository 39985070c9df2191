"""DVC projects: making one, running a stage, sweeping a param."""
