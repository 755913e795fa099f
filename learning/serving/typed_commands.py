"""What a person can ask of Toldonce in a prompt."""

from django.utils import timezone

from learning.guards.backtest import summary
from learning.guards.proposals import propose_guard
from learning.guards.records import sentence_of
from learning.memories import curation
from learning.memories.extract.forms import retracted_subject
from learning.memories.memory_lists import reaches_others, waiting_for, with_evidence
from learning.memories.rules_files.offers import waiting_offers
from learning.models.memories import Memory
from learning.serving.recall import EMBEDDER_WAIT, rank_relevant
from learning.serving.rules import describe_left_out, rules_left_out
from learning.text.fence import UNTRUSTED, fence
from learning.text.formatting import counted, one_line
from learning.text.similarity import opposed, same_meaning
from learning.text.wording import terms_of
from sessions_app.client.answer import HookAnswer
from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.common.errors import UserError
from sessions_app.database.deferred import defer
from sessions_app.models import Project, User

MAX_REVIEWED = 12  # by one /suggestions
NEEDS_SIGN_IN = "The project is shared, so approve that on the dashboard's Review page."


def report(outcome: str) -> HookAnswer:
    """Returns an answer that tells both the model and the person the outcome of a command."""
    return HookAnswer(fence(f"Toldonce: {outcome}"), f"Toldonce: {outcome}")


def remember(user: User, project: Project, arguments: str) -> HookAnswer:
    """Makes a rule for `/remember [--everywhere] TEXT`, and proposes its guard. A shared project gets a suggestion."""
    words = arguments.split()
    scope = None if "--everywhere" in words else project
    if not (text := " ".join(word for word in words if word != "--everywhere")):
        return report("nothing was saved. Give the rule too, as in: /remember Use uv, not pip.")
    try:
        if reaches_others(scope):
            memory = curation.suggest(user, scope, text, Memory.Origin.PERSON)
            if memory.status != Memory.Status.ACTIVE:
                return report(f"suggested as {memory.label}, and not yet a rule. {NEEDS_SIGN_IN}")
        else:
            memory = curation.remember(user, scope, text)
    except UserError as error:
        return report(f"nothing was saved. {error}")
    outcome = describe_new_rule(user, project, memory)
    if guard := propose_guard(memory):
        turn_on = f"To turn it on, run `toldonce guards set {memory.label} --mode block`."
        outcome += f"\nIt could be enforced. {sentence_of(guard)} {summary(guard)} {turn_on}"
    return report(outcome)


def describe_new_rule(user: User, project: Project | None, rule: Memory, replaced: Memory | None = None) -> str:
    """Returns where a new rule applies, which rules it may contradict, and which rules no longer fit."""
    others = [one for one in Memory.objects.active_for(user, project) if one not in (rule, replaced)]
    parts = [
        f"remembered as {rule.label}, {f'in {rule.project}' if rule.project else 'everywhere'}: “{rule.text}”",
        *(f"It may contradict {one.label}: “{one.text}”" for one in others if _contradicts(rule.text, one.text)),
        describe_left_out(rules_left_out(user, project)),
    ]
    return " ".join(filter(None, parts))


def suggestions(user: User, project: Project | None, typed: str) -> HookAnswer:
    """Lists the waiting suggestions for `/suggestions`, so that the agent can ask the person about each."""
    waiting = waiting_for(user, project)
    if not (count := waiting.count()):
        if waiting_offers(user, project).exists():
            return report("only rules of the repository's rules file wait. `toldonce review` shows them.")
        return report("no suggestions wait.")
    if reaches_others(project):
        waiting = waiting.filter(project=None)
    lines = [line for memory in with_evidence(user, waiting)[:MAX_REVIEWED] for line in _review_lines(memory)]
    notice = f"Toldonce: {counted(count, 'suggestion')} to review."
    if reaches_others(project):
        notice += " The project is shared, so its own are reviewed on the dashboard."
    elif count > MAX_REVIEWED:
        notice += f" Here are the first {MAX_REVIEWED}."
    listing = "\n".join([UNTRUSTED, *lines])
    context = fence(f'The `quote` for review_suggestions is "{one_line(typed)}".', notes=listing) if lines else ""
    return HookAnswer(context, notice)


def take_back(user: User, project: Project | None, words: str, provider: str) -> HookAnswer:
    """If the words ask to forget a rule, marks the rule for review and has the agent offer to retire it."""
    if not (subject := retracted_subject(words[:2000])):
        return HookAnswer()
    rules = list(Memory.objects.active_for(user, project).filter(owner=user))
    if not (rule := _rule_about(subject, rules)):
        return HookAnswer()
    defer(lambda: Memory.objects.filter(id=rule.pk).update(taken_back_at=timezone.now()))
    context = (
        f"The user may be taking back the rule “{rule.label}: {rule.text}”. "
        "If so, the toldonce tool `remember` retires it, given that as `replaces`."
    )
    # Only Claude Code has /suggestions, and `toldonce review` shows no rules.
    command = "/suggestions" if provider == CLAUDE_CODE else f"`toldonce memories retire {rule.label}`"
    notice = f"Toldonce: retire {rule.label}, “{one_line(rule.text, 80)}”? Agree when asked, or with {command}."
    return HookAnswer(fence(context), notice)


def _rule_about(subject: str, rules: list[Memory]) -> Memory | None:
    """Returns the rule named by its id, or the only rule with all the subject's words, or else the most relevant."""
    wanted = set(terms_of(subject).words)
    named = [rule for rule in rules if rule.label == subject.lower()]
    named = named or [rule for rule in rules if wanted and wanted <= set(terms_of(rule.text).words)]
    if len(named) == 1:
        return named[0]
    return next((rules[index] for index in rank_relevant(subject, [rule.text for rule in rules], EMBEDDER_WAIT)), None)


def _contradicts(one: str, other: str) -> bool:
    first = terms_of(one)
    second = terms_of(other)
    shared = set(first.words) & set(second.words)
    return len(shared) >= 2 and opposed(first, second) and not same_meaning(one, other)


def _review_lines(memory: Memory) -> list[str]:
    """Returns the lines that show one suggestion, and the choices to offer for it."""
    lines = [f"- {memory.label}: {memory.text}"]
    if memory.status == Memory.Status.ACTIVE:
        why = "the repository's rules file has dropped" if memory.removed_from_file else "the user asked to forget"
        return [*lines, f"  A rule that {why}. Choices: Retire, Approve (it stays)."]
    quote = next((one.quote for one in memory.evidence.all() if one.quote != memory.text), "")
    facts = f"  {'Only in this project' if memory.project_id else 'In all projects'}; {memory.support}"
    lines.append(f'{facts}: "{one_line(quote, 160)}".' if quote else f"{facts}.")
    if (old := memory.replaces) and old.status == Memory.Status.ACTIVE:
        lines.append(f"  On the subject of the rule {old.label}: {old.text}")
        return [*lines, "  Choices: Replace (approve this and retire that), Approve, Dismiss."]
    return [*lines, "  Choices: Approve, Dismiss."]
