import pytest

from proofcheck.kernel.catalogue import PROPERTIES
from proofcheck.notes import read_relation
from proofcheck.printing import format_text
from tests.notes.reading import SGD, SMOOTH, format_claim, format_relations, format_setting, list_hypotheses, read_text


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        (r"let 0 < \mu < L", "0 < μ; μ < L"),
        (r"let $a, b > 0$", "a > 0; b > 0"),
        (r"let p \in (0, 1]", "p > 0; p ≤ 1"),
        (r"let \alpha_k > 0", "∀k: α_k > 0"),
        (r"let \sigma_*^2 \ge 0", "σ_*² ≥ 0; σ_* ≥ 0"),
        (r"let r \ge 0 ; points x ; define r^2 = \|x\|", "r ≥ 0; r² = ‖x‖"),
        (r"f is 2-smooth and \frac12-strongly convex", "f ∈ smooth(2); f ∈ strongly convex(1/2)"),
        (r"T is 1-Lipschitz ; T is monotone", "T ∈ Lipschitz operator(1); T ∈ monotone"),
        (r"F is the mean of F_j ; F_j is monotone", "F_i ∈ monotone"),
        (r"T is nonexpansive ; points p ; assume T(p) = p", "T ∈ nonexpansive; T(p) = p"),
        (r"C is a convex set ; points x ; assume x \in C", "C ∈ convex set; x ∈ C"),
        (r"C is a convex set ; f is convex ; z minimizes f over C", "C ∈ convex set; f ∈ convex; z ∈ argmin (f + ι_C)"),
        (r"b_k is Bernoulli(0.5)", "b_k ~ Bernoulli(1/2)"),
        (r"f is convex ; assume for all z: f(z) \ge 0", "f ∈ convex; ∀z: f(z) ≥ 0"),
        (r"points x_k ; assume \|x_k\| \le 1", "∀k: ‖x_k‖ ≤ 1"),
        (r"points x_k ; define x_{k+1} = y_k ; define y_k = 2 x_k", "y_k = 2x_k; x_{k+1} = y_k"),
        (r"define a_0 = 0 ; define a_{k+1} = \sqrt{1 + a_k}", "a_0 = 0; a_{k+1} = √(1 + a_k)"),
        (r"points x_k ; define v_0 = 0 ; define v_{k+1} = v_k + x_k", "v_0 = 0; v_{k+1} = v_k + x_k"),
        (r"points x_t ; define x_{t+1} = x_t/\sqrt{T} ; assume T \ge 2", "x_{t+1} = x_t/√T; T ≥ 2"),
    ],
)
def test_statements(setting, expected):
    assert list_hypotheses(setting.replace(" ; ", "\n")) == expected.split("; ")


@pytest.mark.parametrize("entry", PROPERTIES.values(), ids=lambda entry: entry.name)
def test_every_class_of_the_catalogue_can_be_written(entry):
    constants = ", ".join("abcdef"[: len(entry.constants)])
    prefix = f"({constants})-" if len(entry.constants) > 1 else f"{constants}-" * bool(constants)
    for name in (entry.name, *entry.aliases):
        fact = read_relation("0 = 0", f"let a, b, c\nF is {prefix}{name}").setting.hypotheses[-1]
        assert (fact.name, fact.args[0].op, len(fact.args)) == (
            entry.name,
            entry.subject_sort,
            1 + len(entry.constants),
        )


def test_definitions():
    setting = SMOOTH + "\n".join(
        [r"define D(x, y) = f(x) - f(y)", r"define g_k \in \partial f(x_k)", r"define \bar{x}_K = \sum_{k=1}^K x_k"]
    )
    assert format_claim(r"D(y, x) \le \langle g_2, \bar x_T \rangle", setting) == "f(y) − f(x) ≤ ⟨g_2, x̄_T⟩"


def test_bound_point_does_not_capture_a_declared_point():
    setting = "points x, z\ndefine y = 2x\ndefine G(x) = x - y"
    left = read_relation("G(z) = 0", setting).claim.args[0]
    assert {point.name for point in left.free} == {"x", "z"}


@pytest.mark.parametrize(("bound", "inside", "outside"), [(r"k \ge 1", 1, 0), ("k = 3", 3, 2), ("k = 3", 3, 4)])
def test_index_bound_narrows_the_domain(bound, inside, outside):
    domain = read_relation(r"f(x_k) \le 1", SMOOTH + "assume " + bound).domain
    (index,) = domain.variables
    assert domain.contains({index: inside})
    assert not domain.contains({index: outside})


def test_request_applies_to_the_next_display_only():
    steps = ["let a\nassume here a > 1\nfind least c", "find greatest a", "skip", "", "reset"]
    bodies = [r"$$ a \le c = c $$", r"$$ a \le 1 $$", r"$$ a \le 2 $$", r"$$ a \le 3 \le c $$", r"$$ a \le 4 $$"]
    result = read_text("".join(format_setting(step) + body + "\n" for step, body in zip(steps, bodies, strict=True)))
    assert format_relations(result) == ["a ≤ c", "c = c", "a ≤ 1", "a ≤ 3", None, None]
    lemmas = [reading.lemma for reading in result.relations[:4]]
    assert [len(lemma.statement.setting.hypotheses) for lemma in lemmas] == [1, 1, 0, 0]
    finds = [[(find.direction, find.parameter.name) for find in lemma.find] for lemma in lemmas]
    assert finds == [[("least", "c")], [("least", "c")], [("greatest", "a")], []]


def test_setting_applies_from_its_position():
    result = read_text(format_setting("let a") + "$$ a > 0 $$\n" + format_setting("assume a > 1") + "$$ a > 0 $$")
    assert [list(map(format_text, reading.lemma.statement.setting.hypotheses)) for reading in result.relations] == [
        [],
        ["a > 1"],
    ]


def test_real_used_as_an_index_stays_real_in_later_claims():
    result = read_text(format_setting(SMOOTH + "let r > 0") + r"$$ f(x_r) \le 1 $$ and $$ r \ge 1 $$")
    assert result.relations[1].lemma.statement.claim.args[0].op == "param"


@pytest.mark.parametrize(
    "statement",
    [r"assume \gamma \le \foo", "f is very nice", "gamma small", "f_i is L_i-smooth", r"define x_{k+1} = 2 x_k"],
)
def test_claim_is_unread_after_an_unreadable_hypothesis(statement):
    result = read_text(format_setting("let L_i > 0" + SGD + statement) + r"$$ f(x_1) \le f(x_0) $$")
    assert format_relations(result) == [None]
    assert [problem.location.text for problem in result.problems] == [statement]
