import pytest

from proofcheck.lsp.minimal_edit import narrow_replacement


@pytest.mark.parametrize(
    ("source", "old", "new", "expected"),
    [
        (
            "\\|x\\|^2 % kept\n - \\frac{1}{L}\\,y",
            r"\lVert x \rVert^2 - \frac{1}{L} y",
            r"\lVert x \rVert^2 - \frac{1}{2 L} y",
            "\\|x\\|^2 % kept\n - \\frac{1}{2 L}\\,y",
        ),
        (r"a+b+\|c\|", r"a + b + \lVert c \rVert", r"a - b + \lVert c \rVert", r"a - b+\|c\|"),
        (r"\mu\|c\|+b", r"\mu \lVert c \rVert + b", r"\mu \lVert c \rVert + b^2", r"\mu\|c\|+b^2"),
        (r"2a+\|c\|", r"2 a + \lVert c \rVert", r"a + \lVert c \rVert", r"a+\|c\|"),
        (r"a \, b+\mu", r"a b + \mu", r"a b + \mu c", r"a \, b+\mu c"),
        (r"\frac1L", r"\frac{1}{L}", r"\frac{1}{2 L}", r"\frac{1}{2 L}"),
        (r"\frac12 x^2 + y^2", r"\frac{1}{2} x^2 + y^2", r"\frac{1}{2} x^2 + y^3", r"\frac12 x^2 + y^3"),
    ],
)
def test_narrow_replacement_changes_only_differing_tokens(source, old, new, expected):
    start, end, text = narrow_replacement(source, old, new)
    assert source[:start] + text + source[end:] == expected
