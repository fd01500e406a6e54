"""The goal and the hypotheses of a problem in which every function is quadratic, with the function values replaced."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from proofcheck.kernel.algebra.ratio import Coef, Ratio
from proofcheck.kernel.lowering.forms import ONE, Form, Key, Vec, combine_linearly, subtract_vectors
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.lowering.tables import OracleSample, SampleTable
from proofcheck.kernel.matrix_certificate.spectrum import Product
from proofcheck.sdp.program import Floats, Mask

_MAX_FACTS = 200


@dataclass(frozen=True)
class AffineForms:
    """The goal, the unit, and the facts at `fact_indices`. Each is a sum of inner products plus weights on values."""

    products: Sequence[Sequence[Product]]
    linear: Floats
    values: Sequence[Key]  # the constant is last
    fact_indices: Sequence[int]
    equal: Mask  # for each fact


def get_newest_atom(sample: OracleSample) -> int:
    return max((*sample.x, *sample.g), default=-1)


def build_affine_forms(
    problem: LoweredProblem, goal: Form, unit: Form, tables: Sequence[SampleTable]
) -> AffineForms | None:
    """Replace the values of `tables` by the trapezoid rule. Return None if a coefficient is not a number."""
    # Any matrix and its transpose satisfy the facts about an adjoint.
    fact_indices = [index for index, fact in enumerate(problem.facts) if fact.name != "adjoint" and fact.sign != "!="]
    forms = [goal, unit, *(problem.facts[index].form for index in fact_indices)]
    if len(fact_indices) > _MAX_FACTS or any(Ratio in map(type, form.terms.values()) for form in forms):
        return None
    samples = {
        key: (sample, origin)
        for table in tables
        for origin in sorted(table.samples, key=get_newest_atom)[:1]
        for sample in table.samples
        for key in sample.f.terms
    }
    all_products, all_weights = list[list[Product]](), []
    for form in forms:
        products, partners, weights = list[Product](), defaultdict[int, Vec](dict), defaultdict[Key, Coef](fmpq)
        for key, weight in form.terms.items():
            if len(key) == 2:
                partners[key[0]][key[1]] = weight
            elif key in samples:
                sample, origin = samples[key]
                mean_slope = combine_linearly([(weight / 2, sample.g), (weight / 2, origin.g)])
                products.append((mean_slope, subtract_vectors(sample.x, origin.x)))
                weights[next(iter(origin.f.terms))] += weight
            else:
                weights[key] += weight
        for atom, partner in partners.items():
            products.append(({atom: ONE}, partner))
        all_products.append(products)
        all_weights.append(weights)
    values: list[Key] = [
        *sorted({key for weights in all_weights for key, weight in weights.items() if key and weight}),
        (),
    ]
    rows: Any = [[weights.get(key, 0) for key in values] for weights in all_weights]
    equal = np.array([problem.facts[index].sign == "==" for index in fact_indices], np.bool_)
    return AffineForms(all_products, np.array(rows, float), values, fact_indices, equal)
