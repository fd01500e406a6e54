"""From source text to normalized tokens, and back."""

import re
from collections.abc import Sequence

from proofcheck.notes.parse.brackets import pair_brackets
from proofcheck.notes.parse.normalization import normalize_tokens
from proofcheck.notes.parse.vocabulary import NOTE, TERM_LABEL, UNKNOWN_SIGN
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import ERROR_TOKEN, GAP, PROSE, ROW, Token, Tokens, get_span, nest_braces, tokenize

_CLOSERS = {"{": "}", "(": ")", "[": "]", "\\{": "\\}", "\\langle": "\\rangle"}
_SIZE_PREFIX = re.compile(r"\\(?:m?left|[bB]igg?l?)\s*$")


def tokenize_formula(text: str, spans: Sequence[tuple[int, int]], macros: Macros) -> list[Token]:
    """Return the tokens of `spans`, each of which begins a row, followed by the NOTE and TERM_LABEL tokens."""
    tokens: list[Token] = []
    annotations: list[Token] = []
    for start, end in spans:
        expanded = nest_braces(macros.expand(tokenize(text, start, end)))
        tokens += [Token(ROW, start, start), *normalize_tokens(expanded, annotations)]
    return pair_brackets(tokens[1:]) + pair_brackets(annotations)


def remove_annotations(tokens: Tokens) -> list[Token]:
    return [token for token in tokens if token.text not in (NOTE, TERM_LABEL)]


def format_tokens(tokens: Tokens) -> str:
    """Return `tokens` as TeX. Token sequences that are read differently have different results."""
    text = ""
    for token in tokens:
        if token.text in (PROSE, UNKNOWN_SIGN):
            part = f"\\text{{ {token.words} }}" if token.text == PROSE else token.words
        elif token.text in (GAP, ERROR_TOKEN):
            part = " " if token.text == GAP else "?"
        elif token.inner is None:
            part = token.text
        elif token.text == "{" and len(token.inner) == 1 and token.inner[0].inner is None and text[-1:] in "_^":
            inner = format_tokens(token.inner)
            part = inner if len(inner) == 1 else f"{{{inner}}}"
        else:
            closer = token.words or _CLOSERS.get(token.text, token.text)
            part = token.text + " " * token.text[-1].isalpha() + format_tokens(token.inner) + closer
        text += " " * bool(part[:1].isalnum() and re.search(r"\\[A-Za-z]+$", text[-20:])) + part
    return text


def locate_side(text: str, side: Tokens, macros: Macros) -> tuple[int, int] | None:
    """Return the offsets of the source text that spells exactly `side`, or None if no such text exists."""
    if not side:
        return None
    start, end = get_span(*side)
    if prefix := _SIZE_PREFIX.search(text, max(0, start - 12), start):
        start = prefix.start()
    try:
        tokens = tokenize_formula(text, [(start, end)], macros)
    except Unreadable:
        return None
    return (start, end) if format_tokens(tokens) == format_tokens(side) else None
