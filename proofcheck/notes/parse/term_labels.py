"""Labels under braces, such as the [1] of \\underbrace{a + b}_{[1]}, by which later displays refer to a term."""

import re
from collections.abc import Iterator

from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.scan.tokens import PROSE, Token, Tokens, get_contents, walk_tokens

_LABEL = re.compile(r"[(\[]?(?:[\w*]+|\\[A-Za-z]+)[)\]]?")
_MAX_EXPANDED_TOKENS = 1000


def format_label(tokens: Tokens) -> str:
    """Return the key of the label `tokens`. It is the same in text and in math mode, and for () and []."""
    text = "".join(token.words if token.text == PROSE else token.text for token in walk_tokens(tokens))
    return re.sub(r"\\mathrm|[{})\]]", "", text).replace("[", "(")


def register_term_labels(scope: Scope, labels: Tokens) -> None:
    """Record the TERM_LABEL tokens `labels` in `scope`. A later label replaces an earlier one."""
    for label in labels:
        term, name = label.inner or (label, label)
        define_term_label(scope, [token for token in get_contents(name) if token.text not in (":=", "=:")], term)


def define_term_label(scope: Scope, label: Tokens, term: Token) -> None:
    """Let `label` stand for the group `term`, in which earlier labels keep their present meaning."""
    if _LABEL.fullmatch(key := format_label(label)):
        scope.term_labels[key] = term._replace(inner=tuple(_expand_labels(scope, get_contents(term))))


def _expand_labels(scope: Scope, tokens: Tokens) -> Iterator[Token]:
    for token in tokens:
        term = find_labelled_term(scope, [token]) if token.text in "([" else None
        is_small = term is not None and sum(1 for _ in walk_tokens([term])) <= _MAX_EXPANDED_TOKENS
        yield token._replace(text="(", inner=term.inner) if term and is_small else token


def find_labelled_term(scope: Scope, tokens: Tokens) -> Token | None:
    """Return the group of the term that has the label `tokens`, or None."""
    return scope.term_labels.get(format_label(tokens)) if scope.term_labels else None
