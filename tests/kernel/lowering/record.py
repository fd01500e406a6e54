"""Two digests of each lowering: of the numbering that format 1 cites, and of the labels that format 2 cites.

`python -m tests.kernel.lowering.record` adds those of new claims. An existing digest changes only with a migration.
"""

import json
from hashlib import sha256
from pathlib import Path

from proofcheck import statement
from proofcheck.errors import Unsupported
from proofcheck.kernel.lowering.problem import lower_claim
from tests.kernel.lowering.following import FOLLOW
from tests.kernel.lowering.many_facts import OTHERS
from tests.kernel.lowering.not_following import DO_NOT_FOLLOW

FILE = Path(__file__).with_name("recorded.json")
CLAIMS = {**FOLLOW, **DO_NOT_FOLLOW, **OTHERS}


def _describe_fact(fact):
    return sorted(fact.form.terms.items()), fact.sign, fact.hypothesis, fact.premise


def describe_numbering(problem):
    basis = problem.symbols
    return {
        "counts": (len(basis.parameters), len(basis.values)),
        "atoms": [(atom.block, sorted(atom.slots), atom.is_whole) for atom in basis.atoms],
        "points": [sorted(vector.items()) for vector in problem.points.values()],
        "goals": [(sorted(form.terms.items()), sign) for form, sign in problem.goals],
        "region": [(constraint.value, constraint.sign) for constraint in problem.region.constraints],
        "facts": [(fact_id, _describe_fact(problem.get_fact(fact_id))) for fact_id in problem.list_fact_ids()],
        "needed": list(problem.list_fact_ids(corollaries=False)),
        "spans": [
            _describe_fact(table.instantiate_span(template, range(1, len(table.list_generators(template)) + 1)))
            for table in problem.tables
            for template in table.templates
            if template.span
        ],
    }


def describe_labels(problem):
    basis, facts = problem.symbols, [problem.get_fact(fact_id) for fact_id in problem.list_fact_ids()]
    labels = [*basis.parameters, *basis.values, *(atom.label for atom in basis.atoms), *problem.points]
    labels += [label for fact in facts for label in fact.terms]
    return [label.digest.hex() for label in labels], [fact.name for fact in facts]


def compute_digests(name):
    claim, hypotheses, *plan = CLAIMS[name]
    target = statement(claim, hypotheses)
    try:
        problem = lower_claim(target.setting, target.claim, target.domain, *plan)
    except Unsupported as error:
        return type(error).__name__
    descriptions = describe_numbering(problem), describe_labels(problem)
    return " ".join(sha256(repr(description).encode()).hexdigest()[:12] for description in descriptions)


if __name__ == "__main__":
    recorded = json.loads(FILE.read_text(encoding="utf-8"))
    digests = {name: recorded.get(name) or compute_digests(name) for name in CLAIMS}
    FILE.write_text(json.dumps(digests, indent=0) + "\n", encoding="utf-8")
