"""Writes a generated expression as TeX, in notation that is chosen at random."""

import random
import re
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

from benchmarks.translation.model import RANGES, STEP, Case, Expression, Index, make

# The spellings of the three parameters, each with its name in proofcheck's trees.
_PARAMETER_SPELLINGS = (
    {r"\alpha": r"\alpha", r"\beta": r"\beta", r"\gamma": r"\gamma"},
    {"α": r"\alpha", "L": "L", "η": r"\eta"},
    {r"\epsilon": r"\epsilon", r"\varepsilon": r"\varepsilon", r"\tilde{\gamma}": r"\tilde{\gamma}"},
    {r"L_{\text{full batch}}": "L_{full batch}", r"L_{\text{mini batch}}": "L_{mini batch}", r"L_{\max}": "L_{max}"},
    {"c": "c", "c'": "c'", "c^{(1)}": "c^{(1)}"},
)
_SIGNS = {
    "le": (r"\le", r"\leq", r"\leqslant", "≤", "<="),
    "ge": (r"\ge", r"\geq", r"\geqslant", "≥"),
    "lt": ("<", r"\lt"),
    "gt": (">", r"\gt"),
    "eq": ("=",),
}
_COMMANDS = {"sum": r"\sum", "minover": r"\min", "maxover": r"\max", "product": r"\prod"}
MACROS = r"\newcommand{\norm}[1]{\left\lVert #1 \right\rVert} \newcommand{\ip}[2]{\langle #1, #2 \rangle}"


class Level(IntEnum):
    """How tightly a formula binds."""

    SUM = 0
    OPEN = 1  # a product that would take in a factor after it
    PRODUCT = 2
    ATOM = 3  # it can take a superscript


class Formula(NamedTuple):
    text: str
    level: Level = Level.ATOM


