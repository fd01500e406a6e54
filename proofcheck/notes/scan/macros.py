"""The document's macros, with TeX's scoping, and their expansion in a formula."""

import re
from dataclasses import dataclass, field, replace

from proofcheck.errors import InputError
from proofcheck.notes.limits import MAX_EXPANDED_TOKENS, MAX_FORMULA_TOKENS
from proofcheck.notes.scan.tokens import Token, Tokens, make_error_token, make_parse_error

_SIZES = re.compile(r"\\[bB]igg?")
_TRUE, _FALSE = "\\BooleanTrue", "\\BooleanFalse"
_FORMULA_CONDITIONS = {"\\iftrue": True, "\\ifmmode": True, "\\iffalse": False}
STAR = "<star>"


@dataclass(frozen=True)
class Macro:
    body: tuple[str, ...]
    ends: tuple[str, ...] = ()  # for each argument, the token that ends it, or "" where it is one group
    opening: str = ""  # a token that must precede the arguments
    default: tuple[str, ...] | None = None  # of the first argument, which is then optional
    sized: bool = False  # may be followed by a star or a size
    primitive: bool = False  # the body has TeX's own meaning, whatever is defined later
    is_ambiguous: bool = False  # which definition is in force could not be determined
    source: str = field(default="", compare=False)  # the body as it was written
    is_tentative: bool = field(default=False, compare=False)  # defined in text that TeX may skip
    is_default: bool = field(default=False, compare=False)  # from --macros or a package; the document may define it


AMBIGUOUS = Macro((), is_ambiguous=True)


@dataclass
class _Scope:
    closer: str
    is_conditional: bool
    outer_definitions: dict[str, Macro | None] = field(default_factory=dict)
    global_definitions: dict[str, Macro] = field(default_factory=dict)


class Macros:
    def __init__(self) -> None:
        self.defined = {
            "\\IfBooleanTF": Macro(("#", "1"), ("",)),
            _TRUE: Macro(("#", "1"), ("", "")),
            _FALSE: Macro(("#", "2"), ("", "")),
        }
        self.environments: dict[str, str] = {}  # the code with which each of the document's environments begins
        self.revision = 0  # the number of changes to `defined`
        self._scopes: list[_Scope] = []
        self._scope_counts: dict[str, int] = {}
        self._token_count = [0]  # shared with the snapshots
        self._snapshot: tuple[int, Macros] | None = None

    def take_snapshot(self) -> Macros:
        """Return a copy that later definitions do not change. It is the same object while nothing is defined."""
        if self._snapshot is None or self._snapshot[0] != self.revision:
            copy = Macros()
            copy.defined, copy.environments = dict(self.defined), self.environments
            copy._token_count = self._token_count
            self._snapshot = self.revision, copy
        return self._snapshot[1]

    def assign(self, name: str, macro: Macro, is_global: bool = False) -> None:
        if self._scopes:
            self._scopes[-1].outer_definitions.setdefault(name, self.defined.get(name))
            if is_global:
                self._scopes[-1].global_definitions[name] = macro
        self.defined[name] = macro
        self.revision += 1

    def open_scope(self, closer: str, is_conditional: bool = False) -> None:
        """Begin a TeX group, or if `is_conditional`, text that TeX may or may not execute, outside any group."""
        self._scopes.append(_Scope(closer, is_conditional))
        self._scope_counts[closer] = self._scope_counts.get(closer, 0) + 1

    def close_scope(self, closer: str) -> None:
        """End the innermost scope that was opened with `closer`, if there is one, and all scopes inside it."""
        while self._scope_counts.get(closer):
            scope = self._scopes.pop()
            self._scope_counts[scope.closer] -= 1
            for name, outer in scope.outer_definitions.items():
                inner = self.defined.pop(name)
                self.revision += 1
                if outer is not None:
                    self.defined[name] = outer
                is_global = name in scope.global_definitions
                if scope.is_conditional:
                    self.assign(name, merge_definitions(outer, inner), is_global)
                elif is_global:
                    self.assign(name, scope.global_definitions[name], is_global)
            if scope.closer == closer:
                return

    def has_local_definitions(self) -> bool:
        return bool(self._scopes and self._scopes[-1].outer_definitions)

    def resolve_alias(self, name: str) -> str:
        """Return the TeX primitive that `name` was set to with \\let, or else `name`."""
        macro = self.defined.get(name)
        return macro.body[0] if macro and macro.primitive else name

    def count_tokens(self, token_count: int, name: str) -> None:
        """Add the expansion of the macro `name` to the document's total, and raise InputError past the limit."""
        self._token_count[0] += token_count
        if self._token_count[0] > MAX_EXPANDED_TOKENS:
            raise InputError(f"its macros expand past the limit of {MAX_EXPANDED_TOKENS} tokens; check {name}")

    def expand(self, tokens: Tokens) -> list[Token]:
        """Replace every macro and resolve every switch. Tokens from a macro's body get the span of the call."""
        pending, output, token_count, open_conditional_count = list(reversed(tokens)), [], 0, 0
        while pending:
            call = pending.pop()
            macro, meaning = self.defined.get(call.text), self.resolve_alias(call.text)
            if meaning in _FORMULA_CONDITIONS:
                open_conditional_count += _FORMULA_CONDITIONS[meaning] or self._skip_branch(pending) == "\\else"
            elif meaning in ("\\else", "\\fi") and open_conditional_count:
                open_conditional_count -= 1
                if meaning == "\\else":
                    self._skip_branch(pending)
            elif meaning.startswith("\\if") and meaning != "\\iff" and macro is None:
                raise make_parse_error(
                    f"the value of '{call.text}' is not known; move the condition out of the formula", call
                )
            elif call.text == "\ufffd":
                output.append(make_error_token("this byte is not UTF-8; save the file as UTF-8", call))
            elif macro is None or macro.primitive:
                output.append(call._replace(text=meaning) if macro else call)
            elif macro.is_ambiguous:
                message = (
                    f"it is not known which definition of '{call.text}' is in force; redefine it before this display"
                )
                raise make_parse_error(message, call)
            else:
                body = _expand_call(call, macro, pending)
                token_count += len(body) + 1
                self.count_tokens(len(body) + 1, call.text)
                if token_count > MAX_FORMULA_TOKENS:
                    limit = f"the limit of {MAX_FORMULA_TOKENS} tokens"
                    raise make_parse_error(f"'{call.text}' expands past {limit}; does it use itself?", call)
                pending.extend(reversed(body))
        return output

    def _skip_branch(self, pending: list[Token]) -> str:
        """Remove tokens from `pending` through the matching \\else or \\fi, and return which of them it was."""
        depth = 0
        while pending:
            meaning = self.resolve_alias(pending.pop().text)
            if not depth and meaning in ("\\else", "\\fi"):
                return meaning
            depth += (meaning.startswith("\\if") and meaning != "\\iff") - (meaning == "\\fi")
        return "\\fi"


