"""Exact values as trees, and trees as sympy expressions. No text is ever parsed or evaluated."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from flint import fmpq_mpoly

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.printing.names import to_plain_name

_Terms = list[tuple[Fraction, ratio.Monomial]]


def _make_power(base: Node, exponent: int) -> Node:
    return base if exponent == 1 else build.make_node("pow", base, exponent)


def _make_scaled_product(constant: Fraction | int, factors: Sequence[Node]) -> Node:
    return build.mul(*factors) if constant == 1 else build.mul(constant, *factors)


def _make_fraction(constant: Fraction, numerator: Sequence[Node], denominator: Sequence[Node]) -> Node:
    if not denominator and (not numerator or constant.denominator == 1):
        return _make_scaled_product(constant, numerator)
    return build.make_node(
        "div",
        _make_scaled_product(constant.numerator, numerator),
        _make_scaled_product(constant.denominator, denominator),
    )


def _get_sort_key(label: Node) -> tuple[bool, bool, str]:
    """Greek letters, which are mostly steps, precede Latin ones, as in γL."""
    name = label.data if isinstance(label.data, str) else ""
    return not name, not name.startswith("\\"), name


def from_coef(value: ratio.Coef, labels: Sequence[Node]) -> Node:
    """Return the tree of a rational function, factored. Parameter number n is written as `labels[n]`."""
    if not isinstance(value, ratio.Ratio):
        return build.num(ratio.to_fraction(value))
    constant = Fraction(1)
    factor_powers: list[tuple[_Terms, int]] = []
    for side, sign in zip(ratio.split_fraction(value), (1, -1), strict=True):
        content, factors = ratio.factor_polynomial(side)
        constant *= ratio.to_fraction(content) ** sign
        for factor, power in factors:
            scale, terms = _make_primitive(factor.numerator, labels)
            constant *= scale ** (sign * power)
            factor_powers.append((terms, sign * power))
    if constant < 0:
        # A difference can absorb the sign.
        for index, (terms, power) in enumerate(factor_powers):
            if power % 2 and any(coefficient < 0 for coefficient, _ in terms):
                factor_powers[index], constant = ([(-c, monomial) for c, monomial in terms], power), -constant
                break
    written = [(_make_polynomial(terms, labels), power) for terms, power in factor_powers]
    written.sort(key=lambda pair: _get_sort_key(pair[0]))
    numerator, denominator = (
        [_make_power(base, abs(power)) for base, power in written if power * sign > 0] for sign in (1, -1)
    )
    return _make_fraction(constant, numerator, denominator)


def _make_primitive(polynomial: fmpq_mpoly, labels: Sequence[Node]) -> tuple[Fraction, _Terms]:
    """Return a scale, and terms with coprime integer coefficients, the first positive: 1 − γL, L − μ."""

    def order(term: tuple[Fraction, ratio.Monomial]) -> tuple[int, list[tuple[bool, str]]]:
        keys = [_get_sort_key(labels[number]) for number, _ in term[1]]
        return sum(power for _, power in term[1]), sorted((not latin, name) for _, latin, name in keys)

    terms = sorted(ratio.list_terms(polynomial), key=order)
    scale = Fraction(math.gcd(*(c.numerator for c, _ in terms)), math.lcm(*(c.denominator for c, _ in terms)))
    scale = scale if terms[0][0] > 0 else -scale
    return scale, [(coefficient / scale, monomial) for coefficient, monomial in terms]


def _make_polynomial(terms: _Terms, labels: Sequence[Node]) -> Node:
    def term(coefficient: Fraction, monomial: ratio.Monomial) -> Node:
        ordered = sorted(monomial, key=lambda pair: _get_sort_key(labels[pair[0]]))
        return _make_scaled_product(coefficient, [_make_power(labels[number], power) for number, power in ordered])

    return build.add(*(term(*entry) for entry in sorted(terms, key=lambda entry: entry[0] < 0)))


def to_sympy(node: Node) -> Any:
    """Convert a scalar of numbers, parameters and indices. Symbols have their plain names and no assumptions."""
    import sympy

    operations = {
        "named": lambda value: value,
        "add": sympy.Add,
        "mul": sympy.Mul,
        "div": lambda numerator, denominator: numerator / denominator,
        "pow": sympy.Pow,
        "abs": sympy.Abs,
        "min": sympy.Min,
        "max": sympy.Max,
        **{op: getattr(sympy, op) for op in ("sqrt", "exp", "log")},
    }
    done: dict[Node, Any] = {}
    symbols = _get_symbol_names(walk_subtrees(node))
    for part in walk_subtrees(node):
        if part.op == "num":
            done[part] = sympy.Rational(part.number.numerator, part.number.denominator)
        elif part in symbols:
            done[part] = sympy.Symbol(symbols[part])
        elif part.op in operations:
            done[part] = operations[part.op](*(done[arg] for arg in part.args))
        else:
            raise Unsupported(f"'{part.op}' has no closed form in the parameters")
    return done[node]


def _get_symbol_names(nodes: Iterable[Node]) -> dict[Node, str]:
    names = {node: to_plain_name(node.name) for node in nodes if node.op in ("param", "index")}
    if len(set(names.values())) < len(names):
        raise Unsupported("two parameters differ only in their font or braces, so they would share a symbol")
    return names


def from_sympy(value: Any, variables: Iterable[Node]) -> Node:
    """Convert a sympy expression to a tree. Its symbols stand for the parameters in the trees `variables`."""
    by_name = {name: node for node, name in _get_symbol_names(walk_subtrees(*variables)).items()}

    def convert(part: Any) -> Node:
        if part.is_Rational:
            return build.num(Fraction(int(part.p), int(part.q)))
        if part.is_Symbol and part.name in by_name:
            return by_name[part.name]
        if part.is_Add:
            return build.add(*map(convert, sorted(part.as_ordered_terms(), key=_has_minus)))
        if part.is_Mul or (part.is_Pow and _has_minus(part.exp)):
            constant, rest = part.as_coeff_Mul(rational=True)
            factors = rest.as_ordered_factors()
            below = [factor for factor in factors if factor.is_Pow and _has_minus(factor.exp)]
            numerator = [convert(factor) for factor in factors if factor not in below]
            return _make_fraction(convert(constant).number, numerator, [convert(f.base**-f.exp) for f in below])
        if part.is_Pow and build.to_affine(build.mul(2, convert(part.exp))) is not None:
            return build.make_power(convert(part.base), convert(part.exp))
        op = type(part).__name__.lower()
        if op in ("min", "max", "abs", "exp", "log"):
            return build.make_node(op, *map(convert, part.args))
        raise Unsupported(f"{part} is not an exact expression in the parameters")

    return convert(value)


def _has_minus(value: Any) -> bool:
    return bool(value.as_coeff_Mul()[0] < 0)


def format_closed_form(node: Node) -> str:
    """Return a constant in sympy's syntax, with Greek letters spelled out."""
    return str(to_sympy(node))
