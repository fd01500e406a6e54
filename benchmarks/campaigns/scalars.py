"""True claims about numbers and scalar sequences, on random regions with closed edges, mostly with one mistake."""

from fractions import Fraction
from random import Random

import proofcheck as pc
from benchmarks.campaigns.mutations import mutate_statement
from benchmarks.campaigns.setting_generator import K, j, k
from proofcheck import MaxOver, MinOver, Scalar, Sum, define, exp, log, maximum, minimum, sqrt
from proofcheck.api.terms import Relation
from proofcheck.kernel.syntax.statement import Statement

rho, c, s, t = pc.parameters("rho c s t")
a, e = pc.Scalars("a"), pc.Scalars("e")


def _draw_between(rng: Random, value: Scalar, low: int, high: int | None = None) -> list[Relation]:
    """Mostly the region asked for; otherwise with its edges closed, or a wider one."""
    lower = rng.choice([value > low, value > low, value >= low, value >= low, value >= low - 1])
    return [lower] if high is None else [lower, rng.choice([value < high, value <= high, value <= high + 1])]


def _generate_number_claim(rng: Random) -> tuple[Relation, list[Relation]]:
    a_term, b_term = (rng.choice([symbol, symbol, 2 * symbol, symbol**2, symbol + 1, s * t]) for symbol in (s, t))
    claim = rng.choice(
        [
            2 * sqrt(a_term * b_term) <= a_term + b_term,
            sqrt(a_term + b_term) <= sqrt(a_term) + sqrt(b_term),
            sqrt(a_term**2) == a_term,
            sqrt(a_term) ** 2 == a_term,
            a_term / a_term * b_term == b_term,
            a_term / (a_term + b_term) <= 1,
            abs(a_term - b_term) <= maximum(a_term, b_term),
            minimum(a_term, b_term) + maximum(a_term, b_term) == a_term + b_term,
            minimum(a_term, b_term) * maximum(a_term, 1) >= 0,
            1 - a_term <= exp(-a_term),
            log(a_term) <= a_term - 1,
            exp(a_term) * exp(b_term) == exp(a_term + b_term),
            (1 - s) ** k <= exp(-s * k),
            (1 - s) ** k >= 1 - k * s,
            s ** (k + 1) <= s**k,
            s**k * t**k == (s * t) ** k,
            s ** (2 * k) >= 0,
            s**k > 0,
        ]
    )
    return claim, [*_draw_between(rng, s, 0, 1), *_draw_between(rng, t, 0)]


def _generate_sequence_claim(rng: Random) -> tuple[Relation, list[Relation]]:
    first = rng.choice([0, 0, 1])
    over, rate = (j, first, K - 1 + first), _draw_between(rng, rho, 0, 1)
    falls = [a[k + 1] <= a[k] - e[k + first], a[k] >= 0]
    options = [
        (a[k] <= rho**k * a[0], [a[k + 1] <= rho * a[k], *rate]),
        (a[k] <= rho**k * a[0] + c / (1 - rho), [a[k + 1] <= rho * a[k] + c, *rate, *_draw_between(rng, c, 0)]),
        (a[k] == rho**k * a[0], [define(a[k + 1], rho * a[k]), *rate]),
        (a[k] <= 1, [define(a[k + 2], (a[k + 1] + a[k]) / 2), a[0] <= 1, a[first + 1] <= 1]),
        (a[k] >= (k + 2) / 2, [define(a[0], 1), define(a[k + 1], a[k] + rng.choice([1, Fraction(1, 2), rho])), *rate]),
        (Sum(e[j], over) <= a[0], falls),
        (MinOver(e[j], over) <= a[0] / K, falls),
        (e[K - 1 + first] <= a[0] / K, [*falls, e[k + 1] <= e[k]]),
        (Sum(a[j + 1] - a[j], over) == a[K + first] - a[first], []),
        (Sum(a[j], over) <= K * MaxOver(a[j], over), []),
        (MinOver(a[j], over) <= a[rng.choice([0, 1, K, K - 1])], []),
        (Sum(rho**j, over) <= rho**first / (1 - rho), rate),
        (Sum(c * a[j] + 1, over) == c * Sum(a[j], over) + K, []),
        (Sum(a[K - j], (j, 0, K)) == Sum(a[j], (j, 0, K)), []),
        (Sum(j, over) == K * (K - 1 + 2 * first) / 2, []),
        (Sum(a[j] * e[j], over) <= c * Sum(e[j], over), [a[k + first] <= c, *_draw_between(rng, e[k], 0)]),
    ]
    return rng.choice(options)


def generate_scalar_claim(rng: Random) -> Statement:
    stated = pc.statement(
        *rng.choice([_generate_number_claim, _generate_sequence_claim, _generate_sequence_claim])(rng)
    )
    return mutate_statement(stated, rng) if rng.random() < 0.6 else stated
