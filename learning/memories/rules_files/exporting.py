"""Writing rules as a file that reads well in a pull request."""

import re
from dataclasses import replace

import tomlkit

from learning.guards.description import Description
from learning.memories.rules_files.file_rule import FileRule
from learning.models.memories import Memory, MemoryQuerySet
from learning.models.serving import SeenRulesFile
from sessions_app.models import Location, Project, User

HEADER = "# Rules for coding agents, read by Toldonce.\n"
LINE_WIDTH = 100  # an array that would be wider gets a line for each pattern
_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)")  # the start of /home/ana/shop


class PrivatePaths:
    """A user's own folders, which a rules file does not name."""

    def __init__(self, user: User) -> None:
        locations = Location.objects.filter(owner=user, address__startswith="/").values_list("project", "address")
        self._folders = sorted(locations, key=lambda location: -len(location[1]))
        self._homes = {home[0] for _, folder in self._folders if (home := _HOME.match(folder))}

    def removed_from(self, memory: Memory) -> FileRule:
        """Returns the memory with `~` for a home folder, and in its text with paths relative to its project."""
        rule = FileRule.of(memory)
        text = rule.text
        for project_id, folder in self._folders:
            if project_id == memory.project_id and folder not in self._homes:
                text = _with_folder_as(".", folder.removesuffix("/.git"), text)
        patterns = {name: list(map(self._without_home, values)) for name, values in rule.guard.as_dict().items()}
        return replace(rule, text=self._without_home(text), guard=Description.from_dict(patterns))

    def _without_home(self, text: str) -> str:
        for home in self._homes:
            text = _with_folder_as("~", home, text)
        return text


def export_rules(user: User, project: Project | None) -> str:
    """Returns a file of a project's rules. With None it has all the user's own, and each says where it holds."""
    if project:
        memories = _rules_for_file_of(user, project)
    else:
        memories = Memory.objects.filter(owner=user, status=Memory.Status.ACTIVE)
    paths = PrivatePaths(user)
    rules: dict[tuple[str, str], FileRule] = {}
    for memory in memories.select_related("guard", "project").order_by("guard__id", "id"):
        rule = paths.removed_from(memory)
        if not project:
            rule = replace(rule, project=_name_of(memory.project), everywhere=memory.project is None)
        key = (rule.project, rule.text.casefold())
        if key not in rules or rule.guard:  # a file holds the same words only once
            rules[key] = rule
    return "\n".join([HEADER, *(_as_toml(rules[key]) for key in sorted(rules))])


def _rules_for_file_of(user: User, project: Project) -> MemoryQuerySet:
    """Returns the project's rules, and what else its file held when a session last found it.

    An export overwrites that file, and must not drop a teammate's rule or change that the user has not accepted, or
    a rule that the user has for everywhere.
    """
    seen = SeenRulesFile.objects.filter(project=project).values_list("memories", flat=True).first() or {}
    in_file = Memory.objects.filter(owner=user, id__in=seen.values())
    unaccepted = in_file.filter(activated_at=None)
    everywhere = in_file.filter(project=None, status=Memory.Status.ACTIVE)
    rules = Memory.objects.active_for(user, project).exclude(project=None)
    changed = unaccepted.exclude(replaces=None).values("replaces")
    return (rules | everywhere).exclude(id__in=changed) | unaccepted


def _name_of(project: Project | None) -> str:
    """Returns what another machine knows the project by."""
    if not project:
        return ""
    return project.remote if project.remote and not project.remote.startswith("/") else project.slug


def _with_folder_as(short: str, folder: str, text: str) -> str:
    return re.sub(rf"(?<![\w.~*-]){re.escape(folder)}(?![\w-]|\.\w)", short, text)  # not in /home/anabel


def _as_toml(rule: FileRule) -> str:
    lines = ["[[rule]]", f"text = {_string(rule.text)}"]
    for key in ("project", "kind", "tier"):
        if getattr(rule, key) != getattr(FileRule, key):
            lines.append(f"{key} = {_string(getattr(rule, key))}")
    if rule.everywhere:
        lines.append("everywhere = true")
    if rule.guard:
        lines += ["[rule.guard]", f"mode = {_string(rule.mode)}"]
        lines += [_array(key, patterns) for key, patterns in rule.guard.as_dict().items() if patterns]
    return "".join(f"{line}\n" for line in lines)


def _array(key: str, patterns: list[str]) -> str:
    items = [_string(pattern) for pattern in patterns]
    line = f"{key} = [{', '.join(items)}]"
    return line if len(line) <= LINE_WIDTH else "\n".join([f"{key} = [", *(f"    {item}," for item in items), "]"])


def _string(text: str) -> str:
    """Returns a TOML string, in single quotes if that spares escapes."""
    is_literal = bool(set(text) & set('"\\')) and "'" not in text and text.isprintable()
    return tomlkit.string(text, literal=is_literal).as_string()
