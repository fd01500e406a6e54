"""The meaning that a statement had in certificate format 1, as explicit declarations.

Format 1 stored no declarations: first indices, lags and noises were derived from the other hypotheses. This module
repeats that derivation. It is frozen, so that a stored file keeps the meaning that it was verified under.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from proofcheck.kernel.syntax.build import ZERO_VECTOR, list_integer_factors, make_node, split_index, sub
from proofcheck.kernel.syntax.node import DRAWS, INDEXED, ITEMS, Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting, list_index_offsets, list_indexed_nodes


def declare_format1_meaning(hypotheses: Sequence[Node]) -> tuple[Node, ...]:
    """Return the declarations to append to the `hypotheses` of a format 1 statement."""
    return tuple(_Format1Setting(hypotheses).list_declarations())


class _Format1Setting:
    def __init__(self, hypotheses: Sequence[Node]) -> None:
        # The starts and the rules' bodies and offsets are read from this setting; its first indices are not.
        self._setting = Setting((*hypotheses, make_node("origin", 0)))
        self._rules, self._recursive = self._setting.rules, self._setting.recursive

    def list_declarations(self) -> Iterator[Node]:
        origin = self._find_origin()
        if origin:
            yield make_node("origin", origin)
        for name in sorted({name for name, index in self._setting.starts if index < origin}):
            yield make_node("first_index", self._get_first_index(name, origin), name=name)
        for name, rule in self._rules.items():
            if (first := self._get_rule_start(name, origin)) != origin + rule.offset:
                yield make_node("rule_from", first, name=name)
        yield from (make_node("draw_lag", lag, name=name) for name, lag in sorted(self._find_lags().items()) if lag)
        yield from (make_node("noise", ZERO_VECTOR, name=name) for name in sorted(self._find_noises()))

    def _get_first_index(self, name: str, origin: int) -> int:
        return min([origin, *(index for other, index in self._setting.starts if other == name)])

    def _get_rule_start(self, name: str, origin: int) -> int:
        rule = self._rules[name]
        used = list_index_offsets(rule.body, rule.variable)
        return max([origin, *(self._get_first_index(node.name, origin) - shift + rule.offset for node, shift in used)])

    def _find_origin(self) -> int:
        nodes = self._setting.nodes
        if any(node.op in INDEXED and node.args[0].op == "num" and node.args[0].number <= 0 for node in nodes):
            return 0
        for name in self._recursive:
            rule = self._rules[name]
            after_starts = [index + 1 for other, index in self._setting.starts if other == name]
            first = max([self._get_rule_start(name, 0), *after_starts])
            if first <= rule.offset and self._divides_by(rule.body, rule.variable):
                return 1
        return 0

    def _divides_by(self, body: Node, variable: Node) -> bool:
        factors = [
            factor for node in walk_subtrees(body) if node.op == "div" for factor in list_integer_factors(node.args[1])
        ]
        return any(factor.free == {variable} and not split_index(factor)[1] for factor in factors) or any(
            self._divides_by(self._rules[node.name].instantiate_at(node.args[0]), variable)
            for node, _ in list_index_offsets(body, variable)
            if node.name in self._rules and node.name not in self._recursive
        )

    def _list_step_inputs(self, *kinds: Kind) -> Iterator[tuple[Node, int]]:
        def list_inputs(body: Node, variable: Node, shift: int) -> Iterator[tuple[Node, int]]:
            for node, offset in list_index_offsets(body, variable):
                rule = self._rules.get(node.name) if node.op in ITEMS else None
                if rule is None:
                    yield node, offset + shift
                elif node.name not in self._recursive:
                    yield from list_inputs(rule.body, rule.variable, shift + offset - rule.offset)

        step = max((self._rules[name].offset for name in self._recursive), default=0) - 1
        for name in sorted(self._recursive):
            if self._rules[name].body.kind in kinds:
                yield from list_inputs(self._rules[name].body, self._rules[name].variable, -step)

    def _find_lags(self) -> dict[str, int]:
        lags: dict[str, int] = {}
        for kind in (Kind.SCALAR, Kind.VECTOR):
            used = [(offset, node.name) for node, offset in self._list_step_inputs(kind) if node.op != "term"]
            lags.update((name, offset) for offset, name in sorted(used))
        for expectation, node in self._averaged_items:
            if expectation.op == "expect_at" and node.args[0] == expectation.args[0] and node.name in lags:
                lags[node.name] = min(lags[node.name], 0)
        return lags

    @cached_property
    def _averaged_items(self) -> list[tuple[Node, Node]]:
        return [
            (expectation, node)
            for expectation in self._setting.nodes
            if expectation.op in ("expect", "expect_at") and expectation.kind is Kind.VECTOR
            if not _has_later_iterate(expectation)
            for node in _list_linear_terms(expectation.args[-1])
            if node.op == "iterate"
        ]

    def _find_noises(self) -> set[str]:
        nodes = self._setting.nodes
        used = {node.name for node, _ in self._list_step_inputs(Kind.SCALAR, Kind.VECTOR) if node.op == "iterate"}
        drawn = used.union(node.name for _, node in self._averaged_items) - set(self._rules)
        queried = {
            node.name
            for query in nodes
            if query.op in ("value", "grad", "subgrad")
            for node in _list_linear_terms(query.args[1])
            if node.op == "iterate"
        }
        names = set(drawn)
        for expectation in (node for node in nodes if node.op == "expect_at" and not _has_later_iterate(node)):
            inside = self._setting.list_reachable(expectation)
            if not any(node.op in DRAWS or (node.op == "iterate" and node.name in drawn) for node in inside):
                names |= {node.name for node in inside if node.op == "iterate"} - queried - set(self._rules)
        return names


def _has_later_iterate(expectation: Node) -> bool:
    if expectation.op != "expect_at":
        return False
    step, body = expectation.args
    distances = (split_index(sub(node.args[0], step)) for node in list_indexed_nodes(body) if node.op == "iterate")
    return any(not multiples and constant > 0 for multiples, constant in distances)


def _list_linear_terms(vector: Node) -> list[Node]:
    if vector.op in ("add", "mul", "div", "named"):
        return [node for arg in vector.args if arg.kind is Kind.VECTOR for node in _list_linear_terms(arg)]
    return [vector]
