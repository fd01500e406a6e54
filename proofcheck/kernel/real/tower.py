"""A number in few square roots, written out as a sum of rational multiples of products of distinct roots.

A record's `normal` is that sum with the squares of its roots, or else a number of terms that are too few for it.
"""

from collections.abc import Iterable, Mapping
from math import prod
from typing import Any

from flint import fmpq

from proofcheck.kernel.real.record import Record

type Normal = dict[frozenset[int], fmpq]  # by the roots: the key of each, or minus the prime under it
type Roots = Mapping[int, Normal]
_RATIONAL: frozenset[int] = frozenset()
_MAX_BITS = 100_000
_MAX_NESTED = 6  # a product of these can double its terms with each
MAX_TERMS = 64
FACTORED_BITS = 48


def equals_integer(number: Record, integer: Any, most_terms: int) -> bool | None:
    """None if the number cannot be written out in so few terms."""
    stack = [number]
    while type(number.normal) is not tuple:
        last = stack[-1]
        for arg in last.args:
            if isinstance(arg, Record) and type(arg.normal) is not tuple:
                stack.append(arg)
                is_hopeless = (arg.normal or 0) >= most_terms
                break
        else:
            last.normal = _compute_normal_form(last, most_terms)
            is_hopeless = last.normal is None
            if not is_hopeless:
                stack.pop()
        if is_hopeless:
            for item in stack:
                item.normal = max(item.normal or 0, most_terms)
            return None
    return bool(number.normal[0] == _get_normal_form(integer)[0])


def _get_normal_form(number: Any) -> tuple[Normal, Roots]:
    return number.normal if isinstance(number, Record) else ({_RATIONAL: fmpq(number)} if number else {}, {})


def _compute_normal_form(number: Record, most_terms: int) -> tuple[Normal, Roots] | None:
    (first, roots), (last, others) = _get_normal_form(number.args[0]), _get_normal_form(number.args[-1])
    if others and others is not roots:
        roots = {**roots, **others}
    result: Normal = {}
    match number.op, number.args[0]:
        case "add", _:
            result = _add_terms(last.items(), first)
        case "mul", _:
            result = _multiply_forms(first, last, roots)
        case "div", _:
            result = _invert_form(first, roots)
        case "sqrt", fmpq() as whole if whole.q == 1 and whole.height_bits() <= FACTORED_BITS:
            factors = whole.p.factor()
            roots = {-int(prime): {_RATIONAL: fmpq(prime)} for prime, power in factors if power % 2}
            result = {frozenset(roots): fmpq(prod(prime ** (power // 2) for prime, power in factors))}
        case "sqrt", _:
            roots = {**roots, number.fingerprint.key: first}
            result = {frozenset({number.fingerprint.key}): fmpq(1)}
    if len(result) > most_terms or (len(roots) > _MAX_NESTED and sum(key > 0 for key in roots) > _MAX_NESTED):
        return None
    if not result:
        return (result, roots) if number.op in ("add", "mul") else None
    return (result, roots) if max(map(fmpq.height_bits, result.values())) <= _MAX_BITS else None


def _multiply_forms(left: Normal, right: Normal, roots: Roots) -> Normal:
    """By the roots that two terms share, whose squares are in earlier roots only."""
    if len(right) == 1 and _RATIONAL in right:
        factor = right[_RATIONAL]
        return {roots_key: value * factor for roots_key, value in left.items()}
    groups: dict[frozenset[int], list[tuple[frozenset[int], fmpq]]] = {}
    for a, first in left.items():
        for b, second in right.items():
            groups.setdefault(a & b, []).append((a ^ b, first * second))
    terms = groups.pop(_RATIONAL, [])
    for shared, listed in groups.items():
        part = _add_terms(listed, {})
        for key in shared:
            part = _multiply_forms(part, roots[key], roots)
        terms += part.items()
    return _add_terms(terms, {})


def _invert_form(number: Normal, roots: Roots) -> Normal:
    """1/(a + bs) is (a − bs)/(a² − b²s²), which has no s below. Empty if that is zero, as dependent roots allow."""
    last = max((key for roots_key in number for key in roots_key), default=None)
    if len(number) > MAX_TERMS:
        return {}
    if last is None:
        return {roots_key: 1 / value for roots_key, value in number.items()}
    conjugate = {roots_key: -value if last in roots_key else value for roots_key, value in number.items()}
    return _multiply_forms(conjugate, _invert_form(_multiply_forms(number, conjugate, roots), roots), roots)


def _add_terms(terms: Iterable[tuple[frozenset[int], fmpq]], start: Normal) -> Normal:
    total = start.copy()
    for roots_key, value in terms:
        if roots_key not in total or (value := total[roots_key] + value):
            total[roots_key] = value
        else:
            del total[roots_key]
    return total
