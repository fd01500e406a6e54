"""The statements of a setting."""

import re
from typing import Literal

from proofcheck.api.lemma import Find
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.node import Node
from proofcheck.notes.declare.assumptions import Assumptions
from proofcheck.notes.declare.declarations import create_conflict_error, get_sequence_key
from proofcheck.notes.declare.hypothesis_parser import distribute_relations
from proofcheck.notes.parse.names import Name
from proofcheck.notes.parse.oracles import is_set
from proofcheck.notes.parse.ranges import is_space
from proofcheck.notes.parse.scope import Role, Symbol
from proofcheck.notes.parse.vocabulary import LETTERS
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import Token, join_tokens, make_parse_error, split_tokens

_FORMS = tuple(
    (action, re.compile(pattern.replace(" ", r"\s+"), re.DOTALL))
    for action, pattern in (
        ("find", r"(?i:find) (?:the )?(?P<direction>least|smallest|greatest|largest) (?P<object>.+)"),
        ("some", r"(?i:for some) (?P<object>.+)"),
        ("choose", r"(?i:choose) (?P<object>.+)"),
        ("origin", r"(?i:sequences start (?:at|from)) \$?(?P<object>-?\d{1,3})\$?"),
        (
            "nested",
            r"(?i:assume|suppose)(?: that)? (?!here\b|at this\b)(?P<object>.*\s(?:is|are|has|minimi[sz]es)\s.*)",
        ),
        ("assume", r"(?i:assume|suppose)(?:(?P<here> here\b:?)|(?P<step> at this step\b:?))?(?: that)? (?P<object>.+)"),
        ("points", r"(?i:points?|vectors?) (?P<object>.+)"),
        ("define", r"(?i:define) (?P<object>.+)"),
        ("horizon", r"(?P<subject>.+?) is (?:a|the) horizon"),
        ("mean", r"(?P<subject>.+?) is (?:the|an?) (?:mean|average) of (?:the )?(?P<object>.+)"),
        ("draw", r"(?P<subject>.+?) (?:is|are) (?:an? )?(?:uniform(?:ly)? )?random ind(?:ex|ices)"),
        ("bernoulli", r"(?P<subject>.+?) (?:is|are) (?:an? )?(?i:Bernoulli)\s*(?P<object>\(.+\))"),
        (
            "minimizer",
            r"(?P<subject>.+?) (?:minimi[sz]es|is (?:a|the) minimi[sz]er of) (?P<object>.+?)"
            r"(?: (?:over|on) (?P<set>.+))?",
        ),
        ("classes", r"(?:(?i:let|each|every) )?(?P<subject>.+?) (?:is|are|be|has|have) (?P<object>.+)"),
        ("let", r"(?i:let) (?P<object>.+)"),
    )
)
_KEYWORDS = "let, points, define, assume, find, for some, choose, skip, reset, macros, `f is ...` or `x_* minimizes f`"


