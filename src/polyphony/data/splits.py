"""Which videos train, validate and test. No label has a say in it, and a role once given lasts."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from polyphony.data.account import Account
from polyphony.data.names import VideoNames
from polyphony.data.params import Data
from polyphony.data.people import people_of
from polyphony.data.roles import Dealing, RecordedRoles, Role
from polyphony.data.split_lists import listing, read_lists
from polyphony.errors import PolyphonyError, shortened

type Roles = dict[str, Role]


def split_numbers(bundles: list[Path], config: Data) -> list[int]:
    """The dataset's own splits, or else the folds that would be made."""
    own = {listed[1] for listed in map(listing, bundles) if listed}
    return sorted(own) or list(range(1, config.folds + 1))


def runnable_splits(labelled: Collection[str], bundles: list[Path], config: Data) -> list[int]:
    """`split_numbers`, less the folds that would be empty for want of videos or people."""
    numbers = split_numbers(bundles, config)
    if bundles:
        return numbers
    return numbers[: len(set(people_of(labelled, config.group, config.camera).values()))]


@dataclass
class Splitter:
    """Gives each labelled video its role. A group of videos never lies on both sides."""

    config: Data
    labelled: Collection[str]
    videos: VideoNames
    bundles: list[Path]
    recorded: RecordedRoles
    account: Account
    model_labelled: Collection[str]
    """These may only train."""
    learned_before: Collection[str]
    """By the model that training starts from, so no test set is made of them."""
    copies: list[list[str]]
    """Videos with the same content."""

    def assign(self) -> tuple[Roles, RecordedRoles]:
        """The roles, and what to record."""
        config = self.config
        numbers = split_numbers(self.bundles, config)
        if config.split not in (*numbers, "all"):
            raise PolyphonyError(
                f"data.split is {config.split}, but there are only splits {numbers}"
            )
        splits = self._still_valid()
        known = splits.get(str(config.split), {})
        gone = [name for name in known if known[name] == "test" and name not in self.labelled]
        if gone and not self.bundles:
            self.account.notes.append(
                f"these test videos of roles.yaml are gone, so the test set has changed: "
                f"{shortened(gone)}. If one was renamed, rename it there too"
            )
        if config.split == "all":
            roles: Roles = dict.fromkeys(self.labelled, "train")
        elif self.bundles:
            roles = self._listed()
        elif any(known.get(name) == "test" for name in self.labelled):
            roles = self._continued(known)
        else:
            known = dict.fromkeys(gone, "test")
            roles = self._dealt(splits)
        if "validation" not in roles.values():
            roles |= dict.fromkeys(self._validation(roles, known), "validation")
        splits[str(config.split)] = known | roles
        roles = self._without_model_labelled(roles)
        if "train" not in roles.values() or (
            "test" not in roles.values() and config.split != "all"
        ):
            raise PolyphonyError(
                f"{config.path}: split {config.split} lacks training or test videos"
            )
        record = RecordedRoles(dealt_with=Dealing.of(config), splits=splits)
        return dict(sorted(roles.items())), record

    @cached_property
    def _people(self) -> dict[str, str]:
        return people_of(self.labelled, self.config.group, self.config.camera)

    @cached_property
    def _groups(self) -> list[list[str]]:
        """A person's videos and their copies. The order depends on the names alone."""
        groups = defaultdict(list)
        for name, person in self._people.items():
            groups[person].append(name)
        for copies in self.copies:
            owners = [person for person in groups if not set(copies).isdisjoint(groups[person])]
            if len(owners) < len(groups):
                for other in owners[1:]:
                    groups[owners[0]] += groups.pop(other)
        order = sorted(groups, key=lambda person: hashlib.sha256(repr(person).encode()).digest())
        return [groups[person] for person in order]

    def _still_valid(self) -> dict[str, Roles]:
        """The recorded splits, less what a changed param asks to be dealt anew."""
        splits = dict(self.recorded.splits)
        now = Dealing.of(self.config)
        then = self.recorded.dealt_with or now
        regrouped = (then.group, then.camera) != (now.group, now.camera)
        is_broken = regrouped and any(map(self._on_both_sides, splits.values()))
        if not self.bundles and (then.folds != now.folds or is_broken):
            self.account.notes.append(
                "data.folds, data.group or data.camera has changed, so the roles are dealt anew"
            )
            return {}
        if regrouped or then.validation != now.validation:
            for split, roles in splits.items():
                splits[split] = {n: "test" if roles[n] == "test" else "train" for n in roles}
        return splits

    def _on_both_sides(self, roles: Roles) -> list[str]:
        """The videos that are learned from, though their person is tested on."""
        people = self._people
        tested = {people[name] for name in people if roles.get(name) == "test"}
        return [
            name for name in people if people[name] in tested and roles.get(name, "test") != "test"
        ]

    def _listed(self) -> Roles:
        listings = {path: listing(path) or ("", 0) for path in self.bundles}
        lists = {
            path: role for path, (role, split) in listings.items() if split == self.config.split
        }
        roles = read_lists(
            list(lists), self.labelled, self.videos, self.config.camera, self.account
        )
        if "train" in lists.values():
            leaking = self._on_both_sides(roles)
            if leaking:
                self.account.notes.append(
                    f"splits/ trains on these, though their person tests: {shortened(leaking)}"
                )
            return roles
        return self._with_new_videos(roles, "add videos to the test list in splits/")

    def _continued(self, known: Roles) -> Roles:
        for name in self._on_both_sides(known):
            self.account.add(
                f"roles.yaml: {name!r} is learned from, but {self._people[name]!r} is tested on; "
                "give all videos of one person or recording the role test, or none"
            )
        roles: Roles = {}
        for name in self.labelled:
            if name in known:
                roles[name] = "test" if known[name] == "test" else "train"
        return self._with_new_videos(roles, "give more videos the role test in roles.yaml")

    def _with_new_videos(self, roles: Roles, how_to_grow: str) -> Roles:
        roles = dict(roles)
        for group in self._groups:
            taken = {roles.get(name) for name in group}
            role: Role = "train"
            if "test" in taken:
                role = "test"
            elif "validation" in taken:
                role = "validation"
            new = [name for name in group if name not in roles]
            roles |= dict.fromkeys(new, role)
            joining = [name for name in new if name not in self.model_labelled]
            if joining and role == "test":
                self.account.notes.append(
                    f"these test, as the same person or recording does: {shortened(joining)}"
                )
        tested = list(roles.values()).count("test")
        if tested < len(roles) / self.config.folds / 2:
            self.account.notes.append(
                f"only {tested} of {len(roles)} videos test, so the scores are rough; {how_to_grow}"
            )
        return roles

    def _dealt(self, splits: dict[str, Roles]) -> Roles:
        """The groups that no other split has tested on go round the splits that are left."""
        config = self.config
        assert config.split != "all"
        needed = max(2, config.split)
        if len(self._groups) < needed:
            raise PolyphonyError(
                f"{config.path}: split {config.split} needs at least {needed} labelled videos or "
                f"groups, and there are {len(self._groups)}. To test on none, set data.split=all"
            )
        taken = set(self.learned_before)
        open_splits = []
        for number in split_numbers([], config):
            known = splits.get(str(number), {})
            tested = {name for name in self.labelled if known.get(name) == "test"}
            taken |= tested
            if not tested:
                open_splits.append(number)
        free = [group for group in self._groups if taken.isdisjoint(group)]
        free = [group for group in free if not set(group) <= set(self.model_labelled)]
        test = free[open_splits.index(config.split) :: len(open_splits)]
        if not test:
            raise PolyphonyError(
                f"{config.path}: no video is left for split {config.split} to test on. Each is "
                "model-labelled and not in data.checked, tests in another split, or taught the "
                "model that training starts from. Label another, or set data.split=all"
            )
        how = "group" if config.group else "video; set data.group to keep each person on one side"
        self.account.notes.append(
            f"no splits/, so fold {config.split} of {config.folds} is made up, by {how}"
        )
        roles: Roles = dict.fromkeys(self.labelled, "train")
        return roles | {name: "test" for group in test for name in group}

    def _validation(self, roles: Roles, known: Roles) -> list[str]:
        """Whole groups, for as long as each brings the count nearer to the share that is wanted."""
        groups = [[name for name in group if roles.get(name) == "train"] for group in self._groups]
        groups = [group for group in groups if group]
        before = [group for group in groups if "validation" in map(known.get, group)]
        if 0 < len(before) < len(groups):
            return [name for group in before for name in group]
        wanted = self.config.validation * sum(map(len, groups))
        held: list[str] = []
        for group in groups[:-1]:
            is_trusted = set(group).isdisjoint(self.model_labelled)
            if is_trusted and len(held) + len(group) / 2 < wanted:
                held += group
        moved = [name for name in held if known.get(name) == "train"]
        if moved:
            self.account.notes.append(f"these now validate, as no other did: {shortened(moved)}")
        if wanted and not held:
            self.account.notes.append("too few videos or groups to hold any out for validation")
        return held

    def _without_model_labelled(self, roles: Roles) -> Roles:
        """Such a video cannot train either, if its person tests or validates."""
        barred = sorted(name for name in self.model_labelled if roles.get(name, "train") != "train")
        if barred:
            self.account.notes.append(
                "left out, as they would test or validate and are model-labelled: "
                f"{shortened(barred)}. Once a person has checked them, add them to data.checked"
            )
        return {name: role for name, role in roles.items() if name not in barred}
