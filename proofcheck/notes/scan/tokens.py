"""TeX's tokens, each with its span in the source. Unicode mathematics becomes its TeX."""

import html
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from proofcheck.notes.limits import MAX_FORMULA_TOKENS, MAX_NESTING
from proofcheck.notes.scan.source import Unreadable
from proofcheck.printing.names import GREEK


class Token(NamedTuple):
    text: str  # for a group, its opening bracket
    start: int
    end: int
    inner: tuple[Token, ...] | None = None  # a group's contents
    words: str = ""  # what a PROSE or a FAULT says


Tokens = Sequence[Token]

PROSE = "<prose>"
ERROR_TOKEN = "<fault>"  # stands for something unreadable, so that only the relations beside it suffer
GAP = "<gap>"
ROW = "\\\\"
DOTS = "\\dots"
SIGNS = {"=": "eq", ":=": "eq", "=:": "eq", "\\le": "le", "\\ge": "ge", "<": "lt", ">": "gt"}
OPERATORS = ("+", "-", "\\cdot", "/")

_UNICODE = {
    **{letter: "\\" + name for name, letter in GREEK.items()},
    **dict.fromkeys("≤⩽≦", "\\le"),
    **dict.fromkeys("≥⩾≧", "\\ge"),
    **dict.fromkeys("−–‐‑", "-"),
    **dict.fromkeys("·⋅×∙", "\\cdot"),
    **dict.fromkeys("‖∥", "\\|"),
    **dict.fromkeys("⟨〈\u2329", "\\langle"),
    **dict.fromkeys("⟩〉\u232a", "\\rangle"),
    **dict.fromkeys("∗⋆★", "*"),
    **dict.fromkeys("…⋯", DOTS),
    **dict.fromkeys("⇒⟹", "\\implies"),
    **dict.fromkeys("⇔⟺", "\\iff"),
    **dict.fromkeys("′’", "'"),
    "∇": "\\nabla", "∂": "\\partial", "∑": "\\sum", "√": "\\sqrt", "∈": "\\in", "∀": "\\forall", "∃": "\\exists",
    "≠": "\\ne", "≈": "\\approx", "→": "\\to", "∞": "\\infty", "⊤": "\\top", "≔": ":=", "∣": "|", "⁄": "/",
    "𝔼": "\\mathbb{E}", "ℝ": "\\mathbb{R}", "ℕ": "\\mathbb{N}", "ℓ": "\\ell", "∆": "\\Delta", "∼": "\\sim",
    "<=": "\\le", ">=": "\\ge", "...": DOTS,
    "=>": "\\implies", "<=>": "\\iff", "!=": "\\ne", "==": "=", "\\_": "_", "\\*": "*",
}  # fmt: skip
_ACCENTS = {"\u0304": "\\bar", "\u0305": "\\bar", "\u0302": "\\hat", "\u0303": "\\tilde"}
_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱᵏᵗᵀ", "₀₁₂₃₄₅₆₇₈₉₊₋₍₎ₖₜₙᵢⱼₘₛ"
_TOKEN = re.compile(
    rf"(?P<skip>%[^\n]*|[\u200b-\u200d\u2060-\u2063\ufeff\xad])|(?P<space>\s+)|\\[A-Za-z@]+|\\[\s\S]"
    rf"|(?P<script>[{_RAISED}]+|[{_LOWERED}]+)|&[lg]t;=|&(?:[A-Za-z]{{2,30}}|#[0-9]{{1,7}}|#[xX][0-9A-Fa-f]{{1,6}});"
    r"|<=>|[<>!=]=|=>|:=|=:|\.\.\."
    r"|(?<![A-Za-z{])(?P<word>prox|proj|argmin|min|max|exp|log)(?=[_(])|.[\u0302-\u0305]?"
)


def tokenize(text: str, start: int, end: int) -> list[Token]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text, start, end):
        if len(tokens) > MAX_FORMULA_TOKENS:
            raise Unreadable(f"the formula is past the limit of {MAX_FORMULA_TOKENS} tokens; split it", start, end)
        if match.lastgroup != "skip":
            tokens.extend([Token(piece, *match.span()) for piece in _split_match(match)])
    return _unescape_norms(tokens)


def _unescape_norms(tokens: list[Token]) -> list[Token]:
    """Some Markdown needs \\\\| for a norm. No row begins with a bar and a power, so that gives it away."""
    texts = [token.text for token in tokens]
    doubled = {at for at in range(len(texts) - 1) if texts[at] == ROW and texts[at + 1] == "|"}
    if "\\|" in texts or not any(texts[at + 2 : at + 3] in (["^"], ["_"]) for at in doubled):
        return tokens
    return [
        token._replace(text="\\|") if at in doubled else token
        for at, token in enumerate(tokens)
        if at - 1 not in doubled
    ]


