"""Words, conditions and quantifiers beside a claim."""

import pytest

from tests.notes.reading import describe_display, read_display

SETTING = "let L > 0\nlet \\gamma > 0\nf is L-smooth\npoints x, y, x_k"
TEX = {"#A": r"f(y) \le f(x)", "#B": r"f(x) \le 0", "#P": r"\gamma \le 1", "#Q": r"L \le 2"}
TEXT = {"#A": "f(y) ≤ f(x)", "#B": "f(x) ≤ 0", "#P": "γ ≤ 1", "#Q": "L ≤ 2"}


def expand(template, values):
    for placeholder, value in values.items():
        template = template.replace(placeholder, value)
    return template


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"#A \text{ if } #P \text{ and } #Q", "#A if #P; #Q"),
        (r"#A \quad \text{(for $#P$)}", "#A if #P"),
        (r"#A, \quad #P", "#A if #P"),
        (r"#A \text{ where } #B \text{ and } f(y) \le 1", "#A if #B; f(y) ≤ 1"),
        (r"\text{If } #P \text{ and } #Q, \text{ then } #A \text{ and } #B", "#A if #P; #Q | #B if #P; #Q"),
        (r"\text{For all } \gamma > 2, \quad #A \quad \text{and} \quad #B", "#A if γ > 2 | #B if γ > 2"),
        (r"#A \text{ for } #P, \quad #B \text{ for } #Q", "#A if #P | #B if #Q"),
        (r"#A \text{ for } #P; \quad #B", "#A if #P | #B"),
        (r"#P \implies #A", "#A if #P"),
        (r"#A \quad \forall x. \quad (22)", "#A"),
        (r"#A, \quad x \ne 0", "#A if ‖x‖² > 0"),
        (r"#A \\ \le 1 \text{ if } #P \\ \le 2 \text{ if } #Q", "#A | #B1 if #P | 1 ≤ 2 if #P; #Q"),
    ],
)
def test_condition_applies_to_its_own_claims(tex, expected):
    assert describe_display(expand(tex, TEX), SETTING) == expand(expected.replace("#B1", "f(x) ≤ 1"), TEXT)


@pytest.mark.parametrize(
    "separator", [r"\therefore", "∴", r"\quad \text{therefore} \quad", r"\text{, hence }", r"\text{ and }", r". \quad"]
)
def test_conclusion_is_a_claim_and_never_a_hypothesis(separator):
    assert describe_display(expand(f"#A {separator} #P", TEX), SETTING) == expand("#A | #P", TEXT)


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"#A \text{ for } #P, \text{ so } #B", "#A if #P | unread"),
        (r"#A \text{ if } #P, \text{ and } #B", "unread | unread"),
        (r"#A \text{ if } #P, \text{ and } #Q", "unread | unread"),
        (r"#A \text{ ergo } #P", "unread | unread"),
        (r"#A \implies #P", "unread | unread"),
        (r"#A \text{ if } \|x\| \le 1 \text{ for all } x", "unread"),
        (r"#A \text{ by convexity } \le 1", "#A | unread"),
    ],
)
def test_relation_with_unclear_role_is_unread(tex, expected):
    assert describe_display(expand(tex, TEX), SETTING) == expand(expected, TEXT)


RESTRICTIONS = [
    r"\quad \text{when $\gamma$ is small}",
    r"\quad \text{choosing } \gamma \in (0, 1/L]",
    r"\quad \text{w.p. } 1/2",
    r"\quad \text{in expectation}",
    r"\quad (\text{for small } \gamma)",
    r"\quad \text{at the optimum}",
    r"\quad \text{(k odd)}",
    r"\quad \text{as } k \to \infty",
    r"\tag{if $\gamma \le 1$}",
    r"\footnote{for small steps}",
]


@pytest.mark.parametrize("words", RESTRICTIONS)
def test_restricting_words_are_unread_or_quoted(words):
    tex = f"{TEX['#A']} {words}"
    assert describe_display(tex, SETTING) == "unread"
    (claim,) = read_display(tex, SETTING, is_inferred=True)
    assert claim.unparsed
    assert "<" not in "".join(claim.unparsed)


