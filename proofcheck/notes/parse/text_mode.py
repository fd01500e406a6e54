"""Converts text within a formula: into a name, into prose or, where it holds only symbols, into mathematics."""

import re
from collections.abc import Callable

from proofcheck.notes.parse.prose import WordRole, classify_words
from proofcheck.notes.parse.vocabulary import ACCENTS, FONTS, LETTERS, OPERATOR_WORDS, RELATIONS, SYNONYMS, TEXTS
from proofcheck.notes.scan.tokens import (
    ERROR_TOKEN,
    OPERATORS,
    PROSE,
    Token,
    Tokens,
    get_contents,
    get_span,
    split_tokens,
    walk_tokens,
)

_SPACE = re.compile(r"\\[ ,;:!]|~|\\(?:q?quad|space)\b")
_COMMAND = re.compile(r"\\[A-Za-z]+")
_REFERENCE = re.compile(r"\\(?:eq|c|C|auto)?ref$|\\cite[pt]?$|\\label$|\\(?:text)?color$")
_SMALL_SIZES = ("\\small", "\\footnotesize", "\\scriptsize", "\\tiny")
_KEYWORD_ROLES = (WordRole.QUANTIFIER, WordRole.CONDITION, WordRole.CONJUNCTION, WordRole.CONSEQUENCE)


def convert_text(command: Token, group: Token, normalize: Callable[[Tokens], list[Token]]) -> list[Token]:
    """Return the tokens for the argument `group` of a text command. `normalize` handles the mathematics in it."""
    parts, _ = split_tokens(get_contents(group), ("$", "\\(", "\\)"))
    output: list[Token] = []
    for index, part in enumerate(parts):
        words = _join_words(part)
        if index % 2 or _is_formula(part, words):
            output += apply_font("\\mathbf" if command.text == "\\textbf" and not index % 2 else "", normalize(part))
        elif words.lower().replace(" ", "") in OPERATOR_WORDS:
            output.append(convert_word(words.replace(" ", ""), command, group))
        elif len(parts) == 1 and re.fullmatch("[A-Za-z]+", words) and classify_words(words) is WordRole.UNKNOWN:
            output += apply_font(
                "\\mathbf" if command.text == "\\textbf" else "", [convert_word(words, command, group)]
            )
        elif words.strip():
            output.append(Token(PROSE, *get_span(command, group), words=words.strip()))
    return output


def _join_words(tokens: Tokens) -> str:
    """Return the typeset text of `tokens`, without the keys of references and the names of colors."""
    texts = []
    for index, token in enumerate(tokens):
        if token.inner is not None:
            texts.append("" if index and _REFERENCE.match(tokens[index - 1].text) else _join_words(token.inner))
        elif token.text != ERROR_TOKEN and token.text not in TEXTS and not _REFERENCE.match(token.text):
            texts.append(token.text + " " * bool(_COMMAND.fullmatch(token.text)))
    return _SPACE.sub(" ", "".join(texts))


def _is_formula(tokens: Tokens, words: str) -> bool:
    """Return whether the text is a number, or has an operator or a relation sign and no word."""
    if re.search(r"[^\W\d_]{2}", _COMMAND.sub(" ", words)) or re.fullmatch(r"\s*[(\[].*[)\]]\W*", words):
        return False
    texts = {SYNONYMS.get(token.text, token.text) for token in walk_tokens(tokens)}
    return bool(re.fullmatch(r"\s*\d+(?:\.\d+)?\s*", words)) or not texts.isdisjoint({*OPERATORS, "^", *RELATIONS})


def convert_word(word: str, *tokens: Token) -> Token:
    """Return the token for an upright `word` that spans `tokens`: a keyword, an operator or a name."""
    if len(word) > 1 and (classify_words(word) in _KEYWORD_ROLES or word.lower() in ("by", "since", "or", "otherwise")):
        return Token(PROSE, *get_span(*tokens), words=word)
    return Token(
        OPERATOR_WORDS.get(word.lower(), word if len(word) == 1 else f"\\mathrm{{{word}}}"), *get_span(*tokens)
    )


def mark_small_print(source: Tokens, tokens: list[Token]) -> list[Token]:
    """Return `tokens` as a remark in brackets if they are only words, which their `source` sets in small print."""
    if len(tokens) != 1 or not any(token.text in _SMALL_SIZES for token in source):
        return tokens
    word = re.fullmatch(r"\\mathrm\{(\w{3,})\}", tokens[0].text)
    if word is None and (tokens[0].text != PROSE or classify_words(tokens[0].words) is not WordRole.UNKNOWN):
        return tokens
    return [tokens[0]._replace(text=PROSE, words=f"({word[1] if word else tokens[0].words})")]


def apply_font(command: str, tokens: Tokens) -> list[Token]:
    """Set the letters outside scripts in the font of `command`. Each records `command` in its `words`."""
    font = FONTS.get(command, "")
    output: list[Token] = []
    for token in tokens:
        if token.inner is not None and output and output[-1].text in ACCENTS:
            token = token._replace(inner=tuple(apply_font(command, token.inner)))
        if command and token.text in LETTERS:
            token = token._replace(text=f"{font}{{{token.text}}}" if font else token.text, words=command)
        output.append(token)
    return output
