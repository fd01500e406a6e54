"""Completes a selection with what a document leaves unsaid: optima, signs, and names that it uses loosely."""

import re
from dataclasses import replace

from proofcheck.notes.infer.declaration import Declaration, make_convention, make_declaration
from proofcheck.notes.infer.optima import resolve_optimum
from proofcheck.notes.infer.selection import DESCRIBING_ROLES, Selection
from proofcheck.notes.infer.symbols import Use

_STATES_SIGN = re.compile(r"> 0$|^assume 0 <|\\in \(0")
_STATES_WEAK_SIGN = re.compile(r"\\ge 0$|^assume 0 \\le|\\in \[0")


def complete_selection(selection: Selection) -> None:
    """Choose the declarations of each name in the claim, and of each name in those, until none is left."""
    for rule in [one for one in selection.in_force if one.is_recurrence and not one.is_comment]:
        _fit_rule(selection, rule)
    for declaration in selection.in_force:
        if declaration.is_comment and not declaration.uses:
            selection.choose_declaration(declaration)
    optima: list[str] = []
    while selection.unresolved or optima:
        # An optimum is resolved last, when it is known which functions and sets the claim depends on.
        if not selection.unresolved:
            resolve_optimum(selection, optima.pop(0))
        elif selection.is_optimum(key := selection.unresolved.popleft()):
            optima.append(key)
        else:
            _resolve_name(selection, key)
        if not selection.unresolved:
            for used in list(selection.uses):
                selection.choose_needed(used)
            for rule in [one for one in selection.chosen if one.role == "definition" and one.uses[0].index]:
                _resolve_step_size(selection, rule)
    _add_signs(selection)


def _is_step_size_anywhere(selection: Selection, key: str, is_named: bool = False) -> bool:
    declarations = (one for name in (key, f"{key}_#") for half in selection.search_history(name) for one in half)
    return any(one.role == "step_size" and (one.aspect or not is_named) for one in declarations)


def _fit_rule(selection: Selection, rule: Declaration) -> None:
    """Replace an update by the version of it that has the names of the claim."""
    named = [
        use for use in selection.claim_uses if not use.is_applied and _is_step_size_anywhere(selection, use.key, True)
    ]
    steps = {use.base: use for use in named}

    def is_known(use: Use) -> bool:
        mentions = selection.find_mentions(use.key)
        is_described = any(one.role == "class" or (one.subject == use.key and one.role != "doubt") for one in mentions)
        return is_described or use.is_applied or _is_step_size_anywhere(selection, use.key)

    def fits_claim(candidate: Declaration) -> bool:
        has_step = not steps or any(use.base in steps for use in candidate.uses)
        return candidate.is_recurrence and has_step and all(map(is_known, candidate.uses))

    fitted = rule
    if rule in selection.remote and selection.table.is_vector(rule.subject) and not fits_claim(rule):
        fitted = next(filter(fits_claim, selection.search_history(rule.subject)[0]), rule)
    maps = {one.uses[0].base: one.uses[0] for one in selection.in_force if one.defines_function}
    claimed = {use.key for use in selection.claim_uses}
    for use in fitted.uses[1:]:
        if use.base in maps and use.name.scripts and not is_known(replace(use, is_applied=False)):
            # The update applies a defined map, and writes its step size with another letter.
            pattern = rf"{re.escape(use.format_name())}(?:\^\{{[^{{}}]*\}})?"
            fitted = _substitute_name(fitted, pattern, use, maps[use.base], use.name.base)
        elif use.key == f"{use.base}^#" and use.base in steps and use.key not in claimed:
            # A step size a^k would be confused with the powers of the constant step size a.
            constant = steps[use.base]
            fitted = _substitute_name(fitted, re.escape(use.format_name()), use, constant, f"{constant.format_name()} ")
    if fitted is not rule:
        selection.put_in_force(fitted, replaced=rule)
        selection.borrowed.append(fitted)


def _substitute_name(rule: Declaration, pattern: str, old: Use, new: Use, tex: str) -> Declaration:
    uses = tuple(new if use.key == old.key else use for use in rule.uses)
    return replace(rule, statement=re.sub(pattern, lambda _: tex, rule.statement), uses=uses)


