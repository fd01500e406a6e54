"""Shrinking a counterexample to one that a reader can check by hand. The kernel confirms every step."""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

from proofcheck.budget import Deadline
from proofcheck.errors import Rejected
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.counterexample import Curve, Explicit, Instance, Member, Sample, Table
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.refute.families import remove_redundant_knots
from proofcheck.refute.tables import interpolate_tables

MAX_CHECKS = 200
_PLAIN = tuple(map(Fraction, ("0", "1", "-1", "2", "1/2", "3", "-2")))


def _measure_number(number: Fraction) -> int:
    return 0 if not number else 2 * (abs(number.numerator) * number.denominator**2).bit_length() + (number < 0)


def _map_numbers(data: Any, change: Callable[[Fraction], Fraction]) -> Any:
    if isinstance(data, Fraction):
        return change(data)
    if isinstance(data, dict):
        return {key: _map_numbers(value, change) for key, value in data.items()}
    if isinstance(data, tuple):
        return tuple([_map_numbers(value, change) for value in data])
    if is_dataclass(data) and not isinstance(data, type):
        return type(data)(*[_map_numbers(getattr(data, field.name), change) for field in fields(data)])
    return data


def _list_numbers(instance: Instance) -> list[Fraction]:
    result: list[Fraction] = []
    _map_numbers(instance, lambda number: result.append(number) or number)  # type: ignore[func-returns-value]
    return result


def measure_complexity(instance: Instance) -> tuple[int, ...]:
    """The order of simplicity: fewer tables, dimensions, components, steps and pieces, then shorter numbers."""
    members = [member for components in instance.members.values() for member in components]
    curves = [curve for member in members if isinstance(member, Explicit) for curve in member.curves]
    return (
        sum(isinstance(member, Table) for member in members),
        instance.dimension,
        instance.components,
        sum(instance.indices.values()),
        sum(len(curve.knots) + (curve.lower is not None) + (curve.upper is not None) for curve in curves),
        sum(map(_measure_number, _list_numbers(instance)))
        + len(instance.choices)
        + len(instance.terms)
        + len(instance.iterates),
    )


def shrink_instance(statement: Statement, instance: Instance, deadline: Deadline | None = None) -> Instance:
    """A counterexample that is no more complex. Raises Rejected if `instance` is not one."""
    check_counterexample(statement, instance)
    best, checks, refused = instance, 0, set[object]()
    improved = True
    while improved:
        improved, bar = False, measure_complexity(best)
        for name, candidate in _generate_candidates(statement, best):
            if checks >= MAX_CHECKS or (deadline is not None and deadline.get_remaining() < 0):
                return best
            if name in refused:
                continue
            result = candidate()
            if measure_complexity(result) >= bar:
                continue
            checks += 1
            try:
                check_counterexample(statement, result)
            except Rejected:
                refused.add(name)
                continue
            best, improved = result, True
            break
    return best


def _generate_candidates(statement: Statement, old: Instance) -> Iterator[tuple[object, Callable[[], Instance]]]:
    """Changes, each with a name under which a refusal is remembered."""
    yield ("formulas", old.dimension), partial(interpolate_tables, statement, old)
    for j in range(old.dimension if old.dimension > 1 else 0):
        yield ("coordinate", j, old.dimension), partial(_remove_coordinate, old, j)
    for i in range(old.components if old.components > 1 else 0):
        yield ("component", i, old.components), partial(_remove_component, old, i)
    for name, value in old.indices.items():
        for lower in (*range(min(value, 8)), *(value - (value >> shift) for shift in range(1, value.bit_length()))):
            yield (name, lower), partial(replace, old, indices={**old.indices, name: lower})
    for name, components in old.members.items():
        for i, member in enumerate(components):
            for simpler in _simplify_member(member):
                members = {**old.members, name: (*components[:i], simpler, *components[i + 1 :])}
                yield (name, i, simpler), partial(replace, old, members=members)
    yield "choices", partial(replace, old, choices={})
    for part in ("terms", "iterates"):
        listed = getattr(old, part)
        for index in sorted(listed, reverse=True):
            yield (part, index), partial(replace, old, **{part: {k: v for k, v in listed.items() if k != index}})
    numbers = _list_numbers(old)
    for index, number in sorted(enumerate(numbers), key=lambda entry: -_measure_number(entry[1]))[:60]:
        rounded = [Fraction(f"{float(number):.{digits}g}") for digits in (1, 2, 3, 6) if _measure_number(number) < 1000]
        for new in dict.fromkeys([*_PLAIN, *rounded]):
            if _measure_number(new) < _measure_number(number):
                # Together first: a curvature often has to move with the parameter that bounds it.
                if numbers.count(number) + numbers.count(-number) > 1:
                    yield (
                        (number, new),
                        partial(_replace_numbers, old, [{-number: -new, number: new}.get(n, n) for n in numbers]),
                    )
                yield (
                    (index, number, new),
                    partial(_replace_numbers, old, [*numbers[:index], new, *numbers[index + 1 :]]),
                )


def _replace_numbers(old: Instance, numbers: list[Fraction]) -> Instance:
    supply = iter(numbers)
    result: Instance = _map_numbers(old, lambda _: next(supply))
    return result


def _simplify_member(member: Member) -> Iterator[Member]:
    if isinstance(member, Table):
        return
    if member.matrix:
        yield replace(member, matrix=())
    for j, curve in enumerate(member.curves):
        options: list[Curve] = [remove_redundant_knots(curve), replace(curve, lower=None), replace(curve, upper=None)]
        options += [replace(curve, pieces=(piece,), knots=()) for piece in curve.pieces]
        if curve.knots:
            options.append(replace(curve, pieces=curve.pieces[1:], knots=curve.knots[1:]))
            options.append(replace(curve, pieces=curve.pieces[:-1], knots=curve.knots[:-1]))
        yield from (replace(member, curves=(*member.curves[:j], option, *member.curves[j + 1 :])) for option in options)


def _remove_coordinate(old: Instance, j: int) -> Instance:
    def cut(row: Any) -> Any:
        return row if isinstance(row, str) else (*row[:j], *row[j + 1 :])

    def member(entry: Member) -> Member:
        if isinstance(entry, Table):
            return Table(tuple(Sample(cut(s.x), cut(s.g), s.value, s.label) for s in entry.samples))
        return Explicit(cut(entry.curves), tuple(map(cut, cut(entry.matrix))), entry.constant)

    vectors: Any = {
        n: {key: cut(row) for key, row in getattr(old, n).items()} for n in ("points", "iterates", "choices")
    }
    members = {name: tuple(map(member, components)) for name, components in old.members.items()}
    return replace(old, dimension=old.dimension - 1, members=members, **vectors)


def _remove_component(old: Instance, i: int) -> Instance:
    members = {
        name: components if len(components) == 1 else (*components[:i], *components[i + 1 :])
        for name, components in old.members.items()
    }
    return replace(
        old,
        components=old.components - 1,
        members=members,
        draws={index: outcome - (outcome > i) for index, outcome in old.draws.items()},
        which={name: component - (component > i) for name, component in old.which.items()},
    )
