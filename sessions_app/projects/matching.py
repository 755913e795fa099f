"""Finding projects that are one repository: removed worktrees, second clones, and subfolders that are gone.

A *stray* is a project whose folder was never seen as a repository, mostly because it was gone by then. Only a stray
is ever joined without asking.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from django.db.models import Count, QuerySet

from sessions_app.common.repository import worktree_home
from sessions_app.models import Clone, Location, Project, Session, Sightings, User
from sessions_app.projects.finding import address_of, folders_up_to, last_part

_HOME = re.compile(r"/root|(/home|/Users|.:\\users)[/\\][^/\\]+")  # /home/dev, c:\users\dev
_COMMON_BRANCHES = {"", "HEAD", "main", "master", "develop", "dev", "trunk"}

Folder = tuple[str, str]  # machine and address


@dataclass
class Match:
    """`project` looks like a part of `home`. If `sure`, the two may be joined without asking."""

    project: Project
    home: Project
    reason: str
    sure: bool = False


@dataclass(eq=False)
class _Facts:
    project: Project
    size: int
    stray: bool
    mapped: bool
    shared: bool
    folders: set[Folder] = field(default_factory=set)
    former_folders: set[Folder] = field(default_factory=set)  # where its sessions ran
    remotes: set[str] = field(default_factory=set)
    unsure_remotes: set[str] = field(default_factory=set)
    commits: set[str] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)
    apart: set[int] = field(default_factory=set)

    @property
    def settled(self) -> bool:
        """Whether the person has had a say about it."""
        return self.mapped or self.shared or self.project.ignored

    @property
    def names(self) -> set[str]:
        return {last_part(address) for _, address in self.folders} | set(map(last_part, self.remotes))

    @property
    def mixed(self) -> bool:
        """Whether its folder seems to have held several repositories, through which unrelated ones could join."""
        return self.stray and len(set(map(last_part, self.remotes))) > 1

    @property
    def rank(self) -> tuple[bool, bool, bool, bool, int, int]:
        """Of two projects, the one of higher rank stays."""
        named_so = self.project.name.lower() in set(map(last_part, self.remotes))
        in_place = any(not worktree_home(address)[0] for _, address in self.folders)
        return not self.stray, self.settled, named_so, in_place, self.size, -self.project.pk

    def differs_from(self, other: "_Facts") -> bool:
        """Whether their remotes say that they are two. A fork or a mirror has the same name and commits."""
        forks = self.commits & other.commits and set(map(last_part, self.remotes)) & set(map(last_part, other.remotes))
        return bool(self.remotes and other.remotes and not self.remotes & other.remotes and not forks)

    def is_named_for(self, other: "_Facts") -> bool:
        """`my-shop`, `myshop`, `my_shop-2` and `old.my-shop` are all named for `my-shop`."""
        ours, theirs = ([re.sub(r"[_.]", "-", name) for name in one.names] for one in (self, other))
        return any(f"-{b}-" in f"-{a}-" or a.replace("-", "") == b.replace("-", "") for a in ours for b in theirs)

    def shares_a_branch(self, other: "_Facts") -> bool:
        return bool(self.branches & other.branches - _COMMON_BRANCHES)


def strays(owner: User) -> QuerySet[Project]:
    return owner.projects.filter(remote="", clones=None)


def find_matches(owner: User) -> list[Match]:
    """The best match of each project that has one, but for those that the person has said are apart."""
    return list(_Matcher(_load(owner)).matches())


def claim_remotes(owner: User) -> None:
    """Have strays known by the remotes that they surely had, so that a new clone finds their rules."""
    rows = [
        Location(owner=owner, project=facts.project, address=remote)
        for facts in _load(owner)
        if facts.stray and not facts.mixed
        for remote in facts.remotes
    ]
    known = set(Location.objects.remotes().filter(owner=owner).values_list("address", flat=True))
    Location.objects.bulk_create([row for row in rows if row.address not in known], ignore_conflicts=True)


class _Matcher:
    def __init__(self, everyone: list[_Facts]) -> None:
        self.everyone = everyone
        self.by_folder = self._index(lambda one: one.folders)
        self.by_remote = self._index(lambda one: one.remotes)
        self.by_commit = self._index(lambda one: one.commits)
        self.by_name = self._index(lambda one: one.names)
        self.by_worktrees = self._index(lambda one: {(on, worktree_home(at)[1]) for on, at in one.folders})

    def matches(self) -> Iterator[Match]:
        for one in self.everyone:
            found = [
                Match(one.project, home.project, reason, good and self._may_join(one, home))
                for home, reason, good in self._candidates(one)
                if home is not one and home.project.pk not in one.apart
            ]
            if found:
                yield max(found, key=lambda match: match.sure)

    def _may_join(self, one: _Facts, home: _Facts) -> bool:
        if home.project.ignored or home.shared:
            return False
        return one.stray and not one.settled and not one.mixed and not one.differs_from(home)

    def _candidates(self, one: _Facts) -> Iterator[tuple[_Facts, str, bool]]:
        """Each likely home, why, and whether the evidence is good. The more telling come first."""
        for home in self._above(one, self.by_folder, one.folders):
            yield home, "they are the same folder", True
        homes = self._above(one, self.by_remote, one.remotes)
        for home in homes:
            clear = not home.mixed and sum(not other.stray for other in homes) < 2
            yield home, f"both use {min(one.remotes & home.remotes)}", clear
        if one.stray:
            yield from self._by_shape(one)
        for home in self._above(one, self.by_commit, one.commits):
            # Not enough alone: all that was started from one template has its commits.
            alike = one.is_named_for(home) or home.is_named_for(one) or one.shares_a_branch(home)
            yield home, "they have commits in common", alike and not home.mixed
        for home in self._above(one, self.by_remote, () if one.remotes else one.unsure_remotes):
            yield home, f"its sessions worked on {min(one.unsure_remotes & home.remotes)}", False
        for home in self._all(self.by_folder, one.former_folders - one.folders):
            yield home, "they have used the same folder", False
        if one.stray:
            # shop-2, shop_old and shop.bak, beside shop
            stems = {name[: end.start()] for name in one.names for end in re.finditer(r"[-_.]|(?<=\D)\d", name)}
            beside = {(on, os.path.join(os.path.dirname(at), stem)) for on, at in one.folders for stem in stems}
            for home in self._above(one, self.by_name, one.names) + self._all(self.by_folder, beside):
                if not one.differs_from(home):
                    yield home, "their names are alike", False

    def _by_shape(self, one: _Facts) -> Iterator[tuple[_Facts, str, bool]]:
        for machine, address in sorted(one.folders):
            for outer in reversed(folders_up_to(address)[:-1]):
                for home in [] if _HOME.fullmatch(outer) else self.by_folder.get((machine, outer), []):
                    good = bool(not home.stray or home.remotes or one.shares_a_branch(home))
                    if good or home.branches - {"", "HEAD"}:
                        yield home, f"it lies inside {outer}", good and not home.mapped
            name, shared = worktree_home(address)
            named = [home for home in self.by_name.get(name.lower(), []) if home is not one]
            nearness = {home: _nearness(home, machine, address) for home in named if home.rank > one.rank}
            for home in sorted(nearness, key=nearness.__getitem__, reverse=True):
                nearest = all(nearness[home] > nearness[other] for other in nearness if other is not home)
                yield home, f"its folder is named as a worktree of {name}", nearest and nearness[home] >= 0
            for home in self._above(one, self.by_worktrees, {(machine, shared)} if shared and not named else set()):
                yield home, f"both are worktrees in {shared}", True

    def _index(self, keys: Callable[[_Facts], Iterable[object]]) -> dict[object, list[_Facts]]:
        index = defaultdict(list)
        for one in self.everyone:
            for key in keys(one):
                index[key].append(one)
        return dict(index)

    def _all(self, index: dict[object, list[_Facts]], keys: Iterable[object]) -> list[_Facts]:
        return sorted({home for key in keys for home in index.get(key, [])}, key=lambda home: home.rank, reverse=True)

    def _above(self, one: _Facts, index: dict[object, list[_Facts]], keys: Iterable[object]) -> list[_Facts]:
        """Those that outrank `one`, so that two projects are matched one way only."""
        return [home for home in self._all(index, keys) if home.rank > one.rank]


def _nearness(home: _Facts, machine: str, address: str) -> int:
    """How many leading folders `address` shares with the project's nearest; -1 if it has none on that machine."""
    above = set(folders_up_to(address))
    return max((len(above & set(folders_up_to(at))) for on, at in home.folders if on == machine), default=-1)


