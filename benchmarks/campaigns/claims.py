"""Random claims about a generated setting, made to lie on the boundary between true and false."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from fractions import Fraction
from random import Random

import proofcheck as pc
from benchmarks.campaigns.mutations import mutate_statement
from benchmarks.campaigns.setting_generator import (
    GeneratedSetting,
    K,
    L,
    M,
    coin,
    draw_values,
    gamma,
    generate_setting,
    j,
    k,
    mu,
    p,
    x,
)
from proofcheck import E, Scalar, Vector, inner, norm, norm2, pep
from proofcheck.api.lemma import Find
from proofcheck.api.terms import Relation, collect_hypotheses
from proofcheck.budget import Deadline
from proofcheck.errors import InputError, OutOfTime, Unsupported
from proofcheck.kernel import catalogue
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement

(tau,) = pc.parameters("tau")
Values = Mapping[Node, Fraction]
Average = Callable[[Scalar], Scalar]
_SHIFTS = tuple(map(Fraction, ("0", "0", "1/10000", "1/100", "1/100", "1/20", "-1/10000", "-1/100", "-1/20")))
_MEASURING_SECONDS = 2.0


def _draw_point(rng: Random, scene: GeneratedSetting) -> Vector:
    return rng.choice([*scene.known, *scene.later, scene.centre])


def _draw_two_points(rng: Random, scene: GeneratedSetting) -> list[Vector]:
    first = rng.choice(scene.later or scene.known)
    others = [term for term in (*scene.known, *scene.later, scene.centre) if term.node != first.node]
    return rng.sample([first, rng.choice(others)], 2)


def _draw_vector(rng: Random, scene: GeneratedSetting) -> Vector:
    a, b = _draw_two_points(rng, scene)
    first, second = (rng.choice(scene.oracles).slope for _ in range(2))
    result = rng.choice([a - b, a - b, first(a), first(a) - first(b), first(a) - second(a), *scene.noises])
    if scene.is_random and rng.random() < 0.15:
        return rng.choice([E(result, scene.now), result - E(result, scene.now)])
    return result


def draw_quantity(rng: Random, scene: GeneratedSetting) -> Scalar:
    """A term that is linear in function values and inner products."""
    valued = [oracle.subject for oracle in scene.oracles if oracle.has_values]
    (a, b), kind = _draw_two_points(rng, scene), rng.random()
    if valued and kind < 0.35:
        f = rng.choice(valued)
        result = f(a) - (rng.choice([f(b), f(b), scene.mean(a)]) if scene.mean is not None else f(b))
    elif scene.mean is not None and kind < 0.45:
        mean_function, at = scene.mean, _draw_point(rng, scene)
        result = pc.mean(
            lambda n: inner(
                mean_function[n].subgradient(a), mean_function[n].subgradient(at) - mean_function[n].subgradient(b)
            )
        )
    else:
        result = (
            norm2(_draw_vector(rng, scene)) if kind < 0.7 else inner(_draw_vector(rng, scene), _draw_vector(rng, scene))
        )
    has_coin = any(node.op == "coin" for relation in scene.given for node in walk_subtrees(relation.node))
    return coin[scene.now] * result if has_coin and rng.random() < 0.15 else result


def _draw_expectations(rng: Random, scene: GeneratedSetting) -> tuple[Average, Average]:
    """An expectation, or none, for terms of the next steps, and the one to go with it for terms known now."""
    now = scene.now
    options: list[tuple[Average, Average]] = [(lambda term: term, lambda term: term)]
    if scene.is_random:
        options += [(lambda term: E(term, now), lambda term: term)] * 3
        options += [
            (E, E),
            (lambda term: E(E(term, now)), E),
            (lambda term: E(E(term, now + 1), now), lambda term: term),
        ]
    return rng.choice(options)


def _list_lower_bounds(scene: GeneratedSetting) -> list[Scalar]:
    """What does not vanish at the centre: the components' slopes there, and 1 if a hypothesis sets a scale."""
    mean_function, stated = scene.mean, [scene.centre, *scene.given]
    scales = [pc.scalar(1)] * (M.node in walk_subtrees(*collect_hypotheses(stated), *(term.node for term in stated)))
    return (
        scales
        if mean_function is None
        else [*scales, pc.mean(lambda n: norm2(mean_function[n].subgradient(scene.centre)))]
    )


def _draw_magnitude(scene: GeneratedSetting, is_full: bool) -> Scalar:
    """A sum of squares. The full one bounds most quantities."""
    terms = [norm2(point - scene.centre) for point in scene.known[:2]]
    at = [scene.centre, scene.known[0]]
    more = [norm2(oracle.slope(point)) for oracle in scene.oracles[:2] for point in at]
    return sum([*terms[1:], *more[: len(more) * is_full], *_list_lower_bounds(scene)], terms[0])


def _fix_parameters(statement: Statement, numbers: Values) -> Statement:
    return statement.substitute_values({key: build.num(value) for key, value in numbers.items()})


