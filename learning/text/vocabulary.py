"""The word lists that clauses are read with. They are English."""

import re
from functools import lru_cache


def words_in(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """Returns a crude stem, equal for commit, commits and committed. Cutting at six letters serves other languages."""
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    word = re.sub(r"(?<=\w[^sui])s$", "", word)
    word = re.sub(r"(?<=\w{3})(ing|ed|ly)$", "", word)
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", re.sub(r"(?<=\w{3})e$", "", word))[:6]


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


NEGATIONS = words_in("not no never dont doesnt shouldnt mustnt cant without instead rather avoid stop")

STOP_WORDS = words_in("""
    a about an and are as at be been but by can could d did do does for from had has have how i if in into is it its
    ll m me my of on or our re s should so t than that the their them then there these they this those to us ve was
    we were what when where which who why will with would you your
""")
# The stop words, and other words that say nothing of what an instruction is about.
FILLER_WORDS = STOP_WORDS | words_in("""
    above actually again ah all already also alright always am another any anything appropriate back because being
    below bit both cool doing done down each either else etc even ever every everything get give go going good got
    great he here hey hmm id ill im important importantly ive just kind let lets like lot make makes may maybe might
    mine more most much must need needs next nice now off oh ok okay once one ones only onto other ours out over
    please possible pretty probably put quite really right same see shall she some something still such super sure
    take thank thanks thats theres thing things think though through too try up use used uses using very via want
    wants way well weve whats whether while yeah yep yes yet youd youll youre yours
""")

# What one says to move work along. A clause of nothing else is an order for now, however often it is typed.
ROUTINE = _stems("""
    add address ahead analyze answer apply begin branch bug build change check checkout ci clean code comment commit
    compile conflict continue create current debug delete deploy diff discuss edit error example execute explain fail
    failure feedback file find finding fine finish first fix follow github git handle help idea implement
    implementation install investigate issue item last latest lint linter list local log look main master merge
    message move new open option origin output parent pass phase plan point pr problem proceed pull push question read
    ready rebase remain remote remove repo request rerun resolve rest result resume retry revert review run second
    show sound stage start status step suggestion summarize switch task tell test todo together two undo update
    upstream verify wait work write
""")

# The words that an order starts with.
VERBS = words_in("""
    add address allow answer apply ask assume avoid base break bring build bump call change check choose clean close
    combine comment commit compare configure confirm consider consolidate continue convert copy cover create default
    define delegate delete deploy describe disable do document don't dont double-check drop edit enable ensure explain
    export extract favor favour fetch file find finish fix focus follow format generate get give go group handle hide
    ignore implement import include indent install investigate keep label leave limit link lint list load log look
    make mark match mention merge migrate mock move name note open pass pick pin place post prefer prefix prepare
    print proceed publish pull push put raise read rebase record refactor reference release remember remove rename
    replace reply report rerun reset resolve respond return reuse revert review rewrite run save search send set show
    sign skip sort speak spell split squash stage start stay stick stop store submit summarise summarize switch tag
    take talk tell test throw track treat try update use validate verify wait work wrap write
""")
