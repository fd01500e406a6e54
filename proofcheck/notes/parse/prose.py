"""Classifies the words of a display by their effect on the relations around them."""

import re
from enum import Enum, auto


class WordRole(Enum):
    EMPTY = auto()
    QUANTIFIER = auto()  # "for all": names and their ranges follow
    CONDITION = auto()  # "if": a hypothesis follows
    CONJUNCTION = auto()  # "and": another item of the same kind follows
    CONSEQUENCE = auto()  # "so": a claim follows
    REASON = auto()  # "by convexity": the rest of the row justifies the claim
    RESTRICTION = auto()  # "for small steps": the claim may hold only in some cases
    OPERATION = auto()  # "plus noise", "is false": the formula alone is not the claim
    UNKNOWN = auto()


_QUANTIFIER = re.compile(
    r"(?:and |valid |holds |which holds )?(?:for ?(?:all|every|any|each|arbitrary)|pour tout|für alle|para todo"
    r"|per ogni|для всех)"
)
_CONDITION = re.compile(
    r"(?:and |valid |holds |which holds )?(?:if|when|whenever|provided(?: that)?|assuming(?: that)?|as long as|where"
    r"|with|given|for|such that)"
)
_CONJUNCTION = re.compile(
    r"and(?: also)?|as well as|while|whereas|et|und|a\.s|almost surely|always"
    r"|for (?:all|each|every|any) (?:step|iteration)s?"
)
_CONSEQUENCE = re.compile(
    r"(?:(?:and|or),? )?(?:so|then|thus|hence|therefore|consequently|i\.e|that is|we (?:have|get|obtain)|so that|whence"
    r"|equivalently|put differently|in other words|in particular|it holds(?: that)?|it follows that|donc|also"
    r"|(?:which|this) (?:gives|yields|implies|means|shows)(?: that)?|giving|yielding)"
)
_REASON_OPENER = re.compile(
    r"(?:(?:where|here|and),? )?(?:we (?:have )?)?(?:by|since|because|using|used?|from|as|due|via|see|recall|note|cf"
    r"|def(?:n|inition|ining)?|appl(?:y|ied)|follows|thanks|car|par|da|weil|nach|por)\b"
)
_NAMED_REASON = re.compile(
    r"\b(?:(?:strongly[ -])?convex(?:ity)?|concavity|smooth(?:ness)?|monotonicity|(?:co-?)?coercivity|lipschitz\w*"
    r"|non-?expansive\w*|(?:bi)?linearity|symmetry|independence|tower|induction|ineq\w*|lemma|theorem|proposition"
    r"|corollary|definition|identity|property|optimality|unbiased\w*|update|young\w*|jensen\w*|cauchy|pythagor\w*"
    r"|telescop\w*|assumption|hypothesis|algebra|rearrange\w*|simplif\w*|expand|geometric|triangle|eqn?)\b"
)
# "Dropping a term" is a reason.
_ACTION = re.compile(r"\w{3,}ing\b")
# These restrict a claim even inside a reason.
_RESTRICTION = re.compile(
    r"\b(?:iff?|when|whenever|provided|unless|assum(?:e|ing)|suppos\w+|long as|otherwise|except|cases?|small|large"
    r"|enough|sufficiently|suitabl\w+|appropriate\w*|choos\w+|choice|sett?ing|let|letting|pick\w*|putting|requir\w+"
    r"|taking(?! (?:the |an? |total |full |conditional )*(?:expect|sum|norm|square|inner|gradient))|probabilit\w+"
    r"|w\.?(?:h\.?)?p|in (?:expectation|distribution|law|mean|general|the limit)|on (?:average|the event)|approx\w*"
    r"|roughly|asymptotic\w*|up to|eventually|local(?:ly)?|near|typically|usually|ignoring|neglecting|odd|even"
    r"|quadratics?|(?:first|second|higher)[ -]order"
    r"|si|falls|wenn|если|при)\b|\?"
)
# These do so only outside one: "by Lemma 2 with y = x".
_WEAK_RESTRICTION = re.compile(
    r"\b(?:some|exists?|or|only|for|where|with|given|such that|subject to|s\.t|implies|under|pour|für|для)\b"
)
_OPERATION = re.compile(
    r"^(?:[+*/^=<>]|-\s|\\(?:cdot|times|le|ge)\b|(?:not|twice|half|plus|minus|times|over|divided|multiplied|squared|mod(?:ulo)?)\b)"
    r"|\b(?:false|wrong|fails?|incorrect|untrue|(?:not|never|n't) (?:hold|true|valid)\w*)\b"
)
_RELATION_SIGN = re.compile(r"[=<>]|\\(?:[lg]eq?|neq?)(?![A-Za-z])")


def classify_words(words: str) -> WordRole:
    """Return the role of the text `words`, which may include its surrounding brackets and punctuation."""
    stripped = " ".join(words.split()).strip(" ,.:;()[]")
    text = stripped.lower()
    if not text:
        return WordRole.EMPTY
    for pattern, role in (
        (_QUANTIFIER, WordRole.QUANTIFIER),
        (_CONDITION, WordRole.CONDITION),
        (_CONJUNCTION, WordRole.CONJUNCTION),
        (_CONSEQUENCE, WordRole.CONSEQUENCE),
    ):
        if pattern.fullmatch(text):
            return role
    if _OPERATION.search(text):
        return WordRole.OPERATION
    if _RESTRICTION.search(text):
        return WordRole.RESTRICTION
    if _REASON_OPENER.match(text) or _ACTION.match(text):
        return WordRole.REASON
    if _WEAK_RESTRICTION.match(text):
        return WordRole.RESTRICTION
    if _NAMED_REASON.search(text):
        return WordRole.REASON
    return WordRole.RESTRICTION if _WEAK_RESTRICTION.search(text) else WordRole.UNKNOWN


def is_proper_name(words: str) -> bool:
    """Return whether `words` is a name or a reference, such as "Cauchy-Schwarz", "PL" or "(A2)"."""
    return all(word[0].isupper() or len(word) == 1 for word in re.findall(r"[^\W\d_]+", words))


def contains_relation_sign(words: str) -> bool:
    return bool(_RELATION_SIGN.search(words))
