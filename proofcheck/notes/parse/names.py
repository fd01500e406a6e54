"""How a name is written: its letter, its accents and its scripts."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from proofcheck.notes.parse.vocabulary import ACCENTS, LETTERS, SWITCHES
from proofcheck.notes.scan.source import Unreadable
from proofcheck.notes.scan.tokens import (
    GAP,
    PROSE,
    Cursor,
    Token,
    Tokens,
    get_contents,
    get_span,
    make_parse_error,
    walk_tokens,
)

# The letters that may stand for a step or a horizon without being declared.
INTEGER_LETTERS = frozenset("ijklmnrstJKMNST") | {"\\ell"}
HORIZONS = frozenset("KNT")
ADORNMENTS = ("*", "+", "-")
_BOLD = re.compile(r"\\mathbf\{(\\?\w+)\}")
_UPRIGHT_WORD = re.compile(r"\\mathrm\{(\w+)\}|\\(min|max|inf|sup)$")
_CLOSERS = {"{": "}", "(": ")", "[": "]", "\\{": "\\}", "\\langle": "\\rangle"}


def remove_bold(tex: str) -> str:
    return _BOLD.sub(r"\1", tex)


def _format_script(tokens: Tokens, is_verbatim: bool = False) -> str:
    """Return `tokens` as TeX with every bracket and word, so that different labels have different texts.

    With `is_verbatim`, the commands that set words upright are kept.
    """
    text = ""
    for token in tokens:
        if token.text == PROSE:
            part = " ".join(re.sub(r"[^\w+\-',./()= ]", " ", token.words).split())
            part = f"\\text{{{part}}}" if is_verbatim else part
        elif token.inner is None and is_verbatim:
            part = "" if token.text == GAP else token.words if token.text == "*" and token.words else token.text
        elif token.inner is None:
            part = "" if token.text == GAP else _UPRIGHT_WORD.sub(r"\1\2", token.text)
        elif (
            token.text == "{" and len(token.inner) == 1 and len(token.inner[0].text) == 1 and text.endswith(("_", "^"))
        ):
            part = _format_script(token.inner, is_verbatim)
        else:
            part = token.text + _format_script(token.inner, is_verbatim) + _CLOSERS.get(token.text, token.text)
        text += " " * bool(part[:1].isalpha() and re.search(r"\\[A-Za-z]+$", text[-20:])) + part
    return text


class Script(NamedTuple):
    mark: str  # _ or ^
    tokens: Tokens
    group: Token

    @property
    def tex(self) -> str:
        """The script's text as it is part of a name."""
        return _format_script(self.tokens)

    @property
    def label(self) -> str:
        """The script's text without any brackets."""
        parts = (
            token.words if token.text == PROSE else token.text for token in walk_tokens(self.tokens) if not token.inner
        )
        return "".join(_UPRIGHT_WORD.sub(r"\1\2", part) for part in parts)

    @property
    def is_bracketed(self) -> bool:
        return len(self.tokens) == 1 and self.tokens[0].text in ("(", "[")

    @property
    def is_word(self) -> bool:
        label = self.label
        return (len(label) > 1 and label.isalpha()) or any(token.text == PROSE for token in self.tokens)

    @property
    def is_transpose(self) -> bool:
        return self.mark == "^" and self.label in ("T", "\\top") and not self.is_bracketed

    @property
    def is_numeric_power(self) -> bool:
        return self.mark == "^" and not self.is_bracketed and bool(re.fullmatch(r"-?(?:\\frac)?\d[\d/.]*", self.label))


class Key(NamedTuple):
    base: str
    below: str = ""
    above: str = ""
    indexed: str = ""  # for a sequence or a family of components: the mark of the script that holds the index

    @property
    def without_variants(self) -> Key:
        """The key without boldness, variant letter shapes and the position of a star."""
        base = remove_bold(self.base).replace("\\var", "\\")
        if self.below in ADORNMENTS and not self.above:
            return Key(base, "", self.below, self.indexed)
        return self._replace(base=base)

    @property
    def without_bold(self) -> Key:
        return self._replace(base=remove_bold(self.base))

    def format_tex(self) -> str:
        scripts = ((mark, label) for mark, label in (("_", self.below), ("^", self.above)) if label)
        return self.base + "".join(
            label if set(label) == {"'"} else mark + (label if len(label) == 1 else f"{{{label}}}")
            for mark, label in scripts
        )


