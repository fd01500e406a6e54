"""The catalogue of classes, and what it says about one function, operator or set of a setting."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from proofcheck.errors import InputError
from proofcheck.kernel.catalogue import functions, linear, operators, sets
from proofcheck.kernel.catalogue.formula import Formula
from proofcheck.kernel.catalogue.theorem import Condition, Property, Theorem
from proofcheck.kernel.syntax.build import ONE, make_leaf, make_node, strip_names
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.setting import Setting

_PARTS = (functions, sets, operators, linear)
PROPERTIES: Mapping[str, Property] = {entry.name: entry for part in _PARTS for entry in part.PROPERTIES}
THEOREMS: tuple[Theorem, ...] = tuple(theorem for part in _PARTS for theorem in part.THEOREMS)

HeldProperty = tuple[str, tuple[Node, ...]]  # a property's name and its constants


@dataclass(frozen=True)
class Profile:
    """All that is known of one function, operator or set."""

    properties: tuple[HeldProperty, ...]
    conditions: tuple[Condition, ...]  # the strongest ones; an SDP needs no others
    corollaries: tuple[Condition, ...]  # these follow from `conditions`, except on the boundary of the class
    bounds: tuple[Node, ...]
    exact: bool  # samples that satisfy `conditions` always come from something with all of `held`
    citations: tuple[str, ...]
    at_minimizer: tuple[Condition, ...]  # these hold only where SECOND is a global minimizer
    exact_with_minimizer: bool  # see `Theorem` for these two
    exact_with_adjoint: bool

    def has_property(self, name: str) -> bool:
        return any(name == other for other, _ in self.properties)


def list_properties_of(setting: Setting, function: Node) -> tuple[HeldProperty, ...]:
    """Return the declared properties of `function`, those that they imply, and those inherited from its components."""
    function = strip_names(function)
    if function.op == "adjoint":
        # Each property of a matrix in the catalogue is also one of its transpose.
        forward = list_properties_of(setting, function.args[0])
        return forward if ("linear", ()) in forward else ()
    facts = [fact for fact in setting.list_class_hypotheses(function) if fact.op == "is"]
    if function.op in ("function", "operator"):
        components = setting.list_class_hypotheses(make_node("component", function, make_leaf("which", "i")))
        facts += [fact for fact in components if fact.op == "is" and _get_property(fact).is_closed_under_means]
    properties: list[HeldProperty] = [("convex set", ())] if function.op == "set" else []
    for fact in facts:
        properties += [(fact.name, fact.args[1:]), *((name, ()) for name in _get_property(fact).implies)]
    return tuple(sorted(set(properties), key=lambda entry: (entry[0], [constant.digest for constant in entry[1]])))


def _get_property(fact: Node) -> Property:
    result = PROPERTIES.get(fact.name)
    if result is None or len(result.constants) != len(fact.args) - 1:
        raise InputError(f"the catalogue has no property '{fact.name}' with {len(fact.args) - 1} constant(s)")
    return result


def _add_implied_properties(properties: tuple[HeldProperty, ...]) -> set[HeldProperty]:
    return {*properties, *((implied, ()) for name, _ in properties for implied in PROPERTIES[name].implies)}


def get_profile(setting: Setting, function: Node) -> Profile:
    custom_classes = tuple(fact for fact in setting.list_class_hypotheses(function) if fact.op == "obeys")
    return _compute_profile(list_properties_of(setting, function), custom_classes)


@lru_cache(maxsize=256)
def _compute_profile(properties: tuple[HeldProperty, ...], custom_classes: tuple[Node, ...]) -> Profile:
    applied = [
        (theorem, choice)
        for theorem in THEOREMS
        for choice in product(*([entry for entry in properties if entry[0] == name] for name in theorem.properties))
    ]
    covering = [_add_implied_properties(choice) for theorem, choice in applied if theorem.exact]
    conditions: list[Condition] = []
    corollaries: list[Condition] = []
    at_minimizer: list[Condition] = []
    bounds: list[Node] = []
    citations: list[str] = []
    for theorem, choice in applied:
        constants = [Formula(constant) for _, values in choice for constant in values]
        superseded = any(_add_implied_properties(choice) < other for other in covering)
        (corollaries if superseded else conditions).extend(theorem.conditions(*constants))
        corollaries.extend(theorem.corollaries(*constants))
        bounds.extend(theorem.bounds(*constants))
        citations.extend([] if superseded else [theorem.citation])
        # Only for a convex function do exact conditions also make a stationary point a global minimizer.
        at_minimizer.extend(() if superseded and ("convex", ()) in properties else theorem.at_minimizer(*constants))
    for fact in custom_classes:
        conditions.extend(Condition(f"{fact.name} {n}", relation) for n, relation in enumerate(fact.args[2:], 1))
    complete_theorems = [
        theorem
        for theorem, choice in applied
        if not custom_classes and _add_implied_properties(choice) == set(properties)
    ]
    is_custom_only = len(custom_classes) == 1 and set(properties) <= {("convex set", ())}  # which every set is
    return Profile(
        properties,
        tuple(dict.fromkeys(conditions)),
        tuple(corollary for corollary in dict.fromkeys(corollaries) if corollary not in conditions),
        tuple(dict.fromkeys(bounds)),
        (is_custom_only and custom_classes[0].args[1] == ONE) or any(theorem.exact for theorem in complete_theorems),
        tuple(dict.fromkeys(citations)),
        tuple(dict.fromkeys(at_minimizer)),
        any(theorem.exact_with_minimizer for theorem in complete_theorems),
        any(theorem.exact_with_adjoint for theorem in complete_theorems),
    )
