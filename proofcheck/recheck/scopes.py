"""The expectations and means that enclose a term, and the Bernoulli outcomes of the current branch."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from proofcheck.recheck.trees import Affine, Tree

type Bindings = Mapping[Tree, Any]  # an index to an Affine, a component to a Dependency, a point to a Form


@dataclass(frozen=True)
class Coin:
    """One Bernoulli variable."""

    name: str
    step: Affine


class OutcomeNeeded(Exception):
    """Asks the expectation that averages `coin` to evaluate its body once for each outcome."""

    def __init__(self, coin: Coin) -> None:
        self.coin = coin


@dataclass(frozen=True)
class Scope:
    floor: Affine | None = None  # the draws from this step on are averaged; None outside every expectation
    is_total: bool = False  # the earlier draws are averaged too
    outcomes: frozenset[tuple[Coin, int]] = frozenset()
    depth: int = 0  # the number of enclosing means
    redrawn: Hashable = None  # if not None, each draw is an independent copy with this label


@dataclass(frozen=True)
class Unrolling:
    """How far a case unrolls its recurrences. Every choice is sound."""

    variable: Affine = field(default_factory=Affine)
    anchor: int = 0  # no recurrence is unrolled into items before `variable` + `anchor`
    present: int = 0  # a total expectation branches on the Bernoulli variables from step `variable` + `present` on


@dataclass
class Usage:
    """What a first pass over a case has met. It selects the instances of hypotheses, and where sums are cut."""

    items: dict[tuple[str, Affine], None] = field(default_factory=dict)
    components: dict[Any, None] = field(default_factory=dict)
    points: dict[tuple[Tree, frozenset[Any], Scope], None] = field(default_factory=dict)  # queried, with bindings
    scopes: dict[Scope, None] = field(default_factory=dict)  # of the expectations
    sum_offsets: dict[Hashable, int] = field(default_factory=dict)  # the least constant in a last index, by variables

    def select_instances(self, has_promotion: bool) -> Usage:
        """Return a snapshot. Points and expectations matter to the region only if a scalar became a parameter."""
        points, scopes = (dict(self.points), dict(self.scopes)) if has_promotion else ({}, {})
        return Usage(dict(self.items), dict(self.components), points, scopes)
