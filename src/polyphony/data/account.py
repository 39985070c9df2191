"""Accounting for every file of a dataset: how it was read, or that it was not."""

from collections import defaultdict
from pathlib import Path

from polyphony.data.layout import Layout, is_about_the_dataset
from polyphony.data.names import VIDEO_SUFFIXES
from polyphony.errors import Problems, shortened

HOLD_NO_LABELS = frozenset(
    {
        *VIDEO_SUFFIXES,
        *(".md", ".rst", ".pdf", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".wav", ".mp3"),
        *(".py", ".ipynb", ".sh", ".log", ".dvc"),
        # What editors and ELAN leave beside a file.
        *(".bak", ".tmp", ".pfsx", ".pfs", ".etf", ".001", ".002", ".003", ".004", ".005"),
    }
)


class Account(Problems):
    """What reading a dataset has to say. Problems stop a run, and notes do not."""

    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []
        self.readings: dict[str, list[str]] = defaultdict(list)
        """By file: how it was read."""
        self.exports: set[Path] = set()
        """The label files that began as predictions."""

    def add_unused(self, layout: Layout) -> None:
        """A file that lies among the labels, and could be one, is a problem."""
        harmless = []
        for path in layout.unused:
            among_labels = any(path.is_relative_to(folder) for folder in layout.label_folders)
            is_harmless = path.suffix.lower() in HOLD_NO_LABELS or is_about_the_dataset(path)
            if among_labels and not is_harmless:
                self.add(f"{path}: {_what_is_read(path, layout)}. {how_to_ignore(path, layout)}")
            else:
                harmless.append(path)
        by_folder = defaultdict(list)
        for path in harmless:
            parts = path.relative_to(layout.root).parts
            by_folder[f"{parts[0]}/" if len(parts) > 1 else ""].append(path.name)
        for folder, names in by_folder.items():
            place = f" in {folder}" if folder else ""
            self.notes.append(f"unused files{place}: {shortened(names)}")


def _what_is_read(path: Path, layout: Layout) -> str:
    folder = next(folder for folder in layout.label_folders if path.is_relative_to(folder))
    return {
        "splits": "a split's files must be named like train.split1.bundle, val.split1.bundle and "
        "test.split1.bundle, or train.txt, val.txt and test.txt",
        "groundtruth": "only .txt files are read here; other formats go in annotations/",
        "annotations": "is in no format that is read; save it as CSV or xlsx",
    }[folder.name.lower()]


def how_to_ignore(path: Path, layout: Layout) -> str:
    return f"If it is not needed, set data.ignore=[{path.relative_to(layout.root).as_posix()}]"
