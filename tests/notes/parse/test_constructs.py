"""Ranges, dots, products, maps, sets and expectations."""

import pytest

from proofcheck.notes.parse.formula import format_tokens, locate_side, tokenize_formula
from proofcheck.notes.parse.vocabulary import Variant
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.tokens import split_tokens
from proofcheck.printing import format_text
from tests.notes.reading import SGD, describe_display, format_relations, format_setting, read_display, read_text

SCALARS = "let a_k\nlet \\rho"
MAPS = r"""
let \gamma > 0
f is convex, differentiable
g is convex
A is monotone
C is a convex set
points x, y, x_k
x_* minimizes f
define S(x) = x - \gamma \nabla f(x)
"""
DRAWS = SGD + "j_k is a random index\nb_k is Bernoulli(1/2)\npoints x"


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (r"a_1 + a_2 + \dots + a_k", "Σ_{j=1}^k a_j"),
        (r"a_k + a_{k-1} + \cdots + a_0", "Σ_{j=0}^k a_j"),
        (r"1 + \rho + \rho^2 + \dots + \rho^{k-1}", "Σ_{j=0}^{k−1} ρ^j"),
        (r"a_k + \rho a_{k-1} + \dots + \rho^k a_0", "Σ_{j=0}^k (ρ^j a_{k−j})"),
        (r"1 + \frac12 + \dots + \frac1k", "Σ_{j=1}^k (1/j)"),
        (r"\rho + a_0 + \dots + a_{K-1} + a_K + 2", "ρ + Σ_{j=0}^K a_j + 2"),
        (r"\min\{a_0, \dots, a_k\}", "min_{0 ≤ j ≤ k} a_j"),
        (r"\sum_{j \le k} a_j", "Σ_{j=0}^k a_j"),
        (r"\sum_{j \le k} \frac{a_j}{j}", "Σ_{j=1}^k (a_j/j)"),
        (r"(\sum_{k=0}^K a_k) + a_k", "Σ_{k=0}^K a_k + a_k"),
        (r"\rho (-10)", "−ρ·10"),
        (r"\prod_{j=1}^3 a_j", "a_1 a_2 a_3"),
        (r"[a_k]_+", "max(a_k, 0)"),
    ],
)
def test_ranges_and_dots(term, expected):
    assert describe_display(term + " = 0", SCALARS) == expected + " = 0"


@pytest.mark.parametrize(
    "term",
    [
        r"a_0 + a_2 + \dots + a_{2k}",
        r"a_1 + a_3 + \dots + a_k",
        r"a_0 - a_1 + a_2 + \dots + a_k",
        r"1 + 4 + \dots + k^2",
        r"1 + \dots + 1",
        r"a_0 + \dots",
        r"\prod_{j=k}^K a_j",
        r"2\frac{1}{2}",
        "[1] + [2]",
    ],
)
def test_unclear_pattern_is_unread(term):
    assert describe_display(term + " = 0", SCALARS) == "unread"


@pytest.mark.parametrize("term", [r"\prod_{j=1}^k a_j", r"a_1 a_2 \cdots a_k", r"a_1 \cdot \ldots \cdot a_k"])
def test_product_is_a_sequence_of_partial_products(term):
    expected = "prod_{k+1} = 0 if k ≥ 1; prod_1 = 1; prod_{k+1} = prod_k a_k"
    assert describe_display(term + " = 0", SCALARS) == expected


def test_open_range_starts_with_the_sequences():
    assert describe_display(r"\sum_{j < k} a_j = 0", "sequences start at 1\n" + SCALARS) == "Σ_{j=1}^{k−1} a_j = 0"


@pytest.mark.parametrize(
    ("setting", "tex", "variant", "expected"),
    [
        (SCALARS, r"\sum_{j \le k} a_j = 0", Variant.RANGE_FROM_ONE, "Σ_{j=1}^k a_j = 0"),
        (SGD, r"\mathbb{E}[f(x_1)]^2 = 0", Variant.SQUARE_INSIDE, "E[f(x_1)²] = 0"),
    ],
)
def test_alternative_readings(setting, tex, variant, expected):
    (claim,) = read_display(tex, setting)
    assert format_text(dict(claim.alternatives)[variant.value].claim) == expected


def test_sum_reaches_to_the_last_use_of_its_index_only_under_an_inferred_setting():
    tex = r"\sum_{k=0}^K a_k - a_{k+1} + 1 = 0"
    assert describe_display(tex, SCALARS) == "unread"
    assert describe_display(tex, SCALARS, is_inferred=True) == "Σ_{k=0}^K (a_k − a_{k+1}) + 1 = 0"


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"S y = S(y)", "y − γ∇f(y) = y − γ∇f(y)"),
        (r"(I - \gamma \nabla f)(x) = (I + \gamma \partial g)^{-1} y", "x − γ∇f(x) = prox_{γg}(y)"),
        (r"(2 J_A - \mathrm{Id}) x = ((1 - \gamma) I + \gamma A)(y)", "2J_A(x) − x = (1 − γ)y + γ A(y)"),
        (r"\nabla_x f(x_k) = \partial_x f(y)", "∇f(x_k) = ∇f(y)"),
        (r"(x - y)^2 = \|x - y^T\| + \lVert y \lVert", "‖x − y‖² = ‖x − y‖ + ‖y‖"),
        (r"S(y) := y - \gamma \nabla f(y)", "y − γ∇f(y) = y − γ∇f(y)"),
        (r"f'(x)(y - x) = f \circ S x + \|x^2\|", "⟨∇f(x), y − x⟩ = f(x − γ∇f(x)) + ‖x‖²"),
        (r"\min_x f(x) - 1 \le 0", "f(x_*) − 1 ≤ 0"),
    ],
)
def test_maps(tex, expected):
    assert describe_display(tex, MAPS) == expected


