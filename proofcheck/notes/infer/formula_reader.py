"""The declarations that a relation makes if it is a hypothesis, by the shape of the relation."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from proofcheck.notes.infer.atoms import Formula, Location
from proofcheck.notes.infer.class_formulas import match_class_formula, match_class_symbol
from proofcheck.notes.infer.declaration import Declaration, make_declaration
from proofcheck.notes.infer.relations import (
    ASSIGNMENTS,
    INEQUALITIES,
    Relation,
    flatten_tokens,
    parse_call,
    parse_formula,
)
from proofcheck.notes.infer.symbols import SAMPLE_LETTERS, SymbolTable, Use
from proofcheck.notes.parse.formula import format_tokens
from proofcheck.notes.parse.names import parse_name, read_scripts
from proofcheck.notes.scan.tokens import Cursor, Token, Tokens, split_tokens

_SPACE = re.compile(r"\\mathbb\{[REH]\}(?:\^.*)?|\\mathcal\{[HE]\}|\\mathbf\{R\}.*|R\^\w|\\mathrm\{dom\}.*|dom.*")
_MINIMUM = ("\\min", "\\inf", "\\mathrm{minimize}", "\\mathrm{minimise}")
_MEAN = re.compile(r"\\frac\{1\}\{(\w)\}\\sum(?:_\{?\w(?:=1|\\in\[\1\])?\}?|\^\1){0,2}(\\?[A-Za-z]+?_[ijm])(?:\(.*\))?")
_EXPECTED = r"(?:\\mathbb\{E\}|E)(?:_(?:\w|\{[^\[\]]*\}))?[\[(]?"
_EXPECTATION = re.compile(rf"{_EXPECTED}\\?[A-Za-z]+?(?:\([^()]*[,;][^()]*\)|_i\(\w\))[\])]?")
_UNBIASED = re.compile(rf"{_EXPECTED}\\nabla\w\([^()]*[,;][^()]*\)[\])]?=\\nabla\w\([^(),;]*\)")
_DIAMETER = re.compile(r"\\(?:max|sup)_\{(\w)[,-](\w)\\in.*\}\\\|(?:\1-\2|\2-\1)\\\|")
_RANGE = re.compile(r"(?:\\\{)?(\d),.*\\dots.*|\[[A-Za-z]\]|\\mathbb\{N\}.*")


def make_use(table: SymbolTable, location: Location, tex: str) -> Use | None:
    """Return a use of the name `tex` at `location`."""
    formula = parse_formula(tex, location)
    return table.find_use(formula, formula.tokens)


def declare_class(subject: Use, name: str, constant: str, constant_uses: Sequence[Use]) -> Declaration:
    """Return the declaration that `subject` has the property `name` of the catalogue, with that constant."""
    if name.startswith("doubly "):  # the document's definition has no factor 1/2
        name, constant = {"doubly convex": "strongly convex"}.get(name, "upper bounded"), f"2 {constant}"
    is_single = len(constant_uses) == 1 and re.fullmatch(r"\\?\w+(?:_\w|_\{.*\})?", constant)
    prefix = "" if not constant else f"{constant}-" if is_single or constant.isdigit() else f"({constant})-"
    function = subject.format_name("i" * bool(subject.index))
    if name == "upper bounded":
        model = rf"{function}(x) + \langle \nabla {function}(x), y - x \rangle + \frac{{{constant}}}{{2}} \|y - x\|^2"
        declaration = make_declaration(
            "class", subject, rf"assume for all x, y: {function}(y) \le {model}", *constant_uses
        )
        return replace(declaration, aspect="smooth", convex_variant=f"{function} is {prefix}smooth")
    return make_declaration("class", subject, f"{function} is {prefix}{name}", *constant_uses, aspect=name)


def declare_minimizer(point: Use, function: Use | None, domain: Use | None) -> Declaration:
    """Without `function`, the statement is completed with the objective of each claim."""
    statement = f"{point.format_name()} minimizes {function.format_name()}" if function else ""
    statement += f" over {domain.format_name()}" if function and domain else ""
    return make_declaration("minimizer", point, statement, *filter(None, (function, function and domain)))


def _declare_mean(function: Use, component: Use) -> Declaration:
    """An expectation over samples is read as a mean of any number of components."""
    return make_declaration(
        "mean", function, f"{function.format_name()} is the mean of {component.format_name()}", component
    )


def _is_earlier_item(item: Use, other: Use) -> bool:
    """Return whether `item` may come before `other` in their sequence."""
    if not item.index or not other.index:
        return False
    first, second = (re.fullmatch(r"\\?[A-Za-z]+([-+]\d{1,6})?", index.label) for index in (item.index, other.index))
    if not first or not second or item.index_letter != other.index_letter:
        return True
    return int(first[1] or 0) < int(second[1] or 0)


def _find_component(uses: Sequence[Use]) -> Use | None:
    return next((use for use in uses if use.is_applied and use.index), None)


class FormulaReader:
    def __init__(self, table: SymbolTable) -> None:
        self.table = table

    def find_head(self, relation: Relation) -> Use | None:
        """Return the name that `relation` is about, as `f` in `f: A \\to B` and `h` in `0 < h < 1`."""
        first = split_tokens(relation.sides[0], (":",))[0][0]
        if first and first[0].text in ("\\{", "(") and len(first) in (1, 3, 5):
            first = list(first[0].inner or ())
        call = parse_call(first)
        if call and all(parse_name(part) or not flatten_tokens(part) for part in call[1]):
            use = self.table.make_use(relation.formula, call[0], is_followed=False)
            is_generic = all(not (name := parse_name(part)) or not name.scripts for part in call[1])
            use = self.table.select_component(use, call[1])
            if is_generic and not any(sign.text in INEQUALITIES for sign in relation.signs):
                return replace(use, is_applied=True)
        if (head := self.table.find_use(relation.formula, first)) or not relation.signs:
            return head
        is_number = all(token.text.isdigit() for token in first)
        return self.table.find_use(relation.formula, relation.sides[1]) if is_number else None

    def is_constant(self, uses: Sequence[Use]) -> bool:
        """Return whether `uses` holds no function, point or set."""
        return not any(
            use.is_applied or use.is_differentiated or use.is_vector or self.table.get_kind(use.key) in ("point", "set")
            for use in uses
        )

    def find_generic_points(self, relation: Relation) -> set[str]:
        """Return the keys of the points in `relation` that are neither iterates nor starred."""
        keys = {use.key for use in self.table.scan_relation(relation)}
        return {key for key in keys if self.table.get_kind(key) == "point" and not re.search(r"[#*0+]", key)}

    def read_relation(self, relation: Relation, quantified: Collection[str]) -> list[Declaration]:
        """`quantified` holds the keys of the points for all of which the relation is stated."""
        signs = [sign.text for sign in relation.signs]
        if objective := list(self._read_problem(relation)):
            return objective
        if not signs or not all(relation.sides):
            return []
        head = self.find_head(relation)
        if signs[0] in ("\\to", "\\mapsto") and head and len(parts := split_tokens(relation.sides[0], (":",))[0]) == 2:
            domain = self.table.find_use(relation.formula, parts[1])
            return [make_declaration("variable", head, "", *filter(None, [domain]))]
        if signs == ["\\in"] and head and not head.is_applied:
            return list(self._read_membership(relation, head))
        if signs[0] in ("\\sim", "\\subset", "\\subseteq") and head:
            return list(self._read_distribution(relation, head)) or [make_declaration("variable", head)]
        if signs[-1] == "=:" and not (head and head.index and signs[0] == "="):
            relation = replace(relation, sides=relation.sides[::-1], signs=relation.signs[::-1])
            signs, head = [":=", *signs[-2::-1]], self.find_head(relation)
        if head and signs[0] in ASSIGNMENTS and not relation.sides[0][0].text.isdigit():
            return list(self._read_equation(relation, head))
        if _UNBIASED.fullmatch(flatten_tokens(relation.tokens)):
            uses = [use for use in self.table.scan_relation(relation) if use.is_applied]
            if len(uses) == 2 and uses[0].index:
                return [_declare_mean(uses[1], uses[0])]
        if (match := match_class_formula(relation, bool(quantified))) and (
            subject := self._make_function(relation, match.function)
        ):
            return [self._declare_class(subject, *entry) for entry in match.properties]
        return list(self._read_comparisons(relation, quantified))

    def _make_function(self, relation: Relation, tex: str) -> Use | None:
        use = make_use(self.table, relation.formula.location, tex)
        return use and replace(use, is_applied=True)

    def _declare_class(self, subject: Use, name: str, constant: str) -> Declaration:
        use = make_use(self.table, subject.formula.location, constant) if constant else None
        return declare_class(subject, name, constant, [use] if use else [])

    def _parse_minimum(self, formula: Formula, tokens: Tokens) -> tuple[bool, Use | None, list[Token]] | None:
        """Split `\\min_{x \\in C} body` into whether it is an argmin, the set and the body."""
        cursor = Cursor(tokens, tokens[0]) if tokens else None
        if cursor is None:
            return None
        is_argmin = cursor.accept("\\arg", "\\mathrm{arg}") or cursor.peek() == "\\mathrm{argmin}"
        if not cursor.accept(*_MINIMUM, "\\mathrm{argmin}"):
            return None
        scripts = read_scripts(cursor)
        parts = split_tokens(scripts[0].tokens, ("\\in",))[0] if scripts else [[]]
        domain = self.table.find_use(formula, parts[1]) if len(parts) == 2 else None
        is_free = not parts[0] or parse_name(parts[0])
        if not is_free or (len(parts) == 2 and not domain and not _SPACE.fullmatch(flatten_tokens(parts[1]))):
            return None
        body = list(tokens[cursor.at :])
        body = list(body[0].inner or ()) if len(body) == 1 and body[0].inner else body
        return is_argmin, (domain and not _SPACE.fullmatch(domain.key) and replace(domain, is_set=True)) or None, body

    def _find_function(self, formula: Formula, tokens: Tokens) -> Use | None:
        """Return the function in `f` or `f(x)`."""
        call = parse_call(tokens)
        use = self.table.make_use(formula, call[0], False) if call else self.table.find_use(formula, tokens)
        return replace(use, is_applied=True) if use and (not call or len(call[1]) == 1) else None

    def _read_problem(self, relation: Relation) -> Iterator[Declaration]:
        """Read `\\min_x f(x)`, `f(x) \\to \\min` and `\\min_x \\{ F(x) = ... \\}`."""
        formula, tokens = relation.formula, relation.tokens
        if relation.signs and relation.signs[-1].text == "\\to" and self._parse_minimum(formula, relation.sides[-1]):
            tokens = [*relation.sides[-1], *relation.select_tokens(0, len(relation.signs) - 1)]
        minimum = self._parse_minimum(formula, tokens)
        if minimum is None or minimum[0]:
            return
        sides, signs = split_tokens(minimum[2], (*ASSIGNMENTS, *INEQUALITIES))
        function = self._find_function(formula, sides[0])
        if function and not any(sign.text in INEQUALITIES for sign in signs):
            yield make_declaration("objective", function, "", *filter(None, [minimum[1]]))
            if signs and all(sides):
                yield from self._read_equation(Relation(formula, tuple(sides), tuple(signs)), function)

    def _read_distribution(self, relation: Relation, head: Use) -> Iterator[Declaration]:
        law, name = flatten_tokens(relation.sides[1]), head.format_name(head.index_letter)
        if relation.signs[0].text != "\\sim":
            return
        if re.match(r"(?:\\mathrm\{)?Be(?:r\w*)?\b|B\(|\\mathcal\{B\}\(", law) and relation.sides[1][-1].inner:
            probability = relation.sides[1][-1].inner or ()
            uses = self.table.scan_tokens(relation.formula, probability)
            yield make_declaration("draw", head, f"{name} is Bernoulli({format_tokens(probability)})", *uses)
        elif (re.match(r"(?:\\math\w+\{)?[Uu]", law) and head.base in "ij") or (
            head.base in SAMPLE_LETTERS and head.base != "i" and not re.match(r"(?:\\math\w+\{)?N\}?\(", law)
        ):
            yield make_declaration("draw", head, f"{name} is a random index")

    def _read_membership(self, relation: Relation, head: Use) -> Iterator[Declaration]:
        formula, collection = relation.formula, relation.sides[1]
        text, uses = flatten_tokens(collection), self.table.scan_tokens(formula, collection)
        statement = rf"{format_tokens(relation.sides[0])} \in {format_tokens(collection)}"
        if (properties := match_class_symbol(relation)) is not None and self.table.get_kind(head.key) != "point":
            yield from (self._declare_class(replace(head, is_applied=True), *entry) for entry in properties)
        elif self._parse_minimum(formula, collection):
            yield from self._read_equation(relation, head)
        elif (
            parse_call(collection)
            and uses
            and any(use.is_applied and "^" in use.key + format_tokens(collection[:-1]) for use in uses)
        ):
            yield self._declare_definition(relation, head, uses)  # a map with one value
        elif collection[0].text == "\\partial":
            yield make_declaration("definition", head, f"define {statement}", *uses)
        elif _SPACE.fullmatch(text):
            yield make_declaration("variable", replace(head, is_vector="^" in text or None))
        elif _RANGE.fullmatch(text):
            yield make_declaration("variable", head)
        elif domain := self.table.find_use(formula, collection):
            domain = replace(domain, is_set=True)
            index = head.index.label if head.index else ""
            yield make_declaration("constraint", head, f"assume {statement}", domain, aspect=f"{index} in {domain.key}")
        elif self.is_constant([head, *uses]):
            yield make_declaration("bound", head, f"assume {statement}", *uses, aspect="range")
        else:
            yield make_declaration("constraint", head, f"assume {statement}", *uses, aspect=statement)

    def _read_equation(self, relation: Relation, head: Use) -> Iterator[Declaration]:
        formula, body = relation.formula, relation.sides[1]
        uses, text = self.table.scan_tokens(formula, body), flatten_tokens(body)
        left = format_tokens(relation.sides[0])
        if self.table.functions.issuperset([head.key, *(use.key for use in uses)]) and uses and "(" not in text:
            head, uses = replace(head, is_applied=True), [replace(use, is_applied=True) for use in uses]
        minimum = self._parse_minimum(formula, body)
        function = minimum and self._find_function(formula, minimum[2])
        if minimum:
            variables = (
                {
                    use.key
                    for use in uses
                    if use.is_plain and use.name.head.start < minimum[2][0].start and not use.is_set
                }
                if minimum[2]
                else set()
            )
            uses = [use for use in uses if use.key not in variables]
        if minimum and function and not head.index and not head.is_applied:
            if minimum[0]:
                yield declare_minimizer(head, function, minimum[1])
            else:
                is_attained = body[0].text != "\\inf"
                yield make_declaration(
                    "optimal_value" if is_attained else "lower_bound", head, "", function, aspect="infimum"
                )
        elif _DIAMETER.fullmatch(text) and (domain := next((use for use in uses if use.is_set), None)):
            yield declare_class(domain, "bounded diameter", head.format_name(), [head])
        elif _RANGE.fullmatch(text):
            yield make_declaration("variable", head)
        elif self.table.is_index(head.key) and text.isdigit():
            yield make_declaration("bound", head, f"assume {left} = {text}", aspect="value")
        elif (mean := _MEAN.fullmatch(text)) and (head.is_applied or head.key in self.table.functions):
            if component := self._make_function(relation, mean[2]):
                yield _declare_mean(replace(head, is_applied=True), component)
        elif head.is_applied and _EXPECTATION.fullmatch(text) and (component := _find_component(uses)):
            yield _declare_mean(head, component)
        elif any(use.key == head.key and not _is_earlier_item(use, head) for use in uses):
            yield from self._read_comparisons(relation, ()) if head.index else ()
        else:
            yield self._declare_definition(relation, head, uses)
            # In `v = x_{k+1} = x_k - g`, the second equation is a definition too.
            rest = replace(relation, sides=relation.sides[1:], signs=relation.signs[1:])
            if rest.signs and rest.signs[0].text in ASSIGNMENTS and (inner := self.table.find_use(formula, body)):
                yield from self._read_equation(rest, inner)

    def _declare_definition(self, relation: Relation, head: Use, uses: list[Use]) -> Declaration:
        formula = relation.formula
        left, right = (format_tokens(side) for side in relation.sides[:2])
        if head.is_applied and (call := parse_call(relation.sides[0])):
            arguments = {use.key for part in call[1] for use in self.table.scan_tokens(formula, part)}
            uses = [use for use in uses if use.key not in arguments]
            terms = split_tokens(relation.sides[1], ("+",))[0]
            if len(terms) > 1 and all(
                parse_call(term) and flatten_tokens(term[-1:]) == flatten_tokens(relation.sides[0][-1:])
                for term in terms
            ):
                left, right = head.format_name(), " + ".join(format_tokens(term[:-1]) for term in terms)
        number = head.item_number
        declaration = make_declaration(
            "definition", head, f"define {left} = {right}", *uses, aspect=f"{number}" * (number is not None)
        )
        if len(relation.signs) > 1 and all(sign.text in (*ASSIGNMENTS, "=:") for sign in relation.signs):
            last = relation.sides[-1]
            fallback = f"define {left} = {format_tokens(last)}"
            if declaration.keys.issuperset(use.key for use in self.table.scan_tokens(formula, last)):
                return replace(declaration, fallback=fallback)
        return declaration

    def _read_comparisons(self, relation: Relation, quantified: Collection[str]) -> Iterator[Declaration]:
        formula = relation.formula
        for index, sign in enumerate(relation.signs):
            left, right = relation.sides[index : index + 2]
            uses = self.table.scan_tokens(formula, [*left, sign, *right], False if sign.text in INEQUALITIES else None)
            if not uses or "\\infty" in flatten_tokens(right) or sign.text in ("\\to", "\\approx"):
                continue
            operator = "=" if sign.text in ASSIGNMENTS else sign.text
            tex = f"{format_tokens(left)} {operator} {format_tokens(right)}"
            if self.is_constant(uses) and sign.text in INEQUALITIES:
                subject = self.table.find_use(formula, left) or self.table.find_use(formula, right) or uses[0]
                is_left = subject.name.head.start < sign.start
                aspect = "upper" if is_left == (sign.text in ("<", "\\le")) else "lower"
                yield make_declaration("bound", subject, f"assume {tex}", *uses, aspect=aspect)
                continue
            variables = {use.key: use.format_name() for use in uses if use.key in quantified and not use.is_applied}
            prefix = f"for all {', '.join(variables.values())}: " if variables else ""
            if free := [use for use in uses if use.key not in variables]:
                yield make_declaration("constraint", free[0], f"assume {prefix}{tex}", *free[1:], aspect=tex)
