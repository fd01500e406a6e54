"""The interface of a reduction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

from proofcheck.kernel.lowering.forms import Form, Vec
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.pep.numeric.point import ExactPoint
from proofcheck.sdp.gram_problem import Description, describe_problem
from proofcheck.sdp.optimum import Optimum

type Search = Callable[[Description], Optimum]


class CertificateParts(NamedTuple):
    multipliers: dict[FactId, Any]
    null: list[Vec]  # the directions along which the remainder vanishes, each with its pivot first
    atoms: list[int]  # those on which it is definite
    factor: tuple[tuple[int, ...], ...]  # see `Bulk`


@dataclass(frozen=True)
class Reduction:
    """A smaller or better conditioned program with, in most cases, the same value. This base class is the identity.

    Nothing here is trusted: the kernel checks the inverted certificate and instance against the statement.
    """

    is_restriction: ClassVar[bool] = False  # whether the program omits instances, and not facts
    description: Description

    @classmethod
    def accepts(cls, problem: LoweredProblem) -> bool:
        """Return a cheap necessary condition for `apply`, which holds also before irrational numbers can cancel."""
        return True

    @classmethod
    def apply(cls, problem: LoweredProblem, goal: Form, unit: Form) -> Self | None:
        """Return the reduced program of goal + τ·unit, or None if `problem` lacks the structure."""
        return cls(describe_problem(problem, goal, unit))

    @property
    def preserves_value(self) -> bool:
        """Whether the value is known to be the same, without a certificate and an instance to show it."""
        return True

    def invert_certificate(self, parts: CertificateParts, level: float) -> CertificateParts | None:
        """Return a certificate of goal + level·unit in the facts and atoms of the original problem."""
        return parts

    def invert_point(self, point: ExactPoint) -> ExactPoint | None:
        """Return a point of the original problem with nearly the same level."""
        return point

    def list_restrictions(self) -> Iterator[Description]:
        """Yield programs whose points need no inversion. Where one attains the bound, its instance is simpler."""
        yield from ()
