"""Which words of a sentence become hypotheses."""

import pytest

from tests.notes.infer.inferring import (
    CLAIM,
    DESCENT,
    STEP_CLAIM,
    has_statements,
    list_statements,
    mentions,
    normalize,
    read_claims,
    read_last,
)
from tests.notes.reading import read_text

SMOOTH, CONVEX, STRONG = "f is L-smooth", "f is convex", r"f is \mu-strongly convex"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (r"Let $f$ be convex and $L$-smooth.", [CONVEX, SMOOTH]),
        (r"Let f be a convex, L-smooth function.", [CONVEX, SMOOTH]),
        (r"Consider an $L$-smooth convex function $f \colon \mathbb{R}^d \to \mathbb{R}$.", [CONVEX, SMOOTH]),
        (r"Suppose $f$ has an $L$-Lipschitz continuous gradient.", [SMOOTH]),
        (r"Suppose $f$ is convex and its gradient is Lipschitz with constant $L > 0$.", [CONVEX, SMOOTH]),
        (r"Assume that the gradient of $f$ is $L$-Lipschitz.", [SMOOTH]),
        (r"Assume that $\nabla f$ is $L$-Lipschitz continuous.", [SMOOTH]),
        (r"Let $f$ be $L$-gradient Lipschitz.", [SMOOTH]),
        (r"Let $f$ be strongly smooth with constant $L$.", [SMOOTH]),
        (r"Let $f$ be $L-$smooth.", [SMOOTH]),
        (r"Let $L$ be the Lipschitz constant of $\nabla f$.", [SMOOTH]),
        (r"Let $f$ be smooth and strongly convex with parameters $L$ and $\mu$, respectively.", [SMOOTH, STRONG]),
        (r"Let $f$ be a strongly convex function with modulus $\mu$ and $L$-Lipschitz gradient.", [SMOOTH, STRONG]),
        (r"Let $f \in \mathcal{F}_{\mu, L}$.", [CONVEX, SMOOTH, STRONG]),
        (r"Let $f \in C_L^{1,1}(\mathbb{R}^n)$.", [SMOOTH]),
        (r"Suppose that $\|\nabla f(x) - \nabla f(y)\| \le L \|x - y\|$ for all $x, y$.", [SMOOTH]),
        (r"Suppose that $\mu I \preceq \nabla^2 f(x) \preceq L I$ for all $x$.", [SMOOTH, STRONG]),
        (
            r"Let $f$ be $L$-smooth and satisfy the Polyak–Łojasiewicz inequality with constant $\mu$.",
            [SMOOTH, r"f is \mu-PL"],
        ),
        (r"Let $f$ be $L$-smooth, but not necessarily convex.", [SMOOTH]),
        (r"Let $f$ be an $L$-smooth, possibly non-convex function.", [SMOOTH]),
        (r"Let $g$ be convex, and let $f$ be $L$-smooth.", [SMOOTH]),
        (r"Let $f$ be $L$-smooth on a closed convex set.", [SMOOTH]),
        (r"Let $f$ be $L$-smooth, and suppose that its sublevel sets are convex.", [SMOOTH]),
        (r"Let $f$ be $L$-smooth and quasi-convex.", [SMOOTH]),
        (r"Let $f$ be $L$-smooth. It is open whether $f$ is convex.", [SMOOTH]),
        (r"Let $f$ be $L$-smooth. A convex function has no spurious minima.", [SMOOTH]),
        (r"Let $f$ be $L$-smooth. If $f$ is convex, more can be said, as we see later.", [SMOOTH]),
        (r"Let $f$ be $L$-smooth. We do not assume that $f$ is convex.", [SMOOTH]),
        (r"Let $f$ be $L$-smooth. Convex optimization is the topic of the next lecture.", [SMOOTH]),
        (r"Let $f$ be $L$-smooth, so that $\frac{L}{2} \|x\|^2 - f(x)$ is convex.", [SMOOTH]),
        ("We assume:\n\n- $f$ convex\n- $f$ has $L$-Lipschitz gradient\n", [CONVEX, SMOOTH]),
    ],
)
def test_class_phrase_gives_exactly_the_stated_classes(words, expected):
    statements = list_statements(read_last(f"{words}\n\nThen\n{CLAIM}"))
    assert statements - {"fisdifferentiable", "assumeL>0"} == set(map(normalize, expected))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (r"Let $0 < \gamma \le 1/L$.", r"assume \gamma \le 1/L"),
        (r"Suppose the step size satisfies $\gamma \le \frac{1}{L}$.", r"assume \gamma \le \frac{1}{L}"),
        (r"We use a constant step size $\gamma = 1/L$.", r"define \gamma = 1/L"),
        (r"Choose $\gamma \in (0, 2/L)$.", r"assume \gamma \in (0, 2/L)"),
        (r"Assume $\gamma L \le 1$.", r"assume \gamma L \le 1"),
        (r"We run the method with step size $1/L$.", r"define \gamma = 1/L"),
        (r"The step size is at most $1/L$.", r"assume \gamma \le 1/L"),
    ],
)
def test_step_size_phrase(words, expected):
    assert has_statements(read_last(f"Let $f$ be $L$-smooth. {DESCENT} {words} Then {STEP_CLAIM}"), expected)


