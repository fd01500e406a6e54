"""The kinds of region in a document, and the environment names and headings that open each."""

import re
from typing import Literal

type RegionKind = Literal["document", "theorem", "assumption", "definition", "algorithm", "proof", "remark"]

_NAMES: dict[RegionKind, str] = {
    "proof": r"proofs?|prf?|pf|solution|sol|answer|derivation",
    "theorem": r"theorem|th[em]o?|thrm|th|lemma|lem|lemm|lmm|proposition|prop|prp|propo|corollary|cor|coro|corr|claim"
    r"|fact|observation|exercise|exr|xca|exer|conjecture|property",
    "assumption": r"assumptions?|ass|assu|assum|assump|asm|asmp|asu|hypothesis|hypotheses|hyp|condition|cond",
    "definition": r"definition|defn?|defi|dfn",
    "algorithm": r"algorithm|algorithme|alg|algo|algorithmic|figure|method",
    "remark": r"remark|rem|rmk|example|exm|ex|exa|exam|exmp",
}
_PATTERNS = {
    kind: re.compile(rf"(?:my|sub|ieee|inner|custom|main|re|rep)*(?:{names})(?:of|sketch|env|box|rep|[abce])?")
    for kind, names in _NAMES.items()
}
RUN_IN_KEYWORD = (
    r"Theorem|Lemma|Proposition|Corollary|Claim|Fact|Assumptions?|Definition|Algorithm|Proof|Remark|Example|Exercise"
    r"|Solution|THEOREM|LEMMA|PROOF"
)
_TITLE = re.compile(rf"[\W\d_]*({RUN_IN_KEYWORD})(?![a-z])[\s~(]*([A-Z]?\d[\d.]*(?<!\.)|[A-Z]\b)?", re.IGNORECASE)


def classify_region(environment: str) -> RegionKind | None:
    """Return the kind of region that an environment of this name opens."""
    name = re.sub(r"[^a-z]", "", environment.lower())
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(name)), None)


def parse_title(title: str) -> tuple[RegionKind | None, str, str]:
    """Split a title such as "Lemma 2 (descent)" into its kind of region, its keyword and its number."""
    match = _TITLE.match(title)
    return (classify_region(match[1]), match[1].lower(), match[2] or "") if match else (None, "", "")
