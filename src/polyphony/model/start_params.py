"""The params under `start`."""

from polyphony.config.section import Section


class Start(Section):
    """A trained model that training starts from."""

    model: str | None = None
    """Its folder, counted from the project. `polyphony init --from` copies one in."""
    sha256: str | None = None
    """The SHA-256 of its inference.json, so that DVC notices another model."""
