"""Where a hypothesis holds."""

import pytest

from tests.notes.infer.inferring import CLAIM, DESCENT, STEP_CLAIM, has_statements, mentions, read_claims, read_last

THEOREM_FORMS = {
    "environment": (".tex", r"\begin{lemma}\label{a} @1 \end{lemma} \begin{proof} @2 \end{proof}"),
    "declared": (".tex", r"\newtheorem{res}{Main Theorem} \begin{res}[Name] @1 \end{res} \begin{proof} @2 \end{proof}"),
    "macro": (".tex", r"\newcommand{\bl}{\begin{lemma}} \bl @1 \end{lemma} \begin{proof} @2 \end{proof}"),
    "bold tex": (".tex", "\\noindent\\textbf{Lemma 3.} @1\n\n{\\bf Proof.} @2 \\qed"),
    "beamer": (".tex", r"\begin{frame}{A} \begin{block}{Theorem} @1 \end{block} \end{frame} "
                       r"\begin{frame}{Proof} @2 \qed \end{frame}"),
    "bold": (".md", "**Theorem 2 (descent).** @1\n\n*Proof.* @2 ∎"),
    "plain": (".md", "Lemma 1. @1\n\nProof: @2 $\\blacksquare$"),
    "quote": (".md", "> **Proposition.** @1\n\n**Proof.** @2 □"),
    "heading": (".md", "### Theorem 1\n\n@1\n\n#### Proof\n\n@2\n\n### Discussion"),
    "myst": (".md", "````{prf:theorem} Name\n:label: a\n@1\n````\n\n````{prf:proof}\n@2\n````"),
    "admonition": (".md", "```{admonition} Theorem: name\n@1\n```\n\n```{admonition} Proof\n@2\n```"),
    "quarto": (".qmd", "::: {#thm-a}\n## Name\n@1\n:::\n\n::: {.proof}\n@2\n:::"),
}  # fmt: skip


@pytest.mark.parametrize("form", THEOREM_FORMS)
def test_theorem_hypothesis_holds_in_its_proof_and_nowhere_else(form):
    suffix, template = THEOREM_FORMS[form]
    theorem = template.replace("@1", f"Let $f$ be convex. Then {CLAIM}").replace("@2", f"We have {CLAIM}")
    statement, proof, after = read_claims(f"Throughout, $f$ is $L$-smooth.\n\n{theorem}\n\nAlso {CLAIM}", suffix)
    assert has_statements(statement, "f is convex", "f is L-smooth")
    assert has_statements(proof, "f is convex", "f is L-smooth")
    assert proof.theorem == statement.theorem
    assert not mentions(after, "convex")


@pytest.mark.parametrize(
    "proof",
    [
        r"\begin{proof}[Proof of Theorem~\ref{main}] @ \end{proof}",
        r"\subsection{Proof of \Cref{main}} @",
        r"\newcommand{\thmref}[1]{Theorem~\ref{#1}} \begin{proof}[Proof of \thmref{main}] @ \end{proof}",
        r"\Main* \begin{proof} @ \end{proof}",
    ],
)
def test_proof_in_another_file_gets_its_theorem(proof):
    body = r"""\begin{restatable}{theorem}{Main}\label{main} Let $f$ be convex. Then all is well. \end{restatable}
\begin{lemma} Let $f$ be $L$-smooth. Then all is well. \end{lemma}
\appendix \section{Proofs} \input{appendix}"""
    reading = read_last(body, ".tex", appendix_tex=proof.replace("@", f"We have {CLAIM}"))
    assert has_statements(reading, "f is convex")
    assert not mentions(reading, "smooth")
    assert reading.location.file.endswith("appendix.tex")
    assert [one.line for one in reading.hypotheses if one.statement == "f is convex"] == [1]


def test_proof_after_an_intervening_lemma_gets_the_open_theorem():
    body = rf"""\begin{{theorem}} Let $f$ be convex. Then all is well. \end{{theorem}}
\begin{{lemma}} Let $f$ be $L$-smooth. Then all is well. \end{{lemma}} \begin{{proof}} We have {CLAIM} \end{{proof}}
\begin{{proof}} We have {CLAIM} \end{{proof}}"""
    lemma, theorem = read_claims(body, ".tex")
    assert (mentions(lemma, "convex"), mentions(lemma, "smooth")) == (False, True)
    assert (mentions(theorem, "convex"), mentions(theorem, "smooth")) == (True, False)


ASSUMPTIONS = r"""\begin{assumption}\label{one} $f$ is $L$-smooth. \end{assumption}
\begin{assumption}\label{two} $f$ is $G$-Lipschitz. \end{assumption}
\begin{assumption}\label{three} $f$ is convex. \end{assumption}
\begin{lemma} Under Assumptions \ref{one}, \ref{two} and \ref{three}, all is well. \end{lemma}"""


@pytest.mark.parametrize(
    ("citation", "expected"),
    [
        (r"Under Assumption~\ref{one},", (True, False, False)),
        (r"Let \cref{one,three} hold. Then", (True, False, True)),
        (r"Under Assumptions \ref{one}--\ref{three},", (True, True, True)),
        (r"Suppose that Assumptions 1 and 2 hold. Then", (True, True, False)),
        (r"Under Assumptions 2--3,", (False, True, True)),
        (r"Under the above assumptions,", (True, True, True)),
    ],
)
def test_assumption_holds_where_it_is_cited(citation, expected):
    reading = read_last(rf"{ASSUMPTIONS} \begin{{lemma}} {citation} {CLAIM} \end{{lemma}}", ".tex")
    assert tuple(mentions(reading, word) for word in ("smooth", "Lipschitz", "convex")) == expected
    assert not reading.doubts


