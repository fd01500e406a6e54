"""The statements that hold for the next display only."""

from dataclasses import dataclass, field

from proofcheck.api.lemma import Find, Lemma
from proofcheck.errors import InputError
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.notes.parse.names import Key
from proofcheck.notes.parse.scope import Scope


@dataclass
class Request:
    hypotheses: list[Node] = field(default_factory=list)  # of `assume here` and `assume at this step`
    finds: list[Find] = field(default_factory=list)
    some: list[Node] = field(default_factory=list)  # the parameters of `for some`
    choose: list[Node] = field(default_factory=list)
    unknowns: list[Key] = field(default_factory=list)  # the names that these statements declared

    @property
    def parameters(self) -> list[Node]:
        return [*(find.parameter for find in self.finds), *self.some, *self.choose]

    def check_complete(self) -> None:
        if self.choose and len(self.finds) != 1:
            raise InputError(f"`choose` needs exactly one `find`, got {len(self.finds)}; add `find least \\tau`")

    def build_lemma(self, statement: Statement, file: str, line: int) -> Lemma:
        """Return the lemma of `statement`, with the requested searches. Its id is left empty."""
        some, choose = tuple(self.some), tuple(self.choose)
        return Lemma("", statement, find=tuple(self.finds), file=file, line=line, some=some, choose=choose)

    def remove_unknowns(self, scope: Scope) -> None:
        """Remove the names that this request declared from `scope`."""
        for key in self.unknowns:
            scope.remove_symbol(key)
