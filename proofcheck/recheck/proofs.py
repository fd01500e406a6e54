"""Checks the structure of a proof: its auxiliary steps, its inductions, and that its cases cover the claim."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from proofcheck.recheck.arguments import Task, check_case
from proofcheck.recheck.assumptions import BoundRelation
from proofcheck.recheck.atoms import Algebra
from proofcheck.recheck.errors import require
from proofcheck.recheck.frames import Record
from proofcheck.recheck.signs import SignSolver
from proofcheck.recheck.statement import IndexCondition, Statement
from proofcheck.recheck.trees import COMPARISONS, Affine, Tree, get_entry, require_affine, walk_trees


@dataclass(frozen=True)
class _ProvedStep:
    """`relation` holds for each value of `variable` from `start` on."""

    relation: Tree
    variable: Tree | None
    start: int


class ProofChecker:
    def __init__(self, statement: Statement, trees: list[Tree], solver: SignSolver) -> None:
        self._statement, self._trees, self._solver = statement, trees, solver
        self._steps: list[_ProvedStep] = []
        self.identity_count = 0

    def check(self, proof: Record) -> None:
        """Raise CheckFailed or CheckUnsupported unless `proof` shows that the statement is true."""
        for record in proof["steps"]:
            self._check_step(record)
        statement, variable = self._statement, self._read_variable(proof)
        task = Task(statement.claim, {}, statement.claim_conditions, is_claim=True)
        require(
            variable is None or variable in statement.variables, "the claim is split on an index that it does not have"
        )
        start = self._build_algebra(task.conditions).get_least_value(variable.data) if variable else 0
        # The cases may begin below the least value, with those that the claim excludes. Any earlier start is sound.
        start -= next((index for index, record in enumerate(proof["cases"]) if record is not None), 0)
        for case, record in self._split_cases(task, variable, start, proof["cases"]):
            if record is not None:
                self._check_case(case, record, None)
            else:
                require(self._build_algebra(case.conditions).region.is_empty(), "a case of the claim is missing")

    def _build_algebra(self, conditions: Sequence[IndexCondition]) -> Algebra:
        return Algebra(len(self._statement.index_names) + 8, self._solver, conditions)

    def _read_variable(self, record: Record) -> Tree | None:
        variable = None if record.get("variable") is None else get_entry(self._trees, record["variable"])
        require(variable is None or variable.op == "index", "an induction or a case split must run over an index")
        return variable

    def _split_cases(
        self, task: Task, variable: Tree | None, start: int, records: list[Record | None]
    ) -> list[tuple[Task, Record | None]]:
        """Each case but the last takes one value of `variable`, from `start` on. The last takes all further values."""
        require(len(records) == 1 or (variable and records), "a relation needs one case, or with an index at least one")
        if variable is None:
            return [(task, records[0])]
        cases = []
        for value in map(Affine, range(start, start + len(records) - 1)):
            conditions = [(index.substitute(variable.data, value), relation) for index, relation in task.conditions]
            cases.append(replace(task, bindings={variable: value}, conditions=conditions))
        rest = Affine.from_name(variable.data) - (start + len(records) - 1), ">="
        return list(zip([*cases, replace(task, conditions=[*task.conditions, rest])], records, strict=True))

    def _check_step(self, record: Record) -> None:
        statement, start = self._statement, record.get("start", 0)
        step = _ProvedStep(get_entry(self._trees, record["relation"]), self._read_variable(record), start)
        indices = {variable for variable in step.relation.free if variable.op == "index"} - {step.variable}
        is_valid = step.relation.op in COMPARISONS and indices <= statement.variables and type(start) is int
        require(
            is_valid and step.variable not in statement.variables,
            "a step must be a comparison in the claim's indices and one new index",
        )
        require(
            not any(str(tree.data).startswith(("#x", "#g", "#f")) for tree in walk_trees(step.relation)),
            "a step uses a reserved name",
        )
        self._steps.append(step)
        task = Task(step.relation, {}, statement.claim_conditions, is_claim=False)
        for case, case_record in self._split_cases(task, step.variable, start, record["cases"]):
            require(case_record is not None, "a case of a step is missing")
            self._check_case(case, case_record or {}, step)

    def _check_case(self, task: Task, record: Record, current: _ProvedStep | None) -> None:
        algebra = self._build_algebra(task.conditions)
        premises = [self._read_premise(use, task, current, algebra) for use in record.get("uses", ())]
        self.identity_count += check_case(
            self._statement, self._trees, replace(task, premises=premises), record, self._solver
        )

    def _read_premise(self, use: Record, task: Task, current: _ProvedStep | None, algebra: Algebra) -> BoundRelation:
        """The `current` step may be used only below the index that `task` proves."""
        step = get_entry(self._steps, use["step"])
        if step.variable is None:
            require(step is not current, "a step is used in its own proof")
            return step.relation, task.bindings
        index = require_affine(get_entry(self._trees, use["index"]), task.bindings)
        limits = [index - step.start]
        limits += [require_affine(step.variable, task.bindings) - index - 1] if step is current else []
        require(all(map(algebra.is_nonnegative, limits)), "a step is used at an index where it is not proved")
        return step.relation, {**task.bindings, step.variable: index}
