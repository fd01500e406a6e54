"""The values that a sweep runs over, read and written exactly."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from itertools import islice

from proofcheck.api.terms import Number, Scalar, to_exact_fraction
from proofcheck.errors import InputError
from proofcheck.printing.names import to_plain_name, to_tex_name

type Name = Scalar | str
type Values = Iterable[Number | str] | str

MAX_POINTS = 10_000
_NUMBER = re.compile(r"[-+]?(\d{1,40}/0{0,40}[1-9]\d{0,40}|(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,2})?)")
_FORMS = "write FIRST:LAST:COUNT as in 0.1:1.9:19, FIRST:LAST for whole numbers, or a list such as 0.5,1,3/2"


@dataclass(frozen=True)
class Axis:
    name: str  # in TeX
    values: tuple[Fraction, ...]

    @property
    def key(self) -> str:
        return to_plain_name(self.name)


def get_tex_name(name: Name) -> str:
    if not isinstance(name, Scalar):
        return to_tex_name(name)
    if name.node.op not in ("param", "index"):
        raise InputError(f"{name!r} is an expression; only a parameter or an index can be given values")
    return name.node.name


def parse_number(value: Number | Scalar | str) -> Fraction:
    """A float is read to 12 digits, so that the 0.30000000000000004 of numpy.linspace is 3/10."""
    if isinstance(value, Scalar):
        if value.node.op == "num":
            return value.node.number
        raise InputError(f"{value!r} is not rational, and a sweep takes rational values only; use a fraction near it")
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InputError(f"{value} is not a finite number")
        return to_exact_fraction(float(f"{value:.12g}"))
    if not isinstance(value, str):
        return to_exact_fraction(value)
    if not _NUMBER.fullmatch(value.strip()):
        raise InputError(f"{value[:50]!r} is not a number; write one as in 2, 0.25, 1e-6 or 1/3")
    return Fraction(value.strip())


def format_number(value: Fraction) -> str:
    """As a decimal if it is one, and otherwise as a fraction."""
    try:
        decimal = Context(60, traps=[Inexact]).divide(Decimal(value.numerator), Decimal(value.denominator))
    except Inexact:
        return str(value)
    return f"{decimal.normalize(Context(60)) if decimal.adjusted() > 15 else decimal:g}"


def parse_axes(over: Mapping[Name, Values]) -> tuple[Axis, ...]:
    if not isinstance(over, Mapping) or not 1 <= len(over) <= 2:
        raise InputError("a sweep runs over one or two names, each with its values; give any other a single value")
    axes = tuple(_parse_axis(get_tex_name(name), values) for name, values in over.items())
    if math.prod(len(axis.values) for axis in axes) > MAX_POINTS:
        raise InputError(f"a sweep has at most {MAX_POINTS} points; take fewer values")
    return axes


def _parse_axis(name: str, values: Values) -> Axis:
    try:
        if not isinstance(values, Iterable):
            raise InputError("give its values as a list, a range, or a text such as '0.1:1.9:19'")
        entries = _parse_range(values) if isinstance(values, str) else map(parse_number, values)
        if not (taken := list(islice(entries, MAX_POINTS + 1))):
            raise InputError("it has no values")
        if len(taken) > MAX_POINTS:
            raise InputError(f"a sweep has at most {MAX_POINTS} points; take fewer values")
    except InputError as error:
        raise InputError(f"{to_plain_name(name)}: {error}") from None
    return Axis(name, tuple(dict.fromkeys(taken)))


def _parse_range(text: str) -> Iterable[Fraction]:
    if ":" not in text:
        return map(parse_number, text.split(","))
    first, last, *rest = map(parse_number, text.split(":"))
    if not rest and first.denominator == last.denominator == 1:
        rest = [abs(last - first) + 1]
    if len(rest) != 1 or rest[0].denominator != 1 or rest[0] < (1 if first == last else 2):
        raise InputError(f"{text!r} is not a range; {_FORMS}")
    count = int(rest[0])
    return (first + (last - first) * index / max(count - 1, 1) for index in range(count))
