"""Pairs the brackets of a normalized formula. An unpaired one stays a plain token, and affects only its own side."""

from proofcheck.notes.scan.tokens import GAP, OPERATORS, PROSE, ROW, SIGNS, Token, Tokens, check_nesting

NORM, BAR, ANGLE = "\\|", "|", "\\langle"
_OPENERS = {"(": "(", "[": "[", "\\{": "\\{", ANGLE: ANGLE, "\\lVert": NORM, "\\lvert": BAR}
_CLOSERS = {")": "(", "]": "[", "\\}": "\\{", "\\rangle": ANGLE, "\\rVert": NORM, "\\rvert": BAR}
_EXPECTS_TERM = frozenset({*OPERATORS, *SIGNS, *_OPENERS, ",", NORM, BAR})


def pair_brackets(tokens: Tokens, depth: int = 0) -> list[Token]:
    """Return `tokens` with each pair of brackets as one token. A half-open interval has its closer in `words`."""
    if all(token.inner is None and (token.text.isalnum() or token.text in OPERATORS) for token in tokens):
        return list(tokens)
    output: list[Token] = []
    opened: list[int] = []

    def close_group(closer: Token) -> None:
        index = opened.pop()
        opener, inner = output[index], _remove_layout(output[index + 1 :])
        is_half_open = opener.text in "([" and _CLOSERS[closer.text] != opener.text
        output[index:] = [Token(opener.text, opener.start, closer.end, inner, closer.text if is_half_open else "")]

    for token in _find_angle_brackets(_neutralize_unpaired_norms(tokens)):
        text = token.text
        innermost = output[opened[-1]].text if opened else ""
        if token.inner is not None:
            output.append(token._replace(inner=tuple(pair_brackets(token.inner, depth + len(opened) + 1))))
        elif (
            text in (NORM, BAR)
            and innermost == text
            and (output[-1].inner is not None or output[-1].text not in _EXPECTS_TERM)
        ):
            close_group(token)
        elif text in _OPENERS or text in (NORM, BAR):
            opened.append(len(output))
            check_nesting(depth + len(opened), token)
            output.append(token._replace(text=_OPENERS.get(text, text)))
        elif text in _CLOSERS:
            # A bar that is still open here was the bar of a condition.
            if innermost == BAR and _CLOSERS[text] != BAR:
                opened.pop()
                innermost = output[opened[-1]].text if opened else ""
            is_interval = (
                innermost in ("(", "[") and text in ")]" and opened[-1] > 0 and output[opened[-1] - 1].text == "\\in"
            )
            if innermost == _CLOSERS[text] or is_interval:
                close_group(token)
            else:
                output.append(token._replace(text=BAR) if text == "\\rvert" else token)
        else:
            begins_row = bool(output) and (output[-1].text == ROW or output[-1].words == "&")
            while text in SIGNS and opened and (begins_row or output[opened[-1]].text in (NORM, BAR, ANGLE)):
                opened.pop()
            output.append(token)
    return output


def _remove_layout(tokens: Tokens) -> tuple[Token, ...]:
    """Remove gaps, and row breaks beside an operator or a comma. Any other break could be that of a matrix."""
    kept = [token for token in tokens if token.text != GAP and not (token.text == ROW and token.words)]
    texts = [ROW, *(token.text for token in kept), ROW]
    break_points = (*OPERATORS, ",")
    return tuple(
        token
        for index, token in enumerate(kept)
        if token.text != ROW or not (texts[index] in break_points or texts[index + 2] in break_points)
    )


def _neutralize_unpaired_norms(tokens: Tokens) -> Tokens:
    """Treat \\lVert and \\rVert as \\| if their counts differ, as in \\lVert v \\lVert."""
    sided = ("\\lVert", "\\rVert")
    texts = [token.text for token in tokens]
    if texts.count(sided[0]) == texts.count(sided[1]):
        return tokens
    return [token._replace(text=NORM) if token.text in sided else token for token in tokens]


def _find_angle_brackets(tokens: Tokens) -> list[Token]:
    """Read `<a, b>` as an inner product, where the formula has a relation besides."""
    output = list(tokens)
    has_relation = any(token.text in SIGNS and token.text not in "<>" for token in tokens)
    opener, has_comma = None, False
    for index, token in enumerate(tokens):
        if token.text == ">" and opener is not None and has_comma:
            if has_relation or not opener or tokens[opener - 1].text in (*OPERATORS, *SIGNS):
                output[opener], output[index] = output[opener]._replace(text=ANGLE), token._replace(text="\\rangle")
            opener = None
        elif token.text in (*SIGNS, GAP, ROW, PROSE):
            opener, has_comma = index if token.text == "<" else None, False
        has_comma = has_comma or token.text == ","
    return output
