import re

import pytest

from proofcheck.errors import InputError
from proofcheck.notes import read_relation
from tests.notes.reading import SGD, SMOOTH, format_claim

SPELLINGS = {
    r"\|x\|^2": r"\lVert x \rVert^2; \Vert x\Vert_2^2; ||x||^2_2; \left\| x \right\|^{2}; ‖x‖²; \bigl\|x\bigr\|^2;"
    r" \left|\left| x \right|\right|_2^2; {\|\mathbf{x}\|}^2; \left|| \boldsymbol x \right||^2; |x|^2",
    r"\langle x, y \rangle": r"x^T y; x^\top y; x^{\mathsf T} y; x^\intercal y; x \cdot y; \left< x, y \right>; ⟨x, y⟩;"
    r" <x, y>; (x)' y; \langle x \mid y \rangle; xᵀy; \langle x, y \rangle_2",
    r"2 \langle \nabla f(x), y \rangle": r"2 \nabla f(x)^T y; 2 [\nabla{f}(x)]^\top y; 2 ∇f(x) · y;"
    r" 2 \nabla_x f\left(x\right)^{\!\top} y",
    r"\frac{1}{2} L": r"\frac12 L; \tfrac{1}{2} \cdot L; {1 \over 2} L; ½ L; (1/2) \times L; \dfrac12 * L",
    r"\frac{1}{2L} \mu": r"1/(2L) \mu; 1/{2L} \cdot \mu",
    r"\frac{L}{2} \|x\|^2": r"L/2 \|x\|^2",
    r"f(x_*)": r"f(x^*); f(x^\star); f(x_{\ast}); \inf f; \min_y f(y); \min_{x \in \mathbb{R}^d} f(x)",
    r"f(x_{k+1})": r"f(x_{1+k}); f\bigl(\mathbf{x}_{k + 1}\bigr); f(xₖ₊₁); f(x\_{k+1})",
    r"\sum_{k=0}^{K-1} f(x_k)": r"\sum\limits_{k=0}^{K-1} f(x_k); \sum_{0 \le k < K} f(x_k);"
    r" \sum_{k \in \{0, \dots, K-1\}} f(x_k)",
    r"\exp(-k \mu)": r"e^{-k\mu}; \mathrm{e}^{-k\mu}; \exp{\left(-k\mu\right)}",
}


@pytest.mark.parametrize("plain", SPELLINGS)
def test_spellings_of_a_term_agree(plain):
    expected = read_relation(plain + r" \le 1", SMOOTH)
    for other in SPELLINGS[plain].split(";"):
        assert read_relation(other + r" \le 1", SMOOTH) == expected, other


@pytest.mark.parametrize(
    ("signs", "shown"), [(r"\le \leq \leqslant ≤ ⩽ <=", "≤"), (r"\ge \geq \geqslant ≥ >=", "≥"), (r"< \lt &lt;", "<")]
)
def test_signs(signs, shown):
    assert {format_claim(rf"\mu {sign} L") for sign in signs.split()} == {f"μ {shown} L"}


@pytest.mark.parametrize("item", ["w_{#}", "w^{#}", "w^{(#)}", "w^{[#]}", r"\mathbf{w}^{#}"])
@pytest.mark.parametrize("letter", ["k", "t", "n", "s", r"\tau"])
def test_index_letters_and_positions(item, letter):
    def format_item(index):
        return item.replace("#", index)

    setting = rf"""let \rho > 0
        points {format_item(letter)}
        define {format_item(letter + "+1")} = \rho {format_item(letter)}"""
    result = format_claim(
        rf"\|{format_item(letter + '+2')}\|^2 \le \rho^{{{letter}}} \|{format_item('0')}\| + \|{format_item('T')}\|",
        setting,
    )
    assert result == "‖w_{#+2}‖² ≤ ρ^# ‖w_0‖ + ‖w_T‖".replace("#", letter.replace(r"\tau", "τ"))


@pytest.mark.parametrize(
    ("setting", "tex", "expected"),
    [
        (SMOOTH, r"L(\mu - 1) \le f(x - y)", "L(μ − 1) ≤ f(x − y)"),
        (SMOOTH, r"0.1 \le 0.25 L", "1/10 ≤ (1/4)L"),
        (SMOOTH, r"\sum_{k=0}^K \mu f(x_k) - f(x) \le 0", "Σ_{k=0}^K (μ f(x_k)) − f(x) ≤ 0"),
        (SMOOTH, r"\mu^T \le 1", "μ^T ≤ 1"),
        ("points x, x^k", r"x^T x^k \le \|x^T\|", "⟨x, x_k⟩ ≤ ‖x_T‖"),
        ("let a > 0\nlet a^{(k)} > 0", r"a^2 \le a^{(2)} + a^k", "a² ≤ a_2 + a^k"),
        ("let L > 0\nlet L' > 0\nlet L^{\\max} > 0", r"L' \le L^{\max} + L^2", "L' ≤ L^{max} + L²"),
        ("let L_r > 0\nr is L_r-smooth\npoints x_k", r"r(x_k) \le L_r", "r(x_k) ≤ L_r"),
        ("let E > 0\npoints x", r"E \|x\| \le 1", "E‖x‖ ≤ 1"),
        (r"points x, x', \hat x, \tilde{x}", r"x' + \widehat{x} = \tilde x - x", "x' + x̂ = x̃ − x"),
        ("let N = 3\npoints x_k", r"\sum_{k=1}^N \|x_k\| \le N", "Σ_{k=1}^3 ‖x_k‖ ≤ N"),
        (SMOOTH + r"define \nabla_k = \nabla f(x_k)", r"\|\nabla_k\| \le \|\nabla f(x)\|", "‖∇_k‖ ≤ ‖∇f(x)‖"),
        ("A is monotone\npoints x", r"(I + 2A)^{-1} x = J_{2A} x + (I - A)x", "J_{2A}(x) = J_{2A}(x) + (x − A(x))"),
        ("A is linear\npoints x", r"x^T A^T A x \ge 0", "⟨x, Aᵀ(A(x))⟩ ≥ 0"),
        ("C is a convex set\npoints x", r"P_C(x) = \operatorname{proj}_C(x) + \Pi_C x", "Π_C(x) = Π_C(x) + Π_C(x)"),
    ],
)
def test_declared_types_resolve_notation(setting, tex, expected):
    assert format_claim(tex, setting) == expected


