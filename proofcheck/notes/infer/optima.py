"""Decides which problem a minimizer or an optimal value belongs to."""

import re
from dataclasses import replace

from proofcheck.notes.infer.declaration import Declaration, make_declaration
from proofcheck.notes.infer.formula_reader import declare_minimizer, make_use
from proofcheck.notes.infer.selection import OPTIMUM_ROLES, Selection
from proofcheck.notes.infer.symbols import Use


def resolve_optimum(selection: Selection, key: str) -> None:
    """Choose the declaration of a starred name, or of one that the text calls a minimizer or an optimal value."""
    use, table = selection.uses[key][0], selection.table
    stated = next(reversed(selection.find_declarations(key, *OPTIMUM_ROLES)), None)
    is_value = stated.role != "minimizer" if stated else use.base in table.functions or not table.is_vector(key)
    is_stationary = any(one.aspect == "stationary" for one in selection.find_mentions(key))
    if is_value:
        _resolve_value(selection, use, stated)
    elif stated and (stated.is_comment or len(stated.uses) > 2):
        selection.choose_declaration(stated)
    elif stated or (selection.background.has_problem and not is_stationary):
        function = stated.uses[1] if stated and stated.statement else _find_objective(selection)
        classes = selection.find_declarations(function.key, "class") if function else []
        if function and not any(re.search(r"monotone|coercive|expansive", one.aspect) for one in classes):
            minimizer = declare_minimizer(use, function, _find_domain(selection, function))
            selection.choose_declaration(replace(minimizer, location=stated.location if stated else None))


def _find_objective(selection: Selection) -> Use | None:
    """Return the stated objective if the claim depends on it, or else the outermost function that it depends on."""
    functions = {
        key: uses[0] for key, uses in selection.uses.items() if selection.is_function(key) and not uses[0].index
    }
    stated = next((one.uses[0] for one in selection.in_force if one.role == "objective"), None)
    if stated and stated.key in functions:
        return stated
    composites = [one for one in selection.in_force if one.defines_function or one.role == "mean"]
    for composite in reversed(composites):
        has_parts = composite.is_sum and all(use.key in functions for use in composite.uses[1:])
        is_mean = composite.role == "mean" and not composite.keys.isdisjoint(selection.uses)
        if has_parts or is_mean or (composite.is_sum and composite.subject in functions):
            return composite.uses[0]
    candidates = [use for key, use in functions.items() if all(one.subject != key for one in composites)]
    if not functions:
        classified = {one.subject: one.uses[0] for one in selection.in_force if one.role == "class"}
        candidates = [stated] if stated else [use for use in classified.values() if use.is_applied]
    return replace(candidates[0], is_applied=True) if len(candidates) == 1 else None


def _find_domain(selection: Selection, function: Use) -> Use | None:
    """Return the set that the method keeps its iterates in."""
    definitions = [one for one in selection.chosen if one.role == "definition"]
    rules = [one for one in selection.in_force if one.role == "definition" and one not in selection.remote]
    if not any(one.is_recurrence for one in definitions) and any(function.key in one.keys for one in rules):
        definitions += [one for one in rules if one.is_recurrence]
    sets = {use.key: use for one in definitions for use in one.uses if use.is_set and not use.index}
    return next(iter(sets.values())) if len(sets) == 1 else None


def _find_minimizer(selection: Selection) -> Use | None:
    used = (
        uses[0] for key, uses in selection.uses.items() if selection.is_optimum(key) and selection.table.is_vector(key)
    )
    return next(used, None) or next((one.uses[0] for one in selection.in_force if one.role == "minimizer"), None)


def _resolve_value(selection: Selection, use: Use, stated: Declaration | None) -> None:
    table, location = selection.table, use.formula.location
    if stated and len(stated.uses) > 1:
        function: Use | None = stated.uses[1]
    elif use.base in table.functions:
        function = make_use(table, location, use.name.base)
    else:
        function = _find_objective(selection) if stated else None
    if function is None or not (stated or selection.background.has_problem):
        return
    function, minimizer = replace(function, is_applied=True), _find_minimizer(selection)
    name, value = function.format_name(), use.format_name()
    is_attained = any(
        one.aspect in ("strongly convex", "PL") for one in selection.find_declarations(function.key, "class")
    )
    if stated and stated.role == "lower_bound" and not minimizer and not is_attained:
        bound = make_declaration("constraint", use, rf"assume for all x: {name}(x) \ge {value}", function)
        selection.choose_declaration(replace(bound, location=stated.location), is_borrowed=stated.aspect == "infimum")
        return
    if minimizer is None and (minimizer := make_use(table, location, "x^*")):
        selection.put_in_force(replace(declare_minimizer(minimizer, function, None), location=None))
    if minimizer:
        definition = make_declaration(
            "definition", use, f"define {value} = {name}({minimizer.format_name()})", function, minimizer
        )
        selection.choose_declaration(replace(definition, location=stated.location if stated else None))