def _load(owner: User) -> list[_Facts]:
    facts = {}
    mapped = set(Location.objects.filter(owner=owner, mapped=True).values_list("project", flat=True))
    shared = set(owner.projects.exclude(memberships=None).values_list("id", flat=True))
    sizes = dict(owner.projects.values_list("id", Count("sessions")))
    for project in owner.projects.filter(id__in=sizes).order_by("id"):
        one = _Facts(project, sizes[project.pk], not project.remote, project.pk in mapped, project.pk in shared)
        one.remotes, facts[project.pk] = {project.remote} - {""}, one
    ids = list(facts)  # another process may add a project meanwhile
    locations = Location.objects.filter(project__in=ids)
    for pk, address in locations.remotes().values_list("project", "address"):
        facts[pk].remotes.add(address)
    for pk, machine, address in locations.exclude(machine="").values_list("project", "machine", "address"):
        facts[pk].folders.add((machine, address_of(address)))
    for pk, commit in Clone.objects.filter(project__in=ids).values_list("project", "first_commit"):
        facts[pk].stray = False
        facts[pk].commits |= {commit} - {""}
    sessions = Session.objects.filter(project__in=ids)
    for pk, machine, root, branch in sessions.values_list("project", "machine", "root", "git_branch").distinct():
        facts[pk].former_folders.add((machine, address_of(root)))
        facts[pk].branches.add(branch)
    seen = Sightings.objects.filter(session__project__in=ids)
    for pk, remotes, unsure, commits in seen.values_list("session__project", "remotes", "unsure_remotes", "commits"):
        facts[pk].remotes.update(remotes if facts[pk].stray else ())
        facts[pk].unsure_remotes.update(unsure if facts[pk].stray else ())
        facts[pk].commits.update(commits)
    for pk, other in owner.projects.filter(id__in=ids, kept_apart__isnull=False).values_list("id", "kept_apart"):
        facts[pk].apart.add(other)
    return list(facts.values())
