"""Writes a generated case as a LaTeX or Markdown document, and reads it back."""

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.translation.formula_writer import MACROS, FormulaWriter
from benchmarks.translation.generator import POINTS
from benchmarks.translation.model import STEP, Case, Hypothesis, Index, make


class DocumentWriter(FormulaWriter):
    def __init__(self, case: Case, suffix: str) -> None:
        super().__init__(case, random.Random(f"{case.seed}{suffix}"))
        self.suffix = suffix

    def save(self, directory: Path) -> Path:
        statements, display = list(self._list_statements()), self._write_display()
        if self.suffix == ".tex":
            comments = "".join(f"% proofcheck: {statement}\n" for statement in statements)
            name = self.choose("align", "align*", "gather", "eqnarray")
            body = self.choose(
                rf"\begin{{{name}}} {display} \end{{{name}}}", rf"\[ \begin{{split}} {display} \end{{split}} \]"
            )
            text = f"\\documentclass{{article}}\n{MACROS}\n\\begin{{document}}\n{comments}{body}\n\\end{{document}}\n"
        else:
            display = rf"\begin{{aligned}} {display} \end{{aligned}}"
            body = self.choose(f"$$\n{display}\n$$", f"```math\n{display}\n```", f"> $$ {display} $$")
            text = f"${MACROS}$\n\n<!-- proofcheck\n{'\n'.join(statements)}\n-->\n\n{body}\n"
        path = directory / f"case{self.suffix}"
        path.write_text(text, encoding="utf-8")
        return path

    def _list_statements(self) -> Iterator[str]:
        case, step = self.case, Index(STEP)
        if case.origin and self.choose(True, False):
            yield "sequences start at 1"
        yield from (f"let {self.write_relation(hypothesis.relation)}" for hypothesis in case.hypotheses[:3])
        yield from ("f is the mean of f_i", "f_i is differentiable", "r is convex", "C is a convex set")
        yield "points " + ", ".join(map(self.write_point, POINTS))
        defined = {recurrence.name for recurrence in case.recurrences} - {"z", "A"}
        for name, op in case.sequences.items():
            if name not in defined or self.choose(True, False):
                yield f"{'let' if op == 'term' else 'points'} {self.write(make(op, name, step))}"
        if case.is_random:
            yield from (f"i_{self.step} is a random index", f"b_{self.step} is Bernoulli(1/4)")
        for name, (variables, body) in case.definitions.items():
            call = make("call", name, *(make("variable", variable) for variable in variables))
            yield f"define {self.write(call)} = {self.write(body)}"
        rules = [(name, Index(STEP, offset), body) for name, offset, body, _ in case.recurrences]
        rules += [(name, Index("", index), body) for (name, index), body in case.starts.items()]
        for name, index, body in self.random.sample(rules, len(rules)):
            item = self.write(make(case.sequences[name], name, index))
            yield f"define {item} {self.choose('=', ':=')} {self.write(body)}"
        yield from (
            self._write_assumption(hypothesis) for hypothesis in case.hypotheses[3:] if hypothesis.scope != "beside"
        )

    def _write_assumption(self, hypothesis: Hypothesis) -> str:
        relation, x = self.write_relation(hypothesis.relation), self.write_point("x")
        if hypothesis.scope == "this step":
            return f"assume at this step {relation}"
        if hypothesis.scope == "every point":
            return self.choose(f"assume for all {x}: {relation}", rf"assume {relation} \quad \forall {x}")
        if not hypothesis.first_step:
            return f"{self.choose('assume', 'assume here', 'suppose that')} {relation}"
        bound = self._write_step_bound(hypothesis.first_step)
        return self.choose(
            f"assume {relation}, {bound}", f"assume {relation} for {bound}", f"assume for all {bound}: {relation}"
        )

    def _write_step_bound(self, first: int) -> str:
        return self.choose(
            rf"{self.step} \ge {first}", f"{self.step} > {first - 1}", rf"{self.step} = {first}, {first + 1}, \dots"
        )

    def _write_display(self) -> str:
        case = self.case
        self.omits_condition = case.may_omit_condition and self.choose(True, False)
        (left, right), sign = case.claim.args, self.write_sign(case.claim.op)
        sign = self.choose(sign, sign, rf"\overset{{(a)}}{{{sign}}}", rf"\stackrel{{\text{{Young}}}}{{{sign}}}")
        terms = [self.write(right)]
        if right.op == "add" and self.choose(True, False):
            terms = [self.write(right.args[0]), "+ " + self.write(make("neg", make("neg", right.args[1]))).join("()")]
        display = f"{self.write(left)} &{sign} " + r" \\ &\quad ".join(terms)
        conditions = [self.write_relation(relation) for relation, scope, _ in case.hypotheses if scope == "beside"]
        if conditions:
            display += self.choose(r" \quad \text{if } #", r" \quad \text{whenever $#$}", r" \quad (\text{for } #)")
            display = display.replace("#", conditions[0].replace(r"\text{", r"\textrm{"))
        if case.first_step:
            bound = self._write_step_bound(case.first_step)
            display += self.choose(r", \quad \forall #", r" \quad \text{for all } #", r", \qquad #").replace("#", bound)
        elif case.reason:
            reason = self.choose(r" \quad \text{since } #", r" \quad (#)", r" \tag{$#$}", r" && \text{(as $#$)}")
            display += reason.replace("#", self.write_relation(case.reason))
        return display + self.choose("", ".", r" \tag{3}", r" \label{eq:one}", r" \qquad \text{(by convexity)}")
