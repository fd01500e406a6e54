"""A proof that the kernel has accepted, laid out for a reader: steps, cases, and each identity with its facts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from proofcheck.budget import raise_recursion_limit
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.problem import LoweredProblem, use_plan_precision
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.matrix_certificate import MatrixCertificate, get_matrix_fact
from proofcheck.kernel.proof.argument import compute_remainder, get_cited_fact, list_subgoals
from proofcheck.kernel.proof.certificate import (
    Argument,
    Empty,
    Have,
    Identity,
    Proof,
    ProofCase,
    ProofStep,
    Split,
    Substitute,
    Vanish,
)
from proofcheck.kernel.proof.check import ProofTask, list_tasks
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.real import create_number_decoder
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node, contains_op, rewrite_subtrees, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing import describe_hypotheses, format_text
from proofcheck.printing.decimals import round_number
from proofcheck.printing.simplification import simplify_expression
from proofcheck.printing.symbols import StyledText
from proofcheck.report.blocks import (
    Block,
    Link,
    Notation,
    Part,
    Strong,
    TableBlock,
    format_count,
    format_sign,
    join_math,
    join_parts,
    make_paragraph,
)
from proofcheck.report.squares import format_squares
from proofcheck.report.unlowering import NOISE, Unlowering, is_lowered_directly

_MOST_TERMS = 40
_MAX_QUOTED_LENGTH = 40
_ZERO = StyledText("0", "0")
_SIGNS = {">=": "ge", ">": "gt", "==": "eq"}


@raise_recursion_limit()
def describe_proof(
    statement: Statement, proof: Proof, write: Notation, links: Mapping[str, Link] | None = None
) -> list[Block]:
    """A step that bears the id of one of `links` is a lemma whose proof stands elsewhere, so it is only stated."""
    cases = [(step, _LoweredCase(task, case)) for step, task, case in list_tasks(statement, proof)]
    step_cases = [[case for owner, case in cases if owner is step] for step in proof.steps]
    claim_cases = [case for owner, case in cases if owner is None]
    links = links or {}
    used = {index for case in claim_cases for index in case.find_used_steps()}
    for index in reversed(range(len(proof.steps))):
        if index in used and proof.steps[index].name not in links:
            used |= {earlier for case in step_cases[index] for earlier in case.find_used_steps()}
    layout = _ProofLayout(statement, proof, write, sorted(used))
    blocks: list[Block] = []
    for index in sorted(used):
        blocks += layout.describe_step(index, step_cases[index], links.get(proof.steps[index].name))
    blocks += [make_paragraph(Strong("The claim."))] if used else []
    blocks += layout.describe_claim(claim_cases)
    return [*blocks, *layout.describe_notation()]


@dataclass(frozen=True)
class _LoweredCase:
    task: ProofTask
    case: ProofCase

    @cached_property
    def problem(self) -> LoweredProblem:
        return self.task.lower_claim(self.case.plan, self.case.uses)

    def find_used_steps(self) -> set[int]:
        """Return the indices of the steps that have a nonzero multiplier."""
        uses = self.case.uses
        if not uses or self.case.plan.bits:
            return {use.step for use in uses}
        pending = list(zip(Goal.list_goals(self.problem), self.case.arguments, strict=True))
        steps: set[int] = set()
        while pending:
            goal, argument = pending.pop()
            if isinstance(argument, Identity):
                facts = [get_cited_fact(goal, citation) for citation, weight in argument.multipliers if weight != 0]
                steps |= {uses[fact.premise].step for fact in facts if fact.premise is not None}
            elif isinstance(argument, MatrixCertificate):
                steps |= {use.step for use in uses}
            elif not isinstance(argument, Empty):
                pending += list_subgoals(goal, argument)
        # A step between scalars may narrow the parameter region instead of being cited as a fact.
        return steps | {
            use.step for use in uses if not contains_op([self.task.steps[use.step].relation], "point", "iterate")
        }


class _ProofLayout:
    def __init__(self, statement: Statement, proof: Proof, write: Notation, shown_steps: Sequence[int]) -> None:
        self._statement, self._proof, self._write = statement, proof, write
        self._nodes = set(walk_subtrees(statement.claim, *statement.setting.hypotheses))
        self._stated = {node.name for node in self._nodes if isinstance(node.data, str) and node.op != "is"}
        self._step_numbers = {index: number for number, index in enumerate(shown_steps, 1)}
        self._subgradients: dict[Node, Node] = {}
        self._renaming: dict[Node, Node] = {}  # from the current step's own index to the statement's
        self._current_step: int | None = None
        self._fact_count = 0
        self._shown: list[Node] = []

    def describe_step(self, index: int, cases: list[_LoweredCase], link: Link | None) -> Iterator[Block]:
        step = self._proof.steps[index]
        self._current_step, self._renaming = index, self._choose_index_name(step)
        title = Strong(f"Step {self._step_numbers[index]}")
        head: list[Part] = [title, *([" (", link or step.name, ")"] if step.name else []), "."]
        is_induction = any(use.step == index for lowered in cases for use in lowered.case.uses)
        if step.variable is not None:
            bound = self._format_comparison("ge", step.variable, step.start)
            head += [" For every ", bound, ", by induction" * is_induction, ":"]
        yield make_paragraph(*head)
        yield self._write.format_formula(self._prepare_term(step.relation))
        for position, case in enumerate([] if link else cases):
            opening: list[Part] = []
            if step.variable is not None and len(cases) > 1:
                is_last = position == len(cases) - 1
                name = "Case " if not is_induction else "Induction step, " if is_last else "Base, "
                opening = [
                    name,
                    self._format_comparison("ge" if is_last else "eq", step.variable, step.start + position),
                    ". ",
                ]
            yield from self._describe_case(case, opening)
        self._current_step, self._renaming = None, {}

    def _choose_index_name(self, step: ProofStep) -> dict[Node, Node]:
        """Give the index of `step` a name from the statement, unless that name is needed for something else."""
        setting = self._statement.setting
        candidates = [*(rule.variable for rule in setting.rules.values()), *self._statement.domain.variables]
        taken = setting.horizons | {node for node in walk_subtrees(step.relation) if node.op == "index"}
        name = next((candidate for candidate in candidates if candidate not in taken), None)
        return {step.variable: name} if step.variable is not None and name is not None else {}

    def _prepare_term(self, node: Node) -> Node:
        return simplify_expression(rewrite_subtrees(build.substitute(node, self._renaming), self._number_subgradient))

    def _prepare_summand(self, node: Node) -> Node:
        """Prepare a multiplier apart from what it multiplies, so that it stays in front."""
        return node.with_args([*map(self._prepare_term, node.args)]) if node.op == "mul" else self._prepare_term(node)

    def describe_claim(self, cases: list[_LoweredCase]) -> Iterator[Block]:
        variable = self._proof.variable
        positions = [index for index, case in enumerate(self._proof.cases) if case is not None]
        for index, case in zip(positions, cases, strict=False):
            opening: list[Part] = []
            if variable is not None and len(self._proof.cases) > 1:
                is_last = variable in case.task.domain.variables
                value = self._statement.domain.get_lower_bound(variable) + index
                opening = ["Case ", self._format_comparison("ge" if is_last else "eq", variable, value), ". "]
            yield from self._describe_case(case, opening)

    def describe_notation(self) -> Iterator[Block]:
        if self._subgradients:
            definitions = [
                describe_hypotheses(Setting(), node, spelling=self._write.spelling)[-1]
                for node in self._subgradients.values()
            ]
            has_prox = any(node.op == "prox" for node in self._nodes)
            rule = " At the result of a proximal step, that is the subgradient which the step uses." * has_prox
            yield make_paragraph("Here ", *join_parts([part for line in definitions for part in line.parts]), ".", rule)
        names = {
            node.name for node in walk_subtrees(*self._shown) if node.op == "operator" and node.name.startswith(NOISE)
        }
        if names:
            vector = build.make_leaf("point", "v")
            parts = [
                self._write(build.make_node("grad", build.make_leaf("operator", name), vector))
                for name in sorted(names)
            ]
            yield make_paragraph(
                "A random vector ",
                self._write(vector),
                " is its expectation plus one part for each independent draw, here ",
                *join_parts(parts),
                ". Each part has mean zero, and different parts are orthogonal in expectation.",
            )

    def _number_subgradient(self, node: Node) -> Node:
        """The lowering gives all its own subgradients a few names, so they are numbered to tell them apart."""
        if node.op != "subgrad" or node in self._nodes or (node.args[2:] and node.name in self._stated):
            return node
        letter = r"\tilde{s}" if any(name.startswith("s") for name in self._stated) else "s"
        numbered = Node("subgrad", node.args[:2], f"{letter}_{{{len(self._subgradients) + 1}}}")
        return self._subgradients.setdefault(node, numbered)

    def _format_comparison(self, op: str, left: Node, right: Node | int = 0) -> StyledText:
        return self._write(self._prepare_term(build.make_node(op, left, right)))

    def _describe_case(self, lowered: _LoweredCase, opening: list[Part]) -> Iterator[Block]:
        problem, relation, case = lowered.problem, lowered.task.relation, lowered.case
        conditions = {node.args[0] for node in walk_subtrees(relation) if node.op == "expect_at"}
        step = conditions.pop() if len(conditions) == 1 and not contains_op([relation], "expect") else None
        terms = Unlowering(problem, lowered.task.setting, case.uses, step)
        goals = list(zip(Goal.list_goals(problem), case.arguments, strict=True))
        if relation.op == "eq" and all(argument == Identity() for _, argument in goals):
            yield make_paragraph(*opening, "The two sides expand to the same expression.")
            return
        sides = {"le": ["right"], "lt": ["right"], "ge": ["left"], "gt": ["left"], "eq": ["right", "left"]}[relation.op]
        for index, (goal, argument) in enumerate(goals):
            if is_lowered_directly(relation) and len(sides) == len(goals):
                subject = f"the {sides[index]} side less the {'left' if sides[index] == 'right' else 'right'}"
            elif case.plan.bits or isinstance(argument, MatrixCertificate):
                subject = f"the slack of the claim{f' (part {index + 1})' * (len(goals) > 1)}"
            else:
                aim = "The sides are equal if" if relation.args[0].kind is Kind.VECTOR else "It is enough that"
                yield make_paragraph(*opening, aim if not index else "It is also needed that")
                yield self._format_formula(terms.convert_form(goal.form), format_sign(_SIGNS[goal.sign]), _ZERO)
                subject, opening = "that expression", []
            if case.plan.bits and not isinstance(argument, MatrixCertificate):
                yield make_paragraph(*opening, f"{subject.capitalize()} has its sign, as ball arithmetic shows.")
            else:
                yield from self._describe_argument(terms, goal, argument, opening, subject)
            opening = []

    def _format_formula(self, node: Node, *after: StyledText) -> Block:
        self._shown.append(node)
        return self._write.format_formula(self._prepare_term(node), *after)

    def _describe_argument(
        self, terms: Unlowering, goal: Goal, argument: Argument, opening: list[Part], subject: str
    ) -> Iterator[Block]:
        if isinstance(argument, Identity):
            yield from self._describe_identity(terms, goal, argument, opening, subject)
        elif isinstance(argument, Empty):
            yield make_paragraph(*opening, "No parameter values are left.")
        elif isinstance(argument, MatrixCertificate):
            yield from self._describe_matrix_certificate(terms, argument, opening, subject)
        else:
            introductions = self._introduce_branches(terms, argument, subject)
            for branch, (words, own_subject) in zip(list_subgoals(goal, argument), introductions, strict=True):
                yield from self._describe_argument(terms, *branch, [*opening, *words], own_subject)
                opening = []

    def _introduce_branches(
        self, terms: Unlowering, argument: Split | Substitute | Have | Vanish, subject: str
    ) -> list[tuple[list[Part], str]]:
        """For each branch: the words that open it, and what its identity is about."""
        match argument:
            case Split(value, strict):
                ops = ("gt", "le") if strict else ("ge", "lt")
                return [
                    (["Suppose that ", self._format_comparison(op, terms.convert_scalar(value)), ". "], subject)
                    for op in ops
                ]
            case Substitute(parameter, value):
                equation = self._format_comparison(
                    "eq", terms.problem.symbols.parameters[parameter], terms.convert_scalar(value)
                )
                return [(["Put in ", equation, ". "], subject)]
            case Have(value):
                bound = self._format_comparison("ge", terms.convert_scalar(value))
                return [(["First, ", bound, ". "], "its left side"), (["Now use ", bound, ". "], subject)]
            case Vanish(vector):
                zero = join_math(
                    self._write(self._prepare_term(terms.convert_vector(vector))), format_sign("eq"), _ZERO
                )
                return [(["First, ", zero, ". "], "minus its squared norm"), (["Now use ", zero, ". "], subject)]

    def _describe_identity(
        self, terms: Unlowering, goal: Goal, identity: Identity, opening: list[Part], subject: str
    ) -> Iterator[Block]:
        subject = subject.capitalize()
        used = [(which, get_cited_fact(goal, which), weight) for which, weight in identity.multipliers if weight != 0]
        squares = [(weight, vector) for weight, vector in identity.squares if weight != 0 and vector]
        if len(used) + len(squares) > _MOST_TERMS:
            tally = ", ".join(f"{n} of {name}" for name, n in Counter(fact.name for _, fact, _ in used).items())
            sizes = f"{format_count(len(squares), 'square')} and multiples of {format_count(len(used), 'fact')}"
            yield make_paragraph(
                *opening, f"{subject} is a sum of {sizes} ({tally}). The saved certificate lists them."
            )
            return
        constant = compute_remainder(goal, identity).offset
        # The branches of a Bernoulli variable repeat each fact, with their probabilities in the multipliers.
        weights: dict[tuple[Node, str, tuple[Part, ...]], Coef] = {}
        for citation, fact, weight in used:
            key = terms.convert_fact(citation, fact), _SIGNS[fact.sign], tuple(self._describe_rule(terms, fact))
            weights[key] = weights[key] + weight if key in weights else weight
        weights = {key: weight for key, weight in weights.items() if weight != 0}
        square_terms = format_squares(terms, squares)
        if list(weights.values()) == [1] and not squares and constant == 0 and used[0][1].premise is not None:
            yield make_paragraph(*opening, "This is ", *next(iter(weights))[2], ".")
            return
        tags = [build.make_leaf("param", f"[{self._fact_count + number}]") for number in range(1, len(weights) + 1)]
        self._fact_count += len(weights)
        total = [terms.scale(*summand) for summand in (*zip(weights.values(), tags, strict=True), *square_terms)]
        total += [] if constant == 0 else [terms.convert_scalar(constant)]
        if not total:
            yield make_paragraph(*opening, f"{subject} expands to 0.")
            return
        yield make_paragraph(*opening, f"{subject} equals")
        self._shown += total
        yield self._write.format_formula(
            build.add(*map(self._prepare_summand, total)), format_sign(_SIGNS[goal.sign]), _ZERO
        )
        for index, ((quantity, relation, reason), tag) in enumerate(zip(weights, tags, strict=True)):
            yield make_paragraph("and " if index else "where ", self._write(tag), " is, by ", *reason, ",")
            yield self._format_formula(quantity, format_sign(relation), _ZERO)

    def _describe_matrix_certificate(
        self, terms: Unlowering, bulk: MatrixCertificate, opening: list[Part], subject: str
    ) -> Iterator[Block]:
        facts = f"multiples of {format_count(len(bulk.multipliers), 'fact')}"
        yield make_paragraph(
            *opening,
            f"{subject.capitalize()} is a sum of {facts}, squares, and a constant that is not negative. ",
            "A solver found the multipliers, and the saved certificate has their exact values.",
        )
        if 0 < len(bulk.multipliers) <= _MOST_TERMS:
            with use_plan_precision(terms.problem.lowering.plan):
                number = create_number_decoder(bulk.irrational_numbers)
                used = [
                    (get_matrix_fact(terms.problem, citation), number(value)) for citation, value in bulk.multipliers
                ]
            yield TableBlock(
                ("fact", "multiplier"),
                [[self._describe_rule(terms, fact), [round_number(Fraction(float(value)), 6)]] for fact, value in used],
            )

    def _describe_rule(self, terms: Unlowering, fact: Fact) -> list[Part]:
        if fact.premise is not None:
            use = terms.uses[fact.premise]
            variable = self._proof.steps[use.step].variable
            at: list[Part] = [" at ", self._write(self._prepare_term(use.index))] if variable and use.index else []
            is_hypothesis = self._current_step == use.step
            name = "the induction hypothesis" if is_hypothesis else f"step {self._step_numbers[use.step]}"
            return [name, *at, ", in expectation" * use.averaged]
        if fact.name == "hypothesis":
            stated = fact.terms[0] if fact.terms and len(format_text(fact.terms[0])) <= _MAX_QUOTED_LENGTH else None
            return ["a hypothesis"] if stated is None else ["the hypothesis ", self._write(self._prepare_term(stated))]
        subjects = [self._write(self._prepare_term(node)) for node in fact.terms if node.kind is Kind.FUNCTION]
        positions = [self._write(self._prepare_term(node)) for node in fact.terms if node.kind is not Kind.FUNCTION]
        return [
            fact.name,
            *[" for "] * bool(subjects),
            *join_parts(subjects),
            *[" at "] * bool(positions),
            *join_parts(positions),
        ]
