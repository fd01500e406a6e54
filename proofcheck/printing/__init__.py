"""Trees as mathematics, in TeX and in plain Unicode, and exact values as trees."""

from proofcheck.printing.exact import format_closed_form, from_coef, from_sympy, to_sympy
from proofcheck.printing.expression import format_tex, format_text
from proofcheck.printing.meaning import describe_meaning
from proofcheck.printing.prose import Line, describe_hypotheses

__all__ = [
    "Line",
    "describe_hypotheses",
    "describe_meaning",
    "format_closed_form",
    "format_tex",
    "format_text",
    "from_coef",
    "from_sympy",
    "to_sympy",
]
