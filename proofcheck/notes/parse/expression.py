"""Reads sums and products. Only the declared types distinguish L(a - b) from f(a - b), or x^k from a power."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees
from proofcheck.notes.limits import MAX_DIGITS, check_size
from proofcheck.notes.parse import aggregates, expectations, name_resolution, operators, oracles
from proofcheck.notes.parse.brackets import ANGLE, BAR, NORM
from proofcheck.notes.parse.ellipses import rewrite_component_dots
from proofcheck.notes.parse.names import Key, Script, begins_name, read_scripts
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.parse.term_labels import find_labelled_term
from proofcheck.notes.parse.vocabulary import LETTERS, VALUE, Variant
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import (
    DOTS,
    ERROR_TOKEN,
    ROW,
    Cursor,
    Token,
    Tokens,
    check_nesting,
    get_contents,
    join_tokens,
    make_parse_error,
    split_tokens,
    walk_tokens,
)

_BRACKETS = ("(", "[", "\\{")
_EXPONENT_LETTERS = frozenset("knKNT")
_PLAIN_LETTERS = frozenset(letter for letter in LETTERS if letter.islower()) - {"\\pi"}
_SET_ARITHMETIC = "sums and multiples of sets are not read; declare the result, as in `D is a convex set`"
_UNSUPPORTED = {
    DOTS: "these dots are not read; write the expression with \\sum or \\prod",
    ROW: "a row break inside brackets is not read; break the row beside a + or a -",
    "\\int": "integrals are not read; `skip` this display, and state what the integral gives",
    "\\infty": "every value is finite where a claim is made; leave this relation out, or `skip` the display",
    "\\lim": "limits are not read; state the bound for each step, or `skip` this display",
}
_READERS = (oracles.read_oracle, operators.read_operator, aggregates.read_aggregate, expectations.read_expectation)


@dataclass
class Reader:
    """The state of reading one relation or definition."""

    scope: Scope
    variant: Variant | None = None  # the alternative reading to take, in place of the default
    declarer: name_resolution.Declarer | None = None  # called with each undeclared name
    in_setting: bool = False
    local: dict[Key, Node] = field(default_factory=dict)  # quantified points, and the arguments of a definition
    bound: list[str] = field(default_factory=list)
    undeclared_letters: dict[str, Token] = field(
        default_factory=dict
    )  # undeclared letters that must prove to be integers
    integers: set[str] = field(default_factory=set)  # letters that are used in an index
    converted: set[str] = field(default_factory=set)  # parameters that were read as integers
    counts: dict[str, Token] = field(default_factory=dict)  # letters that stand for the number of components
    variants: set[Variant] = field(default_factory=set)  # the alternative readings that would differ
    remarks: list[str] = field(default_factory=list)
    values: list[Node] = field(default_factory=list)  # what the VALUE tokens stand for
    is_in_script: bool = False
    allows_row_vector: bool = False  # inside a norm or an inner product, a transpose changes nothing
    depth: int = 0

    @contextmanager
    def report_errors_at(self, *tokens: Token) -> Iterator[None]:
        """Report an InputError from building a tree as an error at `tokens`."""
        try:
            yield
        except InputError as error:
            message = str(error)
            if "cannot be applied to" in message:
                message = f"{message}; check which names are scalars (`let`) and which are vectors (`points`)"
            raise make_parse_error(message, *tokens) from None

    @contextmanager
    def bind_letters(self, *letters: str) -> Iterator[None]:
        outer, self.bound = self.bound, [*self.bound, *letters]
        try:
            yield
        finally:
            self.bound = outer

    def choose_variant(self, variant: Variant) -> bool:
        """Record that the reading `variant` applies here, and return whether it is the one to take."""
        self.variants.add(variant)
        return self.variant is variant

    def find_local(self, key: Key) -> Node | None:
        """Return the local variable spelled `key`. A variant spelling counts unless the setting declares it."""
        if key in self.local or (
            key in self.scope.symbols and key.without_bold not in {other.without_bold for other in self.local}
        ):
            return self.local.get(key)
        return next(
            (node for other, node in self.local.items() if other.without_variants == key.without_variants), None
        )

    def embed_value(self, node: Node, around: Token) -> Token:
        """Return a token that is read as `node`."""
        self.values.append(node)
        return Token(VALUE, around.start, around.end, words=str(len(self.values) - 1))

    def read_expression(self, tokens: Tokens, around: Token) -> Node:
        cursor = Cursor(rewrite_component_dots(self.scope, tokens), around)
        node = self.read_sum(cursor)
        if cursor:
            raise _create_unexpected_error(cursor.take())
        return node

    def read_group(self, group: Token) -> Node:
        return self.read_expression(get_contents(group) if group.inner is None else group.inner, group)

    def read_operand(self, cursor: Cursor) -> Node:
        """Read the x of Tx."""
        point, is_transposed = self.read_factor(cursor)
        if is_transposed or point.kind is not Kind.VECTOR:
            raise make_parse_error(
                "it is unclear what the map is applied to; put its argument in parentheses", cursor.last
            )
        return point

    def read_labelled_term(self, term: Token, label: Token) -> Node:
        """Read `term`, which stands under a brace in an earlier formula. Errors are reported at `label`."""
        labels, self.scope.term_labels = self.scope.term_labels, {}
        try:
            return self.read_group(term)
        except Unreadable as error:
            raise make_parse_error(f"the term with this label is not read: {error}", label) from None
        finally:
            self.scope.term_labels = labels

    def read_sum(self, cursor: Cursor) -> Node:
        terms: list[Node] = []
        first, dots = cursor.at, list[int]()
        binders: set[Node] = set()
        while not terms or cursor.peek() in ("+", "-"):
            is_negative = cursor.peek() == "-"
            cursor.accept("+", "-")
            if cursor.peek() == DOTS and cursor.peek(1) == cursor.last.text and terms:
                dots.append(len(terms))
                cursor.take()
                continue
            is_negative ^= cursor.at > first and cursor.accept("-")
            start = cursor.at
            term = self.read_product(cursor)
            for variable in sorted(binders & term.free, key=lambda variable: variable.name):
                message = f"'{variable.name}' is used past the reach of the sum before it; put the terms in brackets"
                raise make_parse_error(message, *cursor.tokens[start : cursor.at])
            binders |= aggregates.find_trailing_binders(term, cursor.tokens[start : cursor.at])
            terms.append(build.neg(term) if is_negative else term)
        if any(term.kind is Kind.VECTOR for term in terms):
            terms = [coerce_to_vector(term) for term in terms]
        with self.report_errors_at(*cursor.tokens[first : cursor.at]):
            if all(map(oracles.is_set, terms)) and (len(terms) > 1 or terms[0].op == "mul"):
                raise InputError(_SET_ARITHMETIC)
            return build.add(*aggregates.expand_dots(self, "sum", terms, dots))

    def read_product(self, cursor: Cursor) -> Node:
        first = cursor.at
        product, is_row = self.read_factor(cursor)  # `is_row`: the vector in the product so far is transposed
        factors: list[Node] | None = [product]  # while they are all multiplied
        fraction: tuple[Node, Node] | None = None  # the two sides of a slash that came last
        while cursor and cursor.peek() not in ("+", "-", ","):
            operator = cursor.take().text if cursor.peek() in ("\\cdot", "*", "/") else ""
            if cursor.peek() == DOTS and factors and operator != "/" and not is_row:
                return self._read_product_after_dots(factors, cursor)
            start, previous = cursor.at, cursor.last
            factor, is_transposed = self.read_factor(cursor)
            if not operator:
                self._check_juxtaposition(factor, cursor.tokens[start : cursor.at], previous, fraction)
            fraction = (product, factor) if operator == "/" else None
            factors = [*factors, factor] if factors and operator != "/" else None
            with self.report_errors_at(*cursor.tokens[first : cursor.at]):
                if operator == "/":
                    product = _divide(product, factor)
                elif product.kind is factor.kind is Kind.VECTOR:
                    # A derivative acts on the bracket after it, as in f'(x)(y - x).
                    is_derivative = (
                        factors is not None and oracles.is_derivative(factors[-2]) and cursor.tokens[start].text == "("
                    )
                    if is_transposed or not (is_row or operator or is_derivative):
                        raise InputError("two vectors are multiplied; write \\langle a, b \\rangle or a^\\top b")
                    product, is_row, factors = _build_inner_product(product, factor), False, None
                else:
                    product, is_row = build.mul(product, factor), is_row or is_transposed
        tokens = cursor.tokens[first : cursor.at]
        if is_row and not (self.allows_row_vector and self._is_transpose_evident(tokens)):
            raise make_parse_error("a transposed vector has no vector after it; add one", *tokens)
        return product

    def _is_transpose_evident(self, tokens: Tokens) -> bool:
        """Return whether a trailing transpose in `tokens` cannot be a prime or the index T."""
        is_horizon = "T" in self.scope.integers or self.scope.index == "t"
        return "'" not in join_tokens(tokens) and ("\\top" in join_tokens(tokens) or not is_horizon)

    def _read_product_after_dots(self, factors: list[Node], cursor: Cursor) -> Node:
        dots, count = cursor.take(), len(factors)
        while cursor and cursor.peek() not in ("+", "-", ","):
            cursor.accept("\\cdot", "*")
            factor, is_transposed = self.read_factor(cursor)
            if is_transposed:
                raise _create_unexpected_error(dots)
            factors.append(factor)
        with self.report_errors_at(dots):
            return build.mul(*aggregates.expand_dots(self, "product", factors, [count]))

    def _check_juxtaposition(
        self, factor: Node, tokens: Tokens, previous: Token, fraction: tuple[Node, Node] | None
    ) -> None:
        head = tokens[0]
        if fraction and self._may_be_in_denominator(*fraction, factor):
            raise make_parse_error(
                "it is unclear whether this factor is under the slash; write a/(bc) or (a/b)c", *tokens
            )
        if factor.op == "num" and factor.number >= 0 and head.text == "(":
            raise make_parse_error("this may be an equation's number or a factor; use \\tag or \\cdot", *tokens)
        if head.text.isdigit() and previous.text == "{" and previous.end == head.start:
            raise make_parse_error(
                "this digit follows a script but is not part of it; add braces, as in x_{10}", *tokens
            )
        if (
            previous.text.isdigit()
            and head.text == "\\frac"
            and all(token.text.isdigit() for token in walk_tokens(tokens[1:]) if not token.inner)
        ):
            raise make_parse_error(
                "this may be a mixed number or a product; write one fraction, or use \\cdot", previous, *tokens
            )
        if head.text == BAR and head.inner and head.inner[0].text in ("+", "-"):
            raise make_parse_error("it is unclear how these bars pair up; use \\lvert and \\rvert", *tokens)

    def _may_be_in_denominator(self, numerator: Node, denominator: Node, factor: Node) -> bool:
        """Return whether `factor` may belong under the slash before it, as in 1/2L but not in L/2 ‖x‖²."""
        # An author who brackets the product in 1/(2L) has said where the denominator ends.
        if factor.kind is not Kind.SCALAR or denominator.op == "mul":
            return False
        is_constant = self.scope.setting.is_constant
        return is_constant(factor) or not (is_constant(numerator) and is_constant(denominator))

    def read_factor(self, cursor: Cursor) -> tuple[Node, bool]:
        """Return one factor with its powers, and whether it is transposed."""
        if not cursor:
            cursor.take()
        head = cursor.tokens[cursor.at]
        self.depth += 1
        check_nesting(self.depth, head)
        with self.report_errors_at(head):
            node, scripts = self._read_primary(cursor)
            if node.kind is Kind.FUNCTION:
                node, scripts = oracles.apply_function(self, node, scripts, cursor)
            is_transposed = False
            for script in scripts:
                if node.kind is Kind.VECTOR and (script.is_transpose or script.label == "'") and not is_transposed:
                    is_transposed = True
                else:
                    node = self._apply_script(node, script, is_transposed)
        self.depth -= 1
        return node, is_transposed

    def _apply_script(self, base: Node, script: Script, is_transposed: bool) -> Node:
        if base.kind is Kind.VECTOR and (script.mark, script.tex) == ("^", "2") and not is_transposed:
            return build.norm2(base)
        if script.mark == "_" or base.kind is not Kind.SCALAR or script.label == "'":
            fix = "remove it" if base.kind is not Kind.VECTOR else "for a power of the length write \\|x\\|^p"
            raise make_parse_error(f"the script '{script.mark}{script.label}' has no meaning here; {fix}", script.group)
        with self.report_errors_at(script.group):
            is_in_script, self.is_in_script = self.is_in_script, True
            exponent = self.read_expression(script.tokens, script.group)
            self.is_in_script = is_in_script
            check_size(exponent)
            exponent = name_resolution.replace_integer_parameters(self, exponent, _EXPONENT_LETTERS)
            return build.make_power(base, exponent)

    def _read_primary(self, cursor: Cursor) -> tuple[Node, list[Script]]:
        # Most factors are names, and of the lower-case ones only π begins a construct.
        for read_construct in () if cursor.peek() in _PLAIN_LETTERS else _READERS:
            if (node := read_construct(self, cursor)) is not None:
                return node, read_scripts(cursor)
        text = cursor.peek()
        if begins_name(text) or text == "\\nabla":
            return name_resolution.read_reference(self, cursor)
        if text.isdigit() or (text == "." and cursor.peek(1).isdigit()):
            return _read_number(cursor), read_scripts(cursor)
        token = cursor.take()
        if text == VALUE:
            node = self.values[int(token.words)]
        elif text == "\\frac":
            node = _divide(self.read_group(cursor.take()), self.read_group(cursor.take()))
        elif text == "\\sqrt":
            node = make_node("sqrt", self.read_group(cursor.take()))
        elif token.inner is None or text == "{" or token.words:
            raise _create_unexpected_error(token)
        else:
            return self._read_bracket(token, read_scripts(cursor))
        return node, read_scripts(cursor)

    def _read_bracket(self, group: Token, scripts: list[Script]) -> tuple[Node, list[Script]]:
        if group.text in _BRACKETS and not self.is_in_script:
            if term := find_labelled_term(self.scope, [group]):
                if self.scope.find_symbol(Key(join_tokens([group]))) is not None:
                    raise make_parse_error(
                        "this may be a declared name or the label of a term; rename the label", group
                    )
                return self.read_labelled_term(term, group), scripts
            if not scripts and not self.in_setting and self.depth == 1 and _is_label_number(group):
                raise make_parse_error("this may be a number or the label of a term; write the term out", group)
        parts, _ = split_tokens(group.inner or (), (",", ";", BAR) if group.text == ANGLE else (",",))
        is_vector_operand = group.text in (NORM, ANGLE) or any(script.is_transpose for script in scripts)
        allowed, self.allows_row_vector = self.allows_row_vector, is_vector_operand
        nodes = [self.read_expression(part, group) for part in parts]
        self.allows_row_vector = allowed
        if len(nodes) == 2 and group.text in (ANGLE, "("):
            return make_node("inner", *map(coerce_to_vector, nodes)), _require_euclidean(scripts)
        if len(nodes) != 1 or group.text == ANGLE:
            raise make_parse_error("these brackets hold the wrong number of terms; write \\langle a, b \\rangle", group)
        if group.text in _BRACKETS:
            if scripts and (scripts[0].mark, scripts[0].label) == ("_", "+") and nodes[0].kind is Kind.SCALAR:
                return make_node("max", nodes[0], 0), scripts[1:]
            return nodes[0], scripts
        if group.text == BAR and nodes[0].op == "norm":  # as in \left|\left| x \right|\right|_2
            return nodes[0], _require_euclidean(scripts)
        if group.text == NORM and nodes[0].op == "pow" and nodes[0].args[0].op == "norm":  # ‖g²‖ is ‖g‖²
            return nodes[0], _require_euclidean(scripts)
        if group.text == BAR and nodes[0].kind is Kind.SCALAR:
            return make_node("abs", nodes[0]), scripts
        return make_node("norm", coerce_to_vector(nodes[0])), _require_euclidean(scripts)


def _is_label_number(group: Token) -> bool:
    """Return whether `group` is a positive integer alone in brackets, such as [1]."""
    return all(token.text.isdigit() for token in group.inner or ()) and join_tokens([group]).strip("0") != ""


def _read_number(cursor: Cursor) -> Node:
    first, digits = cursor.at, ""
    while cursor.peek().isdigit() or (cursor.peek() == "." and "." not in digits and cursor.peek(1).isdigit()):
        digits += cursor.take().text
    if len(digits) > MAX_DIGITS or not digits.isascii():
        raise make_parse_error(
            f"a number has at most {MAX_DIGITS} plain digits; round it", *cursor.tokens[first : cursor.at]
        )
    return build.num(Fraction(digits))


def _divide(numerator: Node, denominator: Node) -> Node:
    if numerator.kind is Kind.FUNCTION:
        return build.mul(make_node("div", 1, denominator), numerator)
    return make_node("div", numerator, denominator)


def _build_inner_product(left: Node, right: Node) -> Node:
    """Return ⟨left, right⟩ with the coefficient of `left` before it, as 2γ aᵀb is written."""
    if left.op == "mul":
        return build.mul(left.args[0], make_node("inner", left.args[1], right))
    return make_node("inner", left, right)


def _require_euclidean(scripts: list[Script]) -> list[Script]:
    """Return the powers among the `scripts` of a norm or an inner product."""
    for script in scripts:
        if script.mark == "_" and script.label not in ("2", "\\ell_2", "\\ell^2"):
            message = f"only the Euclidean norm is read, not the norm '_{script.label}'; restate it, or `skip` this"
            raise make_parse_error(message, script.group)
    return [script for script in scripts if script.mark == "^"]


def coerce_to_vector(node: Node) -> Node:
    """Return the zero vector for the number 0, and any other `node` unchanged."""
    return build.ZERO_VECTOR if node == build.ZERO else node


def contains_operation(root: Node, *ops: str) -> bool:
    return any(node.op in ops for node in walk_subtrees(root))


def _create_unexpected_error(token: Token) -> Unreadable:
    text = token.text
    if text == ERROR_TOKEN:
        return make_parse_error(token.words, token)
    if text in (*_BRACKETS, ")", "]", "\\}", NORM, BAR, ANGLE, "\\rangle", "\\rVert"):
        return make_parse_error(f"this '{text}' has no partner; balance the brackets", token)
    if text in _UNSUPPORTED:
        return make_parse_error(_UNSUPPORTED[text], token, fix="" if text == ROW else "skip")
    if text[0] == "\\" and text[1:].replace("@", "").isalpha():
        return make_parse_error(
            f"'{text}' is not understood; if it is a macro, define it or name its file with `macros`", token
        )
    return make_parse_error(f"'{token.words or text}' is not understood here; rewrite or remove it", token)
