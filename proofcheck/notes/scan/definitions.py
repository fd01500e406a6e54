"""Parses TeX's definitions of macros, switches and environments into a `Macros` table."""

import re
from dataclasses import replace

from proofcheck.notes.scan.macros import AMBIGUOUS, STAR, Macro, Macros, merge_definitions
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import tokenize

# These give a macro a meaning that is not evaluated here.
_OPAQUE_DEFINERS = (
    r"[egx]?(?:app|pre)to|g@addto@macro|x?(?:patch|appto|preto)cmd|(?:math)?chardef|pgfmath(?:set|truncate)macro"
    r"|FP(?:eval|set)|g?undef"
)
DEFINERS = (
    r"(?:\\(?:global|long|protected|outer|expandafter)\s*){0,4}"
    r"\\(?:(?:new|renew|provide)(?:commandx?|robustcmd)|DeclareRobustCommand|DeclareMathOperator"
    r"|DeclarePairedDelimiterX?|(?:New|Renew|Provide|Declare)(?:(?:Expandable)?DocumentCommand|CommandCopy)"
    r"|(?:re)?newenvironment|(?:New|Renew)(?:Environ|DocumentEnvironment)|(?:cs|protected@)?[gex]?def|let|newif"
    rf"|LetLtxMacro|{_OPAQUE_DEFINERS})(?![A-Za-z@])\*?"
)
PACKAGES = {
    "physics": r"\def\norm#1{\lVert#1\rVert}\def\abs#1{\lvert#1\rvert}\def\grad{\nabla}\def\qty{}\def\vb{\mathbf}"
}
_SPACE = r"(?:\s|%[^\n]*)*+"
_NAME = re.compile(
    rf"{_SPACE}(?:\\csname\s*(?P<bare>[^\\]{{1,100}})\\endcsname|\{{\s*(\\?[A-Za-z@]+\*?|\\.)\s*\}}|(\\[A-Za-z@]+|\\.))"
)
OPTION = re.compile(rf"{_SPACE}\[([^\]\n]{{0,200}})\]")
_PARAMETERS = re.compile(r"[^{}\n%]{0,80}")
_ARGUMENT_START = re.compile(rf"{_SPACE}=?\s*(\\[A-Za-z@]+|\\.|\S)")
_BRACE = re.compile(r"\\.|%[^\n]*|[{}]")


def find_argument(text: str, offset: int) -> tuple[int, int, int]:
    """Return the start and end of the contents of the TeX argument at `offset`, and the offset after the argument."""
    first = _ARGUMENT_START.match(text, offset)
    if first is None or first[1] != "{":
        return (*first.span(1), first.end()) if first else (offset, offset, offset)
    depth = 0
    for brace in _BRACE.finditer(text, first.start(1)):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return first.end(), brace.start(), brace.end()
    raise Unreadable("this '{' is never closed; balance the braces", *first.span(1))


def read_argument(text: str, offset: int) -> tuple[str, int]:
    """Return the contents of the TeX argument at `offset`, and the offset after it."""
    start, end, offset = find_argument(text, offset)
    return text[start:end], offset


def set_switch(macros: Macros, name: str, value: bool | None) -> None:
    """Set the conditional `name`, such as \\ifdraft. A `value` of None is unknown."""
    macros.assign(name, AMBIGUOUS if value is None else Macro((f"\\if{str(value).lower()}",), primitive=True))


def declare_switch(macros: Macros, name: str) -> None:
    """Do what \\newif does for `name`, which is given without its leading \\if."""
    set_switch(macros, f"\\if{name}", False)
    for value in ("true", "false"):
        macros.assign(f"\\{name}{value}", _create_macro(f"\\let\\if{name}\\if{value}"))