def _split_match(match: re.Match[str]) -> list[str]:
    text = match[0]
    if match.lastgroup == "space":
        return [" "]
    if match.lastgroup == "word":
        return ["\\mathrm", "{", *text, "}"]
    if match.lastgroup == "script":
        plain = unicodedata.normalize("NFKC", text)
        return ["^" if text[0] in _RAISED else "_", "{", *(_UNICODE.get(char, char) for char in plain), "}"]
    if len(text) > 1 and text[0] == "&":
        decoded = html.unescape(text)
        if decoded.endswith(";"):
            return list(text)  # an alignment mark before letters
        return [
            piece for inner in _TOKEN.finditer(decoded) for piece in _split_match(inner) if inner.lastgroup != "skip"
        ]
    if text in _UNICODE:
        return [_UNICODE[text]]
    if text[0] == "\\" or text.isascii():
        return ["\\ " if text[1:].isspace() else text]
    plain = unicodedata.normalize("NFKD", text)
    if len(plain) == 2 and plain[1] in _ACCENTS:
        return [_ACCENTS[plain[1]], _UNICODE.get(plain[0], plain[0])]
    if len(plain) == 3 and plain[1] == "⁄":
        return ["\\frac", plain[0], plain[2]]
    return [_UNICODE.get(plain, plain) if len(plain) == 1 else text]


def check_nesting(depth: int, token: Token) -> None:
    if depth > MAX_NESTING:
        raise make_parse_error(
            f"the formula is nested past the limit of {MAX_NESTING} levels; name a part with define", token
        )


def nest_braces(tokens: Tokens) -> list[Token]:
    """Make each pair of braces one token. A brace without a partner becomes an error token."""
    out: list[Token] = []
    opened: list[int] = []
    for token in tokens:
        if token.text == "}" and opened:
            at = opened.pop()
            out[at:] = [Token("{", out[at].start, token.end, tuple(out[at + 1 :]))]
        elif token.text in ("{", "}"):
            if token.text == "{":
                opened.append(len(out))
                check_nesting(len(opened), token)
            out.append(make_error_token(f"this '{token.text}' has no partner; balance the braces", token))
        else:
            out.append(token)
    return out


def get_span(*tokens: Token) -> tuple[int, int]:
    return min(token.start for token in tokens), max(token.end for token in tokens)


def make_parse_error(message: str, *tokens: Token, fix: str = "") -> Unreadable:
    return Unreadable(message, *get_span(*tokens), fix)


def make_error_token(message: str, *tokens: Token) -> Token:
    return Token(ERROR_TOKEN, *get_span(*tokens), words=message)


def get_contents(token: Token) -> Tokens:
    """A command's argument: what is in the braces, or else the single token."""
    return token.inner if token.text == "{" and token.inner is not None else (token,)


def walk_tokens(tokens: Tokens) -> Iterator[Token]:
    for token in tokens:
        yield token
        if token.inner:
            yield from walk_tokens(token.inner)


def join_tokens(tokens: Tokens) -> str:
    """The tokens run together, with the contents of groups but not their brackets."""
    return "".join(token.text for token in walk_tokens(tokens) if token.inner is None)


def split_tokens(tokens: Tokens, separators: Collection[str]) -> tuple[list[list[Token]], list[Token]]:
    """The stretches between the separators, and the separators themselves."""
    parts: list[list[Token]] = [[]]
    result = []
    for token in tokens:
        if token.text in separators and token.inner is None:
            parts.append([])
            result.append(token)
        else:
            parts[-1].append(token)
    return parts, result


class Cursor:
    """A position in a row of tokens. `around` locates errors when the row is empty."""

    def __init__(self, tokens: Tokens, around: Token) -> None:
        self.tokens, self.around, self.at = tokens, around, 0

    def __bool__(self) -> bool:
        return self.at < len(self.tokens)

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead].text if self.at + ahead < len(self.tokens) else ""

    @property
    def last(self) -> Token:
        return self.tokens[self.at - 1] if self.at else self.around

    def take(self) -> Token:
        if not self:
            raise make_parse_error(f"a term is missing next to '{self.last.text}'; complete the formula", self.last)
        self.at += 1
        return self.last

    def accept(self, *texts: str) -> bool:
        result = self.peek() in texts
        self.at += result
        return result
