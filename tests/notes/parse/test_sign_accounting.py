"""Every relation sign in a display ends as a claim, as a reported condition or note, or as unread."""

import os
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from proofcheck.notes.scan.source import Unreadable
from proofcheck.printing import format_text
from tests.notes.reading import describe_display, read_display

SETTING = "let a, b\npoints x, x_k"
SIGNS = [r"\le", "=", ">", r"\geq", r"\lneq", r"\ne", r"\approx", r"\preceq", r"\not\le", r"\text{ = }", "≤"]
LEFT_SIDES = ["a", "a + b", r"\|x\|", "k", r"\|x_k\|", ""]
WRAPPERS = [
    *["#"] * 6,
    "(#)",
    r"\left[ # \right]",
    r"\{ # \}",
    r"\boxed{#}",
    r"\text{$#$}",
    r"\text{(as $#$)}",
    r"(\text{since } #)",
    r"(\text{if } #)",
    r"\tag{$#$}",
    r"\underbrace{b}_{#}",
    r"\overset{#}{\implies}",
    r"\frac{#}{2}",
    r"\begin{pmatrix} # \end{pmatrix}",
]
SEPARATORS = r"""
    , ; . : \\ \\& && \quad ,\quad \implies \iff \forall \therefore \\\dots\\ \text{~if~} \text{~and~} ,\text{~and~}
    \text{~so~} \text{~then~} \text{~since~} \text{~where~} \text{~for~all~} \text{~choosing~}
    \text{~ergo~} \\\text{for~}
"""
RELATIONS = st.tuples(
    st.sampled_from([separator.replace("~", " ") for separator in SEPARATORS.split()]),
    st.sampled_from(WRAPPERS),
    st.sampled_from(LEFT_SIDES),
    st.sampled_from(SIGNS),
)


@settings(
    max_examples=int(os.environ.get("EXAMPLES", 300)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(RELATIONS, min_size=1, max_size=4), st.booleans(), st.booleans())
def test_no_relation_sign_is_lost(relations, has_leading_separator, is_inferred):
    """Each relation has its own number as its right side, which must show in a claim or in a remark."""
    parts = [
        f"{separator if index or has_leading_separator else ''} {wrapper.replace('#', f'{left} {sign} {701 + index}')}"
        for index, (separator, wrapper, left, sign) in enumerate(relations)
    ]
    results = read_display(" ".join(parts), SETTING, is_inferred)
    claims = [result for result in results if not isinstance(result, Unreadable)]
    if claims and len(claims) == len(results):
        report = " ".join(" ".join([format_text(claim.statement.claim), *claim.remarks]) for claim in claims)
        assert set(re.findall(r"70\d", report)) == {str(701 + index) for index in range(len(relations))}
    assert results


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"a \ne b", "unread"),
        (r"a \not\le b", "unread"),
        (r"a ≲ b", "unread"),
        (r"a \leqs b", "unread"),
        (r"a \overset{d}{=} b", "unread"),
        (r"a \to 0", "unread"),
        (r"\mathbb{P}(a \le b)", "unread"),
        (r"a \le 1 \approx b \le 2", "a ≤ 1 | unread | b ≤ 2"),
        (r"a \le b \to 0", "a ≤ b"),
        (r"a \lneq b", "a < b"),
        (r"a \text{ = } b \textbf{ <= } 1", "a = b | b ≤ 1"),
        (r"a \displaystyle_{\le}^{(1)} b", "a ≤ b"),
        (r"a \mkern-1.5mu \mathop{\le}^{\text{Young}} \mkern 3mu plus 1mu b", "a ≤ b"),
        (r"a \buildrel (i) \over \le b", "a ≤ b"),
        (r"a \le \text{2} b \text{ - 1}", "a ≤ 2b − 1"),
        (r"\sum_{k=0}^K \|x_k\|", ""),
        (r"f: \mathbb{R}^d \to \mathbb{R}", ""),
    ],
)
def test_sign_spellings(tex, expected):
    assert describe_display(tex, SETTING) == expected
