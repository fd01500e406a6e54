"""A repair as mathematics in the author's notation."""

from collections.abc import Mapping

from proofcheck.check.result import Repair
from proofcheck.kernel.syntax.node import INDEXED, Node, contains_op
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.notes.scan.macro_folding import fold_macros
from proofcheck.printing import describe_hypotheses, format_tex
from proofcheck.report.blocks import Inline, Notation, format_sign


def format_source(node: Node, spelling: Mapping[str, str] | None) -> str:
    """Return TeX to paste into the document: with its names, and with the macros that the display uses."""
    return fold_macros(format_tex(node, spelling), spelling or {})


def describe_repair(repair: Repair, original: Statement, write: Notation) -> Inline:
    """Return the change from `original`, as a phrase that follows "it is proved"."""
    repaired = repair.proved.statement
    if repaired.claim == original.claim:
        if any(node.op == "is" for node in set(repaired.setting.hypotheses) - set(original.setting.hypotheses)):
            return [repair.change]
        known = describe_hypotheses(original.setting, original.claim, spelling=write.spelling)
        lines = describe_hypotheses(repaired.setting, repaired.claim, spelling=write.spelling)
        added = [part for line in lines if line not in known for part in ("; ", *line.parts)][1:]
        return ["if ", *added] if added else [repair.change]
    if repaired.claim.args == original.claim.args:
        return ["with ", format_sign(repaired.claim.op), " as its sign"]
    old, new = _find_difference(original.claim, repaired.claim)
    return [repair.change] if old == original.claim else ["with ", write(new), " for ", write(old)]


def _find_difference(old: Node, new: Node) -> tuple[Node, Node]:
    """Return the smallest subtrees that contain every difference. A constant fraction is not split."""
    while (old.op, old.data, len(old.args)) == (new.op, new.data, len(new.args)) and old.op not in (*INDEXED, "named"):
        changed = [pair for pair in zip(old.args, new.args, strict=True) if pair[0] != pair[1]]
        if len(changed) != 1 or (old.op == "div" and not contains_op([old], "point", "iterate")):
            break
        old, new = changed[0]
    return old, new
