import pytest

from proofcheck.notes.scan.definitions import read_definition
from proofcheck.notes.scan.macro_folding import collect_macro_patterns, fold_macros
from proofcheck.notes.scan.macros import Macros


@pytest.mark.parametrize(
    ("definition", "tex", "expected"),
    [
        (r"{\m}[1]{\left\| #1 \right\|}", r"\lVert x - \lVert y \rVert z \rVert^2", r"\m{x - \m{y} z}^2"),
        (r"{\m}[1]{\|#1\|}", r"\left\lVert \frac{x}{2}\right\rVert^2 \le 1", r"\m{\frac{x}{2}}^2 \le 1"),
        (r"{\m}[2]{\langle #1, #2 \rangle}", r"\langle g(a, b), x \rangle", r"\m{g(a, b)}{x}"),
        (r"{\m}{L_{\max}}", r"2 L_{\max} x", r"2 \m x"),
        (r"{\m}{x^\star}", r"f(x^*)", r"f(\m)"),
        (r"{\m}{2}", r"2 x^2", r"2 x^2"),
        (r"{\m}[1]{#1^2}", r"x^2", r"x^2"),
    ],
)
def test_fold_macros(definition, tex, expected):
    macros = Macros()
    read_definition(macros, r"\newcommand", definition, 0, True)
    assert fold_macros(tex, collect_macro_patterns(r"\m", macros)) == expected
    assert fold_macros(tex, collect_macro_patterns(r"\other", macros)) == tex
