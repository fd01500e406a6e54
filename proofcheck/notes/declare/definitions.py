"""Defines names, recurrences, formulas with arguments, and minimizers of expressions."""

from itertools import product
from operator import ne

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.node import DRAWS, INDEXED, ITEMS, Kind, Node, walk_subtrees
from proofcheck.notes.declare.declarations import Declarations, create_conflict_error, get_sequence_key
from proofcheck.notes.declare.memberships import read_set_expression
from proofcheck.notes.parse import name_resolution, oracles
from proofcheck.notes.parse.expression import Reader, coerce_to_vector
from proofcheck.notes.parse.names import Key, Name, Script, read_scripts
from proofcheck.notes.parse.ranges import is_space
from proofcheck.notes.parse.scope import Role, Symbol
from proofcheck.notes.parse.semantic_analysis import finish_tree
from proofcheck.notes.parse.vocabulary import split_commands
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import Cursor, Token, Tokens, make_parse_error, split_tokens

_MAX_MIXED_ARGUMENTS = 3
_USUAL_SCALARS = frozenset("abcknrstL") | split_commands("alpha beta gamma delta epsilon eta kappa lambda mu rho tau")


def is_argmin(tokens: Tokens) -> bool:
    texts = [token.text for token in tokens[:2]]
    return texts[:1] in (["\\mathrm{argmin}"], ["\\argmin"]) or texts in (
        ["\\arg", "\\min"],
        ["\\mathrm{arg}", "\\min"],
    )


def _list_index_letters(node: Node) -> set[str]:
    return {variable.name for variable in node.free if variable.op == "index"}


def _find_linear_coefficient(variable: Node, objective: Node) -> Node | None:
    """Return the v of an `objective` ⟨v, x⟩ or ⟨v, x − y⟩ in the point `variable`, or None for any other."""
    for coefficient, vector in (objective.args, objective.args[::-1]) if objective.op == "inner" else ():
        terms = vector.args if vector.op == "add" else (vector,)
        if variable not in coefficient.free and [term for term in terms if variable in term.free] == [variable]:
            return coefficient
    return None


