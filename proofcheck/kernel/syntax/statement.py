"""A statement is a setting and one claim."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from proofcheck.errors import InputError
from proofcheck.kernel.syntax.build import (
    list_integer_factors,
    make_gap,
    make_node,
    num,
    shift_index,
    split_index,
    sub,
    substitute,
    to_affine,
)
from proofcheck.kernel.syntax.node import COMPARISONS, INDEXED, ITEMS, RANGES, Node, split_scopes
from proofcheck.kernel.syntax.setting import Setting


@dataclass(frozen=True)
class Domain:
    """The integer values of its index variables at which a relation is made."""

    variables: tuple[Node, ...]
    nonnegative: tuple[Node, ...]  # affine in the variables
    nonzero: tuple[Node, ...]

    def contains(self, values: Mapping[Node, int]) -> bool:
        def at(index: Node) -> int:
            multiples, constant = split_index(index)
            return constant + sum(count * values[variable] for variable, count in multiples.items())

        return all(at(index) >= 0 for index in self.nonnegative) and all(at(index) for index in self.nonzero)

    def get_lower_bound(self, variable: Node) -> int:
        """Return a lower bound on `variable`, from the conditions on it alone."""
        return self._lower_bounds[variable]

    @cached_property
    def _lower_bounds(self) -> Mapping[Node, int]:
        alone = [split_index(index) for index in self.nonnegative]
        return {v: max(-(c // m[v]) for m, c in alone if set(m) == {v} and m[v] > 0) for v in self.variables}

    def implies_nonnegative(self, index: Node) -> bool:
        """Return whether `index` >= 0 follows from the variables' lower bounds and at most one other condition."""
        for bound in (None, *(bound for bound in self.nonnegative if len(bound.free) > 1)):
            multiples, constant = split_index(index if bound is None else sub(index, bound))
            rising = all(count > 0 and variable in self.variables for variable, count in multiples.items())
            if (
                rising
                and constant + sum(count * self.get_lower_bound(variable) for variable, count in multiples.items()) >= 0
            ):
                return True
        return False

    def add_lower_bound(self, variable: Node, value: int) -> Domain:
        return replace(self, nonnegative=tuple(dict.fromkeys((*self.nonnegative, shift_index(variable, -value)))))

    def fix_variable(self, variable: Node, value: int) -> Domain | None:
        """Return the domain of the other variables at `variable` = `value`, or None if a condition excludes it."""
        nonnegative, nonzero = (
            [shift_index(substitute(index, {variable: num(value)})) for index in indices]
            for indices in (self.nonnegative, self.nonzero)
        )
        if num(0) in nonzero or any(index.op == "num" and index.number < 0 for index in nonnegative):
            return None
        return Domain(
            tuple(other for other in self.variables if other != variable),
            tuple(index for index in nonnegative if index.free),
            tuple(index for index in nonzero if index.free),
        )


def compute_domain(setting: Setting, relation: Node, variables: frozenset[Node]) -> Domain:
    """Return where the items of `relation` exist, its sums are not empty and its integer denominators are not zero.

    Sequences with a non-recursive definition, such as a mean of iterates, count as expanded.
    """
    nonnegative = dict.fromkeys(sorted(variables, key=lambda variable: variable.name))
    ordered = tuple(nonnegative)
    nonzero: dict[Node, None] = {}
    stack, seen = [relation], set()
    while stack:
        node = stack.pop()
        if node in seen or node.free.isdisjoint(variables):
            continue
        seen.add(node)
        outside, inside = split_scopes(node)
        stack.extend(outside)
        if node.op in RANGES:
            nonnegative[shift_index(sub(node.args[2], node.args[1]))] = None
            stack.extend(substitute(node.args[3], {node.args[0]: bound}) for bound in outside)
        elif inside and node.args[0] not in variables:
            stack.extend(inside)
        elif node.op in INDEXED:
            nonnegative[shift_index(node.args[0], -setting.get_first_index(node.name))] = None
            if node.op in ITEMS and _is_formula(setting, node.name):
                stack.append(setting.rules[node.name].instantiate_at(node.args[0]))
        elif node.op in ("div", "log"):
            nonzero.update(dict.fromkeys(list_integer_factors(node.args[-1])))

    def kept(indices: Mapping[Node, None]) -> tuple[Node, ...]:
        return tuple(index for index in indices if index.free and index.free <= variables)

    return Domain(ordered, kept(nonnegative), kept(nonzero))


