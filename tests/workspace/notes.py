"""Small documents for the tests of the workspace, the command line and the language server."""

from pathlib import Path

SETTING = "<!-- proofcheck\nlet L > 0\nf is convex, L-smooth\npoints x, y\n-->\n"
TRUE = r"$$ f(y) \le f(x) + \langle \nabla f(x), y - x \rangle + \frac{L}{2} \|y - x\|^2 $$" + "\n"
FALSE = r"$$ f(y) \le f(x) + \langle \nabla f(x), y - x \rangle $$" + "\n"
UNREAD = r"$$ f(z) \le f(x) $$" + "\n"
SCALAR_SETTING = "<!-- proofcheck: let a > 0, b > 0 -->\n"


def write_notes(*displays, name="notes.md"):
    """Write `displays` from line 6 on, and return the file's name."""
    Path(name).write_text(SETTING + "".join(displays))
    return name


def format_scalar_notes(*relations):
    """Return a document in a and b, with one of `relations` on each line from line 2 on."""
    return SCALAR_SETTING + "".join(f"$$ {relation} $$\n" for relation in relations)
