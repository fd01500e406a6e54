"""The statements that declare functions, operators and sets, and give them their classes."""

import re
from dataclasses import replace

from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.node import Kind, Node, rewrite_subtrees, walk_subtrees
from proofcheck.notes.declare.classes import Phrase, parse_class_phrases
from proofcheck.notes.declare.declarations import create_conflict_error
from proofcheck.notes.declare.definitions import Definitions
from proofcheck.notes.declare.hypothesis_parser import split_at_commas
from proofcheck.notes.parse.formula import remove_annotations, tokenize_formula
from proofcheck.notes.parse.names import Name, parse_name
from proofcheck.notes.parse.oracles import get_sort
from proofcheck.notes.parse.scope import Scope, Symbol
from proofcheck.notes.parse.semantic_analysis import finish_tree
from proofcheck.notes.parse.vocabulary import LETTERS
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.tokens import Token, Tokens, make_parse_error

_AND = re.compile(r"\sand\s")


class Mappings(Definitions):
    statement: Token  # spans the statement being read

    def __init__(self, scope: Scope, text: str, macros: Macros) -> None:
        super().__init__(scope, text)
        self.macros = macros

    def _tokenize(self, start: int, end: int) -> list[Token]:
        return remove_annotations(tokenize_formula(self.text, [(start, end)], self.macros))

    def _split_list(self, start: int, end: int) -> list[list[Token]]:
        offsets = [start, *(offset for word in _AND.finditer(self.text, start, end) for offset in word.span()), end]
        spans = zip(offsets[::2], offsets[1::2], strict=True)
        pieces = [piece for span in spans for piece in split_at_commas(self._tokenize(*span))]
        if not pieces:
            raise make_parse_error("the statement is incomplete; add what it is about", self.statement)
        return pieces

    def _read_value(self, tokens: Tokens) -> Node:
        reader = self.create_reader()
        return finish_tree(reader, reader.read_expression(tokens, self.statement), self.statement)

    def _declare_mapping(self, name: Name, sort: str) -> Node:
        key = name.make_key(name.scripts)
        self.check_style(key.without_bold, name.style, name, "is")
        symbol = self.scope.find_declared(key)
        if symbol is None:
            if self.find_index_script(name) or any(script.label == "i" for script in name.scripts):
                mean = f"{name.base} is the mean of {name.base}_i"
                raise make_parse_error(
                    f"'{key.format_tex()}' looks like a component; first say `{mean}`", name.token, fix=mean
                )
            tree_name = self.scope.choose_tree_name(key)
            self.add_symbol(key, symbol := Symbol("value", tree_name, make_leaf(sort, tree_name)), name)
        if symbol.node is None or symbol.node.kind is not Kind.FUNCTION:
            raise create_conflict_error(name)
        return symbol.node

    def _run_mean(self, match: re.Match[str]) -> None:
        mean, part = (
            self.read_name(self._tokenize(*match.span(group)), self.statement) for group in ("subject", "object")
        )
        if len(part.scripts) != 1 or part.scripts[0].label not in LETTERS:
            raise make_parse_error("the components need one subscript; write `f is the mean of f_i`", part.token)
        node = self._declare_mapping(mean, "function")
        if node.op not in ("function", "operator"):
            raise make_parse_error("a defined function cannot also be a mean; declare it only here", mean.token)
        family, symbol = part.make_key((), part.scripts[0]), Symbol("components", node.name + "_i", node)
        for key, other in self.scope.symbols.items():
            if (key == family) != (other == symbol):
                raise make_parse_error(
                    f"'{node.name}' or its components have two definitions; keep one", mean.token, part.token
                )
        self.scope.declare_symbol(family, symbol)
        if family.format_tex() != node.name:
            self.scope.spelling[symbol.name] = family.format_tex()
        self.scope.component_letters.add(part.scripts[0].label)

    def _run_classes(self, match: re.Match[str]) -> None:
        properties = list(parse_class_phrases(self.text, *match.span("object")))
        sorts = [
            phrase.candidates[0].subject_sort
            for phrase in properties
            if len({entry.subject_sort for entry in phrase.candidates}) == 1
        ]
        noun = "operator" if re.search(r"\b(?:operator|mapping|map)s?\b", match["object"]) else "function"
        sort = "set" if "set" in sorts else sorts[0] if sorts else noun
        for piece in self._split_list(*match.span("subject")):
            is_gradient = piece[0].text == "\\nabla"
            subject = self._read_subject(piece[is_gradient:], sort)
            subject = self._convert_to_operator(subject) if sort == "operator" and not is_gradient else subject
            if get_sort(subject) == "set":
                self.add_hypotheses(make_node("is", subject, name="convex set"))
            for phrase in properties:
                self._add_property(subject, phrase, is_gradient)

    def _convert_to_operator(self, subject: Node) -> Node:
        """Make `subject` an operator, if it is so far only a mean or only Lipschitz."""
        scope, old = self.scope, subject.args[0] if subject.op == "component" else subject
        facts = [fact for fact in scope.hypotheses if old in walk_subtrees(fact)]
        is_used = old in walk_subtrees(*(node for node in scope.value_nodes if node != old))
        if old.op != "function" or is_used or any(fact.data != "Lipschitz" for fact in facts):
            return subject
        new = make_leaf("operator", old.name)

        def convert(root: Node) -> Node:
            return rewrite_subtrees(root, lambda node: new if node == old else node)

        scope.symbols = {
            key: replace(symbol, node=new) if symbol.node == old else symbol for key, symbol in scope.symbols.items()
        }
        scope.hypotheses = [
            make_node("is", *convert(fact).args, name="Lipschitz operator") if fact in facts else fact
            for fact in scope.hypotheses
        ]
        return convert(subject)

    def _read_subject(self, tokens: Tokens, sort: str) -> Node:
        name = parse_name(tokens)
        if name is None:
            subject = self._read_value(tokens)
            if subject.kind is not Kind.FUNCTION:
                raise make_parse_error("expected a function, an operator or a set here; write its name alone", *tokens)
            return subject
        family = self.scope.find_symbol(name.make_key((), name.scripts[0])) if len(name.scripts) == 1 else None
        if family is not None and family.role == "components" and family.node is not None:
            if name.scripts[0].label in LETTERS:
                return make_node("component", family.node, make_leaf("which", "i"))
            raise make_parse_error("all components have the same class; state it for f_i", name.token)
        return self._declare_mapping(name, sort)

    def _add_property(self, subject: Node, phrase: Phrase, is_gradient: bool) -> None:
        location = Token("", phrase.start, phrase.end)
        words, sort = self.text[phrase.start : phrase.end], get_sort(subject)
        entry = next((candidate for candidate in phrase.candidates if candidate.subject_sort == sort), None)
        if sort == "set" and words == "convex":
            return
        if entry is None or (is_gradient and entry.name != "Lipschitz"):
            raise make_parse_error(f"'{words}' is not a property of this {sort}; check what it is said of", location)
        pieces = self._split_list(*phrase.constants) if phrase.constants else []
        constants = [self._read_value(piece) for piece in pieces]
        if any(map(self.varies_by_step, constants)):
            raise make_parse_error(
                "a constant for each component or step is not read; use one for all of them", location
            )
        if len(constants) != len(entry.constants):
            raise make_parse_error(
                f"'{entry.name}' takes the constants {', '.join(entry.constants)}; give just those", location
            )
        self.add_hypotheses(make_node("is", subject, *constants, name="smooth" if is_gradient else entry.name))
