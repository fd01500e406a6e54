from proofcheck.notes import read_document
from proofcheck.printing import format_tex

NOTES = r"""<!-- proofcheck
P is the mean of \ell_j
\ell_j is differentiable
j_t is a random index
points w^t
-->
$$ \|\nabla \ell_{j_t}(w^t)\|^2 \ge P(w^t) $$
"""


def test_components_are_printed_by_the_authors_own_letter(tmp_path):
    (tmp_path / "notes.md").write_text(NOTES)
    (reading,) = read_document(tmp_path / "notes.md").relations
    printed = format_tex(reading.lemma.statement.claim, reading.spelling)
    assert printed == r"\lVert \nabla \ell_{j_t}(w^t) \rVert^2 \ge P(w^t)"