@pytest.mark.parametrize(
    "tex",
    [
        r"#A \text{ + noise}",
        r"#A \text{ is false}",
        r"\text{twice } #A",
        r"#A \text{ by convexity } + 1",
        r"#A \textbf{+ L}",
    ],
)
@pytest.mark.parametrize("is_inferred", [False, True])
def test_words_that_change_the_formula_are_unread(tex, is_inferred):
    assert describe_display(expand(tex, TEX), SETTING, is_inferred=is_inferred) == "unread"


@pytest.mark.parametrize(
    "tex",
    [
        r"#A \quad \text{by convexity of } f",
        r"#A \quad \text{Cauchy-Schwarz}",
        r"#A \qquad \text{(the usual trick)}",
        r"#A && \text{gradient step}",
        r"#A \quad L\text{-smooth}",
        r"#A \quad \text{a.s.}",
        r"#A \space \space \forall x, y",
        r"#A \text{ or, put differently:}",
        r"#A \quad \square",
        r"{\scriptsize \text{smoothness}} \;\; #A",
        r"[*a] \implies #A",
        r"\left( #A \right)",
    ],
)
def test_reason_or_label_leaves_the_claim_unchanged(tex):
    assert describe_display(expand(tex, TEX), SETTING) == TEXT["#A"]


@pytest.mark.parametrize(
    "tex", [r"#A \quad \text{since } #P", r"#A \tag{$#P$}", r"f(y) \overset{#P}{\le} f(x)", r"#A \quad \text{($#P$)}"]
)
def test_relation_in_a_reason_is_reported_and_offered_as_another_reading(tex):
    (claim,) = read_display(expand(tex, TEX), SETTING)
    assert describe_display(expand(tex, TEX), SETTING) == TEXT["#A"]
    assert r"\gamma\le 1" in claim.remarks[0]
    assert len(claim.alternatives) == 1


@pytest.mark.parametrize(
    ("extra", "quantifier", "is_read"),
    [
        (r"assume \gamma \le 1/L", r"\gamma > 0", False),
        (r"assume \gamma \le 1/L", r"\gamma \in (0, 1/L]", True),
        (r"assume \gamma \le 1/L", r"L > 0", True),
        (r"assume \gamma \le 2", r"\gamma \le 1", True),
        (r"assume \gamma \le 1", r"\gamma \le 2", False),
        ("", r"\gamma \in \mathbb{R}", False),
        (r"define \gamma = 1/L", r"\gamma", False),
        (r"define z = 2x", r"x, z \in \mathbb{R}^d", False),
        (r"assume \|x\| \le 1", "x", False),
        (r"C is a convex set ; assume x \in C", r"x \in \mathbb{R}^d", False),
        (r"C is a convex set ; assume x \in C", r"x \in C", True),
    ],
)
def test_quantifier_must_not_be_narrowed_by_the_setting(extra, quantifier, is_read):
    assert (describe_display(rf"{TEX['#A']} \quad \forall {quantifier}", SETTING, extra) != "unread") == is_read


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"#A \\ \implies #B \\ \iff f(y) \le 1", "#A | #B | f(y) ≤ 1"),
        (r"#A \\ [5] \implies &= 1", "#A | f(x) = 1"),
        (r"#A \\ {\scriptsize \text{nonexpansiveness}} &\le 1", "#A | f(x) ≤ 1"),
        (r"#A \\ {\small \text{three point}} &\le 1", "#A | f(x) ≤ 1"),
        (r"#A \\ \text{total regret} &\le 1 \\ &\le 2", "#A | unread | 1 ≤ 2"),
        (r"a_k \le 1 \\ \implies 2 a_k \le 2", "a_k ≤ 1 | 2a_k ≤ 2"),
        (r"#P \\ \implies #Q", "unread | unread"),
    ],
)
def test_row_openers(tex, expected):
    assert describe_display(expand(tex, TEX), SETTING, "let a_k") == expand(expected, TEXT)
