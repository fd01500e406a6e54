"""Simplifies the coefficients of a generated expression for display, without expanding its products of sums."""

from flint import fmpq

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import RANGES, Kind, Node, contains_op, rewrite_subtrees
from proofcheck.printing.exact import from_coef
from proofcheck.printing.expression import format_text

_MAX_EXPONENT = 12
_ARITHMETIC = ("add", "mul", "div", "pow")


def simplify_expression(root: Node) -> Node:
    """Return `root` with constant factors collected and cancelled, like terms merged and zero terms removed."""
    try:
        return rewrite_subtrees(root, _Simplifier().simplify_node)
    except Unsupported, ZeroDivisionError:
        return root


def remove_sign(node: Node) -> Node:
    """Return `node` without a leading factor −1."""
    return node.args[1] if node.op == "mul" and node.args[0] == build.num(-1) else node


def _is_coefficient(node: Node) -> bool:
    return node.kind is Kind.SCALAR and not contains_op([node], "point", "iterate", "function", "operator")


class _Simplifier:
    def __init__(self) -> None:
        self._symbols: dict[Node, Coef] = {}

    def simplify_node(self, node: Node) -> Node:
        """Simplify `node`, whose arguments are already simplified."""
        if node.op in ("norm", "inner") and build.ZERO_VECTOR in node.args:
            return build.ZERO
        if node.op in ("expect", "expect_at", "mean") and node.args[-1] == build.make_zero_like(node):
            return node.args[-1]
        if node.op in RANGES:
            return self._simplify_range(node)
        if node.op not in _ARITHMETIC or node.kind is Kind.FUNCTION:
            return node
        if _is_coefficient(node):
            return self._simplify_coefficient(node)
        if node.op == "pow":
            return node.args[0] if node.args[1] == build.ONE else node
        return self._collect_terms(node)

    def _simplify_range(self, node: Node) -> Node:
        variable, first, last, term = node.args
        length = build.to_affine(build.sub(last, first))
        if length is None or length[0] or length[1] > 0 or (length[1] < 0 and node.op != "sum"):
            return node
        return (
            build.make_zero_like(node)
            if length[1] < 0
            else simplify_expression(build.substitute(term, {variable: first}))
        )

    def _simplify_coefficient(self, node: Node) -> Node:
        if build.to_affine(node) is not None:
            candidates = [build.shift_index(node)]
        else:
            candidates = [self._format_coefficient(self._evaluate_coefficient(node))]
            candidates += [self._collect_terms(node)] if node.op == "add" else []
        return min([*candidates, node], key=lambda candidate: len(format_text(candidate)))

    def _evaluate_coefficient(self, node: Node) -> Coef:
        if node.op == "num":
            return ratio.to_rational(node.number)
        if node.op == "add":
            return sum(map(self._evaluate_coefficient, node.args), fmpq(0))
        if node.op in ("mul", "div"):
            left, right = map(self._evaluate_coefficient, node.args)
            return left * right if node.op == "mul" else left / right
        if node.op == "pow" and (exponent := build.to_affine(node.args[1])) and not exponent[0]:  # noqa: SIM102
            if abs(exponent[1]) <= _MAX_EXPONENT:
                power = self._evaluate_coefficient(node.args[0]) ** abs(exponent[1])
                return power if exponent[1] >= 0 else fmpq(1) / power
        if node not in self._symbols:
            if len(self._symbols) == ratio.MAX_PARAMETERS:
                raise Unsupported(f"a coefficient has more than {ratio.MAX_PARAMETERS} symbols")
            self._symbols[node] = ratio.make_parameter(len(self._symbols))
        return self._symbols[node]

    def _format_coefficient(self, value: Coef) -> Node:
        return from_coef(value, list(self._symbols))

    def _split_factors(self, node: Node) -> tuple[Coef, Node]:
        """Return the constant factor of a product, and the rest."""
        if _is_coefficient(node):
            return self._evaluate_coefficient(node), build.ONE
        if node.op == "div" and _is_coefficient(node.args[1]):
            coefficient, rest = self._split_factors(node.args[0])
            return coefficient / self._evaluate_coefficient(node.args[1]), rest
        if node.op != "mul":
            return fmpq(1), node
        (left, left_rest), (right, right_rest) = map(self._split_factors, node.args)
        rests = [rest for rest in (left_rest, right_rest) if rest != build.ONE]
        return left * right, build.mul(*rests)

    def _collect_terms(self, node: Node) -> Node:
        is_constant = _is_coefficient(node)
        pending, groups = [node], dict[Node, list[Node]]()
        while pending:
            term = pending.pop()
            if term.op == "add":
                pending += reversed(term.args)
            elif term != build.make_zero_like(term):
                groups.setdefault(term if is_constant else self._split_factors(term)[1], []).append(term)
        terms = []
        for rest, group in groups.items():
            coefficient = sum((self._split_factors(term)[0] for term in group), fmpq(0))
            if is_constant or coefficient == 0 or rest == build.make_zero_like(rest):
                terms += group if is_constant else []
                continue
            factor = self._format_coefficient(coefficient)
            merged = rest if coefficient == 1 else factor if rest == build.ONE else build.mul(factor, rest)
            terms.append(min([merged, build.add(*group)], key=lambda candidate: len(format_text(candidate))))
        return build.add(*terms) if terms else build.make_zero_like(node)
