"""The entries of the catalogue: properties, and theorems that turn them into conditions on oracle samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from proofcheck.kernel.catalogue.formula import Formula
from proofcheck.kernel.syntax.build import ONE, make_leaf
from proofcheck.kernel.syntax.node import Node


@dataclass(frozen=True)
class SamplePlaceholder:
    """A point, a (sub)gradient or operator value there, and the function's value."""

    x: Formula
    g: Formula
    f: Formula


def _make_placeholder(tag: str) -> SamplePlaceholder:
    # No name that a user can write holds "#".
    return SamplePlaceholder(
        Formula(make_leaf("point", f"#x{tag}")),
        Formula(make_leaf("point", f"#g{tag}")),
        Formula(make_leaf("param", f"#f{tag}")),
    )


FIRST = _make_placeholder("i")
SECOND = _make_placeholder("j")


@dataclass(frozen=True)
class Condition:
    """A relation that holds for any two samples put in for FIRST and SECOND, or for any one if it omits SECOND.

    It does not divide by anything that can vanish, so that it holds on the boundary of the class. Divided by
    `scale`, which is never negative, it reads as in the textbook.

    With a `span`, it is a quadratic form in FIRST's point and gradient that holds for every linear combination of the
    samples ("linear") or of their differences ("affine"). That is a linear matrix inequality.
    """

    name: str
    relation: Node
    scale: Node = ONE
    span: Literal["linear", "affine"] | None = None


def make_condition(name: str, relation: Node, scale: Formula | None = None) -> Condition:
    return Condition(name, relation, ONE if scale is None else scale.node)


def make_matrix_condition(name: str, relation: Node, span: Literal["linear", "affine"]) -> Condition:
    return Condition(name, relation, span=span)


@dataclass(frozen=True)
class Property:
    name: str
    constants: tuple[str, ...] = ()
    subject_sort: str = "function"  # or "operator", or "set"
    implies: tuple[str, ...] = ()  # properties without constants
    is_closed_under_means: bool = False  # a mean of functions that have it has it too
    aliases: tuple[str, ...] = ()  # other names that it has in documents


@dataclass(frozen=True)
class Theorem:
    """What holds for whatever has all of `properties`. The callables take their constants, in order."""

    properties: tuple[str, ...]
    citation: str
    conditions: Callable[..., Sequence[Condition]]
    exact: bool = True  # samples that satisfy the conditions always come from a member of the class
    corollaries: Callable[..., Sequence[Condition]] = lambda *_: ()  # textbook consequences, for readable proofs
    bounds: Callable[..., Sequence[Node]] = lambda *_: ()  # on the constants; the class is empty otherwise
    at_minimizer: Callable[..., Sequence[Condition]] = lambda *_: ()  # these hold where SECOND is a global minimizer
    # With `at_minimizer` at each sample of least value, the conditions suffice if one such sample has subgradient 0.
    exact_with_minimizer: bool = False
    exact_with_adjoint: bool = False  # they suffice for samples of M and of Mᵀ, if ⟨Mx, u⟩ = ⟨x, Mᵀu⟩ between these
