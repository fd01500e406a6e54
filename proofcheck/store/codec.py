"""Converts between JSON data and the records of `schema`, whose fields hold trees and exact numbers."""

import re
from abc import ABC
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from flint import fmpq
from msgspec import Meta

from proofcheck.errors import InputError
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.syntax.node import Node, NodeRow, unflatten_rows

MAX_DIGITS = 100_000
MAX_NAME_LENGTH = 2000
MAX_DEGREE = 10_000
MAX_ROWS = 500_000
_FRACTION = re.compile(r"-?[0-9]+(/[1-9][0-9]*)?")

type Rows = Annotated[list[tuple[str, str | None, tuple[int, ...]]], Meta(max_length=MAX_ROWS)]
type _Power = tuple[Annotated[int, Meta(ge=0, lt=ratio.MAX_PARAMETERS)], Annotated[int, Meta(gt=0)]]
type _Polynomial = list[tuple[Fraction, tuple[_Power, ...]]]

if TYPE_CHECKING:
    Coefficient = ratio.Coef
    ExactNumber = Fraction | Node
else:  # msgspec takes no union of custom types, but it does take an abstract base class of them

    class Coefficient(ABC):  # noqa: B024
        """A fraction in quotes, or the terms of a numerator and a denominator."""

    class ExactNumber(ABC):  # noqa: B024
        """A fraction in quotes, or the row of an irrational number."""

    for base, member in ((Coefficient, fmpq), (Coefficient, ratio.Ratio), (ExactNumber, Fraction), (ExactNumber, Node)):
        base.register(member)


class Encoder:
    """Writes each tree as the index of a row in `rows`, which grows as trees are met."""

    def __init__(self) -> None:
        self.rows: list[NodeRow] = []
        self._indices: dict[Node, int] = {}

    def encode(self, record: object) -> Any:
        return msgspec.to_builtins(record, enc_hook=self._encode_value)

    def _encode_value(self, value: object) -> object:
        match value:
            case Node():
                return self._add_tree(value)
            case ratio.Ratio():
                return [ratio.list_terms(side) for side in ratio.split_fraction(value)]
            case Fraction():
                return str(ratio.to_rational(value))
            case fmpq():
                return str(value)
        raise TypeError(f"a certificate cannot hold a value of type {type(value).__name__}")

    def _add_tree(self, root: Node) -> int:
        stack = [root]
        while stack:
            node = stack.pop()
            if node in self._indices:
                continue
            if missing := [arg for arg in node.args if arg not in self._indices]:
                stack += [node, *reversed(missing)]
                continue
            data = str(ratio.to_rational(node.data)) if isinstance(node.data, Fraction) else node.data
            self._indices[node] = len(self.rows)
            self.rows.append((node.op, data, tuple(self._indices[arg] for arg in node.args)))
        return self._indices[root]


class Decoder:
    """Reads records whose trees are indices into `rows`. Raises InputError, which names the JSON path."""

    def __init__(self, rows: object = ()) -> None:
        self.trees = decode_trees(self.decode(rows, Rows))

    def decode(self, data: object, record_type: Any) -> Any:
        try:
            return msgspec.convert(data, record_type, dec_hook=self._decode_value)
        except msgspec.ValidationError as error:
            raise InputError(str(error)) from None

    def _decode_value(self, value_type: Any, data: object) -> object:
        if value_type is Node or (value_type is ExactNumber and not isinstance(data, str)):
            if type(data) is not int or not 0 <= data < len(self.trees):
                raise ValueError("Expected the index of a row of `expressions`")
            return self.trees[data]
        if value_type is not Coefficient:
            return ratio.to_fraction(_parse_fraction(data))
        if not isinstance(data, list | tuple):
            return _parse_fraction(data)
        numerator, denominator = self.decode(data, tuple[_Polynomial, _Polynomial])
        if any(sum(power for _, power in monomial) > MAX_DEGREE for _, monomial in (*numerator, *denominator)):
            raise ValueError(f"Expected a polynomial of degree at most {MAX_DEGREE}")
        try:
            return ratio.from_terms(numerator, denominator)
        except ZeroDivisionError:
            raise ValueError("Expected a denominator other than zero") from None


def decode_trees(rows: Rows) -> list[Node]:
    for index, (op, data, _) in enumerate(rows):
        if op == "num" and not _is_fraction(data):
            raise InputError(f"row {index} of the expression table must hold a fraction of at most {MAX_DIGITS} digits")
        if op != "num" and max(len(op), len(data or "")) > MAX_NAME_LENGTH:
            raise InputError(f"row {index} of the expression table has a name of over {MAX_NAME_LENGTH} characters")
    return unflatten_rows(rows)


def _is_fraction(data: object) -> bool:
    return isinstance(data, str) and len(data) <= MAX_DIGITS and _FRACTION.fullmatch(data) is not None


def _parse_fraction(data: Any) -> fmpq:
    if not _is_fraction(data):
        raise ValueError(f'Expected a fraction such as "-3/4", of at most {MAX_DIGITS} digits')
    return fmpq(data)
