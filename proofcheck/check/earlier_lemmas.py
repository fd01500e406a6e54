"""Selects the earlier lemmas that a proof may cite."""

from proofcheck.api.lemma import Lemma
from proofcheck.kernel.syntax.setting import SYMBOL_DECLARATIONS
from proofcheck.kernel.syntax.statement import is_index_constraint


def is_citable(earlier: Lemma, lemma: Lemma) -> bool:
    """Return whether the hypotheses of `earlier` still hold in `lemma`. It is proved again before it is used."""
    if earlier.find or earlier.some or earlier.choose or earlier.erratum:
        return False
    available = set(lemma.statement.setting.hypotheses)
    return all(
        hypothesis in available or is_index_constraint(hypothesis) or hypothesis.op in SYMBOL_DECLARATIONS
        for hypothesis in earlier.statement.setting.hypotheses
    )
