"""Splits a formula into relations."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from proofcheck.notes.infer.atoms import Formula, Location
from proofcheck.notes.parse.formula import format_tokens, remove_annotations, tokenize_formula
from proofcheck.notes.parse.names import Name, parse_name
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.tokens import DOTS, GAP, OPERATORS, PROSE, ROW, SIGNS, Token, Tokens, split_tokens

ASSIGNMENTS = ("=", ":=", "\\gets", "\\leftarrow", "\\equiv")
INEQUALITIES = ("<", ">", "\\le", "\\ge")
_OTHER_SIGNS = "in ne neq sim approx preceq succeq preccurlyeq succcurlyeq prec succ subset subseteq to mapsto"
_SIGNS = frozenset({*SIGNS, *ASSIGNMENTS, *("\\" + name for name in _OTHER_SIGNS.split())})
_JOINTS = frozenset({*_SIGNS, *OPERATORS})
_ARROWS = ("\\implies", "\\iff")


@dataclass(frozen=True, eq=False)
class Relation:
    """Expressions with a sign between each two. A lone expression has no sign."""

    formula: Formula
    sides: tuple[Tokens, ...]
    signs: tuple[Token, ...]
    introducer: str = ""  # the words or the quantifier before it in the formula, in lowercase

    @property
    def tokens(self) -> list[Token]:
        return self.select_tokens(0, len(self.signs))

    def select_tokens(self, first: int, last: int) -> list[Token]:
        """Return the tokens from side `first` to side `last`, with the signs between them."""
        later = (token for index in range(first, last) for token in (self.signs[index], *self.sides[index + 1]))
        return [*self.sides[first], *later]

    @property
    def is_quantifier(self) -> bool:
        return self.introducer.startswith(("\\forall", "for "))


def split_relations(formula: Formula) -> list[Relation]:
    """Return the relations of `formula`. In `a, b > 0`, each name gets its own."""
    tokens = [token for token in remove_annotations(formula.tokens) if (token.text, token.words) != (GAP, "&")]
    pieces: list[tuple[str, list[Token]]] = [("", [])]
    for index, token in enumerate(tokens):
        introducer, piece = pieces[-1]
        if token.text in (ROW, GAP):
            following = next((other.text for other in tokens[index : index + 8] if other.text not in (ROW, GAP)), "")
            if piece and piece[-1].text not in _JOINTS and following not in _JOINTS:
                pieces.append(("" if token.text == ROW else introducer, []))
        elif token.text == PROSE:
            pieces.append((introducer if token.words == "and" else token.words.lower().strip(" ,") + " ", []))
        elif token.text in ("\\forall", "\\exists", *_ARROWS):
            pieces.append((token.text, []))
        elif token.text == "," and piece and _continues_range(piece, tokens[index + 1 : index + 2]):
            piece.append(token)
        elif token.text in (",", ";") or (token.text == "." and not (piece and piece[-1].text.isdigit())):
            pieces.append((introducer, []))
        elif token.text == ":" and introducer == "\\forall":
            pieces.append(("", []))
        else:
            piece.append(token)
    relations: list[Relation] = []
    for introducer, piece in reversed(pieces):
        piece = piece[:-1] if piece and piece[-1].text == "." else piece
        sides, signs = split_tokens(piece, _SIGNS)
        shared = relations[-1] if relations else None
        is_listed = (
            shared and len(shared.signs) == 1 and shared.introducer == introducer and parse_name(shared.sides[0])
        )
        if shared and is_listed and parse_name(piece) and (not formula.is_display or shared.is_quantifier):
            sides, signs = [piece, list(shared.sides[1])], list(shared.signs)
        if piece:
            relations.append(Relation(formula, tuple(sides), tuple(signs), introducer))
    return relations[::-1]


def _continues_range(piece: Tokens, following: Tokens) -> bool:
    """Return whether a comma after `piece` separates the items of a range such as `k = 0, 1, ..., K`."""
    is_item = bool(following) and (
        following[0].text == DOTS or (following[0].text.isdigit() and piece[-1].text.isdigit())
    )
    return any(token.text == "=" for token in piece) and (is_item or piece[-1].text == DOTS)


def parse_formula(tex: str, location: Location, macros: Macros | None = None) -> Formula:
    return Formula(tuple(remove_annotations(tokenize_formula(tex, [(0, len(tex))], macros or Macros()))), tex, location)


def has_arrow(formula: Formula) -> bool:
    return any(token.text in _ARROWS for token in formula.tokens)


def parse_call(tokens: Tokens) -> tuple[Name, list[list[Token]]] | None:
    """Return the name and the arguments of a call such as `f(x, y)`, or None."""
    name = parse_name(tokens[:-1]) if tokens and tokens[-1].text == "(" and tokens[-1].inner else None
    return (name, split_tokens(tokens[-1].inner or (), (",", ";", "|"))[0]) if name else None


def replace_tokens(tokens: Tokens, replacements: Mapping[str, str]) -> list[Token]:
    """Return `tokens` with `replacements` for the texts of single tokens, at any depth."""
    return [
        token._replace(text=replacements.get(token.text, token.text))
        if token.inner is None
        else token._replace(inner=tuple(replace_tokens(token.inner, replacements)))
        for token in tokens
    ]


def flatten_tokens(tokens: Tokens) -> str:
    """Return `tokens` without spaces, boldness or the subscript of the Euclidean norm, for pattern matching."""
    text = re.sub(r"\\mathbf\{(\\?\w+)\}", r"\1 ", format_tokens(tokens)).replace(" ", "")
    text = re.sub(r"(\\\|(?:\^2)?)_2", r"\1", text).replace("^{\\top}", "^T").replace("\\cdot", "")
    return re.sub(r"([A-Za-z])'\(", r"\\nabla\1(", text)