def read_definition(macros: Macros, definer: str, text: str, offset: int, is_tex: bool) -> int:
    """Apply the definition that follows `definer` at `offset`, and return the offset after it.

    With `is_tex`, \\newcommand does not replace a definition, as in LaTeX; otherwise it does, as in MathJax.
    """
    match = _NAME.match(text, offset)
    if match is None:
        return offset
    command = definer.rpartition("\\")[2].rstrip("*")
    name, offset = match["bare"] or match[2] or match[3], match.end()
    if "environ" in command.lower():
        return _read_environment(macros, command, name, text, offset)
    name = name.strip() if name.startswith("\\") else f"\\{name.strip()}"
    if command == "newif":
        declare_switch(macros, name.removeprefix("\\if"))
        return offset
    if command in ("let", "LetLtxMacro") or command.endswith("Copy"):
        other, offset = read_argument(text, offset)
        macro = macros.defined.get(other, Macro((other,), primitive=True))
    elif re.fullmatch(_OPAQUE_DEFINERS, command):
        macro = AMBIGUOUS
    else:
        macro, offset = _read_macro(command, text, offset)
        if command.endswith(("edef", "xdef")):
            macro = _expand_body(macros, macro)
    old = macros.defined.get(name)
    if name == "\\csname" or ("\\expandafter" in definer and not match["bare"]):
        name, macro = (name, AMBIGUOUS) if old else ("", macro)
    elif old and macro.source.lstrip().startswith("\\@ifstar"):
        macro = old  # it only swaps a delimiter's starred and plain forms, which mean the same
    elif old and command.lower().startswith("provide"):
        macro = merge_definitions(old, macro) if old.is_tentative or old.primitive else old
    elif old and is_tex and command.lower().startswith("new") and not (old.is_default or old.is_tentative):
        macro = merge_definitions(old, macro)
    if name:
        is_global = "\\global" in definer or command.removeprefix("cs").removeprefix("protected@")[0] in "gx"
        macros.assign(name, macro, is_global)
    return offset


def mark_as_defaults(macros: Macros) -> None:
    """Let \\newcommand replace every definition made so far."""
    for name, macro in list(macros.defined.items()):
        macros.assign(name, replace(macro, is_default=True))


def _split_tokens(tex: str) -> tuple[str, ...]:
    return tuple(token.text for token in tokenize(tex, 0, len(tex)))


def _create_macro(body: str) -> Macro:
    return Macro(_split_tokens(body), source=body)


def _read_macro(command: str, text: str, offset: int) -> tuple[Macro, int]:
    opening, delimiters, default = "", [], None
    if command.endswith("def") and (parameters := _PARAMETERS.match(text, offset)):
        opening, *delimiters = (part.strip() for part in re.split(r"#\d", parameters[0]))
        offset = parameters.end()
    elif "Document" in command:
        signature, offset = read_argument(text, offset)
        letters = re.findall(r"[A-Za-z](?:\{[^{}]*\})?", signature)
        delimiters = [{"m": "", "s": STAR}.get(letter, "unsupported") for letter in letters]
        if letters and letters[0].startswith("O{"):
            default = _split_tokens(letters[0][2:-1])
    elif count := OPTION.match(text, offset):
        delimiters, offset = [""] * (int(count[1]) if re.fullmatch(r" *[0-9] *", count[1]) else 0), count.end()
        if option := OPTION.match(text, offset):
            default, offset = _split_tokens(option[1]), option.end()
    body, offset = read_argument(text, offset)
    is_delimiter = command.startswith("DeclarePaired")
    if is_delimiter:
        right, offset = read_argument(text, offset)
        middle, offset = read_argument(text, offset) if command.endswith("X") else ("#1", offset)
        body, delimiters = f"\\left{body} {middle} \\right{right}", delimiters or [""]
    elif command == "DeclareMathOperator":
        body = f"\\operatorname{{{body}}}"
    elif command.endswith("commandx") and default is not None:
        return AMBIGUOUS, offset
    return Macro(_split_tokens(body), tuple(delimiters), opening, default, is_delimiter, source=body), offset


def _expand_body(macros: Macros, macro: Macro) -> Macro:
    try:
        body = tuple(token.text for token in macros.expand(tokenize(macro.source, 0, len(macro.source))))
    except Unreadable:
        return AMBIGUOUS
    if body == macro.body:
        return macro
    return replace(macro, body=body, source="".join(text + " " * text[1:].isalpha() for text in body))


def _read_environment(macros: Macros, command: str, name: str, text: str, offset: int) -> int:
    macro, offset = _read_macro(command, text, offset)
    if command.endswith("Environ"):
        before, body, _ = macro.source.partition("\\BODY")
        macros.environments[name] = before if body else "\\comment"
        return offset
    macros.environments[name] = macro.source
    return find_argument(text, offset)[2]
