"""The edits that a diagnostic suggests: a repair that the kernel proved, or a setting statement."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from proofcheck.check.result import Repair, Verdict
from proofcheck.kernel.syntax.node import COMPARISONS, Node
from proofcheck.kernel.syntax.setting import SYMBOL_DECLARATIONS, Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import describe_hypotheses
from proofcheck.report.blocks import Notation, format_sign
from proofcheck.report.plain import render_inline
from proofcheck.report.repairs import describe_repair, format_source
from proofcheck.workspace.checking import CheckedClaim

if TYPE_CHECKING:
    from proofcheck.notes import Reading, SourceLocation


@dataclass(frozen=True)
class Replacement:
    """Replaces the source from the start of `first` to the end of `last` by `text`."""

    first: SourceLocation
    last: SourceLocation
    text: str
    old_text: str = ""  # that source as proofcheck prints it, by which an editor can narrow the replacement


@dataclass(frozen=True)
class Fix:
    title: str
    replacements: Sequence[Replacement] = ()
    statements: Sequence[str] = ()  # setting statements to insert before the claim's display


def list_fixes(checked: CheckedClaim) -> list[Fix]:
    """Return the fixes that can be written as edits of the document's source."""
    reading, result = checked.claim.reading, checked.result
    if reading is None or reading.location.cell:
        return []
    fixes = [Fix(f"Add the setting: {suggestion}", (), [suggestion])] if (suggestion := get_suggestion(checked)) else []
    if result is not None and not result.lemma.find:
        fixes += filter(None, (_convert_repair(repair, result.lemma.statement, reading) for repair in result.repairs))
    return [fix for fix in fixes if reading.display or not fix.statements]


def get_suggestion(checked: CheckedClaim) -> str:
    """Return the setting statement that would resolve an unread or suspect claim, or the empty string."""
    reading = checked.claim.reading
    if reading is None or checked.verdict not in (Verdict.UNREAD, Verdict.SUSPECT):
        return ""
    problems = [reading.problem] if reading.problem else reading.doubts
    return reading.suggestion or next((problem.fix for problem in problems if problem.fix), "")


def format_setting_comment(file: str, statement: str) -> str:
    """Return `statement` as a comment in the language of `file`."""
    from proofcheck.notes.scan.source import TEX_SUFFIXES

    if Path(file).suffix.lower() in TEX_SUFFIXES:
        return f"% proofcheck: {statement}"
    return f"<!-- proofcheck: {statement.replace('-->', '-- >')} -->"


def _convert_repair(repair: Repair, original: Statement, reading: Reading) -> Fix | None:
    repaired = repair.proved.statement
    replacements = []
    for old, new, span in zip(original.claim.args, repaired.claim.args, (reading.left, reading.right), strict=True):
        if old != new:
            if span is None:
                return None
            replacements.append(Replacement(*span, *(format_source(side, reading.spelling) for side in (new, old))))
    if original.claim.op != repaired.claim.op:
        place = reading.location
        written_sign = place.text[place.column - 1 : place.end_column - 1]
        if "{" in written_sign:  # a macro that may also hold the sides or a label
            return None
        separator = " " * place.text[place.end_column - 1 : place.end_column].isalpha()
        replacements.append(Replacement(place, place, format_sign(repaired.claim.op).tex + separator))
    old_hypotheses, new_hypotheses = (
        [node for node in statement.setting.hypotheses if node.op not in SYMBOL_DECLARATIONS]
        for statement in (original, repaired)
    )
    statements = [_format_hypothesis(node, reading.spelling) for node in new_hypotheses if node not in old_hypotheses]
    if not set(old_hypotheses) <= set(new_hypotheses) or not all(statements) or not (replacements or statements):
        return None
    description = render_inline(describe_repair(repair, original, Notation(reading.spelling)))
    return Fix(f"Repair: {description}", replacements, statements)


def _format_hypothesis(hypothesis: Node, spelling: Mapping[str, str]) -> str:
    """Return the setting statement that adds `hypothesis`, or the empty string if there is none."""
    body = hypothesis
    while body.op == "forall" and body.args[0].op != "point":  # a setting quantifies over the indices by itself
        body = body.args[1]
    if body.op in COMPARISONS:
        return f"assume here {format_source(body, spelling)}"
    if body.op == "is":
        line = describe_hypotheses(Setting((hypothesis,)), spelling=spelling)[0]
        return "".join(part if isinstance(part, str) else part.tex for part in line.parts)
    return ""
