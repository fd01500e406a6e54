"""Random settings from across the catalogue, each with the terms that a claim about it can be made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from random import Random

import proofcheck as pc
from proofcheck import E, Scalar, Vector, convex, define, inner, norm2
from proofcheck.api.functions import ConvexSet, Function, Operator, Trait
from proofcheck.api.terms import Relation
from proofcheck.kernel.syntax.node import Node

L, mu, gamma, beta, p, M = pc.parameters("L mu gamma beta p M")
u, v, z = pc.points("u v z")
k, j, K = pc.indices("k j K")
x, w, d = pc.Points("x"), pc.Points("w"), pc.Points("d")
i, other_draw, coin = pc.RandomIndex("i"), pc.RandomIndex("r"), pc.Bernoulli("b", p)

SMOOTH, STRONG = pc.smooth(L), pc.strongly_convex(mu, or_zero=True)
LIPSCHITZ, WEAK = pc.lipschitz(M, or_zero=True), pc.weakly_convex(mu, or_zero=True)
SMOOTH_CLASSES = [(SMOOTH,), (convex, SMOOTH), (convex, SMOOTH), (STRONG, SMOOTH), (STRONG, SMOOTH), (WEAK, SMOOTH)]
RARE_CLASSES = [
    (convex, SMOOTH, LIPSCHITZ),
    (pc.quadratic, STRONG, SMOOTH),
    (pc.polyak_lojasiewicz(mu, or_zero=True), SMOOTH),
    (convex, pc.differentiable),
]
ROUGH_CLASSES = [
    (convex,),
    (convex, LIPSCHITZ),
    (convex, LIPSCHITZ),
    (STRONG,),
    (WEAK,),
    (pc.support_function, LIPSCHITZ),
    (convex, pc.quadratically_upper_bounded(L)),
]
PROX_CLASSES = [(convex,), (convex,), (STRONG,), (convex, LIPSCHITZ), (convex, SMOOTH)]
STRONGLY_MONOTONE, BOUNDED = pc.strongly_monotone(mu, or_zero=True), pc.lipschitz_operator(L)
SINGLE_VALUED_CLASSES = [
    (pc.cocoercive(1 / L),),
    (pc.monotone, BOUNDED),
    (STRONGLY_MONOTONE, BOUNDED),
    (STRONGLY_MONOTONE, pc.cocoercive(1 / L)),
    (BOUNDED,),
    (pc.nonexpansive,),
    (pc.firmly_nonexpansive,),
    (pc.averaged(Fraction(2, 3)),),
    (pc.contraction(Fraction(3, 4)),),
    (pc.negatively_comonotone(mu / L**2, or_zero=True), BOUNDED),
    (pc.linear, BOUNDED),
    (pc.symmetric, BOUNDED),
    (pc.skew_symmetric, BOUNDED),
    (pc.orthogonal_projection,),
]
SET_VALUED_CLASSES = [(pc.monotone,), (STRONGLY_MONOTONE,), (pc.weakly_monotone(mu / 4, or_zero=True),)]
SET_CLASSES = [(), (pc.bounded_diameter(M, or_zero=True),), (pc.bounded_radius(M, or_zero=True),)]


@dataclass(frozen=True)
class GeneratedOracle:
    subject: Function | Operator
    slope: Callable[[Vector], Vector]

    @property
    def has_values(self) -> bool:
        return isinstance(self.subject, Function)


@dataclass
class GeneratedSetting:
    """`known` are points known at step `now`, and `later` those that its draws decide."""

    now: Scalar
    given: list[Relation] = field(default_factory=list)
    known: list[Vector] = field(default_factory=list)
    later: list[Vector] = field(default_factory=list)
    oracles: list[GeneratedOracle] = field(default_factory=list)
    centre: Vector = z
    objective: Function | None = None
    mean: Function | None = None  # a finite sum
    noises: list[Vector] = field(default_factory=list)
    is_random: bool = False
    has_run: bool = False

    def run(self, *definitions: Relation) -> None:
        self.given += definitions
        self.known.append(x[self.now])
        self.later += [x[self.now + 1]] * 2
        self.has_run = True

    def solve(self, objective: Function, over: ConvexSet | None = None) -> None:
        self.objective, self.centre = objective, objective.minimizer(over=over)


def draw_values(rng: Random) -> Mapping[Node, Fraction]:
    """Numbers for the parameters, often on a closed edge of their region."""

    def pick(options: str) -> Fraction:
        return Fraction(rng.choice(options.split()))

    numerator = pick("1 1 2 3 1/2")
    return {
        L.node: numerator,
        mu.node: numerator * pick("0 1/10 1/4 1/2 1/2 1"),
        gamma.node: pick("1/4 1/2 1/2 1 1 3/2 2" if rng.random() > 0.03 else "0") / numerator,
        beta.node: pick("1/4 1/2 1 -1/2"),
        p.node: pick("0 1/4 1/3 1/2 1/2 3/4 1"),
        M.node: pick("1 1 2 1/2 3 0"),
    }


def _draw_function(scene: GeneratedSetting, name: str, traits: Sequence[Trait]) -> Function:
    f = pc.function(name, *traits)
    is_smooth = SMOOTH in traits or pc.differentiable in traits
    scene.oracles.append(GeneratedOracle(f, f.grad if is_smooth else f.subgradient))
    return f


def _draw_smooth_function(rng: Random, scene: GeneratedSetting) -> Function:
    return _draw_function(scene, "f", rng.choice(SMOOTH_CLASSES * 2 + RARE_CLASSES))


def _draw_proximal_function(rng: Random, scene: GeneratedSetting, f: Function) -> Callable[[Vector], Vector]:
    """Add a set or a second function to the problem, and give its projection or proximal map."""
    if rng.random() < 0.4:
        C = pc.convex_set("C", *rng.choice(SET_CLASSES))
        scene.solve(f, C)
        return C.project
    g = _draw_function(scene, "g", rng.choice(PROX_CLASSES))
    scene.solve(f + rng.choice([g, g, 2 * g]))
    return lambda point: g.prox(gamma, point)


def generate_points(rng: Random, scene: GeneratedSetting) -> None:
    f = (
        _draw_smooth_function(rng, scene)
        if rng.random() < 0.6
        else _draw_function(scene, "f", rng.choice(ROUGH_CLASSES))
    )
    scene.known += [u, v, rng.choice([(u + v) / 2, u - gamma * scene.oracles[0].slope(u), u + beta * (v - u)])]
    if rng.random() < 0.6:
        scene.solve(f)
    elif rng.random() < 0.5:
        scene.centre = f.stationary_point()


def generate_gradient_method(rng: Random, scene: GeneratedSetting) -> None:
    f = _draw_smooth_function(rng, scene)
    scene.solve(f)
    scene.run(define(x[k + 1], x[k] - gamma * f.grad(x[k])))
    scene.later += [x[scene.now + 2]] * (rng.random() < 0.3)


def generate_momentum_method(rng: Random, scene: GeneratedSetting) -> None:
    f = _draw_smooth_function(rng, scene)
    scene.solve(f)
    if rng.random() < 0.5:
        ahead = x[k] + beta * (x[k] - w[k])
        scene.run(define(x[k + 1], ahead - gamma * f.grad(rng.choice([x[k], ahead]))), define(w[k + 1], x[k]))
        scene.given += [define(w[0], x[0])] * (rng.random() < 0.5)
        scene.known.append(w[scene.now])
        return
    scene.run(define(x[k + 2], x[k + 1] + beta * (x[k + 1] - x[k]) - gamma * f.grad(x[k + 1])))
    scene.given += [define(x[1], rng.choice([x[0], x[0] - gamma * f.grad(x[0])]))] * (rng.random() < 0.5)
    scene.known.append(x[scene.now + 1])
    scene.later += [x[scene.now + 2]] * 2


def generate_subgradient_method(rng: Random, scene: GeneratedSetting) -> None:
    f = _draw_function(scene, "f", rng.choice(ROUGH_CLASSES))
    scene.solve(f)
    after = _draw_proximal_function(rng, scene, f) if rng.random() < 0.3 else lambda point: point
    scene.run(define(x[k + 1], after(x[k] - gamma * f.subgradient(x[k]))))


def generate_proximal_method(rng: Random, scene: GeneratedSetting) -> None:
    if rng.random() < 0.3:
        g = _draw_function(scene, "g", rng.choice([*PROX_CLASSES, (WEAK,), (SMOOTH,)]))
        scene.solve(g)
        scene.run(define(x[k + 1], g.prox(gamma, x[k])))
        return
    f = _draw_smooth_function(rng, scene)
    scene.run(define(x[k + 1], _draw_proximal_function(rng, scene, f)(x[k] - gamma * f.grad(x[k]))))


def generate_sums(rng: Random, scene: GeneratedSetting) -> None:
    f, g = _draw_smooth_function(rng, scene), _draw_function(scene, "g", rng.choice(PROX_CLASSES))
    shifted = pc.formula("F", lambda point: f(point) + beta / 2 * norm2(point))
    objective = rng.choice(
        [f + g, f + g, g + 2 * f, g + beta * f, shifted, (f + g).having(STRONG), (f + g).having(convex)]
    )
    scene.oracles.append(GeneratedOracle(objective, objective.grad if objective is shifted else objective.subgradient))
    scene.solve(objective)
    scene.known += [u, rng.choice([v, objective.prox(gamma, u), g.prox(gamma, u)])]


def generate_operators(rng: Random, scene: GeneratedSetting) -> None:
    T = pc.operator("T", *rng.choice(SINGLE_VALUED_CLASSES))
    A = pc.operator("A", *rng.choice(SET_VALUED_CLASSES))
    forward = x[k] - gamma * T(x[k])
    centre, step, oracles = rng.choice(
        [
            (T.zero(), forward, [GeneratedOracle(T, T)]),
            (T.zero(), x[k] - gamma * T(forward), [GeneratedOracle(T, T)]),
            (T.fixed_point(), (1 - p) * x[k] + p * T(x[k]), [GeneratedOracle(T, T)]),
            (T.fixed_point(), (1 - p) * x[0] + p * T(x[k]), [GeneratedOracle(T, T)]),
            (A.zero(), A.resolvent(gamma, x[k]), [GeneratedOracle(A, A.element)]),
            ((A + T).zero(), A.resolvent(gamma, forward), [GeneratedOracle(T, T), GeneratedOracle(A, A.element)]),
        ]
    )
    scene.centre, scene.oracles = centre, oracles
    scene.run(define(x[k + 1], step))


def generate_quantified_hypothesis(rng: Random, scene: GeneratedSetting) -> None:
    f = _draw_function(scene, "f", rng.choice([(SMOOTH,), (convex, SMOOTH), (pc.differentiable,)]))
    any_point = pc.points("y")[0]
    slope, away = f.grad(any_point), any_point - z
    options = [
        [f(any_point) >= f(z) - M],
        [norm2(slope) <= M**2],
        [pc.norm(slope) <= M],
        [inner(slope, away) >= mu * norm2(away), norm2(slope) <= L**2 * norm2(away)],
        [norm2(slope) >= 2 * mu * (f(any_point) - f(z)), f(any_point) >= f(z)],
        [f(any_point) - f(z) <= inner(slope, away)],
    ]
    scene.given += [pc.for_all(any_point, relation) for relation in rng.choice(options)]
    scene.objective = f
    scene.run(define(x[k + 1], x[k] - gamma * f.grad(x[k])))


def generate_stepwise_hypothesis(rng: Random, scene: GeneratedSetting) -> None:
    f = _draw_smooth_function(rng, scene)
    scene.solve(f)
    slope, step = f.grad(x[k]), pc.Scalars("alpha")[k]
    exact, inexact = define(x[k + 1], x[k] - gamma * slope), define(x[k + 1], x[k] - gamma * d[k])
    options = [
        [exact, norm2(x[k] - scene.centre) <= M**2],
        [exact, norm2(f.grad(x[k + 1])) <= M**2],
        [inexact, norm2(d[k] - slope) <= M**2],
        [inexact, norm2(d[k] - slope) <= p * norm2(slope)],
        [inexact, norm2(d[k + 1]) <= M**2],
        [x[k + 1] == x[k] - gamma * slope],
        [f(x[k + 1]) <= f(x[k]) - gamma / 4 * norm2(slope)],
        [define(x[k + 1], x[k] - step * slope), step >= gamma / 2, step <= gamma],
    ]
    scene.run(*rng.choice(options))


def _draw_finite_sum(rng: Random, scene: GeneratedSetting) -> Function:
    traits = rng.choice([*SMOOTH_CLASSES, (convex, SMOOTH), (convex, LIPSCHITZ)])
    f = pc.finite_sum("f", *traits)
    f = f.having(rng.choice([STRONG, convex])) if rng.random() < 0.2 and SMOOTH in traits else f
    for subject in (f, f[i[scene.now]], f[i[scene.now + rng.choice([0, 0, 1])]]):
        scene.oracles.append(GeneratedOracle(subject, subject.grad if SMOOTH in traits else subject.subgradient))
    scene.mean, scene.is_random = f, True
    scene.solve(f)
    return f


def generate_random_indices(rng: Random, scene: GeneratedSetting) -> None:
    f = _draw_finite_sum(rng, scene)
    drawn, second = f[i[k + int(rng.random() < 0.15)]], f[other_draw[k]]
    slope = drawn.subgradient(x[k])
    options = [
        x[k] - gamma * slope,
        x[k] - gamma * slope,
        x[k] - gamma * (slope + second.subgradient(x[k])) / 2,
        x[k] - gamma * rng.choice([drawn, second]).subgradient(x[k] - gamma * slope),
        drawn.prox(gamma, x[k]),
    ]
    after = _draw_proximal_function(rng, scene, f) if rng.random() < 0.2 else lambda point: point
    scene.run(define(x[k + 1], after(rng.choice(options))))
    scene.later += [x[scene.now + 2]] * (rng.random() < 0.2)


def generate_bernoulli_variables(rng: Random, scene: GeneratedSetting) -> None:
    if rng.random() < 0.5:
        f = _draw_finite_sum(rng, scene)
        slope = f[i[k]].subgradient(x[k]) - f[i[k]].subgradient(w[k]) + f.subgradient(w[k])
    else:
        f = _draw_smooth_function(rng, scene)
        scene.solve(f)
        slope = rng.choice([coin[k] * f.grad(x[k]), f.grad(w[k]), f.grad(w[k + 1])])
    scene.run(define(x[k + 1], x[k] - gamma * slope), define(w[k + 1], coin[k] * x[k] + (1 - coin[k]) * w[k]))
    scene.given += [define(w[0], x[0])] * (rng.random() < 0.3)
    scene.known.append(w[scene.now])
    scene.later.append(w[scene.now + 1])
    scene.is_random = True


def generate_noise(rng: Random, scene: GeneratedSetting) -> None:
    f = _draw_smooth_function(rng, scene)
    scene.solve(f)
    slope = f.grad(x[k])
    spread = [
        E(norm2(d[k] - slope), k) <= M**2,
        E(norm2(d[k] - slope), k) <= M**2,
        E(norm2(d[k] - slope)) <= M**2,
        norm2(d[k] - slope) <= M**2,
        E(norm2(d[k]), k) <= M**2 + 2 * norm2(slope),
    ]
    scene.run(define(x[k + 1], x[k] - gamma * d[k]), rng.choice(spread))
    scene.given += [E(d[k], k) == slope] * (rng.random() < 0.85)
    scene.noises += [d[scene.now], d[scene.now + int(rng.random() < 0.3)]]
    scene.is_random = True


KINDS: Mapping[str, Callable[[Random, GeneratedSetting], None]] = {
    "free points": generate_points,
    "gradient steps": generate_gradient_method,
    "momentum": generate_momentum_method,
    "subgradient steps": generate_subgradient_method,
    "prox and projection": generate_proximal_method,
    "sums of functions": generate_sums,
    "operators": generate_operators,
    "for all points": generate_quantified_hypothesis,
    "at every step": generate_stepwise_hypothesis,
    "draws": generate_random_indices,
    "coins": generate_bernoulli_variables,
    "abstract noise": generate_noise,
}


def generate_setting(kind: str, rng: Random, now: Scalar | None = None) -> GeneratedSetting:
    scene = GeneratedSetting(rng.choice([k, k, k, pc.scalar(0), pc.scalar(1)]) if now is None else now)
    KINDS[kind](rng, scene)
    return scene
