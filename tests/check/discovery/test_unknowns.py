"""`for some`, best linear rates and `choose`."""

from fractions import Fraction

import pytest

from benchmarks.discovery import NUMERIC, SMOOTH, THEOREMS, read_lemmas
from proofcheck.check.options import Options
from proofcheck.check.pipeline import decide
from proofcheck.printing import format_text

RATE = "for some C\nfind least \\rho"
DISTANCE = r"\|x_k - x_*\|^2 \le C \rho^k \|x_0 - x_*\|^2"


def define_descent(step):
    return f"points x_k\ndefine x_{{k+1}} = x_k - {step} \\nabla f(x_k)\n"


def decide_text(setting, claim, timeout=60):
    return decide(*read_lemmas(setting, claim), Options(timeout=timeout))


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (DISTANCE, Fraction(49, 64)),
        (DISTANCE.replace("^k", "^{2k}"), Fraction(7, 8)),
        (r"\|x_k - x_*\| \le C \rho^k \|x_0 - x_*\|", Fraction(7, 8)),
    ],
)
def test_rate_of_gradient_descent_has_a_closed_form(claim, expected):
    result = decide_text(NUMERIC + define_descent(r"\frac{1}{8}") + RATE, claim)
    (constant,) = result.constants
    assert result.verdict == "proved"
    assert (constant.lower, constant.upper, constant.closed_form.number) == (expected,) * 3


def test_greatest_rate_swaps_the_bounds():
    setting = NUMERIC + define_descent(r"\frac{1}{8}") + RATE.replace("least", "greatest")
    (constant,) = decide_text(setting, DISTANCE.replace(r"\rho^k", r"(1 - \rho)^k")).constants
    assert constant.lower == constant.upper == Fraction(15, 64)


def test_irrational_rate_is_enclosed():
    (constant,) = decide_text(*THEOREMS["rate-of-heavy-ball"]).constants
    # On x²/2 the iteration has the characteristic polynomial z² − 1.15 z + 0.25.
    exact = ((1.15 + (1.15**2 - 1) ** 0.5) / 2) ** 2
    assert exact - 1e-8 < constant.lower <= exact <= constant.upper < exact + 1e-6
    assert constant.closed_form is None


def test_rate_of_an_operator_is_attained_by_a_rotation():
    setting = r"""
    F is 1-strongly monotone, 3-Lipschitz operator
    points x_k, x_*
    assume F(x_*) = 0
    define x_{k+1} = x_k - \frac{1}{9} F(x_k)
    """
    (constant,) = decide_text(setting + RATE, DISTANCE).constants
    assert constant.closed_form.number == Fraction(8, 9) >= constant.lower > 0.8888888


def test_stochastic_rate_has_only_a_proved_bound():
    result = decide_text(*THEOREMS["rate-of-loopless-svrg"])
    (constant,) = result.constants
    assert result.verdict == "proved"
    assert constant.lower is None
    # With equal components it is gradient descent; the known theorem gives 1 − μ/(6L).
    assert Fraction(59, 60) ** 2 < constant.upper < Fraction(59, 60)


def test_symbolic_rate_is_a_formula():
    (constant,) = decide_text(*THEOREMS["rate-formula"]).constants
    assert (format_text(constant.closed_form), constant.lower, constant.upper) == ("1/(1 + γμ)²", None, None)


def test_unknown_in_a_single_inequality():
    result = decide_text(SMOOTH + "points x\nfor some C", r"\|\nabla f(x)\|^2 \le C (f(x) - f(x_*))")
    assert [(format_text(name), format_text(value)) for name, value in result.some] == [("C", "2L")]


@pytest.mark.parametrize(("bound", "expected"), [("C > 0", "proved"), (r"C \le 1", "undecided")])
def test_value_of_an_unknown_never_restricts_the_parameters(bound, expected):
    setting = SMOOTH + f"let {bound}\n" + define_descent(r"\frac{1}{L}") + "for some C"
    assert decide_text(setting, r"f(x_k) - f(x_*) \le \frac{C}{k} \|x_0 - x_*\|^2").verdict == expected


def test_bounds_on_the_rate_are_respected():
    setting = NUMERIC + "let 0 < \\rho < 1\nlet C > 0\n" + define_descent(r"\frac{1}{8}") + RATE
    assert decide_text(setting, DISTANCE).constants[0].upper == Fraction(49, 64)


def test_rate_that_holds_for_no_constant_is_undecided():
    setting = SMOOTH + define_descent(r"\frac{1}{L}") + "for some C"
    result = decide_text(setting, r"\|x_k - x_*\|^2 \le C (1/2)^k \|x_0 - x_*\|^2", timeout=10)
    assert (result.verdict, result.some) == ("undecided", ())
    assert "false even with" in result.remarks[-1]


def test_choose_reaches_the_known_optimum_of_three_steps():
    steps = [r"\alpha", r"\beta", r"\gamma"]
    setting = "f is convex, 1-smooth\nx_* minimizes f\npoints x_0\n"
    for index, step in enumerate(steps):
        setting += f"let {step} > 0\ndefine x_{index + 1} = x_{index} - {step} \\nabla f(x_{index})\n"
    setting += f"choose {', '.join(steps)}\nfind least \\tau"
    result = decide_text(setting, r"f(x_3) - f(x_*) \le \tau \|x_0 - x_*\|^2")
    assert result.verdict == "proved"
    assert float(result.constants[0].upper) == pytest.approx(0.042893, abs=1e-6)


@pytest.mark.parametrize(
    ("bounds", "expected"), [(r"\gamma > 0", Fraction(2, 11)), (r"0 < \gamma \le 1/20", Fraction(1, 20))]
)
def test_choose_tunes_a_rate_within_its_bounds(bounds, expected):
    setting = NUMERIC + f"let {bounds}\n" + define_descent(r"\gamma") + "choose \\gamma\n" + RATE
    result = decide_text(setting, DISTANCE)
    assert [value.number for _, value in result.chosen] == [expected]
    assert result.constants[0].upper == (1 - expected) ** 2


def test_choose_names_a_parameter_that_has_no_value():
    setting = SMOOTH + "let \\gamma > 0\n" + define_descent(r"\gamma") + "choose \\gamma\nfind least \\tau"
    result = decide_text(setting, r"f(x_1) - f(x_*) \le \tau \|x_0 - x_*\|^2")
    assert result.verdict == "undecided"
    assert "`let L = 1`" in result.remarks[0]
