"""Finding projects that are one repository: removed worktrees, second clones, and subfolders that are gone.

A project is *unidentified* if its folder was never seen as a repository, mostly because it was deleted by then. Only
an unidentified project is ever merged without asking.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Count, QuerySet

from sessions_app.common.repository import TRUNKS, worktree_hint
from sessions_app.models import Clone, GitEvidence, Location, Project, Session, User
from sessions_app.projects.finding import address_of, folders_up_to, last_part, rename_project

_HOME_FOLDER = re.compile(r"/root|(/home|/Users|.:\\users)[/\\][^/\\]+")  # /home/dev, c:\users\dev
_NAME_SUFFIX = re.compile(r"[-_.]|(?<=\D)\d")  # where it starts in shop-2, shop_old, shop.bak or shop2


class MachineFolder(NamedTuple):
    machine: str
    address: str


@dataclass
class ProjectMatch:
    """`project` looks like a part of `target`. If `sure`, it may be merged into `target` without asking."""

    project: Project
    target: Project
    reason: str
    sure: bool = False


@dataclass(eq=False)
class _Profile:
    """All that is known about one project."""

    project: Project
    session_count: int
    unidentified: bool
    mapped: bool
    shared: bool
    folders: set[MachineFolder] = field(default_factory=set)
    session_folders: set[MachineFolder] = field(default_factory=set)  # where its sessions ran
    remotes: set[str] = field(default_factory=set)
    unsure_remotes: set[str] = field(default_factory=set)
    commits: set[str] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)
    kept_apart_from: set[int] = field(default_factory=set)

    @property
    def curated(self) -> bool:
        return self.mapped or self.shared or self.project.ignored

    @property
    def remote_names(self) -> set[str]:
        return {last_part(remote) for remote in self.remotes}

    @property
    def names(self) -> set[str]:
        return {last_part(folder.address) for folder in self.folders} | self.remote_names

    @property
    def worktree_parents(self) -> set[MachineFolder]:
        return {MachineFolder(folder.machine, worktree_hint(folder.address).parent) for folder in self.folders}

    @property
    def held_several_repositories(self) -> bool:
        """Whether its folder pushed to differently named remotes. Merging it could join unrelated projects."""
        return self.unidentified and len(self.remote_names) > 1

    @property
    def rank(self) -> tuple[bool, bool, bool, bool, int, int]:
        """A sort key. When two projects are merged, the one of higher rank stays."""
        named_as_remote = self.project.name.lower() in self.remote_names
        has_main_folder = any(not worktree_hint(folder.address).repository_name for folder in self.folders)
        identified = not self.unidentified
        return identified, self.curated, named_as_remote, has_main_folder, self.session_count, -self.project.pk

    def differs_from(self, other: "_Profile") -> bool:
        """Return whether the remotes show two repositories. A fork or a mirror, with its name and commits, is not."""
        is_fork = self.commits & other.commits and self.remote_names & other.remote_names
        return bool(self.remotes and other.remotes and not self.remotes & other.remotes and not is_fork)

    def is_named_for(self, other: "_Profile") -> bool:
        return any(_is_variant(name, original) for name in self.names for original in other.names)

    def shares_a_branch(self, other: "_Profile") -> bool:
        return bool((self.branches & other.branches).difference(TRUNKS))

    def may_be_merged_into(self, target: "_Profile") -> bool:
        """Return whether good evidence is enough, so that the person need not be asked."""
        if target.project.ignored or target.shared or self.curated:
            return False
        return self.unidentified and not self.held_several_repositories and not self.differs_from(target)


class _Candidate(NamedTuple):
    target: _Profile
    reason: str
    good_evidence: bool


def unidentified_projects(owner: User) -> QuerySet[Project]:
    return owner.projects.filter(remote="", clones=None)


def find_matches(owner: User) -> list[ProjectMatch]:
    """Return the best match of each project that has one, leaving out pairs that the person has kept apart."""
    profiles = _load_profiles(owner)
    finder = _CandidateFinder(profiles)
    best_matches = []
    for profile in profiles:
        matches = [
            ProjectMatch(
                profile.project, target.project, reason, sure=good_evidence and profile.may_be_merged_into(target)
            )
            for target, reason, good_evidence in finder.candidates(profile)
            if target is not profile and target.project.pk not in profile.kept_apart_from
        ]
        if matches:
            best_matches.append(max(matches, key=lambda match: match.sure))
    return best_matches


def claim_remotes(owner: User) -> None:
    """Store the remotes that unidentified projects surely had, so that a new clone finds their rules."""
    known = set(Location.objects.remotes().filter(owner=owner).values_list("address", flat=True))
    locations = [
        Location(owner=owner, project=profile.project, address=remote)
        for profile in _load_profiles(owner)
        if profile.unidentified and not profile.held_several_repositories
        for remote in profile.remotes - known
    ]
    Location.objects.bulk_create(locations, ignore_conflicts=True)


def name_for_repositories(owner: User) -> None:
    """Name for its repository each project that has only deleted worktrees, and bears the name of one of them."""
    for profile in _load_profiles(owner):
        parents = {parent.address for parent in profile.worktree_parents}
        if not profile.unidentified or profile.curated or len(profile.folders) < 2 or "" in parents:
            continue
        if profile.project.name.lower() not in map(last_part, parents):
            rename_project(profile.project, min(parents))


class _Index:
    """Finds projects by one kind of key, such as their remotes."""

    def __init__(self, profiles: list[_Profile], keys_of: Callable[[_Profile], Iterable[object]]) -> None:
        self.by_key: dict[object, list[_Profile]] = defaultdict(list)
        for profile in profiles:
            for key in keys_of(profile):
                self.by_key[key].append(profile)

    def get(self, key: object) -> list[_Profile]:
        return self.by_key.get(key, [])

    def with_any(self, keys: Iterable[object]) -> list[_Profile]:
        """Return the projects that have any of the keys, highest rank first."""
        found = {profile for key in keys for profile in self.get(key)}
        return sorted(found, key=lambda profile: profile.rank, reverse=True)

    def higher_ranked(self, profile: _Profile, keys: Iterable[object]) -> list[_Profile]:
        """Return the projects `with_any` that outrank `profile`, so that a pair is matched in one direction only."""
        return [other for other in self.with_any(keys) if other.rank > profile.rank]


class _CandidateFinder:
    def __init__(self, profiles: list[_Profile]) -> None:
        self.folders = _Index(profiles, lambda profile: profile.folders)
        self.remotes = _Index(profiles, lambda profile: profile.remotes)
        self.commits = _Index(profiles, lambda profile: profile.commits)
        self.names = _Index(profiles, lambda profile: profile.names)
        self.worktree_parents = _Index(profiles, lambda profile: profile.worktree_parents)

    def candidates(self, profile: _Profile) -> Iterator[_Candidate]:
        """Yield the projects that `profile` may be a part of, the most reliable evidence first."""
        for target in self.folders.higher_ranked(profile, profile.folders):
            yield _Candidate(target, "they are the same folder", True)
        yield from self._by_remote(profile)
        if profile.unidentified:
            for folder in sorted(profile.folders):
                yield from self._by_parent_folder(profile, folder)
                yield from self._by_worktree_path(profile, folder)
        yield from self._by_commits(profile)
        yield from self._by_weak_evidence(profile)

    def _by_remote(self, profile: _Profile) -> Iterator[_Candidate]:
        targets = self.remotes.higher_ranked(profile, profile.remotes)
        ambiguous = sum(not target.unidentified for target in targets) > 1
        for target in targets:
            reason = f"both use {min(profile.remotes & target.remotes)}"
            yield _Candidate(target, reason, not ambiguous and not target.held_several_repositories)

    def _by_parent_folder(self, profile: _Profile, folder: MachineFolder) -> Iterator[_Candidate]:
        for parent in reversed(folders_up_to(folder.address)[:-1]):
            if _HOME_FOLDER.fullmatch(parent):
                continue
            for target in self.folders.get(MachineFolder(folder.machine, parent)):
                is_repository = not target.unidentified or bool(target.remotes) or profile.shares_a_branch(target)
                if is_repository or target.branches - {"", "HEAD"}:
                    yield _Candidate(target, f"it lies inside {parent}", is_repository and not target.mapped)

    def _by_worktree_path(self, profile: _Profile, folder: MachineFolder) -> Iterator[_Candidate]:
        name, parent = worktree_hint(folder.address)
        namesakes = [other for other in self.names.get(name.lower()) if other is not profile]
        nearness = {target: _nearness(target, folder) for target in namesakes if target.rank > profile.rank}
        for target in sorted(nearness, key=lambda target: nearness[target], reverse=True):
            is_nearest = all(nearness[target] > nearness[other] for other in nearness if other is not target)
            on_same_machine = nearness[target] >= 0
            yield _Candidate(target, f"its folder is named as a worktree of {name}", is_nearest and on_same_machine)
        if parent:
            for target in self.worktree_parents.higher_ranked(profile, [MachineFolder(folder.machine, parent)]):
                yield _Candidate(target, f"both are worktrees in {parent}", True)

    def _by_commits(self, profile: _Profile) -> Iterator[_Candidate]:
        for target in self.commits.higher_ranked(profile, profile.commits):
            # Commits alone are not enough: all repositories made from one template share them.
            alike = profile.is_named_for(target) or target.is_named_for(profile) or profile.shares_a_branch(target)
            yield _Candidate(target, "they have commits in common", alike and not target.held_several_repositories)

    def _by_weak_evidence(self, profile: _Profile) -> Iterator[_Candidate]:
        if not profile.remotes:
            for target in self.remotes.higher_ranked(profile, profile.unsure_remotes):
                remote = min(profile.unsure_remotes & target.remotes)
                yield _Candidate(target, f"its sessions worked on {remote}", False)
        for target in self.folders.with_any(profile.session_folders - profile.folders):
            yield _Candidate(target, "they have used the same folder", False)
        if profile.unidentified:
            stems = {name[: suffix.start()] for name in profile.names for suffix in _NAME_SUFFIX.finditer(name)}
            siblings = {
                MachineFolder(machine, os.path.join(os.path.dirname(address), stem))
                for machine, address in profile.folders
                for stem in stems
            }
            for target in self.names.higher_ranked(profile, profile.names) + self.folders.with_any(siblings):
                if not profile.differs_from(target):
                    yield _Candidate(target, "their names are alike", False)


def _is_variant(name: str, original: str) -> bool:
    """Return whether `name` is a variant of `original`, as `myshop`, `my_shop-2` and `old.my-shop` are of `my-shop`."""
    name = name.replace("_", "-").replace(".", "-")
    original = original.replace("_", "-").replace(".", "-")
    return f"-{original}-" in f"-{name}-" or name.replace("-", "") == original.replace("-", "")


def _nearness(profile: _Profile, folder: MachineFolder) -> int:
    """Return how many leading folders `folder` shares with the project's nearest, or -1 if none is on its machine."""
    parents = set(folders_up_to(folder.address))
    addresses = [other.address for other in profile.folders if other.machine == folder.machine]
    return max((len(parents & set(folders_up_to(address))) for address in addresses), default=-1)


