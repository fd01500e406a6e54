"""Decides how long a declaration holds, by the region and the clause that state it."""

import re
from dataclasses import replace

from proofcheck.notes.infer.acceptance import AcceptancePolicy
from proofcheck.notes.infer.declaration import Finding
from proofcheck.notes.infer.environment import SECTION_LEVEL, SUBSECTION_LEVEL, Entry

_PERMANENT = re.compile(r"throughout|from now on|henceforth|in what follows|in the (?:sequel|rest|remainder)")
_USUAL_FUNCTIONS = ("f", "F", "g", "h", "r", "R", "J")


def make_entries(policy: AcceptancePolicy, findings: list[Finding], epoch: int, section: int) -> list[Entry]:
    sentence, kind = policy.sentence, policy.kind
    is_method = any(finding.declaration.is_recurrence for finding in findings)
    entries = []
    for finding in findings:
        declaration, clause = finding.declaration, sentence.get_clause(finding.offset)
        is_additive = sentence.is_additive or clause.mode == "reason"
        is_introduction = clause.cue in ("let", "consider") and declaration.aspect != "upper"
        entry = Entry(declaration, kind, epoch, section, is_additive=is_additive, is_introduction=is_introduction)
        if kind == "proof":
            is_case = clause.mode == "condition" and not clause.cue.endswith("ing")
            entry = replace(entry, is_local=is_case and declaration.role != "definition")
        elif kind == "document" and _PERMANENT.search(sentence.text):
            entry = replace(entry, is_permanent=True, level=SECTION_LEVEL * ("this section" in sentence.text))
        elif kind == "document":
            entry = _limit_prose_entry(policy, finding, entry, is_method)
        entries.append(entry)
    return entries


def _limit_prose_entry(policy: AcceptancePolicy, finding: Finding, entry: Entry, is_method: bool) -> Entry:
    """Tell the standing hypotheses of a text from those of one derivation or example."""
    declaration, clause = finding.declaration, policy.sentence.get_clause(finding.offset)
    role, table = declaration.role, policy.reader.table
    is_passing = clause.mode in ("condition", "reason", "conclusion", "goal") or clause.cue == "for"
    is_step_choice = role == "definition" and policy.environment.is_step_size(declaration.subject)
    if role == "doubt":
        level = SECTION_LEVEL if clause.mode == "hypothesis" else SUBSECTION_LEVEL
        return replace(entry, is_local=is_passing, level=level)
    if role in ("bound", "constraint") or is_step_choice:
        is_standing = is_method or (clause.mode in ("hypothesis", "choice") and not is_passing)
        level = 0 if is_standing else SUBSECTION_LEVEL
        return replace(entry, is_local=is_passing and not is_method, level=level, is_method=is_method)
    if role == "definition" and not declaration.uses[0].index:
        subject = declaration.uses[0]
        is_function = subject.key in table.functions and subject.key in _USUAL_FUNCTIONS
        is_example = len(declaration.uses) == 1 or (is_function and not declaration.is_sum)
        return replace(entry, is_local=is_example or (subject.is_plain and table.get_kind(subject.key) == "point"))
    return replace(entry, is_local=is_passing and role == "class")