def merge_definitions(old: Macro | None, new: Macro) -> Macro:
    """Return what a macro means when it is not known whether `new` replaced `old`."""
    if old is None or (old.primitive and old.body[0] in ("\\relax", "\\undefined")):
        return replace(new, is_tentative=True)
    return old if old == new else AMBIGUOUS


def _expand_call(call: Token, macro: Macro, pending: list[Token]) -> list[Token]:
    next_token = pending[-1:]
    arguments, end = _take_arguments(macro, pending)
    if arguments is None:
        return [make_error_token(f"'{call.text}' lacks an argument that its definition asks for; add it", call)]
    end = max(call.end, end if pending[-1:] != next_token else 0)
    body: list[Token] = []
    numbers = [str(index + 1) for index in range(len(arguments))]
    for text in macro.body:
        if text in numbers and body and body[-1].text == "#":
            body[-1:] = arguments[int(text) - 1]
        else:
            body.append(Token(text, call.start, end))
        if len(body) > MAX_FORMULA_TOKENS:
            break
    return body


def _take_arguments(macro: Macro, pending: list[Token]) -> tuple[list[list[Token]] | None, int]:
    """Remove a call's arguments from the stack `pending`. Return them, or None if one is missing, and their end."""
    end = 0

    def peek_token() -> str:
        while pending and pending[-1].text == " ":
            pending.pop()
        return pending[-1].text if pending else ""

    def accept_token(text: str) -> bool:
        return peek_token() == text and bool(pending.pop())

    def take_until(closer: str) -> list[Token] | None:
        nonlocal end
        depth = 0
        for index in range(len(pending) - 1, -1, -1):
            if not depth and pending[index].text == closer:
                taken, end = pending[:index:-1], pending[index].end
                del pending[index:]
                return taken
            depth += {"{": 1, "}": -1}.get(pending[index].text, 0)
        return None

    if macro.opening and not accept_token(macro.opening):
        return None, end
    if macro.sized and not accept_token("*") and peek_token() == "[" and _SIZES.match(pending[-2:][0].text):
        take_until("]")
    arguments: list[list[Token]] = []
    for closer in macro.ends:
        argument: list[Token] | None = None
        offset = pending[-1].start if pending else 0
        if macro.default is not None and not arguments:
            argument = take_until("]") if accept_token("[") else [Token(text, offset, offset) for text in macro.default]
        elif closer == STAR:
            argument = [Token(_TRUE if accept_token("*") else _FALSE, offset, offset)]
        elif closer or accept_token("{"):
            argument = take_until(closer or "}")
        elif peek_token() not in ("", "}"):
            argument, end = [pending[-1]], pending.pop().end
        if argument is None:
            return None, end
        arguments.append(argument)
    return arguments, end
