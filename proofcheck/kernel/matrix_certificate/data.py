"""A matrix certificate as data."""

from dataclasses import dataclass

from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.real import Stored
from proofcheck.kernel.syntax.node import Node


@dataclass(frozen=True)
class MatrixCertificate:
    multipliers: tuple[tuple[FactId, Stored], ...] = ()  # the ids are those of `bulk_fact`
    null: tuple[tuple[tuple[int, Stored], ...], ...] = ()  # each direction eliminates the first atom that it lists
    atoms: tuple[int, ...] = ()  # the other atoms
    factor: tuple[tuple[int, ...], ...] = ()  # the rows of W, up to the diagonal
    spectral: bool = False  # the remainder is checked by `check_spectrum`, so `atoms` and `factor` are empty

    @property
    def irrational_numbers(self) -> list[Node]:
        """Its irrational numbers."""
        return [value for pairs in (self.multipliers, *self.null) for _, value in pairs if isinstance(value, Node)]
