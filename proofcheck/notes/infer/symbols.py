"""Identifies the names in formulas, and infers from their use which are functions, sets, points and scalars."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from proofcheck.notes.infer.atoms import Formula
from proofcheck.notes.infer.relations import INEQUALITIES, Relation
from proofcheck.notes.parse.formula import format_tokens
from proofcheck.notes.parse.names import Key, Name, Script, begins_name, parse_name, read_name, read_scripts
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import SIGNS, Cursor, Token, Tokens, split_tokens, walk_tokens

type SymbolKind = Literal["function", "set", "point", "scalar"]

INDEX_LETTERS = frozenset("ijkmnrstJKMNST") | {"\\ell", "l", "\\tau"}
_USUAL_INDICES = frozenset("ijkntKNT")
_USUAL_POINTS = frozenset("xyzuvwgdpqe") | {"\\xi", "\\zeta"}
SAMPLE_LETTERS = frozenset({"\\xi", "\\zeta", "\\omega", "z", "i"})
_USUAL_FUNCTIONS = frozenset("fFgh")
_NOT_NAMES = re.compile(r"O|\\math(?:bb|rm)\{.*|\\mathbf\{[EIR]\}|\\mathcal\{[OF]\}")
_PROJECTIONS = ("\\Pi", "\\pi", "P", "\\mathcal{P}", "\\mathrm{proj}", "\\mathrm{Proj}")
_INDEX = re.compile(r"(\\?[A-Za-z]+?)([-+](?:\d+|1/2|\\frac12))?")
_AGGREGATES = ("\\sum", "\\prod", "\\min", "\\max")
_VECTOR_BRACKETS = ("\\|", "\\langle")
_TERM_SEPARATORS = ("+", "-", ",", ";", "\\in", *SIGNS)


@dataclass(frozen=True, eq=False)
class Use:
    """One occurrence of a name. `key` is the name without boldness and powers, with # for its index."""

    key: str
    name: Name  # without its powers
    formula: Formula
    index: Script | None = None
    is_applied: bool = False
    is_differentiated: bool = False
    is_vector: bool | None = None  # what its position shows
    is_set: bool = False

    @property
    def base(self) -> str:
        return Key(self.name.base).without_variants.base

    @property
    def item_number(self) -> int | None:
        return int(self.index.label) if self.index and re.fullmatch(r"-?\d{1,3}", self.index.label) else None

    @property
    def index_letter(self) -> str:
        match = _INDEX.fullmatch(self.index.label) if self.index else None
        return match[1] if match else ""

    @property
    def is_plain(self) -> bool:
        return self.key == self.base and "{" not in self.key

    def format_name(self, index_letter: str = "") -> str:
        """Return the TeX of the name, with `index_letter`, if one is given, in place of its index."""
        tex = self.name.base
        for script in self.name.scripts:
            body = format_tokens(script.tokens)
            if script is self.index and index_letter:
                body = f"{body[0]}{index_letter}{body[-1]}" if script.is_bracketed else index_letter
            tex += body if body == "'" else script.mark + (body if len(body) == 1 else f"{{{body}}}")
        return tex


