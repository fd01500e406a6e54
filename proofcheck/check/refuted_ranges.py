"""Searches for instances that refute a claim on a whole range of one parameter. The kernel checks each range."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain

from proofcheck import refute
from proofcheck.api.lemma import Find
from proofcheck.budget import Deadline
from proofcheck.check.parameter_points import ParameterPoint
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.invariant_search import make_refuted_range
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.kernel.verdict import RefutedRange

_OUTWARD_FACTORS = (Fraction(1), Fraction(3, 2), Fraction(8))


def refute_better_values(
    statement: Statement, find: Find, bound: Fraction, instance: Instance, deadline: Deadline, seed: int
) -> RefutedRange | None:
    """Refute `statement` at `bound`, where `instance` is a counterexample, and at every better value."""
    is_least = find.direction == "least"
    values = [bound / factor if is_least == (bound > 0) else bound * factor for factor in _OUTWARD_FACTORS]
    instances = chain(
        [ParameterPoint({find.parameter: bound}).extend_instance(instance)],
        _search_instances(statement, find.parameter, values, deadline, seed),
    )
    lower, upper = (None, bound) if is_least else (bound, None)
    return _cover_range(statement, find.parameter, instances, lower, upper)


def refute_all_values(
    statement: Statement, parameter: Node, values: Sequence[Fraction], deadline: Deadline, seed: int
) -> RefutedRange | None:
    """Refute `statement` at every allowed value of `parameter`, with counterexamples found at `values`."""
    instances = _search_instances(statement, parameter, values, deadline, seed, tries_constant_gap=True)
    return _cover_range(statement, parameter, instances, None, None)


def _search_instances(
    statement: Statement,
    parameter: Node,
    values: Iterable[Fraction],
    deadline: Deadline,
    seed: int,
    tries_constant_gap: bool = False,
) -> Iterator[Instance]:
    """Yield counterexamples at `values`; with `tries_constant_gap`, also ones that do not depend on `parameter`."""
    for value in values:
        point = ParameterPoint({parameter: value})
        with suppress(InputError, Unsupported):
            fixed = point.substitute_into(statement)
            if instance := refute.search_counterexample(
                fixed, seed, deadline, "quick", with_witness=False
            ).counterexample:
                yield point.extend_instance(instance)
                if tries_constant_gap:
                    gaps = (
                        build.substitute(build.make_gap(statement.claim), {parameter: build.num(n)}) for n in (1, 2)
                    )
                    fixed = replace(fixed, setting=fixed.setting.add_hypotheses(build.make_node("eq", *gaps)))
                    if instance := refute.search_counterexample(
                        fixed, seed, deadline, "quick", with_witness=False
                    ).counterexample:
                        yield point.extend_instance(instance)
                    tries_constant_gap = False


def _cover_range(
    statement: Statement, parameter: Node, instances: Iterable[Instance], lower: Fraction | None, upper: Fraction | None
) -> RefutedRange | None:
    """Try each new instance alone, then with the earlier ones, and then scaled if the range is unbounded."""
    earlier: list[Instance] = []
    for instance in instances:
        attempts = [([instance], False), *([([*earlier, instance], False)] if earlier else [])]
        attempts += [([instance], True)] if lower is None and upper is None else []
        for group, is_scaled in attempts:
            with suppress(Rejected):
                return make_refuted_range(statement, parameter, group, lower, upper, is_scaled)
        # One instance that the kernel cannot evaluate at other values would spoil every group.
        value = instance.parameters[parameter.name]
        with suppress(Rejected):
            if isinstance(value, Fraction):
                make_refuted_range(statement, parameter, [instance], value, value)
                earlier.append(instance)
    return None
