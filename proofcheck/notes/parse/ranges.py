"""The ranges of indices, as they are written under a sum or after "for"."""

from typing import NamedTuple

from proofcheck.notes.parse.names import Script
from proofcheck.notes.parse.vocabulary import LETTERS
from proofcheck.notes.scan.tokens import DOTS, SIGNS, Token, Tokens, join_tokens, make_parse_error, split_tokens

RANGE_FIX = "give its range as _{k=0}^{K} or _{0 \\le k \\le K}"


class Limits(NamedTuple):
    letter: str
    first: Tokens  # empty where it is not written
    last: Tokens


def is_space(tokens: Tokens) -> bool:
    """Return whether `tokens` name the space of all points, such as \\mathbb{R}^d."""
    text = join_tokens(tokens)
    is_power = text[:-1] in ("\\mathbb{R}^", "\\mathbf{R}^") and text[-1].isalpha()
    return is_power or text in ("\\mathcal{H}", "\\mathbb{E}")


def parse_listed_range(tokens: Tokens, is_integer: bool = False) -> tuple[Tokens, Tokens] | None:
    """Return the bounds of `0, 1, ..., K`, `\\{0, ..., K\\}` or `[K]`. The last is empty if the list has no end.

    With `is_integer`, the interval `[0, K]` is such a range too.
    """
    if len(tokens) == 1 and tokens[0].text in ("\\{", "[") and tokens[0].inner:
        group, items = tokens[0], split_tokens(tokens[0].inner, (",",))[0]
        if group.text == "[" and len(items) == 1:
            return [group._replace(text="1", inner=None)], items[0]
        if group.text == "[" and len(items) == 2 and not any(token.text == DOTS for token in tokens[0].inner):
            return (items[0], items[1]) if is_integer and not group.words else None
        tokens = tokens[0].inner
    halves, _ = split_tokens(tokens, (DOTS,))
    if len(halves) != 2:
        return None
    heads, tails = ([part for part in split_tokens(half, (",",))[0] if part] for half in halves)
    numbers = [join_tokens(head) for head in heads]
    is_consecutive = all(number.isdecimal() and len(number) < 9 for number in numbers) and all(
        int(number) == int(numbers[0]) + index for index, number in enumerate(numbers)
    )
    if not heads or len(tails) > 1 or not (len(heads) == 1 or is_consecutive):
        return None
    return heads[0], tails[0] if tails else []


def parse_limits(command: Token, scripts: list[Script]) -> Limits:
    """Return the variable and the bounds in the `scripts` of a sum, a product, a minimum or a maximum."""
    if not scripts and command.text == "\\sum":
        return Limits("i", [], [])
    below, above = ([token for script in scripts if script.mark == mark for token in script.tokens] for mark in "_^")
    sides, signs = split_tokens(below, (*SIGNS, "\\in"))
    shape = [sign.text for sign in signs]
    one, plus, minus = (command._replace(text=text) for text in "1+-")
    bounds: tuple[Tokens, Tokens] | None = None
    if shape == ["="] and above:
        bounds = sides[1], above
    elif above:
        pass
    elif not shape:
        bounds = [], []
    elif shape in (["="], ["\\in"]):
        bounds = parse_listed_range(sides[1], is_integer=True)
    elif len(shape) == 2 and set(shape) <= {"\\le", "<"}:
        bounds = sides[0] + [plus, one] * (shape[0] == "<"), sides[2] + [minus, one] * (shape[1] == "<")
        sides = sides[1:]
    elif shape in (["<"], ["\\le"]):
        bounds = [], sides[1] + [minus, one] * (shape == ["<"])
    if (
        bounds is None
        or not all(sides[:2] if shape else sides)
        or len(sides[0]) != 1
        or sides[0][0].text not in LETTERS
    ):
        raise make_parse_error(f"the range of '{command.text}' is not understood; {RANGE_FIX}", command, *below)
    return Limits(sides[0][0].text, *bounds)