def _release_parameters(rng: Random, statement: Statement, numbers: Values) -> Statement:
    """Numbers for the parameters; or for all but one, which ranges from its number to an edge of its region."""
    used = set(walk_subtrees(statement.claim, *statement.setting.hypotheses))
    edges = {mu.node: (0, numbers[L.node]), gamma.node: (0,), p.node: (0, 1), M.node: (0,)}
    free = [edge for edge in edges if edge in used]
    if not free or rng.random() < 0.7:
        return _fix_parameters(statement, numbers)
    term = rng.choice(free)
    low, high = sorted([numbers[term], Fraction(rng.choice(edges[term]))])
    region = [
        build.make_node(rng.choice(["le", "le", "lt"]) if low < high else "le", low, term),
        build.make_node("le", term, high),
    ]
    rest = _fix_parameters(statement, {key: value for key, value in numbers.items() if key != term})
    return Statement(rest.setting.add_hypotheses(*region), rest.claim)


def _make_symbolic(rng: Random, statement: Statement, numbers: Values) -> Statement:
    """Often with every parameter symbolic, on a region with closed edges."""
    if rng.random() < 0.6:
        return _release_parameters(rng, statement, numbers)
    used = set(walk_subtrees(statement.claim, *statement.setting.hypotheses))
    region = [
        L > 0,
        mu <= L,
        rng.choice([gamma > 0, gamma >= 0]),
        gamma * L <= rng.choice([1, 2]),
        p >= 0,
        p <= 1,
        M >= 0,
    ]
    kept = [
        term.node for term in region if all(node in used for node in walk_subtrees(term.node) if node.op == "param")
    ]
    return Statement(statement.setting.add_hypotheses(*kept), statement.claim)


def _find_best_constant(
    claim: Relation, scene: GeneratedSetting, numbers: Values, find: Callable[[Scalar], Find]
) -> Fraction | None:
    """The best τ as the lowering and the SDP see it, as a short fraction."""
    with suppress(Unsupported, InputError, OutOfTime):
        stated = _fix_parameters(pc.statement(claim, scene.given), numbers)
        result = pep.estimate(stated, find(tau), Deadline.after(_MEASURING_SECONDS))
        if result is not None and abs(result) < 1e4:
            short = Fraction(result).limit_denominator(200)
            return short if abs(short - result) < 1e-6 else Fraction(f"{result:.6g}")
    return None


def _perturb_constant(rng: Random, value: Fraction) -> Fraction:
    return value + rng.choice(_SHIFTS) * (abs(value) or 1)


def generate_measured_claim(rng: Random, kind: str) -> Statement | None:
    """A random quantity against a size, with the best constant moved a little either way."""
    scene, numbers = generate_setting(kind, rng), draw_values(rng)
    late, early = _draw_expectations(rng, scene)
    left = late(rng.choice([1, 1, -1]) * draw_quantity(rng, scene))
    if rng.random() < 0.4:
        left = left + rng.choice([1, -1, Fraction(-1, 2)]) * late(draw_quantity(rng, scene))
    for is_full in (False, True):
        size = _draw_magnitude(scene, is_full)
        size = (late if is_full else early)(size)
        if (best := _find_best_constant(left <= tau * size, scene, numbers, pc.least)) is not None:
            stated = _release_parameters(
                rng, pc.statement(left <= _perturb_constant(rng, best) * size, scene.given), numbers
            )
            return mutate_statement(stated, rng) if rng.random() < 0.2 else stated
    return None


def generate_norm_claim(rng: Random, kind: str) -> Statement | None:
    """A measured bound between squares, restated with unsquared norms."""
    scene, numbers = generate_setting(kind, rng), draw_values(rng)
    (late, early), a, b = _draw_expectations(rng, scene), _draw_vector(rng, scene), _draw_vector(rng, scene)
    start = scene.known[0] - scene.centre
    best = _find_best_constant(late(norm2(a)) <= tau * early(norm2(start)), scene, numbers, pc.least)
    options = [
        late(norm(a + b)) <= late(norm(a)) + late(norm(b)),
        late(inner(a, b)) <= late(norm(a) * norm(b)),
        abs(late(inner(a, b))) <= pc.sqrt(late(norm2(a))) * pc.sqrt(late(norm2(b))),
        late(norm(a)) ** 2 <= late(norm2(a)),
    ]
    if best is not None and best >= 0:
        root = _perturb_constant(rng, Fraction(f"{float(best) ** 0.5:.6g}"))
        options += [
            late(norm(a)) <= root * early(norm(start)),
            late(inner(a, b)) <= root * late(norm(start) * norm(b)),
        ] * 4
    stated = _release_parameters(rng, pc.statement(rng.choice(options), scene.given), numbers)
    return mutate_statement(stated, rng) if rng.random() < 0.4 else stated