def compute_step_domain(setting: Setting, variable: Node, body: Node) -> Domain:
    """Return the steps at which the hypothesis "for all `variable`: `body`" is made, given the other indices.

    A condition on those alone, such as K ≠ 0 for a step size 1/K, excludes no step: where it fails, so does `body`.
    """
    domain = compute_domain(
        setting, body, frozenset({variable, *(other for other in body.free if other.op == "index")})
    )
    nonzero = tuple(index for index in domain.nonzero if variable in index.free)
    nonnegative = tuple(index for index in domain.nonnegative if variable in index.free or index in domain.variables)
    return Domain(domain.variables, nonnegative, nonzero)


def _is_formula(setting: Setting, name: str) -> bool:
    """Return whether the rule of `name` is an abbreviation, unlike x_{k+1} = y_k, which leaves a free start."""
    rule = setting.rules.get(name)
    if rule is None or name in setting.recursive or len(setting.list_definitions(name)) > 1:
        return False
    if make_node("empty_sums", name=name) in setting.symbol_declarations:
        return False
    return rule.offset <= 0 or rule.first == setting.get_first_index(name)


def is_index_constraint(hypothesis: Node) -> bool:
    """Return whether `hypothesis` compares only index variables, and so restricts the domain of the claim."""
    result = to_affine(make_gap(hypothesis)) if hypothesis.op in COMPARISONS else None
    return result is not None and bool(result[0])


@dataclass(frozen=True)
class Statement:
    """`claim` holds in every dimension from 1 up, for every number of components, every value of the parameters and
    free points that satisfies the hypotheses, every draw, and every integer value of the free indices in `domain`.

    A hypothesis whose own terms are undefined (a division by zero, say) is not met. A claim that names a subgradient,
    a proximal point or a value of a function is made where these exist and are finite.
    """

    setting: Setting
    claim: Node

    def __post_init__(self) -> None:
        if self.claim.op not in COMPARISONS:
            raise InputError("a claim compares two scalars, or says that two vectors are equal")

    @cached_property
    def domain(self) -> Domain:
        variables = self.setting.horizons | {variable for variable in self.claim.free if variable.op == "index"}
        if not variables:
            return Domain((), (), ())
        claim_domain = compute_domain(self.setting, self.claim, variables)
        given = [
            shift_index(make_gap(hypothesis), -(hypothesis.op in ("lt", "gt")))
            for hypothesis in self.setting.hypotheses
            if is_index_constraint(hypothesis)
        ]
        # A step size 1/√K leaves out K = 0, also where only the setting mentions it.
        horizons = self.setting.horizons
        domains = [
            compute_domain(self.setting, hypothesis, hypothesis.free & horizons)
            for hypothesis in self.setting.hypotheses
        ]
        nonzero = [index for domain in domains for index in domain.nonzero]
        domain = replace(
            claim_domain,
            nonnegative=tuple(dict.fromkeys((*claim_domain.nonnegative, *given))),
            nonzero=tuple(dict.fromkeys((*claim_domain.nonzero, *nonzero))),
        )
        # Indices are integers, which a region of parameters does not know: K ≠ 0 means K ≥ 1.
        for variable in domain.variables:
            if shift_index(variable, -domain.get_lower_bound(variable)) in domain.nonzero:
                domain = domain.add_lower_bound(variable, domain.get_lower_bound(variable) + 1)
        return domain

    def substitute_values(self, values: Mapping[Node, Node]) -> Statement:
        """Return the statement with parameters or free indices replaced by `values`."""
        hypotheses = tuple(substitute(hypothesis, values) for hypothesis in self.setting.hypotheses)
        return Statement(Setting(hypotheses), substitute(self.claim, values))
