"""Statements mean what their author wrote, or are refused."""

import re

import pytest

from proofcheck.notes.scan.source import Unreadable
from tests.notes.reading import SGD, describe_display, format_setting, read_display, read_setting, read_text

SETS = "let \\gamma > 0\nf is differentiable\ng is convex\nA is monotone\nC is a convex set\npoints x, y"


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (r"assume a_k \le 1", "∀k: a_k ≤ 1"),
        (r"assume \sum_{j=0}^k a_j \le 1", "∀k: Σ_{j=0}^k a_j ≤ 1"),
        (r"assume a_K \le 1", "a_K ≤ 1"),
        (r"assume for all K: a_K \le 1", "∀K: a_K ≤ 1"),
        (r"assume a_k \le a_K", "∀k: a_k ≤ a_K"),
        (r"assume a_k \le 1, \quad k \ge 1", "∀k: a_{k+1} ≤ 1"),
        (r"assume a_k \le 1 \text{ for } k > 2", "∀k: a_{k+3} ≤ 1"),
        (r"assume for all k = 1, 2, \dots: a_k \le 1", "∀k: a_{k+1} ≤ 1"),
        (r"let a_k > 0, k \ge 1", "∀k: a_{k+1} > 0"),
        (r"assume at this step a_k \le 1", "a_k ≤ 1"),
        (r"n is a horizon ; assume a_n \le 1", "a_n ≤ 1"),
        (r"k is a horizon ; define c = 1/k", "c = 1/k"),
    ],
)
def test_hypothesis_is_quantified_as_written(statement, expected):
    assert describe_display("a_0 = 0", "let a_k", statement) == f"a_0 = 0 if {expected}"


@pytest.mark.parametrize(
    ("membership", "expected"),
    [
        (r"0 \in \partial g(y) - x", "0 + x ∈ ∂g(y)"),
        (r"0 \in \partial g(y) + \nabla f(x)", "0 − ∇f(x) ∈ ∂g(y)"),
        (r"x \in y + \gamma \partial g(y)", "(x − y)/γ ∈ ∂g(y)"),
        (r"x \in N_C(y) - y", "x + y ∈ N_C(y)"),
        (r"0 \in A(x) + \nabla f(x)", "0 − ∇f(x) ∈ A(x)"),
        (r"x \in \partial \gamma g(y)", "x ∈ ∂(γg)(y)"),
    ],
)
def test_vectors_beside_a_set_valued_term_move_to_the_element(membership, expected):
    assert describe_display("x = y", SETS, "assume " + membership) == f"x = y if {expected}"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (r"points x ; define y = x ; define x = 2x", "in terms of itself"),
        (r"let a ; let a := a/2", "in terms of itself"),
        (r"let a > 0, b > 0 ; define a = b ; define b = a^2", "in terms of itself"),
        (r"let a_k ; define a_k = a_k/2", "in terms of itself"),
        (r"let a > 0 ; define a = 1 ; define a = 2", "two definitions"),
        (r"let a = 1 ; let a = 2", "two definitions"),
        (r"f is the mean of f_i ; g is the mean of f_i", "two definitions"),
        (r"let a_k ; let c > 0 ; define c = a_k", "declared as a constant"),
        (SGD + r"define \gamma = 1/(1 + f_{i_0}(x_0)^2)", "declared as a constant"),
        (SGD + r"z minimizes f_{i_k}", "depends on the step"),
        (r"let a_k ; assume a_k \le 1, k \le 5", "from a fixed number on"),
        (r"let a_k ; assume a_n \le 1", "n is a horizon"),
        (r"f is convex ; assume for all x \ge 0: f(x) \ge 0", "no restriction"),
        (r"points x ; define y = 2x ; assume for all x: \|y\| \le \|x\|", "does not vary"),
        (r"points x_t ; let t \in [0, 1]", "integer index"),
        (r"points x_t ; let t > 0", "integer index"),
        (SETS + r" ; assume 0 \in \partial g(x) + N_C(x)", "sum of sets"),
        (SETS + r" ; let c ; assume x \in c \partial g(y)", "not known to be positive"),
        (SETS + r" ; assume x \in 2C", "multiples of sets"),
        (SETS + r" ; define v \in \partial g(x) - y", "only a subgradient"),
        (r"let \mathcal{L} > 0 ; let \mathscr{L} > 0", "two spellings"),
        (r"points x^*, x^\star", "two spellings"),
        (r"points x^k, x^{(k)}", "two spellings"),
        (r"let a^1 > 0", "power or a label"),
        (r"let a ; find least a ; for some a", "listed twice"),
    ],
)
def test_ambiguous_statement_is_refused(setting, message):
    with pytest.raises(Unreadable, match=re.escape(message)):
        read_setting(setting.replace(" ; ", "\n"))


