"""The folder that predictions are written to, where people's own labels may lie too."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from polyphony.data.exported import WRITTEN, read_written
from polyphony.errors import PolyphonyError
from polyphony.files import sha256


class OutFolder:
    """Keeps the hash of each file that is written, and replaces only files that have one."""

    def __init__(self, path: Path, model: Path) -> None:
        self.path = path
        self._written = read_written(path)
        self._project_work = model.absolute().parent.parent / ".polyphony"

    def is_free(self, path: Path) -> bool:
        return not path.exists() or sha256(path) in self._written

    def check(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if not self.is_free(path):
                raise PolyphonyError(
                    f"{path}: exists, and is not as `predict` left it; move it, or choose "
                    "another --out"
                )

    def record(self, paths: Iterable[Path]) -> None:
        hashes = [sha256(path) for path in paths]
        self._written.update(hashes)
        lines = "".join(f"{each}\n" for each in hashes)
        with (self.path / WRITTEN).open("a") as record:
            record.write(lines)
        # So the model's project, if it has one, knows these files when they come back as labels.
        with suppress(OSError), (self._project_work / WRITTEN).open("a") as record:
            record.write(lines)