@pytest.mark.parametrize(
    "words",
    [
        r"If $\gamma \le 1/L$, the analysis is simple.",
        r"For example, $\gamma \le 1/L$ is popular.",
        r"One might try $\gamma = 1/L$.",
        r"We will later see what happens when $\gamma = 1/L$.",
    ],
)
def test_mentioned_step_size_is_no_hypothesis(words):
    assert not mentions(read_last(f"Let $f$ be $L$-smooth. {DESCENT} {words} In general, {STEP_CLAIM}"), "1/L")


@pytest.mark.parametrize(
    "words",
    [
        r"Let $z$ be a minimizer of $f$.",
        r"Let $z \in \arg\min_x f(x)$.",
        r"Suppose that $f$ attains its minimum at a point $z$.",
        r"Denote the minimizer by $z$.",
        r"Suppose $z$ minimizes $f$.",
    ],
)
def test_minimizer_phrase(words):
    assert has_statements(read_last(rf"Let $f$ be convex. {words} Then $$ f(z) \le f(x) $$"), "z minimizes f")


def test_conventions_have_no_line():
    reading = read_last(rf"We minimize an $L$-smooth function $f$. {DESCENT} Then $$ f(x^*) \le f(x_k) $$")
    conventions = {one.statement for one in reading.hypotheses if one.line is None}
    assert conventions >= {"x^* minimizes f", "assume L > 0", r"assume \gamma > 0"}


def test_starred_point_is_no_minimizer_without_a_problem():
    reading = read_last(r"Let $f$ be convex. Then $$ f(x^*) \le f(x) $$")
    assert not any("minimizes" in one.statement for one in reading.hypotheses)


@pytest.mark.parametrize(
    ("words", "is_assumed"),
    [
        (r"Suppose that @ Then nothing else is needed.", True),
        (r"Assume there is a constant $G$ such that, for all $x$, @", True),
        (r"If @ then the method is stable.", True),
        (r"Let $f$ be convex. Then @", False),
        (r"If $f$ is convex, @", False),
        (r"Suppose that $f$ is convex, so that @", False),
        (r"Assuming that $f$ is convex, we have @", False),
        (r"Let $f$ be convex; we claim that @", False),
        (r"Let us show that @", False),
        (r"Under this assumption, the function satisfies @", False),
    ],
)
def test_display_is_assumed_only_as_part_of_a_hypothesis(words, is_assumed):
    (reading,) = read_text(words.replace("@", r"$$ f(x) - f(y) \le G \|x - y\|^2 $$")).relations
    assert reading.is_assumed is is_assumed


