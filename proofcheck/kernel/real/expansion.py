"""Shows that a number in many roots is an integer, by expanding as little of its arithmetic as will do."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from typing import Any

from flint import arb, fmpq, fmpz

from proofcheck.kernel.real.record import Record

type Monomial = tuple[int, ...]  # the keys of numbers, from the largest down and repeated for powers
type Term = tuple[Monomial, fmpq]
_MAX_WORK = 20_000  # about the number of terms that one expansion may make


class _Polynomial:
    """Its terms are filed by their latest number."""

    def __init__(self) -> None:
        self.terms_by_key: dict[int, dict[Monomial, fmpq]] = {}
        self._queue: list[int] = []

    def add(self, monomial: Monomial, value: fmpq) -> None:
        monomial = tuple(sorted(monomial, reverse=True))
        latest = monomial[0] if monomial else 0
        if latest not in self.terms_by_key:
            self.terms_by_key[latest] = {}
            heappush(self._queue, -latest)
        if total := self.terms_by_key[latest].pop(monomial, 0) + value:
            self.terms_by_key[latest][monomial] = total

    def pop(self) -> tuple[int, list[Term]]:
        """Takes out the terms of the latest number. The constant comes last, under the key 0."""
        key = -heappop(self._queue)
        return key, list(self.terms_by_key.pop(key).items())


class Expansion:
    """Polynomials in numbers. If each has the value zero, the number is that integer.

    The latest number in one is replaced by its arguments, again and again, so what cancels early is never expanded.
    """

    def __init__(self, number: Record, integer: fmpz) -> None:
        self._numbers: dict[int, Record] = {}
        self._open: list[_Polynomial] = []
        self._work = 0
        self._require_zero([self._multiply_term((), fmpq(1), number), ((), fmpq(-integer))])

    def is_zero(self) -> bool:
        try:
            while self._open:
                polynomial = self._open.pop()
                while polynomial.terms_by_key:
                    key, terms = polynomial.pop()
                    if terms and not key:
                        return False
                    if terms:
                        self._expand_latest(polynomial, self._numbers[key], terms)
        except OverflowError:
            return False
        return True

    def _require_zero(self, terms: Iterable[Term]) -> None:
        self._open.append(_Polynomial())
        self._add_terms(self._open[-1], terms)

    def _add_terms(self, polynomial: _Polynomial, terms: Iterable[Term]) -> None:
        for monomial, value in terms:
            self._work += 1 + len(monomial) // 8 + value.height_bits() // 2048
            if self._work > _MAX_WORK:
                raise OverflowError
            polynomial.add(monomial, value)

    def _expand_latest(self, polynomial: _Polynomial, number: Record, terms: list[Term]) -> None:
        """Puts back the terms that were taken out, without their latest number."""
        factors: dict[int, list[Term]] = defaultdict(list)
        for monomial, value in terms:
            power = monomial.count(monomial[0])
            factors[power].append((monomial[power:], value))
        for power, factor in list(factors.items()):
            # What a power multiplies may vanish by itself, and to require that is always sound.
            if number.op in ("exp", "log") or (len(factor) > 1 and self._may_be_zero(factor)):
                self._require_zero(factors.pop(power))
        first, last = number.args[0], number.args[-1]
        if number.op == "sqrt":
            self._require_zero(self._multiply_by_powers(factors, first, {n: n // 2 for n in factors if n % 2}))
            self._add_terms(
                polynomial, self._multiply_by_powers(factors, first, {n: n // 2 for n in factors if not n % 2})
            )
        elif number.op == "div" and factors:
            # The whole polynomial is multiplied by a power of the divisor, which is not zero.
            factors[0] = [term for _ in range(len(polynomial.terms_by_key)) for term in polynomial.pop()[1]]
            self._add_terms(
                polynomial, self._multiply_by_powers(factors, first, {n: max(factors) - n for n in factors})
            )
        else:
            for power, factor in factors.items():
                self._add_terms(polynomial, self._expand_power(number.op, first, last, power, factor))

    def _multiply_by_powers(
        self, factors: dict[int, list[Term]], base: Any, exponents: dict[int, int]
    ) -> Iterator[Term]:
        return (
            self._multiply_term(*term, base, exponent)
            for power, exponent in exponents.items()
            for term in factors[power]
        )

    def _expand_power(self, op: str, first: Any, last: Any, power: int, factor: list[Term]) -> Iterator[Term]:
        """`factor` times a power of a sum or a product."""
        for monomial, value in factor:
            if op == "mul":
                yield self._multiply_term(*self._multiply_term(monomial, value, first, power), last, power)
                continue
            for count in range(power + 1):
                term = self._multiply_term(monomial, value * fmpz.bin_uiui(power, count), first, count)
                yield self._multiply_term(*term, last, power - count)

    def _multiply_term(self, monomial: Monomial, value: fmpq, factor: Any, power: int = 1) -> Term:
        if not isinstance(factor, Record):
            return monomial, value * factor**power
        key = factor.fingerprint.key
        self._numbers[key] = factor
        return monomial + (key,) * power, value

    def _may_be_zero(self, terms: list[Term]) -> bool:
        total = arb(0)
        for monomial, value in terms:
            term = arb(value)
            for key in monomial:
                term *= self._numbers[key].ball
            total += term
        return total.contains(arb(0))
