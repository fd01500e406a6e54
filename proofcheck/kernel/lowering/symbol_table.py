"""The unknowns of one lowering (atoms, values, parameters), and the facts and side conditions on them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import Coef, Ratio, has_denominator, make_parameter
from proofcheck.kernel.algebra.region import Constraint, Region, Sign
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND
from proofcheck.kernel.lowering.expectation_scopes import LoweringScope
from proofcheck.kernel.lowering.forms import CERTAIN, ONE, PAST, Form, Slots, Vec, expand_inner_product
from proofcheck.kernel.syntax.node import Node


@dataclass(frozen=True)
class Atom:
    """One block of the vector `label`."""

    label: Node
    block: int
    slots: Slots
    is_whole: bool  # the vector has no other block
    scope: LoweringScope | None = field(default=None, compare=False, repr=False)  # in which `label` is read


@dataclass(frozen=True)
class Fact:
    """`form` compares with zero as `sign` says. The other fields name it in reports and in stored files."""

    form: Form
    sign: Sign
    name: str
    terms: tuple[Node, ...] = ()
    hypothesis: int | None = None  # the index in the setting of the hypothesis that it is an instance of
    premise: int | None = None  # or the index of the premise
    scope: LoweringScope | None = field(default=None, compare=False, repr=False)  # in which `about` is read


class Undefined(Unsupported):
    """A term of the claim is not shown to be defined on the whole region."""

    def __init__(self, term: Node, requirement: str) -> None:
        super().__init__(f"the hypotheses are not shown to ensure that {requirement}")
        self.term = term


@dataclass(frozen=True)
class _GuardedFacts:
    """If all `guards` are shown, `facts` hold. Otherwise `error` is raised, or with none, the facts are dropped."""

    guards: Sequence[Constraint]
    facts: Sequence[Fact]
    error: Undefined | None = None


class SymbolTable:
    def __init__(self, uses_offsets: bool) -> None:
        self._uses_offsets = uses_offsets
        # The first atoms and values are the placeholders in which the catalogue's conditions are written.
        self.atoms = [Atom(vector.node, 0, CERTAIN, True) for vector in (FIRST.x, FIRST.g, SECOND.x, SECOND.g)]
        self.blocks = [0] * len(self.atoms)
        self.values = [FIRST.f.node, SECOND.f.node]
        self.parameters: list[Node] = []
        self.parameter_scopes: list[LoweringScope | None] = []
        self.scope: LoweringScope | None = None  # the innermost branch; it only labels new symbols and facts
        self.equations: list[Vec] = []  # vectors that are zero
        self.is_random = False
        self.is_assuming = False
        self._parameters_by_key: dict[Hashable, Ratio] = {}
        self._assumed_facts: list[Fact] = []
        self._guarded_facts: list[_GuardedFacts] = []

    def count_entries(self) -> int:
        symbol_count = len(self.atoms) + len(self.values) + len(self.parameters)
        return symbol_count + len(self.equations) + len(self._assumed_facts) + len(self._guarded_facts)

    def add_vector(self, label: Node, slots: Slots, scope: LoweringScope | None = None) -> Vec:
        """A new vector of which nothing is known but the draws that it depends on."""
        blocks = sorted(slots | {PAST})
        return {self.add_atom(label, block, slots, len(blocks) == 1, scope): ONE for block in blocks}

    def add_offset_vector(
        self, origin: Vec | None, label: Node, slots: Slots, scope: LoweringScope | None = None
    ) -> Vec:
        """A new vector too, but in ball arithmetic it is written as `origin` plus new atoms.

        That is only a change of basis. It lets a common shift cancel exactly, which two equal balls would not.
        """
        vector = self.add_vector(label, slots, scope)
        return {**origin, **vector} if self._uses_offsets and origin and not self.is_random else vector

    def add_atom(self, label: Node, block: int, slots: Slots, is_whole: bool, scope: LoweringScope | None) -> int:
        self.is_random |= bool(slots)
        block_slots = frozenset(slot for slot in slots if slot <= block)
        self.atoms.append(Atom(label, block, block_slots, is_whole, scope or self.scope))
        self.blocks.append(block)
        return len(self.atoms) - 1

    def add_value(self, label: Node, slots: Slots) -> Form:
        self.values.append(label)
        return Form({(len(self.values) - 1,): ONE}, slots)

    def intern_parameter(self, label: Node, key: Hashable = None) -> tuple[Ratio, bool]:
        """The parameter with this `key` (by default its label), and whether it is new."""
        key = label if key is None else key
        is_new = key not in self._parameters_by_key
        if is_new:
            self._parameters_by_key[key] = make_parameter(len(self.parameters))
            self.parameters.append(label)
            self.parameter_scopes.append(self.scope)
        return self._parameters_by_key[key], is_new

    def get_slots(self, vector: Vec) -> Slots:
        return CERTAIN.union(*[self.atoms[atom].slots for atom in vector]) if self.is_random else CERTAIN

    def average_from(self, vector: Vec, slot: int) -> Vec:
        """The expectation of `vector` over the draws from `slot` on."""
        return {atom: value for atom, value in vector.items() if self.blocks[atom] < slot}

    def build_inner_product(self, left: Vec, right: Vec) -> Form:
        return Form(expand_inner_product(left, right, self.blocks), self.get_slots(left) | self.get_slots(right))

    @contextmanager
    def assume_defined(self, is_assuming: bool = True) -> Iterator[None]:
        """Inside, the terms come from a relation that is known to hold, so they are known to be defined."""
        previous, self.is_assuming = self.is_assuming, is_assuming
        try:
            yield
        finally:
            self.is_assuming = previous

    def require_sign(self, value: Coef, sign: Sign, term: Node, requirement: str) -> None:
        """Record that `term` is defined only if `value` has `sign`."""
        if self.is_assuming:
            self.add_bound(value, sign)
        elif isinstance(value, Ratio) or not Constraint(value, sign).holds_at(()):
            self._guarded_facts.append(_GuardedFacts([Constraint(value, sign)], [], Undefined(term, requirement)))

    def add_bound(self, value: Coef, sign: Sign, guards: Sequence[Constraint] = ()) -> None:
        self.add_fact(Fact(Form.from_constant(value), sign, "bound"), guards)

    def add_fact(self, fact: Fact, guards: Sequence[Constraint] = ()) -> None:
        fact = replace(fact, scope=self.scope) if fact.terms else fact
        if self.is_assuming and not guards:
            self._assumed_facts.append(fact)
        else:
            self._guarded_facts.append(_GuardedFacts(guards, [fact]))

    def add_promoted_bounds(self, find_coefficient: Callable[[Form], Coef | None]) -> None:
        """Also put into the region the hypotheses that speak only of scalars which have become parameters."""
        for fact in list(self._assumed_facts):
            if not fact.form.is_constant() and (value := find_coefficient(fact.form)) is not None:
                self._assumed_facts.append(Fact(Form.from_constant(value), fact.sign, fact.name))

    def build_assumed_region(self) -> Region:
        """The region that the hypotheses give the parameters.

        A constraint also says that its denominator is not zero, and that may have come from the claim. So it counts
        only once the other constraints imply as much.
        """
        constraints = _list_constraints(self._assumed_facts)
        pending = [constraint for constraint in constraints if has_denominator(constraint.value)]
        while True:
            region = Region(each for each in constraints if not any(each is other for other in pending))
            remaining = [constraint for constraint in pending if not region.defines(constraint.value)]
            if len(remaining) == len(pending):
                return region
            pending = remaining

    def is_assumed(self, value: Coef, sign: Sign) -> bool:
        return (self.build_assumed_region() if isinstance(value, Ratio) else Region()).implies(value, sign)

    def resolve_guards(self) -> tuple[Region, list[Fact]]:
        """The region and the other facts.

        Guards are checked in the order of their creation, so that `s² = e` cannot justify the `e ≥ 0` of `s = √e`.
        """
        region = self.build_assumed_region()
        facts = [fact for fact in self._assumed_facts if not fact.form.is_constant()]
        for entry in self._guarded_facts:
            if all(region.implies(guard.value, guard.sign) for guard in entry.guards):
                facts += [fact for fact in entry.facts if not fact.form.is_constant()]
                region = narrow_region(region, entry.facts)
            elif entry.error and not region.is_empty():
                raise entry.error
        # Every denominator is now known not to vanish.
        return narrow_region(region, self._assumed_facts), facts


def _list_constraints(facts: Sequence[Fact]) -> list[Constraint]:
    return [Constraint(fact.form.offset, fact.sign) for fact in facts if fact.form.is_constant()]


def narrow_region(region: Region, facts: Sequence[Fact]) -> Region:
    """`region` with those of `facts` that speak of the parameters alone."""
    added = [constraint for constraint in _list_constraints(facts) if constraint not in region.constraints]
    return region.add_constraints(*added) if added else region
