"""Numeric values for everything that a statement leaves symbolic, at which an SDP can be solved."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import islice

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import to_fraction
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering.problem import LoweredProblem, lower_claim
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.prove.search.sampling import generate_samples


@dataclass(frozen=True)
class ParameterPoint:
    values: Mapping[Node, Fraction]  # of indices, parameters, and free items of scalar sequences

    def substitute_into(self, statement: Statement) -> Statement:
        """Return `statement` with these values substituted."""
        fixed = statement.substitute_values(
            {key: build.num(value) for key, value in self._select_values("index", "param")}
        )
        starts = [build.make_node("start", key, value) for key, value in self._select_values("term")]
        return replace(fixed, setting=fixed.setting.add_hypotheses(*starts))

    def extend_instance(self, instance: Instance) -> Instance:
        """Convert an instance of the statement at this point into one of the general statement."""
        return replace(
            instance,
            parameters={**instance.parameters, **{key.name: value for key, value in self._select_values("param")}},
            indices={**instance.indices, **{key.name: int(value) for key, value in self._select_values("index")}},
            terms={
                **instance.terms,
                **{(k.name, int(k.args[0].number)): value for k, value in self._select_values("term")},
            },
        )

    def _select_values(self, *ops: str) -> list[tuple[Node, Fraction]]:
        return [(key, value) for key, value in self.values.items() if key.op in ops]

    def __str__(self) -> str:
        return ", ".join(f"{format_text(key)} = {value}" for key, value in self.values.items())


def generate_index_points(statement: Statement, offsets: Sequence[int]) -> Iterator[ParameterPoint]:
    """Yield the free indices at each of `offsets` above their least values, where the claim is made."""
    domain = statement.domain
    for offset in offsets if domain.variables else offsets[:1]:
        values = {variable: domain.get_lower_bound(variable) + offset for variable in domain.variables}
        if domain.contains(values):
            yield ParameterPoint({variable: Fraction(value) for variable, value in values.items()})


def label_point(labels: Sequence[Node], point: Point) -> ParameterPoint:
    free = [(label, value) for label, value in zip(labels, point, strict=False) if label.op in ("param", "term")]
    return ParameterPoint({label: to_fraction(value) for label, value in free if not label.free})


def get_instance_point(instance: Instance) -> ParameterPoint:
    values = {build.make_leaf("index", name): Fraction(value) for name, value in instance.indices.items()}
    values |= {build.make_leaf("param", n): v for n, v in instance.parameters.items() if isinstance(v, Fraction)}
    values |= {build.make_item("term", name, index): value for (name, index), value in instance.terms.items()}
    return ParameterPoint(values)


def lower_at_indices(statement: Statement, indices: ParameterPoint) -> LoweredProblem | None:
    fixed = indices.substitute_into(statement)
    with suppress(Unsupported):
        return lower_claim(fixed.setting, fixed.claim, fixed.domain)
    return None


def generate_parameter_points(
    statement: Statement, seed: int, offsets: Sequence[int], count: int
) -> Iterator[ParameterPoint]:
    """For each offset of the indices, yield `count` points of the region: interior ones, then boundary ones."""
    for indices in generate_index_points(statement, offsets):
        problem = lower_at_indices(statement, indices)
        if problem is None:
            continue
        labels = problem.symbols.parameters
        for sample in islice(generate_samples(problem.region, range(len(labels)), seed, min(count, 3)), count):
            yield ParameterPoint({**indices.values, **label_point(labels, sample.point).values})
