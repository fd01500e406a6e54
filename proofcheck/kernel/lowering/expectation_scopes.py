"""Which draws are being averaged, and what depends on them.

Outside every expectation a draw is a fixed unknown. Inside one, each index draw from some step on gets a numbered
*slot*, and each Bernoulli variable is split into its two outcomes. A mean over the components takes the first slot that
its term does not otherwise use, so it lowers to the same form as the expectation over a draw.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from proofcheck.errors import Unsupported
from proofcheck.kernel.lowering.forms import CERTAIN, PAST, Slots, Vec
from proofcheck.kernel.syntax.build import make_item, shift_index, split_index, sub
from proofcheck.kernel.syntax.node import ITEMS, Node
from proofcheck.kernel.syntax.setting import Setting, list_index_offsets, list_indexed_nodes

MAX_AVERAGED_STEPS = 40
type Outcomes = frozenset[tuple[Node, int]]  # Bernoulli variables, each with its value in one branch


@dataclass(frozen=True)
class Expectation:
    start: Node  # the first step whose draws have slots
    is_total: bool  # whether the earlier draws are averaged too, as PAST


@dataclass(frozen=True)
class LoweredComponent:
    """One of the f_i: the one drawn in a slot, or a fixed one that is identified by its tree."""

    identity: int | Node
    slots: Slots
    label: Node = field(compare=False)


@dataclass(frozen=True, eq=False)
class LoweringScope:
    expectation: Expectation | None = None
    outcomes: Outcomes = frozenset()
    slot_offset: int = 0  # new slots are numbered above this
    bindings: Mapping[Node, Vec | LoweredComponent] = field(default_factory=dict)
    slot_limit: int | None = None  # the lowest slot that an enclosing mean has taken in this expectation
    cache: dict[Node, Any] = field(default_factory=dict, init=False)
    number_cache: dict[bytes, Any] = field(default_factory=dict, init=False)  # plain arithmetic, by digest


class OutcomeNeeded(Exception):
    """Asks the expectation that averages `variable` to split on its outcome."""

    def __init__(self, variable: Node) -> None:
        self.variable = variable


class SlotTaken(Exception):
    """Tells a mean that its term uses the slots up to `slot`."""

    def __init__(self, slot: int) -> None:
        self.slot = slot


class DrawSchedule:
    """Assigns draws and items to the steps and slots of an expectation."""

    def __init__(self, setting: Setting, nodes: Iterable[Node], is_nonnegative: Callable[[Node], bool]) -> None:
        self._setting = setting
        self._is_nonnegative = is_nonnegative
        self._draw_names = sorted({node.name for node in nodes if node.op == "draw"})
        self._slots_per_step = max(1, len(self._draw_names))

    def get_distance(self, step: Node, expectation: Expectation) -> int:
        """The number of steps from the start of `expectation` to `step`; negative for any earlier step."""
        multiples, constant = split_index(sub(step, expectation.start))
        if not multiples:
            if constant > MAX_AVERAGED_STEPS:
                raise Unsupported(f"an expectation spans more than {MAX_AVERAGED_STEPS} steps")
            return constant
        if self._is_nonnegative(shift_index(sub(expectation.start, step), -1)):
            return -1
        raise Unsupported("an expectation spans a number of steps that is not fixed")

    def get_draw_distance(self, draw: Node, expectation: Expectation) -> int:
        """The same for the step in which `draw` is made."""
        return self.get_distance(shift_index(draw.args[0], -self._setting.get_draw_lag(draw.name)), expectation)

    def get_first_slot(self, distance: int, scope: LoweringScope) -> int:
        return scope.slot_offset + 1 + distance * self._slots_per_step

    def get_component(self, draw: Node, scope: LoweringScope) -> LoweredComponent:
        if scope.expectation is None:
            return LoweredComponent(draw, CERTAIN, draw)
        distance = self.get_draw_distance(draw, scope.expectation)
        if distance < 0:
            return LoweredComponent(draw, frozenset({PAST}) if scope.expectation.is_total else CERTAIN, draw)
        slot = self.get_first_slot(distance, scope) + self._draw_names.index(draw.name)
        return LoweredComponent(slot, frozenset({slot}), draw)

    def get_outcome(self, variable: Node, scope: LoweringScope) -> int | None:
        """The value of a Bernoulli variable in this branch, or None if it is not being averaged."""
        if scope.expectation is None:
            return None
        if self.get_draw_distance(variable, scope.expectation) < 0:
            if scope.expectation.is_total:
                raise Unsupported("a Bernoulli variable is drawn before the unrolled steps")
            return None
        if (variable, 0) not in scope.outcomes and (variable, 1) not in scope.outcomes:
            raise OutcomeNeeded(variable)
        return int((variable, 1) in scope.outcomes)

    def find_dependence(self, nodes: Iterable[Node], scope: LoweringScope) -> tuple[Slots, Hashable]:
        """Describe an unknown function of the items and draws `nodes`.

        Returns:
            The slots that it may depend on, and a key that distinguishes it from the same function in other scopes.
            The key is None if it equals the one outside every expectation.
        """
        expectation = scope.expectation
        if expectation is None:
            return CERTAIN, None
        stages = list(self._list_stages(nodes))
        if not stages:
            return CERTAIN, None
        step_count = max(0, *(self.get_distance(shift_index(stage, -1), expectation) + 1 for stage in stages))
        past = frozenset({PAST}) if expectation.is_total else CERTAIN
        if not step_count:
            return past, past or None
        variables = [
            make_item("coin", name, shift_index(expectation.start, step + self._setting.get_draw_lag(name)))
            for step in range(step_count)
            for name in sorted(self._setting.probabilities)
        ]
        slots = past | frozenset(range(self.get_first_slot(0, scope), self.get_first_slot(step_count, scope)))
        return slots, (expectation, scope.slot_offset, tuple(self.get_outcome(each, scope) for each in variables))

    def _list_stages(self, nodes: Iterable[Node]) -> Iterator[Node]:
        """For each of `nodes` that is random, the step before which all its draws are made."""
        for node in self._expand_starts(nodes):
            self._check_causality(node)
            if (lead := self._setting.get_stage_offset(node)) is not None:
                yield shift_index(node.args[0], lead)

    def _expand_starts(self, nodes: Iterable[Node]) -> Iterator[Node]:
        """`nodes`, with each item up to index 0 replaced by its definition. A free one is random only as a noise."""
        for node in nodes:
            if node.op in ITEMS and node.args[0].op == "num" and node.args[0].number <= 0:
                body = self._setting.get_definition(node.name, int(node.args[0].number))
                if body is not None or not self._setting.is_noise(node):
                    yield from self._expand_starts(list_indexed_nodes(body) if body else ())
                    continue
            yield node

    def _check_causality(self, node: Node) -> None:
        """`Setting.lead` counts only what a rule reaches through its own index, so no definition may reach further."""
        setting = self._setting
        for name in sorted({other.name for other in setting.list_reachable(node) if other.op in ITEMS}):
            own_lead, rule = setting.get_stage_offset(make_item("term", name, 0)), setting.rules.get(name)
            fixed_uses = [
                (index, used)
                for (other, index), body in setting.starts.items()
                if other == name
                for used in self._expand_starts(list_indexed_nodes(body))
            ]
            if rule:
                earliest = 0 if len(setting.list_definitions(name)) > 1 else rule.first
                counted = {used for used, _ in list_index_offsets(rule.body, rule.variable)}
                uncounted = (used for used in list_indexed_nodes(rule.body) if used not in counted)
                fixed_uses += [(earliest, used) for used in self._expand_starts(uncounted)]
            for index, used in fixed_uses:
                lead, (multiples, constant) = setting.get_stage_offset(used), split_index(used.args[0])
                if lead is not None and (multiples or own_lead is None or constant + lead > index + own_lead):
                    raise Unsupported(f"the definition of {name} uses draws of a later step than its index")
