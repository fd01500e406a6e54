"""What a document may ask of the reader. docs/notes.md lists these limits."""

from proofcheck.errors import InputError
from proofcheck.kernel.syntax.node import Node, walk_subtrees

MAX_FILE_BYTES = 5 * 10**6
MAX_NOTEBOOK_BYTES = 50 * 10**6
MAX_INCLUDES = 200
MAX_STATEMENTS = 500  # between two resets
MAX_DISPLAYS = 10_000
MAX_DISPLAY_PARTS = 1000
MAX_FORMULA_TOKENS = 50_000
MAX_EXPANDED_TOKENS = 2 * 10**6  # that macros produce in a whole document
MAX_NESTING = 40
MAX_DIGITS = 100
MAX_DEGREE = 10_000
MAX_DEPTH = 150
MAX_TERMS = 200_000


def check_size(root: Node) -> None:
    """Refuse a tree that is short to write but, with its names and powers written out, too large to work on."""
    measures: dict[Node, tuple[int, int, int]] = {}
    for node in walk_subtrees(root):
        depths, sizes, degrees = zip(*[measures[arg] for arg in node.args] or [(0, 0, 1)], strict=True)
        degree = sum(degrees) if node.op in ("mul", "div", "inner") else max(degrees)
        if node.op == "pow":
            numbers = [int(abs(part.number)) for part in walk_subtrees(node.args[1]) if part.op == "num"]
            degree = degrees[0] * max([1, *numbers]) ** degrees[1]
        measures[node] = depth, size, _ = max(depths) + 1, sum(sizes) + 1, degree
        if degree > MAX_DEGREE:
            raise InputError(f"the exponents multiply to more than the limit of {MAX_DEGREE}; use smaller ones")
        if depth > MAX_DEPTH or size > MAX_TERMS:
            raise InputError(
                f"written out, the formula is past the limit of {MAX_DEPTH} levels or {MAX_TERMS} symbols; "
                "use a sequence in place of nested definitions"
            )
