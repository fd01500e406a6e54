"""The query at each point of a sweep, and the names that can be given values in it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from proofcheck.api.lemma import Find, Given, Lemma, statement
from proofcheck.api.terms import Relation, Scalar
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import INDEXED, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.pep import bound_on
from proofcheck.printing import format_text
from proofcheck.printing.names import to_plain_name
from proofcheck.prove import pattern_matching
from proofcheck.sweep.axes import format_number

type Measure = Literal["verdict", "ratio", "slack"]
type Subject = Lemma | Statement | Relation | Scalar | tuple[Relation | Scalar, Given]

_ADDED = build.make_leaf("param", "#measure")  # no name that a user can write holds "#"


@dataclass(frozen=True)
class CellQuery:
    statement: Statement
    find: Find | None  # None asks for the verdict
    quantity: str  # in words
    values: Mapping[Node, Fraction]


@dataclass(frozen=True)
class Request:
    """The parts of a call that turn a subject into a question."""

    given: Given = ()
    per: Scalar | None = None
    find: Find | None = None
    measure: Measure | None = None

    def build_query(
        self, subject: Subject, values: Mapping[str, Fraction], optional: Collection[str] = ()
    ) -> CellQuery:
        """`values` are by names in TeX. Those in `optional` need not occur in the subject."""
        stated, finds = self._build_statement(subject)
        known = list_variables(stated)
        named = [(name, value) for name, value in values.items() if name not in optional or _find_matches(name, known)]
        chosen = {resolve_name(name, known): value for name, value in named}
        if len(chosen) < len(named):
            raise InputError("one name is given values twice; keep one of them")
        for variable, value in chosen.items():
            if variable.op == "index" and value.denominator != 1:
                raise InputError(f"{to_plain_name(variable.name)} is an index, so it cannot be {format_number(value)}")
        unknowns = [find for find in finds if find.parameter not in chosen]
        if self.find:
            unknowns = [replace(self.find, parameter=resolve_name(self.find.parameter.name, known))]
            if unknowns[0].parameter in chosen:
                raise InputError(f"{to_plain_name(self.find.parameter.name)} is to be found, so it cannot have a value")
        return self._apply_measure(
            _remove_fixing_equations(stated, {*chosen, *(unknown.parameter for unknown in unknowns)}), unknowns, chosen
        )

    def _build_statement(self, subject: Subject) -> tuple[Statement, tuple[Find, ...]]:
        head, extra_given = subject if isinstance(subject, tuple) and len(subject) == 2 else (subject, ())
        if isinstance(head, Scalar):
            if self.find or self.measure:
                raise InputError("`find` and `measure` go with a claim; of a metric, the worst case is taken")
            stated, find = bound_on(head, [extra_given, self.given], self.per)
            return stated, (find,)
        if self.per is not None:
            raise InputError("`per` divides a metric; for a claim, use measure='ratio'")
        if isinstance(head, Relation):
            return statement(head, [extra_given, self.given]), ()
        if not isinstance(head, Lemma | Statement):
            kinds = "a lemma, a claim, a metric, or a function that returns one of them"
            raise InputError(f"a sweep takes {kinds}, not {type(head).__name__}")
        stated = head.statement if isinstance(head, Lemma) else head
        more = statement(Relation(stated.claim), [extra_given, self.given]).setting.hypotheses
        return replace(stated, setting=stated.setting.add_hypotheses(*more)), head.find if isinstance(
            head, Lemma
        ) else ()

    def _apply_measure(self, stated: Statement, unknowns: list[Find], values: Mapping[Node, Fraction]) -> CellQuery:
        if self.measure not in (None, "verdict", "ratio", "slack"):
            raise InputError(f"the measure is 'verdict', 'ratio' or 'slack', not {self.measure!r}")
        names = " and ".join(to_plain_name(unknown.parameter.name) for unknown in unknowns)
        if unknowns and self.measure:
            raise InputError(f"the {self.measure} is that of a claim with no unknown; give {names} a value")
        if len(unknowns) > 1:
            advice = "choose one with --least or --greatest (find= in Python), and give the others values"
            raise InputError(f"the claim has the unknowns {names}; {advice}")
        if unknowns:
            (find,) = unknowns
            words = "worst case" if _is_internal(find.parameter) else f"{find.direction} {format_text(find.parameter)}"
            return CellQuery(stated, find, words, values)
        if self.measure in (None, "verdict"):
            return CellQuery(stated, None, "verdict", values)
        if stated.claim.op == "eq":
            raise InputError(f"an equality has no {self.measure}; sweep its verdict")
        small, large = stated.claim.args[:: -1 if stated.claim.op in ("ge", "gt") else 1]
        if self.measure == "ratio":
            claim, find = build.make_node("le", small, build.mul(_ADDED, large)), Find("least", _ADDED)
        else:
            claim, find = build.make_node("le", build.add(small, _ADDED), large), Find("greatest", _ADDED)
        return CellQuery(replace(stated, claim=claim), find, self.measure, values)


def _is_internal(parameter: Node) -> bool:
    return parameter.name.startswith("#")


def list_variables(stated: Statement) -> list[Node]:
    nodes = dict.fromkeys((*stated.setting.nodes, *walk_subtrees(stated.claim)))
    return [node for node in nodes if node.op == "param" and not _is_internal(node)] + list(stated.domain.variables)


def _find_matches(name: str, known: list[Node]) -> list[Node]:
    same = [node for node in known if node.name == name]
    return same or [node for node in known if to_plain_name(node.name) == to_plain_name(name)]


def resolve_name(name: str, known: list[Node]) -> Node:
    matches = _find_matches(name, known)
    if len(matches) > 1:
        raise InputError(
            f"{to_plain_name(name)} could be {' or '.join(node.name for node in matches)}; write it in TeX"
        )
    if not matches:
        entries = ", ".join(sorted(to_plain_name(node.name) for node in known)) or "none"
        raise InputError(f"{to_plain_name(name)} is no parameter or free index of the claim; it has: {entries}")
    return matches[0]


def _remove_fixing_equations(stated: Statement, names: Collection[Node]) -> Statement:
    """Without the hypotheses, such as `let L = 1`, that set one of these names to a number."""

    def pins(hypothesis: Node) -> bool:
        leaves = [node for node in walk_subtrees(hypothesis) if not node.args and node.op != "num"]
        return hypothesis.op == "eq" and len(leaves) == 1 and leaves[0] in names and leaves[0] in hypothesis.args

    return replace(
        stated, setting=Setting(tuple(hypothesis for hypothesis in stated.setting.hypotheses if not pins(hypothesis)))
    )


def require_values(query: CellQuery) -> None:
    """An SDP needs a number for each parameter and horizon that bears on the claim. A verdict needs none."""
    if query.find is None:
        return
    setting, claim = query.statement.setting, query.statement.claim
    known = {*query.values, query.find.parameter}
    equations = [
        hypothesis
        for hypothesis in setting.hypotheses
        if hypothesis.op == "eq" and all(map(setting.is_constant, hypothesis.args))
    ]
    for equation in equations * len(equations):
        open_names = {node for node in walk_subtrees(equation) if node.op == "param"} - known
        known |= open_names.intersection(equation.args) if len(open_names) == 1 else set()
    needed = [node for node in _find_relevant_nodes(query.statement) if node.op == "param"]
    needed += [
        index
        for index in query.statement.domain.variables
        if index in setting.horizons or pattern_matching.is_cumulative(setting, claim, index)
    ]
    if missing := sorted(to_plain_name(node.name) for node in needed if node not in known):
        advice = f"as in --set {missing[0]}=1, or at={{'{missing[0]}': 1}} in Python"
        raise InputError(f"there is no value for {', '.join(missing)}; give each one, {advice}")


def _find_relevant_nodes(stated: Statement) -> set[Node]:
    """Return the parts of the claim, and of the hypotheses on the functions, points and sequences that it leads to."""

    def things(nodes: Collection[Node]) -> set[str]:
        kinds = {*INDEXED, "point", "function", "operator", "set", "bernoulli"}
        return {node.name for node in nodes if node.op in kinds}

    setting = stated.setting
    matches = set(setting.list_reachable(stated.claim))
    waiting = [
        set(setting.list_reachable(hypothesis))
        for hypothesis in setting.hypotheses
        if hypothesis.op not in ("rule", "start")
    ]
    while True:
        met = things(matches)
        linked = [nodes for nodes in waiting if things(nodes) & met and not nodes <= matches]
        if not linked:
            return matches
        matches = matches.union(*linked)
