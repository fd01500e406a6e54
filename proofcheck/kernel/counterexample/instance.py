"""An instance: one concrete value for everything that a statement leaves free. Pure data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from proofcheck.kernel.syntax.build import make_leaf
from proofcheck.kernel.syntax.node import Node

type Numbers = tuple[Fraction, ...]
type Box = tuple[tuple[Fraction | None, Fraction | None], ...]  # an interval for each coordinate; None is infinite
type ItemKey = tuple[str, int]  # a sequence and an index

ADJOINT = "#adjoint"  # after the name of a linear operator that is a table, it names the table of its adjoint
FORMULA_INDEX = make_leaf("index", "#n")  # the index in `Instance.formulas`


@dataclass(frozen=True)
class Curve:
    """A function of one coordinate t, given by its slope: a·t + b on each piece (a, b). It is 0 at t = 0.

    The knots increase, and there is one piece more than knots. Outside [lower, upper] the function is infinite.
    """

    pieces: tuple[tuple[Fraction, Fraction], ...] = ((Fraction(0), Fraction(0)),)
    knots: Numbers = ()
    lower: Fraction | None = None
    upper: Fraction | None = None


@dataclass(frozen=True)
class Explicit:
    """The function constant + ⟨x, matrix·x⟩/2 + Σ curves[j](x_j). An empty matrix is zero.

    As an operator it is matrix·x plus the curves' slopes, with jumps filled in; as a set, the box of their bounds.
    """

    curves: tuple[Curve, ...]
    matrix: tuple[Numbers, ...] = ()
    constant: Fraction = Fraction(0)


@dataclass(frozen=True)
class Sample:
    """A point, a (sub)gradient, operator value or normal vector there, and the function's value.

    The checker computes a point given as "next": it is that of the next query which no placed sample answers; for
    a proximal step from y, it is y − step·g. Queries come from the hypotheses in order, then the claim, then the
    hypotheses at every step; left to right, arguments first. "same" is the point of the sample before. Of several
    samples at one point, a subgradient takes the one with its `label` (see `Instance.choices`), or else the first.
    """

    x: Numbers | Literal["next", "same"]
    g: Numbers
    value: Fraction = Fraction(0)
    label: str = ""


@dataclass(frozen=True)
class Table:
    """Some member of the class through these samples, whose existence an interpolation theorem guarantees."""

    samples: tuple[Sample, ...]


Member = Explicit | Table


@dataclass(frozen=True)
class Invariant:
    """At each step from `first` on, the last `depth` known items of each sequence in `boxes` lie in its box."""

    first: int
    depth: int
    boxes: Mapping[str, Box]
    is_open: bool = False  # the boxes exclude their bounds


@dataclass(frozen=True)
class Instance:
    """Everything is keyed by its name in the statement.

    A free item of a sequence is looked up in `terms` or `iterates`, then in `formulas`, and otherwise repeats the
    last listed item before it. A formula is a tree in POSITION, and may use further names that the instance lists.
    That of a random sequence g may use a private Bernoulli draw "#g", whose probability is the parameter "#g".
    """

    dimension: int = 1
    components: int = 1
    parameters: Mapping[str, Fraction | Node] = field(default_factory=dict)  # a tree, for an irrational value
    indices: Mapping[str, int] = field(default_factory=dict)
    points: Mapping[str, Numbers] = field(default_factory=dict)
    members: Mapping[str, tuple[Member, ...]] = field(default_factory=dict)  # one per component, or one for all
    terms: Mapping[ItemKey, Fraction] = field(default_factory=dict)
    iterates: Mapping[ItemKey, Numbers] = field(default_factory=dict)
    formulas: Mapping[str, Node] = field(default_factory=dict)
    draws: Mapping[ItemKey, int] = field(default_factory=dict)  # components count from 0; by default the least possible
    which: Mapping[str, int] = field(default_factory=dict)  # the claim's free component variables
    # By label, "g" or "g[3]": an explicit member's subgradient is the one nearest to this vector, or else to zero.
    choices: Mapping[str, Numbers] = field(default_factory=dict)
    # If given, irrational numbers are computed so that they can cancel. And wherever one of these fractions is an entry
    # of a point or a sample, it stands for the tree of arithmetic that it is a rounding of.
    irrationals: Mapping[Fraction, Node] | None = None
    invariants: tuple[Invariant, ...] = ()  # a counterexample needs one for each every-step hypothesis


@dataclass(frozen=True)
class Bounds:
    """An enclosure of a number that need not be rational."""

    lower: Fraction
    upper: Fraction


type Side = Fraction | Bounds | tuple[Fraction | Bounds, ...]


@dataclass(frozen=True)
class Evaluation:
    left: Side
    right: Side
    holds: bool | None  # None where irrational sides are too close to compare
    checked_steps: int | None = None  # the last step at which the every-step hypotheses were checked; None for all
