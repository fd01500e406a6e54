"""Whatever the text, the reader answers with claims or with problems. EXAMPLES=20000 makes this a campaign."""

import os
from contextlib import suppress

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from proofcheck.errors import InputError
from proofcheck.notes import draft_setting
from tests.notes.reading import SGD, SMOOTH, format_setting, read_text

FUZZ = settings(
    max_examples=int(os.environ.get("EXAMPLES", 150)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
SETTING = SMOOTH + SGD + "T is monotone\nC is a convex set\ndefine G(x) = x - y\n"
MATH = r"""
    x y x_k x_{k+1} x_* f f(x) f_i f_{i_k} T C G L \mu k K N i 0 1 2 0.5 + - / \cdot = \le < > \in , . ; : ' * ( ) [ ]
    { } \{ \} | \| \langle \rangle _ ^ ^2 ^T & \\ \quad \nabla \partial \frac \sqrt \sum \sum_{k=0}^K \sum_{i=1}^N
    \min \inf \exp \mathbb{E} E_k \mid \mathcal{F}_k \mathrm{prox} \Pi J I \bar \mathbf \bf \text \text{for} \text{and}
    \left \right \overset \underbrace \tag \over \dots \forall \implies \sim \begin{aligned} \end{aligned}
    \begin{cases} \kern \mathbb{R} \mathbb{N} \ne := ² ₀ ½ # % $ () {} (x) (I-T) [x] _{} _C \|x\|
"""
WORDS = r"""
    let points define assume here find~least is minimizes over and convex L-smooth monotone a set Bernoulli(L) reset
    skip macros z z_k z_0 z_{k+1} h(z) for~all the~mean~of a~random~index
"""
MARKUP = r"""
    $ $$ \[ \] <!-- --> ``` ```math > \def \newcommand \let \n #1 [1] \begin{align} \end{align} \iffalse \input
    \NewDocumentCommand \DeclarePairedDelimiter ¶ ¶¶ <!--~proofcheck %~proofcheck:
"""


def draw_fragments(pieces, most):
    """Up to `most` of these pieces in a row. In a piece, ~ is a space and ¶ a line break."""
    plain = [piece.replace("~", " ").replace("¶", "\n") for piece in pieces.split()]
    return st.lists(st.sampled_from(plain), max_size=most).map(" ".join)


def check_readings(body, suffix=".md"):
    with suppress(InputError):
        for reading in read_text(body, suffix).relations:
            assert (reading.lemma is None) != (reading.problem is None)
            line = body.split("\n")[reading.location.line - 1]
            assert all(shown in (" ", written) for shown, written in zip(reading.location.text, line, strict=False))


@FUZZ
@given(draw_fragments(MATH, 7), draw_fragments(MATH, 7))
def test_any_formula(left, right):
    check_readings(format_setting(SETTING) + f"$$ {left} \\le {right} $$ and $$ {right} = 1 $$ and $$ 1 = 1, {left} $$")


@FUZZ
@given(st.lists(st.tuples(draw_fragments(WORDS, 1), draw_fragments(MATH + WORDS * 2, 6)).map(" ".join), max_size=6))
def test_any_statements(statements):
    check_readings(format_setting(SETTING + "\n".join(statements)) + r"$$ f(x) \le 1 $$")


@FUZZ
@given(draw_fragments(MATH + MARKUP * 4, 30), st.sampled_from([".md", ".tex"]))
def test_any_markup(body, suffix):
    check_readings(body, suffix)


@FUZZ
@given(draw_fragments(MATH, 8), draw_fragments(MATH, 8))
def test_any_draft_can_be_read(tmp_path, left, right):
    (path := tmp_path / "notes.md").write_text(f"$ {right} $ $$ {left} = {right} $$", encoding="utf-8")
    try:
        setting = draft_setting(path)
    except InputError:
        return
    assert not read_text(setting).problems
