"""A request to decide one lemma, and the keys under which its answer is stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from hashlib import blake2b

from proofcheck.api.lemma import Lemma
from proofcheck.check.earlier_lemmas import is_citable
from proofcheck.check.options import Options
from proofcheck.check.result import Proved, Result
from proofcheck.kernel.syntax.node import Node

# The searches split their time into shares. A query that used less than this fraction of it was not cut short.
_UNHURRIED_FRACTION = 0.1


@dataclass(frozen=True, eq=False)
class Query:
    """Decide `lemma`, or with `refutation`, add repairs to that result."""

    lemma: Lemma
    options: Options
    earlier: Sequence[Lemma] = ()
    refutation: Result | None = None

    @cached_property
    def key(self) -> str:
        """A digest of the lemma and the options. It ignores the lemma's location and name, and the timeout."""
        anonymous = replace(self.lemma, id="", title="", source="", note="", file="", line=0)
        return compute_digest(anonymous, replace(self.options, timeout=0))

    @cached_property
    def timeout_key(self) -> str:
        """The key of an answer that more time might improve."""
        return compute_digest(self.key, self.options.timeout)

    @cached_property
    def context_key(self) -> str:
        """The key of an undecided answer, which other earlier relations might change."""
        citable = [lemma.statement.claim for lemma in self.earlier if is_citable(lemma, self.lemma)]
        return compute_digest(self.timeout_key, citable)

    def list_keys(self) -> Iterator[str]:
        """Yield the keys under which an answer may be stored, the cheapest to compute first."""
        yield self.key
        yield self.timeout_key
        yield self.context_key

    def make_answer(self, result: Result, cpu_seconds: float) -> Answer:
        """Attach to `result` the most general key under which it can be reused."""
        certificate = result.certificate
        if certificate is None:
            return Answer(self.context_key, result, {})
        step_names = {step.name for step in certificate.proof.steps} if isinstance(certificate, Proved) else set()
        citations = {lemma.id: lemma.statement.claim.digest.hex() for lemma in self.earlier if lemma.id in step_names}
        is_unhurried = cpu_seconds < _UNHURRIED_FRACTION * self.options.timeout
        return Answer(self.key if is_unhurried else self.timeout_key, result, citations)

    def locate_citations(self, citations: Mapping[str, str]) -> dict[str, str] | None:
        """Map each cited id to the present id of that relation. Return None if one is no longer among `earlier`."""
        if not citations:
            return {}
        digests = {lemma.id: lemma.statement.claim.digest.hex() for lemma in self.earlier}
        ids = {digest: lemma_id for lemma_id, digest in digests.items()}
        if not all(digest in ids for digest in citations.values()):
            return None
        return {
            old_id: old_id if digests.get(old_id) == digest else ids[digest] for old_id, digest in citations.items()
        }


@dataclass(frozen=True)
class Answer:
    """A result, with the conditions under which it can be reused."""

    key: str
    result: Result
    citations: Mapping[str, str]  # by id, the digest of each earlier relation that the proof cites


def compute_digest(*values: object) -> str:
    """Hash trees, dataclasses, sequences and scalars by value."""
    return blake2b(_serialize_value(values).encode(errors="backslashreplace"), digest_size=20).hexdigest()


def _serialize_value(value: object) -> str:
    if isinstance(value, Node):
        return value.digest.hex()
    if isinstance(value, tuple | list):
        return f"[{','.join(map(_serialize_value, value))}]"
    if is_dataclass(value):
        return type(value).__name__ + _serialize_value([getattr(value, f.name) for f in fields(value) if f.compare])
    return repr(value)