def test_claim_is_never_its_own_hypothesis():
    body = r"""Let $f$ be convex. **Proof.** Define
    $$ \delta = f(x) - f(y) \le 0. $$"""
    definition, claim = read_text(body).relations
    assert definition.is_assumed
    assert not mentions(claim, r"\le 0")


def test_update_that_a_proof_derives_is_a_claim():
    body = rf"""Let $f$ be $L$-smooth. {DESCENT}

**Lemma 1.** The iterates are bounded.

*Proof.* Applying the update twice,
$$ x_{{k+2}} = x_k - 2 \gamma \nabla f(x_k). $$"""
    assert has_statements(read_last(body), r"define x_{k+1} = x_k - \gamma \nabla f(x_k)")


def test_term_means_what_the_document_defines():
    body = r"""**Definition.** A function $g$ is $c$-flat if, for all $x$,
$$ \|\nabla g(x)\|^2 \le c \, g(x). $$

**Lemma.** Let $f$ be $a$-flat. Then
$$ \|\nabla f(y)\|^2 \le 2 a f(y). $$"""
    reading = read_last(body)
    assert has_statements(reading, r"assume for all x: \|\nabla f(x)\|^2 \le a f(x)")
    assert not reading.doubts


def test_strong_convexity_without_the_half_doubles_the_constant():
    body = rf"""We say that $f$ is $\mu$-strongly convex if
$$ f(y) \ge f(x) + \langle \nabla f(x), y - x \rangle + \mu \|y - x\|^2. $$

**Lemma.** Let $f$ be $\mu$-strongly convex. Then {CLAIM}"""
    assert has_statements(read_last(body), r"f is (2 \mu)-strongly convex")


@pytest.mark.parametrize(
    ("words", "quoted"),
    [
        (r"Let $f$ be $L$-smooth and coercive.", "coercive"),
        (r"Let $f$ be $L$-smooth, and suppose that interpolation holds.", "interpolation"),
        (r"Let $f$ be $L$-smooth, and let $\gamma$ be sufficiently small.", "sufficiently small"),
        (r"Let $f$ be $L$-smooth. The step size comes from a backtracking line search.", "backtracking"),
        (r"Let $f$ be $L$-smooth, and suppose that \eqref{missing} holds.", "missing"),
    ],
)
def test_unknown_words_are_quoted(words, quoted):
    reading = read_last(rf"{DESCENT} \begin{{lemma}} {words} Then {STEP_CLAIM} \end{{lemma}}", ".tex")
    assert any(quoted in doubt.message for doubt in reading.doubts)


def test_unknown_words_about_other_names_raise_no_doubt():
    reading = read_last(rf"**Lemma.** Let $f$ be $L$-smooth. Suppose that $h(z)$ is coercive. Then {CLAIM}")
    assert not reading.doubts
    assert reading.undescribed is None


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (f"We have {CLAIM}", "'f'"),
        (f"Let $f$ be convex. Then {STEP_CLAIM}", "'x_{k+1}'"),
        (r"Let $f$ be convex. Then $$ f(x^+) \le f(x) $$", "'x^+'"),
        (r"Let $f$ be convex. Then, for some $x$, $$ f(x) \le f(y) $$", "for some constant"),
        ("Sei $f$ eine konvexe Funktion auf dem ganzen Raum, und sei alles wie zuvor. " * 6 + CLAIM, "English"),
    ],
)
def test_undescribed_name_withholds_a_refutation(body, name):
    assert name in read_last(body).undescribed.message


def test_expectation_without_randomness_is_unread():
    (reading,) = read_claims(rf"Let $f$ be convex. {DESCENT} Then $$ \mathbb{{E}}[f(x_{{k+1}})] \le f(x_0) $$")
    assert "random" in reading.problem.message


