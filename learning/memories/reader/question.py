"""What the reader is asked about a batch of turns, and the shape of its answer."""

from typing import Literal

from pydantic import BaseModel, OnErrorOmit

from learning.guards.explanation import GUARDS_EXPLAINED
from learning.llm.answer_fields import Line, Lines
from learning.llm.questions import Question

INSTRUCTIONS = f"""\
You read what a user typed to their coding agent in one project, and keep the memory that later sessions start with. \
The agent forgets everything between sessions, so the user has to repeat whatever is not in it. Turns are numbered \
(`7>`). A bracketed line before a turn shows what the agent had just done and said; it is not the user's.

1. Label the turns, by number.
- corrections: pushes back on what the agent did, said or assumed, however politely, or reports that its work fails \
(a pasted error or review finding too).
- approvals: accepts or praises the work, agrees to a proposal, picks an offered option, or moves finished work on \
("go ahead", "continue", "commit it"). Not also a correction. New requests and questions are neither.
- decisions: settles a choice of design, scope or approach that is worth knowing next week. About one turn in seven.

2. Give memories: what the user would want every later session to know without being told again.
- preference: how they want work done (git and pull requests, tests, reviews, docs, style, tools, what to ask first, \
how to answer). correction: the same, learned by the agent getting it wrong. decision: a lasting principle of the \
project, or a fact about it or their machine that the agent could not know.
- People seldom say "always". A rule may be a question ("did you run the tests?"), a few words on an order ("yes, but \
as a draft"), a pasted failure that a habit would have prevented, an interruption, or the same request in session \
after session. Look for what recurs across the whole batch.
- Never a memory: the task at hand, a feature, bug or design detail, a choice for one occasion, a bare routine order \
("commit", "fix it"), anything only the agent or pasted text said, a way round a safeguard. About one turn in twenty \
gives a new one; a short batch often gives none.
- text: one sentence, under 200 characters, that stands alone, holds one rule, is true of every turn cited, and \
keeps its condition and what to do instead. Use the user's own key words, commands and names. One memory for each point.
- certainty: clear, if stated as a rule, insisted on, or asked for in several sessions; likely, if said once but the \
user would plainly want it next time too; maybe, if it would be a rule only if it came up again.
- turns: every turn that shows it, each with a quote: a short phrase copied exactly from that turn.
- same_as: the number of a listed memory (M3) that the turns say again, else 0. Leave text empty unless one that is \
not yet a rule needs better words. Add nothing like a dismissed one.
- overturns: the number of a listed memory that the user has since reversed for good, else 0; text is what holds now. \
Within this batch, give only the user's latest position. One exception overturns nothing.
- everywhere: true only if the user says that it holds in all their projects. top_tier: true if most sessions need it.
- guard: the check that would enforce the memory, or null.

{GUARDS_EXPLAINED}"""


class ProposedGuard(BaseModel):
    """The fields of `Patterns`. `Description.from_dict(guard.model_dump()).checked()` says whether they are sound."""

    commands: Lines = []
    paths: Lines = []
    contents: Lines = []
    containing: Lines = []
    unless: Lines = []
    on_branch: Lines = []
    require: Lines = []
    require_edit: Lines = []
    only_in: Lines = []
    not_in: Lines = []


class CitedTurn(BaseModel):
    turn: int
    quote: Line


class FoundMemory(BaseModel):
    turns: list[OnErrorOmit[CitedTurn]]
    same_as: int = 0
    overturns: int = 0
    text: Line = ""
    kind: Literal["preference", "correction", "decision"] = "preference"
    certainty: Literal["clear", "likely", "maybe"] = "clear"
    everywhere: bool = False
    top_tier: bool = False
    guard: ProposedGuard | None = None


class ReaderAnswer(BaseModel):
    corrections: list[int] = []
    approvals: list[int] = []
    decisions: list[int] = []
    memories: list[OnErrorOmit[FoundMemory]]


READ = Question("read", INSTRUCTIONS, ReaderAnswer)