def _resolve_name(selection: Selection, key: str) -> None:
    use = selection.uses[key][0]
    if use.index and _add_alias(selection, use):
        return
    selection.choose_needed(key)
    mentions = [one for one in selection.find_mentions(key) if one.role != "doubt"]
    is_described = any(one.subject == key or one.role != "definition" for one in mentions)
    has_rule = any(not one.aspect for one in selection.find_chosen(key, "definition", "draw"))
    if selection.is_set(key):
        _resolve_set(selection, use)
    elif not (has_rule or selection.is_index(key) or _resolve_abbreviation(selection, use)):
        is_iterate = bool(use.index) and selection.table.get_kind(key) == "point"
        if is_iterate or not is_described:
            _borrow_definition(selection, use, needs_recurrence=is_described)


def _add_alias(selection: Selection, use: Use) -> bool:
    """Read x^k as x_k, and f_k as f(x_k), where the scope defines only the latter."""
    own = selection.find_declarations(use.key, "definition", "draw", "class")
    if use.is_applied or any(one not in selection.remote for one in own):
        return False
    name, letter = use.key[:-2], use.index_letter or selection.get_letter(use)
    other_key = name + ("_#" if use.key.endswith("^#") else "^#")
    rule = next((one for one in selection.find_declarations(other_key, "definition") if one.is_recurrence), None)
    function = next((one.uses[0] for one in selection.find_declarations(name.rstrip("'"), "class", "definition")), None)
    iterates = [
        one.uses[0] for one in selection.in_force if one.is_recurrence and selection.table.is_vector(one.subject)
    ]
    is_mixed = any(other.key == other_key for other in selection.claim_uses)
    is_value = name.endswith("'") or not selection.table.is_vector(use.key)
    if rule and (not own or (is_mixed and selection.in_force.index(rule) > selection.in_force.index(own[-1]))):
        body, others = rule.uses[0].format_name(letter), [rule.uses[0]]
    elif function and function.is_applied and iterates and not own and is_value:
        body, others = f"{name}({iterates[-1].format_name(letter)})", [function, iterates[-1]]
    else:
        return False
    alias = make_convention("definition", use, f"define {use.format_name(letter)} = {body}", *others)
    selection.put_in_force(alias, replaced=own[-1] if own else None)
    selection.choose_declaration(alias, is_borrowed=True)
    return True


def _resolve_abbreviation(selection: Selection, use: Use) -> bool:
    """Read a letter with no meaning of its own as the current iterate, map or class constant with that letter."""
    key, mentions = use.key, selection.find_mentions(use.key)
    if key != use.base or any(
        one.role == "class" or (one.subject == key and one.role in DESCRIBING_ROLES) for one in mentions
    ):
        return False
    iterates = [
        one.uses[0] for one in selection.chosen if one.is_recurrence and key in one.keys and one.uses[0].base == key
    ]
    maps = [one for one in selection.in_force if one.defines_function and one.uses[0].base == key]
    constants = {
        one.uses[1].key: one.uses[1] for one in selection.in_force if one.role == "class" and len(one.uses) == 2
    }
    namesakes = [one for one in constants.values() if one.base == key]
    if iterates:
        meaning, tex = iterates[0], iterates[0].format_name(iterates[0].index_letter)
    elif len(maps) == 1:
        selection.abbreviations.add(key)
        selection.choose_declaration(maps[0], is_borrowed=True)
        return True
    elif (
        len(namesakes) == 1
        and not selection.is_function(key)
        and all(namesakes[0].key not in one.keys for one in mentions)
    ):
        meaning, tex = namesakes[0], namesakes[0].format_name()
    else:
        return False
    definition = make_convention("definition", use, f"define {use.format_name()} = {tex}", meaning)
    selection.choose_declaration(definition, is_borrowed=True)
    return True