class Definitions(Declarations):
    def add_definition(self, left: Tokens, sign: Token, right: Tokens) -> None:
        if len(left) > 1 and left[-1].text == "(":
            self._define_formula(self.read_name(left[:-1], sign), left[-1], sign, right)
            return
        name = self.read_name(left, sign)
        if is_argmin(right):
            self._define_minimizer(name, left, sign, right)
            return
        if self._constrain_power(name, sign, right):
            return
        numbers = (script for script in name.scripts if script.label.lstrip("-").isdigit())
        script = self.find_index_script(name) or next(
            (number for number in numbers if self.scope.find_symbol(get_sequence_key(name, number))), None
        )
        if script is None:
            self.check_style(name.make_key(name.scripts).without_bold, name.style, name, "define")
            self._define_name(name, sign, right)
            return
        known = self.scope.find_declared(get_sequence_key(name, script))
        roles: list[Role] = [known.role] if known and known.role in ITEMS else ["term", "iterate"]
        errors = []
        # A recurrence may use the very sequence that it declares, so each kind of sequence is tried in turn.
        for role in roles:
            trial = Definitions(self.scope.copy(), self.text)
            try:
                trial._define_item(name, script, role, sign, right)
            except Unreadable as error:
                errors.append(error)
            else:
                vars(self.scope).update(vars(trial.scope))
                return
        raise min(errors, key=lambda error: "cannot be applied" in str(error) or "different kinds" in str(error))

    def varies_by_step(self, node: Node, is_component_constant: bool = False) -> bool:
        """Return whether `node` depends on the step index, on a draw or on a component, so that it is no constant."""
        scope = self.scope
        is_step = not _list_index_letters(node).isdisjoint(scope.running_letters)
        is_random = any(part.op in DRAWS or scope.setting.is_noise(part) for part in self._list_inputs(node))
        return (
            is_step
            or is_random
            or (not is_component_constant and any(variable.op == "which" for variable in node.free))
        )

    def _list_inputs(self, node: Node) -> list[Node]:
        """Return the items and draws that `node` depends on. A free start depends on no recurrence."""
        setting = self.scope.setting
        items = [part for part in walk_subtrees(node) if part.op in INDEXED]
        defined = [
            item
            for item in items
            if item.op in ITEMS
            and (item.free or setting.get_definition(item.name, int(item.args[0].number)) is not None)
        ]
        return [*items, *setting.list_reachable(*defined)]

    def define_by_equation(self, variable: Node, body: Node) -> None:
        """Add the hypothesis that the parameter or point `variable`, which is in use already, equals `body`."""
        scope, name = self.scope, variable.name
        inputs = {*walk_subtrees(body), *self._list_inputs(body)}
        for _ in scope.definitions:
            inputs.update(walk_subtrees(*(value for other, value in scope.definitions.items() if other in inputs)))
        if variable in inputs:
            raise InputError(f"'{name}' is defined in terms of itself; give the new value its own name, as in {name}^+")
        if scope.definitions.setdefault(variable, body) != body:
            raise InputError(f"'{name}' has two definitions; keep one, or `reset` first")
        if self.varies_by_step(body):
            raise InputError(
                f"'{name}' was declared as a constant, but this depends on the step or on a draw; define it before "
                f"any other statement on it, or make it a sequence, as in {name}_{scope.index or 'k'}"
            )
        self.add_hypotheses(make_node("eq", variable, body))

    def _constrain_power(self, name: Name, sign: Token, right: Tokens) -> bool:
        """Where σ is declared, read `define \\sigma^2 = ...` as a hypothesis on it. Return False for any other."""
        if not any(script.is_numeric_power for script in name.scripts):
            return False
        reader = self.create_reader()
        base, powers = name_resolution.resolve_name(reader, name, Cursor((), sign)) or (None, [])
        if base is None or len(powers) != 1 or base.kind is not Kind.SCALAR:
            return False
        with reader.report_errors_at(sign):
            power = build.make_power(base, reader.read_expression(powers[0].tokens, sign))
            body = self._read_body(reader, name.base, sign, right)
            if base.op == "param" and self.varies_by_step(body):
                raise InputError(f"'{base.name}' is a constant, but this depends on the step or on a draw; rename it")
            if self.scope.definitions.setdefault(power, body) != body:
                raise InputError(f"'{name.token.text}' has two definitions; keep one, or `reset` first")
            self.add_hypotheses(make_node("eq", power, body))
        return True

    def _read_body(self, reader: Reader, name: str, sign: Token, right: Tokens, step: Node | None = None) -> Node:
        if sign.text != "\\in":
            return finish_tree(reader, reader.read_expression(right, sign), sign)
        function, point, shift, scale = read_set_expression(reader, right, sign)
        if point is None or shift is not None or scale != build.ONE:
            raise make_parse_error("only a subgradient is defined by '\\in'; use `points` and `assume` for this", sign)
        return finish_tree(reader, make_node("subgrad", function, point, *([step] if step else []), name=name), sign)

    def _define_item(self, name: Name, script: Script, role: Role, sign: Token, right: Tokens) -> None:
        scope, reader = self.scope, self.create_reader()
        index, is_half = name_resolution.read_step(reader, script)
        key = get_sequence_key(name, script)
        symbol = scope.find_declared(name_resolution.get_half_step_key(key) if is_half else key)
        symbol = symbol or self.declare_sequence(name, script, role, is_half)
        with reader.report_errors_at(sign):
            item = build.make_item(role, symbol.name, index)
            body = self._read_body(reader, symbol.name, sign, right, index)
            body = coerce_to_vector(body) if role == "iterate" else body
            if any(variable.op == "which" for variable in body.free):
                raise InputError("the definition leaves a component unpicked; declare it with `i_k is a random index`")
            if item in walk_subtrees(body):
                raise InputError("this item is defined in terms of itself; define the next item instead")
            for draw in (node for node in walk_subtrees(body) if index.free and node.op in DRAWS and not node.free):
                if draw.name in scope.single_draws:
                    raise InputError(f"'{draw.name}' is drawn only once; give it the step index, as in {draw.name}_k")
            if not index.free and not _list_index_letters(body).isdisjoint(scope.running_letters):
                raise InputError(
                    f"a start cannot depend on the step index; add `{scope.index} is a horizon` if it is one"
                )
            self.add_hypotheses(make_node("rule" if index.free else "start", *index.free, item, body))
            scope.setting.get_stage_offset(item)  # raises if the recurrences contradict each other or are circular

    def _define_name(self, name: Name, sign: Token, right: Tokens) -> None:
        scope, reader, key = self.scope, self.create_reader(), name.make_key(name.scripts)
        known = scope.find_declared(key)
        if known is not None and (known.role != "value" or known.node is None):
            raise create_conflict_error(name)
        old = known.node if known else None
        tree_name = known.name if known else scope.choose_tree_name(key)
        with reader.report_errors_at(sign):
            body = self._read_body(reader, tree_name, sign, right)
            body = coerce_to_vector(body) if old is not None and old.kind is Kind.VECTOR else body
            if old is not None and old in walk_subtrees(body):
                raise InputError(f"'{tree_name}' is defined in terms of itself; give the new value its own name")
            if old is None and not _list_index_letters(body).isdisjoint(scope.horizons):
                # A named term would have its horizon captured by the index of a recurrence.
                self.declare_variable(name, "param" if body.kind is Kind.SCALAR else "point")
                self.define_by_equation(make_leaf("param" if body.kind is Kind.SCALAR else "point", tree_name), body)
            elif old is None or not self._is_used(old):
                node = body if body.op == "subgrad" else make_node("named", body, name=tree_name)
                declared = next((other for other, symbol in scope.symbols.items() if symbol is known), key)
                self.add_symbol(declared, Symbol("value", tree_name, node), name)
                self._define_square_root(name, node)
            elif old.op in ("param", "point"):
                self.define_by_equation(old, body)
            elif old.op in ITEMS:
                self.add_hypotheses(make_node("start", old, body))
            elif build.strip_names(old) != build.strip_names(body):
                raise InputError(f"'{tree_name}' is already defined and in use; pick a new name, or `reset` first")

    def _define_square_root(self, name: Name, square: Node) -> None:
        """After `define r^2 = ...` with a new r, define r as the non-negative root."""
        root = name.without_powers
        key = root.make_key(root.scripts)
        powers = [script.label for script in name.scripts if script.is_numeric_power]
        if powers == ["2"] and square.kind is Kind.SCALAR and self.scope.find_symbol(key) is None:
            body = build.strip_names(square)
            is_norm = body.op == "pow" and body.args[0].op == "norm" and body.args[1] == build.num(2)
            tree_name = self.scope.choose_tree_name(key)
            node = make_node("named", body.args[0] if is_norm else make_node("sqrt", square), name=tree_name)
            self.scope.declare_symbol(key, Symbol("value", tree_name, node))

    def _is_used(self, node: Node) -> bool:
        others = [other for other in self.scope.value_nodes if other != node]
        return node.op in ITEMS or node in walk_subtrees(*self.scope.hypotheses, *others)

    def _define_formula(self, name: Name, group: Token, sign: Token, right: Tokens) -> None:
        scope, key = self.scope, name.make_key(name.scripts)
        if self.find_index_script(name) or any(script.label == "i" for script in name.scripts):
            raise make_parse_error(
                "a function with an index cannot be defined; write its formula where it is used", name.token
            )
        parts = split_tokens(group.inner or (), name_resolution.ARGUMENT_SEPARATORS)[0]
        keys = [argument.make_key(argument.scripts) for argument in (self.read_name(part, group) for part in parts)]
        if len(set(keys)) < len(keys):
            raise make_parse_error("two arguments have the same name; rename one", group)
        kinds = [(True,) * len(keys), (False,) * len(keys)]
        kinds += product((True, False), repeat=len(keys)) if len(keys) <= _MAX_MIXED_ARGUMENTS else []
        errors = []
        expected = [self._is_likely_point(argument) for argument in keys]
        for are_points in sorted(dict.fromkeys(kinds), key=lambda kind: sum(map(ne, kind, expected, strict=True))):
            variables: list[Node] = []
            for argument, is_point in zip(keys, are_points, strict=True):
                # No declared name holds a #, so a scalar argument is never one of them.
                variable = (
                    scope.create_bound_point(argument.without_bold)
                    if is_point
                    else make_leaf("param", argument.format_tex() + "#")
                )
                variables.append(
                    build.make_fresh_variable(variable, [*variables, *self._list_other_points(argument.format_tex())])
                )
            reader = self.create_reader(dict(zip(keys, variables, strict=True)))
            try:
                with reader.report_errors_at(sign):
                    body = self._read_body(reader, key.format_tex(), sign, right)
            except Unreadable as error:
                errors.append(error)
                continue
            if (known := scope.find_declared(key)) is not None:
                raise make_parse_error(
                    f"'{known.name}' is already declared; define it before its other statements", name.token
                )
            tree_name = scope.choose_tree_name(key)
            if are_points == (True,) and body.kind is Kind.SCALAR:
                symbol = Symbol(
                    "value", tree_name, make_node("named", make_node("lambda", *variables, body), name=tree_name)
                )
            else:
                symbol = Symbol("template", tree_name, body, tuple(variables))
            self.add_symbol(key, symbol, name)
            return
        raise errors[0]

    def _is_likely_point(self, argument: Key) -> bool:
        """Return whether `argument` is a point, where the formula allows both kinds."""
        symbol = self.scope.find_symbol(argument)
        return symbol.node.kind is Kind.VECTOR if symbol and symbol.node else argument.base not in _USUAL_SCALARS

    def _list_other_points(self, spelling: str) -> list[Node]:
        """Return the declared points that the argument `spelling` must differ from: all but the one that it shadows."""
        return [node for node in self.scope.value_nodes if node.op == "point" and node.name != spelling]

    def _define_minimizer(self, name: Name, left: Tokens, sign: Token, right: Tokens) -> None:
        """Declare `name` as any minimizer of the expression in `right`, which is taken to exist."""
        cursor = Cursor(right, sign)
        cursor.take()
        cursor.accept("\\min")
        scripts = read_scripts(cursor)
        if [script.mark for script in scripts] != ["_"]:
            raise make_parse_error("an argmin needs its variable; write \\arg\\min_{x \\in C}", right[0])
        variable_tokens, *domain = split_tokens(scripts[0].tokens, ("\\in",))[0]
        argument = self.read_name(variable_tokens, sign)
        if self.scope.find_declared(get_sequence_key(name, self.find_index_script(name))) is None:
            self.declare_variable(name, "point")
        key = argument.make_key(argument.scripts)
        variable = self.scope.create_bound_point(key.without_bold)
        reader = self.create_reader({key: variable})
        with reader.report_errors_at(sign):
            point = self.create_reader().read_expression(left, sign)
            sets = [reader.read_expression(tokens, sign) for tokens in domain if not is_space(tokens)]
            if not all(map(oracles.is_set, sets)):
                raise InputError("expected a set under the argmin; declare one with `C is a convex set`")
            objective = finish_tree(reader, reader.read_expression(cursor.tokens[cursor.at :], sign), sign)
            function = build.add(make_node("lambda", variable, objective), *sets)
            if self.scope.is_defined(point) and not (point.free and point.name not in self.scope.setting.rules):
                raise InputError(f"'{name.token.text}' has two definitions; keep one, or `reset` first")
            if any(node.op in DRAWS for node in self.scope.setting.list_reachable(objective)):
                raise InputError("an argmin of a random expression is not read; write it with \\operatorname{prox}")
            if point.op == "point" and self.varies_by_step(function):
                raise InputError(f"this minimizer depends on the step; give '{name.token.text}' the step index")
            direction = _find_linear_coefficient(variable, objective)
            if direction is not None and len(sets) == 1:  # the equivalent condition, which proofs use directly
                self.add_hypotheses(make_node("belongs", build.neg(direction), sets[0], point))
            else:
                self.add_hypotheses(make_node("minimizes", point, function))
