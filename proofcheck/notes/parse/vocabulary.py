"""The commands and words that the parser knows, grouped by their role in a formula."""

import re
from enum import Enum

from proofcheck.notes.scan.tokens import DOTS, GAP, ROW, SIGNS
from proofcheck.printing.names import GREEK

NOTE = "<note>"  # an annotation of a sign, a brace or a row; `inner` holds its tokens
TERM_LABEL = "<label>"  # a term under a brace; `inner` holds the groups of the term and of its label
UNKNOWN_SIGN = "<relation>"  # stands for a token that may be a relation sign
VALUE = "<value>"  # stands for a tree that was read already; `words` holds its index in `Reader.values`


class Variant(Enum):
    """An evident reading other than the default one. The value describes it."""

    WIDE_REACH = "each sum or unbracketed expectation takes in all the terms after it"
    RANGE_FROM_ONE = "a range without a lower bound starts at 1"
    SQUARE_INSIDE = "the square after an expectation stands inside it"


def split_commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


SYNONYMS = {
    command: meaning
    for meaning, names in {
        "\\le": "leq leqslant leqq eqslantless",
        "\\ge": "geq geqslant geqq eqslantgtr",
        "<": "lt lneq lneqq lvertneqq textless",
        ">": "gt gneq gneqq gvertneqq textgreater",
        "\\ne": "neq",
        ":=": "coloneqq coloneq Coloneqq triangleq doteq colonequals equiv gets leftarrow longleftarrow",
        "=:": "eqqcolon eqcolon",
        ":": "colon vcentcolon ordinarycolon",
        "*": "ast star",
        "'": "prime",
        "|": "vert mid",
        "[": "lbrack",
        "]": "rbrack",
        "\\{": "lbrace",
        "\\}": "rbrace",
        "\\|": "Vert parallel textbardbl",
        "\\langle": "lang",
        "\\rangle": "rang",
        "\\cdot": "times cdotp bullet",
        "\\top": "intercal",
        "\\frac": "dfrac tfrac cfrac nicefrac sfrac",
        "\\bar": "overline widebar",
        "\\hat": "widehat",
        "\\tilde": "widetilde",
        "\\log": "ln",
        "\\nabla": "triangledown bigtriangledown",
        "\\implies": "Rightarrow Longrightarrow",
        "\\iff": "Leftrightarrow Longleftrightarrow Leftarrow Longleftarrow impliedby leftrightarrow",
        "\\to": "rightarrow longrightarrow rightharpoonup searrow nearrow downarrow uparrow",
        "\\mapsto": "longmapsto",
        "\\mathbb{R}": "R reals Reals",
        "\\mathbb{N}": "N natnums",
        DOTS: "ldots cdots dotsc dotsb dotsm dotso hdots vdots",
        GAP: "quad qquad hfill hfil",
        ROW: "cr newline",
    }.items()
    for command in split_commands(names)
}
# Commands that are read as their synonym but look different, so that an author may use both as separate names.
DISTINCT_GLYPHS = split_commands("star overline widehat widetilde")
# Commands that typeset nothing, or only change the size, color or frame of what follows.
IGNORED = {" ", "$"} | split_commands(
    ", : ! > / ( ) [ ] displaystyle textstyle scriptstyle limits nolimits nonumber notag thinspace enspace allowbreak "
    "displaybreak relax pause small footnotesize scriptsize normalsize large Large space unskip ignorespaces nonscript "
    "xspace mathstrut strut protect middle mathop mathrel mathbin mathord mathopen mathclose ensuremath boxed qedhere "
    "mathclap mathllap mathrlap clap llap rlap lefteqn shoveleft shoveright Aboxed alert it hline delimsize "
    "negthinspace medspace thickspace negmedspace negthickspace enskip IEEEnonumber IEEEyesnumber IEEEyessubnumber "
    "IEEEnosubnumber IEEEeqnarraynumspace IEEEQEDhere MoveEqLeft displaylines eqalign cancel bcancel xcancel "
    "mathinner mathpunct nobreak boldmath unboldmath scriptscriptstyle tiny leavevmode substack"
)
END_MARKS = split_commands("qed QED square blacksquare Box checkmark blacktriangleright lozenge blacklozenge")
LOGICAL_WORDS = {
    **dict.fromkeys(("\\therefore", "∴", "\\leadsto", "\\rightsquigarrow"), "therefore"),
    **dict.fromkeys(("\\because", "∵"), "because"),
    **dict.fromkeys(("\\land", "\\&"), "and"),
    "\\lor": "or",
}
SPACES = ("\\;", "\\ ", "~")
# For each command, the number of its leading arguments that are not typeset. Options in brackets are skipped too.
HIDDEN_ARGUMENTS = {
    **dict.fromkeys(split_commands("smash mathmakebox mathmbox"), 0),
    **dict.fromkeys(
        split_commands(
            "label color mathcolor textcolor colorbox vphantom vspace cssId class htmlClass cancelto mspace raisebox "
            "scalebox stepcounter refstepcounter tikzmark index"
        ),
        1,
    ),
    **dict.fromkeys(split_commands("multicolumn IEEEeqnarraymulticol resizebox addtocounter setcounter fcolorbox"), 2),
}
OVERLAYS = split_commands("uncover only onslide visible alert action")
SIZES = re.compile(r"\\(?:m?(left|right)|[bB]igg?([lrm]?))")
SIDED = {
    "l": {"<": "\\langle", "|": "\\lvert", "\\|": "\\lVert"},
    "r": {">": "\\rangle", "|": "\\rvert", "\\|": "\\rVert"},
    "": {"<": "\\langle", ">": "\\rangle"},
}
FONTS = {
    **dict.fromkeys(split_commands("mathbf boldsymbol bm pmb bold vec mathbfit symbf bf overrightarrow"), "\\mathbf"),
    **dict.fromkeys(split_commands("mathcal mathscr cal"), "\\mathcal"),
    **dict.fromkeys(split_commands("mathbb mathds Bbb mathbbm"), "\\mathbb"),
    **dict.fromkeys(split_commands("mathrm mathit mathnormal mathup mathsf mathtt operatorname rm sf"), ""),
    "\\mathfrak": "\\mathfrak",
}
SWITCHES = split_commands("bf cal rm sf")
TEXTS = split_commands(
    "text textrm textit textbf textsf texttt textnormal textup textsc textsl mbox hbox makebox emph fbox"
)
LAID_OUT = re.compile(r"(?:equation|(?:fl|x)?align|gather|multline|eqnarray|displaymath|dmath|split|subequations).*")
WITH_COLUMNS = re.compile(r"(?:x?alignat|alignedat|array|IEEEeqnarray|empheq)\*?")
ACCENTS = split_commands("bar hat tilde check breve underline dot ddot")
ARITY = {"\\frac": 2, "\\sqrt": 1, "^": 1, "_": 1, **dict.fromkeys(ACCENTS, 1)}
LETTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") | split_commands(" ".join([*GREEK, "ell"]))
OPERATOR_WORDS = {
    **{word: "\\" + word for word in ("min", "max", "inf", "sup", "exp", "log")},
    **{word: f"\\mathrm{{{word}}}" for word in ("prox", "proj", "argmin", "argmax")},
    "ln": "\\log",
}
# Relations that proofcheck does not decide. Each makes an unread link.
OTHER_RELATIONS = {UNKNOWN_SIGN} | split_commands(
    "ne approx approxeq sim simeq cong propto in notin ni subset subseteq subsetneq supset supseteq preceq succeq prec "
    "succ preccurlyeq succcurlyeq ll gg lll ggg lesssim gtrsim lessapprox gtrapprox asymp nleq ngeq nless ngtr "
    "nleqslant ngeqslant lessgtr gtrless perp"
)
MAP_ARROWS = split_commands("to mapsto")
RELATIONS = frozenset(SIGNS) | OTHER_RELATIONS | MAP_ARROWS
# Standard commands that are no relation sign. Any other command between two terms may be one.
NON_RELATIONS = split_commands(
    "frac sqrt nabla partial sum prod int iint oint lim liminf limsup min max inf sup arg argmin argmax exp log sin "
    "cos tan det dim ker infty cdot circ odot otimes oplus pm mp cup cap setminus bigcup bigcap wedge vee top bot "
    "dots ddots binom langle rangle lVert rVert lvert rvert lfloor rfloor lceil rceil dagger emptyset varnothing "
    "forall exists implies iff backslash div"
)
