"""Boxes that contain a run at all late steps, which reduce a hypothesis for every step to one generic step."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from proofcheck.recheck.coefficients import parse_fraction
from proofcheck.recheck.errors import require
from proofcheck.recheck.evaluation import LATE, Run
from proofcheck.recheck.members import Interval
from proofcheck.recheck.reals import Real, Vector
from proofcheck.recheck.trees import ITEMS, Tree

_MAX_DEPTH = 20


@dataclass(frozen=True)
class Invariant:
    """The last `depth` known items of each sequence lie in its box. A sequence is given by one of its items."""

    boxes: Mapping[Tree, Sequence[Interval]]
    depth: int
    is_open: bool = False


def list_gaps(entries: Sequence[Real], intervals: Sequence[Interval]) -> list[Real]:
    """Return the distances from each entry to the finite bounds of its interval, negative outside it."""
    pairs = list(zip(entries, intervals, strict=True))
    gaps = [entry - lower for entry, (lower, _) in pairs if lower is not None]
    return gaps + [upper - entry for entry, (_, upper) in pairs if upper is not None]


def _find_items(run: Run, root: Tree) -> dict[str, Tree]:
    """Return an item of each sequence that `root` depends on, also through the instance's formulas."""
    items: dict[str, Tree] = {}
    roots = [root]
    for tree in roots:
        for item in run.statement.list_reachable(tree):
            if item.op in ITEMS and item.data not in items:
                items[item.data] = item
                roots += [run.formulas[item.data]] if item.data in run.formulas else []
    return items


def _get_last_known(run: Run, item: Tree) -> int:
    """Return the offset from a step to the last item of a sequence that is known at that step."""
    lead = run.statement.get_lead(item)
    require(lead < math.inf, f"the items of {item.data} are known at no fixed step")
    return -int(lead) if math.isfinite(lead) else 0


def _list_outcomes(run: Run, item: Tree, index: int) -> list[Sequence[Real]]:
    """Return the coordinates of item `index` for each outcome of the draws."""
    branches = run.generate_branches(
        lambda branch: run.get_item(item.op, item.data, index, branch), run.root, -math.inf
    )
    return [value.entries if item.op == "iterate" else [value] for _, value in branches]


def generate_invariants(run: Run, hypothesis: Tree, base: int) -> Iterator[Invariant]:
    """Yield candidates: those in the file, the whole space, and the hull of the run at step `base`."""
    items = _find_items(run, hypothesis)
    for record in run.data.get("invariants", ()):
        if record["boxes"].keys() <= items.keys():
            boxes = {
                items[name]: [(a and parse_fraction(a), b and parse_fraction(b)) for a, b in box]
                for name, box in record["boxes"].items()
            }
            yield Invariant(boxes, record["depth"], bool(record.get("open")))
    recursive = [item for name, item in items.items() if name in run.statement.recursive_names]
    for depth in (1, 2) if recursive else (1,):
        yield Invariant({item: [(None, None)] * (run.size if item.op == "iterate" else 1) for item in recursive}, depth)
        hulls = {}
        for item in recursive:
            last = base + _get_last_known(run, item)
            rows = [row for index in range(last - depth + 1, last + 1) for row in _list_outcomes(run, item, index)]
            hulls[item] = [(min(*column, Fraction(0)), max(*column, Fraction(0))) for column in zip(*rows, strict=True)]
        yield Invariant(hulls, depth)


def assume_invariant(run: Run, invariant: Invariant, base: int) -> bool:
    """Let the state of `run` at step LATE be any in the boxes. Return whether induction from step `base` allows it."""
    require(
        0 < invariant.depth <= _MAX_DEPTH, f"expected an invariant of depth 1 to {_MAX_DEPTH}, got {invariant.depth}"
    )
    concrete, relation, checks = run.restart(), ">" if invariant.is_open else ">=", []
    for item, box in invariant.boxes.items():
        require(
            len(box) == (run.size if item.op == "iterate" else 1), f"the box of {item.data} has the wrong dimension"
        )
        last = _get_last_known(run, item)
        for offset in range(last - invariant.depth + 1, last + 1):
            entries = [run.reals.get_unknown((item.data, offset, index)) for index in range(len(box))]
            for gap in list_gaps(entries, box):
                run.reals.constrain(gap, relation)
            run.late_items[item.data, LATE + offset] = Vector(entries) if item.op == "iterate" else entries[0]
            checks.append((concrete, item, base + offset))
        checks.append((run, item, LATE + last + 1))
    rows = (
        (row, invariant.boxes[item]) for source, item, index in checks for row in _list_outcomes(source, item, index)
    )
    return all(gap > 0 if invariant.is_open else gap >= 0 for row, box in rows for gap in list_gaps(row, box))
