"""What a statement leaves free, and how to choose it so that its hypotheses hold by construction."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from proofcheck.api.inference import quantify_hypothesis
from proofcheck.kernel import catalogue
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND
from proofcheck.kernel.counterexample import FORMULA_INDEX
from proofcheck.kernel.syntax import calculus
from proofcheck.kernel.syntax.build import (
    ZERO_VECTOR,
    add,
    make_item,
    make_leaf,
    make_node,
    mul,
    shift_index,
    strip_names,
    sub,
    substitute,
)
from proofcheck.kernel.syntax.node import (
    COMPARISONS,
    DRAWS,
    ITEMS,
    Kind,
    Node,
    contains_op,
    rewrite_subtrees,
    walk_subtrees,
)
from proofcheck.kernel.syntax.setting import DECLARATIONS, list_index_offsets
from proofcheck.kernel.syntax.statement import Statement, compute_domain
from proofcheck.refute.function_builder import BUILT_IN, HOMOGENEOUS
from proofcheck.refute.hypothesis_solver import (
    SolvedHypothesis,
    find_root,
    solve_hypothesis,
    strip_quantifiers,
)
from proofcheck.refute.vector_solver import parse_membership, solve_for_vector

DECLARED = frozenset({"function", "operator", "set"})


@dataclass(frozen=True)
class Anchor:
    """`element` lies in the subdifferential of `function` at `point`. The part `tilted` is tilted to make it so."""

    element: Node
    function: Node
    point: Node
    tilted: Node | None


@dataclass(frozen=True)
class Stepwise:
    """A hypothesis at every step, solved for the item at its index plus `offset`, from item `first` on."""

    solution: SolvedHypothesis
    offset: int
    first: int

    @property
    def formula(self) -> Node:
        return substitute(
            self.solution.root, {self.solution.hypothesis.args[0]: shift_index(FORMULA_INDEX, -self.offset)}
        )


@lru_cache(maxsize=1024)
def is_on_vectors(hypothesis: Node) -> bool:
    return any(node.kind is Kind.VECTOR for node in walk_subtrees(hypothesis))


@lru_cache(maxsize=1024)
def list_declared_functions(function: Node) -> list[Node]:
    return [node for node in walk_subtrees(function) if node.op in DECLARED]


class SamplingPlan:
    def __init__(self, statement: Statement) -> None:
        self.statement, self.setting = statement, statement.setting
        self.nodes = list(walk_subtrees(statement.claim, *self.setting.hypotheses))
        self.declared = [node for node in self.nodes if node.op in DECLARED]
        self.means = {declared.name for declared in self._find_functions_under("component")}
        self.is_random = any(node.op in DRAWS or node.op in ("expect", "expect_at") for node in self.nodes)
        self.facts = [fact for fact in self.setting.hypotheses if fact.op in ("is", "obeys")]
        self.sums = [fact for fact in self.facts if strip_names(fact.args[0]).op not in (*DECLARED, "component")]
        self.anchors: dict[Node, Anchor] = {}
        self.points: dict[Node, Node] = {}  # points and single items that a hypothesis defines
        self.limits: dict[str, list[SolvedHypothesis]] = {}  # on parameters
        self.steps: dict[str, list[Stepwise]] = {}  # limits on free scalar sequences
        self.formulas: dict[str, tuple[int, Node]] = {}  # of free sequences, from an index on
        self.has_extrapolation = False  # whether a hypothesis is only sampled, so that floats may be wrong about it
        relations = [hypothesis for hypothesis in self.setting.hypotheses if hypothesis.op not in DECLARATIONS]
        self.checks = [
            left for relation in relations for left in self._construct_hypothesis(relation)
        ] + self._list_sampled_conditions()
        self._add_noise()
        unsolved = [check for check in self.checks if not self._limit_sequence(check)]
        self._order_parameters(unsolved + self._add_scalar_noise())
        self.has_all_points = any(n.op == "forall" and n.args[0].op == "point" for n in walk_subtrees(*self.checks))
        self.has_extrapolation |= self.has_all_points or bool(self.sums)

    def _find_functions_under(self, op: str) -> set[Node]:
        return {declared for node in self.nodes if node.op == op for declared in list_declared_functions(node.args[0])}

    @cached_property
    def differentiated(self) -> set[Node]:
        smooth = (fact.args[0] for fact in self.sums if fact.name not in ("convex", "strongly convex"))
        return self._find_functions_under("grad") | {
            declared for function in smooth for declared in list_declared_functions(function)
        }

    @cached_property
    def with_prox(self) -> set[Node]:
        return self._find_functions_under("prox")

    @cached_property
    def held(self) -> dict[Node, tuple[tuple[catalogue.HeldProperty, ...], tuple[catalogue.HeldProperty, ...]]]:
        """The properties of each function's components, and those of the function itself."""
        result = {}
        for node in self.declared:
            component = make_node("component", node, make_leaf("which", "i")) if node.name in self.means else node
            result[node] = (
                catalogue.list_properties_of(self.setting, component),
                catalogue.list_properties_of(self.setting, node),
            )
        return result

    @cached_property
    def bounded_below(self) -> set[Node]:
        """The functions that a hypothesis keeps above some level everywhere, though they need not be convex."""
        relations = [
            strip_quantifiers(check) for check in self.checks if check.op == "forall" and check.args[0].op == "point"
        ]
        highs = [
            strip_names(relation.args[relation.op in ("le", "lt")])
            for relation in relations
            if relation.op in COMPARISONS
        ]
        return {strip_names(high.args[0]) for high in highs if high.op == "value"}

    @cached_property
    def bounds_all_slopes(self) -> bool:
        """Whether a hypothesis speaks of gradients at all points."""
        stated = [
            hypothesis
            for hypothesis in self.setting.hypotheses
            if hypothesis.op == "forall" and hypothesis.args[0].op != "index"
        ]
        return any(node.op in ("grad", "subgrad") for node in walk_subtrees(*stated))

    def get_properties(self, node: Node) -> frozenset[str]:
        return frozenset(name for held in self.held[node] for name, _ in held)

    def may_jump(self, node: Node) -> bool:
        continuous = ("differentiable", "cocoercive", "Lipschitz operator", "nonexpansive", "linear")
        return node not in self.differentiated and self.get_properties(node).isdisjoint(
            (*continuous, "quadratically upper bounded")
        )

    @cached_property
    def numbered(self) -> list[int]:
        """The indices that the statement spells out."""
        return [int(node.args[0].number) for node in self.nodes if node.op in ITEMS and node.args[0].op == "num"]

    @cached_property
    def ahead(self) -> int:
        """How many steps past its free indices the claim looks."""
        claim = self.statement.claim
        return max([0, *(at for variable in claim.free for _, at in list_index_offsets(claim, variable))])

    @cached_property
    def unknowns(self) -> list[Node]:
        """The parameters and the free points."""
        roots = (self.statement.claim, *self.setting.hypotheses)
        free = (n for n in self.nodes if n.op == "param" or (n.op == "point" and any(n in r.free for r in roots)))
        return [node for node in free if not node.name.startswith("#")]

    def _is_free(self, node: Node) -> bool:
        if node.op == "iterate" and node.args[0].op == "num":
            return self.setting.get_definition(node.name, int(node.args[0].number)) is None and node not in self.points
        return node.op == "point" and node not in self.points and all(a.point != node for a in self.anchors.values())

    def _construct_hypothesis(self, hypothesis: Node) -> Iterator[Node]:
        """Arrange for a hypothesis on vectors to hold. Yields what is still to be checked."""
        relation = strip_quantifiers(hypothesis)
        membership = parse_membership(relation)
        if hypothesis.op == "forall":
            self._define_sequence(hypothesis)
        elif membership and (membership[0] == membership[2] or not self._is_free(membership[0])):
            if self._add_anchor(*membership):
                if relation.op == "minimizes" and not self._is_convex(relation.args[1]):
                    variable = make_leaf("point", "#x")
                    values = (make_node("value", relation.args[1], point) for point in (variable, relation.args[0]))
                    yield make_node("forall", variable, make_node("ge", *values))
                return
            self.has_extrapolation |= relation.op == "minimizes"
        elif relation.args[0].kind is Kind.VECTOR:
            for unknown in reversed([node for node in walk_subtrees(relation) if self._is_free(node)]):
                value = solve_for_vector(relation, unknown, make_leaf("point", f"#{len(self.points)}"))
                if value is not None and unknown not in self._find_dependencies(value):
                    self.points[unknown] = value
                    return
        yield hypothesis

    def _is_convex(self, function: Node) -> bool:
        for weight, part in calculus.split_summands(function):
            names = {name for name, _ in catalogue.list_properties_of(self.setting, part)}
            if names.isdisjoint({"convex", "convex set"}) or (weight.op == "num" and weight.number < 0):
                return False
        return True

    def _add_anchor(self, element: Node, function: Node, point: Node) -> bool:
        parts = [part for _, part in calculus.split_summands(function)]
        new = [part for part in parts if part.op in DECLARED and part not in self.anchors]
        new = [part for part in new if part not in self._find_dependencies(point, element)]
        new = [part for part in new if self.get_properties(part).isdisjoint(HOMOGENEOUS)]
        tiltable = [part for part in new if part.op != "set"]
        if not tiltable:
            earlier = [self.anchors[part].point for part in parts if part in self.anchors]
            if earlier and self._is_free(point):
                self.points[point] = earlier[0]
            return False
        tilted = min(tiltable, key=lambda part: "Lipschitz" in self.get_properties(part))
        self.anchors.update(dict.fromkeys(new, Anchor(element, function, point, tilted)))
        return True

    def _list_free_items(self, hypothesis: Node, op: str) -> list[tuple[Node, int, int]]:
        """The free items in a hypothesis at every step, latest first, with their offsets and first indices."""
        variable, relation = hypothesis.args[0], strip_quantifiers(hypothesis)
        if variable.op != "index":
            return []
        least = compute_domain(self.setting, relation, frozenset({variable})).get_lower_bound(variable)
        result = [
            (n, at)
            for n, at in list_index_offsets(relation, variable)
            if n.op == op and n.name not in self.setting.rules
        ]
        return [(n, at, least + at) for n, at in sorted(result, key=lambda entry: (-entry[1], entry[0].name))]

    def _define_sequence(self, hypothesis: Node) -> None:
        variable, relation = hypothesis.args[0], strip_quantifiers(hypothesis)
        for unknown, offset, first in self._list_free_items(hypothesis, "iterate"):
            name, back = unknown.name, {variable: shift_index(FORMULA_INDEX, -offset)}
            free_item = make_item("iterate", f"#{name}.e", FORMULA_INDEX)
            value = solve_for_vector(relation, unknown, substitute(free_item, {FORMULA_INDEX: unknown.args[0]}))
            if value is not None:
                value = substitute(value, back)
                is_mean = any(
                    n.op in ("expect", "expect_at") and unknown in walk_subtrees(n) for n in walk_subtrees(relation)
                )
                if is_mean and self._is_drawn(name):
                    value = _add_noise_term(name, value)
                if self.formulas.get(name) is None or free_item in walk_subtrees(self.formulas[name][1]):
                    self.formulas[name] = first, value
                    return
            # A bound on ‖g_k − something‖ says where g_k lies.
            roots = (find_root(node.args[0], unknown) for node in walk_subtrees(relation) if node.op == "norm")
            centre = next((substitute(root[0], back) for root in roots if root and root[0] != ZERO_VECTOR), None)
            if centre is not None and name not in self.formulas:
                value = add(centre, free_item, mul(make_leaf("param", f"#{name}.bias"), centre))
                self.formulas[name] = first, _add_noise_term(name, value) if self._is_drawn(name) else value

    def _is_drawn(self, name: str) -> bool:
        """Whether a free sequence is random: not if it is averaged a step ahead, as an iterate would be."""
        for node in self.nodes:
            for variable in node.args[0].free if node.op == "expect_at" else ():
                if any(
                    n.name == name and at > self.setting.get_draw_lag(name)
                    for n, at in list_index_offsets(node.args[1], variable)
                ):
                    return False
        return self.is_random and name in self.setting.noises

    def _add_noise(self) -> None:
        for name in sorted(self.setting.noises):
            if self._is_drawn(name):
                self.formulas.setdefault(
                    name, (0, _add_noise_term(name, make_item("iterate", f"#{name}.e", FORMULA_INDEX)))
                )
                self.checks += _bound_probability(name)

    def _add_scalar_noise(self) -> list[Node]:
        """Make each random scalar sequence two-valued around its greatest allowed mean. Return the new checks."""
        checks = []
        for name in sorted(self.setting.random_scalars - self.setting.rules.keys()):
            first = self.setting.get_first_index(name)
            first = first if self.setting.is_noise(make_item("term", name, first)) else max(first, 1)
            mean = make_item("term", f"#{name}.e", FORMULA_INDEX)
            limits = [
                limit
                for limit in self.steps.get(name, ())
                if contains_op([limit.solution.hypothesis], "expect", "expect_at")
            ]
            for limit in sorted(limits, key=lambda limit: limit.solution.op != "eq")[:1]:
                first, mean = (
                    max(first, limit.first),
                    add(limit.formula, mean) if limit.solution.op != "eq" else limit.formula,
                )
            self.formulas[name] = first, _add_noise_term(name, mean)
            checks += _bound_probability(name)
        self.checks += checks
        return checks

    def _list_sampled_conditions(self) -> list[Node]:
        """What must be sampled of the classes that no family is built for, and the bounds on their constants."""
        result: list[Node] = []
        for fact in self.facts:
            subject = strip_names(fact.args[0])
            profile = catalogue.get_profile(self.setting, subject)
            result += [bound for bound in profile.bounds if not self._is_stated(bound)]
            if fact.op == "is" and fact.name in BUILT_IN:
                continue
            self.has_extrapolation = True
            x, y = FIRST.x.node, SECOND.x.node
            samples = {s.g.node: make_node("subgrad", subject, s.x.node, name="#") for s in (FIRST, SECOND)}
            samples |= {s.f.node: make_node("value", subject, s.x.node) for s in (FIRST, SECOND)}
            for condition in profile.conditions if list_declared_functions(subject)[0].op != "set" else ():
                result.append(
                    quantify_hypothesis(
                        make_node("forall", x, make_node("forall", y, substitute(condition.relation, samples)))
                    )
                )
        return list(dict.fromkeys(result))

    def _is_stated(self, bound: Node) -> bool:
        pairs = {(h.op[0], *h.args) for h in self.setting.hypotheses if h.op in ("lt", "le", "gt", "ge")}
        other = "g" if bound.op[0] == "l" else "l"
        return (bound.op[0], *bound.args) in pairs or (other, *reversed(bound.args)) in pairs

    def _expand_latest_items(self, equation: Node) -> Node:
        """An equation at every step, with the latest item of each defined scalar sequence written out."""
        variable, latest = equation.args[0], {}
        for node, _ in sorted(list_index_offsets(equation.args[1], variable), key=lambda entry: entry[1]):
            latest[node.name] = node
        values = {}
        for name, node in latest.items():
            if node.op == "term" and name in self.setting.rules:
                values[node] = self.setting.rules[name].instantiate_at(node.args[0])
            elif node.op == "term" and name in self.formulas:
                values[node] = substitute(self.formulas[name][1], {FORMULA_INDEX: node.args[0]})
        return rewrite_subtrees(equation, lambda node: values.get(node, node))

    def _solve_coupled(self, equation: Node) -> bool:
        """Solve L·a_k² = A_{k+1} for a_k, where another hypothesis makes A_{k+1} of a_k."""
        written_out = self._expand_latest_items(equation)
        free = [
            free_item
            for free_item in self._list_free_items(written_out, "term")
            if free_item[0].name not in self.formulas
        ]
        solution = solve_hypothesis(written_out, free[0][0]) if free and written_out != equation else None
        if solution is not None:
            result = Stepwise(solution, *free[0][1:])
            self.steps.setdefault(free[0][0].name, []).append(result)
            self.formulas[free[0][0].name] = result.first, result.formula
        return solution is not None

    def _limit_sequence(self, hypothesis: Node) -> bool:
        is_equation = hypothesis.op == "forall" and hypothesis.args[0].op == "index" and hypothesis.args[1].op == "eq"
        if is_equation and not is_on_vectors(hypothesis) and self._solve_coupled(hypothesis):
            return True
        for unknown, offset, first in (
            self._list_free_items(hypothesis, "term")[:1] if hypothesis.op == "forall" else ()
        ):
            solution = solve_hypothesis(hypothesis, unknown)
            behind = self._find_dependencies(
                *(
                    direct_dependency
                    for n in walk_subtrees(hypothesis)
                    if n.data != unknown.name
                    for direct_dependency in self._list_direct_dependencies(n)
                )
            )
            if solution is not None and all(node.data != unknown.name for node in behind):
                result = Stepwise(solution, offset, first)
                self.steps.setdefault(unknown.name, []).append(result)
                if solution.op == "eq":
                    self.formulas[unknown.name] = first, result.formula
                return True
        return False

    @cached_property
    def decaying(self) -> dict[str, tuple[int, Node]]:
        """Formulas for the scalar sequences whose limits move, so that they may be unable to stay constant."""
        return {
            name: (entry.first, mul(make_leaf("param", f"#{name}.factor"), entry.formula))
            for name, limits in self.steps.items()
            for entry in limits
            if FORMULA_INDEX in entry.formula.free and name not in self.formulas
        }

    def _find_dependencies(self, *roots: Node) -> set[Node]:
        """Every subtree that evaluating `roots` may come upon."""
        result: set[Node] = set()
        while roots:
            new = [node for node in self.setting.list_reachable(*roots) if node not in result]
            result.update(new)
            roots = tuple(behind for node in new for behind in self._list_direct_dependencies(node))
        return result

    def _list_direct_dependencies(self, node: Node) -> Iterator[Node]:
        if node in self.points:
            yield self.points[node]
        if node.op in ITEMS:
            yield from (step.solution.root for step in self.steps.get(node.name, ()))
            yield from self.formulas.get(node.name, (0,))[1:]
            yield from self.setting.list_definitions(node.name)
        if node.op == "coin" and node.name in self.setting.probabilities:
            yield self.setting.probabilities[node.name]
        if node.op in DECLARED:
            yield from (constant for held in self.held[node] for _, constants in held for constant in constants)
            if node in self.anchors:
                yield from (self.anchors[node].function, self.anchors[node].point, self.anchors[node].element)

    def _order_parameters(self, relations: list[Node]) -> None:
        """Pick the parameter to be chosen last, give it the hypotheses that mention it, and go on with the rest."""
        relations = [relation for relation in relations if strip_quantifiers(relation).op in COMPARISONS]
        hidden = {
            relation: self._find_dependencies(
                *(b for n in walk_subtrees(relation) for b in self._list_direct_dependencies(n))
            )
            for relation in relations
        }
        mentions = {relation: hidden[relation].union(walk_subtrees(relation)) for relation in relations}
        waiting = [node for node in walk_subtrees(*relations) if node.op == "param"]
        solutions = {
            (relation, p): solve_hypothesis(relation, p)
            for relation in relations
            for p in waiting
            if p in mentions[relation] - hidden[relation]
        }
        class_constants = set(walk_subtrees(*(constant for fact in self.facts for constant in fact.args[1:])))

        def merit(parameter: Node) -> tuple[int, ...]:
            candidates = [
                solutions.get((relation, parameter)) for relation in relations if parameter in mentions[relation]
            ]
            solved = [solution for solution in candidates if solution]
            return (
                len(solved) - len(candidates),
                any(solution.op == "eq" for solution in solved),
                all(self.setting.is_constant(solution.lead) for solution in solved),
                parameter not in class_constants,
                len({_reads_as_upper_limit(entry, parameter) for entry in solved}),
                waiting.index(parameter),
            )

        while waiting:
            last = max(waiting, key=merit)
            waiting.remove(last)
            self.limits[last.name] = [result for relation in relations if (result := solutions.get((relation, last)))]
            relations = [relation for relation in relations if last not in mentions[relation]]


def _reads_as_upper_limit(solution: SolvedHypothesis, parameter: Node) -> bool:
    return (solution.op in ("le", "lt")) == (parameter in walk_subtrees(strip_quantifiers(solution.hypothesis).args[0]))


def _add_noise_term(name: str, centre: Node) -> Node:
    """`centre` plus a two-valued noise of mean zero, part of it in proportion to `centre`."""
    toss = sub(make_item("coin", f"#{name}", FORMULA_INDEX), make_leaf("param", f"#{name}"))
    offset = make_leaf("point" if centre.kind is Kind.VECTOR else "param", f"#{name}.noise")
    return add(centre, mul(toss, add(offset, mul(make_leaf("param", f"#{name}.gain"), centre))))


def _bound_probability(name: str) -> list[Node]:
    return [make_node("lt", 0, make_leaf("param", f"#{name}")), make_node("lt", make_leaf("param", f"#{name}"), 1)]


@lru_cache(maxsize=8)
def get_plan(statement: Statement) -> SamplingPlan:
    return SamplingPlan(statement)
