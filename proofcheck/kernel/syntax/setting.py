"""A setting is a tuple of hypotheses. This module reads its sequences, draws and classes, and infers nothing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

from proofcheck.errors import InputError
from proofcheck.kernel.syntax.build import compile_substitution, num, shift_index, split_index, strip_names, substitute
from proofcheck.kernel.syntax.node import DRAWS, INDEXED, ITEMS, RANGES, Kind, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.operations import OpTrait, select_operations

SYMBOL_DECLARATIONS = select_operations(OpTrait.DECLARES_SYMBOL)
DECLARATIONS = select_operations(OpTrait.DECLARATION)
MAX_STEPS = 500


@dataclass(frozen=True)
class Rule:
    """`name[variable + offset] = body`, for each item from index `defined_from` on that no start defines."""

    variable: Node
    offset: int
    body: Node
    defined_from: int
    first: int  # the least index from which on no start overrides the rule
    reach: int  # the greatest distance from the defined item back to an item of `body`

    def instantiate_at(self, index: Node) -> Node:
        if index.op == "num":
            return self._instantiate_at_integer(split_index(index)[1] - self.offset)
        return substitute(self.body, {self.variable: shift_index(index, -self.offset)})

    @cached_property
    def _instantiate_at_integer(self) -> Callable[[int], Node]:
        return compile_substitution(self.body, self.variable)

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def list_indexed_nodes(node: Node) -> Iterator[Node]:
    """Yield the items and draws in `node`. One under a sum is yielded at its greatest index in the range."""
    stack, seen = [node], set()
    while stack:
        node = stack.pop()
        if node in seen:
            continue
        seen.add(node)
        if node.op in INDEXED:
            yield node
        elif node.op in RANGES:
            variable, first, last, body = node.args
            for used in list_indexed_nodes(body):
                is_decreasing = split_index(used.args[0])[0].get(variable, 0) < 0
                yield substitute(used, {variable: first if is_decreasing else last})
        else:
            stack.extend(node.args)


def list_index_offsets(body: Node, variable: Node) -> Iterator[tuple[Node, int]]:
    """Yield the items and draws of `body` whose index is `variable` plus an offset, each with that offset."""
    for node in list_indexed_nodes(body) if variable in body.free else ():
        multiples, constant = split_index(node.args[0])
        if multiples == {variable: 1}:
            yield node, constant


@dataclass(frozen=True)
class Setting:
    """Hypotheses, among them the declarations that fix the meaning of each sequence.

    | declaration       | meaning                                                      | default                   |
    | `origin(n)`       | sequences start at index n                                   | 0                         |
    | `first_index(n)`  | this sequence starts at index n                              | the origin                |
    | `rule_from(n)`    | its rule defines the items from index n on                   | the origin + rule offset  |
    | `empty_sums`      | the sums in its rule may be empty, and restrict no claim     | they are not empty        |
    | `draw_lag(n)`     | item k + n of this draw or noise is drawn in step k → k + 1  | 0                         |
    | `noise(zero)`     | this rule-less sequence, of the sort of `zero`, is drawn     | not drawn                 |
    | `adapted`         | item k of this rule-less scalar sequence is known at step k  | deterministic             |

    A rule-less vector sequence that is not a noise is adapted. Points, parameters, the items of an adapted sequence
    at indices up to 0, and the free items of a sequence with a rule are not random. Only `forall` quantifies: a
    variable that is free in a hypothesis has the same value as in the claim.
    """

    hypotheses: tuple[Node, ...] = ()

    def __post_init__(self) -> None:
        if any(hypothesis.kind is not Kind.RELATION for hypothesis in self.hypotheses):
            raise InputError("a hypothesis must be a relation")

    def add_hypotheses(self, *hypotheses: Node) -> Setting:
        return Setting(tuple(dict.fromkeys((*self.hypotheses, *hypotheses))))

    def _select_hypotheses(self, *ops: str) -> list[Node]:
        return [hypothesis for hypothesis in self.hypotheses if hypothesis.op in ops]

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(walk_subtrees(*self.hypotheses))

    @cached_property
    def horizons(self) -> frozenset[Node]:
        """The index variables that are free in the setting, such as K in a step size 1/√K."""
        return frozenset(v for hypothesis in self.hypotheses for v in hypothesis.free if v.op == "index")

    @cached_property
    def starts(self) -> Mapping[tuple[str, int], Node]:
        bodies: dict[tuple[str, int], Node] = {}
        for defined, body in (start.args for start in self._select_hypotheses("start")):
            if defined.op not in ITEMS or split_index(defined.args[0])[0]:
                raise InputError("a start defines one item of a sequence at an integer index, such as x_0")
            key = defined.name, split_index(defined.args[0])[1]
            if bodies.setdefault(key, body) != body:
                raise InputError(f"item {key[1]} of {key[0]} is defined twice; keep one definition")
        return bodies

    @cached_property
    def symbol_declarations(self) -> tuple[Node, ...]:
        return tuple(self._select_hypotheses(*SYMBOL_DECLARATIONS))

    @cached_property
    def _declared_integers(self) -> Mapping[tuple[str, object], int]:
        integers: dict[tuple[str, object], int] = {}
        for declaration in self.symbol_declarations:
            if declaration.args and declaration.op != "noise":
                multiples, value = split_index(declaration.args[0])
                if multiples or integers.setdefault((declaration.op, declaration.data), value) != value:
                    raise InputError(f"expected one integer as the {declaration.op} of {declaration.data or 'all'}")
        return integers

    @cached_property
    def origin(self) -> int:
        """The first index of each sequence that declares none of its own."""
        return self._declared_integers.get(("origin", None), 0)

    def get_first_index(self, name: str) -> int:
        """Return the first index of the sequence `name`."""
        return self._declared_integers.get(("first_index", name), self.origin)

    def get_draw_lag(self, name: str) -> int:
        """Return the n for which item k + n of the draw or noise `name` is drawn in the step from k to k + 1."""
        return self._declared_integers.get(("draw_lag", name), 0)

    @cached_property
    def rules(self) -> Mapping[str, Rule]:
        rules: dict[str, Rule] = {}
        for variable, defined, body in (rule.args for rule in dict.fromkeys(self._select_hypotheses("rule"))):
            if defined.op not in ITEMS or split_index(defined.args[0])[0] != {variable: 1}:
                raise InputError("a recurrence defines one item of a sequence at the index plus a number")
            if defined.name in rules:
                raise InputError(f"{defined.name} has two recurrences; keep one")
            offset = split_index(defined.args[0])[1]
            defined_from = self._declared_integers.get(("rule_from", defined.name), self.origin + offset)
            first = max([defined_from, *(index + 1 for name, index in self.starts if name == defined.name)])
            reach = max(
                [0, *(offset - shift for node, shift in list_index_offsets(body, variable) if node.op in ITEMS)]
            )
            rules[defined.name] = Rule(variable, offset, body, defined_from, first, reach)
        return rules

    def get_definition(self, name: str, index: int) -> Node | None:
        """Return the definition of item `index` of the sequence `name`, or None if the item is free."""
        if (name, index) in self.starts:
            return self.starts[name, index]
        if index > MAX_STEPS:
            raise InputError(f"item {index} of {name} is past the limit of {MAX_STEPS} unrolled steps")
        rule = self.rules.get(name)
        return rule.instantiate_at(num(index)) if rule and index >= rule.defined_from else None

    def list_definitions(self, name: str) -> list[Node]:
        """Return the right sides of the rule and of the starts of the sequence `name`."""
        rule = [self.rules[name].body] if name in self.rules else []
        return rule + [body for (other, _), body in self.starts.items() if other == name]

    def list_reachable(self, *roots: Node) -> list[Node]:
        """Return every subtree of `roots` and of the definitions of the sequences that they depend on."""
        result: dict[Node, None] = {}
        names: set[str] = set()
        while roots:
            batch = [node for node in walk_subtrees(*roots) if node not in result]
            result.update(dict.fromkeys(batch))
            new = sorted({node.name for node in batch if node.op in ITEMS} - names)
            names.update(new)
            roots = tuple(body for name in new for body in self.list_definitions(name))
        return list(result)

    @cached_property
    def recursive(self) -> frozenset[str]:
        """The names of the sequences whose rule depends on the sequence itself."""
        return frozenset(
            name
            for name, rule in self.rules.items()
            if any(node.op in ITEMS and node.name == name for node in self.list_reachable(rule.body))
        )

    def is_constant(self, node: Node) -> bool:
        """Return whether the scalar `node` depends only on parameters and indices, and on no vector or draw."""
        if node.is_number or contains_op([node], "point", "iterate", "function"):  # the common cases need no traversal
            return node.is_number
        return not any(
            part.kind is not Kind.SCALAR
            or part.op == "coin"
            or (part.op == "term" and part.name in self.random_scalars)
            for part in self.list_reachable(node)
        )

    @cached_property
    def probabilities(self) -> Mapping[str, Node]:
        by_name = {declaration.name: declaration.args[0] for declaration in self._select_hypotheses("bernoulli")}
        if len(by_name) != len(set(self._select_hypotheses("bernoulli"))):
            raise InputError("a Bernoulli variable has two probabilities; keep one")
        steps = {rule.variable for rule in self.rules.values()}
        for name, probability in by_name.items():
            if probability.free & steps or any(used.free for used in list_indexed_nodes(probability)):
                raise InputError(f"the probability of {name} changes from step to step; give it one for all steps")
        return by_name

    @cached_property
    def _random_sequences(self) -> Mapping[tuple[str, str], str]:
        """Maps the operation and name of an item to its declaration, "noise" or "adapted"."""
        sequences: dict[tuple[str, str], str] = {}
        for declaration in self.symbol_declarations:
            if declaration.op in ("noise", "adapted"):
                name, is_vector = declaration.name, any(arg.kind is Kind.VECTOR for arg in declaration.args)
                previous = sequences.setdefault(("iterate" if is_vector else "term", name), declaration.op)
                if name in self.rules or previous != declaration.op:
                    raise InputError(f"{name} is declared random, but also has a recurrence or another declaration")
        return sequences

    @cached_property
    def noises(self) -> frozenset[str]:
        """The names of the vector sequences that are declared noises, such as an abstract gradient estimate."""
        return frozenset(name for op, name in self._random_sequences if op == "iterate")

    @cached_property
    def random_scalars(self) -> frozenset[str]:
        """The names of the scalar sequences that are declared noises or adapted."""
        return frozenset(name for op, name in self._random_sequences if op == "term")

    def is_noise(self, node: Node) -> bool:
        """Return whether `node` is an item of a scalar or vector noise."""
        return node.op in ITEMS and self._random_sequences.get((node.op, node.name)) == "noise"

    def get_stage_offset(self, node: Node) -> int | None:
        """Return the stage of an item or draw: at index n it depends only on the draws of the steps before n + lead.

        Return None if it depends on no draw.
        """
        if node.op in DRAWS or self.is_noise(node):
            return 1 - self.get_draw_lag(node.name)
        if node.name not in self.rules:
            return 0 if node.op == "iterate" or node.name in self.random_scalars else None
        return self._stage_offsets.get(node.name)

    @cached_property
    def _stage_offsets(self) -> Mapping[str, int]:
        leads: dict[str, int] = {}
        for (name, index), body in self.starts.items():
            if self.is_noise(body) and body.args[0] == num(index) and self.get_stage_offset(body) == 0:
                leads[name] = 0  # a random start
        for _ in range(len(self.rules) + 2):
            before = dict(leads)
            for name, rule in self.rules.items():
                for node, position in list_index_offsets(rule.body, rule.variable):
                    lead = (
                        leads.get(node.name)
                        if node.op in ITEMS and node.name in self.rules
                        else self.get_stage_offset(node)
                    )
                    if lead is not None:
                        lead += position - rule.offset
                        leads[name] = max(lead, leads.get(name, lead))
            if leads == before:
                return leads
        raise InputError("a recurrence depends on its own later items; define each item from earlier ones")

    def list_class_hypotheses(self, function: Node) -> Sequence[Node]:
        """Return the `is` and `obeys` hypotheses on `function`. Those on one component hold for all."""
        return self._class_hypotheses.get(_get_family_key(function), [])

    @cached_property
    def _class_hypotheses(self) -> Mapping[tuple[bool, Node], list[Node]]:
        result: dict[tuple[bool, Node], list[Node]] = {}
        for fact in self._select_hypotheses("is", "obeys"):
            result.setdefault(_get_family_key(fact.args[0]), []).append(fact)
        return result

    @cached_property
    def classified(self) -> tuple[Node, ...]:
        """Every function, operator, set or combination that has a declared property."""
        return tuple(dict.fromkeys(strip_names(fact.args[0]) for fact in self._select_hypotheses("is", "obeys")))


def _get_family_key(function: Node) -> tuple[bool, Node]:
    function = strip_names(function)
    return (True, strip_names(function.args[0])) if function.op == "component" else (False, function)
