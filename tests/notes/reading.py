"""Helpers that read a document or a display given as text."""

import tempfile
from pathlib import Path

from proofcheck.kernel.syntax.setting import SYMBOL_DECLARATIONS
from proofcheck.notes import read_document, read_relation
from proofcheck.notes.declare.claims import read_claim
from proofcheck.notes.declare.request import Request
from proofcheck.notes.declare.statements import Statements
from proofcheck.notes.parse.chains import split_chains
from proofcheck.notes.parse.conditions import select_claims
from proofcheck.notes.parse.formula import tokenize_formula
from proofcheck.notes.parse.scope import Scope
from proofcheck.notes.scan.macros import Macros
from proofcheck.notes.scan.source import Unreadable
from proofcheck.printing import format_text

SCALARS = "let a, b, c, d"
SMOOTH = r"""
let 0 < \mu < L
f is L-smooth, \mu-strongly convex
points x, y, x_k
x_* minimizes f
"""
SGD = r"""
let \gamma > 0
f is the mean of f_i
f_i is differentiable
i_k is a random index
points x_k
define x_{k+1} = x_k - \gamma \nabla f_{i_k}(x_k)
"""


def format_setting(setting):
    return f"<!-- proofcheck\n{setting.strip()}\n-->\n"


def read_text(body, suffix=".md", **others):
    """Read `body` in a temporary directory. Each keyword is a further file, with `_` for its dot."""
    with tempfile.TemporaryDirectory() as directory:
        for name, content in others.items():
            Path(directory, name.replace("_", ".")).write_text(content, encoding="utf-8")
        path = Path(directory, "notes" + suffix)
        path.write_bytes(body.encode())
        return read_document(path)


def format_relations(document):
    """Return the text of each relation of `document`, or None where it is unread."""
    return [format_text(reading.lemma.statement.claim) if reading.lemma else None for reading in document.relations]


def read_claims(body, setting=SCALARS):
    return format_relations(read_text(format_setting(setting) + body))


def format_claim(tex, setting=SMOOTH):
    return format_text(read_relation(tex, setting).claim)


def list_hypotheses(setting, tex="0 = 0"):
    return [
        format_text(fact)
        for fact in read_relation(tex, setting).setting.hypotheses
        if fact.op not in SYMBOL_DECLARATIONS
    ]


def describe_display(tex, setting, extra="", is_inferred=False):
    """Return each relation of the display `tex` as "claim if hypotheses", or as "unread".

    The hypotheses shown are those that the statements `extra`, separated by " ; ", and the display add to `setting`.
    """
    known = set(list_hypotheses(setting))
    descriptions = []
    for result in read_display(tex, setting + "\n" + extra.replace(" ; ", "\n"), is_inferred):
        if isinstance(result, Unreadable):
            descriptions.append("unread")
            continue
        facts = (fact for fact in result.statement.setting.hypotheses if fact.op not in SYMBOL_DECLARATIONS)
        added = [fact for fact in map(format_text, facts) if fact not in known]
        descriptions.append(format_text(result.statement.claim) + (" if " + "; ".join(added) if added else ""))
    return " | ".join(descriptions)


def read_setting(setting, is_inferred=False):
    """Return the scope and the request after the statements of `setting`, or raise Unreadable."""
    scope, request = Scope(is_inferred=is_inferred), Request()
    for line in filter(None, map(str.strip, setting.splitlines())):
        Statements(scope, line, Macros(), request).run_statement(0, len(line))
    return scope, request


def read_display(tex, setting, is_inferred=False):
    """Return the Claim or the Unreadable error of each link of the display `tex`, in source order."""
    scope, request = read_setting(setting, is_inferred)
    chains = select_claims(scope, split_chains(tokenize_formula(tex, [(0, len(tex))], Macros())))
    results = []
    links = [(chain, link) for chain in chains for link in chain.list_links()]
    for chain, link in sorted(links, key=lambda pair: pair[1][1].start):
        try:
            results.append(read_claim(scope, chain, link, request))
        except Unreadable as error:
            results.append(error)
    return results
