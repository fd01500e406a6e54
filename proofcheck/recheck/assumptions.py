"""Puts the hypotheses and premises of a case into its region, its vector equations and its record of subgradients."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from proofcheck.recheck.atoms import Dependency
from proofcheck.recheck.conditions import generate_bounds, list_properties
from proofcheck.recheck.errors import CheckFailed, CheckUnsupported
from proofcheck.recheck.normal_form import Normalizer
from proofcheck.recheck.relations import evaluate_gap, list_consequences
from proofcheck.recheck.scopes import Bindings, OutcomeNeeded, Scope, Usage
from proofcheck.recheck.statement import DECLARATIONS
from proofcheck.recheck.trees import COMPARISONS, COUNTER, Affine, Tree

type BoundRelation = tuple[Tree, Bindings]


def is_stated_at(normalizer: Normalizer, quantified: Tree, bindings: Bindings, index: Affine) -> bool:
    """Return whether the hypothesis "for all steps" `quantified` certainly covers the step `index`."""
    algebra, (variable, body) = normalizer.algebra, quantified.args
    inner = {**bindings, variable: Affine.from_name(f"{COUNTER}step")}
    conditions = normalizer.statement.generate_conditions(body, inner, {f"{COUNTER}step"})
    values = [(index, ">="), *((each.substitute(f"{COUNTER}step", index), relation) for each, relation in conditions)]
    is_nonnegative = algebra.is_nonnegative
    return all(
        is_nonnegative(value) if relation == ">=" else is_nonnegative(value - 1) or is_nonnegative(value * -1 - 1)
        for value, relation in values
    )


def assume_all(normalizer: Normalizer, premises: Sequence[BoundRelation], usage: Usage) -> None:
    """Assume `premises`, and the hypotheses at the steps and components that `usage` lists."""
    statement, algebra = normalizer.statement, normalizer.algebra
    hypotheses = [each for each in statement.hypotheses if each.op not in (*DECLARATIONS, "side_condition")]
    for hypothesis in hypotheses:
        _define_parameter(normalizer, hypothesis)

    def list_instances(for_all_points: bool) -> list[BoundRelation]:
        trees = [tree for tree in hypotheses if binds_point(tree) == for_all_points]
        return [each for tree in trees for each in _instantiate(normalizer, tree, normalizer.base, usage)]

    def get_priority(instance: BoundRelation) -> int:
        """Relations between parameters decide what is defined, and equations decide which points are equal."""
        tree = instance[0]
        if tree.op not in COMPARISONS:
            return 2
        return 1 if tree.args[0].sort == "V" else 0 if all(map(statement.is_constant, tree.args)) else 3

    with algebra.assume_defined():
        _assume_class_bounds(normalizer)
    for for_all_points in (False, True):
        for instance in sorted(
            [*list_instances(for_all_points), *(() if for_all_points else premises)], key=get_priority
        ):
            rewrite_count = len(algebra.rewrites)
            context = nullcontext() if instance in premises else normalizer.presuppose_terms()
            # A hypothesis that is not used only weakens the proof.
            with suppress(CheckUnsupported), algebra.assume_defined(), context:
                _assume(normalizer, *instance, usage)
            if len(algebra.rewrites) > rewrite_count:
                normalizer.cache.clear()


def binds_point(tree: Tree) -> bool:
    return tree.op == "forall" and (tree.args[0].op == "point" or binds_point(tree.args[1]))


def _define_parameter(normalizer: Normalizer, hypothesis: Tree) -> None:
    """Use an equation such as `L = 1` as a definition, so that equal points get equal normal forms."""
    statement, definitions = normalizer.statement, normalizer.definitions
    for name, value in (hypothesis.args, hypothesis.args[::-1]) if hypothesis.op == "eq" else ():
        if name.op == "param" and name not in definitions and statement.is_constant(value):
            used, size = statement.list_reachable(value), 0
            while size < len(used):
                bodies = [body for tree in used if isinstance(body := definitions.get(tree), Tree)]
                used, size = statement.list_reachable(value, *bodies), len(used)
            if name not in used:
                definitions[name] = value
                return


def _assume_class_bounds(normalizer: Normalizer) -> None:
    statement, algebra = normalizer.statement, normalizer.algebra
    for subject in (hypothesis.args[0] for hypothesis in statement.hypotheses if hypothesis.op == "is"):
        is_component = subject.op == "component"
        properties = list_properties(statement, subject.args[0] if is_component else subject, is_component)
        for value, relation in generate_bounds(properties, normalizer.evaluate_constant):
            algebra.constrain(value, relation)
    for probability in map(normalizer.evaluate_constant, statement.probabilities.values()):
        algebra.constrain(probability, ">=")
        algebra.constrain(1 - probability, ">=")


def _instantiate(normalizer: Normalizer, tree: Tree, bindings: Bindings, usage: Usage) -> Iterator[BoundRelation]:
    """Yield instances without a quantifier."""
    if tree.op != "forall":
        yield tree, bindings
        return
    variable, body = tree.args
    values: list[Any] = list(usage.components) if variable.op == "which" else []
    for point, indices, scope in usage.points if variable.op == "point" else ():
        with suppress(CheckFailed, CheckUnsupported, OutcomeNeeded):
            vector = normalizer.evaluate(point, {**normalizer.base, **dict(indices)}, scope)
            values += [] if vector in values else [vector]
    if variable.op == "index":
        counter = Affine.from_name(COUNTER)
        mentions = normalizer.statement.list_mentions(body, {**bindings, variable: counter})
        offsets = {at.constant for _, at in mentions if at.multiples == counter.multiples}
        steps = {index - offset: None for _, index in usage.items for offset in sorted(offsets)} or {Affine(1): None}
        values += [step for step in steps if is_stated_at(normalizer, tree, bindings, step)]
    for value in values:
        yield from _instantiate(normalizer, body, {**bindings, variable: value}, usage)


def _assume(normalizer: Normalizer, tree: Tree, bindings: Bindings, usage: Usage) -> None:
    # A mean inside the relation must not capture the component of an enclosing mean, at which it is instantiated.
    depths = [
        value.name + 1 for value in bindings.values() if isinstance(value, Dependency) and type(value.name) is int
    ]
    oracles, scope, args = normalizer.oracles, Scope(depth=max(depths, default=0)), tree.args
    if tree.op in COMPARISONS and args[0].sort == "V":
        normalizer.algebra.equate_to_zero(evaluate_gap(normalizer, args[0], args[1], bindings, scope))
    elif tree.op in COMPARISONS:
        for form, relation in list_consequences(normalizer, tree, bindings, scope):
            if not any(dependency.kind == "bound" for dependency in normalizer.algebra.get_dependencies(form)):
                normalizer.nonlinear.assume(form, relation)
                for each in usage.scopes:
                    mean = normalizer.averaging.condition_on(form, None if each.is_total else each.floor)
                    normalizer.nonlinear.assume(mean, relation)
    elif tree.op in ("inside", "minimizes", "belongs"):
        function = normalizer.functions.build_fixed(args[1], bindings, scope)
        point = normalizer.evaluate(args[2 if tree.op == "belongs" else 0], bindings, scope)
        if tree.op != "inside":
            oracles.add_slope(
                function, point, normalizer.evaluate(args[0], bindings, scope) if tree.op == "belongs" else {}
            )
        elif function.tree.op == "set":
            oracles.get_query(function, point)
