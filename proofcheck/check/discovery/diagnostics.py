"""Says what was tried on a rate that stays undecided, and how close it is to failing."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice

from proofcheck import pep
from proofcheck.budget import Deadline
from proofcheck.check.parameter_points import ParameterPoint, generate_parameter_points
from proofcheck.check.statement_mutations import insert_unknown_factor
from proofcheck.errors import InputError, OutOfTime, Unsupported
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import format_text
from proofcheck.prove import Attempt, pattern_matching

_LAST_STEP = 10
_LAST_STOCHASTIC_STEP = 3
_NOISE = 1e-5


def describe_undecided(statement: Statement, attempt: Attempt | None, deadline: Deadline, seed: int) -> tuple[str, ...]:
    """Return remarks on the potentials tried, the worst cases of the first steps, and any unproved step."""
    remarks: list[str] = []
    setting, evidence = statement.setting, attempt and attempt.evidence
    if evidence and evidence.templates:
        templates = list(dict.fromkeys(evidence.templates))
        remarks.append(f"no Lyapunov function was certified in {'; nor in '.join(templates)}")
    is_violated = False
    for variable in [v for v in statement.domain.variables if pattern_matching.is_rate(setting, statement.claim, v)][
        :1
    ]:
        parameters, ratios = ParameterPoint({}), dict[int, float]()
        with suppress(OutOfTime, Unsupported, InputError):
            for parameters, step, ratio in _generate_ratios(statement, variable, deadline, seed):  # noqa: B007
                ratios[step] = ratio
        if ratios:
            is_violated = max(ratios.values()) > 1 + _NOISE
            remarks.append(_describe_ratios(variable, ratios, parameters))
    if evidence and evidence.unproved_relations and not is_violated:
        relation = evidence.unproved_relations[0]
        subject = "the claim itself" if relation == statement.claim else f"the step {format_text(relation)}"
        remarks.append(
            f"no certificate was found for {subject}; it was only tested at sample parameters, and may be false"
        )
    return tuple(remarks)


def _generate_ratios(
    statement: Statement, variable: Node, deadline: Deadline, seed: int
) -> Iterator[tuple[ParameterPoint, int, float]]:
    """Yield the parameter values, each step, and the worst ratio there of the claim's smaller side to its bound."""
    is_stochastic = pattern_matching.is_stochastic(statement.setting, statement.claim)
    least = statement.domain.get_lower_bound(variable)
    steps = range(max(1, least), max(1, least) + (_LAST_STOCHASTIC_STEP if is_stochastic else _LAST_STEP))
    for _, general, find in islice(insert_unknown_factor(statement), 1):
        for sample in generate_parameter_points(statement, seed, (steps[0] - least,), 1):
            parameters = ParameterPoint({key: value for key, value in sample.values.items() if key != variable})
            for step in steps:
                factor = pep.estimate(
                    ParameterPoint({**parameters.values, variable: Fraction(step)}).substitute_into(general),
                    find,
                    deadline,
                )
                if factor is not None and factor > 0:
                    yield parameters, step, factor if find.direction == "least" else 1 / factor


def _describe_ratios(variable: Node, ratios: dict[int, float], parameters: ParameterPoint) -> str:
    name, (*earlier, last) = format_text(variable), ratios.values()
    where = f" with {parameters}" if parameters.values else ""
    listed = ", ".join(f"{ratio:.4g}" for ratio in ratios.values())
    steps = (
        ", ".join(map(str, ratios))
        if len(ratios) < 4 or len(ratios) <= max(ratios) - min(ratios)
        else f"{min(ratios)}…{max(ratios)}"
    )
    description = f"the SDP's worst ratio to the bound at {name} = {steps}{where} is {listed}"
    if violated := [step for step, ratio in ratios.items() if ratio > 1 + _NOISE]:
        return f"{description}: it exceeds 1 at {name} = {violated[0]}, so the claim is probably false"
    if earlier and last > earlier[-1] * (1 + _NOISE):
        return f"{description}: it is still rising, so the claim may fail at a later step"
    return f"{description}; later steps and other parameter values may still fail"
