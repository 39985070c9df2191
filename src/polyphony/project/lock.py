"""What DVC knows of a project's last run, from dvc.lock and `dvc status`."""

import json
from pathlib import Path
from typing import Any

from polyphony.config.yaml_text import read_yaml
from polyphony.project.dvc_records import LOCK
from polyphony.project.tools import dvc


class LastRun:
    """Stages go by DVC's names here, such as `generate@demo`."""

    def __init__(self, folder: Path) -> None:
        self.status: dict[str, list[Any]] = json.loads(dvc(folder, "status", "--json"))
        lock = read_yaml(folder / LOCK) if (folder / LOCK).is_file() else {}
        self.records: dict[str, dict[str, Any]] = (lock or {}).get("stages", {})
        self._made = {
            out["path"]: out.get("md5")
            for record in self.records.values()
            for out in record.get("outs", [])
        }

    def outputs(self, stage: str) -> dict[str, str]:
        """Each output's hash."""
        return {out["path"]: out["md5"] for out in self.records[stage].get("outs", [])}

    def changes(self, stage: str, kind: str) -> dict[str, Any]:
        """What `dvc status` lists under `changed deps` or `changed outs`, by path."""
        for entry in self.status.get(stage, []):
            if isinstance(entry, dict) and kind in entry:
                return {Path(path).as_posix(): how for path, how in entry[kind].items()}
        return {}

    def params(self, stage: str) -> dict[str, Any]:
        """Those that it ran with, by dotted key."""
        return self.records[stage].get("params", {}).get("params.yaml", {})

    def changed_params(self, stage: str) -> dict[str, Any]:
        changed = self.changes(stage, "changed deps").get("params.yaml", {})
        return {key: self.params(stage).get(key) for key in changed}

    def changed_inputs(self, stage: str) -> dict[str, str]:
        """The hash that each had. One that a stage makes counts as recorded: DVC can restore it."""
        changed_on_disk = self.changes(stage, "changed deps")
        changed = {}
        for dep in self.records[stage].get("deps", []):
            path = dep["path"]
            md5 = dep.get("md5", "")
            has_changed = md5 != self._made[path] if path in self._made else path in changed_on_disk
            if has_changed:
                changed[path] = md5
        return changed