def _load_profiles(owner: User) -> list[_Profile]:
    mapped = set(Location.objects.filter(owner=owner, mapped=True).values_list("project", flat=True))
    shared = set(owner.projects.exclude(memberships=None).values_list("id", flat=True))
    session_counts = dict(owner.projects.values_list("id", Count("sessions")))
    profiles = {
        project.pk: _Profile(
            project,
            session_counts[project.pk],
            unidentified=not project.remote,
            mapped=project.pk in mapped,
            shared=project.pk in shared,
            remotes={project.remote} - {""},
        )
        for project in owner.projects.filter(id__in=session_counts).order_by("id")
    }
    ids = list(profiles)  # another process may add a project meanwhile
    locations = Location.objects.filter(project__in=ids)
    for pk, address in locations.remotes().values_list("project", "address"):
        profiles[pk].remotes.add(address)
    for pk, machine, address in locations.exclude(machine="").values_list("project", "machine", "address"):
        profiles[pk].folders.add(MachineFolder(machine, address_of(address)))
    for pk, commit in Clone.objects.filter(project__in=ids).values_list("project", "first_commit"):
        profiles[pk].unidentified = False
        profiles[pk].commits |= {commit} - {""}
    sessions = Session.objects.filter(project__in=ids)
    for pk, machine, root, branch in sessions.values_list("project", "machine", "root", "git_branch").distinct():
        profiles[pk].session_folders.add(MachineFolder(machine, address_of(root)))
        profiles[pk].branches.add(branch)
    found = GitEvidence.objects.filter(session__project__in=ids)
    for pk, remotes, unsure, commits in found.values_list("session__project", "remotes", "unsure_remotes", "commits"):
        profiles[pk].commits.update(commits)
        if profiles[pk].unidentified:
            profiles[pk].remotes.update(remotes)
            profiles[pk].unsure_remotes.update(unsure)
    for pk, other in owner.projects.filter(id__in=ids, kept_apart__isnull=False).values_list("id", "kept_apart"):
        profiles[pk].kept_apart_from.add(other)
    return list(profiles.values())
