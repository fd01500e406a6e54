"""The unknowns of the normal form, what each depends on, and what is known of the parameters.

A vector is a linear combination of monomials `(atom,)`. A scalar is one of `()`, `(scalar atom,)` and `(a, b)`, the
inner product of two vector atoms. An atom is named by the operation and the normal forms that it stands for.
"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from proofcheck.recheck.coefficients import Coefficient, CoefficientField, get_hash_key, get_variables
from proofcheck.recheck.errors import CheckUnsupported, FieldTooSmall
from proofcheck.recheck.identity import Form, combine_forms
from proofcheck.recheck.signs import Constraint, Region, SignSolver
from proofcheck.recheck.statement import IndexCondition
from proofcheck.recheck.trees import COUNTER, Affine

type Monomial = tuple[Atom, ...]
type Dependencies = frozenset[Dependency]


@dataclass(frozen=True)
class Dependency:
    """Something that an atom depends on.

    | kind    | meaning                                                       |
    | draw    | the component that the draw `name` selects in step `step`     |
    | past    | any draw of the steps before `step`                           |
    | bound   | a component that an enclosing mean averages over              |
    | fixed   | a free component variable of the statement                    |
    | counter | the variable of an enclosing sum of free length               |
    """

    kind: str
    name: Hashable = None
    step: Affine = field(default_factory=Affine)

    @property
    def is_random(self) -> bool:
        return self.kind in ("draw", "past")

    @property
    def stage(self) -> Affine:
        """The first step at which a random dependency is known."""
        return self.step + (self.kind == "draw")


@dataclass(frozen=True, eq=False)
class Atom:
    key: tuple[Any, ...]
    dependencies: Dependencies
    is_vector: bool
    serial: int
    depth: int  # the greatest number of nested averages in `key`


def list_counters(index: Affine) -> list[Dependency]:
    return [Dependency("counter", name) for name, _ in index.multiples if name.startswith(COUNTER)]


def _generate_atoms(key: Any) -> Iterator[Atom]:
    if isinstance(key, Atom):
        yield key
    elif isinstance(key, tuple | frozenset):
        for part in key:
            yield from _generate_atoms(part)


@dataclass(frozen=True)
class _Constant:
    """A coefficient inside a key, which renaming leaves alone."""

    key: Hashable


class Algebra:
    """The atoms, parameters and constraints of one case of a proof."""

    def __init__(self, size: int, solver: SignSolver, conditions: Iterable[IndexCondition]) -> None:
        self.field, self._solver = CoefficientField(size), solver
        self.atoms: dict[Hashable, Atom] = {}
        self.rewrites: dict[Atom, Form] = {}  # vector equations, each solved for one atom
        self.counters: dict[str, Affine] = {}  # each open counter runs from 0 to this
        self.is_assuming = False  # the terms come from a relation that holds, so they are defined
        self.is_exploring = False  # the normal forms are discarded, so nothing is checked
        self._parameters: dict[Hashable, Coefficient] = {}
        self._parameter_dependencies: list[Dependencies] = []
        self._constraints: dict[Hashable, Constraint] = {}
        self._region: Region | None = None
        self._conditions = list(conditions)
        for index, relation in self._conditions:
            self.constrain(self.from_affine(index), relation)
        # The indices are integers: k ≥ 0 and k ≠ 0 give k ≥ 1.
        for index in sorted({index for index, relation in self._conditions if relation == "!="}, key=repr) * 2:
            for signed in (index, index * -1):
                if self.region.implies(self.from_affine(signed + 1), ">"):
                    self._conditions.append((signed - 1, ">="))
                    self.constrain(self.from_affine(signed - 1), ">=")
        self.index_region = self.region

    @property
    def region(self) -> Region:
        if self._region is None:
            self._region = Region(self._constraints.values(), self._solver)
        return self._region

    def constrain(self, value: Coefficient, relation: str) -> None:
        """Add a constraint to the region. One on the terms of a sum is dropped, as the sum may be empty."""
        if not self.counters and (key := (get_hash_key(value), relation)) not in self._constraints:
            self._constraints[key], self._region = (value, relation), None

    def require(self, value: Coefficient, relation: str, description: str) -> None:
        """A term is defined only if `value` satisfies `relation`."""
        if self.is_assuming:
            self.constrain(value, relation)
        elif not (self.is_exploring or self.counters):
            self.region.require(value, relation, description)

    @contextmanager
    def assume_defined(self, is_assuming: bool = True) -> Iterator[None]:
        previous, self.is_assuming = self.is_assuming, is_assuming
        try:
            yield
        finally:
            self.is_assuming = previous

    @contextmanager
    def open_counter(self, name: str, last: Affine) -> Iterator[None]:
        self.counters[name] = last
        try:
            yield
        finally:
            del self.counters[name]

    def get_lower_bound(self, index: Affine) -> Affine:
        """Return the least value of `index` over the open counters."""
        for name, last in reversed(self.counters.items()):
            index = index.substitute(name, last if index.get_factor(name) < 0 else Affine())
        return index

    def is_nonnegative(self, index: Affine) -> bool:
        index = self.get_lower_bound(index)
        return self.index_region.implies(self.from_affine(index + 1), ">") if index.multiples else index.constant >= 0

    def get_least_value(self, name: str) -> int:
        """Return a lower bound on an index variable."""
        alone = [index for index, relation in self._conditions if relation == ">=" and len(index.multiples) == 1]
        bounds = [-(index.constant // factor) for index in alone if (factor := index.get_factor(name)) > 0]
        if not bounds and name not in self.counters:
            raise CheckUnsupported(f"the index {name} of an exponent has no lower bound")
        return max(bounds, default=0)

    def get_parameter(self, key: Hashable, dependencies: Iterable[Dependency] = ()) -> Coefficient:
        """Return the parameter named `key`. It cannot be renamed, so it depends on a draw through that draw's past."""
        if key not in self._parameters:
            if len(self._parameters) == len(self.field.parameters):
                raise FieldTooSmall
            self._parameters[key] = self.field.parameters[len(self._parameters)]
            self._parameter_dependencies.append(
                frozenset(Dependency("past", None, s.stage) if s.is_random else s for s in dependencies)
            )
        return self._parameters[key]

    def from_affine(self, index: Affine) -> Coefficient:
        total = self.field.from_number(index.constant)
        for name, factor in index.multiples:
            total += factor * self.get_parameter(("index", name), list_counters(Affine.from_name(name)))
        return total

    def get_parameter_dependencies(self, index: int) -> Dependencies:
        return self._parameter_dependencies[index]

    def get_coefficient_dependencies(self, *values: Coefficient) -> Dependencies:
        indices = (index for value in values for side in (value.numer, value.denom) for index in get_variables(side))
        return frozenset().union(*map(self.get_parameter_dependencies, indices))

    def get_dependencies(self, form: Form) -> Dependencies:
        atoms = (atom for monomial in form for atom in monomial)
        return self.get_coefficient_dependencies(*form.values()).union(*(atom.dependencies for atom in atoms))

    def make_atom(
        self, key: tuple[Any, ...], dependencies: Iterable[Dependency], is_vector: bool, depth: int = 0
    ) -> Form:
        """Return the atom named `key` as a form, or what an equation has replaced it by."""
        if (key, is_vector) not in self.atoms:
            depth = max([depth, *(atom.depth for atom in _generate_atoms(key))])
            self.atoms[key, is_vector] = Atom(key, frozenset(dependencies), is_vector, len(self.atoms), depth)
        return self.rewrite({(self.atoms[key, is_vector],): self.field.one})

    def rewrite(self, vector: Form) -> Form:
        if not any(monomial[0] in self.rewrites for monomial in vector):
            return vector
        terms = ((value, self.rewrites.get(key[0], {key: self.field.one})) for key, value in vector.items())
        return self.rewrite(combine_forms(terms))

    def equate_to_zero(self, vector: Form) -> None:
        """Solve `vector` = 0 for its newest atom whose coefficient never vanishes, if there is one."""
        vector = self.rewrite(vector)
        for monomial in sorted(vector, key=lambda monomial: -monomial[0].serial):
            if self.region.implies(pivot := vector[monomial], "!="):
                self.rewrites[monomial[0]] = {key: -value / pivot for key, value in vector.items() if key != monomial}
                return

    def freeze(self, form: Mapping[Monomial, Coefficient]) -> Hashable:
        """Return `form` as a part of a key."""
        return frozenset((frozenset(key), _Constant(get_hash_key(value))) for key, value in form.items())

    def from_coefficient(self, value: Coefficient) -> Form:
        return {(): value} if value else {}

    def subtract(self, left: Form, right: Form) -> Form:
        return combine_forms([(self.field.one, left), (-self.field.one, right)])

    def compute_inner_product(self, left: Form, right: Form) -> Form:
        products = (
            {(a, b) if a.serial <= b.serial else (b, a): x * y} for (a,), x in left.items() for (b,), y in right.items()
        )
        return combine_forms((self.field.one, product) for product in products)

    def rename(self, form: Form, old: Dependency, new: Dependency) -> Form:
        """Replace the component `old` by `new`, on which `form` must not depend yet."""
        if old == new:
            return form
        memo: dict[Atom, Atom] = {}

        def visit(part: Any) -> Any:
            if isinstance(part, Atom):
                if old in part.dependencies and part not in memo:
                    key, dependencies = visit(part.key), part.dependencies - {old} | {new}
                    atom = Atom(key, dependencies, part.is_vector, len(self.atoms), part.depth)
                    memo[part] = self.atoms.setdefault((key, part.is_vector), atom)
                return memo.get(part, part)
            return type(part)(map(visit, part)) if isinstance(part, tuple | frozenset) else new if part == old else part

        if {old, new} <= self.get_dependencies(form):
            raise CheckUnsupported("one term depends on two components that the certificate identifies")
        return {tuple(sorted(visit(key), key=lambda atom: atom.serial)): value for key, value in form.items()}
