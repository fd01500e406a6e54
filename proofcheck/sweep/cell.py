"""The answer at one point of a sweep."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from proofcheck.pep.numeric.enclosure import round_outward

Status = Literal[
    "bounded", "unbounded", "no value", "any value", "infeasible", "failed", "proved", "refuted", "undecided"
]
_DIGITS = 8


@dataclass(frozen=True)
class Cell:
    """`lower` and `upper` are backed by the kernel, and None where it has accepted nothing. `estimate` is a float."""

    status: Status
    lower: Fraction | None = None
    upper: Fraction | None = None
    estimate: float | None = None
    note: str = ""

    @property
    def is_open(self) -> bool:
        return self.status in ("failed", "undecided")

    def format_bounds(self, digits: int) -> list[str]:
        """As decimals, rounded outwards. A missing bound is empty."""
        bounds = ((self.lower, False), (self.upper, True))
        return ["" if end is None else f"{round_outward(end, digits, upwards):g}" for end, upwards in bounds]

    def __str__(self) -> str:
        if self.status != "bounded":
            return self.status
        if self.lower is None and self.upper is None:
            return f"{self.estimate:.7g}"
        return f"[{', '.join(end or '?' for end in self.format_bounds(_DIGITS))}]"
