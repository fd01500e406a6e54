"""Scans LaTeX: executes its groups, conditionals, includes and macro calls to find what is typeset."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import override

from proofcheck.notes.limits import MAX_NESTING
from proofcheck.notes.scan import conditions
from proofcheck.notes.scan.definitions import (
    DEFINERS,
    OPTION,
    declare_switch,
    find_argument,
    read_argument,
    set_switch,
)
from proofcheck.notes.scan.macro_calls import INCLUDERS, Expansion, expand_call, has_effect, is_low_level
from proofcheck.notes.scan.macros import AMBIGUOUS, Macro, Macros
from proofcheck.notes.scan.scanner import (
    ENVIRONMENTS,
    OPENS_DISPLAY,
    SHARED_PATTERN,
    Directive,
    Display,
    Event,
    Include,
    Omission,
    Prose,
    Scanner,
)
from proofcheck.notes.scan.source import Unreadable

_VERBATIM = (
    r"\\(?:url|nolinkurl|path|href|lstinline|mintinline\{\w+\})\s*(?:\[[^\]\n]{0,200}\])?\{[^{}\n]{0,2000}\}"
    r"|\\(?:[vV]erb\*?|lstinline|url|path|mintinline\{\w+\})(?:\[[^\]\n]{0,200}\])?"
    r"(?P<mark>[^A-Za-z\s\[({])[^\n]{0,300}?(?P=mark)"
)
_PATTERN = re.compile(
    rf"{SHARED_PATTERN}|(?P<skipped>%[^\n]*\n?|{_VERBATIM})|\\end\s*\{{(?P<end>[^{{}}\n]{{1,100}})\}}"
    rf"|(?P<inline>\$)(?=[^$]{{0,500}}?{DEFINERS}[^$]{{0,500}}\$)|(?P<brace>[{{}}])|(?P<command>\\[A-Za-z@]+)|\\."
)
_SKIPPED_TOKEN = re.compile(r"(\\[A-Za-z@]+)|\\.|%[^\n]*")
_BEFORE_ARGUMENT = re.compile(r"\*?[ \t]*\n?(?:[ \t]*(?:%[^\n]*\n|\[[^\]\n]*\]|<[^>\n]*>))*[ \t]*")
# A brace after one of these is an ordinary group.
_GROUPING_COMMANDS = re.compile(
    r"\\(?:text[a-z]{0,6}|math[a-z]+|emph|footnote|[mhvf]box|parbox|caption|par|item|noindent|centering|maketitle|fi"
    r"|else|[a-z]*skip|newpage|clearpage|newline|relax|small|[lL]arge|\w+size|color|label|(?:sub)*section|[hv]space)"
)
_INCLUDER = re.compile(rf"\\(?:{INCLUDERS}|usepackage|RequirePackage|documentclass|LoadClass)")
_SWITCH_SETTER = re.compile(r"\\(new|provide|set|)(toggle|bool|boolean)(true|false|)")
_TEST_ARITIES = {
    **dict.fromkeys(("iftoggle", "nottoggle", "ifbool", "notbool", "ifthenelse", "ifdef", "ifundef"), 1),
    **dict.fromkeys(("@ifundefined", "IfFileExists", "InputIfFileExists"), 1),
    "ifstrequal": 2,
    "ifdefstring": 2,
}
_REDEFINED_NAME = re.compile(rf"{DEFINERS}\s*\{{?(\\[A-Za-z]+)(?![A-Za-z@])")


@dataclass
class TexState:
    """What the scanners of one document's files and macro calls share."""

    macros: Macros
    file_exists: Callable[[str], bool]
    conditionals: list[bool] = field(default_factory=list)  # for each open conditional, whether its value is known
    branches_to_skip: float = 0  # of the innermost conditional
    hooks: dict[str, list[str]] = field(default_factory=dict)
    included_only: list[str] | None = None
    effects: dict[str, tuple[int, bool]] = field(default_factory=dict)  # `has_effect`, with the macros' revision


