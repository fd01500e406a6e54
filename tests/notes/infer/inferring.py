"""Helpers that read a document with no setting."""

from tests.notes.reading import read_text

CLAIM = r"$$ f(y) \le f(x) + \langle \nabla f(x), y - x \rangle $$"
STEP_CLAIM = r"$$ f(x_{k+1}) \le f(x_k) $$"
DESCENT = r"Gradient descent iterates $x_{k+1} = x_k - \gamma \nabla f(x_k)$. "


def list_statements(reading):
    """Return the hypotheses that the document states, without spaces in their formulas and without conventions."""
    return {normalize(one.statement) for one in reading.hypotheses if one.line is not None}


def normalize(statement):
    return statement.replace(" ", "")


def read_claims(body, suffix=".md", **others):
    return [one for one in read_text(body, suffix, **others).relations if not one.is_assumed]


def read_last(body, suffix=".md", **others):
    reading = read_claims(body, suffix, **others)[-1]
    assert reading.lemma is not None, reading.problem
    return reading


def has_statements(reading, *statements):
    return list_statements(reading) >= set(map(normalize, statements))


def mentions(reading, text):
    return any(normalize(text) in statement for statement in list_statements(reading))
