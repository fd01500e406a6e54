"""Divides a display into chains, and accounts for every relation sign in it.

Each sign ends in a link, in a condition or note of a chain that has links, or in an unread link of its own. The only
exceptions are the signs of ranges in scripts, and the type annotations `x ∈ ℝ^d` and `f : A → B`.
"""

import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from proofcheck.notes.limits import MAX_DISPLAY_PARTS
from proofcheck.notes.parse.chain import STATE_CONDITION, Chain, Link, is_type_annotation
from proofcheck.notes.parse.chain_builder import ChainBuilder
from proofcheck.notes.parse.clauses import create_caveat, merge_context
from proofcheck.notes.parse.formula import remove_annotations
from proofcheck.notes.parse.names import begins_name
from proofcheck.notes.parse.prose import WordRole, classify_words, contains_relation_sign
from proofcheck.notes.parse.rows import SEPARATORS, has_relation
from proofcheck.notes.parse.vocabulary import MAP_ARROWS, NON_RELATIONS, NOTE, RELATIONS, TERM_LABEL, UNKNOWN_SIGN
from proofcheck.notes.scan.tokens import (
    ERROR_TOKEN,
    PROSE,
    ROW,
    Token,
    Tokens,
    make_error_token,
    make_parse_error,
    split_tokens,
    walk_tokens,
)

__all__ = ["Chain", "Link", "split_chains"]
_OPERATOR_SYMBOLS = frozenset("±∓÷∏∫∘⊗⊕⊙∩∪∖∅")


def split_chains(tokens: Tokens) -> list[Chain]:
    """Return the chains of a display that have links. `sort_out` then tells claims from conditions."""
    body = remove_annotations(tokens)
    if sum(token.text in RELATIONS or token.text in SEPARATORS for token in body) > MAX_DISPLAY_PARTS:
        raise make_parse_error(
            f"the display is past the limit of {MAX_DISPLAY_PARTS} signs and separators; split it", *body
        )
    builder = ChainBuilder(any(token.text == ROW and token.words.startswith("multline") for token in body))
    for row in split_tokens(body, (ROW,))[0]:
        builder.add_row(row)
    for above, chain in pairwise(builder.chains):
        if chain.tokens[0].text == "-" and not has_relation(chain.tokens):
            message = "it is unclear whether this continues the sum above; remove the punctuation before it"
            above.tokens.append(make_error_token(message, chain.tokens[0]))
    chains = [chain for chain in builder.chains if chain.list_links()]
    for chain in chains:
        merge_context(chain, builder.shared)
        chain.labels = [token for token in tokens if token.text == TERM_LABEL]
    notes = [token for token in tokens if token.text == NOTE]
    for note in notes if chains else ():
        _attach_note(_find_chain(chains, note), note)
    unknown = [sign for chain in builder.chains if not chain.list_links() for sign in _find_unknown_signs(chain.tokens)]
    return [*chains, *_account_for_signs([*body, *notes], chains, builder.repeated_signs), *unknown]


def _find_chain(chains: list[Chain], token: Token) -> Chain:
    """Return the last of `chains` that starts by `token`."""
    return next((chain for chain in reversed(chains) if chain.tokens[0].start <= token.start), chains[0])


def _attach_note(chain: Chain, note: Token) -> None:
    """Attach the relations and the restricting words of an annotation, at the position of what it annotates."""
    inner = note.inner or ()
    for token in walk_tokens(inner):
        if token.text == "?" or (token.text == PROSE and _may_restrict(token.words)):
            chain.caveats.append(create_caveat(token)._replace(start=note.start, end=note.end))
    if any(_find_signs(inner)):
        parts = inner[0].inner if len(inner) == 1 and inner[0].text == "(" and inner[0].inner else inner
        chain.notes.append([parts[0]._replace(start=note.start), *parts[1:]])


def _may_restrict(words: str) -> bool:
    role = classify_words(words)
    return role is WordRole.RESTRICTION or (role is WordRole.CONDITION and words.lower() not in ("with", "where"))


def _find_signs(tokens: Tokens) -> Iterator[tuple[Token, Tokens]]:
    """Yield each relation sign outside scripts, with the tokens that directly contain it."""
    for index, token in enumerate(tokens):
        if token.text in RELATIONS:
            right = split_tokens(tokens[index + 1 : index + 5], (*RELATIONS, *SEPARATORS, ROW))[0][0]
            if not is_type_annotation(token, right):
                yield token, tokens
        elif token.text == PROSE and contains_relation_sign(token.words):
            yield token, tokens
        elif token.inner and not (index and tokens[index - 1].text in ("_", "^")):
            yield from _find_signs(token.inner)


def _account_for_signs(tokens: Tokens, chains: list[Chain], repeated: list[Token]) -> Iterator[Chain]:
    """Yield an unread chain for each sign in `tokens` that `chains` do not hold. Limits become notes."""
    covered = {id(token) for token in repeated}
    for chain in chains:
        pieces = [piece for left, sign, right in chain.list_links() for piece in (left, [sign], right)]
        for owner in (chain, *(candidate.chain for candidate in chain.candidates)):
            pieces += [*owner.conditions, *owner.asides, *owner.notes, *[owner.tokens] * (owner is not chain)]
        covered.update(id(token) for piece in pieces for token in walk_tokens(piece))
    for sign, siblings in _find_signs([token for token in tokens if not (chains and token.text == NOTE)]):
        if id(sign) in covered:
            continue
        is_map = sign.text == "\\mapsto" or any(token.text == ":" for token in siblings)
        if sign.text in MAP_ARROWS and (chains or is_map):
            if not is_map:
                index = next(index for index, token in enumerate(siblings) if token is sign)
                _find_chain(chains, sign).notes.append(split_tokens(siblings[index:], (*SEPARATORS, ROW))[0][0])
            continue
        message = f"it is unclear whether this relation is a claim or a condition; {STATE_CONDITION}"
        if sign.text in MAP_ARROWS:
            message = "limits are not read; state the bound for each step, or `skip` this display"
        yield _create_unread_chain(sign, message)


def _find_unknown_signs(tokens: Tokens) -> Iterator[Chain]:
    """Yield an unread chain if `tokens` hold an unknown command or symbol, which may be a relation sign."""
    for token in tokens:
        text = token.text
        is_command = text[0] == "\\" and text[1:].replace("@", "").isalpha() and not begins_name(text)
        is_symbol = not text.isascii() and unicodedata.category(text[0]) == "Sm" and text not in _OPERATOR_SYMBOLS
        if text == ERROR_TOKEN and "argument" in token.words:
            yield _create_unread_chain(token, token.words)
            return
        if (is_command and text not in NON_RELATIONS and text not in RELATIONS) or is_symbol:
            message = f"'{text}' may be a relation sign; if it is a macro, define it or name its file with `macros`"
            yield _create_unread_chain(token, message)
            return


def _create_unread_chain(token: Token, message: str) -> Chain:
    return Chain(
        [Token(UNKNOWN_SIGN, token.start, token.end, words=token.text)], parse_error=make_error_token(message, token)
    )