@dataclass(frozen=True)
class Name:
    """A letter or word with its accents, and all the scripts that follow it, whatever they turn out to mean."""

    base: str
    scripts: tuple[Script, ...]
    head: Token  # its `words` hold the commands that were read as a synonym, such as \mathscr
    base_spelling: str = ""  # `base` with the author's font and accent commands

    def make_key(self, labels: tuple[Script, ...], index: Script | None = None) -> Key:
        below, above = ("".join(script.tex for script in labels if script.mark == mark) for mark in "_^")
        return Key(self.base, below, above, index.mark if index else "")

    @property
    def token(self) -> Token:
        return Token(
            self.make_key(self.scripts).format_tex(), *get_span(self.head, *(script.group for script in self.scripts))
        )

    def format_spelling(self, index: Script | None = None) -> str:
        """Return the name as its author writes it, with macros expanded and # in place of the script `index`."""
        text = self.base_spelling or self.base
        for script in self.scripts:
            if script is index:
                opener = script.tokens[0].text if script.is_bracketed else ""
                text += f"{script.mark}{{{opener}#{_CLOSERS.get(opener, '')}}}"
            elif script.group.text == "'":
                text += "'"
            else:
                tex = _format_script(script.tokens, is_verbatim=True)
                text += script.mark + (tex if len(tex) == 1 else f"{{{tex}}}")
        return text

    @property
    def style(self) -> str:
        """The commands that change how the name looks, but not its key."""
        stars = (token.words for script in self.scripts for token in script.tokens if token.text == "*")
        return "".join([self.head.words, *stars])

    @property
    def without_powers(self) -> Name:
        return replace(self, scripts=tuple(script for script in self.scripts if not script.is_numeric_power))


def begins_name(text: str) -> bool:
    return text in LETTERS or text in ACCENTS or (text.startswith("\\math") and text.endswith("}"))


def read_scripts(cursor: Cursor) -> list[Script]:
    scripts: list[Script] = []
    while cursor.peek() in ("_", "^", "'"):
        mark = cursor.take()
        group = mark if mark.text == "'" else cursor.take()
        tokens = get_contents(group)
        # x^{*T} and \sigma^{*2} hold two scripts in one superscript.
        is_pair = len(tokens) == 2 and (
            tokens[0].text == "*" or tokens[1].text == "\\top" or (tokens[0].text, tokens[1].text) == ("(", "T")
        )
        if mark.text == "^" and is_pair:
            scripts += [Script("^", [token], group) for token in tokens]
        elif tokens:
            scripts.append(Script("_" if mark.text == "_" else "^", tokens, group))
        if len(scripts) > 4:
            raise make_parse_error("there are more than 4 scripts in a row; add parentheses", mark)
    return scripts


def read_name(cursor: Cursor) -> Name:
    head = cursor.take()
    if head.text not in ACCENTS:
        if not begins_name(head.text) and head.text != "\\nabla":
            raise make_parse_error(
                head.words or f"expected a name in place of '{head.text}'; write one such as x_k", head
            )
        letter = head.text.rstrip("}").rpartition("{")[2]
        spelling = f"{head.words}{{{letter}}}" if head.words and head.words not in SWITCHES else head.text
        return Name(head.text, tuple(read_scripts(cursor)), head, spelling)
    group = cursor.take()
    inside = Cursor(get_contents(group), head)
    name = read_name(inside)
    if inside:
        raise make_parse_error(f"'{head.text}' covers more than a name; define a name for it", head, group)
    accented = Token(head.text, *get_span(head, group), words=head.words + name.head.words)
    spelling = f"{head.words or head.text}{{{name.base_spelling}}}"
    return Name(f"{head.text}{{{name.base}}}", (*name.scripts, *read_scripts(cursor)), accented, spelling)


def parse_name(tokens: Tokens) -> Name | None:
    """Return the name that `tokens` spell, or None if they are anything else."""
    if not tokens or not begins_name(tokens[0].text):
        return None
    cursor = Cursor(tokens, tokens[0])
    try:
        name = read_name(cursor)
    except Unreadable:
        return None
    return None if cursor else name
