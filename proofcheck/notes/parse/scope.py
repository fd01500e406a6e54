"""What the setting in force has declared each name to be."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Literal

from proofcheck.api.inference import infer_setting
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, DRAWS, ITEMS, Node, rewrite_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.notes.parse.names import HORIZONS, Key
from proofcheck.notes.scan.tokens import Token

Role = Literal["value", "template", "components", "iterate", "term", "coin", "draw"]
REVERSED = {"le": "ge", "lt": "gt", "ge": "le", "gt": "lt", "eq": "eq"}


@dataclass(frozen=True)
class Symbol:
    role: Role
    name: str
    node: Node | None = None
    variables: tuple[Node, ...] = ()  # of a template
    is_bracketed: bool = False  # a sequence that is written x^{(k)} or x^{[k]}


@dataclass
class Scope:
    symbols: dict[Key, Symbol] = field(default_factory=dict)
    variants: dict[Key, tuple[Key, ...]] = field(default_factory=dict)  # the declared keys of each loose key
    hypotheses: list[Node] = field(default_factory=list)
    definitions: dict[Node, Node] = field(default_factory=dict)  # the parameters and points that an equation defines
    integers: set[str] = field(default_factory=set)
    index: str = ""  # the letter that the first sequence was declared with
    step_letters: set[str] = field(default_factory=set)  # the letters that any sequence was declared with
    horizons: set[str] = field(default_factory=set)  # the letters that were declared to be horizons
    component_letters: set[str] = field(default_factory=set)
    count_letters: set[str] = field(default_factory=set)  # those known to stand for the number of components
    single_draws: set[str] = field(default_factory=set)  # draws without an index, used before any sequence existed
    replaced: dict[Node, Node] = field(default_factory=dict)  # such as a point x_0 that became an item of x_k
    spelling: dict[str, str] = field(default_factory=dict)
    styles: dict[tuple[Key, str], str] = field(default_factory=dict)  # `Name.style` by key and kind of statement
    bases: dict[str, str] = field(default_factory=dict)  # the letter in each name
    term_labels: dict[str, Token] = field(default_factory=dict)  # the terms under braces, by label
    is_inferred: bool = False  # the setting comes from the document's own words
    _cached_setting: tuple[tuple[Node, ...], Setting] | None = field(default=None, compare=False, repr=False)

    def copy(self) -> Scope:
        return replace(self, **{name: copy(value) for name, value in vars(self).items()})

    def find_symbol(self, key: Key) -> Symbol | None:
        """Return the symbol declared as `key`, or else the only one that differs from it in spelling alone."""
        if key in self.symbols:
            return self.symbols[key]
        variants = self.variants.get(key.without_variants, ())
        if len(variants) > 1:
            variants = tuple(variant for variant in variants if variant.without_bold == key.without_bold)
        if len(variants) != 1:
            return None
        symbol = self.symbols[variants[0]]
        # A bold letter is a vector, so it is not the scalar of the same name.
        is_scalar = symbol.role == "term" or (symbol.node is not None and symbol.node.op == "param")
        return None if is_scalar and "\\mathbf" in key.base else symbol

    def find_declared(self, key: Key) -> Symbol | None:
        """Return the symbol that a declaration of `key` refers to. Only boldness may differ."""
        variants = self.variants.get(key.without_variants, ())
        return self.find_symbol(key) if any(variant.without_bold == key.without_bold for variant in variants) else None

    def choose_tree_name(self, key: Key) -> str:
        """Return the name of `key` in trees: without boldness, unless only that distinguishes it from another."""
        if key in self.symbols:
            return self.symbols[key].name
        other_kind = key.without_variants._replace(indexed="^" * (key.indexed == "_"))
        taken = self.variants.get(key.without_variants) or self.variants.get(other_kind, ())
        name = (
            key.format_tex()
            if taken and key.base not in [other.base for other in taken]
            else key.without_bold.format_tex()
        )
        names = {symbol.name for other, symbol in self.symbols.items() if bool(other.indexed) == bool(key.indexed)}
        while name in names:
            name += "'"
        return name

    def declare_symbol(self, key: Key, symbol: Symbol) -> None:
        if key not in self.symbols:
            self.variants[key.without_variants] = (*self.variants.get(key.without_variants, ()), key)
        self.symbols[key] = symbol
        self.bases[symbol.name] = key.without_variants.base

    def remove_symbol(self, key: Key) -> None:
        self.symbols.pop(key, None)
        self.variants[key.without_variants] = tuple(
            other for other in self.variants.get(key.without_variants, ()) if other != key
        )

    @property
    def has_components(self) -> bool:
        return any(symbol.role == "components" for symbol in self.symbols.values())

    @property
    def running_letters(self) -> set[str]:
        """The letters that stand for the current step, and not for a horizon."""
        return ({self.index} | (self.step_letters - HORIZONS)) - self.horizons

    @property
    def draw_names(self) -> set[str]:
        return {symbol.name for symbol in self.symbols.values() if symbol.role in DRAWS}

    @property
    def value_nodes(self) -> list[Node]:
        return [symbol.node for symbol in self.symbols.values() if symbol.node is not None]

    def declares_base(self, base: str) -> bool:
        return any(key.base == base for key in self.symbols)

    def is_component_letter(self, letter: str) -> bool:
        """Return whether `letter`, where nothing binds it, stands for an arbitrary component."""
        if not self.has_components or letter == self.index or self.find_symbol(Key(letter)) is not None:
            return False
        is_draw = any(key.base == letter and symbol.role == "draw" for key, symbol in self.symbols.items())
        return is_draw or letter in self.component_letters or letter in ("i", "j")

    def create_bound_point(self, key: Key) -> Node:
        """Return a variable for `for all x` or `F(x) =` that does not capture the x in a name defined from x."""
        point = build.make_leaf("point", key.format_tex())
        roots = [node for node in self.value_nodes if node != point]
        roots += [fact for fact in self.hypotheses if fact.op in ("rule", "start")]
        return build.make_fresh_variable(point, [variable for root in roots for variable in root.free])

    def get_fixed_value(self, name: str) -> Node | None:
        """Return the number that `let N = 5` gave to the parameter `name`, or None."""
        bounds = self.list_bounds(build.make_leaf("param", name))
        return next((value for op, value in bounds if op == "eq" and value.op == "num"), None)

    def is_defined(self, node: Node) -> bool:
        """Return whether `node` is a name, a parameter or an item that the setting defines."""
        if node.op in ITEMS:
            return bool(self.setting.list_definitions(node.name))
        return node.op == "named" or node in self.definitions

    def list_bounds(self, node: Node) -> Iterator[tuple[str, Node]]:
        """Yield the comparison and the other side of each hypothesis that has `node` as a side, written on the left."""
        for fact in self.hypotheses:
            if fact.op == "forall" and node.op == "term" and fact.args[1].op in COMPARISONS:
                item = build.make_item("term", node.name, fact.args[0]) if fact.args[0].op == "index" else node
                fact = (
                    build.substitute(fact.args[1], {fact.args[0]: node.args[0]}) if item in fact.args[1].args else fact
                )
            if fact.op in COMPARISONS and node in fact.args:
                yield (fact.op, fact.args[1]) if fact.args[0] == node else (REVERSED[fact.op], fact.args[0])

    def is_positive(self, node: Node, depth: int = 6) -> bool:
        """Return whether the hypotheses evidently make the scalar `node` positive."""
        node = build.strip_names(node)
        if node.op == "num" or not depth:
            return node.op == "num" and node.number > 0
        if node.op in ("add", "mul", "div", "sqrt", "pow"):
            return all(self.is_positive(arg, depth - 1) for arg in (node.args[:1] if node.op == "pow" else node.args))
        return any(
            (op == "gt" and bound == build.ZERO) or (op in ("gt", "ge", "eq") and self.is_positive(bound, depth - 1))
            for op, bound in self.list_bounds(node)
        )

    def is_real(self, name: str) -> bool:
        """Return whether the parameter `name` has a use that shows it is no integer, as in 0 < r < 1 or r-smooth."""
        parameter = build.make_leaf("param", name)
        numbers = [(op, bound) for op, bound in self.list_bounds(parameter) if bound.is_number]
        return any(fact.op == "is" and parameter in fact.args for fact in self.hypotheses) or any(
            is_real_bound(op, bound) for op, bound in numbers
        )

    @property
    def setting(self) -> Setting:
        hypotheses = tuple(self.hypotheses)
        if self._cached_setting is None or self._cached_setting[0] != hypotheses:
            self._cached_setting = hypotheses, infer_setting(hypotheses)
        return self._cached_setting[1]

    def apply_replacements(self, nodes: list[Node]) -> list[Node]:
        """Return `nodes` with the parameters that proved to be integers, and the points that are items, replaced."""
        integers = (name for name in self.integers if Key(name) in self.symbols)
        changes = {build.make_leaf("param", name): build.make_leaf("index", name) for name in integers} | self.replaced
        return [rewrite_subtrees(node, lambda part: changes.get(part, part)) for node in nodes] if changes else nodes


def is_real_bound(op: str, number: Node) -> bool:
    """Return whether `x op number` makes sense only for a real x: the number is a fraction, or an upper bound of 1."""
    integer = build.to_affine(number)
    return integer is None or (op in ("le", "lt") and integer[1] <= 1)
