"""Exact numbers as rounded decimals."""

from decimal import Context
from fractions import Fraction

from proofcheck.kernel.counterexample.instance import Bounds
from proofcheck.printing.symbols import StyledText


def round_number(value: Fraction, digits: int = 10, rounding: str | None = None) -> StyledText:
    number = Context(prec=digits, rounding=rounding).divide(value.numerator, value.denominator).normalize()
    mantissa, _, exponent = format(number, "f" if -5 < number.adjusted() < digits else "e").partition("e")
    power = rf" \cdot 10^{{{int(exponent)}}}" if exponent else ""
    return StyledText(mantissa + power, mantissa.replace("-", "−") + (f"e{int(exponent)}" if exponent else ""))


def get_center(value: Fraction | Bounds) -> Fraction:
    """Return `value`, or the midpoint of its bounds."""
    return (value.lower + value.upper) / 2 if isinstance(value, Bounds) else value
