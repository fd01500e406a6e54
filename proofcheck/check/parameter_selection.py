"""Selects the best values of several unknowns, subject to the conditions of an author's `by` argument."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

from proofcheck.api.lemma import Lemma
from proofcheck.budget import Deadline
from proofcheck.check.result import Constant
from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.algebra.region import Constraint
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.printing import format_text, from_coef
from proofcheck.prove.conditions import Conditions, derive_conditions


def select_best_parameters(lemma: Lemma, deadline: Deadline, seed: int) -> tuple[Lemma, tuple[Constant, ...], str]:
    """Return the lemma with the best values substituted, those values, and a description of the conditions."""
    argument = derive_conditions(lemma.statement, lemma.by, deadline, seed) if lemma.by is not None else None
    if argument is None or any(find.parameter not in argument.parameters for find in lemma.find):
        raise Unsupported("several unknowns need a `by` argument that only adds up its relations and drops squares")
    labels = argument.parameters
    indices = [labels.index(find.parameter) for find in lemma.find]
    description = ", ".join(
        format_text(build.make_node("ge", from_coef(value, labels), 0)) for value in argument.nonnegative
    )
    feasible = argument.region.add_constraints(*(Constraint(value, ">=") for value in argument.nonnegative))
    direction = 1 if lemma.find[0].direction == "greatest" else -1
    for vertex in _generate_vertices(argument, indices):
        if feasible.implies(direction * (vertex[indices[0]] - ratio.make_parameter(indices[0])), ">="):
            values = {labels[index]: from_coef(vertex[index], labels) for index in indices}
            constants = tuple(Constant(find, chosen=values[find.parameter]) for find in lemma.find)
            return (
                _substitute_unknowns(lemma, values),
                constants,
                f"the argument goes through exactly when {description}",
            )
    raise Unsupported(
        f"the argument goes through exactly when {description}, but no vertex of that set is shown to be best"
    )


def _substitute_unknowns(lemma: Lemma, values: Mapping[Node, Node]) -> Lemma:
    named = {name: build.make_node("named", value, name=name.name) for name, value in values.items()}
    by = [replace(each, relation=each.relation and build.substitute(each.relation, named)) for each in lemma.by or ()]
    return replace(lemma, statement=lemma.statement.substitute_values(named), by=tuple(by), find=())


def _generate_vertices(argument: Conditions, unknowns: Sequence[int]) -> Iterator[dict[int, Coef]]:
    """Yield the values that make as many conditions tight as there are unknowns, and satisfy the others."""
    for active in combinations(argument.nonnegative, len(unknowns)):
        with suppress(ZeroDivisionError):
            vertex = _solve_sequentially(list(active), unknowns)
            if vertex and all(
                argument.region.implies(ratio.replace_parameters(value, vertex), ">=") for value in argument.nonnegative
            ):
                yield vertex


def _solve_sequentially(equations: list[Coef], unknowns: Sequence[int]) -> dict[int, Coef] | None:
    """Solve for one unknown after another, each from an equation in which it is linear."""
    values: dict[int, Coef] = {}
    while equations:
        numerators = [ratio.split_fraction(equation)[0] for equation in equations]
        linear = [
            (numerator, index) for numerator in numerators for index in unknowns if numerator.degrees()[index] == 1
        ]
        if not linear:
            return None
        numerator, index = min(linear, key=lambda pair: len(pair[0].derivative(pair[1])))
        solution = {index: ratio.make_parameter(index) - ratio.make_quotient(numerator, numerator.derivative(index))}
        values = {known: ratio.replace_parameters(value, solution) for known, value in values.items()} | solution
        equations = [
            ratio.replace_parameters(ratio.make_quotient(other), solution)
            for other in numerators
            if other is not numerator
        ]
    return values
