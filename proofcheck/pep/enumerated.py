"""A stochastic statement for one number of components, written out as a deterministic one.

The model with expectations is a relaxation, so its worst case may belong to no real run. This one's always does.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from math import prod
from typing import Any, Never, override

from proofcheck.errors import Rejected, Unsupported
from proofcheck.kernel.counterexample import Instance, Member, Table
from proofcheck.kernel.counterexample.interpreter import Env, Interpreter, Summand
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import SYMBOL_DECLARATIONS, Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.refute.tables import locate_samples

_MAX_BRANCHES = 32
_CONSUMED = SYMBOL_DECLARATIONS | {"rule", "start", "bernoulli"}  # the unrolled trees no longer need these


class Enumeration(Interpreter):
    """The kernel's interpreter with trees as its numbers. `statement` has no free index."""

    def __init__(self, statement: Statement, component_count: int) -> None:
        super().__init__(statement.setting, Instance(components=component_count))
        self._statement = statement
        nodes = (*statement.setting.nodes, *walk_subtrees(statement.claim))
        means = (build.strip_names(node.args[0]) for node in nodes if node.op == "component")
        self._means = {mean.name: mean for mean in means}

    def build_statement(self) -> Statement:
        """Return the deterministic statement. A draw outside any expectation has its first outcome."""
        setting, hypotheses = self.setting, []
        if setting.noises or setting.random_scalars:
            raise Unsupported("an abstract noise cannot be enumerated")
        try:
            for hypothesis in (hypothesis for hypothesis in setting.hypotheses if hypothesis.op not in _CONSUMED):
                if hypothesis.op == "forall" and hypothesis.args[0].op != "which":
                    raise Unsupported("a hypothesis at every point or step cannot be enumerated")
                variables = [variable for variable in hypothesis.free if variable.op == "which"]
                for component in range(self.instance.components if variables else 1):
                    cases = self.instantiate_hypothesis(hypothesis, dict.fromkeys(variables, component), 0)
                    hypotheses += [self._unroll(case, env) for case, env in cases]
            return Statement(Setting().add_hypotheses(*hypotheses), self._unroll(self._statement.claim, {}))
        except Rejected as error:
            raise Unsupported(f"the draws cannot be enumerated: {error}") from None

    def gather_instance(self, written_out: Statement, instance: Instance) -> Instance:
        """Return an instance of `written_out` as one of the original statement, which the kernel has yet to accept."""
        samples, count = locate_samples(written_out, instance), self.instance.components
        members: dict[str, tuple[Member, ...]] = {
            name: (Table(tuple(member_samples[0])),) for name, member_samples in samples.items()
        }
        for name, mean in self._means.items():
            components = [members.pop(self._name_component(mean, index).name, (Table(()),)) for index in range(count)]
            members[name] = tuple(component[0] for component in components)
        return replace(instance, components=count, members=members)

    def _name_component(self, function: Node, index: int) -> Node:
        return (
            build.make_leaf(function.op, f"{function.name}_{{#{index}}}") if function.name in self._means else function
        )

    def _build_function(self, parts: Sequence[Summand]) -> Node:
        terms = []
        for part in parts:
            function = part.node if part.node.args else self._name_component(part.node, part.component)
            terms.append(self.multiply(part.weight, build.make_node("adjoint", function) if part.adjoint else function))
        return self.add_terms(terms)

    def _unroll(self, node: Node, env: Env) -> Node:
        if node.kind is Kind.SCALAR or node.kind is Kind.VECTOR:
            return self.evaluate_node(node, env)  # type: ignore[no-any-return]
        if node.kind is not Kind.RELATION:
            return self._build_function(self.evaluate_summands(node, env))
        if node.op == "forall":
            raise Unsupported("a hypothesis at every point or step cannot be enumerated")
        # The conditions of a user's class are in placeholders.
        kept = 1 if node.op == "obeys" else len(node.args)
        return node.with_args([*(self._unroll(arg, env) for arg in node.args[:kept]), *node.args[kept:]])

    @override
    def _compute_node(self, node: Node, env: Env) -> Any:
        if node.kind is Kind.SCALAR and not node.free and self.setting.is_constant(node):
            return node
        if node.op in ("norm", "pow", "div", "value", "grad", "subgrad", "prox"):  # the lowering reads these as written
            return node.with_args([self._unroll(arg, env) for arg in node.args])
        return super()._compute_node(node, env)

    @override
    def enumerate_outcomes(self, draws: Any) -> Any:
        if (
            prod(2 if name in self.setting.probabilities else self.instance.components for name, _ in draws)
            > _MAX_BRANCHES
        ):
            raise Unsupported(f"the draws have more than {_MAX_BRANCHES} outcomes, which is too many to enumerate")
        return super().enumerate_outcomes(draws)

    @override
    def make_number(self, value: Fraction | int) -> Node:
        return build.num(value)

    @override
    def make_zero_vector(self) -> Node:
        return build.ZERO_VECTOR

    @override
    def add_terms(self, terms: Sequence[Node]) -> Node:
        return terms[0] if len(terms) == 1 else build.add(*terms)

    @override
    def multiply(self, scalar: Node, other: Node) -> Node:
        return other if scalar == build.ONE else build.mul(scalar, other)

    @override
    def compute_inner_product(self, left: Node, right: Node) -> Node:
        return build.make_node("inner", left, right)

    @override
    def apply_function(self, op: str, args: Sequence[Node]) -> Node:
        return args[0] if op in ("min", "max") and len(args) == 1 else build.make_node(op, *args)

    @override
    def get_free_variable(self, node: Node) -> Node:
        return node

    @override
    def get_free_item(self, op: str, name: str, index: int) -> Node:
        return build.make_item(op, name, index)

    @override
    def get_bernoulli_distribution(self, probability: Node) -> list[tuple[int, Node]]:
        return [(0, build.sub(build.ONE, probability)), (1, probability)]

    @override
    def count_members(self, name: str) -> int:
        return self.instance.components if name in self._means else 1

    # `_compute` rebuilds the remaining operations itself.

    @override
    def raise_to_power(self, *_: Any, **__: Any) -> Never:
        raise AssertionError

    @override
    def query_oracle(self, *_: Any, **__: Any) -> Never:
        raise AssertionError

    @override
    def choose_subgradient(self, *_: Any, **__: Any) -> Never:
        raise AssertionError

    @override
    def compute_prox(self, *_: Any, **__: Any) -> Never:
        raise AssertionError