@pytest.mark.parametrize(
    "tex",
    [
        r"\nabla_y f(x - y) = 0",
        r"\nabla_x f(2x) = 0",
        r"\nabla_y f(x) = 0",
        r"\partial g(x) = 0",
        r"\min_x f(x)^2 = 0",
        r"\min_x f(x) \gamma = 0",
        r"\inf f^2 = 0",
        r"\Pi_{2C}(x) = x",
        r"\Pi_{C + C}(x) = x",
        r"\Pi_{-C}(x) = x",
        r"\Pi_{C, 2}(x) = x",
        r"x \gets x - \nabla f(x)",
    ],
)
def test_ambiguous_operand_is_unread(tex):
    assert describe_display(tex, MAPS) == "unread"


def test_prime_on_a_convex_function_is_a_subgradient():
    (claim,) = read_display(r"g'(x) = g'(x)", MAPS)
    assert claim.statement.claim.args[0].op == "subgrad"


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (r"\mathbb{E}_{i_k}[f(x_{k+1})]", "E_k[f(x_{k+1})]"),
        (r"\mathbb{E}_{i_k}[b_k f_{i_k}(x)]", "(1/N) Σ_{i=1}^N (b_k f_i(x))"),
        (r"\mathbb{E}_{i_k}[f_{j_k}(x)]", "(1/N) Σ_{i=1}^N f_{j_k}(x)"),
        (r"f(i_k, x) + f(x; j_k)", "f_{i_k}(x) + f_{j_k}(x)"),
        (r"\frac1n (f_1(x) + f_2(x) + \dots + f_n(x))", "(1/N) Σ_{i=1}^N f_i(x)"),
        (r"\mathbb{E}_{b_k}[b_k f(x_{k+1})]", None),
        (r"\mathbb{E}_{i_k}[f(x_{k+2})]", None),
        (r"\mathbb{E}[f(x_{k+1}) \mid x_k, b_k]", None),
        (r"\mathbb{E}_{i \sim p}[f_i(x)]", None),
        (r"\frac1m \sum_{i=1}^m f_i(x) - \frac1n \sum_{i=1}^n f_i(x)", None),
    ],
)
def test_draws_and_components(term, expected):
    assert describe_display(term + " = 0", DRAWS) == (f"{expected} = 0" if expected else "unread")


@pytest.mark.parametrize(
    ("extra", "tex"),
    [
        (r"let n \ge 1 ; define V = \frac1n \sum_{i=1}^n f_i(x)", r"f_i(x) \le n V"),
        (r"let n \ge 1 ; assume here n = 1", r"\frac1n \sum_{i=1}^n f_i(x)^2 = f(x)^2"),
        (r"let n \ge 1", r"\frac1n \sum_{i=1}^n f_i(x)^2 = f(x)^2 \text{ if } n = 1"),
        (r"let B \ge 1", r"\frac1B \sum_{i=1}^B f_i(x) = f(x)"),
    ],
)
def test_number_of_components_with_another_use_is_unread(extra, tex):
    assert describe_display(tex, DRAWS, extra) == "unread"


def test_label_under_a_brace_stands_for_its_term():
    body = r"$$ a = \underbrace{2 b}_{[1]} + \underbrace{b^2}_{=: T_2} $$ and $$ (1) - T_2 = 0 $$"
    assert format_relations(read_text(format_setting("let a, b") + body)) == ["a = 2b + b²", "2b − b² = 0"]


def test_label_defined_from_other_labels():
    body = r"$$ a = \underset{[1]}{\underbrace{2 b}} $$ and $$ [2] := 3 - [1] $$ and $$ [2] = a $$"
    assert format_relations(read_text(format_setting("let a, b") + body)) == ["a = 2b", "3 − 2b = 3 − 2b", "3 − 2b = a"]


@pytest.mark.parametrize(
    "tex", [r"\langle d, g \rangle + \|\mu x\|^2", r"\frac{a}{b_{k+1}} \le \sum_{j=0}^k (\alpha b)"]
)
def test_formatted_tokens_read_back_unchanged(tex):
    formatted = format_tokens(tokenize_formula(tex, [(0, len(tex))], Macros()))
    assert format_tokens(tokenize_formula(formatted, [(0, len(formatted))], Macros())) == formatted
    assert formatted.count("\\") == tex.count("\\")


def test_locate_side_covers_exactly_its_source():
    tex = r"\left( a + b \right) c \le d + {\color{red} e} f"
    left, right = split_tokens(tokenize_formula(tex, [(0, len(tex))], Macros()), ("\\le",))[0]
    assert tex[slice(*locate_side(tex, left, Macros()))] == r"\left( a + b \right) c"
    assert locate_side(tex, right[2:], Macros()) is None
