"""Evaluates a lemma's own formulas, so that no figure holds a second copy of them."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from proofcheck import Lemma, Scalar
from proofcheck.kernel.syntax.node import Node

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#555555"

_OPERATIONS: Mapping[str, Any] = {
    "named": lambda value: value,
    "add": lambda *terms: reduce(np.add, terms),
    "mul": np.multiply,
    "div": np.divide,
    "pow": np.power,
    "sqrt": np.sqrt,
    "inner": lambda left, right: (left * right).sum(axis=-1),
    "norm": lambda vector: np.linalg.norm(vector, axis=-1),
}


def evaluate_formula(formula: Node, values: Mapping[Any, Any]) -> Any:
    """Evaluate in floating point, with broadcasting. `values` holds the parameters and any other unknown term."""
    known = {term.node: value for term, value in values.items()}

    def visit(node: Node) -> Any:
        if node in known:
            return known[node]
        return float(node.number) if node.op == "num" else _OPERATIONS[node.op](*map(visit, node.args))

    return visit(formula)


def get_right_side(lemma: Lemma) -> Node:
    return lemma.statement.claim.args[1]


def get_upper_bound(parameter: Scalar, lemma: Lemma) -> Node:
    """Return the upper bound on `parameter` among the hypotheses of `lemma`."""
    (bound,) = (
        hypothesis.args[1]
        for hypothesis in lemma.statement.setting.hypotheses
        if (hypothesis.op, *hypothesis.args[:1]) == ("le", parameter.node)
    )
    return bound


def round_for_plot(values: Any) -> Any:
    """Round to four digits. A solver's last digits differ between machines, and should not reach a file."""
    return np.vectorize(lambda value: float(f"{value:.4g}"))(values)
