"""The symbols, functions and recurrences in which the claims on the lowering are written."""

from fractions import Fraction

import proofcheck as pc
from proofcheck import (
    define,
    inner,
    mean,
    norm,
    norm2,
)
from proofcheck.api.symbols import Component
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.syntax import build

a, c, d, L, M, p, rho = pc.parameters("a c d L M p rho")
k, K, j, m = pc.indices("k K j m")
u, v, z = pc.points("u v z")
x, y, w, g = map(pc.Points, "xywg")
t, s, D = map(pc.Scalars, "tsD")
i, i2, b, b2 = pc.RandomIndex("i"), pc.RandomIndex("l"), pc.Bernoulli("b", p), pc.Bernoulli("e", Fraction(1, 4))
f, q = pc.finite_sum("f", pc.differentiable), pc.function("q", pc.differentiable)
h, r, kinked = pc.function("h", pc.convex), pc.function("r", pc.convex), pc.finite_sum("n", pc.convex)
smooth, bare = pc.function("S", pc.smooth(L)), pc.function("B")
nice = pc.function("N", pc.convex, pc.smooth(L))
steep = pc.function("G", pc.lipschitz(M))
C, T, A = pc.convex_set("C"), pc.operator("T", pc.monotone), pc.operator("A", pc.linear)
square = pc.formula("Q", lambda at: norm2(at) / 2)
pointed = pc.formula("P", norm)
capped = pc.function("O", pc.own_class("capped", lambda one, _: norm2(one.g) <= 1))
tied = pc.function("U", pc.own_class("tied", lambda one, two: [one.f - two.f == inner(one.g, one.x - two.x + z)]))

HALF = Fraction(1, 2)
DESCENT = define(x[k + 1], x[k] - q.grad(x[k]))
SGD = define(x[k + 1], x[k] - f[i[k]].grad(x[k]))
LATE = define(x[k + 1], x[k] - f[i[k + 1]].grad(x[k]))
NOISY = define(x[k + 1], x[k] + g[k])
SNAPSHOT = define(w[k + 1], b2[k] * x[k] + (1 - b2[k]) * w[k])
TOSSED = define(x[k + 1], b2[k + 1] * x[k] + g[k])
AT_K, THOROUGH, BALLS = LoweringPlan(k.node), LoweringPlan(thorough=True), LoweringPlan(bits=64)
CUT = LoweringPlan(k.node, 9)
drawn = f[i[k]]
noise = inner(drawn.grad(u) - f.grad(u), v)
smooth_parts = pc.finite_sum("F", pc.smooth(1))


def spread(at, of=f):
    return mean(lambda one: norm2(of[one].grad(at)))


def each(relation):
    """A hypothesis on every component."""
    return relation(Component(build.make_leaf("which", "c")))


def own(condition):
    return pc.function("W", pc.own_class("own", condition))


def tangent(function, slope, at, to):
    return function(to) >= function(at) + inner(slope, to - at)
