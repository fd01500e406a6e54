"""Removes the typesetting from a formula, and gives each symbol one spelling. Nothing that is typeset is dropped."""

import re

from proofcheck.notes.parse import text_mode
from proofcheck.notes.parse.vocabulary import (
    ACCENTS,
    ARITY,
    DISTINCT_GLYPHS,
    END_MARKS,
    FONTS,
    HIDDEN_ARGUMENTS,
    IGNORED,
    LAID_OUT,
    LETTERS,
    LOGICAL_WORDS,
    NOTE,
    OPERATOR_WORDS,
    OVERLAYS,
    RELATIONS,
    SIDED,
    SIZES,
    SPACES,
    SWITCHES,
    SYNONYMS,
    TERM_LABEL,
    TEXTS,
    UNKNOWN_SIGN,
    WITH_COLUMNS,
)
from proofcheck.notes.scan.tokens import (
    GAP,
    OPERATORS,
    PROSE,
    ROW,
    SIGNS,
    Cursor,
    Token,
    Tokens,
    check_nesting,
    get_contents,
    get_span,
    join_tokens,
    make_error_token,
    split_tokens,
)

_LENGTH = re.compile(r"(?:(?:plus|minus)?[-+]?(?:[\d.]+(?:mu|em|ex|pt|[cm]m|in)|[\d.]*\\\w+(?:skip|space|sep)))+")
_DIGRAPHS = {(":", "="): ":=", ("<", "<"): "\\ll", (">", ">"): "\\gg", ("\\not", "="): "\\ne"}
_REFERENCES = ("\\eqref", "\\ref", "\\cref", "\\Cref", "\\autoref", "\\cite", "\\citep", "\\footnotemark")
_BRACES = ("\\underbrace", "\\overbrace", "\\underbracket", "\\overbracket")
_PLAIN = LETTERS | frozenset("0123456789+-(),") | {"\\|", "\\nabla"}  # tokens that are never changed
_OPENERS, _CLOSERS = ("(", "[", "\\langle", "\\lVert"), (")", "]", "\\rangle", "\\rVert")


def normalize_tokens(tokens: Tokens, annotations: list[Token], depth: int = 0) -> list[Token]:
    """Return `tokens` with braces only around the arguments of commands.

    What is typeset above a sign, under a brace or in a tag is appended to `annotations`.
    """
    if not tokens:
        return []
    check_nesting(depth, tokens[0])
    if all(token.text in _PLAIN for token in tokens):
        return list(tokens)
    halves, bars = split_tokens(tokens, ("\\over",))
    if len(bars) == 1 and not any(token.text == "\\buildrel" for token in tokens):
        groups = [
            Token("{", *get_span(bars[0], *half), tuple(normalize_tokens(half, annotations, depth + 1)))
            for half in halves
        ]
        return [bars[0]._replace(text="\\frac"), *groups]
    return _Normalizer(tokens, annotations, depth).run()


