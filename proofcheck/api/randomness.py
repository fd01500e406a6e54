"""Infers which symbols are random, and in which step each is drawn. Untrusted: the statement records the result.

A name under an expectation in a hypothesis is random, unless the hypotheses treat it as known: a function is queried
at it, or it also stands outside the expectation. An expectation is never read as having nothing to average while one
of its names can be random.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import DRAWS, EXPECTATIONS, ITEMS, Kind, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.setting import DECLARATIONS, Setting, list_index_offsets, list_indexed_nodes

type _Symbol = tuple[str, str]  # the operation and the name


def declare_randomness(setting: Setting, explicit: Sequence[Node]) -> tuple[list[Node], Mapping[Node, Node]]:
    """Return the declarations to add to `setting`, and the noise item that replaces each random point or parameter.

    `explicit` are the author's own declarations.
    """
    inference = _Inference(setting, explicit)
    inference.infer_step_inputs()
    inference.infer_averaged_symbols()
    return list(inference.list_declarations()), inference.replacements


def _get_symbol(node: Node) -> _Symbol:
    return node.op, node.name


class _Inference:
    def __init__(self, setting: Setting, explicit: Sequence[Node]) -> None:
        self._setting = setting
        self._noises = {
            ("iterate" if node.args[0].kind is Kind.VECTOR else "term", node.name)
            for node in explicit
            if node.op == "noise"
        }
        self._adapted = {node.name for node in explicit if node.op == "adapted"}
        self._explicit_names = self._adapted | {name for _, name in self._noises}
        self._lags: dict[str, int] = {}
        self._random_starts: list[Node] = []
        self.replacements: dict[Node, Node] = {}
        self._averaging = [
            node for node in setting.hypotheses if node.op not in ("rule", "start") and self._averages(node)
        ]

    def _averages(self, hypothesis: Node) -> bool:
        has_definitions = contains_op(self._setting.hypotheses, *EXPECTATIONS) and contains_op([hypothesis], *ITEMS)
        return contains_op(self._setting.list_reachable(hypothesis) if has_definitions else [hypothesis], *EXPECTATIONS)

    def list_declarations(self) -> Iterator[Node]:
        yield from self._random_starts
        drawn = {node.name for node in self._setting.nodes if node.op in DRAWS} if self._lags else set()
        drawn.update(name for _, name in self._noises)
        for name in sorted(name for name, lag in self._lags.items() if lag and name in drawn):
            yield build.make_node("draw_lag", self._lags[name], name=name)
        for op, name in sorted(self._noises):
            if name not in self._explicit_names:
                yield build.make_node("noise", build.ZERO_VECTOR if op == "iterate" else build.ZERO, name=name)
        scalar_noises = {name for op, name in self._noises if op == "term"}
        yield from (build.make_node("adapted", name=name) for name in sorted(self._adapted - scalar_noises))

    def _is_ruleless(self, node: Node) -> bool:
        return node.op in ITEMS and node.name not in self._setting.rules

    def infer_step_inputs(self) -> None:
        """Find the lag of each input of a recurrence. An input that is a rule-less vector sequence is a noise."""
        setting = self._setting
        # Vector recurrences take precedence: S_{k+1} = S_k + ‖g_{k+1}‖² does not say when g is drawn.
        for kind in (Kind.SCALAR, Kind.VECTOR):
            lags: list[tuple[int, str]] = []
            for name in sorted(setting.recursive):
                rule = setting.rules[name]
                for node, shift in self._list_inputs(rule.body, rule.variable, 0) if rule.body.kind is kind else ():
                    lags.append((shift - self._get_step_offset(name, node) + 1, node.name))
                    if node.op == "iterate" and node.name not in self._explicit_names:
                        self._noises.add(_get_symbol(node))
            self._lags.update((name, lag) for lag, name in sorted(lags))

    def _list_inputs(self, body: Node, variable: Node, shift: int) -> Iterator[tuple[Node, int]]:
        """Yield the draws and rule-less items of `body`, with non-recursive sequences expanded, and their offsets."""
        for node, offset in list_index_offsets(body, variable):
            rule = self._setting.rules.get(node.name) if node.op in ITEMS else None
            if rule is None:
                yield node, offset + shift
            elif node.name not in self._setting.recursive:
                yield from self._list_inputs(rule.body, rule.variable, shift + offset - rule.offset)

    def _get_step_offset(self, name: str, drawn: Node) -> int:
        """Return the greatest offset among the recurrences in a feedback loop with `name`, which uses `drawn`.

        A momentum m_k that feeds x_{k+1} is part of the step to k + 1. An unrelated recurrence says nothing.
        """
        setting = self._setting
        constraints = [
            hypothesis
            for hypothesis in setting.hypotheses
            if drawn.op in ITEMS and hypothesis.op not in DECLARATIONS
            if any(node.data == drawn.name for node in walk_subtrees(hypothesis))
        ]
        upstream = self._list_sequence_names([setting.rules[name].body, *constraints]) & setting.recursive
        loop = [other for other in upstream if name in self._list_sequence_names([setting.rules[other].body])]
        vectors = [other for other in loop if setting.rules[other].body.kind is Kind.VECTOR]
        return max(setting.rules[other].offset for other in vectors or loop)

    def _list_sequence_names(self, roots: Iterable[Node]) -> set[str]:
        return {node.name for node in self._setting.list_reachable(*roots) if node.op in ITEMS}

    @cached_property
    def _known(self) -> set[_Symbol]:
        """The symbols that the hypotheses treat as known before the draws that they average over."""
        queried = [query.args[1] for query in self._setting.nodes if query.op in ("value", "grad", "subgrad")]
        nodes = [node for point in queried for node in _list_linear_terms(point)]
        nodes += self._list_unaveraged(self._averaging)
        return {_get_symbol(node) for node in nodes if node.op in ("point", "param", *ITEMS)}

    def _list_unaveraged(self, roots: Iterable[Node]) -> list[Node]:
        """Return the subtrees of `roots` that have an occurrence outside every expectation."""
        stack, seen = list(roots), dict[Node, None]()
        while stack:
            node = stack.pop()
            if node not in seen and node.op not in EXPECTATIONS:
                seen[node] = None
                stack.extend(node.args)
                if node.op in ITEMS and node.name not in self._setting.recursive:
                    stack.extend(self._setting.list_definitions(node.name))
        return list(seen)

    def infer_averaged_symbols(self) -> None:
        """Make the symbols under the expectations of the hypotheses random."""
        expectations = [node for node in self._setting.list_reachable(*self._averaging) if node.op in EXPECTATIONS]
        distances: dict[str, list[int]] = {}
        for expectation in expectations:
            for node, distance in self._infer_sequences(expectation):
                distances.setdefault(node.name, []).append(distance)
        for name, observed in distances.items():
            # E_k[g_k] says that g_k is not yet drawn at step k, and E_{k-1}[g_k] that the author counts from k - 1.
            if self._lags.get(name, 0) >= 0:
                self._lags[name] = min(min(observed), 1)
        for expectation in expectations:
            self._infer_unindexed(expectation)
        for expectation in expectations:
            if not self._has_random_operand(expectation):
                (self._add_total_noise if expectation.op == "expect" else self._add_conditional_noise)(expectation)

    def _list_operands(self, expectation: Node) -> Iterator[tuple[Node, int | None]]:
        """Yield the rule-less items under `expectation`, each with its distance from the conditioning step, if any."""
        pending = list(list_indexed_nodes(expectation.args[-1]))
        while pending:
            node = pending.pop()
            if self._is_ruleless(node):
                multiples, distance = (
                    build.split_index(build.sub(node.args[0], expectation.args[0]))
                    if expectation.args[1:]
                    else ({build.ONE: 1}, 0)
                )
                yield node, None if multiples else distance
            elif node.op in ITEMS and node.name not in self._setting.recursive:
                pending.extend(list_indexed_nodes(self._setting.rules[node.name].instantiate_at(node.args[0])))

    def _infer_sequences(self, expectation: Node) -> Iterator[tuple[Node, int]]:
        """Classify the rule-less sequences under `expectation`. Yield each noise with its distance from the step."""
        operands = list(self._list_operands(expectation))
        means = _list_linear_terms(expectation.args[-1])
        for node, distance in operands:
            symbol = _get_symbol(node)
            # A sequence that is compared with its own earlier items is a process, like x in E_k[x_{k+1} − x_k].
            is_process = symbol in self._processes or (distance or 0) > 0
            is_known = symbol in self._known and not (node in means and node.kind is Kind.VECTOR and distance == 0)
            if symbol not in self._noises and node.name not in self._explicit_names:
                if is_process and node.name not in self._lags:
                    self._adapted.update([node.name] if node.op == "term" else [])
                elif not is_known and (distance or 0) >= 0:
                    self._noises.add(symbol)
            if symbol in self._noises and distance is not None and distance >= 0:
                yield node, distance

    @cached_property
    def _processes(self) -> set[_Symbol]:
        """The rule-less sequences that are averaged one step ahead, or whose means a hypothesis relates."""
        processes: set[_Symbol] = set()
        for hypothesis in self._averaging:
            indices: dict[_Symbol, set[Node]] = {}
            for node in filter(self._is_ruleless, walk_subtrees(hypothesis)):
                indices.setdefault(_get_symbol(node), set()).add(node.args[0])
            processes.update(symbol for symbol, distinct in indices.items() if len(distinct) > 1)
        return processes

    def _list_unindexed(self, expectation: Node) -> list[Node]:
        """Return the points and parameters under `expectation` that can be random."""
        hypotheses = self._setting.hypotheses
        fixed = set(walk_subtrees(*(node for node in hypotheses if node.op in ("is", "obeys", "bernoulli"))))
        fixed.update(node.args[0] for node in hypotheses if node.op == "minimizes")
        fixed.update(node.args[2] for node in hypotheses if node.op == "belongs" and node.args[0].op == "zero")
        free = frozenset[Node]().union(*(node.free for node in hypotheses))
        bound = {
            node.args[0] for node in self._setting.nodes if node.op == "forall" and expectation in walk_subtrees(node)
        }
        inside = self._list_dependencies(expectation)
        return [
            node
            for node in inside
            if (node.op == "param" or node in free - bound) and node.op in ("param", "point") and node not in fixed
        ]

    def _infer_unindexed(self, expectation: Node) -> None:
        """Make the points and parameters under an expectation without an index random, unless they are known."""
        if not any(variable.op == "index" for variable in expectation.free):
            constrained = set(self._list_unaveraged(node for node in self._setting.hypotheses))
            has_items = contains_op([expectation], *ITEMS)
            for node in self._list_unindexed(expectation):
                is_known = node in constrained if node.op == "param" else _get_symbol(node) in self._known
                if not (is_known or has_items):
                    self._replace_by_noise(node, lag=0)

    def _list_dependencies(self, expectation: Node) -> list[Node]:
        """Return the subtrees that `expectation` depends on. An item up to index 0 depends on its definition alone."""
        random_starts = {start.args[0]: start.args[1] for start in self._random_starts}
        stack, seen = [expectation], dict[Node, None]()
        while stack:
            node = stack.pop()
            if node in seen:
                continue
            seen[node] = None
            stack.extend(node.args)
            if node.op in ITEMS and node.args[0].op == "num" and node.args[0].number <= 0:
                body = random_starts.get(node) or self._setting.get_definition(node.name, int(node.args[0].number))
                stack.extend([body] if body else [])
            elif node.op in ITEMS and node.name in self._setting.rules:
                stack.extend([self._setting.rules[node.name].body, build.make_item(node.op, node.name, 0)])
                stack.extend(body for (name, _), body in self._setting.starts.items() if name == node.name)
        return list(seen)

    def _has_random_operand(self, expectation: Node) -> bool:
        processes = {name for _, name in self._processes} | self._adapted
        return any(
            node.op in DRAWS
            or node in self.replacements
            or (node.op in ITEMS and (_get_symbol(node) in self._noises or node.name in processes))
            for node in self._list_dependencies(expectation)
        ) or any((distance or 0) > 0 for _, distance in self._list_operands(expectation))

    def _add_conditional_noise(self, expectation: Node) -> None:
        """Find something to average for a conditional `expectation` that has nothing."""
        unknown = [node for node in self._list_unindexed(expectation) if _get_symbol(node) not in self._known]
        has_items = contains_op([expectation], *ITEMS)
        for node in [node for node in unknown if node in expectation.free] or ([] if has_items else unknown):
            raise InputError(
                f"{node.name} is averaged by a conditional expectation but has no step index; "
                f"make it a sequence, as in {node.name}_k"
            )
        if not self._noises:
            unaveraged = {_get_symbol(node) for node in self._list_unaveraged(self._averaging) if node.op in ITEMS}
            operands = {_get_symbol(node) for node, distance in self._list_operands(expectation) if distance == 0}
            self._noises.update(operands - unaveraged)

    def _add_total_noise(self, expectation: Node) -> None:
        """Find something to average for a total `expectation` that has nothing: vectors first, then scalars."""
        setting, unindexed = self._setting, self._list_unindexed(expectation)
        free_items = [
            node
            for node in self._list_dependencies(expectation)
            if node.op in ITEMS and node.name not in self._explicit_names
            if self._is_ruleless(node) or (node.args[0] == build.ZERO and not setting.get_definition(node.name, 0))
        ]
        points = [node for node in unindexed if node.op == "point"]
        vectors = [node for node in free_items if node.op == "iterate"]
        for item in vectors or ([] if points else free_items):
            noise = item
            if not self._is_ruleless(item):
                noise = build.make_item(item.op, f"{{{item.name}}}^{{\\mathrm{{start}}}}", 0)
                self._random_starts.append(build.make_node("start", item, noise))
            self._noises.add(_get_symbol(noise))
            self._lags[noise.name] = 1
        if not self._has_random_operand(expectation):
            unknown = [node for node in unindexed if _get_symbol(node) not in self._known]
            for node in unknown or points or unindexed:
                self._replace_by_noise(node, lag=int(node not in unknown or node not in walk_subtrees(expectation)))

    def _replace_by_noise(self, node: Node, lag: int) -> None:
        if any(other.op in (*ITEMS, *DRAWS) and other.name == node.name for other in self._setting.nodes):
            raise InputError(f"{node.name} names both a random variable and a sequence; rename one")
        item = build.make_item("iterate" if node.op == "point" else "term", node.name, 0)
        self.replacements[node] = build.make_node("named", item, name=node.name)
        self._noises.add(_get_symbol(item))
        self._lags[node.name] = lag


def _list_linear_terms(vector: Node) -> list[Node]:
    """Return the vectors of which `vector` is a linear combination."""
    if vector.op in ("add", "mul", "div", "named"):
        return [node for arg in vector.args if arg.kind is Kind.VECTOR for node in _list_linear_terms(arg)]
    return [vector]
