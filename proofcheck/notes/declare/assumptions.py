"""The statements `let` and `assume`."""

import re

from proofcheck.api.inference import infer_setting, quantify_hypothesis
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.node import COMPARISONS, Kind, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.statement import is_index_constraint
from proofcheck.notes.declare.definitions import is_argmin
from proofcheck.notes.declare.hypothesis_parser import HYPOTHESIS_SIGNS, distribute_relations, read_facts
from proofcheck.notes.declare.mappings import Mappings
from proofcheck.notes.declare.quantifiers import quantify_facts
from proofcheck.notes.declare.request import Request
from proofcheck.notes.parse.names import INTEGER_LETTERS, Key, Name, parse_name
from proofcheck.notes.parse.ranges import is_space
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.parse.semantic_analysis import condition_expectations, find_conditioning_step
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import Token, Tokens, join_tokens, make_parse_error, split_tokens

_FOR_ALL = re.compile(
    r"\\text\{\s*for(?:\s+(?:all|every|any|each))?\s*\}|(?<![A-Za-z\\{])for\s+(?:(?:all|every|any|each)\s)?"
    r"|\\forall(?![A-Za-z])|∀"
)


class Assumptions(Mappings):
    def __init__(self, scope: Scope, text: str, macros: Macros, request: Request) -> None:
        super().__init__(scope, text, macros)
        self.request = request
        self.new_scalars: list[Node] = []

    def _declare_scalar(self, name: Name) -> None:
        if any(script.is_numeric_power and script.label in ("0", "1") for script in name.scripts):
            raise make_parse_error("this may be a power or a label; write a label as in a_1 or a^{(1)}", name.token)
        root = name.without_powers
        self.declare_variable(root, "param")
        self.new_scalars.append(make_leaf("param", self.scope.choose_tree_name(root.make_key(root.scripts))))

    def _run_let(self, match: re.Match[str]) -> None:
        facts: list[Node] = []
        for piece in distribute_relations(self._split_list(*match.span("object"))):
            sides, signs = split_tokens(piece, ("\\in", "=", ":="))
            if len(signs) == 1 and signs[0].text == "\\in" and self._is_point_set(sides[1]):
                self._declare_point(piece)
            elif len(signs) == 1 and self._is_definition(sides[0], signs[0], sides[1]):
                self.add_definition(sides[0], signs[0], sides[1])
            else:
                self._declare_respelled_scalars(piece)
                for fact in read_facts(lambda: self.create_reader(declarer=self._declare_scalar), piece):
                    facts += self._interpret_let_fact(fact)
        self.add_hypotheses(*facts)

    def _declare_respelled_scalars(self, piece: Tokens) -> None:
        """Declare each bounded name that differs from a known scalar only in spelling, as ε does from ϵ."""
        for side in split_tokens(piece, HYPOTHESIS_SIGNS)[0]:
            if (name := parse_name(side)) is not None:
                root = name.without_powers
                index = self.find_index_script(root, tuple("ijknt"))
                key = root.make_key(tuple(script for script in root.scripts if script is not index), index)
                symbol = self.scope.find_symbol(key)
                if symbol is not None and (symbol.role == "term" or (symbol.node and symbol.node.op == "param")):
                    if self.scope.find_declared(key) is None:
                        self._declare_scalar(name)
                    elif index is None:
                        self.check_style(key, name.style, name, "param")

    def _interpret_let_fact(self, fact: Node) -> list[Node]:
        """Return the hypotheses to add for `fact`. An equation for a parameter is its definition."""
        if fact.op not in COMPARISONS:
            return [fact]
        left = fact.args[0]
        if fact.op == "eq" and left.op == "param" and left not in walk_subtrees(fact.args[1]):
            self.define_by_equation(left, fact.args[1])
            return []
        if fact.op == "eq" and left.op == "named" and build.strip_names(left) != fact.args[1]:
            raise InputError(f"'{left.name}' has two definitions; keep one, or state an equation with `assume`")
        step = make_leaf("index", self.scope.index)
        if (
            fact.op in ("lt", "gt")
            and is_index_constraint(fact)
            and fact.free == {step}
            and self.scope.index not in "kn"
        ):
            raise InputError(
                f"'{step.name}' is the integer index of the sequences; rename the scalar, "
                f"or write `assume {step.name} \\ge 1`"
            )
        # `let \sigma^2 > 0` would say nothing of a real σ. It introduces a square, and σ is its root.
        square = fact.args[1] if fact.op in ("lt", "le") else left
        is_sign = fact.op != "eq" and build.ZERO in fact.args and square.op == "pow"
        if is_sign and square.args[0] in self.new_scalars and square.args[1] == build.num(2):
            return [fact, make_node("gt" if fact.op in ("lt", "gt") else "ge", square.args[0], 0)]
        return [fact]

    def _is_point_set(self, tokens: Tokens) -> bool:
        symbol = self.scope.find_symbol(Key(tokens[0].text)) if len(tokens) == 1 else None
        return is_space(tokens) or (symbol is not None and symbol.node is not None and symbol.node.op == "set")

    def _is_definition(self, left: Tokens, sign: Token, right: Tokens) -> bool:
        """Return whether a `let` names a sequence, a vector, a function, a subgradient or a scalar that varies."""
        name = parse_name(left[:-1] if left and left[-1].text == "(" else left)
        if name is None or name.base in self.scope.integers:
            return False
        if is_argmin(right) or sign.text == "\\in":
            return is_argmin(right) or (bool(right) and right[0].text == "\\partial")
        if sign.text == ":=" and self.scope.find_symbol(name.make_key(name.scripts)) is not None:
            return True
        if left[-1].text == "(":
            return self.scope.find_symbol(name.make_key(name.scripts)) is None
        try:
            value = Mappings(self.scope.copy(), self.text, self.macros).create_reader().read_expression(right, sign)
        except Unreadable:
            return False
        is_varying = self.varies_by_step(value) or (contains_op([value], "iterate") and bool(self.scope.draw_names))
        return self.find_index_script(name) is not None or value.kind is not Kind.SCALAR or is_varying

    def _declare_point(self, piece: Tokens) -> None:
        sides, signs = split_tokens(piece, ("\\in",))
        self.declare_variable(self.read_name(sides[0], self.statement), "point")
        self.add_hypotheses(*(read_facts(self.create_reader, piece) if signs else ()))

    def _run_assume(self, match: re.Match[str]) -> None:
        start, end = match.span("object")
        ranges: list[list[Token]] = []
        if quantifier := _FOR_ALL.search(self.text, start, end):
            colon = self.text.find(":", start, end)
            if quantifier.start() > start:
                ranges, end = self._split_list(quantifier.end(), end), quantifier.start()
            elif colon < 0:
                raise make_parse_error(
                    "a colon must end the list of names; write `assume for all x: ...`", self.statement
                )
            else:
                ranges, start = self._split_list(quantifier.end(), colon), colon + 1
        points, letters, bounds = self._read_quantifier(distribute_relations(ranges))
        facts = []
        for piece in distribute_relations(self._split_list(start, end)):
            if not split_tokens(piece, HYPOTHESIS_SIGNS)[1]:
                raise make_parse_error("a hypothesis needs a relation; add its sign", *piece)
            facts += [self._bind_points(fact, points) for fact in read_facts(lambda: self.create_reader(points), piece)]
        if match["step"] and not letters:
            facts = [quantify_hypothesis(fact, ()) for fact in facts]
        else:
            facts = quantify_facts(self.scope, [*facts, *bounds], letters)
        if match["step"] or match["here"]:
            infer_setting([*self.scope.hypotheses, *self.request.hypotheses, *facts])
            self.request.hypotheses += facts
        else:
            self.scope.hypotheses += [fact for fact in dict.fromkeys(facts) if fact not in self.scope.hypotheses]

    def _bind_points(self, fact: Node, points: dict[Key, Node]) -> Node:
        """Return `fact` with its bare expectations conditioned, and quantified over `points`."""
        if contains_op([fact], "expect"):
            setting = infer_setting([*self.scope.hypotheses, quantify_hypothesis(fact)])
            fact = condition_expectations(fact, find_conditioning_step(setting, fact))
        for key, variable in points.items():
            shadowed = self.scope.find_symbol(key)
            if shadowed is not None and shadowed.node != variable and shadowed.node in fact.free:
                raise InputError(
                    f"a name here is defined from the declared point {key.format_tex()}, "
                    "which `for all` does not vary; "
                    "write its formula out"
                )
            fact = make_node("forall", variable, fact) if variable in fact.free else fact
        return fact

    def _read_quantifier(self, pieces: list[list[Token]]) -> tuple[dict[Key, Node], list[str], list[Node]]:
        """Return the points after `for all`, the letters of the indices, and the bounds on these indices."""
        points: dict[Key, Node] = {}
        letters, bounds = list[str](), list[Node]()
        for piece in pieces:
            sides, signs = split_tokens(piece, HYPOTHESIS_SIGNS)
            name = self.read_name(sides[len(signs) > 1 or join_tokens(sides[0]).isdigit()], self.statement)
            key = name.make_key(name.scripts)
            known = self.scope.find_symbol(key)
            is_in_space = len(signs) == 1 and signs[0].text == "\\in" and is_space(sides[1])
            is_index = key.base in self.scope.integers or (known is None and key.base in INTEGER_LETTERS)
            if is_index and not is_in_space and not name.scripts:
                letters.append(key.base)
                self.scope.integers.update([key.base] if signs and not self.scope.is_component_letter(key.base) else [])
                bounds += read_facts(self.create_reader, piece) if signs else []
            elif known is not None and known.node is not None and known.node.op == "param":
                raise make_parse_error("`for all` ranges over points, not scalars; declare scalars with `let`", *piece)
            elif signs and not is_in_space:
                raise make_parse_error(
                    "`for all` takes no restriction on a point; state the hypothesis where it is needed", *piece
                )
            else:
                points[key] = build.make_fresh_variable(
                    self.scope.create_bound_point(key.without_bold), points.values()
                )
        return points, letters, bounds
