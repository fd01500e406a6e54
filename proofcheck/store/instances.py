"""Converts an instance to and from its record. Format 1 has the same one, without `invariants`."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

from proofcheck.errors import InputError
from proofcheck.kernel.counterexample import Curve, Explicit, Instance, Member, Sample, Table
from proofcheck.kernel.counterexample.instance import Invariant
from proofcheck.kernel.syntax.node import Node
from proofcheck.store.codec import Decoder, Encoder, Rows, decode_trees
from proofcheck.store.digits import allow_long_integers
from proofcheck.store.schema import (
    CurveRecord,
    InstanceRecord,
    InvariantRecord,
    IrrationalsRecord,
    MemberRecord,
    PointRecord,
)


def encode_instance(instance: Instance) -> Any:
    """`instance` as JSON data."""
    return Encoder().encode(write_instance(instance))


@allow_long_integers()
def decode_instance(data: object) -> Instance:
    """Undo `encode_instance`. Raises InputError for any other data."""
    return read_instance(Decoder().decode(data, InstanceRecord))


def write_instance(instance: Instance) -> InstanceRecord:
    irrationals = None
    if instance.irrationals is not None:
        encoder = Encoder()
        entries = tuple((number, encoder.encode(tree)) for number, tree in instance.irrationals.items())
        irrationals = IrrationalsRecord(encoder.rows, entries)
    return InstanceRecord(
        instance.dimension,
        instance.components,
        {name: _write_value(value) for name, value in sorted(instance.parameters.items())},
        dict(sorted(instance.indices.items())),
        dict(sorted(instance.points.items())),
        {name: tuple(map(_write_member, members)) for name, members in sorted(instance.members.items())},
        _write_items(instance.terms),
        _write_items(instance.iterates),
        {name: _write_value(tree) for name, tree in sorted(instance.formulas.items())},
        _write_items(instance.draws),
        dict(sorted(instance.which.items())),
        dict(sorted(instance.choices.items())),
        irrationals,
        tuple(InvariantRecord(i.first, i.depth, dict(sorted(i.boxes.items())), i.is_open) for i in instance.invariants),
    )


def read_instance(record: InstanceRecord) -> Instance:
    irrationals = None
    if record.irrationals is not None:
        decoder = Decoder(record.irrationals.rows)
        irrationals = _build_dict((number, decoder.decode(row, Node)) for number, row in record.irrationals.entries)
    return Instance(
        dimension=record.dimension,
        components=record.components,
        parameters={
            name: Decoder().decode(value, Fraction) if isinstance(value, str) else _read_tree(value)
            for name, value in record.parameters.items()
        },
        indices=record.indices,
        points=record.points,
        members={name: tuple(map(_read_member, members)) for name, members in record.members.items()},
        terms=_read_items(record.terms),
        iterates=_read_items(record.iterates),
        formulas={name: _read_tree(rows) for name, rows in record.formulas.items()},
        draws=_read_items(record.draws),
        which=record.which,
        choices=record.choices,
        irrationals=irrationals,
        invariants=tuple(Invariant(i.first, i.depth, i.boxes, i.open) for i in record.invariants),
    )


def _write_value(value: Fraction | Node) -> Any:
    encoder = Encoder()
    encoded = encoder.encode(value if isinstance(value, Node) else Fraction(value))
    return encoder.rows or encoded


def _read_tree(rows: Rows) -> Node:
    if not rows:
        raise InputError("expected an expression with at least one row in the instance")
    return decode_trees(rows)[-1]


def _write_items[T](items: Mapping[tuple[str, int], T]) -> tuple[tuple[str, int, T], ...]:
    return tuple((name, index, items[name, index]) for name, index in sorted(items))


def _read_items[T](items: Iterable[tuple[str, int, T]]) -> dict[tuple[str, int], T]:
    return _build_dict(((name, index), value) for name, index, value in items)


def _build_dict[K, V](pairs: Iterable[tuple[K, V]]) -> dict[K, V]:
    mapping: dict[K, V] = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"expected each entry of the instance once, got {key} twice")
        mapping[key] = value
    return mapping


def _write_member(member: Member) -> MemberRecord:
    if isinstance(member, Table):
        return MemberRecord(tuple(PointRecord(s.x, s.g, s.value, s.label) for s in member.samples))
    curves = tuple(CurveRecord(curve.pieces, curve.knots, curve.lower, curve.upper) for curve in member.curves)
    return MemberRecord(None, curves, member.matrix, member.constant)


def _read_member(record: MemberRecord) -> Member:
    if record.samples is not None and record == MemberRecord(record.samples):
        return Table(tuple(Sample(s.x, s.g, s.value, s.label) for s in record.samples))
    if record.samples is not None or record.curves is None:
        raise InputError("expected either `samples` or `curves` in each member of the instance")
    curves = tuple(Curve(curve.pieces, curve.knots, curve.lower, curve.upper) for curve in record.curves)
    return Explicit(curves, record.matrix, record.constant)
