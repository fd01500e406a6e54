"""Declares scalars, points and sequences."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.node import Node
from proofcheck.notes.declare.quantifiers import quantify_facts
from proofcheck.notes.parse import name_resolution
from proofcheck.notes.parse.expression import Reader, coerce_to_vector
from proofcheck.notes.parse.names import INTEGER_LETTERS, Key, Name, Script, read_name
from proofcheck.notes.parse.scope import Role, Scope, Symbol
from proofcheck.notes.parse.vocabulary import LETTERS
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import Cursor, Token, Tokens, make_parse_error, walk_tokens

_SEQUENCE_ROLES: dict[str, Role] = {"param": "term", "point": "iterate"}


@lru_cache(maxsize=4)
def _find_stepped_letters(text: str) -> frozenset[str]:
    """Return the letters to which a script in `text` adds one, as in x_{s+1}."""
    return frozenset(re.findall(r"[_^]\{[(\[]?\s*(\\?[A-Za-z]+)\s*[+-]\s*1[)\]]?\}", text))


def create_conflict_error(name: Name) -> Unreadable:
    return make_parse_error(
        f"'{name.token.text}' is already declared as something else; rename it, or `reset` first", name.token
    )


def get_sequence_key(name: Name, index: Script | None) -> Key:
    return name.make_key(tuple(script for script in name.scripts if script is not index), index)


@dataclass
class Declarations:
    scope: Scope
    text: str  # of the source

    def create_reader(
        self, local: dict[Key, Node] | None = None, declarer: name_resolution.Declarer | None = None
    ) -> Reader:
        return Reader(self.scope, declarer=declarer, in_setting=True, local=dict(local or {}))

    def read_name(self, tokens: Tokens, around: Token) -> Name:
        cursor = Cursor(tokens, around)
        name = read_name(cursor)
        if cursor:
            raise make_parse_error("expected one name here; separate names with commas", *tokens)
        return name

    def add_hypotheses(self, *facts: Node) -> None:
        for fact in quantify_facts(self.scope, facts):
            if fact not in self.scope.hypotheses:
                self.scope.hypotheses.append(fact)

    def find_index_script(self, name: Name, usual_letters: Collection[str] = INTEGER_LETTERS) -> Script | None:
        """Return the script that makes `name` a sequence: one index letter, perhaps with a number added."""
        for script in sorted(name.scripts, key=lambda script: self.scope.index not in script.label):
            texts = [token.text for token in walk_tokens(script.tokens) if token.inner is None]
            letters = [text for text in texts if not text.isdigit() and text not in ("+", "-", "/", "\\frac")]
            if len(letters) == 1 and self._is_step_letter(letters[0], usual_letters):
                return script
        return None

    def _is_step_letter(self, letter: str, usual_letters: Collection[str]) -> bool:
        scope = self.scope
        if letter == "i" and scope.has_components:
            return False
        if letter in scope.integers:
            return True
        other = scope.find_symbol(Key(letter))
        if other is not None:
            return letter in tuple("knKNT") and other.node == make_leaf("param", letter) and not scope.is_real(letter)
        return letter in usual_letters or letter in _find_stepped_letters(self.text)

    def check_style(self, key: Key, style: str, name: Name, statement: str) -> None:
        """Refuse a second `statement` on `key` in another font or with another star, which may mean another name."""
        if self.scope.styles.setdefault((key, statement), style) != style:
            message = (
                f"'{key.format_tex()}' is declared in two spellings that are read as one name; "
                "spell it alike in both statements, or rename one"
            )
            raise make_parse_error(message, name.token)

    def add_symbol(self, key: Key, symbol: Symbol, name: Name, index: Script | None = None) -> None:
        """Declare `symbol`, and record the author's spelling of `name`, with # in place of the script `index`."""
        self.scope.declare_symbol(key, symbol)
        spelling = name.format_spelling(index)
        is_valid = name_resolution.HALF not in key.above
        if is_valid and spelling != symbol.name and (index is not None or symbol.name not in self.scope.spelling):
            self.scope.spelling[symbol.name] = spelling

    def declare_variable(self, name: Name, op: str) -> None:
        """Declare a scalar (`op` is "param") or a point or, if `name` has an index, a sequence of them."""
        # Constants are often named after a function, as L_r and \mu_s are.
        script = self.find_index_script(name, tuple("ijknt") if op == "param" else INTEGER_LETTERS)
        bracket = script.tokens[0].text if script and script.is_bracketed else ""
        self.check_style(get_sequence_key(name, script), name.style + bracket, name, op)
        if script is not None:
            self.declare_sequence(name, script, _SEQUENCE_ROLES[op])
            return
        if self.scope.has_components and any(script.label == "i" for script in name.scripts):
            raise make_parse_error(
                "a constant or point for each component is not read; use one for all of them", name.token
            )
        key = name.make_key(name.scripts)
        known = self.scope.symbols.get(key)
        if known is not None and (known.node is None or known.node.kind is not make_leaf(op, "").kind):
            raise create_conflict_error(name)
        numbers = (script for script in name.scripts if script.label.isdigit())
        if known is None and not any(self.scope.find_declared(get_sequence_key(name, number)) for number in numbers):
            tree_name = self.scope.choose_tree_name(key)
            self.add_symbol(key, Symbol("value", tree_name, make_leaf(op, tree_name)), name)

    def declare_sequence(self, name: Name, index: Script, role: Role, is_half: bool = False) -> Symbol:
        scope, key = self.scope, get_sequence_key(name, index)
        if is_half or "/" in index.label or "\\frac" in index.label:
            key = name_resolution.get_half_step_key(key)
        for token in walk_tokens(index.tokens):
            if token.text in LETTERS:
                scope.integers.add(token.text)
                scope.step_letters.add(token.text)
                scope.index = scope.index or token.text
        known = scope.symbols.get(key)
        if known is not None:
            if known.role != role:
                raise create_conflict_error(name)
            return known
        symbol = Symbol(role, scope.choose_tree_name(key), is_bracketed=index.is_bracketed)
        self.add_symbol(key, symbol, name, index)
        self._adopt_items(key, symbol, name)
        return symbol

    def _adopt_items(self, key: Key, sequence: Symbol, name: Name) -> None:
        """Turn each name such as x_0 that was declared before `sequence` into an item of it."""
        scope, field = self.scope, "below" if key.indexed == "_" else "above"
        for other, plain in list(scope.symbols.items()):
            number = getattr(other, field).strip("()[]")
            is_item = (
                other._replace(indexed=key.indexed, **{field: ""}).without_variants == key.without_variants
                and not other.indexed
            )
            if not (is_item and number.isdecimal() and len(number) < 4 and plain.node):
                continue
            item = build.make_item(sequence.role, sequence.name, int(number))
            value = plain.node.args[0] if plain.node.op == "named" else plain.node
            value = coerce_to_vector(value) if sequence.role == "iterate" else value
            if value.kind is not item.kind:
                raise make_parse_error(
                    f"'{plain.name}' and its sequence are of different kinds; rename one", name.token
                )
            if plain.node.op == "named":
                scope.hypotheses.append(make_node("start", item, value))
            else:
                scope.replaced[plain.node] = item
            scope.symbols[other] = Symbol("value", plain.name, item)
