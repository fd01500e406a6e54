import pytest

from proofcheck.printing import format_text
from tests.notes.reading import SCALARS, SGD, SMOOTH, format_relations, format_setting, read_claims, read_text

CHAIN = ["a ≤ b", "b = c + d"]


@pytest.mark.parametrize(
    "body",
    [
        r"\begin{align*} a &\le b \label{one} \\ &= c \notag \\ &\quad + d. \end{align*}",
        r"\begin{eqnarray} a &\le& b \nonumber \\[2mm] &=& c \\ && {} + d \end{eqnarray}",
        r"\begin{multline} a \le b \\ = c \\ + d \end{multline}",
        r"\begin{gather} a \le b \\ b = c + d \end{gather}",
        r"\begin{equation}\begin{split} a \le{}& b \\ ={}& c + \\ & + d \end{split}\end{equation}",
        r"\begin{alignat}{2} a &\le b &\quad& \text{by convexity} \\ &= c + d && \text{(as $a \le b$)} \end{alignat}",
        r"\begin{IEEEeqnarray}{rCl} \IEEEeqnarraymulticol{3}{l}{a} \\ &\le& b \IEEEnonumber \\ &=& c + d"
        r" \end{IEEEeqnarray}",
        r"\[ \begin{array}{rcll} a &\le& b & \mbox{(Young with } a = 1) \\ &=& c + d \end{array} \]",
        r"\begin{align} a &\le b \intertext{and since $c \le d$,} &= c + d \qedhere \end{align}",
        r"$$ a \stackrel{c \le d}{\le} \underbrace{b}_{\ge 0} \overset{(i)}{=} {\color{red} c + d} \tag{1} $$",
        r"\begin{align} a &\le b \uncover<2->{\\ &= c + d} \end{align}",
        r"$$ \boxed{a \le b = c + d} \qquad (2.1) $$",
        r"$$ \text{smoothness} \quad a \le b, \quad \text{and} \quad b = c + d $$",
        "$$ a \\le b $$\n$$ = c + d $$",
    ],
)
@pytest.mark.parametrize("suffix", [".md", ".tex"])
def test_chain_layouts(body, suffix):
    assert format_relations(read_text(f"% proofcheck: {SCALARS}\n{body}", suffix)) == CHAIN


@pytest.mark.parametrize(
    "body",
    [
        "```math\na \\le b = c + d\n```",
        "```{math}\n:label: one\na \\le b\n\nb = c + d\n```",
        "```{math}\n---\nlabel: one\n---\na \\le b = c + d\n```",
        "````{prf:proof}\n```{math}\na \\le b = c + d\n```\n````",
        "```{attention}\n$$ a \\le b = c + d $$\n```",
        "::: {#thm-one}\n$$\na \\le b = c + d\n$$ {#eq-one}\n:::",
        "> so $$\n> a \\le b\n> = c + d\n> $$",
        "- item$$a \\le b = c + d$$and so on",
        "\\\\[ a \\le b = c + d \\\\]",
        "\\begin{aligned} a &\\le b \\\\\\\\ &= c + d \\end{aligned}",
        "$a < b$ `$$a < c$$` <!-- $$a < d$$ -->\n```python\n$$b < c$$\n```\n$$ a \\le b = c + d $$ $$ a + b $$",
        "For $$a$$ and $$b$$,\n\n$$ a \\le b = c + d $$",
        "$$ a \\le b $$ and $$ b = c + d $$",
        "It costs $5 and $x$$y$ is more.\n\n$$ a \\le b $$\n\nand $6 gives $$ b = c + d $$",
    ],
)
def test_markdown_dialects(body):
    assert read_claims(body) == CHAIN


@pytest.mark.parametrize("stray", ["It costs $$ to run.", "$$ a < b\n\nThen", "$$"])
def test_unpaired_delimiter_is_reported_and_hides_no_display(stray):
    assert read_claims(stray + "\n\n$$ a \\le b $$\n\n$$ b = c + d $$") == [None, *CHAIN]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (r"a &\le b \\ -c &\le d", ["a ≤ b", "−c ≤ d"]),
        (r"a &\le b \\ &\quad - c \\ &= d", ["a ≤ b − c", "b − c = d"]),
        (r"a &\le \left( b \right. \\ &\left. - c \right) d", ["a ≤ (b − c)d"]),
        (r"a + \frac{b}{c} & d \le 1", ["a + (b/c)d ≤ 1"]),
        (r"a &\le b & c &\le d \\ &= 1", ["a ≤ b", "c ≤ d", "b = 1"]),
        (r"a &\le b & c &\le d \\ &= 1 & &= 2", [None] * 4),
        (r"a &\le b \\ &\quad - c \le d", [None, None]),
        (r"a &\le b \le \foo \le c \le d", ["a ≤ b", None, None, "c ≤ d"]),
        (r"&a \\ &\le b \\ &c + d \\ &\le 1", [None, None]),
        (r"&a \\ &\le b, \\ &c + d \\ &\le 1", ["a ≤ b", "c + d ≤ 1"]),
        (r"a &\le b \\ &(c + d) \\ &\le 1", ["a ≤ b(c + d)", "b(c + d) ≤ 1"]),
        (r"a &\le b, \\ &- c", [None]),
        (r"a &\le b \xrightarrow{k \to \infty} 0", ["a ≤ b"]),
        (r"a &\approx b \le c", [None, "b ≤ c"]),
        (r"a &\le b \quad \text{if not too large}", [None]),
        (r"a &\le b \quad \text{choosing } c = 1", [None]),
        (r"a &\le b \quad \text{(dropping some terms)}", ["a ≤ b"]),
        (r"a &\le b \text{ by convexity } + c", [None]),
        (r"a \le b \implies c \le d", [None, None]),
    ],
)
def test_row_continuation(rows, expected):
    assert read_claims(rf"\begin{{align}} {rows} \end{{align}}") == expected