class Statements(Assumptions):
    def run_statement(self, start: int, end: int) -> None:
        """Apply the statement at these offsets of the text to the scope and the request, or raise Unreadable."""
        for action, form in _FORMS:
            if match := form.fullmatch(self.text, start, end):
                self.statement = Token(match[0], start, end)
                with self.create_reader().report_errors_at(self.statement):
                    getattr(self, "_run_" + action)(match)
                    _ = self.scope.setting.origin  # raises if the hypotheses together have no clear meaning
                return
        raise Unreadable(f"'{self.text[start:end][:60]}' is not a statement; use {_KEYWORDS}", start, end)

    def _run_nested(self, match: re.Match[str]) -> None:
        self.run_statement(*match.span("object"))

    def _run_origin(self, match: re.Match[str]) -> None:
        self.add_hypotheses(make_node("origin", int(match["object"])))

    def _run_horizon(self, match: re.Match[str]) -> None:
        for piece in self._split_list(*match.span("subject")):
            letter = join_tokens(piece)
            if letter not in LETTERS or self.scope.is_real(letter):
                raise make_parse_error("a horizon is one letter that stands for an integer; pick another name", *piece)
            self.scope.horizons.add(letter)
            self.scope.integers.add(letter)

    def _run_points(self, match: re.Match[str]) -> None:
        for piece in distribute_relations(self._split_list(*match.span("object"))):
            self._declare_point(piece)

    def _run_define(self, match: re.Match[str]) -> None:
        for piece in self._split_list(*match.span("object")):
            sides, signs = split_tokens(piece, ("=", ":=", "\\in"))
            if not signs or join_tokens(sides[0]) in self.scope.integers:
                raise make_parse_error("expected a definition here; write `define name = ...`", *piece)
            for index in reversed(range(len(signs))):
                self.add_definition(sides[index], signs[index], sides[index + 1])

    def _read_unknowns(self, match: re.Match[str], keyword: str) -> list[Node]:
        """Return the parameters listed in `match`. A new name is declared for the next display only."""
        parameters: list[Node] = []
        new_keys = []
        for piece in self._split_list(*match.span("object")):
            name = self.read_name(piece, self.statement)
            if self.scope.find_declared(key := name.make_key(name.scripts)) is None:
                self.declare_variable(name, "param")
                new_keys.append(key)
            node = self._read_value(piece)
            if node.op != "param":
                raise make_parse_error(
                    f"`{keyword}` takes a scalar that is new or declared by `let`; pick another name", *piece
                )
            if node in (*parameters, *self.request.parameters):
                raise make_parse_error(
                    f"'{node.name}' is listed twice in `find`, `for some` and `choose`; keep one", *piece
                )
            parameters.append(node)
        self.request.unknowns += new_keys
        return parameters

    def _run_find(self, match: re.Match[str]) -> None:
        direction: Literal["least", "greatest"] = "least" if match["direction"] in ("least", "smallest") else "greatest"
        self.request.finds += [Find(direction, node) for node in self._read_unknowns(match, "find")]

    def _run_some(self, match: re.Match[str]) -> None:
        self.request.some += self._read_unknowns(match, "for some")

    def _run_choose(self, match: re.Match[str]) -> None:
        self.request.choose += self._read_unknowns(match, "choose")

    def _declare_draw(self, name: Name, role: Role) -> str:
        """Declare `name` as a random index or a Bernoulli variable, and return its name in trees."""
        script = self.find_index_script(name)
        key = get_sequence_key(name, script)
        self.check_style(key, name.style, name, role)
        if script is not None:
            return self.declare_sequence(name, script, role).name
        if key in self.scope.symbols and self.scope.symbols[key].role != role:
            raise create_conflict_error(name)
        self.add_symbol(key, Symbol(role, self.scope.choose_tree_name(key)), name)
        return self.scope.symbols[key].name

    def _run_draw(self, match: re.Match[str]) -> None:
        for piece in self._split_list(*match.span("subject")):
            self._declare_draw(self.read_name(piece, self.statement), "draw")

    def _run_bernoulli(self, match: re.Match[str]) -> None:
        probability = self._read_value(self._tokenize(*match.span("object")))
        for piece in self._split_list(*match.span("subject")):
            tree_name = self._declare_draw(self.read_name(piece, self.statement), "coin")
            self.add_hypotheses(make_node("bernoulli", probability, name=tree_name))

    def _run_minimizer(self, match: re.Match[str]) -> None:
        function = self._read_value(self._tokenize(*match.span("object")))
        if match["set"] and not is_space(tokens := self._tokenize(*match.span("set"))):
            domain = self._read_value(tokens)
            if not is_set(domain):
                raise make_parse_error("expected a set here; declare one with `C is a convex set`", self.statement)
            function = build.add(function, domain)
        for piece in self._split_list(*match.span("subject")):
            name = self.read_name(piece, self.statement)
            key = name.make_key(name.scripts)
            known = self.scope.find_symbol(key)
            if (
                known is not None
                and known.node
                and make_node("minimizes", known.node, function) in self.scope.hypotheses
            ):
                continue  # the same statement again, in any spelling
            self.check_style(key.without_bold, name.style, name, "minimizes")
            if self.scope.find_declared(get_sequence_key(name, self.find_index_script(name))) is None:
                self.declare_variable(name, "point")
            point = self._read_value(piece)
            if point.op == "point" and self.varies_by_step(function, is_component_constant=True):
                raise InputError(f"the function depends on the step or on a draw, so '{key.format_tex()}' must too")
            self.add_hypotheses(make_node("minimizes", point, function))