class SymbolTable:
    """What a whole document shows of its names."""

    def __init__(self, relations: list[Relation]) -> None:
        self.index_letters: Counter[str] = Counter()
        self.functions: set[str] = set()
        self.sets: set[str] = set()
        self.item_numbers: dict[str, set[int]] = {}
        self._sequences: set[tuple[str, str]] = set()
        self._votes: Counter[str] = Counter()
        self._base_votes: Counter[str] = Counter()
        self._bold: set[str] = set()
        # Whether x^k is a sequence depends on whether x is a vector, so the names are scanned twice.
        for is_final in (False, True):
            self._votes, self.functions, self.sets = Counter(), set(self.functions), set()
            uses = [use for relation in relations for use in self.scan_relation(relation)]
            for use in uses:
                self._count_use(use, is_final)
            # A letter that is a factor far more often than it is applied, as L may be, is a scalar.
            calls = Counter(use.key for use in uses if use.is_applied or use.is_differentiated)
            factors = Counter(use.key for use in uses if use.is_vector is not None)
            self.functions = {key for key in self.functions if 2 * calls[key] >= factors[key]}
            for relation in relations:
                self._note_declared_names(relation)
            if not is_final:
                for use in uses * 2:  # the second round knows every index letter
                    self._note_sequence(use.name, is_defined=False)

    def _count_use(self, use: Use, is_final: bool) -> None:
        vote = {True: 2, False: -1, None: 0}[use.is_vector]
        self._votes[use.key] += vote
        if use.is_differentiated or use.is_applied:
            self.functions.add(use.key)
        elif not is_final:
            self._base_votes[use.base] += vote
        if use.is_set:
            self.sets.add(use.key)
        if "\\mathbf" in use.name.base:
            self._bold.add(use.key)
        if is_final and use.index_letter and not use.is_applied:
            self.index_letters[use.index_letter] += 1
        if use.item_number is not None:
            self.item_numbers.setdefault(use.key, set()).add(use.item_number)

    def _note_declared_names(self, relation: Relation) -> None:
        first, signs = relation.sides[0], [sign.text for sign in relation.signs]
        if signs[:1] in (["\\to"], ["\\mapsto"]) and len(parts := split_tokens(first, (":",))[0]) == 2:
            for names, tokens in ((self.functions, parts[0]), (self.sets, parts[1])):
                names.update([use.key] if (use := self.find_use(relation.formula, tokens)) else [])
        elif (signs == ["\\in"] and (use := self.find_use(relation.formula, relation.sides[1]))) or (
            signs[:1] in (["\\subset"], ["\\subseteq"]) and (use := self.find_use(relation.formula, first))
        ):
            self.sets.add(use.key)
        elif signs and signs[0] in ("=", ":=") and (name := parse_name(first)):
            self._note_sequence(name, is_defined=True)
            terms = [self.find_use(relation.formula, term) for term in split_tokens(relation.sides[1], ("+",))[0]]
            keys = {use.key for use in terms if use}
            if len(terms) > 1 and all(terms) and name.base in self.functions and keys & self.functions:
                self.functions |= keys

    def _note_sequence(self, name: Name, is_defined: bool) -> None:
        base = Key(name.base).without_variants.base
        for script in name.scripts:
            match = _INDEX.fullmatch(re.sub(r"(?<=^[ij])[_^].*", "", script.label))
            if match and script.label != match[0]:
                self._sequences.add((match[1], script.label[1]))
            if not match or match[1] not in INDEX_LETTERS or (script.is_transpose and script.mark == "^"):
                continue
            is_index = (
                bool(match[2]) or match[1] in _USUAL_INDICES or match[1] in self.index_letters or script.is_bracketed
            )
            letter = re.sub(r"^\\\w+\{(.*)\}$", r"\1", base)
            votes = self._base_votes[base] or (letter in _USUAL_POINTS or "\\mathbf" in name.base)
            if is_index and (script.mark == "_" or script.is_bracketed or is_defined or votes > 0):
                self._sequences.add((base, script.mark))
                self.index_letters[match[1]] += 0

    def get_kind(self, key: str) -> SymbolKind:
        if key in self.functions:
            return "function"
        if key in self.sets:
            return "set"
        return "point" if self.is_vector(key) else "scalar"

    def is_vector(self, key: str) -> bool:
        base = re.split(r"[_^']", key)[0]
        letter = re.sub(r"^\\\w+\{(.*)\}$", r"\1", base)
        if key in self._bold or self._votes[key]:
            return key in self._bold or self._votes[key] > 0
        return base not in self.functions and (self._base_votes[base] or letter in _USUAL_POINTS) > 0

    def is_used(self, key: str) -> bool:
        return key in self._votes and key not in self.functions

    def is_index(self, key: str) -> bool:
        return key in self.index_letters or key in ("K", "T", "N", "n", "i", "k")

    def find_use(self, formula: Formula, tokens: Tokens) -> Use | None:
        """Return the use of a name that `tokens` consist of. Return None for anything else, such as a power."""
        name = parse_name(tokens)
        if name is None or _NOT_NAMES.fullmatch(name.base):
            return None
        use = self.make_use(formula, name, is_followed=False)
        return use if len(use.name.scripts) == len(name.scripts) else None

    def make_use(self, formula: Formula, name: Name, is_followed: bool) -> Use:
        """`is_followed` says that a factor follows, which makes a superscript T a transposition."""
        base = Key(name.base).without_variants.base
        labels: list[Script] = []
        index = None
        for script in name.scripts:
            match = _INDEX.fullmatch(script.label)
            is_index = bool(match and match[1] in INDEX_LETTERS and (match[2] or match[1] in self.index_letters))
            may_be_item = (
                script.mark == "_" or script.is_bracketed or script.label == "0" or self.is_vector(base + "^#")
            )
            is_index |= may_be_item and bool(
                re.fullmatch(r"-?\d+|[KNT]|[a-zA-Z\d]{1,2}[-+][a-zA-Z\d+-]+", script.label)
            )
            # In f_{i_k} the index is a draw.
            is_index |= script.mark == "_" and bool(re.fullmatch(r"[ij][_^].*", script.label))
            is_transposition = script.label == "\\top" or (script.is_transpose and is_followed)
            if is_index and index is None and (base, script.mark) in self._sequences and not is_transposition:
                index = script
            elif (
                script.mark == "_"
                or script.label in ("*", "+", "-", "'", "0")
                or script.is_word
                or (script.is_bracketed and re.fullmatch(r"\w(?:[-+]\d)?", script.label))
            ):
                labels.append(script)
        # The half steps x_{k+1/2} are a sequence of their own.
        half = "_{half}" * bool(index and re.search(r"1/2$|frac12$", index.label))
        key = name.make_key(tuple(labels)).without_variants.format_tex() + half + (f"{index.mark}#" if index else "")
        kept = tuple(script for script in name.scripts if script is index or any(script is one for one in labels))
        return Use(key, replace(name, scripts=kept), formula, index)

    def select_component(self, function: Use, arguments: list[list[Token]]) -> Use:
        """Return the component f_i if one of two arguments is a sample, as in f(x, ξ), and else `function`."""
        names = (
            [parse_name(argument) for argument in arguments]
            if len(arguments) == 2 and not function.name.scripts
            else []
        )
        bases = [Key(name.base).without_variants.base + "#" * bool(name.scripts) for name in names if name]
        if not any(base.rstrip("#") in SAMPLE_LETTERS and base != "z" for base in bases):
            return function
        head = function.name.head
        index = Script("_", [head._replace(text="i")], head)
        return replace(function, key=f"{function.key}_#", name=replace(function.name, scripts=(index,)), index=index)

    def scan_relation(self, relation: Relation) -> list[Use]:
        is_scalar = any(sign.text in INEQUALITIES for sign in relation.signs)
        return self.scan_tokens(relation.formula, relation.tokens, False if is_scalar else None)

    def scan_tokens(self, formula: Formula, tokens: Tokens, is_vector: bool | None = None) -> list[Use]:
        """Return the uses in a sum that is a vector, a scalar or (None) either."""
        uses: list[Use] = []
        for term in split_tokens(tokens, _TERM_SEPARATORS)[0]:
            with suppress(Unreadable):
                uses += self._scan_term(formula, Cursor(term, term[0]), is_vector) if term else ()
        return uses

    def _scan_term(self, formula: Formula, cursor: Cursor, is_vector: bool | None) -> Iterator[Use]:
        follows_transpose, operator = False, ""
        while cursor:
            name = read_name(cursor) if begins_name(cursor.peek()) else None
            token = cursor.take() if name is None else name.head
            scripts = tuple(read_scripts(cursor)) if name is None else name.scripts
            is_transposed = (
                bool(cursor) and token.text not in _AGGREGATES and any(script.is_transpose for script in scripts)
            )
            # In a product that is a vector, the vector comes last.
            is_last = cursor.peek() in ("", "/") and "/" not in (other.text for other in cursor.tokens[: cursor.at])
            role = True if is_transposed or (follows_transpose and is_last) else is_vector if is_last else False
            role = None if role is False and "\\cdot" in (cursor.peek(), operator) else role
            if name is None:
                is_product = token.text == "(" and len(split_tokens(token.inner or (), (",",))[0]) == 2
                inner_role = token.text in _VECTOR_BRACKETS or (None if token.text == "{" or is_product else role)
                yield from self.scan_tokens(formula, token.inner or (), inner_role)
                yield from self._scan_scripts(formula, scripts if token.text not in ("\\nabla", "\\partial") else ())
            else:
                yield from self._scan_name(
                    formula, name, cursor, role, operator in ("\\nabla", "\\partial") and not begins_name(cursor.peek())
                )
            operator = token.text
            follows_transpose = is_transposed or (follows_transpose and not is_last)

    def _scan_scripts(self, formula: Formula, scripts: Iterable[Script]) -> Iterator[Use]:
        for script in scripts:
            if not script.is_transpose and not script.is_word:
                sides = split_tokens(script.tokens, ("\\in",))[0]
                yield from self.scan_tokens(formula, sides[0])
                domain = self.find_use(formula, sides[-1]) if len(sides) == 2 else None
                yield from [replace(domain, is_set=True)] if domain else []

    def _scan_name(
        self, formula: Formula, name: Name, cursor: Cursor, role: bool | None, is_differentiated: bool
    ) -> Iterator[Use]:
        argument = cursor.tokens[cursor.at] if cursor.peek() in ("(", "[", "\\{") else None
        subscript = next((script.tokens for script in name.scripts if script.mark == "_"), ())
        if name.base == "\\mathrm{prox}" or (name.base in _PROJECTIONS and argument and len(name.scripts) == 1):
            uses = self.scan_tokens(formula, subscript, False)
            last = max(
                reversed(uses),
                key=lambda use: (use.base in _USUAL_FUNCTIONS) + (use.key in self.functions),
                default=None,
            )
            for use in uses:
                is_set = use is last and name.base in _PROJECTIONS
                yield replace(use, is_set=is_set, is_applied=use is last and not is_set)
            yield from self.scan_tokens(formula, (cursor.take().inner or ()) if argument else (), True)
            return
        is_identity = name.base == "I" and not name.scripts
        if _NOT_NAMES.fullmatch(name.base) or is_identity or (name.base == "E" and argument):
            return
        is_function = bool(argument) or (name.base in self.functions and len(name.scripts) == 1)
        is_derivative = is_function and any(script.label == "'" for script in name.scripts)
        scripts = tuple(script for script in name.scripts if not (is_derivative and script.label == "'"))
        use = self.make_use(formula, replace(name, scripts=scripts), is_followed=bool(cursor))
        is_differentiated |= is_derivative
        is_applied = is_derivative or (argument is not None and (is_differentiated or self._is_call(use, argument)))
        if argument and is_applied:
            cursor.take()
            parts = split_tokens(argument.inner or (), (",", ";"))[0]
            yield from self.scan_tokens(formula, argument.inner or (), True if len(parts) == 1 else None)
            use, role = self.select_component(use, parts), None
        yield replace(use, is_applied=is_applied, is_differentiated=is_differentiated, is_vector=role)
        dropped = [script for script in scripts if not any(script is one for one in use.name.scripts)]
        if use.index and is_applied and len(use.index.tokens) > 1:
            dropped.append(use.index)
        yield from self._scan_scripts(formula, dropped)

    def _is_call(self, use: Use, argument: Token) -> bool:
        if argument.text != "(":
            return False
        parts = split_tokens(argument.inner or (), (",", ";"))[0]
        names = [parse_name(part) for part in parts]
        if all(names):
            bases = [re.sub(r"\\\w+\{(.*?)\}", r"\1", Key(name.base).without_variants.base) for name in names if name]
            return any(base in _USUAL_POINTS or base == "\\theta" or self._base_votes[base] > 0 for base in bases) or (
                use.base in _USUAL_FUNCTIONS
            )
        inner = argument.inner or ()
        has_point = any(
            token.text in _USUAL_POINTS or "\\mathbf" in token.text or token.text == "\\theta"
            for token in walk_tokens(inner)
        )
        is_factor = use.base == "h" and any(token.text == "\\nabla" for token in inner)
        is_scalar = any(token.text in _VECTOR_BRACKETS or token.text in self.functions for token in inner[:1])
        return use.key in self.functions and (use.base in "fF" or (has_point and not is_factor and not is_scalar))
