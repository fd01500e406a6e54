"""A partition of the space into orthogonal blocks, and smoothness along each block."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations, permutations, product
from numbers import Integral

from proofcheck.api.definitions import Definition, assuming, make_fresh_points
from proofcheck.api.functions import Function, Operator, operator
from proofcheck.api.symbols import for_all
from proofcheck.api.terms import Number, Scalar, ScalarLike, Vector, inner, norm2, scalar, to_exact_fraction, to_vector
from proofcheck.api.traits import convex, differentiable, orthogonal_projection
from proofcheck.constructs.common import require_function, require_nonnegative
from proofcheck.errors import InputError

type Projection = Callable[[Vector], Vector]


def coordinate_blocks(count: int, name: str = "P") -> tuple[Projection, ...]:
    """Return the projections onto `count` orthogonal subspaces, of any sizes, that span the space."""
    if not isinstance(count, Integral) or count < 1:
        raise InputError(f"expected an integer number of blocks, at least 1, got {count!r}")
    projections = [operator(f"{name}_{block}", orthogonal_projection) for block in range(1, count)]
    u, v = make_fresh_points("uv")
    orthogonality = [for_all(u, for_all(v, inner(P(u), Q(v)) == 0)) for P, Q in combinations(projections, 2)]
    projections = [
        assuming(Operator(P.node, (Definition(P.given[0], P.node, int(count)),)), *orthogonality) for P in projections
    ]

    def project_onto_last(x: Vector) -> Vector:
        return sum((-P(x) for P in projections), to_vector(x))

    return (*projections, project_onto_last)


def block_smooth(
    f: Function, blocks: Sequence[Projection], L: Sequence[ScalarLike], *, weights: Iterable[Number] = ()
) -> Function:
    """Return `f`, known to be convex and `L[b]`-smooth along each block b.

    Each of `weights`, between 0 and 1, adds a consequence for every three points, which tightens a worst case.
    """
    if not (isinstance(blocks, Iterable) and isinstance(L, Iterable) and all(map(callable, blocks))):
        raise InputError("expected the result of coordinate_blocks(...) and a list with one constant for each block")
    if len(blocks) != len(L):
        raise InputError(f"there are {len(blocks)} blocks but {len(L)} constants; give one for each block")
    fractions = list(map(to_exact_fraction, weights))
    if not all(0 < fraction < 1 for fraction in fractions):
        raise InputError("the weights lie between 0 and 1, as in weights=[0.25, 0.5]")
    f, constants = require_function(f).having(convex, differentiable), list(map(scalar, L))
    u, v, w = make_fresh_points("uvw", f, *constants, *(P(to_vector(0)) for P in blocks))
    pairs = list(zip(blocks, constants, strict=True))

    def make_divergence(other: Vector) -> Scalar:
        return f(u) - f(other) - inner(f.grad(other), u - other)

    def make_difference(P: Projection, first: Vector, second: Vector) -> Vector:
        return P(f.grad(first)) - P(f.grad(second))

    conditions = [
        for_all(u, for_all(v, 2 * constant * make_divergence(v) >= norm2(make_difference(P, u, v))))
        for P, constant in pairs
    ]
    # These follow from the conditions between u, v, w and a step from u along the first of two blocks.
    for t, ((P, L_P), (Q, L_Q)) in product(fractions, permutations(pairs, 2)):
        first = L_Q * norm2(t * make_difference(P, u, v) + (1 - t) * make_difference(P, u, w))
        second = t * (1 - t) * L_P * norm2(make_difference(Q, v, w))
        divergence = 2 * L_P * L_Q * (t * make_divergence(v) + (1 - t) * make_divergence(w))
        conditions.append(for_all(u, for_all(v, for_all(w, divergence >= first + second))))
    return assuming(f, *require_nonnegative(*L), *conditions)
