"""How the terms of a statement change when an instance is scaled.

Scaling by s > 0 multiplies every vector by s, and replaces each function f by s²f(·/s), each operator T by sT(·/s) and
each set C by sC. Parameters, free scalars and draws stay. A term has *degree* d if scaling multiplies it by s^d.
"""

from fractions import Fraction
from typing import assert_never, cast

from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND
from proofcheck.kernel.syntax.node import COMPARISONS, Kind, Node
from proofcheck.kernel.syntax.operations import SubjectOp, ValueOp
from proofcheck.kernel.syntax.setting import Setting

_FUNCTION_DEGREE = 2
_DEGREE_OF_KIND = {Kind.SCALAR: 0, Kind.COMPONENT: 0, Kind.VECTOR: 1, Kind.FUNCTION: _FUNCTION_DEGREE}


class Degrees:
    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._cache: dict[Node, int | None] = {FIRST.f.node: _FUNCTION_DEGREE, SECOND.f.node: _FUNCTION_DEGREE}

    def get_degree(self, node: Node) -> int | None:
        """The degree of a term, or None if it is not known to have one. Valid only if all definitions are invariant."""
        if node not in self._cache:
            degree = self._compute_degree(node)
            is_usable = node.kind is Kind.SCALAR or degree == _DEGREE_OF_KIND[node.kind]
            self._cache[node] = degree if is_usable else None
        return self._cache[node]

    def _compute_degree(self, node: Node) -> int | None:
        degrees = [degree for degree in map(self.get_degree, node.args) if degree is not None]
        if len(degrees) < len(node.args):
            return None
        op = cast("ValueOp | SubjectOp", node.op)
        match op:
            case "num" | "param" | "index" | "point" | "zero" | "which" | "function" | "operator" | "set":
                return _DEGREE_OF_KIND[node.kind]
            case "term" | "iterate" | "coin" | "draw" | "grad" | "subgrad" | "component" | "adjoint":
                return _DEGREE_OF_KIND[node.kind]
            case "value":
                return _FUNCTION_DEGREE
            case "prox":
                return None if degrees[1] else 1
            case "add" | "min" | "max":
                return self._find_common_degree(node.args)
            case "mul" | "inner":
                return degrees[0] + degrees[1]
            case "div":
                return degrees[0] - degrees[1]
            case "pow" if degrees[0] and node.args[1].op == "num":
                return _to_integer(degrees[0] * node.args[1].number)
            case "sqrt":
                return _to_integer(Fraction(degrees[0], 2))
            case "pow" | "exp" | "log":
                return None if degrees[0] else 0
            case "named" | "abs" | "norm" | "lambda" | "sum" | "minover" | "maxover" | "mean" | "expect" | "expect_at":
                return degrees[-1]
            case _:
                assert_never(op)

    def _find_common_degree(self, terms: tuple[Node, ...]) -> int | None:
        degrees = {self.get_degree(term) for term in terms if term.op != "num" or term.number} or {0}
        return degrees.pop() if len(degrees) == 1 else None

    def is_invariant(self, hypothesis: Node) -> bool:
        """Whether every scaling of an instance that satisfies `hypothesis` satisfies it too."""
        match hypothesis.op:
            case "forall" | "side_condition":
                return self.is_invariant(hypothesis.args[-1])
            case "rule" | "start":
                return self._find_common_degree(hypothesis.args[-2:]) is not None
            case "is" | "obeys":
                known = get_profile(self._setting, hypothesis.args[0])
                conditions = [condition.relation for condition in (*known.conditions, *known.at_minimizer)]
                return self._has_plain_arguments(hypothesis) and all(map(self.is_invariant, conditions))
            case op if op in COMPARISONS:
                return self._find_common_degree(hypothesis.args) is not None
            case _:
                return self._has_plain_arguments(hypothesis)

    def _has_plain_arguments(self, hypothesis: Node) -> bool:
        terms = [arg for arg in hypothesis.args if arg.kind is not Kind.RELATION]
        return all(self.get_degree(term) == _DEGREE_OF_KIND[term.kind] for term in terms)


def _to_integer(value: Fraction) -> int | None:
    return value.numerator if value.denominator == 1 else None
