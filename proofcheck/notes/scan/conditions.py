"""Evaluates TeX's conditionals and LaTeX's tests, where the document alone determines them. None is unknown."""

import operator
import re

from proofcheck.notes.limits import MAX_NESTING
from proofcheck.notes.scan.definitions import read_argument
from proofcheck.notes.scan.macros import Macros

_COMMAND = re.compile(r"(\\[A-Za-z@]+)\s*(?:\{\})?")
_NUMBER = r"\s*(-?[0-9]{1,9}|\\[A-Za-z@]+)"
_COMPARISON = re.compile(rf"{_NUMBER}\s*([<=>]){_NUMBER}")
_OPERAND = re.compile(_NUMBER)
_OPERATORS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
_TEST = re.compile(r"\s*((?:\\(?:not|NOT)\s*)?)\\(boolean|equal|isundefined)(?![A-Za-z])")
_UNDEFINED = ("\\undefined", "\\@undefined", "\\relax")
_TAKES_ARGUMENTS = re.compile(r"\s*\{")
_PRIMITIVES = re.compile(r"\\if(?:true|false|x|num|dim|odd|case|cat|defined|csname|[mhv]mode|inner|void|eof|pdf|)")


def expand_text(macros: Macros, text: str) -> str:
    """Replace the macros without arguments in `text`, such as a file name."""

    def expand_command(match: re.Match[str]) -> str:
        macro = macros.defined.get(match[1])
        return macro.source if macro and not (macro.ends or macro.primitive or macro.is_ambiguous) else match[0]

    for _ in range(MAX_NESTING):
        if "\\" not in text or len(text) > 1000:
            break
        text = _COMMAND.sub(expand_command, text)
    return text.strip()


def is_conditional(macros: Macros, name: str, text: str, offset: int) -> bool:
    """Return whether the command `name`, which ends at `offset`, opens a conditional that \\fi closes."""
    meaning = macros.resolve_alias(name)
    if not meaning.startswith("\\if") or meaning == "\\iff":
        return False
    if meaning in macros.defined:
        return macros.defined[meaning].is_ambiguous
    return bool(_PRIMITIVES.fullmatch(meaning)) or not _TAKES_ARGUMENTS.match(text, offset)


def get_switch(macros: Macros, name: str) -> bool | None:
    return {"\\iftrue": True, "\\iffalse": False, "\\ifmmode": False}.get(macros.resolve_alias(name))


def is_defined(macros: Macros, name: str) -> bool | None:
    """Return True for a macro of the document. Any other may come from a package."""
    macro = macros.defined.get(name)
    return True if macro and not (macro.is_tentative or macro.is_ambiguous or macro.primitive) else None


def select_branch(macros: Macros, name: str, text: str, offset: int) -> tuple[int | None, int]:
    """Return the number of \\else and \\or before the branch that is taken, and the offset after the condition."""
    meaning = macros.resolve_alias(name)
    value = get_switch(macros, name)
    if meaning == "\\ifnum" and (match := _COMPARISON.match(text, offset)):
        value, offset = _compare_numbers(macros, match), match.end()
    elif meaning in ("\\ifodd", "\\ifcase") and (match := _OPERAND.match(text, offset)):
        number = _parse_number(macros, match[1])
        if number is None or number < 0:
            return None, match.end()
        return number if meaning == "\\ifcase" else 1 - number % 2, match.end()
    elif meaning == "\\ifdefined":
        operand, offset = read_argument(text, offset)
        value = is_defined(macros, operand)
    elif meaning in ("\\ifx", "\\if") and (match := re.compile(r"\s*(\\[A-Za-z@]+|\w)" * 2).match(text, offset)):
        value, offset = _compare_tokens(macros, meaning, match[1], match[2]), match.end()
    return None if value is None else int(not value), offset


def evaluate_test(macros: Macros, test: str) -> bool | None:
    """Evaluate the first argument of \\ifthenelse."""
    if comparison := _COMPARISON.fullmatch(test.strip()):
        return _compare_numbers(macros, comparison)
    match = _TEST.match(test)
    if match is None:
        return None
    first, offset = read_argument(test, match.end())
    if match[2] == "equal":
        second, offset = read_argument(test, offset)
        value = compare_strings(macros, first, second)
    elif match[2] == "boolean":
        value = get_switch(macros, f"\\if{first}")
    else:
        value = negate(is_defined(macros, first))
    return None if test[offset:].strip() else negate(value) if match[1] else value


def compare_strings(macros: Macros, first: str, second: str) -> bool | None:
    first, second = expand_text(macros, first), expand_text(macros, second)
    return None if "\\" in first + second else first == second


def negate(value: bool | None) -> bool | None:
    return None if value is None else not value


def _parse_number(macros: Macros, text: str) -> int | None:
    text = expand_text(macros, text)
    return int(text) if re.fullmatch(r"-?[0-9]{1,9}", text) else None


def _compare_numbers(macros: Macros, match: re.Match[str]) -> bool | None:
    left, right = _parse_number(macros, match[1]), _parse_number(macros, match[3])
    return None if left is None or right is None else bool(_OPERATORS[match[2]](left, right))


def _compare_tokens(macros: Macros, conditional: str, first: str, second: str) -> bool | None:
    if conditional == "\\if":
        first, second = expand_text(macros, first), expand_text(macros, second)
    if len(first) == len(second) == 1:
        return first == second
    if conditional == "\\if":
        return None
    if first in _UNDEFINED or second in _UNDEFINED:
        return negate(is_defined(macros, first) or is_defined(macros, second))
    if is_defined(macros, first) and is_defined(macros, second):
        return macros.defined[first] == macros.defined[second]
    return None
