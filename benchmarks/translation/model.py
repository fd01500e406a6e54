"""The generator's own representation of a statement. It shares no code with proofcheck."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

STEP, HORIZON = "k", "K"
RANGES = ("sum", "minover", "maxover", "product")


class Index(NamedTuple):
    letter: str  # empty for a number
    offset: int = 0


class Expression(NamedTuple):
    """An operation with its arguments: expressions, indices, names and numbers."""

    op: str
    args: tuple[Any, ...]


def make(op: str, *args: Any) -> Expression:
    return Expression(op, args)


class Recurrence(NamedTuple):
    """`name[k + offset] = body`, for the items from index `first` on."""

    name: str
    offset: int
    body: Expression
    first: int


class Hypothesis(NamedTuple):
    relation: Expression
    scope: Literal["fixed", "every step", "this step", "beside", "every point"]
    first_step: int = 0


@dataclass
class Case:
    seed: int
    claim: Expression = field(default_factory=lambda: make("le"))
    origin: int = 0
    lag: int = 0  # the step from k to k + 1 uses the draws with index k + lag
    sequences: dict[str, str] = field(default_factory=dict)  # the operation of the items of each sequence
    noises: set[str] = field(default_factory=set)
    recurrences: list[Recurrence] = field(default_factory=list)
    starts: dict[tuple[str, int], Expression] = field(default_factory=dict)
    definitions: dict[str, tuple[tuple[str, ...], Expression]] = field(default_factory=dict)  # arguments and body
    hypotheses: list[Hypothesis] = field(default_factory=list)
    first_step: int = 0  # the claim is made from this step on
    reason: Expression | None = None  # a relation beside the claim that must not be assumed
    is_random: bool = False
    may_omit_condition: bool = False  # the claim's E_k may be written as a bare E


def list_operations(expression: Expression) -> set[str]:
    return {expression.op}.union(*(list_operations(arg) for arg in expression.args if isinstance(arg, Expression)))


def list_free_letters(value: Any) -> set[str]:
    """Return the index letters in `value` that no range binds."""
    if isinstance(value, Index):
        return {value.letter} - {""}
    if not isinstance(value, Expression):
        return set()
    if value.op in RANGES:
        letter, first, last, body = value.args
        return list_free_letters(first) | list_free_letters(last) | (list_free_letters(body) - {letter})
    return set[str]().union(*map(list_free_letters, value.args))
