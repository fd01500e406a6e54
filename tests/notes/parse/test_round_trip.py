"""Each claim of the library parses back from its printed TeX."""

import random

import numpy as np
import pytest

from proofcheck.kernel.syntax.build import make_leaf, substitute
from proofcheck.kernel.syntax.node import rewrite_subtrees, walk_subtrees
from proofcheck.notes import read_relation
from proofcheck.printing import format_tex
from tests.api.test_library import LIBRARY

DECLARATIONS = {
    "param": "let #",
    "point": "points #",
    "function": "# is the mean of #_i\n#_i is differentiable",
    "operator": "# is monotone",
    "set": "# is a convex set",
    "term": "let {#}_k",
    "iterate": "points {#}_k",
    "coin": "{#}_k is Bernoulli(1/2)",
    "draw": "{#}_k is a random index",
}


def write_declarations(claim):
    """A setting that gives each name in the claim its kind, or its definition."""
    nodes = list(walk_subtrees(claim))
    lines = [DECLARATIONS[node.op].replace("#", node.name) for node in nodes if node.op in DECLARATIONS]
    lines += [rf"let {node.name} \in \mathbb{{N}}" for node in nodes if node.op == "index" and node in claim.free]
    for node in nodes:
        if node.op == "subgrad":
            lines.append(
                rf"define {format_tex(node)} \in \partial ({format_tex(node.args[0])})({format_tex(node.args[1])})"
            )
        elif node.op == "named" and node.args[0].op == "lambda":
            variable, formula = node.args[0].args
            lines.append(f"define {node.name}({format_tex(variable)}) = {format_tex(formula)}")
        elif node.op == "named":
            lines.append(f"define {node.name} = {format_tex(node.args[0])}")
    return "\n".join(dict.fromkeys(lines)).replace(r"\cdot", "u")


def compute_fingerprint(node, component=0):
    """The value where arithmetic and means are exact, and all else is an arbitrary function of its arguments."""
    if node.op == "lambda":
        return compute_fingerprint(substitute(node.args[1], {node.args[0]: make_leaf("point", "u")}))
    if node.op == "mean":
        return sum(compute_fingerprint(node.args[1], other) for other in (1, 2)) / 2
    args = [compute_fingerprint(arg, component) for arg in node.args]
    arithmetic = {
        "num": lambda: float(node.number),
        "zero": lambda: np.zeros(2),
        "which": lambda: component,
        "named": lambda: args[0],
        "add": lambda: sum(args),
        "mul": lambda: args[0] * args[1],
        "div": lambda: args[0] / args[1],
        "inner": lambda: args[0] @ args[1],
    }
    if node.op in arithmetic:
        return arithmetic[node.op]()
    generator = random.Random(f"{node.op} {node.data} {[np.round(arg, 7) + 0.0 for arg in args]}")
    return np.array([generator.random(), generator.random()]) if node.kind.name == "VECTOR" else generator.random()


@pytest.mark.parametrize("lemma", LIBRARY, ids=lambda lemma: lemma.id)
def test_printed_claim_parses_to_the_same_value(lemma):
    claim = lemma.statement.claim
    statement = read_relation(format_tex(claim), write_declarations(claim))
    # A name such as x̄_K comes back as an item of a sequence with that formula.
    rules = statement.setting.rules
    expanded = rewrite_subtrees(
        statement.claim, lambda node: rules[node.name].instantiate_at(node.args[0]) if node.data in rules else node
    )
    assert expanded.op == claim.op
    for parsed, original in zip(expanded.args, claim.args, strict=True):
        assert compute_fingerprint(parsed) == pytest.approx(compute_fingerprint(original))
