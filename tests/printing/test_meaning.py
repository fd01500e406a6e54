import proofcheck as pc
from proofcheck import E, Sum, define, norm2
from proofcheck.printing import describe_hypotheses, describe_meaning

gamma, sigma = pc.parameters("gamma sigma")
k, K = pc.indices("k K")
x, g, V, i = pc.Points("x"), pc.Points("g"), pc.Scalars("V"), pc.RandomIndex("i")
f = pc.finite_sum("f", pc.convex, pc.smooth(1))


def test_every_symbol_and_index_is_described():
    method = define(x[k], x[k - 1] - gamma * f[i[k]].grad(x[k - 1]))
    stated = pc.statement(Sum(E(f(x[k])), (k, 1, K)) / K <= f(f.minimizer()), method)
    assert [line.text for line in describe_meaning(stated)] == [
        "γ: real number, not random",
        "x_*: vector, not random",
        "f: function, not random",
        "x_k: vectors, from index 0, defined from index 1 and free at 0; may be random, and is known at step k",
        "i_k: random components, from index 0; drawn in the step from k − 1 to k",
        "the claim is made for all integers with K ≥ 1",
    ]


def test_the_hypotheses_show_quantifiers_and_declarations():
    given = [define(x[k + 1], x[k] - g[k] / k), E(V[k + 1], k) <= V[k], pc.at_this_step(norm2(x[k]) <= 1)]
    assert [line.text for line in describe_hypotheses(pc.statement(V[k] >= 0, given).setting)] == [
        "sequences start at index 1",
        "g_k is random, and known from step k + 1",
        "V_k is random, and known from step k",
        "x_{k+1} = x_k − g_k/k",
        "E_k[V_{k+1}] ≤ V_k for all k",
        "‖x_k‖² ≤ 1 at this k only",
    ]