def test_labelled_item_of_an_assumption_is_cited_alone():
    body = rf"""\begin{{assumption}} \begin{{enumerate}} \item \label{{one}} $f$ is $L$-smooth.
\item \label{{two}} $f$ is convex. \end{{enumerate}} \end{{assumption}}
\begin{{lemma}} Under \ref{{one}}, {CLAIM} \end{{lemma}}"""
    reading = read_last(body, ".tex")
    assert (mentions(reading, "smooth"), mentions(reading, "convex")) == (True, False)


def test_uncited_assumption_ends_with_its_section():
    body = (
        rf"\section{{A}} \begin{{assumption}} $f$ is convex. \end{{assumption}} Then {CLAIM} \section{{B}} Also {CLAIM}"
    )
    inside, outside = read_claims(body, ".tex")
    assert (mentions(inside, "convex"), mentions(outside, "convex")) == (True, False)


def test_theorem_takes_over_the_assumptions_of_another():
    body = rf"""\begin{{theorem}}\label{{a}} Let $f$ be convex. Then all is well. \end{{theorem}}
\begin{{theorem}} Under the assumptions of Theorem~\ref{{a}}, {CLAIM} \end{{theorem}}"""
    assert has_statements(read_last(body, ".tex"), "f is convex")


def test_cited_equation_becomes_a_hypothesis():
    body = rf"""A common requirement reads
\begin{{equation}}\label{{lip}} \|\nabla f(x) - \nabla f(y)\| \le L \|x - y\|. \end{{equation}}
\begin{{lemma}} Suppose that \eqref{{lip}} holds. Then {CLAIM} \end{{lemma}}"""
    assert has_statements(read_last(body, ".tex"), "f is L-smooth")


def test_method_is_selected_by_name_or_reference():
    body = rf"""Let $f$ be convex, and let $C$ be a convex set.
\begin{{algorithm}} \caption{{Gradient descent}} \State $x_{{k+1}} \gets x_k - \gamma \nabla f(x_k)$ \end{{algorithm}}
\begin{{algorithm}} \caption{{Projected gradient descent}} \label{{pgd}}
\State $x_{{k+1}} \gets \Pi_C(x_k - \gamma \nabla f(x_k))$ \end{{algorithm}}
\begin{{lemma}} Gradient descent satisfies {STEP_CLAIM} \end{{lemma}}
\begin{{lemma}} Algorithm~\ref{{pgd}} satisfies {STEP_CLAIM} \end{{lemma}}"""
    plain, projected = read_claims(body, ".tex")
    assert has_statements(plain, r"define x_{k+1} = x_k - \gamma \nabla f(x_k)")
    assert mentions(projected, r"\Pi_C")


def test_step_size_narrows_and_is_released():
    body = rf"""# Constant steps
Let $f$ be $L$-smooth. {DESCENT} For $\gamma \le 2/L$ we get {STEP_CLAIM}
Choosing $\gamma = 1/L$ gives {STEP_CLAIM}

**Lemma.** Let $\gamma > 0$. Then {STEP_CLAIM}"""
    bounded, chosen, lemma = read_claims(body)
    assert (mentions(bounded, "2/L"), mentions(bounded, "1/L")) == (True, False)
    assert has_statements(chosen, r"define \gamma = 1/L")
    assert not mentions(lemma, "/L")


def test_prose_holds_until_the_document_says_otherwise():
    body = f"""# Setting
Let $f$ be convex and $L$-smooth.
# Consequences
We have {CLAIM}
# Without convexity
From now on $f$ is not necessarily convex. We have {CLAIM}"""
    before, after = read_claims(body)
    assert has_statements(before, "f is convex", "f is L-smooth")
    assert (mentions(after, "convex"), mentions(after, "smooth")) == (False, True)


def test_case_of_a_proof_ends_at_the_next():
    body = rf"""{DESCENT} \begin{{lemma}} Let $f$ be $L$-smooth. Then all is well. \end{{lemma}} \begin{{proof}}
If $\gamma \le 1/L$, then {STEP_CLAIM} Otherwise, {STEP_CLAIM} \end{{proof}}"""
    first, second = read_claims(body, ".tex")
    assert (mentions(first, "1/L"), mentions(second, r"\le 1/L")) == (True, False)


def test_intertext_narrows_only_the_rows_after_it():
    body = rf"""Let $f$ be $L$-smooth. {DESCENT} \begin{{align}} f(x_{{k+1}}) &\le f(x_k) + 1 \\
\intertext{{If $\gamma \le 1/L$, then}} f(x_{{k+1}}) &\le f(x_k) \end{{align}}"""
    first, second = read_claims(body, ".tex")
    assert (mentions(first, "1/L"), mentions(second, "1/L")) == (False, True)


def test_induction_hypothesis_holds_at_one_step():
    body = rf"""{DESCENT} **Lemma.** Let $f$ be $L$-smooth. Then all is well.

*Proof.* Suppose that $f(x_k) \le f(x_0)$. Then $$ f(x_{{k+1}}) \le f(x_0). $$"""
    assert has_statements(read_last(body), r"assume at this step f(x_k) \le f(x_0)")


@pytest.mark.parametrize(("start", "origin"), [("x_0", 0), ("x_1", 1)])
def test_sequence_starts_where_the_document_starts_it(start, origin):
    reading = read_last(f"Let $f$ be convex. We start from ${start}$. {DESCENT} Then {STEP_CLAIM}")
    assert reading.lemma.statement.setting.origin == origin


def test_formula_of_an_example_does_not_define_the_function():
    body = rf"""Let $f(x) = \frac{{1}}{{2}} \|x\|^2$ for a start.

**Lemma.** Let $f$ be convex. Then {CLAIM}"""
    assert not mentions(read_last(body), "define")
