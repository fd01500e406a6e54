"""Names. In a tree a name is its TeX spelling, such as `\\mu`, `x_*` or `\\bar{x}`."""

import re
from functools import lru_cache

from proofcheck.errors import InputError

GREEK = dict(
    zip(
        "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi rho varrho "  # noqa: SIM905
        "sigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega".split(),
        "αβγδϵεζηθϑικλμνξπρϱστυϕφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        strict=True,
    )
)
_SPELLINGS = {"lamda": "lambda", "Lamda": "Lambda"}


def to_tex_name(name: str) -> str:
    """Return the TeX for a Python name: `mu` is `\\mu`, `f_low` is `f_{low}`, `x0` is `x_0`. TeX is kept."""
    if not isinstance(name, str):
        raise InputError(f"a name is text, such as 'x', not {type(name).__name__}")
    return _convert_name(name)


@lru_cache(maxsize=1024)
def _convert_name(name: str) -> str:
    if not re.fullmatch(r"[\w\\{}^*+\-', ]{1,80}", name) or name.count("{") != name.count("}"):
        raise InputError(f"{name!r} cannot be a name; use letters, digits and TeX such as x_* or \\bar{{x}}")
    if "\\" in name or "{" in name:
        return _replace_greek_letters(name)
    name = re.sub(r"^([^\W\d_]+)(\d+)$", r"\1_\2", name)
    name = re.sub(r"([_^])([^\W_]{2,})", r"\1{\2}", name)

    def greek(word: re.Match[str]) -> str:
        formatted = _SPELLINGS.get(word[0], word[0])
        return "\\" + formatted if formatted in GREEK else word[0]

    return _replace_greek_letters(re.sub(r"[A-Za-z]+", greek, name))


def _replace_greek_letters(name: str) -> str:
    """μ and `mu` print alike, so they must be one name."""
    for word, letter in GREEK.items():
        name = name.replace(letter, f"\\{word} ")
    return re.sub(r" (?![A-Za-z])", "", name)


def to_plain_name(name: str) -> str:
    """Return an identifier for sympy and JSON: `\\lambda` is `lamda`, `f_{low}` is `f_low`, `s_*` is `s_star`."""
    name = re.sub(r"\\(math[a-z]+|text[a-z]*|operatorname|boldsymbol)", "", name)
    for sign, word in (("*", "star"), ("+", "plus"), ("-", "minus"), ("'", "prime"), ("\\lambda", "lamda")):
        name = name.replace(sign, " " + word)
    return "_".join(re.findall(r"[^\W_]+", name))
