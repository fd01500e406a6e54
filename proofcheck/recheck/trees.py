"""The expression table of a file as typed trees, and integer indices as affine expressions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from hashlib import sha256
from typing import Any

from proofcheck.recheck.coefficients import parse_fraction
from proofcheck.recheck.errors import CheckUnsupported, require

MAX_ROWS = 500_000
COUNTER = "\0"  # begins the name of a variable of this checker, which no name in a file may do

# For each signature, its operations. Sorts: scalar, vector, function, component, relation; the result follows ">".
_SIGNATURES = {
    ">S": "num param index",
    ">V": "point zero",
    ">C": "which",
    ">F": "function operator set",
    "S>S": "term coin sqrt abs exp log",
    "S>V": "iterate",
    "S>C": "draw",
    "S>S|V>V|F>F": "named",
    "SS+>S|VV+>V|FF+>F": "add",
    "SS>S|SV>V|SF>F": "mul",
    "SS>S|VS>V": "div",
    "SS>S": "pow",
    "SS+>S": "min max",
    "VV>S": "inner",
    "V>S": "norm",
    "FC>F": "component",
    "F>F": "adjoint",
    "VS>F": "lambda",
    "FV>S": "value",
    "FV>V": "grad",
    "FVS?>V": "subgrad",
    "FSV>V": "prox",
    "SSSS>S|SSSV>V": "sum",
    "SSSS>S": "minover maxover",
    "CS>S|CV>V": "mean",
    "S>S|V>V": "expect",
    "SS>S|SV>V": "expect_at",
    "SS>R": "le lt ge gt",
    "SS>R|VV>R": "eq start",
    "[SVC]R>R": "forall",
    "FS*>R": "is",
    "FSR+>R": "obeys",
    "VF>R": "minimizes inside",
    "VFV>R": "belongs",
    "SSS>R|SVV>R": "rule",
    "S>R": "bernoulli origin first_index rule_from draw_lag",
    "[SV]>R": "noise",
    ">R": "adapted empty_sums",
    "R>R": "side_condition",
    "VFVVV+>R": "searches",
}
_SIGNATURE_OF = {op: signature for signature, ops in _SIGNATURES.items() for op in ops.split()}
VARIABLES = ("index", "point", "which")
ITEMS = ("term", "iterate")
INDEXED = (*ITEMS, "coin", "draw")
RANGES = ("sum", "minover", "maxover")
COMPARISONS = ("le", "lt", "ge", "gt", "eq")
_BOUND_VARIABLES = {"mean": ("which",), "lambda": ("point",), "forall": VARIABLES}
_BOUND_VARIABLES |= dict.fromkeys((*RANGES, "rule"), ("index",))


@dataclass(frozen=True, repr=False)
class Tree:
    """An operation on arguments. Trees are equal if their digests are."""

    op: str = field(compare=False)
    data: Any = field(compare=False)  # a Fraction, a name or None
    args: tuple[Tree, ...] = field(compare=False)
    sort: str = field(compare=False)
    free: frozenset[Tree] = field(compare=False)  # the variables that no binder in the tree binds, but for itself
    digest: bytes

    @property
    def variables(self) -> frozenset[Tree]:
        return frozenset({self}) if self.op in VARIABLES else self.free


def make_tree(op: str, *args: Tree, data: Any = None) -> Tree:
    """Build a tree, after checking the sorts of `args`. A display name (`named`) is dropped."""
    if op not in _SIGNATURE_OF:
        raise CheckUnsupported(f"the operation {op!r:.40} is unknown")
    sorts = "".join(arg.sort for arg in args)
    results = [form[-1] for form in _SIGNATURE_OF[op].split("|") if re.fullmatch(form[:-2], sorts)]
    require(results, f"{op!r} does not apply to arguments of sorts {sorts!r:.40}")
    if op == "named":
        return args[0]
    free = frozenset[Tree]().union(*(arg.variables for arg in args))
    if op in _BOUND_VARIABLES:
        require(args[0].op in _BOUND_VARIABLES[op], f"{op!r} needs a variable as its first argument")
        free = (free - {args[0]}).union(*(bound.variables for bound in (args[1:3] if op in RANGES else ())))
    digest = sha256(repr((op, data, [arg.digest for arg in args])).encode()).digest()
    return Tree(op, data, args, results[0], free, digest)


def make_number(value: Fraction | int) -> Tree:
    return make_tree("num", data=Fraction(value))


def parse_table(rows: Any) -> list[Tree]:
    """Parse rows `[operation, data, arguments]`, whose arguments are indices of earlier rows."""
    require(isinstance(rows, list) and len(rows) <= MAX_ROWS, f"expected a list of at most {MAX_ROWS} expressions")
    trees: list[Tree] = []
    for op, data, args in rows:
        is_name = isinstance(data, str) and not data.startswith(COUNTER)
        require(data is None or is_name, "expected a name, a number or null as the data of an expression")
        arguments = [get_entry(trees, index) for index in args]
        trees.append(make_tree(op, *arguments, data=parse_fraction(data) if op == "num" else data))
    return trees


def get_entry[T](table: list[T], index: Any) -> T:
    require(type(index) is int and 0 <= index < len(table), f"expected an index below {len(table)}, got {index!r:.40}")
    entry: T = table[index]
    return entry


def walk_trees(*roots: Tree) -> Iterator[Tree]:
    """Yield every distinct subtree of `roots`."""
    stack, seen = list(reversed(roots)), set[Tree]()
    while stack:
        if (tree := stack.pop()) not in seen:
            seen.add(tree)
            stack.extend(reversed(tree.args))
            yield tree


@dataclass(frozen=True)
class Affine:
    """An integer constant plus integer multiples of named integer variables."""

    constant: int = 0
    multiples: tuple[tuple[str, int], ...] = ()

    @classmethod
    def from_name(cls, name: str) -> Affine:
        return cls(0, ((name, 1),))

    def __add__(self, other: Affine | int) -> Affine:
        if isinstance(other, int):
            return Affine(self.constant + other, self.multiples)
        multiples = dict(self.multiples)
        for name, factor in other.multiples:
            multiples[name] = multiples.get(name, 0) + factor
        return Affine(self.constant + other.constant, tuple(sorted(pair for pair in multiples.items() if pair[1])))

    def __mul__(self, factor: int) -> Affine:
        return Affine(self.constant * factor, tuple((name, n * factor) for name, n in self.multiples if factor))

    def __sub__(self, other: Affine | int) -> Affine:
        return self + other * -1

    def get_factor(self, name: str) -> int:
        return dict(self.multiples).get(name, 0)

    def substitute(self, name: str, value: Affine) -> Affine:
        return self + (value - Affine.from_name(name)) * self.get_factor(name)


def to_affine(tree: Tree, bindings: Mapping[Tree, Any]) -> Affine | None:
    """Return `tree` as an integer expression, or None. An index that `bindings` lacks stands for itself."""
    if tree.op == "index":
        return bindings.get(tree) or Affine.from_name(tree.data)
    if tree.op == "num":
        return Affine(int(tree.data)) if tree.data.denominator == 1 else None
    parts = [to_affine(arg, bindings) for arg in tree.args] if tree.op in ("add", "mul") else [None]
    terms = [part for part in parts if part is not None]
    if len(terms) < len(parts):
        return None
    if tree.op == "add":
        return sum(terms, Affine())
    factor, other = sorted(terms, key=lambda term: len(term.multiples))
    return None if factor.multiples else other * factor.constant


def require_affine(tree: Tree, bindings: Mapping[Tree, Any]) -> Affine:
    index = to_affine(tree, bindings)
    require(index is not None, "an index or an exponent is not an integer expression")
    return index or Affine()
