"""Analyses the recurrences behind a claim: their state, their oracle calls and their fixed point."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.lowering.forms import Vec, substitute_atoms
from proofcheck.kernel.lowering.problem import LoweredProblem, lower_claim
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import DRAWS, Kind, Node, rewrite_subtrees, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Domain
from proofcheck.prove import pattern_matching

_CALLS = ("grad", "subgrad", "prox")


@dataclass(frozen=True)
class OracleCall:
    """`output` is a gradient, subgradient or operator value of `function` at `point`."""

    function: Node
    point: Node
    output: Node


@dataclass(frozen=True)
class Recurrence:
    """The sequences on which `relation` depends. Results are stated at the step `index`."""

    setting: Setting
    relation: Node
    index: Node

    @cached_property
    def _names(self) -> list[str]:
        """The vector sequences that have a rule, those of the relation first."""
        reached = self.setting.list_reachable(self.relation)
        return list(dict.fromkeys(n.name for n in reached if n.op == "iterate" and n.name in self.setting.rules))

    @cached_property
    def state_names(self) -> list[str]:
        """The sequences that carry information from one step to the next."""
        return [name for name in self._names if name in self.setting.recursive and self.setting.rules[name].reach]

    @cached_property
    def state(self) -> list[Node]:
        """The items that determine the next step."""
        depths = dict.fromkeys(self.state_names, 1)
        for name in self._names:
            rule = self.setting.rules[name]
            body = rule.instantiate_at(build.shift_index(self.index, int(rule.reach > 0)))
            for item, offset in pattern_matching.generate_offsets(self.setting, body, self.index):
                if item.name in depths:
                    depths[item.name] = max(depths[item.name], 1 - offset)
        return [self._get_item(name, -lag) for name, depth in depths.items() for lag in range(depth)]

    def _get_item(self, name: str, offset: int) -> Node:
        return build.make_item("iterate", name, build.shift_index(self.index, offset))

    @cached_property
    def calls(self) -> list[OracleCall]:
        """The calls that one step makes and that the state determines. A sampled component stands for its mean."""
        calls: list[OracleCall] = []
        for name in self._names:
            item = self._get_item(name, int(self.setting.rules[name].reach > 0))
            body = rewrite_subtrees(self.setting.rules[name].instantiate_at(item.args[0]), _drop_component)
            for node in walk_subtrees(body):
                if node.op in _CALLS and self.index in node.free and node.free <= body.free and self._is_known(node):
                    is_ahead = (pattern_matching.get_offset_range(self.setting, node, self.index) or (0,))[0] > 0
                    call = _describe_call(node, item if node == build.strip_names(body) else node)
                    calls.append(shift_call(call, self.index, -is_ahead))
        return list(dict.fromkeys(calls))

    def _is_known(self, call: Node) -> bool:
        """Whether `call` depends on no draw of the current step."""
        if not pattern_matching.is_stochastic(self.setting, self.relation):
            return True
        inputs = [node for node, _ in pattern_matching.generate_offsets(self.setting, call, self.index)]
        return call.op == "grad" and not any(n.op in DRAWS or n.name in self.setting.noises for n in inputs)

    @cached_property
    def _fixed_point(self) -> dict[str, Node]:
        """The limit of each sequence of the state, as far as the statement suggests one."""
        solutions = pattern_matching.list_solution_points(self.setting, self.relation)
        limits: dict[str, Node] = {}
        for node in self.setting.list_reachable(self.relation):
            if node.op == "add" and node.kind is Kind.VECTOR and len(node.args) == 2:
                weight, limit = node.args[1].args if node.args[1].op == "mul" else (None, node)
                if node.args[0].op == "iterate" and weight == build.num(-1) and not _has_items(limit):
                    limits.setdefault(node.args[0].name, limit)
        for name in self.state_names if solutions else ():
            if name not in limits:
                same_letter = [point for point in solutions if point.name.split("_")[0].split("^")[0] == name]
                limits[name] = next(iter(same_letter or list(limits.values()) or solutions))
                if not same_letter and self._tends_to_zero(name, limits):
                    limits[name] = build.ZERO_VECTOR
        return limits

    def _tends_to_zero(self, name: str, limits: dict[str, Node]) -> bool:
        """Whether the sequence is a direction, such as a momentum buffer, that cannot rest at `limits[name]`."""
        body = self.setting.rules[name].instantiate_at(self.index)
        if not any(node.op == "iterate" and node.name == name for node in walk_subtrees(body)):
            return False
        defaults = dict.fromkeys(self.state_names, limits[name]) | limits
        with suppress(Unsupported, InputError):
            moves = [
                build.sub(self._evaluate_at(rewrite_subtrees(body, _drop_component), defaults | {name: limit}), limit)
                for limit in (limits[name], build.ZERO_VECTOR)
            ]
            claim = build.make_node("le", build.add(*map(build.norm2, moves)), 0)
            indices = tuple(node for node in claim.free | self.setting.horizons if node.op == "index")
            domain = Domain(indices, tuple(build.shift_index(index, -2) for index in indices), ())
            problem = lower_claim(self.setting, claim, domain)
            return bool(lower_vector(problem, moves[0])) and not lower_vector(problem, moves[1])
        return False

    def _evaluate_at(self, node: Node, limits: dict[str, Node]) -> Node:
        """Replace each iterate in `node` by its limit. Raise Unsupported if one has none."""

        def replace_item(part: Node) -> Node | None:
            if part.op == "subgrad" or part.op in DRAWS:
                raise Unsupported(f"a {part.op} has no limit")
            if part.op != "iterate":
                return None
            if part.name in limits:
                return limits[part.name]
            if part.name in self.state_names or part.name not in self.setting.rules:
                raise Unsupported(f"the sequence {part.name} has no known limit")
            return self._evaluate_at(self.setting.rules[part.name].instantiate_at(part.args[0]), limits)

        return pattern_matching.replace_outermost(node, replace_item)

    def get_limit(self, vector: Node) -> Node | None:
        """Return the value of `vector` at the fixed point, or None if that is unknown."""
        with suppress(Unsupported):
            return self._evaluate_at(vector, self._fixed_point)
        return None


def _has_items(node: Node) -> bool:
    return any(part.op == "iterate" for part in walk_subtrees(node))


def _drop_component(node: Node) -> Node:
    return node.args[0] if node.op == "component" else node


def _describe_call(call: Node, result: Node) -> OracleCall:
    """`result` is `call`, or the item that the author defines as `call`."""
    if call.op != "prox":
        return OracleCall(call.args[0], call.args[1], call if call.op == "grad" else result)
    function, step, argument = call.args
    move = build.sub(argument, result)
    if step.op == "div" and step.args[0] == build.ONE:
        return OracleCall(function, result, pattern_matching.multiply_nodes(step.args[1], move))
    return OracleCall(function, result, move if step == build.ONE else build.make_node("div", move, step))


def shift_call(call: OracleCall, index: Node, offset: int) -> OracleCall:
    values = {index: build.shift_index(index, offset)}
    return OracleCall(call.function, build.substitute(call.point, values), build.substitute(call.output, values))


def lower_vector(problem: LoweredProblem, vector: Node) -> Vec:
    """Return `vector` in the atoms of `problem`, whose claim or premises must contain it."""
    return substitute_atoms(problem.lowering.lower_vector(vector, problem.lowering.top_scope), problem.eliminated)
