"""The declared meaning of a statement: the sort, first index and stage of each symbol, and the range of each index."""

from collections.abc import Iterator, Mapping

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import DRAWS, EXPECTATIONS, INDEXED, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.printing.expression import format_tex, format_text
from proofcheck.printing.notation import FAMILY_SUFFIX
from proofcheck.printing.prose import Line, format_item, format_step
from proofcheck.printing.symbols import StyledText

_SORTS = {
    "param": "real number",
    "point": "vector",
    "function": "function",
    "operator": "operator",
    "set": "set",
    "which": "component",
}
_SEQUENCE_SORTS = {"term": "scalars", "iterate": "vectors", "coin": "Bernoulli draws", "draw": "random components"}


def describe_meaning(statement: Statement, spelling: Mapping[str, str] | None = None) -> list[Line]:
    """Return the lines that say how each symbol and each free index of `statement` is read."""
    writer = _MeaningWriter(statement, spelling or {})
    lines = [*writer.describe_constants(), *writer.describe_sequences(), *writer.describe_indices()]
    return [Line(tuple(parts)) for parts in lines]


class _MeaningWriter:
    def __init__(self, statement: Statement, spelling: Mapping[str, str]) -> None:
        self._statement, self._setting, self._spelling = statement, statement.setting, spelling
        roots = (statement.claim, *statement.setting.hypotheses)
        self._nodes = list(walk_subtrees(*roots))
        self._is_random = contains_op(roots, *DRAWS, *EXPECTATIONS, "noise", "adapted")
        relations = [root for root in roots if root.op not in ("is", "obeys")]
        self._free = frozenset[Node]().union(*(root.free for root in relations))

    def _format(self, node: Node) -> StyledText:
        return StyledText(format_tex(node, self._spelling), format_text(node))

    def describe_constants(self) -> Iterator[list[str | StyledText]]:
        for op, sort in _SORTS.items():
            symbols = [
                node
                for node in self._nodes
                if node.op == op and not node.name.startswith("#") and not node.name.endswith(FAMILY_SUFFIX)
                if op not in ("point", "which") or node in self._free
            ]
            if symbols:
                names: list[str | StyledText] = [part for node in symbols for part in (", ", self._format(node))]
                yield [*names[1:], f": {sort}{'s' * (len(symbols) > 1)}{', not random' * self._is_random}"]

    def describe_sequences(self) -> Iterator[list[str | StyledText]]:
        setting = self._setting
        for op, name in dict.fromkeys((node.op, node.name) for node in self._nodes if node.op in INDEXED):
            parts: list[str | StyledText] = [format_item(name, 0, self._spelling)]
            parts.append(f": {_SEQUENCE_SORTS[op]}, from index {setting.get_first_index(name)}")
            if op not in DRAWS and name in setting.rules:
                defined_from = setting.rules[name].defined_from
                free = [
                    n for n in range(setting.get_first_index(name), defined_from) if (name, n) not in setting.starts
                ]
                parts.append(f", defined from index {defined_from}")
                if free:
                    items = str(free[0]) if len(free) == 1 else f"{', '.join(map(str, free[:-1]))} and {free[-1]}"
                    parts.append(f" and free at {items}")
            elif op not in DRAWS:
                parts.append(", with no recurrence")
            yield parts + self._describe_stage(build.make_item(op, name, 0))

    def _describe_stage(self, item: Node) -> list[str | StyledText]:
        if not self._is_random:
            return []
        lead = self._setting.get_stage_offset(item)
        if lead is None:
            return ["; not random"]
        if item.op in DRAWS or self._setting.is_noise(item):
            return ["; drawn in the step from ", format_step(lead - 1), " to ", format_step(lead)]
        return ["; may be random, and is known at step ", format_step(lead)]

    def describe_indices(self) -> Iterator[list[str | StyledText]]:
        domain = self._statement.domain
        if not domain.variables:
            return
        conditions = [
            build.make_node("ge", variable, domain.get_lower_bound(variable)) for variable in domain.variables
        ]
        conditions += [build.make_node("ge", index, 0) for index in domain.nonnegative if not _is_lower_bound(index)]
        parts: list[str | StyledText] = [part for node in conditions for part in (", ", self._format(node))]
        for index in domain.nonzero:
            if not domain.implies_nonnegative(build.shift_index(index, -1)):
                parts += [", ", self._format(index), " not 0"]
        yield ["the claim is made for all integers with ", *parts[1:]]


def _is_lower_bound(index: Node) -> bool:
    multiples = build.split_index(index)[0]
    return len(multiples) == 1 and min(multiples.values()) > 0