class FormulaWriter:
    def __init__(self, case: Case, generator: random.Random) -> None:
        self.case, self.random = case, generator
        self.step = self.choose("k", "t")
        self.horizon = self.step.upper()
        self.item_pattern = self.choose("_{#}", "_{#}", "^{#}", "^{(#)}")
        self.is_bold = self.choose(True, False)
        spellings = self.choose(*_PARAMETER_SPELLINGS)
        self.spellings = dict(zip(("alpha", "beta", "gamma"), spellings, strict=True)) | {"xi": r"\xi"}
        self.tree_names = {spellings.get(text, text): name for name, text in self.spellings.items()}
        self.tree_names |= {name: name for name in "xyzwgaAVibfrC"}
        self.count = self.choose("n", "N")
        self.omits_condition = False

    def choose[T](self, *options: T) -> T:
        return self.random.choice(options)

    def write_sign(self, op: str) -> str:
        return self.choose(*_SIGNS[op])

    def write_relation(self, relation: Expression) -> str:
        return f"{self.write(relation.args[0])} {self.write_sign(relation.op)} {self.write(relation.args[1])}"

    def write(self, expression: Expression, level: Level = Level.SUM) -> str:
        """Return `expression`, in brackets if it binds less tightly than `level`."""
        text, own_level = self._format(expression)
        return text if own_level >= level else self._enclose(text)

    def _enclose(self, text: str) -> str:
        opener, closer = self.choose(("(", ")"), ("(", ")"), (r"\left(", r"\right)"), (r"\bigl(", r"\bigr)"))
        return f"{opener} {text} {closer}"

    def write_index(self, index: Index) -> str:
        letter = {"k": self.step, "K": self.horizon}.get(index.letter, index.letter)
        return f"{letter}{index.offset:+}" if letter and index.offset else letter or str(index.offset)

    def write_point(self, name: str) -> str:
        return rf"\mathbf{{{name}}}" if self.is_bold else name

    def _format(self, expression: Expression) -> Formula:
        op, args = expression
        match op:
            case "number":
                return self._format_number(Fraction(args[0]))
            case "index":
                return Formula(self.write_index(args[0]), Level.SUM if args[0].offset else Level.ATOM)
            case "parameter":
                text = self.spellings[args[0]]
                return Formula(text, Level.PRODUCT if "^" in text or "'" in text else Level.ATOM)
            case "point" | "variable" | "component":
                return Formula(args[0] if args[0] in "sij" else self.write_point(args[0]))
            case "iterate":
                text = self.write_point(args[0]) + self.item_pattern.replace("#", self.write_index(args[1]))
                return Formula(text, Level.PRODUCT if "^" in text else Level.ATOM)
            case "term" | "coin" | "draw":
                return Formula(f"{self.spellings.get(args[0], args[0])}_{{{self.write_index(args[1])}}}")
            case "call":
                arguments = ", ".join(map(self.write, args[1:]))
                return Formula(args[0] + self._enclose(arguments) if arguments else self.write_point(args[0]))
            case "value" | "gradient" | "prox" | "projection":
                return self._format_oracle(expression)
            case "norm" | "norm2" | "inner":
                return self._format_geometry(expression)
            case "mean" | "expectation" | "conditional" | "partial":
                return self._format_average(expression)
        return self._format_range(expression) if op in RANGES else self._format_arithmetic(expression)

    def _format_number(self, value: Fraction) -> Formula:
        if value.denominator == 1:
            return Formula(str(value))
        command = self.choose(r"\frac", r"\tfrac")
        fraction = Formula(f"{command}{{{value.numerator}}}{{{value.denominator}}}", Level.PRODUCT)
        return self.choose(fraction, Formula(str(float(value))), Formula(str(value), Level.OPEN))

    def _format_arithmetic(self, expression: Expression) -> Formula:
        op, args = expression
        match op:
            case "add" | "sub":
                right = self.write(args[1], Level.OPEN)
                return Formula(f"{self.write(args[0])} {'+' if op == 'add' else '-'} {right}", Level.SUM)
            case "neg":
                return Formula(f"-{self.write(args[0], Level.OPEN)}", Level.SUM)
            case "mul":
                left, (right, level) = self.write(args[0], Level.PRODUCT), self._format(args[1])
                right, level = (right, level) if level >= Level.OPEN else (self._enclose(right), Level.ATOM)
                needs_dot = right[0].isdigit() or (left[-1].isdigit() and "frac" in right[:6])
                needs_dot = needs_dot or bool(re.match(r"\S*\( [\d/]+ ", right))
                operator = self.choose(r" \cdot ", r" \times ") if needs_dot else self.choose(" ", r" \, ", r" \cdot ")
                return Formula(left + operator + right, min(level, Level.PRODUCT))
            case "div":
                if self.choose(True, False):
                    return Formula(rf"\frac{{{self.write(args[0])}}}{{{self.write(args[1])}}}", Level.PRODUCT)
                return Formula(f"{self.write(args[0], Level.PRODUCT)} / {self.write(args[1], Level.ATOM)}", Level.OPEN)
            case "pow":
                return Formula(f"{self.write(args[0], Level.ATOM)}^{{{self.write(args[1])}}}", Level.PRODUCT)
            case "sqrt":
                return Formula(rf"\sqrt{{{self.write(args[0])}}}")
            case "abs":
                return Formula(self.choose(r"\lvert # \rvert", r"\left| # \right|").replace("#", self.write(args[0])))
            case "exp" | "log":
                pattern = self.choose(r"\exp(#)", "e^{#}") if op == "exp" else self.choose(r"\log(#)", r"\ln(#)")
                return Formula(pattern.replace("#", self.write(args[0])), Level.PRODUCT)
        opener, closer = self.choose((r"\{", r"\}"), ("(", ")"), (r"\left\{", r"\right\}"))
        return Formula(f"\\{op}{opener} {self.write(args[0])}, {self.write(args[1])} {closer}", Level.PRODUCT)

    def _format_geometry(self, expression: Expression) -> Formula:
        op, args = expression
        if op == "inner":
            if self.choose(True, False, False):
                mark = self.choose(r"^\top", r"^{\top}", r"^\intercal")
                return Formula(
                    f"{self.write(args[0], Level.ATOM)}{mark} {self.write(args[1], Level.ATOM)}", Level.PRODUCT
                )
            pattern = self.choose(r"\langle #, @ \rangle", r"\left< #, @ \right>", "⟨#, @⟩", r"\ip{#}{@}")
            return Formula(pattern.replace("@", self.write(args[1])).replace("#", self.write(args[0])))
        operand = self.write(args[0])
        patterns = [r"\lVert # \rVert", r"\left\| # \right\|", r"\norm{#}"]
        patterns += [] if re.search(r"\||‖|Vert|norm", operand) else [r"\| # \|", "‖#‖", r"\| # \|_2"]
        text = self.choose(*patterns).replace("#", operand)
        return Formula(text + self.choose("^2", "^{2}", "²"), Level.PRODUCT) if op == "norm2" else Formula(text)

    def _format_oracle(self, expression: Expression) -> Formula:
        op, args = expression
        point = self.write(args[-1])
        if op == "prox":
            command = self.choose(r"\operatorname{prox}", r"\mathrm{prox}", r"\text{prox}")
            return Formula(f"{command}_{{{self.write(args[0], Level.PRODUCT)} r}}{self._enclose(point)}")
        if op == "projection":
            return Formula(self.choose(r"\Pi_C", "P_{C}", r"\operatorname{proj}_C") + self._enclose(point))
        head = self.choose(r"\nabla f", "∇f") if op == "gradient" else "f"
        if args[0] is None:
            return Formula(head + self._enclose(point))
        component = self.write(args[0])
        forms = (f"_{{{component}}}({point})",) * 3 + (f"({point}; {component})", f"({component}, {point})")
        return Formula(head + self.choose(*forms))

    def _format_range(self, expression: Expression) -> Formula:
        op, (letter, first, last, body) = expression
        name, low, high = (self.write_index(index) for index in (Index(letter), first, last))
        if body.op in ("term", "iterate") and op == "sum" and self.choose(True, False):
            head, tail = (self.write(make(body.op, body.args[0], index)) for index in (first, last))
            return Formula(rf"( {head} + {self.choose(r'\dots', r'\cdots')} + {tail} )")
        limits = [f"_{{{name}={low}}}^{{{high}}}", rf"\limits_{{{name} = {low}}}^{{{high}}}"]
        limits += [rf"_{{{low} \le {name} \le {high}}}", rf"_{{{name} \in \{{{low}, \dots, {high}\}}}}"]
        limits.append(rf"_{{{low} \le {name} < {self.write_index(Index(last.letter, last.offset + 1))}}}")
        limits += [rf"_{{{name} \le {high}}}"] if first.offset == self.case.origin and body.op == "term" else []
        text = f"{_COMMANDS[op]}{self.choose(*limits)} {self.write(body, Level.OPEN)}"
        # A term after the range that uses the same letter would make its reach unclear.
        return (
            Formula(f"( {text} )") if letter == STEP or self.choose(True, False, False) else Formula(text, Level.OPEN)
        )

    def _format_average(self, expression: Expression) -> Formula:
        op, args = expression
        body, symbol = self.write(args[-1]), self.choose(r"\mathbb{E}", r"\mathbf{E}", "𝔼")
        if op == "mean":
            total = rf"\sum_{{{args[0]}=1}}^{{{self.count}}} {body}"
            forms = (rf"( \frac{{1}}{{{self.count}}} {total} )", rf"\frac{{{total}}}{{{self.count}}}")
            return Formula(self.choose(*forms, f"{symbol}_{args[0]}[{body}]"), Level.PRODUCT)
        if op == "partial":
            return Formula(f"{symbol}_{{i_{{{self.write_index(args[0])}}}}}[{body}]", Level.PRODUCT)
        if op == "expectation" or self.omits_condition:
            return Formula(self.choose(f"{symbol}[{body}]", rf"{symbol}\left[ {body} \right]"), Level.PRODUCT)
        step, iterate = self.write_index(args[0]), self.write(make("iterate", "z", args[0]))
        forms = (
            f"_{{{step}}}[{body}]",
            rf"[{body} \mid {iterate}]",
            rf"\left[ {body} \middle| \mathcal{{F}}_{step} \right]",
        )
        return Formula(symbol + self.choose(*forms), Level.PRODUCT)
