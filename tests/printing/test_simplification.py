import pytest

from proofcheck import Points, Sum, indices, norm2, parameters, points
from proofcheck.printing import format_text
from proofcheck.printing.simplification import simplify_expression

(L,), (n, j), (u, v), x = parameters("L"), indices("n j"), points("u v"), Points("x")


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (2 * (1 / L) * ((n - 1 - 1 + 2) / 2) ** 2, "n²/(2L)"),
        (n / n * norm2(u), "‖u‖²"),
        (0 * norm2(u) + norm2(v) + (L - L) * norm2(u), "‖v‖²"),
        (L * norm2(u) + (1 - L) * norm2(u), "‖u‖²"),
        (norm2(u - u) + Sum(norm2(x[j]), (j, n, n)), "‖x_n‖²"),
        (L * (norm2(u) - norm2(v)), "L(‖u‖² − ‖v‖²)"),
    ],
)
def test_simplify_expression(term, expected):
    assert format_text(simplify_expression(term.node)) == expected
