"""Format 1 stored no declarations. This derives those that its release assumed, where they affect an evaluation."""

from collections.abc import Iterator

from proofcheck.recheck.errors import CheckUnsupported
from proofcheck.recheck.statement import Statement
from proofcheck.recheck.trees import COUNTER, INDEXED, ITEMS, Affine, Tree, make_number, make_tree, walk_trees

_STEP = Affine.from_name(COUNTER)


def add_declarations(statement: Statement, has_formulas: bool) -> Statement:
    """Return `statement` with its first indices, the ranges of its rules, and the lags of its draws."""
    if has_formulas and any(tree.op in ("expect", "expect_at") for tree in walk_trees(*statement.hypotheses)):
        raise CheckUnsupported("format 1 does not say which sequences are random; write the file again with --out")
    origin, rules = _find_origin(statement), statement.rules
    first = {
        name: min([origin, *(i for other, i in statement.starts if other == name)]) for name, _ in statement.starts
    }
    integers = [("origin", None, origin), *(("first_index", name, index) for name, index in first.items())]
    for name, rule in rules.items():
        starts = [
            first.get(item.data, origin) - offset + rule.offset for item, offset in _list_offsets(statement, name, 0)
        ]
        integers.append(("rule_from", name, max([origin, *starts])))
    step = max((rules[name].offset for name in statement.recursive_names), default=0) - 1
    lags: dict[str, int] = {}
    for sort in "SV":  # the recurrences of vectors take precedence
        inputs = [
            each
            for name in statement.recursive_names
            if rules[name].body.sort == sort
            for each in _generate_inputs(statement, name, -step)
        ]
        lags.update((name, offset) for offset, name in sorted(inputs))
    integers += [("draw_lag", name, lag) for name, lag in lags.items()]
    declarations = [make_tree(op, make_number(value), data=name) for op, name, value in integers]
    return Statement([*statement.hypotheses, *declarations], statement.claim)


def _list_offsets(statement: Statement, name: str, shift: int) -> list[tuple[Tree, int]]:
    """Return the items and draws at the variable of the rule of `name` plus a number, with that number plus `shift`."""
    mentions = statement.list_mentions(statement.rules[name].body, {statement.rules[name].variable: _STEP + shift})
    return [(item, index.constant) for item, index in mentions if index.multiples == _STEP.multiples]


def _generate_inputs(statement: Statement, name: str, shift: int) -> Iterator[tuple[int, str]]:
    for item, offset in _list_offsets(statement, name, shift):
        if item.op not in ITEMS:
            yield offset, item.data
        elif item.data in statement.rules and item.data not in statement.recursive_names:
            yield from _generate_inputs(statement, item.data, offset - statement.rules[item.data].offset)


def _find_origin(statement: Statement) -> int:
    """Sequences started at 1 if a recurrence divided by its index and no hypothesis mentioned an item before 1."""
    items = [tree for tree in walk_trees(*statement.hypotheses) if tree.op in INDEXED]
    if any(item.args[0].op == "num" and item.args[0].data <= 0 for item in items):
        return 0
    for name in statement.recursive_names:
        rule = statement.rules[name]
        if any(start_name == name and index >= rule.offset for start_name, index in statement.starts):
            continue
        conditions = statement.generate_conditions(rule.body, {rule.variable: _STEP}, {COUNTER})
        is_from_zero = all(offset >= 0 for _, offset in _list_offsets(statement, name, 0))
        if is_from_zero and any(relation == "!=" and not index.constant for index, relation in conditions):
            return 1
    return 0
