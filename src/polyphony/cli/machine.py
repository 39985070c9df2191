"""The command that examines the machine."""

from polyphony.cli.options import Device, Settings


def doctor(device: Device = "auto", settings: Settings = None) -> None:
    """Name the device, and try every path on it against the CPU's result."""
    from polyphony.config.params import parse_changes, preset
    from polyphony.doctor.examining import examine

    examine(preset("demo", {"compute.device": device}, parse_changes(settings or [])).compute)
