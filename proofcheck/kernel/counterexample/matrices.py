"""A matrix of irrational numbers that can cancel, with as much of the interface of flint's as the checker uses."""

from collections.abc import Iterable
from operator import add, mul
from typing import Any

from flint import fmpq, fmpq_mat

from proofcheck.kernel.algebra.elimination import eliminate


class RealMatrix:
    def __init__(self, rows: Iterable[Iterable[Any]]) -> None:
        self._rows = [list(row) for row in rows]

    def tolist(self) -> list[list[Any]]:
        return [list(row) for row in self._rows]

    def entries(self) -> list[Any]:
        return [entry for row in self._rows for entry in row]

    def transpose(self) -> RealMatrix:
        return RealMatrix(zip(*self._rows, strict=True))

    def inv(self) -> RealMatrix:
        """Solve self·x = y for x, with y as the unknowns from `size` on. A pivot must be certainly nonzero."""
        size = len(self._rows)
        equations = (
            {**{column: entry for column, entry in enumerate(row) if entry}, size + index: fmpq(-1)}
            for index, row in enumerate(self._rows)
        )
        solutions, _ = eliminate(
            equations, lambda row: next((j for j in sorted(row) if j < size and row[j] != 0), None)
        )
        if len(solutions) < size:
            raise ZeroDivisionError("a matrix is not known to have an inverse")
        return RealMatrix([solutions[i].get(size + j, fmpq()) for j in range(size)] for i in range(size))

    def __getitem__(self, index: tuple[int, int]) -> Any:
        return self._rows[index[0]][index[1]]

    def __add__(self, other: Any) -> RealMatrix:
        return RealMatrix(map(add, *rows, strict=False) for rows in zip(self._rows, other.tolist(), strict=True))

    __radd__ = __add__

    def __neg__(self) -> RealMatrix:
        return self * fmpq(-1)

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> RealMatrix:
        if not isinstance(other, RealMatrix | fmpq_mat):
            return RealMatrix([other * entry for entry in row] for row in self._rows)
        columns = other.transpose().tolist()
        return RealMatrix(
            [sum(map(mul, row, column, strict=False), fmpq()) for column in columns] for row in self._rows
        )

    def __rmul__(self, other: Any) -> RealMatrix:
        return RealMatrix(other.tolist()) * self if isinstance(other, fmpq_mat) else self * other

    def __eq__(self, other: Any) -> bool:
        """True only when that is certain."""
        return bool(self._rows == other.tolist())

    def __bool__(self) -> bool:
        return any(self.entries())

    __hash__ = None  # type: ignore[assignment]
