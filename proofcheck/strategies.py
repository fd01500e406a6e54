"""Hypothesis strategies that give instances of any setting, for testing an optimiser's code against a proved bound.

    @given(instances(rate))
    def test_my_method(case):
        f, L = case.function(objective), case.value(smoothness)
        last = my_method(f.grad, case.value(x[0]), step=1 / L, steps=case.indices["k"])
        assert f(last) - f(case.value(x_star)) <= case.right + 1e-9

Every instance is one that the kernel accepts as meeting all hypotheses.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st
from numpy.typing import ArrayLike, NDArray

from proofcheck.api.lemma import Lemma
from proofcheck.api.terms import Term
from proofcheck.budget import raise_recursion_limit
from proofcheck.errors import InputError, Rejected
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.counterexample import Evaluation, Instance
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.syntax.build import ZERO, make_leaf, make_node, num
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.refute import describe_instance, find_witness
from proofcheck.refute.adversary import draw_example
from proofcheck.refute.batch import Layout
from proofcheck.refute.function_builder import PIECES
from proofcheck.refute.hard_instances import find_hard_instances
from proofcheck.refute.layouts import list_layouts
from proofcheck.refute.plan import SamplingPlan, get_plan
from proofcheck.refute.tables import get_midpoint

type Floats = NDArray[np.float64]
_MAX_RANDOM_METHOD_STEPS = 3
_MAX_RANDOM_INSTANCE_STEPS = 10


def _convert_to_floats(value: Any, kind: Kind) -> Any:
    return (
        np.array([float(get_midpoint(t)) for t in value.entries()])
        if kind is Kind.VECTOR
        else float(get_midpoint(value))
    )


@dataclass(frozen=True)
class Oracle:
    """A function, operator or set on numpy vectors. Answers are computed exactly and then rounded."""

    case: Case
    node: Node

    def _query_oracle(self, op: str, x: ArrayLike, *before: Node) -> Any:
        point, instance = np.atleast_1d(np.asarray(x, dtype=float)), self.case.instance
        if point.shape != (instance.dimension,) or not np.isfinite(point).all():
            raise InputError(f"expected a vector of {instance.dimension} finite number(s), got {x!r}")
        query = make_node(op, self.node, *before, make_leaf("point", "#at"), name="#" if op == "subgrad" else None)
        points = {**instance.points, "#at": tuple(map(Fraction, point.tolist()))}
        return replace(self.case, instance=replace(instance, points=points)).value(Term(query))

    def __call__(self, x: ArrayLike) -> Any:
        """The value of a function or an operator."""
        is_operator = any(node.op == "operator" for node in self.case.statement.setting.list_reachable(self.node))
        return self.grad(x) if is_operator else self._query_oracle("value", x)

    def grad(self, x: ArrayLike) -> Floats:
        """The gradient or, at a kink, the subgradient of least norm."""
        return np.asarray(self._query_oracle("subgrad", x))

    def prox(self, step: float, x: ArrayLike) -> Floats:
        """The proximal map, resolvent or projection."""
        if not 0 < step < np.inf:
            raise InputError(f"the step of a proximal map must be positive and finite, got {step!r}")
        return np.asarray(self._query_oracle("prox", x, num(Fraction(float(step)))))

    def __getitem__(self, component: int) -> Oracle:
        """One component of a mean, counted from 0."""
        instance = self.case.instance
        if not 0 <= component < instance.components:
            raise IndexError(f"there are {instance.components} component(s), counted from 0")
        case = replace(self.case, instance=replace(instance, which={**instance.which, "#i": component}))
        return Oracle(case, make_node("component", self.node, make_leaf("which", "#i")))


@dataclass(frozen=True, repr=False)
class Case:
    statement: Statement
    instance: Instance

    def __repr__(self) -> str:
        return f"Case({'; '.join(line.text for line in describe_instance(self.statement, self.instance))})"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(repr(self))

    @property
    def dimension(self) -> int:
        return self.instance.dimension

    @property
    def components(self) -> int:
        return self.instance.components

    @property
    def indices(self) -> Mapping[str, int]:
        return self.instance.indices

    @raise_recursion_limit()
    def value(self, term: Term) -> Any:
        """Any scalar or vector of the setting, such as a parameter, the minimizer or an iterate."""
        if not isinstance(term, Term) or term.node.kind not in (Kind.SCALAR, Kind.VECTOR):
            raise InputError("value(...) takes a scalar or a vector of the setting; for a function use function(...)")
        run = ExactInterpreter(self.statement.setting, self.instance)
        try:
            return _convert_to_floats(run.evaluate_node(term.node, run.env), term.node.kind)
        except Rejected as error:
            raise InputError(f"this has no value on the instance: {error}") from None

    def function(self, function: Term) -> Oracle:
        """The oracles of a function, operator or set of the setting, or of a sum of them."""
        if not isinstance(function, Term) or function.node.kind is not Kind.FUNCTION:
            raise InputError("function(...) takes a function, an operator or a set of the setting")
        return Oracle(self, function.node)

    @cached_property
    def evaluation(self) -> Evaluation:
        """The claim in exact numbers."""
        return evaluate(self.statement, self.instance)

    @property
    def left(self) -> Any:
        return self.value(Term(self.statement.claim.args[0]))

    @property
    def right(self) -> Any:
        return self.value(Term(self.statement.claim.args[1]))


def instances(
    of: Lemma | Statement | Setting,
    *,
    dimensions: Sequence[int] = (1, 2, 3),
    components: Sequence[int] = (1, 2, 3),
    max_steps: int = 40,
) -> st.SearchStrategy[Case]:
    """Instances of a lemma's setting: quadratics, Huber-like and kinked functions, rotations and boxes.

    Most are searched for when this is called: runs of up to `max_steps` steps on which the bound is nearly attained, or
    on which the method with one wrong coefficient violates it. The others are random, with at most 10 steps. With
    expectations a run has at most 3 steps, since the kernel enumerates the draws. Numbers stay within a few orders of
    magnitude of 1, so that a floating-point tolerance is meaningful.
    """
    statement = Statement(of, make_node("le", ZERO, ZERO)) if isinstance(of, Setting) else getattr(of, "statement", of)
    if not isinstance(statement, Statement):
        raise InputError(f"instances(...) takes a lemma, a statement or a setting, got {type(of).__name__}")
    if min([*dimensions, *components], default=0) < 1 or not dimensions or not components or max_steps < 0:
        raise InputError("dimensions and components must list positive integers, and max_steps must not be negative")
    plan = get_plan(statement)
    every = list_layouts(plan)
    if not every or find_witness(statement) is None:
        raise InputError("no instance meets these hypotheses; check that they do not contradict each other")
    max_steps = min(max_steps, _MAX_RANDOM_METHOD_STEPS) if plan.is_random else max_steps
    first, limit = every[0].indices, min(max_steps, _MAX_RANDOM_INSTANCE_STEPS)
    allowed = [
        candidate
        for candidate in every
        if candidate.family in PIECES and all(candidate.indices[n] - first[n] <= limit for n in first)
    ]

    def build_case(layout: Layout, dimension: int, count: int, seed: int) -> Case:
        sized = replace(layout, dimension=dimension, components=count if plan.means else 1)
        result = draw_example(statement, seed, sized)
        return reject() if result is None else Case(statement, result)

    sizes = st.sampled_from(sorted(dimensions)), st.sampled_from(sorted(components))
    random_cases = st.builds(build_case, st.sampled_from(allowed), *sizes, st.integers(0, 2**32))
    horizons = [] if isinstance(of, Setting) else _list_horizons(plan, allowed, dimensions, components, max_steps)
    hard_cases = [Case(statement, instance) for instance in find_hard_instances(statement, horizons)]
    if not hard_cases:
        return random_cases
    return st.integers(0, 7).flatmap(lambda choice: st.sampled_from(hard_cases) if choice else random_cases)


def _list_horizons(
    plan: SamplingPlan, allowed: Sequence[Layout], dimensions: Sequence[int], components: Sequence[int], max_steps: int
) -> list[list[Layout]]:
    """Return the smallest layouts that can show a worst case, for a few run lengths up to `max_steps`."""
    domain, first = plan.statement.domain, allowed[0]
    needs_rotation = any(node.op == "operator" for node in plan.declared)
    dimension = min(dimensions, key=lambda size: (needs_rotation and size < 2, size))
    component_count = min(components, key=lambda count: (count < 2, count)) if plan.means else 1
    families = sorted({layout.family for layout in allowed if PIECES[layout.family] <= 2})
    horizons = {}
    for step_count in (max_steps // 16, max_steps // 4, max_steps):
        indices = {name: value + step_count for name, value in first.indices.items()}
        if domain.contains({variable: indices[variable.name] for variable in domain.variables}):
            layout = replace(first, dimension=dimension, components=component_count, indices=indices)
            horizons[tuple(indices.values())] = [replace(layout, family=family) for family in families]
    return list(horizons.values())
