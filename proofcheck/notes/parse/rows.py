"""Splits one row of a display into pieces of mathematics and the separators between them."""

import re
from itertools import takewhile
from typing import NamedTuple

from proofcheck.notes.parse.prose import WordRole, classify_words
from proofcheck.notes.parse.vocabulary import LETTERS, RELATIONS
from proofcheck.notes.scan.tokens import GAP, OPERATORS, PROSE, SIGNS, Token, Tokens, join_tokens, make_error_token

JOINERS = frozenset({"", *OPERATORS, *RELATIONS})  # a gap beside one of these separates nothing
ARROWS = ("\\implies", "\\iff")
SEPARATORS = (",", ";", ".", ":", GAP, PROSE, "\\forall", "\\exists", *ARROWS)
_TAG = re.compile(
    r"[A-Z]?[\d.]+[a-z]?'?|[a-zA-Z]|[ivx]+|[IVX]+|\*+\w{0,2}|\w\*+|\\(?:d?dagger|triangle|diamond|bigstar|\w+suit)"
    r"|(?:\\mathrm\{\w+\}[\d.]*)+"
)


class Piece(NamedTuple):
    separator: Token | None  # the token before it; None at the start of the row
    tokens: list[Token]


def has_relation(tokens: Tokens) -> bool:
    return any(token.text in RELATIONS for token in tokens)


def has_comparison(tokens: Tokens) -> bool:
    return any(token.text in SIGNS for token in tokens)


def is_tag(tokens: Tokens) -> bool:
    """Return whether `tokens` spell an equation number or a mark, such as 2.1, iv or *."""
    return bool(_TAG.fullmatch(join_tokens(tokens)))


def split_row(row: Tokens) -> list[Piece]:
    row = [part for index, token in enumerate(row) for part in _expand_bracket(token, row[index - 1 : index])]
    row = [token for index, token in enumerate(row) if token.text != GAP or not index or row[index - 1].text != GAP]
    texts = ["", *(token.text for token in row), ""]
    signs = [index for index, token in enumerate(row) if token.text in RELATIONS] or [0]
    pieces = [Piece(None, [])]
    for index, token in enumerate(row):
        before, after, is_between_signs = texts[index], texts[index + 2], signs[0] < index < signs[-1]
        if token.text == GAP and after == "-" and is_between_signs and before not in (*SEPARATORS, *SIGNS):
            message = "it is unclear whether a new relation starts here; put a comma before it"
            pieces[-1].tokens.append(make_error_token(message, token))
        elif token.text == GAP and (
            {before, after} & JOINERS or (index < signs[0] and _is_alignment_mark(pieces, token, after))
        ):
            continue
        elif token.text == "\\to" and is_between_signs and _separates_relations(row, signs, index):
            pieces.append(Piece(token._replace(text="\\iff"), []))
        elif token.text in SEPARATORS and not (token.text == "." and after.isdigit()):
            pieces.append(Piece(token, []))
        else:
            pieces[-1].tokens.append(token)
    return pieces


def _separates_relations(row: Tokens, signs: list[int], index: int) -> bool:
    """Return whether the arrow at `index` has a comparison directly on each side, as in a ≤ b → c ≤ d."""
    position = signs.index(index)
    between = row[signs[position - 1] : signs[position + 1] + 1]
    return between[-1].text in SIGNS and not any(token.text in (PROSE, ",", ":") for token in between)


def _is_alignment_mark(pieces: list[Piece], gap: Token, after: str) -> bool:
    """Return whether `gap` is an & within the first side of a row, and not one that ends a label."""
    before = pieces[-1].tokens
    is_within = len(pieces) == 1 and len(before) > 2 and before[-1].inner is not None
    return gap.words == "&" and is_within and after not in SEPARATORS


def _expand_bracket(token: Token, previous: Tokens) -> Tokens:
    """Replace a bracket that holds words by the condition in it, or by one PROSE token."""
    if token.text not in ("(", "[") or not token.inner:
        return [token]
    first = token.inner[0]
    role = classify_words(first.words) if first.text == PROSE else None
    if first.text == "\\forall" or role in (WordRole.QUANTIFIER, WordRole.CONDITION):
        return [*token.inner, token._replace(text=":", inner=None)]
    words = " ".join(inner.words for inner in token.inner if inner.text == PROSE)
    is_separate = not previous or previous[0].text in SEPARATORS
    if words and (is_separate or classify_words(words) in (WordRole.REASON, WordRole.EMPTY)):
        return [Token(PROSE, token.start, token.end, token.inner, f"({words})")]
    return [token]


def get_separators_before(row: Tokens, token: Token) -> list[Token]:
    """Return the gaps and commas that directly precede `token` in `row`."""
    before = [other for other in row if other.end <= token.start]
    return list(takewhile(lambda other: other.text in (GAP, ","), reversed(before)))


def starts_column(row: Tokens, token: Token) -> bool:
    """Return whether an &, and no comma, separates `token` from what precedes it."""
    gaps = get_separators_before(row, token)
    return any(gap.words == "&" for gap in gaps) and all(gap.text == GAP for gap in gaps)


def get_sign_columns(row: Tokens, tokens: Tokens) -> list[int]:
    """Return, for each relation sign in `tokens`, the number of & before it in `row`."""
    columns, column, signs = [], 0, {id(token) for token in tokens if token.text in RELATIONS}
    for token in row:
        column += token.text == GAP and token.words == "&"
        columns += [column] if id(token) in signs else []
    return columns


def is_label(piece: Piece, following: Token | None, has_claim: bool) -> bool:
    """Return whether `piece` is an equation number, the name of a reason, or the L of "L-smooth"."""
    separator, tokens = piece
    if has_relation(tokens) or tokens[0].text in OPERATORS:
        return False
    if separator is None and following is None and (len(tokens) > 1 or join_tokens(tokens) in LETTERS):
        return False
    is_separate = has_claim or (following is not None and following.text in (GAP, ":"))
    if len(tokens) == 1 and (tokens[0].text in "([" or (is_separate and tokens[0].text.startswith("\\mathrm"))):
        return is_tag(tokens)
    return (
        has_claim
        and following is not None
        and following.text == PROSE
        and bool(following.words.strip("()"))
        and len(tokens) <= 3
    )