class TexScanner(Scanner):
    pattern, is_tex = _PATTERN, True

    def __init__(self, text: str, state: TexState, depth: int = 0) -> None:
        super().__init__(text, state.macros)
        self.state, self._depth = state, depth
        self.ends_input = False
        self._argument_offset = -1  # where the last command that may take an argument ended
        self._braces: list[bool] = []  # for each open brace, whether it begins an argument

    @override
    def __iter__(self) -> Iterator[Event]:
        for event in super().__iter__():
            directives = event.directives if isinstance(event, Display) else (event,)
            is_unknown = not all(self.state.conditionals) or (
                isinstance(event, Display) and re.search(r"\\fi\b", self.text[event.spans[0][0] : event.spans[-1][1]])
            )
            if is_unknown and directives and isinstance(first := directives[0], Directive):
                message = "this statement depends on a condition whose value is not known; move it out of the condition"
                yield Omission(message, first.start, first.end)
            yield event

    @override
    def scan_match(self, match: re.Match[str]) -> Iterator[Event]:
        if match["skipped"]:
            yield from self.skip_from(match.start())
        elif match["brace"]:
            yield from self._scan_brace(match)
        elif match["inline"]:
            self.offset = self.text.index("$", self.offset) + 1
            yield from self.skip_from(match.start())
            yield from self._scan_code(match, f"{{{self.text[match.end() : self.offset - 1]}}}")
        elif match["command"]:
            yield from self._scan_command(match)
        elif match["end"] == "document":
            yield from self._run_hooks(match, "End")
            yield from self._end_input(match.end())
        elif match["end"]:
            yield from self._flush_prose()
            self.macros.close_scope(match["end"])
        elif match["environment"]:
            yield from self._scan_environment(match, match["environment"])
        else:
            yield from self.scan_shared(match)
        if self.state.branches_to_skip:
            yield from self._skip_branches()

    def _scan_brace(self, match: re.Match[str]) -> Iterator[Event]:
        if match[0] == "{":
            # An unknown command may drop its argument, or execute it outside any group.
            offset = self._argument_offset
            is_argument = offset >= 0 and bool(_BEFORE_ARGUMENT.fullmatch(self.text, offset, match.start()))
            self._braces.append(is_argument)
            self.macros.open_scope("}", is_argument)
            self._argument_offset = -1
        elif self._braces:
            yield from self._flush_prose()
            self._argument_offset = match.end() if self._braces.pop() else -1
            self.macros.close_scope("}")

    def _flush_prose(self) -> Iterator[Event]:
        """Yield the pending prose before a scope ends, if the scope changed a macro."""
        if self.macros.has_local_definitions():
            yield from self.skip_from(self.offset)

    def _scan_environment(self, opening: re.Match[str], name: str) -> Iterator[Event]:
        code = self.macros.environments.get(name, "")
        if name == "document":
            yield from self._run_hooks(opening, "Begin")
        elif re.search(r"\\(?:comment|verbatim|iffalse)\b(?!.*\\fi\b)", code) or self._is_plain_picture(name):
            yield from self.skip_environment(opening, name)
        else:
            yield from self.scan_shared(opening)
            if self.offset == opening.end():
                self.macros.open_scope(name)
                if code and not OPENS_DISPLAY.search(code):
                    yield from self._scan_code(opening, code)

    def _is_plain_picture(self, name: str) -> bool:
        end = self.text.find(f"\\end{{{name}}}", self.offset) if name == "tikzpicture" else -1
        opener = re.compile(rf"(?<!\\)\\\[|\$\$|\\begin\{{{ENVIRONMENTS}\}}|proofcheck")
        return end >= 0 and not opener.search(self.text, self.offset, end)

    def _scan_command(self, match: re.Match[str]) -> Iterator[Event]:
        name, meaning = match[0], self.macros.resolve_alias(match[0])
        self._argument_offset = -1
        if meaning[1:] in _TEST_ARITIES:
            yield from self._scan_test(match, meaning[1:])
        elif meaning in ("\\else", "\\or", "\\fi") or conditions.is_conditional(
            self.macros, name, self.text, self.offset
        ):
            yield from self._scan_conditional(match, meaning)
        elif _INCLUDER.fullmatch(meaning) and (name not in self.macros.defined or name != meaning):
            yield from self._scan_include(match, meaning[1:])
        elif meaning in ("\\begingroup", "\\bgroup"):
            self.macros.open_scope("\\endgroup")
        elif meaning in ("\\endgroup", "\\egroup"):
            self.macros.close_scope("\\endgroup")
        elif meaning == "\\endinput":
            yield from self._scan_endinput(match)
        elif self.is_display_macro(name):
            yield from self.scan_display_macro(match)
        elif name == meaning and name in self.macros.defined and self._has_effect(name):
            yield from self._scan_call(match, self.macros.defined[name])
        elif self._apply_declaration(meaning):
            yield from self.skip_from(match.start())
        elif not _GROUPING_COMMANDS.fullmatch(meaning):
            self._argument_offset = match.end()

    def _read_argument(self) -> str:
        argument, self.offset = read_argument(self.text, self.offset)
        return argument.strip()

    def _apply_declaration(self, command: str) -> bool:
        """Apply `command` and return True if it sets a switch, a hook, or what is excluded from the document."""
        if (setter := _SWITCH_SETTER.fullmatch(command)) and (setter[1] or setter[3]):
            name = "toggle@" * (setter[2] == "toggle") + self._read_argument()
            value = self._read_argument().lower() if setter[1] == "set" else setter[3]
            if value:
                set_switch(self.macros, f"\\if{name}", {"true": True, "false": False}.get(value))
            elif f"\\if{name}" not in self.macros.defined:
                declare_switch(self.macros, name)
        elif command in ("\\AtBeginDocument", "\\AtEndPreamble", "\\AtEndDocument"):
            self.state.hooks.setdefault("End" if "EndDoc" in command else "Begin", []).append(self._read_argument())
        elif command in ("\\excludecomment", "\\excludeversion", "\\includecomment", "\\includeversion"):
            is_excluded = "exclude" in command and all(self.state.conditionals)
            self.macros.environments[self._read_argument()] = "\\comment" * is_excluded
        elif command == "\\includeonly":
            self.state.included_only = [name.strip() for name in self._read_argument().split(",")]
        else:
            return False
        return True

    def _run_hooks(self, match: re.Match[str], name: str) -> Iterator[Event]:
        for code in self.state.hooks.pop(name, []):
            yield from self._scan_code(match, code)

    def _scan_endinput(self, match: re.Match[str]) -> Iterator[Event]:
        """TeX reads the rest of the line. Under an unknown condition it is an include guard, and reading goes on."""
        if all(self.state.conditionals) and not any(self._braces):
            line_end = self.text.find("\n", self.offset)
            self.text, self.ends_input = self.text[:line_end] if line_end >= 0 else self.text, True
        yield from self.skip_from(match.start())

    def _end_input(self, start: int) -> Iterator[Event]:
        if all(self.state.conditionals):
            self.offset, self.ends_input = len(self.text), True
            yield from self.skip_from(start)

    def _scan_conditional(self, match: re.Match[str], meaning: str) -> Iterator[Event]:
        stack = self.state.conditionals
        if meaning not in ("\\else", "\\or", "\\fi"):
            branch, self.offset = conditions.select_branch(self.macros, match[0], self.text, self.offset)
            if branch is not None and self.text.endswith("\\unless", 0, match.start()):
                branch = 1 - branch
            yield from self.skip_from(match.start())
            stack.append(branch is not None)
            self.state.branches_to_skip = branch or 0
            if branch is None:
                self.macros.open_scope("\\fi", is_conditional=True)
            return
        yield from self.skip_from(match.start())
        if stack and not stack[-1]:
            self.macros.close_scope("\\fi")
            if meaning != "\\fi":
                self.macros.open_scope("\\fi", is_conditional=True)
        elif stack and meaning != "\\fi":
            self.state.branches_to_skip = float("inf")
        if stack and meaning == "\\fi":
            stack.pop()

    def _skip_branches(self) -> Iterator[Event]:
        """Skip without expanding, as TeX does. In a macro's body the caller goes on skipping after the call."""
        start, depth, state = self.offset, 0, self.state
        for token in _SKIPPED_TOKEN.finditer(self.text, start):
            meaning = self.macros.resolve_alias(token[1] or "")
            if meaning == "\\fi" and not depth:
                state.conditionals.pop()
                state.branches_to_skip = 0
            elif meaning in ("\\else", "\\or") and not depth:
                is_last = meaning == "\\else" and state.branches_to_skip < float("inf")
                state.branches_to_skip = 0 if is_last else state.branches_to_skip - 1
            elif not self.text.endswith("\\newif", 0, token.start()):
                depth += conditions.is_conditional(self.macros, meaning, self.text, token.end()) - (meaning == "\\fi")
            if not state.branches_to_skip:
                self.offset = token.end()
                break
        else:
            if not self._depth:
                state.branches_to_skip, state.conditionals[-1:] = 0, []
                yield Unreadable("this conditional is never closed; end it with \\fi", max(0, start - 1), start)
                return
            self.offset = len(self.text)
        yield from self.skip_from(start)

    def _scan_test(self, call: re.Match[str], command: str) -> Iterator[Event]:
        """Scan a LaTeX test that takes its two branches as arguments."""
        operands = [self._read_argument() for _ in range(_TEST_ARITIES[command])]
        value = self._evaluate_test(command, operands)
        true_start, true_end, offset = find_argument(self.text, self.offset)
        false_start, false_end, self.offset = find_argument(self.text, offset)
        yield from self.skip_from(call.start())
        for branch, start, end in ((True, true_start, true_end), (False, false_start, false_end)):
            if value in (branch, None):
                self.state.conditionals.append(value is not None)
                if value is None:
                    self.macros.open_scope("branch", is_conditional=True)
                yield from self._scan_expansion(call, Expansion(self.text[start:end], ((0, end - start, start),), end))
                if value is None:
                    self.macros.close_scope("branch")
                del self.state.conditionals[-1:]
        if command == "InputIfFileExists" and value:
            yield Include(conditions.expand_text(self.macros, operands[0]), ".tex", call.start(), self.offset)

    def _evaluate_test(self, command: str, operands: list[str]) -> bool | None:
        macros, operand = self.macros, operands[0]
        if command.endswith("Exists"):
            name = conditions.expand_text(macros, operand)
            may_be_installed = "\\" in name or name.endswith((".sty", ".cls", ".def", ".fd"))
            return self.state.file_exists(name) or (None if may_be_installed else False)
        if command == "ifthenelse":
            return conditions.evaluate_test(macros, operand)
        if len(operands) == 2:
            return conditions.compare_strings(macros, *operands)
        if "def" in command:
            value = conditions.is_defined(macros, "\\" + operand.lstrip("\\"))
        else:
            value = conditions.get_switch(macros, "\\if" + "toggle@" * ("toggle" in command) + operand)
        return conditions.negate(value) if "undef" in command or command.startswith("not") else value

    def _scan_include(self, call: re.Match[str], command: str) -> Iterator[Event]:
        self.offset += self.text.startswith("*", self.offset)
        if option := OPTION.match(self.text, self.offset) or re.compile(r"\s*\[([^\]]{0,2000})\]").match(
            self.text, self.offset
        ):
            self.offset = option.end()
        has_directory = command.endswith(("import", "from"))
        directory = conditions.expand_text(self.macros, self._read_argument()) if has_directory else None
        if bare := re.compile(r"\s*((?:[\w./-]|\\[A-Za-z@]+)+)").match(self.text, self.offset):
            names, self.offset = bare[1].removesuffix("\\relax"), bare.end()
        else:
            names = self._read_argument()
        names = conditions.expand_text(self.macros, re.sub(r"%[^\n]*", "", names)).strip('"')
        yield from self.skip_from(call.start())
        include = Include(names, ".tex", call.start(), self.offset, directory, command.startswith("sub"))
        if command in ("usepackage", "RequirePackage"):
            yield from (replace(include, name=name.strip(), suffix=".sty") for name in names.split(","))
        elif names == "subfiles" and option:
            yield replace(include, name=option[1].strip(), part="preamble")
        elif command in ("documentclass", "LoadClass"):
            yield replace(include, suffix=".cls")
        elif command.startswith("subfile"):
            yield replace(include, part="body")
        elif command != "include" or self.state.included_only is None or names in self.state.included_only:
            yield include

    def _has_effect(self, name: str) -> bool:
        if self.state.effects.get(name, (-1,))[0] != self.macros.revision:
            self.state.effects[name] = self.macros.revision, has_effect(self.macros, name)
        return self.state.effects[name][1]

    def _scan_call(self, call: re.Match[str], macro: Macro) -> Iterator[Event]:
        try:
            expansion = None if is_low_level(macro.source) else expand_call(macro, self.text, self.offset)
        except Unreadable:
            expansion = None
        if expansion is None:
            self._invalidate_definitions(macro.source)
            self._argument_offset = call.end()
            return
        self.offset = expansion.end
        # A call that only wraps its arguments stays in the prose, where its name may say what it is.
        buffered: list[Prose] | None = []
        for event in self._scan_expansion(call, expansion):
            if buffered is not None and isinstance(event, Prose):
                buffered.append(event)
                continue
            if buffered is not None:
                yield from self.skip_from(call.start())
                yield from buffered
                buffered = None
            yield event
        is_dropped = bool(macro.ends) and not buffered
        if buffered is not None and (
            is_dropped or len(macro.ends) > len({span[2] for span in expansion.arguments}) + 1
        ):
            yield from self.skip_from(call.start())
            yield from buffered

    def _invalidate_definitions(self, code: str) -> None:
        """Make the macros that `code` may redefine ambiguous, since `code` is not executed."""
        for name in _REDEFINED_NAME.findall(code):
            if name in self.macros.defined:
                self.macros.assign(name, AMBIGUOUS)

    def _scan_code(self, call: re.Match[str], code: str) -> Iterator[Event]:
        if is_low_level(code):
            self._invalidate_definitions(code)
        else:
            yield from self._scan_expansion(call, Expansion(code, (), self.offset))

    def _scan_expansion(self, call: re.Match[str], expansion: Expansion) -> Iterator[Event]:
        """Scan the expansion of `call`, and yield its events with spans in this text."""
        span = call.start(), max(call.end(), expansion.end)
        if self._depth >= MAX_NESTING:
            raise Unreadable(f"'{call[0]}' is nested past the limit of {MAX_NESTING} calls; does it use itself?", *span)
        self.macros.count_tokens(1 + len(expansion.text) // 10, call[0])
        scanner = TexScanner(expansion.text, self.state, self._depth + 1)
        try:
            for event in scanner:
                yield from _map_event(event, expansion, call[0], span)
        except Unreadable as error:
            if self._depth:
                raise
            yield Omission(f"'{call[0]}' could not be expanded: {error}", *span)
        if scanner.ends_input:
            yield from self._scan_endinput(call)


def _map_event(event: Event, expansion: Expansion, name: str, call_span: tuple[int, int]) -> Iterator[Event]:
    match event:
        case Prose(start, end):
            yield from (Prose(*span) for span in expansion.map_spans(start, end))
        case Directive(start, end):
            yield from (Directive(*span) for span in expansion.map_spans(start, end))
        case Include() | Omission():
            yield replace(event, start=call_span[0], end=call_span[1])
        case Unreadable():
            yield Unreadable(str(event), *(expansion.map_span(event.start, event.end) or call_span))
        case Display(spans, directives):
            mapped = [expansion.map_span(*_strip_span(expansion.text, *span)) for span in spans]
            inner = (span for directive in directives for span in expansion.map_spans(directive.start, directive.end))
            if all(mapped):
                yield Display(tuple(filter(None, mapped)), tuple(Directive(*span) for span in inner))
            else:
                message = f"'{name}' writes a display among other text, which is not read; write the display out"
                yield Unreadable(message, *call_span)


def _strip_span(text: str, start: int, end: int) -> tuple[int, int]:
    body = text[start:end]
    return start + len(body) - len(body.lstrip()), start + len(body.rstrip())
