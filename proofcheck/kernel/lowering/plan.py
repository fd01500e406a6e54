"""The choices that a proof makes about how its claim is lowered. Every choice is sound."""

from dataclasses import dataclass

from proofcheck.kernel.syntax.node import Node


@dataclass(frozen=True)
class LoweringPlan:
    variable: Node | None = None  # the index k around which the recurrences are unrolled
    anchor: int = 0  # no recurrence is unrolled into items before k + anchor
    present: int = 0  # in a total expectation, the draws from step k + present on get slots
    thorough: bool = False  # query smooth functions, and use hypotheses for all x, at every query point
    extras: tuple[Node, ...] = ()  # more terms to lower, for the samples and facts that they add
    skipped: tuple[int, ...] = ()  # the indices in the setting of hypotheses that are left unused
    bits: int = 0  # if not 0, irrational numbers are balls of this precision
    cancels: bool = False  # those balls keep the arithmetic that made them, so that they can cancel exactly


@dataclass(frozen=True)
class Premise:
    """A relation known to hold for every draw. It is used as it is, or after an expectation is taken of it."""

    relation: Node
    name: str
    averaged: bool = False
    step: Node | None = None  # that expectation is conditional on this step; None makes it total
