"""The two notations. They differ in their signs alone; what needs brackets is decided in `expression`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from proofcheck.printing.symbols import StyledText, format_script, format_symbol

_SIGNS = {
    "minus": StyledText("-", "−"),
    "le": StyledText(r"\le", "≤"),
    "lt": StyledText("<", "<"),
    "ge": StyledText(r"\ge", "≥"),
    "gt": StyledText(">", ">"),
    "eq": StyledText("=", "="),
    "in": StyledText(r"\in", "∈"),
    "from": StyledText(r"\sim", "~"),
    "maps to": StyledText(r"\mapsto", "↦"),
    "forall": StyledText(r"\forall ", "∀"),
    "such that": StyledText(r"\colon ", ": "),
    "dots": StyledText(r"\cdots", "⋯"),
    "grad": StyledText(r"\nabla ", "∇"),
    "subgrad": StyledText(r"\partial ", "∂"),
    "sum": StyledText(r"\sum", "Σ"),
    "expect": StyledText(r"\mathbb{E}", "E"),
    "projection": StyledText(r"\Pi", "Π"),
    "indicator": StyledText(r"\iota", "ι"),
    "adjoint": StyledText(r"^{\top}", "ᵀ"),
    **{word: StyledText("\\" + word, word) for word in ("min", "max", "exp", "log")},
    "argmin": StyledText(r"\arg\min ", "argmin "),
}
# Markdown would take the backslash of \| and \{ for an escape, and a bare | for a table's border.
_FENCES = {
    "round": (StyledText("(", "("), StyledText(")", ")")),
    "square": (StyledText("[", "["), StyledText("]", "]")),
    "norm": (StyledText(r"\lVert ", "‖"), StyledText(r" \rVert", "‖")),
    "abs": (StyledText(r"\lvert ", "|"), StyledText(r" \rvert", "|")),
    "inner": (StyledText(r"\langle ", "⟨"), StyledText(r" \rangle", "⟩")),
}
_RAISED = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_SUBSCRIPTED = r"_(\{.*\}|.)(\^(\{.*\}|.)|')*$"


@dataclass(frozen=True)
class Style:
    is_tex: bool
    spelling: Mapping[str, str] = field(default_factory=dict)

    def _select_style(self, both: StyledText) -> str:
        return both.tex if self.is_tex else both.text

    def format_sign(self, name: str) -> str:
        return self._select_style(_SIGNS[name])

    def format_word(self, word: str) -> str:
        letters = " ".join(re.findall(r"[A-Za-z0-9]+", word))
        return r"\mathrm{" + letters.replace(" ", "~") + "}" if self.is_tex else letters

    def format_name(self, name: str) -> str:
        spelling = self.spelling.get(name, name)
        if name in self.spelling:  # the pattern of a sequence, such as x^{(#)}, without its index
            spelling = re.sub(r"[_^](#|\{[^{}]*#[^{}]*\})", "", spelling)
        return self._select_style(format_symbol(spelling))

    def format_item(self, name: str, index: str) -> str:
        pattern = self.spelling.get(name, "")
        if "#" in pattern:
            return format_symbol(pattern, self._remove_spaces(index)).tex
        return self.add_subscript(self.format_name(name), index)

    def _remove_spaces(self, content: str) -> str:
        return re.sub(r" ([-−+=]) ", r"\1", content)

    def add_subscript(self, base: str, index: str) -> str:
        if re.search(_SUBSCRIPTED, base):
            base = f"{{{base}}}" if self.is_tex else f"({base})"
        return base + format_script("_", self._remove_spaces(index))

    def add_superscript(self, base: str, exponent: str) -> str:
        if not self.is_tex and re.fullmatch(r"−?\d+", exponent):
            return base + exponent.translate(_RAISED)
        return base + format_script("^", self._remove_spaces(exponent))

    def add_limits(self, operator: str, first: str, last: str) -> str:
        return operator + format_script("_", self._remove_spaces(first)) + format_script("^", self._remove_spaces(last))

    def add_brackets(self, content: str, shape: str = "round") -> str:
        opening, closing = map(self._select_style, _FENCES[shape])
        if self.is_tex and re.search(r"\\(frac|sum)", content):
            return rf"\left{opening}{content}\right{closing.lstrip()}"
        return opening + content + closing

    def format_product(self, left: str, right: str) -> str:
        if self.is_tex:
            reads_as_number = right[0].isdigit() or (right.startswith(r"\frac") and left.isdigit())
            return left + (r" \cdot " if reads_as_number else " ") + right
        if right[0].isdigit():
            return f"{left}·{right}"
        needs_space = re.search(r"([_^].|\}|[a-z]{2})$", left) or re.match(
            r"[a-z]{2}|[A-Za-z](_.|_\{[^ ]*\})?[(\[]|Σ", right
        )
        return left + (" " if needs_space and not left.isdigit() else "") + right


TEXT = Style(is_tex=False)