@pytest.mark.parametrize(
    ("setting", "first", "second"),
    [
        ("let #1 > 0 ; let #2 > 0", r"\epsilon", r"\varepsilon"),
        ("let #1 > 0 ; let #2 > 0", r"L_{\text{full batch}}", r"L_{\text{mini batch}}"),
        ("let #1 > 0 ; let #2 > 0", r"L^{\text{for}}", r"L^{\text{if}}"),
        ("let #1 > 0 ; let #2 > 0", "a^{(1)}", "a^{(2)}"),
        ("let #1 > 0 ; let #2 > 0", "a_1", "a_{(1)}"),
        ("let #1 > 0 ; define #2 = 1", r"\theta", r"\vartheta"),
        ("f is convex ; g is convex ; #1 minimizes f ; #2 minimizes g", "x^*", "x_*"),
    ],
)
def test_two_declared_spellings_are_two_names(setting, first, second):
    statements = setting.replace("#1", first).replace("#2", second).replace(" ; ", "\n")
    (claim,) = read_display(f"{first} = {second}", statements)
    left, right = claim.statement.claim.args
    assert left.data != right.data
    assert {left.op, right.op} <= {"param", "point", "named"}


@pytest.mark.parametrize(
    ("setting", "tex", "expected"),
    [
        (r"let a, t' ; define h(t) = t + t'", "h(a) = 0", "a + t' = 0"),
        (r"let a ; define h(t) = a t", "h(2) = 0", "a·2 = 0"),
        (r"points x ; define h(x, t) = t x", "h(x, 2) = 0", "2x = 0"),
        (r"points x ; define r^2 = \|x\|^2", "r = r^2", "r = r^2"),
        (r"let T > 0", r"2^{-T} \le 1", "unread"),
        (r"let T \in \mathbb{N}", r"2^{-T} \le 1", "2^{−T} ≤ 1 if T ≥ 0"),
        (r"let 0 < r < 1 ; let a_k", r"a_r \le 1", "unread"),
        (SGD + r"points g ; assume g = \nabla f_{i_0}(x_0)", r"\mathbb{E}[g] = g", "unread"),
        (SGD + r"let c_k ; assume c_k = f_{i_k}(x_k)", r"\mathbb{E}_k[c_k] = c_k", "unread"),
        (r"points x_k ; define x_{k+1} = 2 x_k ; assume \|x_k\| \le 1", r"\|x_{k+1}\| \le 1", "unread"),
    ],
)
def test_names_keep_their_declared_kind(setting, tex, expected):
    assert describe_display(tex, "", setting) == expected


def test_let_with_a_step_index_names_the_term_at_that_step():
    (claim,) = read_display("a_{k+1} = c", "let a_k\nlet c = a_k")
    assert claim.statement.claim.args[1].op == "named"
    assert not any(fact.op == "forall" for fact in claim.statement.setting.hypotheses)


@pytest.mark.parametrize(
    ("objective", "expected"),
    [
        (r"\nabla f(x_k)^T z", "−∇f(x_k) ∈ N_C(y_k)"),
        (r"\langle z - x_k, y \rangle", "−y ∈ N_C(y_k)"),
        (r"\langle x_k - z, y \rangle", "y_k ∈ argmin (z ↦ ⟨x_k − z, y⟩ + ι_C)"),
    ],
)
def test_argmin_declares_a_minimizer_at_every_step(objective, expected):
    extra = r"points x_k ; define y_k = \arg\min_{z \in C} " + objective
    assert describe_display("y_0 = x", SETS, extra) == f"y_0 = x if ∀k: {expected}"


def test_for_some_and_choose_reach_the_lemma_of_the_next_display_only():
    setting = "let 0 < \\gamma < 1\nfind least \\rho\nfor some C\nchoose \\gamma"
    first, second = read_text(format_setting(setting) + r"$$ \gamma \le C \rho $$ and $$ \gamma \le C $$").relations
    assert [[node.name for node in nodes] for nodes in (first.lemma.some, first.lemma.choose)] == [["C"], ["\\gamma"]]
    assert "never declared" in second.problem.message


def test_choose_without_find_is_unread():
    (error,) = read_display(r"\gamma \le 1", "let \\gamma > 0\nchoose \\gamma")
    assert "needs exactly one `find`" in str(error)


@pytest.mark.parametrize(
    ("tex", "fix"),
    [
        (r"\zeta \le \|x\|", r"let \zeta"),
        (r"\|\zeta\| \le 1", r"points \zeta"),
        (r"\|u_{k+1}\| \le c", "points u_k"),
        (r"\|\nabla h(x)\| \le 1", "h is differentiable"),
        (r"\Pi_D(x) = x", "D is a convex set"),
        (r"\|\nabla g(x)\| \le 1", "g is differentiable"),
        (r"z := 2x", "points z"),
    ],
)
def test_unread_relation_carries_the_statement_that_resolves_it(tex, fix):
    (error,) = read_display(tex, SETS)
    assert error.fix == fix
