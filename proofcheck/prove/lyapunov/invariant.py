"""Writes the solved weights as an invariant in the author's notation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from flint import fmpq

from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.printing import from_coef
from proofcheck.prove.invariant_proof import InductionInvariant
from proofcheck.prove.lyapunov.monomials import WeightMonomial
from proofcheck.prove.lyapunov.obligations import LoweredTemplate, multiply_vectors
from proofcheck.prove.lyapunov.rounding import Coefficients
from proofcheck.prove.pattern_matching import multiply_nodes
from proofcheck.prove.search.polynomials import get_denominator_factors

STEP_NAME = "the Lyapunov function"
type _QuadraticForm = dict[frozenset[Node], Coef]


@dataclass(frozen=True)
class LyapunovCandidate:
    """An invariant that holds at every sample, with the values that it gives the unknowns of `for some`."""

    invariant: InductionInvariant
    values: dict[Node, Node] = field(default_factory=dict)


def build_candidate(
    lowered: LoweredTemplate, monomials: Sequence[WeightMonomial], coefficients: Coefficients, has_margin: bool = False
) -> LyapunovCandidate:
    """`has_margin` says that every obligation holds strictly, at numeric parameters."""
    builder, features = lowered.builder, lowered.features
    labels = builder.variables
    weights: list[Coef] = [fmpq()] * len(features)
    for number, coefficient in coefficients.items():
        weights[monomials[number].feature] += coefficient * monomials[number].to_coef()
    pairs = [(feature, weight) for feature, weight in zip(features, weights, strict=True) if weight != 0]
    products = {frozenset(feature.factors): weight for feature, weight in pairs if feature.factors}
    terms = [(weight, feature.node) for feature, weight in pairs if feature.role == "state" and not feature.factors]
    vectors = [feature.factors[0] for feature in features if feature.factors and len(set(feature.factors)) == 1]
    terms += [
        (weight, builder.rate.add_expectation(node)) for weight, node in _complete_squares(products, vectors, labels)
    ]
    bound = [(-weight, feature.node) for feature, weight in pairs if feature.role in ("initial", "constant")]
    sides = [
        build.add(*(multiply_nodes(from_coef(weight, labels), node) for weight, node in side))
        for side in (terms, bound)
    ]
    values, claim_multiplier = {}, None
    if builder.unknowns:
        unknowns = {feature.unknown: weight for feature, weight in zip(features, weights, strict=True)}
        values = {unknown: from_coef(-unknowns[unknown] / weights[-1], labels) for unknown in builder.unknowns}
        claim_multiplier = multiply_nodes(from_coef(1 / weights[-1], labels), lowered.claim_scale)
    relation, decay = build.make_node("le", *sides), builder.decay or build.ONE
    invariant = InductionInvariant(
        relation, STEP_NAME, lowered.start, decay, claim_multiplier, tuple(lowered.terms), has_margin
    )
    return LyapunovCandidate(invariant, values)


def _complete_squares(form: _QuadraticForm, vectors: Sequence[Node], labels: Sequence[Node]) -> list[tuple[Coef, Node]]:
    """Return `form` as weighted terms. A square is completed where that saves terms and introduces no pole."""
    terms = []
    for vector in vectors:
        pivot = form.get(frozenset({vector}))
        keys = {other: frozenset({other, vector}) for other in vectors if other != vector}
        row = {other: form[key] / (2 * pivot) for other, key in keys.items() if pivot and key in form}
        if pivot is None or not row or not all(_has_only_known_poles(value, form) for value in row.values()):
            continue
        rest = {key: value for key, value in form.items() if vector not in key}
        for left in row:
            for right in row:
                key = frozenset({left, right})
                rest[key] = rest.get(key, fmpq()) - pivot * row[left] * row[right]
        rest = {key: value for key, value in rest.items() if value != 0}
        if len(rest) + len(row) < len(form) - 1:
            combination = build.add(vector, *(multiply_nodes(from_coef(value, labels), v) for v, value in row.items()))
            terms.append((pivot, build.norm2(combination)))
            form = rest
    ordered = [[vector for vector in vectors if vector in key] for key in form]
    return terms + [(w, multiply_vectors(pair[0], pair[-1])) for w, pair in zip(form.values(), ordered, strict=True)]


def _has_only_known_poles(value: Coef, form: _QuadraticForm) -> bool:
    """Whether each pole of `value` is also one of a coefficient of `form`."""
    known = {pole for coefficient in form.values() for pole in get_denominator_factors(coefficient)}
    return known.issuperset(get_denominator_factors(value))
