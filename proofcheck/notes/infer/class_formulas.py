"""Recognizes the inequalities that define a class of functions, and the usual symbols for such classes."""

import re
from dataclasses import dataclass

from proofcheck.notes.infer.relations import Relation, flatten_tokens

_PLACEHOLDERS = {
    "F": r"(?:\\[A-Za-z]+?|[A-Za-z])(?:_\w)?",
    "A": r"(?:\\(?:tilde|bar|hat)\{\w\}|\\theta|[a-z])(?:\^?\{?'\}?|_\d)?",
    "C": r"(?:\\[A-Za-z]+?|[A-Za-z])(?:_\w|_\{[^{}]*(?:\{[^{}]*\})?\})?",
}
_PLACEHOLDERS["B"] = _PLACEHOLDERS["A"]
_DISTANCE = r"\\\|(?:<A>-<B>|<B>-<A>)\\\|"
_GRADIENT = r"\\nabla<F>\(<B>\)"
_LINEAR = (
    rf"(?:\\langle{_GRADIENT},<A>-<B>\\rangle|\\langle<A>-<B>,{_GRADIENT}\\rangle"
    rf"|{_GRADIENT}(?:\^T)?\(<A>-<B>\)|\(<A>-<B>\)\^T{_GRADIENT})"
)
_QUADRATIC = rf"\\frac\{{<C>\}}\{{2\}}{_DISTANCE}\^2"
_HESSIAN = r"(?=\\nabla\^2|.{1,3}'')(?:\\nabla\^2)?<F>(?:'')?(?:\(<A>\))?"
_BELOW, _ABOVE, _IDENTITY = r"\\prec(?:curly)?eq", r"\\succ(?:curly)?eq", r"I(?:_\w)?"
_TEMPLATES = (
    ("smooth", rf"\\\|\\nabla<F>\(<A>\)-{_GRADIENT}\\\|\\le<C>{_DISTANCE}"),
    ("smooth", rf"\|<F>\(<A>\)-<F>\(<B>\)-{_LINEAR}\|\\le{_QUADRATIC}"),
    ("smooth", rf"-<C>{_IDENTITY}{_BELOW}{_HESSIAN}{_BELOW}<C>{_IDENTITY}"),
    ("smooth", rf"\\\|{_HESSIAN}\\\|\\le<C>"),
    ("smooth", rf"(?:<C>{_IDENTITY}|0){_BELOW}{_HESSIAN}{_BELOW}(?P<upper>{_PLACEHOLDERS['C']}){_IDENTITY}"),
    ("Lipschitz", rf"\|<F>\(<A>\)-<F>\(<B>\)\|\\le<C>{_DISTANCE}"),
    ("strongly convex", rf"<F>\(<A>\)\\ge<F>\(<B>\)\+{_LINEAR}\+{_QUADRATIC}"),
    ("strongly convex", rf"<F>\(<B>\)\+{_LINEAR}\+{_QUADRATIC}\\le<F>\(<A>\)"),
    ("strongly convex", rf"{_HESSIAN}{_ABOVE}<C>{_IDENTITY}"),
    ("convex", rf"<F>\(<A>\)\\ge<F>\(<B>\)\+{_LINEAR}"),
    ("upper bounded", rf"<F>\(<A>\)\\le<F>\(<B>\)\+{_LINEAR}\+{_QUADRATIC}"),
    ("doubly upper bounded", rf"<F>\(<A>\)\\le<F>\(<B>\)\+{_LINEAR}\+<C>{_DISTANCE}\^2"),
    ("doubly convex", rf"<F>\(<A>\)\\ge<F>\(<B>\)\+{_LINEAR}\+<C>{_DISTANCE}\^2"),
    ("PL", r"\\\|\\nabla<F>\(<A>\)\\\|\^2\\ge2<C>[(\[]<F>\(<A>\)-<F>(?:[_^]\*|\(\w[_^]\*\))[)\]]"),
    ("PL", r"\\frac\{1\}\{2\}\\\|\\nabla<F>\(<A>\)\\\|\^2\\ge<C>[(\[]<F>\(<A>\)-<F>(?:[_^]\*|\(\w[_^]\*\))[)\]]"),
)
_CLASS_SYMBOL = re.compile(
    r"(?:\\mathcal\{(?P<script>[CFS])\}|(?P<letter>C))(?:\^(?P<before>\w|\{[^{}]*\}))?"
    r"(?:_(?P<constants>\w|\{[^{}]*\}))?(?:\^(?P<after>\w|\{[^{}]*\}))?(?:\(.*\))?"
)


def _compile_template(template: str) -> re.Pattern[str]:
    for letter, pattern in _PLACEHOLDERS.items():
        template = template.replace(f"<{letter}>", f"(?P@{letter}@{pattern})", 1)
        template = template.replace(f"<{letter}>", f"(?P={letter})")
    return re.compile(re.sub(r"@(\w)@", r"<\1>", template))


_PATTERNS = tuple((name, _compile_template(template)) for name, template in _TEMPLATES)
_QUANTIFIED_PATTERNS = (
    ("Lipschitz", _compile_template(r"\\\|\\nabla<F>\(<A>\)\\\|\\le<C>")),
    ("Lipschitz", _compile_template(r"\\\|\\nabla<F>\(<A>\)\\\|\^2\\le<C>\^2")),
)


@dataclass(frozen=True)
class ClassMatch:
    function: str  # its TeX
    properties: tuple[tuple[str, str], ...]  # the name of each, and the TeX of its constant


def match_class_formula(relation: Relation, is_quantified: bool = False) -> ClassMatch | None:
    """Return the class that `relation`, stated for all points, defines."""
    text = flatten_tokens(relation.tokens) if relation.signs and len(relation.tokens) < 60 else ""
    for name, pattern in (*_PATTERNS, *_QUANTIFIED_PATTERNS * is_quantified):
        if match := pattern.fullmatch(text):
            groups = match.groupdict()
            if upper := groups.get("upper"):
                lower = ("strongly convex", groups["C"]) if groups["C"] else ("convex", "")
                return ClassMatch(groups["F"], (lower, ("smooth", upper)))
            return ClassMatch(groups["F"], ((name, groups.get("C") or ""),))
    return None


def match_class_symbol(relation: Relation) -> tuple[tuple[str, str], ...] | None:
    """Return the properties in a membership such as `f \\in C^1` or `f \\in \\mathcal{F}_{\\mu, L}`."""
    text = flatten_tokens(relation.sides[1])
    if re.fullmatch(r"\\Gamma_0(?:\(.*\))?", text):
        return (("convex", ""),)
    match = _CLASS_SYMBOL.fullmatch(text)
    if match is None or not (match["before"] or match["after"] or match["constants"]):
        return None
    letter, order = match["script"] or match["letter"], (match["before"] or match["after"] or "").strip("{}")
    constants = [part for part in (match["constants"] or "").strip("{}").split(",") if part]
    properties = [("convex", "")] if letter != "C" else []
    properties += [("differentiable", "")] if order and order != "0" else []
    if letter != "C" and (len(constants) == 2 or (letter == "S" and constants)):
        modulus = constants.pop(0)
        properties += [("strongly convex", modulus)] * (modulus != "0")
    if constants and constants[0] != "\\infty":
        if order and not order.endswith(",1"):
            return None
        properties.append(("smooth", constants[0]))
    return tuple(properties)