def test_arrow_between_rows_starts_a_new_claim():
    body = r"\begin{align} f(x) &\le f(y) \\ \Rightarrow f(x) - f(y) &\le 0 \end{align}"
    assert read_claims(body, SMOOTH) == ["f(x) ≤ f(y)", "f(x) − f(y) ≤ 0"]


@pytest.mark.parametrize(
    ("beside", "condition"),
    [(r"\quad \text{for all } k \ge 1", "k ≥ 1"), (r", \qquad L \le 1", "L ≤ 1"), (r"\quad (k \geq 2)", "k ≥ 2")],
)
def test_side_condition_is_a_reported_hypothesis(beside, condition):
    (reading,) = read_text(format_setting(SMOOTH) + rf"$$ f(x_k) \le 1 {beside} $$").relations
    assert format_text(reading.lemma.statement.setting.hypotheses[-1]) == condition
    assert "hypothesis" in reading.remarks[0]


@pytest.mark.parametrize("beside", [r"\quad (L \le 1)", r"&& L \le 1"])
def test_side_reason_is_only_an_alternative_reading(beside):
    body = rf"\begin{{align}} f(x) &\le L {beside} \\ &\le 1 \end{{align}}"
    result = read_text(format_setting(SMOOTH) + body)
    assert format_relations(result) == ["f(x) ≤ L", "L ≤ 1"]
    ((_, other),) = result.relations[1].alternatives
    assert other.setting.hypotheses[:-1] == result.relations[1].lemma.statement.setting.hypotheses
    assert format_text(other.setting.hypotheses[-1]) == "L ≤ 1"


def test_display_with_leading_minus_and_a_sign_is_separate():
    assert read_claims("$$ a \\le b $$\n$$ -c \\le d $$\n$$ - a $$", SCALARS + "\nskip") == ["−c ≤ d − a"]


def test_relation_is_located_at_its_sign():
    result = read_text(format_setting(SCALARS) + "$$\na\n\\le b = c\n\\\\ + d\n\\ge 0\n$$")
    assert [(reading.location.line, reading.location.column) for reading in result.relations] == [
        (6, 1),
        (6, 7),
        (8, 1),
    ]
    assert len({reading.id for reading in result.relations}) == 3


@pytest.mark.parametrize(
    ("tex", "other"),
    [
        (r"\frac1K \sum_{k=1}^K f(x_k) - f(x_0) \le 1", "(1/K) Σ_{k=1}^K (f(x_k) − f(x_0)) ≤ 1"),
        (r"E f(x_{k+1}) \le f(x_k)", "E[f(x_{k+1})] ≤ E[f(x_k)]"),
        (r"E f(x_{k+1}) \le E f(x_k)", "E_k[f(x_{k+1})] ≤ E_k[f(x_k)]"),
    ],
)
def test_alternative_readings_of_sums_and_expectations(tex, other):
    (reading,) = read_text(format_setting(SGD) + f"$$ {tex} $$").relations
    assert [format_text(statement.claim) for _, statement in reading.alternatives] == [other]


@pytest.mark.parametrize(
    ("macros", "call"),
    [
        (r"\newcommand{\n}[1]{\left\| #1 \right\|}", r"\n{x - y}"),
        (r"\def\d{x - y} \global\long\def\n#1{\|#1\|}", r"\n\d"),
        (r"\newcommand\n[2][2]{\|#2\|_{#1}}", r"\n{x - y}"),
        (r"\def\n(#1,#2){\|#1 - #2\|}", r"\n(x,y)"),
        (r"\DeclarePairedDelimiter{\n}{\lVert}{\rVert}", r"\n[\big]{x - y}"),
        (r"\DeclarePairedDelimiter\n{\lVert}{\rVert} \let\old\n \def\n{\@ifstar{\old}{\old*}}", r"\n*{x - y}"),
        (r"\NewDocumentCommand{\n}{s m}{\IfBooleanTF{#1}{\|#2\|}{\left\|#2\right\|}}", r"\n*{x - y}"),
        (r"\usepackage{physics}", r"\norm{x - y}"),
        (r"\newcommand{\n}{0} \renewcommand{\n}{\|x - y\|} \providecommand{\n}{1}", r"\n"),
    ],
)
def test_macros(macros, call):
    assert format_relations(read_text(f"{macros}\n% proofcheck: points x, y\n\\[ {call} \\le 1 \\]", ".tex")) == [
        "‖x − y‖ ≤ 1"
    ]


def test_tex_that_is_not_typeset_is_skipped():
    body = r"""\def\be{\begin{equation}} \def\ee{\end{equation}}
        % proofcheck: let a, b
        % \[ a < 1 \]
        \iffalse \[ a < 2 \] \fi \begin{comment} \[ a < 3 \] \end{comment} \verb|\[ a < 4 \]|
        \be a \le b % < 5
        \ee
        \end{document} \[ a < 6 \]"""
    assert format_relations(read_text(body, ".tex")) == ["a ≤ b"]