def test_sampled_gradient():
    body = r"""We minimize $F(w) = \mathbb{E}_\xi[f(w, \xi)]$, where each $f(\cdot, \xi)$ is $L$-smooth.
At step $t$ we draw a sample $\xi_t$ and set $w_{t+1} = w_t - \eta \nabla f(w_t, \xi_t)$. Then
$$ \mathbb{E}_t[w_{t+1}] = w_t - \eta \nabla F(w_t). $$"""
    assert has_statements(read_last(body), "F is the mean of f_i", "f_i is L-smooth", r"\xi_t is a random index")


def test_kind_of_a_name_follows_its_use():
    scalars, vectors = read_claims(r"$$ 2 u v \le u^2 + v^2 $$ and $$ 2 \langle a, b \rangle \le \|a\|^2 + \|b\|^2 $$")
    assert {one.statement for one in scalars.hypotheses} == {"let u", "let v"}
    assert {one.statement for one in vectors.hypotheses} == {"points a", "points b"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            r"Let $T$ be nonexpansive with a fixed point $p$. We iterate $$ x_{k+1} = x_k + a (T(x_k) - x_k), "
            r"\quad a \in (0, 1). $$ Then $$ \|x_{k+1} - p\| \le \|x_k - p\|. $$",
            ["T is nonexpansive", "assume T(p) = p", r"assume a \in (0, 1)"],
        ),
        (
            r"The operator $F$ is monotone, and $z^*$ satisfies $F(z^*) = 0$. Let $z_{k+1/2} = z_k - a F(z_k)$ and "
            r"$z_{k+1} = z_k - a F(z_{k+1/2})$. Then $$ \|z_{k+1} - z^*\| \le \|z_k - z^*\|. $$",
            ["assume F(z^*) = 0", "define z_{k+1/2} = z_k - a F(z_k)", "define z_{k+1} = z_k - a F(z_{k+1/2})"],
        ),
        (
            r"Let $f$ be convex and $x_{k+1} = x_k - g_k$, where $g_k$ is an unbiased estimate of $\nabla f(x_k)$ with "
            r"variance at most $\sigma^2$. Then $$ \mathbb{E}_k f(x_{k+1}) \le f(x_k) + \sigma^2. $$",
            [r"assume \mathbb{E}_{k}[\|g_k - \nabla f(x_k)\|^2] \le \sigma^2"],
        ),
        (
            r"Let $f_1, \dots, f_n$ be $L$-smooth and $F = \frac1n \sum_{i=1}^n f_i$. Then "
            r"$$ \|\nabla F(x)\|^2 \le \frac1n \sum_{i=1}^n \|\nabla f_i(x)\|^2 + F(x). $$",
            ["F is the mean of f_i", "f_i is L-smooth"],
        ),
        (
            r"Let $J$ be $L$-smooth. We iterate $u_{k+1} = (I - a J')(u_k)$. Then $$ J(u_{k+1}) \le \|J'(u_k)\|. $$",
            ["define u_{k+1} = (I - a J')(u_k)"],
        ),
    ],
)
def test_setting_is_complete(body, expected):
    reading = read_last(body)
    assert has_statements(reading, *expected)
    assert reading.undescribed is None
    assert not any("minimizes" in one.statement or one.statement == "let J'" for one in reading.hypotheses)


def test_index_is_an_integer_in_a_claim_with_no_sequence():
    reading = read_last(rf"{DESCENT} Then $$ \frac{{k+1}}{{k+2}} \le \frac{{k+2}}{{k+3}} $$")
    assert [variable.name for variable in reading.lemma.statement.domain.variables] == ["k"]


def test_named_condition_takes_its_constant():
    body = r"""\begin{definition} A pair $(f, O)$ satisfies mild growth with parameter $c$ if, for all $x$,
$$ \|\nabla f(x)\|^2 \le c f(x). $$ \end{definition}
\begin{lemma} Let $f$ be convex, and suppose that $(f, O)$ satisfies the mild growth condition with parameter $a$.
Then $$ \|\nabla f(y)\|^2 \le 2 a f(y). $$ \end{lemma}"""
    assert has_statements(read_last(body, ".tex"), r"assume for all x: \|\nabla f(x)\|^2 \le a f(x)")
