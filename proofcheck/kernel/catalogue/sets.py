"""Classes of closed convex sets. A sample is a point of the set with a normal vector there."""

from proofcheck.kernel.catalogue.formula import inner, norm2
from proofcheck.kernel.catalogue.sources import COMPOSITE
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND, Property, Theorem, make_condition

_SOURCE = f"{COMPOSITE}, Theorem 3.6"
_NORMAL_CONE = make_condition("normal cone", inner(SECOND.g, FIRST.x - SECOND.x) <= 0)

PROPERTIES = (
    Property("convex set", subject_sort="set"),
    Property("bounded diameter", ("D",), subject_sort="set", implies=("convex set",)),
    Property("bounded radius", ("R",), subject_sort="set", implies=("convex set",)),
)

# The convex hull of the points is a member.
THEOREMS = (
    Theorem(("convex set",), _SOURCE, lambda: [_NORMAL_CONE]),
    Theorem(
        ("bounded diameter",),
        _SOURCE,
        lambda D: [_NORMAL_CONE, make_condition("diameter", norm2(FIRST.x - SECOND.x) <= D**2)],
        bounds=lambda D: [D >= 0],
    ),
    Theorem(
        ("bounded radius",),
        _SOURCE,
        lambda R: [_NORMAL_CONE, make_condition("radius", norm2(FIRST.x) <= R**2)],
        bounds=lambda R: [R >= 0],
    ),
)
