"""Finds the words and relations of a sentence that may restrict a claim, and were not taken as hypotheses."""

import re
from collections.abc import Iterator, Sequence

from proofcheck.notes.infer.acceptance import AcceptancePolicy
from proofcheck.notes.infer.clauses import ASSUMING_MODES, Clause
from proofcheck.notes.infer.declaration import Declaration, Finding
from proofcheck.notes.infer.methods import find_methods
from proofcheck.notes.infer.relations import Relation
from proofcheck.notes.infer.sentences import SentenceText
from proofcheck.notes.infer.symbols import Use

_WORD = re.compile(r"[a-zł]{3,}(?:-[a-z]+)*")
_LINE_SEARCH = re.compile(r"line[- ]?search|backtrack\w*|armijo|(?<!frank-)wolfe")
_GIVES_REASON = re.compile(r"\bwhere\b.*\b(?:inequality|equality|line|step|used?|follows?|holds|comes?|due)\b")
_RESTRICTS = re.compile(
    r"\b(?:sufficiently|enough|eventually|approximately|asymptotically|locally|near|close to|roughly|probability)\b"
)
# The words that restrict nothing by themselves. Those of the phrase tables are marked where they match.
_NEUTRAL_TEXT = """
about above according additionally after again algorithm all along already also analysis and any applied apply applying
arbitrary are assume assumed assuming assumption assumptions attained attains back before begin begins being below both
bound bounds brevity but call called can case cases choice choose choosing chosen citation class closed coefficient
component components computed condition conditions consider constant constants constraint continuous continuously
convenience convergence convex convexity corollary corresponding cost data define defined defining definition denote
denoted denotes denoting descent described differentiable dimension dimensional does domain due each entire equal
equality equals equation estimate euclidean every everywhere example execute exist existence exists expectation
expression expressions fact feasible final finally finite first fix fixed fixed-size following follows for form former
formula from function functional functions further general generated generates get given global globally gradient
gradients hand has have having help henceforth here hilbert hold holds identity index inequality initial initialized
input integer integers into iterate iterates iteration iterations its known last latter learning least lecture left
left-hand lemma length let letting line lipschitz loss lower lower-semicontinuous lsc main map mapping maximal
maximally method minimization minimize minimized minimizer minimizers minimizing minimum moment more moreover most
namely natural next non-empty nonempty norm notation note notes now number numbers objective obtain obtained one only
operator optimal optimization optimized optimum our output over pair paper parameter parameters pick plug plugging
point points possibly previous problem produced proof proper property proposition provided put putting quantity rate
real real-valued recall recursion respect respectively result resulting right right-hand rule rules run running runs
same satisfied satisfies satisfy satisfying say scalar scheme second section select semi-continuous semicontinuous
sequence sequences set sets setting shorthand side sides simplicity size sizes smooth smoothness solution solutions
solve some space standard start started starting stated step step-length step-size step-sizes steps stepsize stepsizes
still stochastic strategy strong strongly subset substitute substituting substitution such sum summed summing suppose
take taking term terms that the their then theorem there these third this those three throughout time times total true
twice two unconstrained under unique update updates use used uses using value values variable vector vectors way well
well-defined when whenever where whether which whose will with write
"""
_NEUTRAL_WORDS = frozenset(_NEUTRAL_TEXT.split())


def make_doubt(sentence: SentenceText, clause: Clause, uses: Sequence[Use], is_transient: bool = False) -> Finding:
    """Return a doubt that quotes `clause`. It concerns the claims that depend on `uses`, or with none, all."""
    end = sentence.text.find("D", clause.start, clause.end)
    quote = sentence.format_quote(clause.start, clause.end if end <= clause.start else end)
    formula = next((one for offset, one in sentence.formulas.items() if offset >= clause.start), None)
    location = formula.location if formula and clause.start and not formula.is_display else sentence.location
    aspect = " ".join([quote, *(use.key for use in uses)])
    return Finding(clause.start, Declaration("doubt", "", quote, tuple(uses), location, aspect), is_transient)


def may_restrict(policy: AcceptancePolicy, relation: Relation, readings: list[Declaration], clause: Clause) -> bool:
    """Return whether an inline relation that was not accepted, in any of its `readings`, may be a hypothesis."""
    table = policy.reader.table
    if not relation.signs or relation.formula.is_display or clause.mode in ("mention", "term"):
        return False
    if all(table.is_index(use.key) for use in table.scan_relation(relation)):
        return False
    return clause.mode in (*ASSUMING_MODES, "goal") or any(
        one.role in ("bound", "definition") and not _is_restricted(policy, one.subject) for one in readings
    )


def _is_restricted(policy: AcceptancePolicy, key: str) -> bool:
    slots = (slot for slot in policy.environment.entries if slot[0] == key)
    return any(role == "definition" or (role == "bound" and aspect != "lower") for _, role, aspect in slots)


def _assumes_something(policy: AcceptancePolicy, clause: Clause) -> bool:
    sentence = policy.sentence
    is_statement = policy.kind in ("theorem", "assumption")
    if is_statement and policy.is_stated(clause) and not (clause.mode == "neutral" and sentence.has_display):
        return True
    if not (sentence.has_display or sentence.explains_display):
        return clause.mode == "hypothesis"
    is_qualifier = clause.mode == "qualifier" and sentence.has_display and not _GIVES_REASON.search(sentence.text)
    is_restricted = bool(_RESTRICTS.search(sentence.text, clause.start, clause.end))
    return clause.mode in ("hypothesis", "condition") or is_qualifier or is_restricted


def find_unknown_words(policy: AcceptancePolicy) -> Iterator[Finding]:
    """Yield a doubt for each clause that assumes something in words that no phrase has matched."""
    sentence, table = policy.sentence, policy.reader.table
    is_statement = policy.kind in ("theorem", "assumption")
    for _, start, end in find_methods(sentence.text):
        sentence.mark_understood(start, end)
    for clause in sentence.clauses:
        words = _WORD.finditer(sentence.text, clause.start, clause.end)
        unknown = [word.start() for word in words if word[0] not in _NEUTRAL_WORDS and word[0] not in clause.cue]
        if is_statement and clause.mode in ASSUMING_MODES:
            unknown += [offset for offset in sentence.references if clause.start <= offset < clause.end]
        is_transient = not is_statement and clause.mode not in ("hypothesis", "condition")
        if policy.kind != "document" and _LINE_SEARCH.search(sentence.text, clause.start, clause.end):
            yield make_doubt(sentence, clause, [], is_transient and policy.kind != "algorithm")
        elif not sentence.understood.issuperset(unknown) and _assumes_something(policy, clause):
            uses = [
                use
                for offset, relations in sentence.relations.items()
                if clause.start <= offset < clause.end and sentence.text[offset] != "D"
                for relation in relations
                for use in table.scan_relation(relation)
            ]
            yield make_doubt(sentence, clause, uses, is_transient)
