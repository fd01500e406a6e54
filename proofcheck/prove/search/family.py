"""The exact solutions of linear equations in the multipliers, over the rational functions of the parameters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from flint import fmpq, fmpq_mpoly

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra.elimination import eliminate
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.algebra.region import Region
from proofcheck.kernel.lowering.forms import ONE, Key, substitute_atoms
from proofcheck.prove.search.polynomials import list_equalities, measure_size, reduce_modulo
from proofcheck.prove.search.system import CONSTANT, Affine, CertificateSystem


@dataclass(frozen=True)
class MultiplierFamily:
    system: CertificateSystem
    solved: dict[int, Affine]  # some multipliers, in terms of the free ones
    deadline: Deadline

    @classmethod
    def from_system(cls, system: CertificateSystem, deadline: Deadline) -> MultiplierFamily | None:
        """The multipliers that cancel every function value and constant, if there are any."""
        return cls(system, {}, deadline).add_equations(
            row for key, row in system.rows.items() if system.must_vanish(key)
        )

    @property
    def free_columns(self) -> list[int]:
        return [number for number in range(len(self.system.columns)) if number not in self.solved]

    def get_multiplier(self, number: int) -> Affine:
        return self.solved.get(number, {number: ONE})

    def is_fixed(self, number: int) -> bool:
        return self.get_multiplier(number).keys() <= {CONSTANT}

    def get_constant_multipliers(self) -> list[Coef]:
        """The multipliers when every free one is zero."""
        return [self.get_multiplier(number).get(CONSTANT, fmpq()) for number in range(len(self.system.columns))]

    @cached_property
    def residual(self) -> dict[Key, Affine]:
        """The terms that the sum of squares must match."""
        relations = list_equalities(self.system.goal.region)
        products = {key: row for key, row in self.system.rows.items() if len(key) == 2}
        rows = {key: _reduce_row(substitute_atoms(row, self.solved), relations) for key, row in products.items()}
        return {key: row for key, row in rows.items() if row}

    def add_equations(self, equations: Iterable[Affine]) -> MultiplierFamily | None:
        """The members on which `equations` vanish, and with them each row of the residual with a zero diagonal."""
        solved = solve_equations(self.solved, equations, self.system.goal.region, self.deadline)
        if solved is None:
            return None
        family = MultiplierFamily(self.system, solved, self.deadline)
        forced = [row for key, row in family.residual.items() if any((a, a) not in family.residual for a in key)]
        return family.add_equations(forced) if forced else family


def solve_equations(
    solved: dict[int, Affine], equations: Iterable[Affine], region: Region, deadline: Deadline
) -> dict[int, Affine] | None:
    """`solved`, and each equation solved for one more unknown; None if they contradict each other."""
    relations = list_equalities(region)

    def choose_pivot(row: Affine) -> int | None:
        deadline.check()
        return min(row.keys() - {CONSTANT}, key=lambda number: (measure_size(row[number]), -number), default=None)

    solutions, unsolved = eliminate(
        sorted(equations, key=len), choose_pivot, solved, partial(_reduce_row, relations=relations)
    )
    return None if unsolved else solutions


def _reduce_row(row: Affine, relations: Sequence[fmpq_mpoly]) -> Affine:
    return {n: new for n, value in row.items() if (new := reduce_modulo(value, relations)) != 0} if relations else row
