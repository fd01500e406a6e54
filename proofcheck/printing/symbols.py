"""Names are users' text. They are parsed and regenerated, so the output has only known symbols, fonts and accents."""

import re
import unicodedata
from collections import deque
from typing import NamedTuple

from proofcheck.printing.names import GREEK

_SYMBOLS = GREEK | {
    "ell": "ℓ",
    "star": "⋆",
    "ast": "*",
    "cdot": "·",
    "prime": "′",
    "infty": "∞",
    "dagger": "†",
    "circ": "∘",
    "sharp": "♯",
    "natural": "♮",
    "nabla": "∇",
    "top": "⊤",
    "min": "min",
    "max": "max",
    "inf": "inf",
    "sup": "sup",
}
_COMMANDS = {sign: "\\" + word for word, sign in GREEK.items()}
_ACCENTS = {
    **dict.fromkeys(("bar", "overline"), "\u0304"),
    **dict.fromkeys(("hat", "widehat"), "\u0302"),
    **dict.fromkeys(("tilde", "widetilde"), "\u0303"),
    "dot": "\u0307",
    "ddot": "\u0308",
    "check": "\u030c",
    "underline": "\u0332",
    "vec": "\u20d7",
}
_FONTS = {
    **{font: font for font in ("mathbf", "mathrm", "mathcal", "mathbb", "mathsf", "mathit", "mathfrak", "mathtt")},
    **dict.fromkeys(("boldsymbol", "bm"), "boldsymbol"),
    **dict.fromkeys(("text", "textrm", "operatorname"), "mathrm"),
    "mathscr": "mathcal",
    "textbf": "mathbf",
}
_LONGEST = 200


class StyledText(NamedTuple):
    tex: str
    text: str


class _MalformedNameError(Exception):
    """A name's braces or scripts do not form TeX."""


def format_script(sign: str, content: str) -> str:
    """A subscript or superscript, in braces unless it is one character."""
    return sign + (content if len(content) == 1 else f"{{{content}}}")


def format_symbol(name: str, slot: str = "") -> StyledText:
    """Return `name` in both styles. `slot` is trusted TeX that replaces each #."""
    tokens = deque(re.findall(r"\\[A-Za-z]+|\\.|\S", name[:_LONGEST]))
    try:
        result = _parse_row(tokens, slot)
        if tokens or not result.text:
            raise _MalformedNameError
    except _MalformedNameError:
        letters = re.sub(r"[^A-Za-z0-9]", "", name[:_LONGEST]) or "?"
        return StyledText(rf"\mathrm{{{letters}}}", letters)
    # A word in italics would read as a product.
    return StyledText(
        re.sub(r"^[A-Za-z]{2,}", r"\\mathrm{\g<0>}", result.tex), unicodedata.normalize("NFC", result.text)
    )


def _parse_row(tokens: deque[str], slot: str) -> StyledText:
    tex, text, scripts = "", "", ""
    while tokens and tokens[0] != "}":
        if tokens[0] in ("_", "^"):
            sign = tokens.popleft()
            if sign in scripts:
                raise _MalformedNameError
            scripts += sign
            part = _parse_atom(tokens, slot)
            part = StyledText(format_script(sign, part.tex), format_script(sign, part.text))
        else:
            grouped, primed = tokens[0] == "{", tokens[0] == "'"
            if primed and "^" in scripts:
                raise _MalformedNameError
            scripts = scripts if primed else ""
            part = _parse_atom(tokens, slot)
            part = StyledText(f"{{{part.tex}}}", part.text) if grouped else part
        tex += (" " if part.tex[:1].isalpha() and re.search(r"\\[A-Za-z]+$", tex) else "") + part.tex
        text += part.text
    return StyledText(tex, text)


def _parse_atom(tokens: deque[str], slot: str) -> StyledText:
    if not tokens or tokens[0] in ("}", "_", "^"):
        raise _MalformedNameError
    token = tokens.popleft()
    if token == "{":
        group = _parse_row(tokens, slot)
        if not tokens:
            raise _MalformedNameError
        tokens.popleft()
        return group
    if token == "#" and slot:
        return StyledText(slot, slot)
    if not token.startswith("\\"):
        return _format_character(token)
    word = token[1:]
    if word in _SYMBOLS:
        return StyledText(token, _SYMBOLS[word])
    if word in _ACCENTS or word in _FONTS:
        inner = _parse_atom(tokens, slot)
        marked = inner.text[:1] + _ACCENTS.get(word, "") + inner.text[1:]
        return StyledText(rf"\{_FONTS.get(word, word)}{{{inner.tex}}}", marked)
    return StyledText(rf"\mathrm{{{word}}}", word) if word.isascii() and word.isalpha() else StyledText("?", "?")


def _format_character(sign: str) -> StyledText:
    if sign in _COMMANDS:
        return StyledText(_COMMANDS[sign], sign)
    if sign.isascii():
        return StyledText(sign, sign) if sign.isalnum() or sign in "*+-',()[]" else StyledText("?", "?")
    return StyledText(rf"\text{{{sign}}}", sign) if sign.isalnum() else StyledText("?", "?")
