"""Short ways to write small instances."""

from fractions import Fraction

from proofcheck.kernel.counterexample import Curve, Explicit, Instance, Sample, Table
from proofcheck.kernel.syntax.node import Node


def make_fractions(values):
    return tuple(map(Fraction, values if isinstance(values, tuple | list) else [values]))


def make_curve(*pieces, knots=(), lower=None, upper=None):
    bounds = (None if bound is None else Fraction(bound) for bound in (lower, upper))
    return Curve(tuple(map(make_fractions, pieces or [(0, 0)])), make_fractions(knots), *bounds)


def make_univariate(*pieces, constant=0, **more):
    return Explicit((make_curve(*pieces, **more),), (), Fraction(constant))


def make_quadratic(a, b=0):
    return make_univariate((a, b))


def make_linear(*rows):
    return Explicit((make_curve(),) * len(rows), tuple(map(make_fractions, rows)))


def make_table(*samples):
    """Each sample is (x, g), (x, g, value) or (x, g, value, label)."""
    return Table(
        tuple(
            Sample(
                x if x in ("next", "same") else make_fractions(x),
                make_fractions(g),
                *map(Fraction, rest[:1]),
                *rest[1:],
            )
            for x, g, *rest in samples
        )
    )


ABS = make_univariate((0, -1), (0, 1), knots=0)
HUBER = make_univariate((0, -1), (1, 0), (0, 1), knots=(-1, 1))


def make_instance(dimension=1, components=1, points=None, iterates=None, terms=None, choices=None, **named):
    """Members and parameters go by their names; the other fields of an Instance are passed on."""
    fields = {name: named.pop(name) for name in ("indices", "formulas", "draws", "which") if name in named}
    listed = {name: tuple(entry) if isinstance(entry, list) else (entry,) for name, entry in named.items()}
    members = {name: entries for name, entries in listed.items() if isinstance(entries[0], Explicit | Table)}
    return Instance(
        dimension,
        components,
        {
            name: entry if isinstance(entry, Node) else Fraction(entry)
            for name, entry in named.items()
            if name not in members
        },
        points={name: make_fractions(value) for name, value in (points or {}).items()},
        members=members,
        terms={index: Fraction(value) for index, value in (terms or {}).items()},
        iterates={index: make_fractions(value) for index, value in (iterates or {}).items()},
        choices={label: make_fractions(value) for label, value in (choices or {}).items()},
        **fields,
    )
