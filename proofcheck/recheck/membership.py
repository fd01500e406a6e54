"""Decides whether a member of an instance lies in its declared class."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product

from proofcheck.recheck.conditions import CONDITIONS, Property, generate_constants, get_quantity
from proofcheck.recheck.errors import CheckUnsupported
from proofcheck.recheck.members import Explicit, Table
from proofcheck.recheck.reals import Real, Vector
from proofcheck.recheck.trees import Tree, make_number

# The coefficients of ‖dx‖², ⟨dg, dx⟩ and ‖dg‖² in the inequality that defines a property.
_DEFINITIONS: dict[str, Callable[..., tuple[Real, Real, Real]]] = {
    **dict.fromkeys(("convex", "monotone", "convex set"), lambda: (0, 1, 0)),
    **dict.fromkeys(("strongly convex", "strongly monotone"), lambda mu: (-mu, 1, 0)),
    **dict.fromkeys(("weakly convex", "weakly monotone"), lambda rho: (rho, 1, 0)),
    **dict.fromkeys(("smooth", "Lipschitz operator", "contraction"), lambda L: (L * L, 0, -1)),
    "cocoercive": lambda beta: (0, 1, -beta),
    "nonexpansive": lambda: (1, 0, -1),
    "firmly nonexpansive": lambda: (0, 1, -1),
    "averaged": lambda alpha: (2 * alpha - 1, 2 - 2 * alpha, -1),
}
# Samples that satisfy all conditions of one of these sets of properties extend to a member that has them.
_CURVATURES = frozenset({"convex", "strongly convex", "weakly convex", "smooth", "differentiable"})
_INTERPOLABLE = (
    _CURVATURES,
    frozenset({"convex", "smooth", "differentiable", "Lipschitz"}),
    *(frozenset({"convex set", name}) for name in ("bounded diameter", "bounded radius")),
    *(frozenset({"monotone", name}) for name in ("strongly monotone", "cocoercive")),
    *(frozenset({"nonexpansive", name}) for name in ("averaged", "contraction")),
    *(frozenset({name}) for name in ("weakly monotone", "negatively comonotone", "Lipschitz operator")),
)
_STEEP = make_number(2**256)


def has_property(member: Explicit, name: str, constants: Sequence[Real]) -> bool:
    size, curves = len(member.curves), member.curves
    if name in _DEFINITIONS:
        xx, xg, gg = _DEFINITIONS[name](*constants)
        return member.satisfies_everywhere(xx, xg, gg, allows_jumps=gg == 0)
    if name == "differentiable":
        return member.is_continuous
    if name == "Lipschitz":
        is_finite = not any(curve.is_bounded or curve.pieces[0][0] != 0 or curve.pieces[-1][0] != 0 for curve in curves)
        if any(entry != 0 for row in member.matrix for entry in row):
            raise CheckUnsupported("the Lipschitz constant of a member with a matrix is not computed")
        slopes = [[slope for t in (Fraction(0), *curve.knots) for slope in curve.get_slopes(t)] for curve in curves]
        return is_finite and sum(max(slope * slope for slope in own) for own in slopes) <= constants[0] ** 2
    if name in ("bounded diameter", "bounded radius"):
        boxes = [
            (lower, upper)
            for lower, upper in (curve.domain for curve in curves)
            if lower is not None and upper is not None
        ]
        sizes = [upper - lower if name == "bounded diameter" else max(-lower, upper) for lower, upper in boxes]
        return len(boxes) == size and Vector(sizes) @ Vector(sizes) <= constants[0] ** 2
    is_affine = member.is_continuous and all(a == curve.pieces[0][0] for curve in curves for a, _ in curve.pieces)
    if name == "quadratic":
        return is_affine
    if name in ("linear", "symmetric", "skew-symmetric"):
        if not is_affine or any(curve.pieces[0][1] != 0 for curve in curves):
            return False
        sign, matrix = {"symmetric": 1, "skew-symmetric": -1}.get(name), member.matrix
        entries = [[matrix[i][j] + (curves[i].pieces[0][0] if i == j else 0) for j in range(size)] for i in range(size)]
        return sign is None or all(entries[i][j] == sign * entries[j][i] for i, j in product(range(size), repeat=2))
    if name == "PL" and member.is_continuous and member.satisfies_everywhere(-constants[0], 1, 0):
        return True  # strong convexity implies it
    if (
        name == "quadratically upper bounded"
        and has_property(member, "smooth", constants)
        and has_property(member, "convex", ())
    ):
        return True
    raise CheckUnsupported(f"the property {name!r:.40} is not decided for an explicit member")


def is_interpolable(table: Table, op: str, properties: list[Property], evaluate: Callable[[Tree], Real]) -> bool:
    """Return whether a member with `properties` passes through the samples of `table`. `op` is its kind."""
    names = {name for name, _ in properties}
    if (
        op == "function"
        and "smooth" not in names
        and (table.is_single_valued or "differentiable" in names or "convex" not in names)
    ):
        # Any smooth function will do where a differentiable one, or one of no class, is needed.
        properties, names = [*properties, ("smooth", (_STEEP,))], names | {"smooth"}
    is_covered = any(names <= covered for covered in _INTERPOLABLE) and ("Lipschitz" not in names or "convex" in names)
    if not is_covered or len(names) < len(properties) or {"convex", "weakly convex"} <= names:
        raise CheckUnsupported("no interpolation theorem that this checker knows covers the class of a table")
    pairs = list(product(table.samples, repeat=2))
    if table.is_single_valued and any(first.x == second.x and first.g != second.g for first, second in pairs):
        return False
    terms = []
    for condition in CONDITIONS:
        for constants in generate_constants(condition.properties, properties) if not condition.at_minimizer else ():
            terms.append(condition.terms(*map(evaluate, constants)))
    # At μ = L or L = 0, the descent lemma and the lower quadratic bounds among these conditions fix the values.
    for first, second in pairs:
        quantities = {name: get_quantity(name, first, second, Vector.__matmul__, 1) for name in set().union(*terms)}
        if any(sum(factor * quantities[name] for name, factor in each.items()) < 0 for each in terms):
            return False
    return True