class _Normalizer:
    def __init__(self, tokens: Tokens, annotations: list[Token], depth: int) -> None:
        self.cursor = Cursor([token for token in tokens if token.text != " "], tokens[0])
        self.annotations, self.depth = annotations, depth
        self.output: list[Token] = []

    def run(self) -> list[Token]:
        while self.cursor:
            token = self.cursor.take()
            if token.text in _PLAIN and self._previous != "\\not":
                self.output.append(token)
            else:
                self._read_token(token)
        return self.output

    def _normalize(self, tokens: Tokens) -> list[Token]:
        return normalize_tokens(tokens, self.annotations, self.depth + 1)

    @property
    def _previous(self) -> str:
        return self.output[-1].text if self.output else ""

    def _take_raw_argument(self) -> Token:
        """Take the next argument. An unbraced font or accent command takes its own argument with it."""
        taken = []
        while self.cursor:
            taken.append(self.cursor.take())
            if taken[-1].text not in FONTS and taken[-1].text not in TEXTS | ACCENTS:
                break
        if len(taken) == 1 and taken[0].text == "{":
            return taken[0]
        return Token("{", *get_span(self.cursor.last, *taken), tuple(taken))

    def _take_argument(self) -> Token:
        group = self._take_raw_argument()
        return group._replace(inner=tuple(self._normalize(get_contents(group))))

    def _skip_option(self, pattern: str, opener: str = "[", closer: str = "]") -> None:
        """Skip an option such as [2mm] or <2->, if its text matches `pattern`."""
        if self.cursor.peek() == opener:
            ahead = [self.cursor.peek(offset) for offset in range(20)]
            if closer in ahead and re.fullmatch(pattern, "".join(ahead[1 : ahead.index(closer)])):
                self.cursor.at += ahead.index(closer) + 1

    def _skip_length(self) -> None:
        match = _LENGTH.match("".join(self.cursor.peek(offset) for offset in range(40)))
        remaining = len(match[0]) if match else 0
        while remaining > 0:
            remaining -= len(self.cursor.take().text)

    def _annotate(self, anchor: Token, tokens: Tokens) -> None:
        if tokens:
            self.annotations.append(Token(NOTE, anchor.start, anchor.end, tuple(tokens)))

    def _read_token(self, token: Token) -> None:
        text, cursor = SYNONYMS.get(token.text, token.text), self.cursor
        # In |a| \mid x the two bars are no norm.
        if text == "|" and token.text == cursor.peek():
            self.output.append(Token("\\|", token.start, cursor.take().end))
            return
        if text != token.text:
            token = token._replace(text=text, words=token.text if token.text in DISTINCT_GLYPHS else token.words)
        if text == "{":
            self._splice_group(
                token, text_mode.mark_small_print(get_contents(token), self._normalize(get_contents(token)))
            )
        elif size := SIZES.fullmatch(text):
            self._read_delimiter((size[1] or size[2] or "")[:1])
        elif text in ARITY:
            self._read_command(token)
        elif text in FONTS:
            self._read_font(token)
        elif text in TEXTS:
            self._skip_option(".*")
            self._skip_option("[lcrs]")
            self.output += text_mode.convert_text(token, self._take_raw_argument(), self._normalize)
        elif self._read_layout(token) or self._read_annotated(token):
            pass
        elif text in ("\\begin", "\\end"):
            self._read_environment(token, join_tokens(get_contents(self._take_raw_argument())))
        elif (self._previous, text) in _DIGRAPHS:
            self.output[-1] = token._replace(text=_DIGRAPHS[self._previous, text])
        elif self._previous == "\\not":
            self.output[-1] = token._replace(text=UNKNOWN_SIGN, words=f"\\not{text}")
        else:
            self.output.append(token)

    def _read_layout(self, token: Token) -> bool:
        """Read a command that only arranges the formula. Return False if `token` is none."""
        text, cursor = token.text, self.cursor
        if text in OVERLAYS:
            self._skip_option(r"[-+.,\d()]+", "<", ">")
            if text == "\\only" and (cursor.peek(), cursor.peek(1)) == ("{", "\\only"):
                self.output.append(
                    make_error_token("these overlays replace each other; give each a display of its own", token)
                )
        elif text in SPACES:
            self.output += [token._replace(text=GAP)] if cursor.peek() in SPACES else []
        elif text == "&":
            self.output.append(token._replace(text=GAP, words="&"))
        elif text in HIDDEN_ARGUMENTS:
            self._skip_option(r"[\w.\\]+" if HIDDEN_ARGUMENTS[text] else r"[tb]+|[\d.]+[a-z]{2}|.*\\.*(?:width|of).*")
            self._skip_option("[lcr]" if text == "\\mathmakebox" else "")
            for _ in range(HIDDEN_ARGUMENTS[text]):
                self._take_raw_argument()
        elif text in ("\\kern", "\\mkern", "\\hskip", "\\mskip"):
            self._skip_length()
        elif text in ("\\hspace", "\\phantom", "\\hphantom", "\\intertext", "\\shortintertext", "\\noalign"):
            cursor.accept("*")
            self._take_raw_argument()
            self.output.append(token._replace(text=ROW if text.endswith(("text", "align")) else GAP))
        elif text == ROW:
            cursor.accept("*")
            self._skip_option(r"-?[\d.]*(?:[a-z]{2}|\\[a-z]+)")
            self.output.append(token)
        elif text == "\\vdotswithin":
            self._take_raw_argument()
            self.output.append(token._replace(text=SYNONYMS["\\vdots"]))
        else:
            return text in IGNORED
        return True

    def _read_annotated(self, token: Token) -> bool:
        """Read a command that typesets a remark on the formula. Return False if `token` is none."""
        text, cursor = token.text, self.cursor
        if text in _BRACES:
            body = self._take_argument()
            has_label = cursor.accept("^" if text.startswith("\\over") else "_")
            self._read_braced_term(token, body, self._take_argument() if has_label else None)
        elif text in ("\\overset", "\\stackrel", "\\underset"):
            note, base = self._take_argument(), self._take_raw_argument()
            is_braced = any(first.text in _BRACES for first in get_contents(base)[:1])
            base = base._replace(inner=tuple(self._normalize(get_contents(base))))
            if is_braced:
                self._read_braced_term(token, base, note)
            else:
                self._read_stacked(token, note, base)
        elif text == "\\xlongequal":
            self._read_stacked(token, self._take_argument(), token._replace(text="="))
        elif text == "\\buildrel":
            above = []
            while cursor and not cursor.accept("\\over"):
                above.append(cursor.take())
            self._read_stacked(
                token, token._replace(text="{", inner=tuple(self._normalize(above))), self._take_argument()
            )
        elif text in ("\\tag", "\\footnote"):
            cursor.accept("*")
            self._annotate(token, text_mode.convert_text(token, self._take_raw_argument(), self._normalize))
        elif text == "\\eqno":
            self._annotate(token, self._normalize(cursor.tokens[cursor.at :]))
            cursor.at = len(cursor.tokens)
        elif text == "\\xrightarrow":
            self._skip_option(".*")
            self._take_raw_argument()
            self.output.append(token._replace(text="\\to"))
        elif text in LOGICAL_WORDS:
            self.output.append(token._replace(text=PROSE, words=LOGICAL_WORDS[text]))
        elif text in END_MARKS or text in _REFERENCES:
            if text in _REFERENCES[:-1]:
                cursor.accept("*")
                self._take_raw_argument()
            self.output.append(token._replace(text=PROSE, words="()"))
        else:
            return False
        return True

    def _read_braced_term(self, command: Token, body: Token, label: Token | None) -> None:
        if label is not None:
            self._annotate(command, get_contents(label))
            self.annotations.append(Token(TERM_LABEL, command.start, label.end, (body, label)))
        self._splice_group(body, get_contents(body))

    def _read_command(self, token: Token) -> None:
        if token.text == "\\sqrt" and self.cursor.peek() == "[":
            self.output.append(make_error_token("only square roots are read; raise both sides to a power", token))
            return
        arguments = [self._take_argument() for _ in range(ARITY[token.text])]
        script = get_contents(arguments[0]) if token.text in "^_" else ()
        if token.text in "^_" and self._previous in RELATIONS:
            self._read_stacked(token, arguments[0], self.output.pop())
        elif len(script) == 1 and script[0].text in SIGNS and not self._previous.startswith("\\mathbb"):
            self.output += script  # a sign that a macro sets as a script of nothing
        else:
            self.output += [token, *arguments]

    def _splice_group(self, group: Token, inner: Tokens) -> None:
        """Drop the braces of `group`, as they are not typeset, unless the author may have meant them as brackets."""
        depth, is_sum = 0, False
        for index, token in enumerate(inner):
            depth += (token.text in _OPENERS) - (token.text in _CLOSERS)
            depth += (1 if depth % 2 == 0 else -1) if token.text == "\\|" else 0
            is_sum = is_sum or (token.text in ("+", "-") and 0 < index < len(inner) - 1 and not depth)
        if self._previous == "/" and len(inner) > 1:
            self.output += [Token("(", group.start, group.start), *inner, Token(")", group.end, group.end)]
            return
        if is_sum and not any(token.text in (ROW, *SIGNS) for token in inner):
            following = SYNONYMS.get(self.cursor.peek(), self.cursor.peek())
            is_left_open = self._previous in ("", "+", ",", ".", "\\|", GAP, ROW, *_OPENERS, *SIGNS)
            is_right_bound = following in ("^", "(", "[", "\\frac", "\\nabla", "\\cdot", "/", "\\left", *LETTERS)
            if is_right_bound or not (is_left_open or inner[0].text in OPERATORS):
                self.output.append(
                    make_error_token("it is unclear whether these braces group the sum; add parentheses", group)
                )
                return
        self.output += inner

    def _read_delimiter(self, side: str) -> None:
        cursor = self.cursor
        if cursor.accept(".") or not cursor:
            return
        delimiter = SYNONYMS.get(cursor.peek(), cursor.peek())
        if delimiter == "\\{" and cursor.peek(1) == "\\begin":
            cursor.take()
        elif delimiter in SIDED.get(side, {}):
            self.output.append(cursor.take()._replace(text=SIDED[side][delimiter]))

    def _read_stacked(self, command: Token, note: Token, base: Token) -> None:
        inner = list(get_contents(base))
        symbols = [token for token in inner if token.text != GAP]
        if len(symbols) == 1 and symbols[0].text in (*RELATIONS, "\\implies", "\\iff"):
            label = "".join(token.words or token.text for token in get_contents(note))
            if symbols[0].text == "=" and re.search(r"def\b|Delta|triangle", label):
                inner = [symbols[0]._replace(text=":=")]
            elif re.fullmatch(r"[dDP]|\\math\w+\{[dDP]\}", label):  # in distribution, in probability
                inner = [symbols[0]._replace(text=UNKNOWN_SIGN, words=f"\\overset{{{label}}}{{{symbols[0].text}}}")]
            self._annotate(symbols[0], get_contents(note))
            self.output += inner
        elif symbols:
            self.output += [*inner, command._replace(text="_" if command.text == "\\underset" else "^"), note]
        else:
            self._annotate(command, get_contents(note))

    def _read_environment(self, token: Token, name: str) -> None:
        cursor = self.cursor
        is_system = name.endswith("cases") and all(other.text in (ROW, GAP) for other in self.output[-3:])
        if token.text == "\\end" or is_system or LAID_OUT.fullmatch(name) or WITH_COLUMNS.fullmatch(name):
            if token.text == "\\begin":
                self._skip_option("[tbc]")
                if WITH_COLUMNS.fullmatch(name):
                    self._take_raw_argument()
            self.output.append(token._replace(text=ROW, words=name))
            return
        depth, start = 1, cursor.at
        while cursor and depth:
            depth += {"\\begin": 1, "\\end": -1}.get(cursor.take().text, 0)
        # The body is kept, so that its relation signs are accounted for.
        body = self._normalize(cursor.tokens[start : cursor.at - (not depth)])
        self._take_raw_argument()
        error = make_error_token(f"the environment '{name}' is not read; state each case in its own display", token)
        self.output.append(error._replace(inner=tuple(body) or None))

    def _read_font(self, command: Token) -> None:
        font, cursor = FONTS[command.text], self.cursor
        if command.text in SWITCHES:
            group = Token("{", *get_span(command, cursor.tokens[-1]), tuple(cursor.tokens[cursor.at :]))
            cursor.at = len(cursor.tokens)
        else:
            cursor.accept("*")
            group = self._take_raw_argument()
        inner = self._normalize(get_contents(group))
        is_letter = [len(token.text) == 1 and token.text.isalpha() for token in inner]
        word = join_tokens(inner[: is_letter.index(False) if False in is_letter else None])
        if word.lower() in OPERATOR_WORDS or (not font and len(word) > 1):
            if not font and re.search(r"[A-Za-z](?:\\[ ,;:]|~)+[A-Za-z]", join_tokens(get_contents(group))):
                self.output += text_mode.convert_text(command, group, self._normalize)
            else:
                self.output += [text_mode.convert_word(word, command, group), *inner[len(word) :]]
        elif len(inner) == 1:
            letter = inner[0]._replace(start=command.start, end=max(group.end, command.end))
            self.output += text_mode.apply_font(command.text, [letter])
        else:
            self._splice_group(group, text_mode.apply_font(command.text, inner))
