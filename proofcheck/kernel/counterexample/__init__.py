"""The trusted checker of instances: it evaluates the tree itself, exactly, and never its lowering."""

from proofcheck.kernel.counterexample.check import check_counterexample, evaluate
from proofcheck.kernel.counterexample.instance import (
    FORMULA_INDEX,
    Bounds,
    Curve,
    Evaluation,
    Explicit,
    Instance,
    Invariant,
    Member,
    Sample,
    Table,
)

__all__ = [
    "FORMULA_INDEX",
    "Bounds",
    "Curve",
    "Evaluation",
    "Explicit",
    "Instance",
    "Invariant",
    "Member",
    "Sample",
    "Table",
    "check_counterexample",
    "evaluate",
]
