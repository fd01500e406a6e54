import re
from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import E, Sum, norm2, sqrt
from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import make_parameter
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.build import make_leaf
from proofcheck.printing import (
    describe_hypotheses,
    format_closed_form,
    format_tex,
    format_text,
    from_coef,
    from_sympy,
    to_sympy,
)

a, b, L, mu, gamma = pc.parameters("a b L mu gamma")
k, K = pc.indices("k K")
x, alpha, i = pc.Points("x"), pc.Scalars("alpha"), pc.RandomIndex("i")
u, v = pc.points("u v")
f = pc.finite_sum("f", pc.convex, pc.smooth(L))
T, C = pc.operator("T", pc.monotone), pc.convex_set("C")


@pytest.mark.parametrize(
    ("term", "plain", "typeset"),
    [
        (a - b, "a − b", "a - b"),
        (a - (b - L), "a − (b − L)", "a - (b - L)"),
        (-(a + b) * L, "−(a + b)L", "-(a + b) L"),
        ((-a) ** 2, "(−a)²", "(-a)^2"),
        (-(a**2), "−a²", "-a^2"),
        ((a**2) ** k, "(a²)^k", "(a^2)^k"),
        (1 / (2 * L), "1/(2L)", r"\frac{1}{2 L}"),
        (a / b / L, "(a/b)/L", r"\frac{\frac{a}{b}}{L}"),
        (L / 2 * norm2(u), "(L/2)‖u‖²", r"\frac{L}{2} \lVert u \rVert^2"),
        (2 * pc.scalar(Fraction(1, 3)), "2·1/3", r"2 \cdot \frac{1}{3}"),
        (sqrt(a) * b, "√a·b", r"\sqrt{a} b"),
        (x[k + 1] - gamma * f[i[k]].grad(u), "x_{k+1} − γ∇f_{i_k}(u)", r"x_{k+1} - \gamma \nabla f_{i_k}(u)"),
        (Sum(alpha[k] + 1, (k, 0, K)), "Σ_{k=0}^K (α_k + 1)", r"\sum_{k=0}^K (\alpha_k + 1)"),
        (Sum(alpha[k], (k, 0, K)) * a, "(Σ_{k=0}^K α_k)a", r"\left(\sum_{k=0}^K \alpha_k\right) a"),
        (E(f(u), k) ** 2, "(E_k[f(u)])²", r"(\mathbb{E}_k[f(u)])^2"),
        (f.prox(gamma, u), "prox_{γf}(u)", r"\mathrm{prox}_{\gamma f}(u)"),
        (T.resolvent(gamma, T(C.project(u))), "J_{γT}(T(Π_C(u)))", r"J_{\gamma T}(T(\Pi_C(u)))"),
        ((u + v).named(r"\bar{y}") == 0, "ȳ = 0", r"\bar{y} = 0"),
        (f.subgradient(u) - f.subgradient(v), "g[f, u] − g[f, v]", "g[f, u] - g[f, v]"),
    ],
)
def test_both_styles(term, plain, typeset):
    assert (format_text(term.node), format_tex(term.node)) == (plain, typeset)


def test_custom_spelling():
    spelling = {"x": r"\mathbf{x}^{(#)}", "u": r"\bm u"}
    assert format_tex((x[k + 1] - u).node, spelling) == r"\mathbf{x}^{(k+1)} - \boldsymbol{u}"


@pytest.mark.parametrize("name", [r"\input{a}", "a$b", "}{", "a%", "a_", "a^^5c", "a\\", "a\x1b`<", "{" * 999, ""])
def test_names_are_escaped(name):
    node = make_leaf("param", name)
    for shown in (format_tex(node), format_tex(a.node, {"a": name})):
        assert re.fullmatch(r"([a-z0-9?]|\\mathrm\{[a-z0-9?]+\}|\{a\})+", shown)
    assert format_text(node).isprintable()


def test_a_long_unrolled_method_is_abbreviated():
    point = u
    for _ in range(1000):
        point = point - gamma * f.grad(point)
    assert len(format_text(f(point).node)) < 1000
    assert "⋯" in format_text(pc.Scalar(build.add(*[a.node] * 5000)).node)


def test_hypotheses():
    step = pc.define(x[k + 1], x[k] - f[i[k]].grad(x[k]))
    stated = pc.statement(f(x[k]) >= f(f.minimizer()).named("f_*"), step)
    lines = describe_hypotheses(stated.setting, stated.claim)
    expected = {"each f_i is convex, L-smooth", "x_* minimizes f", "f_* = f(x_*)", "x_{k+1} = x_k − ∇f_{i_k}(x_k)"}
    assert expected <= {line.text for line in lines}
    assert "each $f_i$ is convex, $L$-smooth" in [line.tex for line in lines]


def test_multipliers_are_factored():
    m, ell, g = map(make_parameter, range(3))
    values = [(m - ell) / (-2 * ell), (g * ell - 1) ** 2 * g, m - ell, -m / 3, 1 / (g * ell - 1)]
    shown = [format_text(from_coef(value, [mu.node, L.node, gamma.node])) for value in values]
    assert shown == ["(L − μ)/(2L)", "γ(1 − γL)²", "μ − L", "−μ/3", "1/(γL − 1)"]


@pytest.mark.parametrize("value", [(sqrt(2) - 1) / (2 * L), (1 - mu / L) ** 2, pc.minimum(a, 1 / sqrt(b)), -(a**k)])
def test_sympy_round_trip(value):
    assert (to_sympy(from_sympy(to_sympy(value.node), [value.node])) - to_sympy(value.node)).expand() == 0


def test_closed_forms():
    assert format_closed_form((1 / (5 * pc.parameters("lambda")[0])).node) == "1/(5*lamda)"
    with pytest.raises(Unsupported):
        format_closed_form(norm2(u).node)