@pytest.mark.parametrize(
    "tex",
    [
        r"\mathbb{E}_k \|\nabla f_{i_k}(x_k)\|^2",
        r"\mathbb E_{i_k} \left[ \|\nabla f_{i_k}(x_k)\|^2 \right]",
        r"\mathbf{E}[\|\nabla f_{i_k}(x_k)\|^2 \mid x_k]",
        r"E\left(\|\nabla f(x_k; i_k)\|^2 \,\middle|\, \mathcal{F}_k\right)",
        r"𝔼[\|\nabla f_{i_k}(x_k)\|^2 | i_0, \dots, i_{k-1}]",
    ],
)
def test_conditional_expectation_spellings(tex):
    assert format_claim(tex + r" \le 1", SGD) == "E_k[‖∇f_{i_k}(x_k)‖²] ≤ 1"


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"E f(x_{k+1}) \le f(x_k)", "E_k[f(x_{k+1})] ≤ f(x_k)"),
        (r"E f(x_k) \le f(x_{k-1})", "E_{k−1}[f(x_k)] ≤ f(x_{k−1})"),
        (r"E f(x_{k+1}) \le E f(x_k)", "E[f(x_{k+1})] ≤ E[f(x_k)]"),
        (r"E f(x_k) \le \gamma^k f(x_0)", "E[f(x_k)] ≤ γ^k f(x_0)"),
        (r"E f(x_{k+1}) \le E_k f(x_{k+1})", "E[f(x_{k+1})] ≤ E_k[f(x_{k+1})]"),
        (r"E_{i_0, \dots, i_k} f(x_{k+1}) \le 0", "E[f(x_{k+1})] ≤ 0"),
        (r"E[|f(x_{k+1})| \mid x_k] \le E_k(f(x_k)) \gamma", "E_k[|f(x_{k+1})|] ≤ E_k[f(x_k)]γ"),
        (r"n^{-1} \sum_{j=1}^n f_j(x_k) = \frac1n \sum_{j=1}^n \gamma", "# = (1/N) Σ_{j=1}^N γ"),
        (r"E_k (1 - \gamma) f(x_{k+1}) + 1 \le 0", "E_k[(1 − γ) f(x_{k+1})] + 1 ≤ 0"),
        (r"\sum_{j=1}^n \frac1n f_j(x_k) = \frac{\sum_{j \in [n]} f_j(x_k)}{n}", "# = #"),
    ],
)
def test_expectations_and_means(tex, expected):
    assert format_claim(tex, SGD) == expected.replace("#", "(1/N) Σ_{j=1}^N f_j(x_k)")


@pytest.mark.parametrize(
    ("setting", "term", "words"),
    [
        (SMOOTH, r"\zeta", r"'\zeta' was never declared"),
        (SMOOTH, r"f(x_k) K", "'K' was never declared"),
        (SMOOTH, r"E_k (f(x_k))", "'E_k' was never declared"),
        (SMOOTH, r"\foo{L}", r"'\foo' is not understood"),
        (SMOOTH, r"1/2L", "under the slash"),
        (SMOOTH, r"f(x)/2\|x\|^2", "under the slash"),
        (SMOOTH, r"\|x\|_1", "Euclidean"),
        (SMOOTH, r"\langle \nabla^2 f(x) y, y \rangle", "first, whole gradient"),
        (SMOOTH, r"O(1/k)", "hides a constant"),
        (SMOOTH, r"f(x_10)", "add braces"),
        (SMOOTH, r"- \underbrace{L + \mu}_{c}", "add parentheses"),
        (SMOOTH, r"\sum_{j=0}^k L + f(x_j)", "past the reach"),
        (SMOOTH, r"\min_y f(y) + \|y\|", "over all points"),
        (SMOOTH, r"x y", "two vectors"),
        ("let a > 0\nlet a_k > 0\ndefine a^k = a_k", "a^2", "a power or an item"),
        ("g is convex\npoints x", r"\|\nabla g(x)\|", "not known to be differentiable"),
        (SGD, r"f_1(x_k) + \dots + f_n(x_k)", "does not cancel"),
        (SGD, r"\sum_{i=1}^n f_i(x_k)", "does not cancel"),
        (SGD, r"\mathbb{E}_k f_i(x_k)", "never declared to be drawn"),
        (SGD, r"\mathbb{E}^2[f(x_k)]", "only its step"),
        (SGD, r"\mathbb{E}(f(x_k))^2", "square brackets"),
        (SGD, r"\mathbb{E}[f(x_k) \mid \mathcal{F}_{k-1}]", "differently"),
    ],
)
def test_ambiguous_notation_is_unread(setting, term, words):
    with pytest.raises(InputError, match=re.escape(words)):
        read_relation(term + r" \le 1", setting)
