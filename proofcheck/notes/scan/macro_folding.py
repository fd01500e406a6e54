"""Rewrites generated TeX with the macros that the author used, so that a suggested repair matches the document."""

import re
from collections.abc import Mapping, Sequence

from proofcheck.notes.scan.macros import Macros

_KEY_PREFIX = "macro "  # of the entries that this module adds to a table of spellings
_TOKEN = re.compile(r"#\d|\\[A-Za-z@]+|\\.|\S")
_LAYOUT = re.compile(r"\\(?:m?left|m?right|middle|[bB]igg?[lrm]?|[,;:! ]|ensuremath|xspace|mathop|nolimits|limits)")
_SYNONYMS = {
    **dict.fromkeys(("\\lVert", "\\rVert", "\\Vert"), "\\|"),
    **dict.fromkeys(("\\lvert", "\\rvert", "\\vert"), "|"),
    **dict.fromkeys(("\\operatorname", "\\text"), "\\mathrm"),
    **dict.fromkeys(("\\star", "\\ast"), "*"),
    "\\leq": "\\le",
    "\\geq": "\\ge",
}
_DEPTH_CHANGES = {
    **dict.fromkeys(("{", "(", "[", "\\langle", "\\lVert", "\\lvert"), 1),
    **dict.fromkeys(("}", ")", "]", "\\rangle", "\\rVert", "\\rvert"), -1),
}
_LEFT_BARS = ("\\lVert", "\\lvert")
_MAX_PATTERN_LENGTH = 40


def collect_macro_patterns(source: str, macros: Macros) -> dict[str, str]:
    """Return entries for a table of spellings: the body of each macro that the formula `source` calls."""
    patterns = {}
    for name in dict.fromkeys(_TOKEN.findall(source)):
        macro = macros.defined.get(name)
        if macro and not (any(macro.ends) or macro.opening or macro.default is not None or macro.primitive):
            patterns[_KEY_PREFIX + name] = macro.source
    return patterns


def fold_macros(tex: str, spelling: Mapping[str, str]) -> str:
    """Return `tex` with calls of the macros in `spelling` in place of their bodies."""
    patterns = {
        key.removeprefix(_KEY_PREFIX): pattern
        for key, body in spelling.items()
        if key.startswith(_KEY_PREFIX) and (pattern := _parse_pattern(body))
    }
    for name, pattern in sorted(patterns.items(), key=lambda pair: -len(pair[1])):
        tex = _fold_macro(tex, name, pattern)
    return tex


def _parse_pattern(body: str) -> list[str] | None:
    """Return the tokens of `body`, or None unless it begins and ends with fixed tokens and is more than a number."""
    tokens = [_SYNONYMS.get(token, token) for token in _TOKEN.findall(body) if not _LAYOUT.fullmatch(token)]
    parameters = [token for token in tokens if token[0] == "#"]
    is_delimited = bool(tokens) and "#" not in (tokens[0][0], tokens[-1][0])
    is_distinctive = any(token[0] == "\\" or token in "^_|" for token in tokens)
    is_ordered = parameters == [f"#{index + 1}" for index in range(len(parameters))]
    return tokens if is_delimited and is_distinctive and is_ordered and len(tokens) <= _MAX_PATTERN_LENGTH else None


def _fold_macro(tex: str, name: str, pattern: Sequence[str]) -> str:
    tokens = [match for match in _TOKEN.finditer(tex) if not _LAYOUT.fullmatch(match[0])]
    result, position, index = "", 0, 0
    while index < len(tokens):
        # A call directly after ^ or _ would need braces, and so would change which tokens the script takes.
        match = None if index and tokens[index - 1][0] in "^_" else _match_pattern(tokens, index, pattern)
        if match is None:
            index += 1
            continue
        end, spans = match
        before = re.sub(r"\\left\s*$", "", tex[position : tokens[index].start()])
        arguments = "".join(f"{{{_fold_macro(tex[slice(*span)], name, pattern)}}}" for span in spans)
        position, index = tokens[end - 1].end(), end
        result += before + name + arguments + " " * (not arguments and tex[position : position + 1].isalpha())
    return result + tex[position:]


def _match_pattern(
    tokens: Sequence[re.Match[str]], index: int, pattern: Sequence[str]
) -> tuple[int, list[tuple[int, int]]] | None:
    """Return the index after a match of `pattern` at `index`, and the spans of its arguments."""

    def get_token(position: int) -> str:
        return _SYNONYMS.get(tokens[position][0], tokens[position][0]) if position < len(tokens) else ""

    if _DEPTH_CHANGES.get(tokens[index][0], 0) < 0:
        return None
    spans = []
    for expected, following in zip(pattern, [*pattern[1:], ""], strict=True):
        if expected[0] != "#":
            if get_token(index) != expected:
                return None
            index += 1
            continue
        start, depth = index, 0
        while index < len(tokens):
            if not depth and index > start and get_token(index) == following and tokens[index][0] not in _LEFT_BARS:
                break
            depth += _DEPTH_CHANGES.get(tokens[index][0], 0)
            index += 1
            if depth < 0:
                return None
        if index in (start, len(tokens)):
            return None
        before = re.search(r"\\left\s*$", tokens[start].string[: tokens[start].start()])
        spans.append((before.start() if before else tokens[start].start(), tokens[index - 1].end()))
    return index, spans