def _borrow_definition(selection: Selection, use: Use, needs_recurrence: bool) -> None:
    """Take the definition of a name from outside the scope: the last one, or for iterates the next one."""
    is_point = selection.table.get_kind(use.key) == "point"
    if use.is_plain and is_point:
        return
    earlier, later = selection.search_history(use.key)
    # The formula of a function that has a class somewhere is an example, and that of a constant is a choice.
    has_class = any(one.role == "class" for one in (*earlier, *later))
    for declaration in (*earlier, *(one for one in later if one.is_recurrence and is_point)):
        is_choice = not any(one.is_applied or one.index for one in declaration.uses)
        is_definition = declaration.role == "definition" and not (declaration.aspect or is_choice or has_class)
        if (is_definition or declaration.role in ("mean", "draw")) and (
            declaration.is_recurrence or not needs_recurrence
        ):
            selection.choose_declaration(declaration, is_borrowed=True)
            return


def _resolve_step_size(selection: Selection, rule: Declaration) -> None:
    """Identify the free step size of an update with the one that the claim or its theorem names."""
    steps = {use.key: use for use in rule.uses if selection.find_declarations(use.key, "step_size")}
    if len(steps) != 1:
        return
    (own,) = steps.values()
    restrictions = selection.find_chosen(own.key, "definition", "bound")
    is_constant = any(one.role == "class" for one in selection.find_mentions(own.key))
    if is_constant or any(one.aspect not in ("lower", "sign") for one in restrictions):
        return
    stated = [
        one.uses[0] for one in selection.in_force if one.role in ("bound", "definition") and one not in selection.remote
    ]
    claimed = {use.key for use in selection.claim_uses}
    for use in (*selection.claim_uses, *stated):
        is_other = selection.is_step_size(use.key, is_named=True) and not use.index and own.key not in claimed
        is_derived = any(
            other.index for one in selection.find_declarations(use.key, "definition") for other in one.uses
        )
        if (
            use.key != own.key
            and (own.key == f"{use.key}_#" or (is_other and use.key not in rule.keys))
            and not is_derived
        ):
            link = make_convention("definition", own, f"define {own.format_name()} = {use.format_name()}", use)
            selection.choose_declaration(link, is_borrowed=True)
            return
    lapsed = [one for one in selection.lapsed if own.key in (one.subject, f"{one.subject}_#")]
    if lapsed and not any(use.base == own.base for use in selection.claim_uses) and lapsed[-1] not in selection.chosen:
        selection.put_in_force(lapsed[-1])
        selection.choose_declaration(lapsed[-1], is_borrowed=True)


def _resolve_set(selection: Selection, use: Use) -> None:
    """Take a set as convex if the document says so anywhere, or calls a function on it convex."""
    if any(one.aspect == "convex set" for one in selection.find_chosen(use.key, "class")):
        return
    history = [one for half in selection.search_history(use.key) for one in half]
    convexities = [one for one in selection.in_force if one.role == "class" and "convex" in one.aspect]
    functions = {one.subject for one in selection.find_mentions(use.key) if one.role in ("variable", "objective")}
    declaration = make_declaration("class", use, f"{use.format_name()} is a convex set", aspect="convex set")
    if stated := next((one for one in history if one.role == "class" and one.aspect == "convex set"), None):
        selection.choose_declaration(stated)
    elif convexity := next((one for one in convexities if one.subject in functions), None):
        selection.choose_declaration(replace(declaration, location=convexity.location))


def _add_signs(selection: Selection) -> None:
    """Make the constant of a class and a step size positive, unless the document gives their sign."""
    constants = [one.uses[1] for one in selection.chosen if one.role == "class" and len(one.uses) == 2]
    steps = [uses[0] for key, uses in selection.uses.items() if selection.is_step_size(key)]
    rules = [one for one in selection.borrowed if one.is_recurrence and one in selection.chosen]
    steps += [use for rule in rules for use in rule.uses if _is_step_size_anywhere(selection, use.key)]
    for use in {use.key: use for use in (*constants, *steps)}.values():
        bounds = [one.statement for one in selection.find_chosen(use.key, "bound")]
        has_sign = any(_STATES_SIGN.search(one) or (use in steps and _STATES_WEAK_SIGN.search(one)) for one in bounds)
        is_rational = any("sqrt" not in one.statement for one in selection.find_chosen(use.key, "definition"))
        if not (has_sign or is_rational or selection.is_function(use.key)):
            statement = f"assume {use.format_name(selection.get_letter(use))} > 0"
            selection.choose_declaration(make_convention("bound", use, statement, aspect="sign"))
