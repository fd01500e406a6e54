"""Means, conditional expectations and sums of free length, as linear operators on normal forms.

Each operator simplifies a monomial by linearity, independence and the tower rule. What remains becomes a new atom.
"""

from collections.abc import Hashable, Iterable
from typing import Any

from proofcheck.recheck.atoms import Algebra, Atom, Dependencies, Dependency, Monomial, list_counters
from proofcheck.recheck.coefficients import Coefficient, get_variables
from proofcheck.recheck.errors import CheckUnsupported
from proofcheck.recheck.identity import Form, combine_forms
from proofcheck.recheck.trees import Affine


def _is_vector(monomial: Monomial) -> bool:
    return len(monomial) == 1 and monomial[0].is_vector


def _get_dependencies(monomial: Monomial) -> Dependencies:
    return frozenset[Dependency]().union(*(atom.dependencies for atom in monomial))


class Averaging:
    """A `step` argument conditions on the draws before that step. None averages over all draws."""

    def __init__(self, algebra: Algebra) -> None:
        self._algebra, self._one = algebra, algebra.field.one
        self._series: dict[Atom, tuple[str, Form, Affine]] = {}  # the counter, term and last value of each sum

    def is_known(self, dependencies: Iterable[Dependency], step: Affine | None) -> bool:
        """Return whether the draws before `step` determine all of `dependencies`."""
        stages = [dependency.stage for dependency in dependencies if dependency.is_random]
        return not stages or (step is not None and all(self._algebra.is_nonnegative(step - stage) for stage in stages))

    def is_separable(self, draw: Dependency, dependencies: Iterable[Dependency]) -> bool:
        """Return whether `draw` is independent of the rest of `dependencies`."""
        is_nonnegative = self._algebra.is_nonnegative
        return all(
            is_nonnegative(draw.step - other.stage)
            or (other.kind == "draw" and is_nonnegative(other.step - draw.stage))
            for other in dependencies
            if other != draw and (other.kind == "past" or (other.kind == "draw" and other.name == draw.name))
        )

    def average_component(self, form: Form, component: Dependency) -> Form:
        """Return the mean of `form` over a `component` that is independent of everything else in it."""
        return combine_forms((value, self._average_monomial(key, component)) for key, value in form.items())

    def _average_monomial(self, monomial: Monomial, component: Dependency) -> Form:
        algebra, dependencies = self._algebra, _get_dependencies(monomial)
        dependent = [atom for atom in monomial if component in atom.dependencies]
        if not dependent:
            return {monomial: self._one}
        if len(dependent) < len(monomial):
            other = next(atom for atom in monomial if atom not in dependent)
            return algebra.compute_inner_product(
                self._average_monomial((*dependent,), component), {(other,): self._one}
            )
        if len(monomial) == 1 and monomial[0].key[0] in ("value", "grad"):
            op, function, selected, point, point_dependencies = monomial[0].key
            if selected == component and component not in point_dependencies:
                # A function is the mean of its components.
                return algebra.make_atom(
                    (op, function, None, point, point_dependencies), point_dependencies, op == "grad"
                )
        depth = 1 + max(atom.depth for atom in monomial)
        body = algebra.freeze(algebra.rename({monomial: self._one}, component, Dependency("binder", depth)))
        return algebra.make_atom(("mean", body), dependencies - {component}, _is_vector(monomial), depth)

    def condition_on(self, form: Form, step: Affine | None) -> Form:
        """Return the expectation of `form` given the draws before `step`."""
        if not self.is_known(self._algebra.get_coefficient_dependencies(*form.values()), step):
            raise CheckUnsupported("a random scalar is a factor inside an expectation")
        return combine_forms((value, self._condition_monomial(key, step)) for key, value in form.items())

    def _condition_monomial(self, monomial: Monomial, step: Affine | None) -> Form:
        algebra, dependencies = self._algebra, _get_dependencies(monomial)
        if self.is_known(dependencies, step):
            return {monomial: self._one}
        for draw in sorted((s for s in dependencies if s.kind == "draw"), key=lambda s: (-s.step.constant, repr(s))):
            if (step is None or algebra.is_nonnegative(draw.step - step)) and self.is_separable(draw, dependencies):
                return self.condition_on(self._average_monomial(monomial, draw), step)
        for early, late in (monomial, monomial[::-1]) if len(monomial) == 2 else ():
            # ⟨a, b⟩ has the same expectation as ⟨a, E[b | a later step at which a is known]⟩.
            stages = [
                step,
                *sorted((dependency.stage for dependency in early.dependencies if dependency.is_random), key=repr),
            ]
            for stage in stages:
                is_later = step is None or (stage is not None and algebra.is_nonnegative(stage - step))
                if (
                    is_later
                    and self.is_known(early.dependencies, stage)
                    and not self.is_known(late.dependencies, stage)
                ):
                    mean = self._condition_monomial((late,), stage)
                    if all(self.is_known(key[0].dependencies, stage) for key in mean):
                        return self.condition_on(algebra.compute_inner_product({(early,): self._one}, mean), step)
        if len(monomial) == 1 and (simplified := self._move_inside(monomial[0], step)) is not None:
            return simplified
        remaining = [dependency for dependency in dependencies if not dependency.is_random]
        remaining += [] if step is None else [Dependency("past", None, step), *list_counters(step)]
        return algebra.make_atom(
            ("expectation", step, frozenset(monomial), len(monomial)), remaining, _is_vector(monomial)
        )

    def _move_inside(self, atom: Atom, step: Affine | None) -> Form | None:
        """Apply the tower rule, or move a total expectation into a sum. Return None if neither applies."""
        algebra = self._algebra
        if atom.key[0] == "expectation" and (step is None or algebra.is_nonnegative(atom.key[1] - step)):
            atoms = sorted(atom.key[2], key=lambda inner: inner.serial)
            return self._condition_monomial((atoms[0], atoms[-1])[: atom.key[3]], step)
        if step is None and atom in self._series and self._series[atom][0] not in algebra.counters:
            counter, term, last = self._series[atom]
            with algebra.open_counter(counter, last):
                if not self.is_known(algebra.get_coefficient_dependencies(*term.values()), None):
                    return None
                term = self.condition_on(term, None)
            return self.sum_over(term, counter, last)
        return None

    def close_dependencies(self, dependencies: Iterable[Dependency], counter: str, last: Affine) -> Dependencies:
        """Return what a term depends on while `counter` runs from 0 to `last`."""
        closed = set(list_counters(last))
        for dependency in dependencies:
            if dependency.is_random and (factor := dependency.step.get_factor(counter)):
                closed.add(
                    Dependency("past", None, dependency.stage.substitute(counter, last if factor > 0 else Affine()))
                )
            elif dependency != Dependency("counter", counter):
                closed.add(dependency)
        return frozenset(closed)

    def sum_over(self, term: Form, counter: str, last: Affine, branch: Hashable = None) -> Form:
        """Return the sum of `term` for `counter` from 0 to `last`. `branch` names the Bernoulli outcomes in force."""
        algebra, dependency, terms = self._algebra, Dependency("counter", counter), []
        for monomial, value in term.items():
            for outside, inside in self._split_coefficient(value, dependency):
                varies = dependency in _get_dependencies(monomial)
                body = {monomial if varies else (): inside}
                dependencies = self.close_dependencies(algebra.get_dependencies(body), counter, last)
                is_random = not self.is_known(dependencies, None)
                key = ("sum", counter, algebra.freeze(body), last, branch if is_random else None)
                if not varies:
                    total = algebra.from_affine(last + 1) if inside == 1 else algebra.get_parameter(key, dependencies)
                    terms.append((outside * total, {monomial: self._one}))
                    continue
                terms.append((outside, algebra.make_atom(key, dependencies, _is_vector(monomial))))
                if key[-1] is None:
                    self._series[algebra.atoms[key, _is_vector(monomial)]] = counter, body, last
        return combine_forms(terms)

    def _split_coefficient(self, value: Coefficient, counter: Dependency) -> list[tuple[Coefficient, Coefficient]]:
        """Write `value` as a sum of products, each of a factor without `counter` and a normalised one with it."""
        field, ring = self._algebra.field, value.numer.ring
        variables = get_variables(value.numer) | get_variables(value.denom)
        varying = {index for index in variables if counter in self._algebra.get_parameter_dependencies(index)}
        divisor = ring.one
        for factor, power in value.denom.factor_list()[1] if get_variables(value.denom) & varying else ():
            divisor *= factor**power if get_variables(factor) & varying else 1
        groups: dict[tuple[int, ...], Any] = {}
        for powers, factor in value.numer.items():
            inside = tuple(power if index in varying else 0 for index, power in enumerate(powers))
            rest = ring({tuple(a - b for a, b in zip(powers, inside, strict=True)): factor})
            groups[inside] = groups.get(inside, ring.zero) + rest
        scale = field.from_polynomial(divisor) / field.from_polynomial(value.denom)
        return [
            (
                field.from_polynomial(rest) * scale,
                field.from_polynomial(ring({inside: 1})) / field.from_polynomial(divisor),
            )
            for inside, rest in groups.items()
        ]
