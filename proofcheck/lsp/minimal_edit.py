"""Narrows the replacement of a formula to the tokens that change, so that the author's formatting survives."""

import re
from collections.abc import Sequence

_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|[0-9.]+|\S", re.DOTALL)
_MAX_CONTEXT = 6


def narrow_replacement(source: str, old: str, new: str) -> tuple[int, int, str]:
    """Return the offsets in `source` to replace, and their new text.

    `old` is the printed form of `source`, and `new` is that of its replacement. The tokens in which they differ are
    located by their context, which must occur once in `old` and once in `source`. Otherwise all of it is replaced.
    """
    source_matches, new_matches = list(_TOKEN.finditer(source)), list(_TOKEN.finditer(new))
    # An empty string stands for each end, which is context too.
    source_tokens, old_tokens, new_tokens = (["", *_TOKEN.findall(text), ""] for text in (source, old, new))
    prefix_length = _count_common(old_tokens[:-1], new_tokens[:-1])
    suffix_length = _count_common(old_tokens[prefix_length:][::-1], new_tokens[prefix_length:][::-1])
    old_end, new_end = len(old_tokens) - suffix_length, len(new_tokens) - suffix_length
    for context in range(1, _MAX_CONTEXT + 1):
        first = max(0, prefix_length - context)
        pattern = old_tokens[first : old_end + context]
        positions = _find_occurrences(source_tokens, pattern)
        if len(positions) == len(_find_occurrences(old_tokens, pattern)) == 1:
            # Replace everything between the two unchanged neighbours, with the spacing that `new` has there.
            start = positions[0] + prefix_length - first
            span = _get_span_between(source_matches, start, start + old_end - prefix_length, len(source))
            return *span, new[slice(*_get_span_between(new_matches, prefix_length, new_end, len(new)))]
    return 0, len(source), new


def _count_common(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(first, second, strict=False)
    return next((index for index, (a, b) in enumerate(pairs) if a != b), min(len(first), len(second)))


def _find_occurrences(tokens: list[str], pattern: list[str]) -> list[int]:
    return [index for index in range(len(tokens)) if tokens[index : index + len(pattern)] == pattern]


def _get_span_between(matches: Sequence[re.Match[str]], start: int, end: int, length: int) -> tuple[int, int]:
    """Return the offsets of tokens `start` to `end`, counted from 1 and exclusive, with the spaces around them."""
    return matches[start - 2].end() if start > 1 else 0, matches[end - 1].start() if end <= len(matches) else length