def _draw_condition(rng: Random, scene: GeneratedSetting) -> Scalar | None:
    """One of the catalogue's conditions at two points of the generated setting, as a term that is never negative."""
    oracle = rng.choice(scene.oracles)
    profile = catalogue.get_profile(Setting(oracle.subject.given), oracle.subject.node)
    conditions = [*profile.conditions, *profile.corollaries, *profile.at_minimizer]
    if not conditions:
        return None
    gap, terms = build.make_gap(rng.choice(conditions).relation), {}
    for sample, point in zip((FIRST, SECOND), _draw_two_points(rng, scene), strict=True):
        terms |= {sample.x.node: point, sample.g.node: oracle.slope(point)}
        terms |= {sample.f.node: oracle.subject(point)} if oracle.has_values else {}
    node = build.substitute(gap, {key: term.node for key, term in terms.items()})
    return Scalar(node, collect_hypotheses(terms.values())) if node.kind is Kind.SCALAR else None


def generate_combined_claim(rng: Random, kind: str) -> Statement | None:
    """A nonnegative combination of facts, mostly with one mistake."""
    scene = generate_setting(kind, rng)
    facts = [fact for _ in range(rng.choice([1, 1, 2])) if (fact := _draw_condition(rng, scene)) is not None]
    if not facts:
        return None
    terms = [rng.choice([1, 2, Fraction(1, 2)]) * _draw_expectations(rng, scene)[0](fact) for fact in facts]
    stated = _make_symbolic(rng, pc.statement(sum(terms[1:], terms[0]) >= 0, scene.given), draw_values(rng))
    return mutate_statement(stated, rng) if rng.random() < 0.8 else stated


def generate_paired_claim(rng: Random, kind: str) -> Statement | None:
    """A quantity against itself with one expectation, component, index or point changed."""
    scene = generate_setting(kind, rng)
    term = _draw_expectations(rng, scene)[0](draw_quantity(rng, scene))
    stated = pc.statement(term >= 0, scene.given)
    kinds = ("expectation", "component") if scene.is_random and rng.random() < 0.85 else ("index", "point")
    twin = mutate_statement(stated, rng, kinds).claim.args[0]
    if twin == term.node:
        return None
    claim = build.make_node(rng.choice(["le", "ge", "eq"]), term.node, twin)
    return _make_symbolic(rng, Statement(stated.setting, claim), draw_values(rng))


def generate_rate_claim(rng: Random, kind: str) -> Statement | None:
    """A measured bound on one step, carried to a free horizon as a power, a sum, a minimum or a mean iterate."""
    scene, numbers = generate_setting(kind, rng, k), draw_values(rng)
    if not scene.has_run:
        return None
    f, slope = scene.objective, scene.oracles[0].slope
    sizes: list[Callable[[Vector], Scalar]] = [lambda at: norm2(at - scene.centre), lambda at: norm2(slope(at))]
    sizes += [lambda at: f(at) - f(scene.centre)] if f is not None else []
    potential, gain = rng.choice([sizes[0], sizes[0], sizes[-1]]), rng.choice(sizes[1:])
    step: Average = (lambda term: E(term, k)) if scene.is_random else lambda term: term
    total: Average = E if scene.is_random else lambda term: term

    def raised(bound: Scalar, times: Scalar | int = 1) -> Scalar:
        return sum((4 * times * floor for floor in _list_lower_bounds(scene)), bound)

    after, before, start = step(potential(x[k + 1])), potential(x[k]), potential(x[0])
    if rng.random() < 0.4:
        best = _find_best_constant(after <= raised(tau * before), scene, numbers, pc.least)
        if best is None or (rho := _perturb_constant(rng, best)) == 1:
            return None
        power = pc.scalar(rho) ** k
        claim = total(potential(x[k])) <= raised(power * start, 1 / pc.scalar(1 - rho) if rho < 1 else k * power)
    else:
        ahead = int(rng.random() < 0.4)
        best = _find_best_constant(
            after + tau * step(gain(x[k + ahead])) <= raised(before), scene, numbers, pc.greatest
        )
        if best is None or best <= 0:
            return None
        weight, budget, over = -_perturb_constant(rng, -best), raised(start, K), (j, ahead, K - 1 + ahead)
        options = [
            total(potential(x[K])) + weight * pc.Sum(total(gain(x[j])), over) <= budget,
            total(potential(x[K]) + weight * pc.Sum(gain(x[j]), over)) <= budget,
            weight * pc.MinOver(total(gain(x[j])), over) <= budget / K,
            weight * total(gain(pc.Sum(x[j], over) / K)) <= budget / K,
        ]
        claim = rng.choice(options)
    stated = _fix_parameters(pc.statement(claim, scene.given), numbers)
    return (
        mutate_statement(stated, rng, ("index", "index", "expectation", "hypothesis dropped"))
        if rng.random() < 0.35
        else stated
    )


METHODS: Mapping[str, Callable[[Random, str], Statement | None]] = {
    "measured": generate_measured_claim,
    "combined": generate_combined_claim,
    "twins": generate_paired_claim,
    "norms": generate_norm_claim,
    "rates": generate_rate_claim,
}
