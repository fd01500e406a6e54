"""Reads the phrases that give a name its role: a minimizer, a step size, a start, a random index, a bound."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from proofcheck.notes.infer.declaration import Declaration, Role, make_declaration
from proofcheck.notes.infer.formula_reader import FormulaReader, declare_class, declare_minimizer
from proofcheck.notes.infer.sentences import SentenceText
from proofcheck.notes.infer.symbols import SAMPLE_LETTERS, Use
from proofcheck.notes.parse.formula import format_tokens

_IS = r",? (?:is|be|are|denotes?|denoting|as|to be|being)"
_ARTICLE = r"(?: (?:a|an|the|any|some|its|one of the|unique|global|arbitrary|corresponding|so-called|fixed|constant))*"
_MINIMIZER = (
    r"(?:minimi[sz]ers?|minimum(?: point)?|optimum|optimi[sz]ers?|optimal (?:point|solution)s?|solution)(?! value)"
)
_OF_FUNCTION = r"(?: (?:of|for|to) (?:the (?:function |objective )?)?(?P<function>F)(?: (?:over|on|in) (?P<set>S))?)?"
_VALUE = r"(?:(?:minimum|minimal|optimal|optimum)(?: function| objective)? value|minimum|infimum)"
_STEP = r"(?:step[- ]?(?:size|length)|learning[- ]rate)s?"
_BOUNDED = (
    r"(?: (?:is|are))?(?: uniformly| almost surely)? bounded(?: above| in norm)? by(?: (?:a|some|the))?"
    r"(?: constant)? (?P<name>C)"
)
_VARIANCE = re.compile(r"variance(?: is)? (?:at most|bounded by|no (?:larger|more) than) (?P<bound>C)")
_STEP_VALUE = re.compile(
    rf"{_STEP}(?: (?P<name>C))?(?: of| is| be| equal to)*"
    r"(?: (?P<sign>at most|(?:less|smaller) than|below|no (?:larger|greater|more) than|not exceeding))? (?P<value>C)\b"
)

type Handler = Callable[[RoleReader, re.Match[str], Use], Iterator[Declaration]]


class RoleReader:
    """`function` and `step_size` are those that the sentence is about where it names none."""

    def __init__(
        self, sentence: SentenceText, reader: FormulaReader, function: Use | None, step_size: Use | None
    ) -> None:
        self.sentence, self.reader, self.function, self.step_size = sentence, reader, function, step_size

    def find_declarations(self) -> Iterator[tuple[int, Declaration]]:
        """Yield each declaration with the offset of its subject."""
        for match in _STEP_VALUE.finditer(self.sentence.text):
            yield from ((match.start("value"), one) for one in self._read_step_value(match))
        for pattern, handler in _PHRASES:
            for match in pattern.finditer(self.sentence.text):
                for subject in self.sentence.heads.get(match.start("name"), ()):
                    for declaration in handler(self, match, subject):
                        self.sentence.mark_understood(*match.span())
                        yield match.start("name"), declaration

    def _get_function(self, match: re.Match[str]) -> Use | None:
        use = self.sentence.get_head(match, "function")
        return use and replace(use, is_applied=True)

    def _format_group(self, match: re.Match[str], group: str) -> tuple[str, list[Use]]:
        formula = self.sentence.formulas[match.start(group)]
        return format_tokens(formula.tokens), self.reader.table.scan_tokens(formula, formula.tokens)

    def _read_step_value(self, match: re.Match[str]) -> Iterator[Declaration]:
        """Read "with step size 1/L" and "the step size is at most 1/L"."""
        offset, subject = match.start("value"), self.sentence.get_head(match, "name") or self.step_size
        is_value = not self.sentence.heads[offset] and not any(one.signs for one in self.sentence.relations[offset])
        if subject and is_value and (match["sign"] or not match["name"]):
            self.sentence.mark_understood(*match.span())
            (tex, uses), name = self._format_group(match, "value"), subject.format_name()
            if match["sign"]:
                sign = "<" if re.match(r"less|smaller|below", match["sign"]) else r"\le"
                declaration = make_declaration("bound", subject, f"assume {name} {sign} {tex}", *uses, aspect="upper")
            else:
                declaration = make_declaration("definition", subject, f"define {name} = {tex}", *uses)
            yield replace(declaration, location=self.sentence.formulas[offset].location)

    def read_minimizer(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        before = self.sentence.text[max(0, match.start() - 12) : match.start()]
        if not subject.index and not re.search(r"local |approximate |-$", before):
            domain = self.sentence.get_head(match, "set")
            yield declare_minimizer(subject, self._get_function(match), domain and replace(domain, is_set=True))

    def read_stationary_point(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        is_of_operator = match["kind"] in ("fixed point", "zero")
        is_about_function = not is_of_operator or "F" in self.sentence.text[: match.start()]
        if (function := self._get_function(match) or (is_about_function and self.function)) and not subject.index:
            point, name = subject.format_name(), function.format_name()
            left = f"{name}({point})" if is_of_operator else rf"\nabla {name}({point})"
            statement = f"assume {left} = {point if match['kind'] == 'fixed point' else 0}"
            yield make_declaration("constraint", subject, statement, function, aspect="stationary")

    def read_optimal_value(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        is_bound = bool(re.search(r"infimum|below|lower", match[0]))
        if not subject.index and (match["name"] == "C" or "*" in subject.key):
            function = self._get_function(match)
            role: Role = "lower_bound" if is_bound else "optimal_value"
            yield make_declaration(
                role, subject, "", *filter(None, [function]), aspect="infimum" * ("infimum" in match[0])
            )

    def read_objective(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        domain = self.sentence.get_head(match, "set")
        yield make_declaration(
            "objective", replace(subject, is_applied=True), "", *([replace(domain, is_set=True)] if domain else [])
        )

    def read_step_size(self, _: re.Match[str], subject: Use) -> Iterator[Declaration]:
        if not subject.is_applied and not (subject.index and self.reader.table.is_vector(subject.key)):
            yield make_declaration("step_size", subject, aspect="named")

    def read_sign(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        sign = ">" if match["sign"] == "positive" else r"\ge"
        yield make_declaration("bound", subject, f"assume {subject.format_name()} {sign} 0", aspect="sign")

    def read_start(self, _: re.Match[str], subject: Use) -> Iterator[Declaration]:
        if subject.item_number in (0, 1):
            yield make_declaration("first_index", subject, aspect=str(subject.item_number))

    def read_diameter(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        text = self.sentence.text
        offset = (
            match.start("set") if "set" in match.re.groupindex and match["set"] else text.rfind("S", 0, match.end())
        )
        for domain in self.sentence.heads.get(offset, ()):
            yield declare_class(replace(domain, is_set=True), "bounded diameter", subject.format_name(), [subject])

    def read_subgradient(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        if function := self._get_function(match) or self.function:
            point, uses = self._format_group(match, "point")
            statement = rf"define {subject.format_name()} \in \partial {function.format_name()}({point})"
            yield make_declaration("definition", subject, statement, function, *uses)

    def read_unbiased(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        if subject.index_letter:
            mean, uses = self._format_group(match, "mean")
            statement = rf"assume \mathbb{{E}}_{{{subject.index_letter}}}[{subject.format_name()}] = {mean}"
            yield make_declaration("constraint", subject, statement, *uses, aspect="unbiased")
            if variance := _VARIANCE.search(self.sentence.text, match.end()):
                self.sentence.mark_understood(*variance.span())
                bound, constants = self._format_group(variance, "bound")
                deviation = rf"\|{subject.format_name()} - {mean}\|^2"
                statement = rf"assume \mathbb{{E}}_{{{subject.index_letter}}}[{deviation}] \le {bound}"
                yield make_declaration("constraint", subject, statement, *uses, *constants, aspect="variance")

    def read_draw(self, _: re.Match[str], subject: Use) -> Iterator[Declaration]:
        text = self.sentence.text
        if re.search(r"\b(?:probabilit|without replacement|permut|shuffl|non-?uniform|batch)", text):
            return
        name = subject.format_name(subject.index_letter)
        is_index = subject.base in ("i", "j") and bool(re.search(r"uniform|random", text))
        if is_index or (
            subject.index and subject.base in SAMPLE_LETTERS - {"i"} and re.search(r"sampl|draw|random|iid", text)
        ):
            yield make_declaration("draw", subject, f"{name} is a random index")

    def read_bound(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        """Read "R is an upper bound on the distance M", and "the norm of M is bounded by L"."""
        tex, uses = self._format_group(match, "quantity")
        formula = self.sentence.formulas[match.start("quantity")]
        if not uses or any(relation.signs for relation in self.sentence.relations[match.start("quantity")]):
            return
        functions = [use for use in uses if use.is_differentiated]
        is_generic = not any(use.index and not use.is_applied and use.base not in SAMPLE_LETTERS for use in uses)
        if len(functions) == 1 and is_generic and re.fullmatch(r"(?:\\\|)?\\(?:nabla|partial)[^+-]*\)(?:\\\|)?", tex):
            yield declare_class(functions[0], "Lipschitz", subject.format_name(), [subject])
            return
        is_vector = formula.tokens[0].text in ("\\nabla", "\\partial") or match["quantity"] in "XG"
        variables = {
            use.key: use.format_name()
            for use in uses
            if use.is_plain
            and use.is_vector is not False
            and not use.is_applied
            and self.reader.table.is_vector(use.key)
        }
        prefix = (
            f"for all {', '.join(variables.values())}: " if variables and any(use.is_applied for use in uses) else ""
        )
        statement = rf"assume {prefix}{rf'\|{tex}\|' if is_vector else tex} \le {subject.format_name()}"
        yield make_declaration("constraint", subject, statement, *uses, aspect=tex)

    def read_notation(self, match: re.Match[str], subject: Use) -> Iterator[Declaration]:
        """Read "denote by c the gap M"."""
        tex, uses = self._format_group(match, "body")
        relations = self.sentence.relations
        is_expression = not any(one.signs for offset in match.span() for one in relations.get(offset, ()))
        is_expression &= not any(one.signs for group in ("name", "body") for one in relations[match.start(group)])
        if is_expression and len(uses) > 1 and not subject.is_applied and all(use.key != subject.key for use in uses):
            yield make_declaration("definition", subject, f"define {subject.format_name()} = {tex}", *uses)

    def read_bounded_gradient(self, _: re.Match[str], subject: Use) -> Iterator[Declaration]:
        if self.function and "stochastic" not in self.sentence.text:
            yield declare_class(self.function, "Lipschitz", subject.format_name(), [subject])


_TABLE: tuple[tuple[str, Handler], ...] = (
    (rf"(?P<name>X)(?:{_IS}|,){_ARTICLE} {_MINIMIZER}{_OF_FUNCTION}", RoleReader.read_minimizer),
    (
        rf"{_MINIMIZER}{_OF_FUNCTION}(?:,|:| at| by| as| using| is| denoted| attained| achieved| the| a| some"
        r"| point)* (?P<name>X)",
        RoleReader.read_minimizer,
    ),
    (r"(?P<name>X) minimi[sz]es? (?P<function>F)(?: (?:over|on) (?P<set>S))?", RoleReader.read_minimizer),
    (
        rf"(?P<name>X){_IS}{_ARTICLE} (?P<kind>fixed point|zero|(?:stationary|critical) point"
        rf"|local minimi[sz]er){_OF_FUNCTION}",
        RoleReader.read_stationary_point,
    ),
    (
        r"(?P<kind>fixed point|(?:stationary|critical) point),? (?P<name>X)(?: of (?P<function>F))?",
        RoleReader.read_stationary_point,
    ),
    (rf"(?P<name>[CF])(?:{_IS})?{_ARTICLE} {_VALUE}{_OF_FUNCTION}", RoleReader.read_optimal_value),
    (rf"(?:{_VALUE}|solution with value){_OF_FUNCTION}(?: is| by)? (?P<name>[CF])", RoleReader.read_optimal_value),
    (
        r"(?:bounded (?:from )?below|lower[- ]bounded) by(?: some| a)?(?: constant)? (?P<name>[CF])",
        RoleReader.read_optimal_value,
    ),
    (
        r"(?:minimi[sz](?:e|ing|ation of)|objective)(?: (?:a|the|function|objective|convex|smooth))* (?P<name>F)"
        r"(?: (?:over|on) (?P<set>S))?",
        RoleReader.read_objective,
    ),
    (
        rf"(?:{_STEP}|(?:with|fixed|constant) step)(?: of| is| parameter| sequence| satisfying| be|:|,(?= C))* "
        r"(?P<name>[CFX])",
        RoleReader.read_step_size,
    ),
    (rf"(?P<name>[CFX])(?:{_IS})?{_ARTICLE}(?: \w+)? {_STEP}", RoleReader.read_step_size),
    (
        rf"(?P<name>C){_IS}{_ARTICLE}(?: sequence of)? (?P<sign>positive|non-?negative)(?! (?:semi|def))",
        RoleReader.read_sign,
    ),
    (
        r"(?P<sign>positive|non-?negative)"
        r"(?: (?:real|constant|scalar|number|parameter|weight|sequence|step[- ]?size)s?)+ "
        r"(?P<name>C)",
        RoleReader.read_sign,
    ),
    (r"\b(?:start|begin|initiali[sz]|initial|input)\w*(?: [a-z]+){0,4}? (?P<name>X)", RoleReader.read_start),
    (rf"(?P<name>[CF]){_IS}{_ARTICLE} diameter(?: of(?: the)?(?: \w+)? (?P<set>S))?", RoleReader.read_diameter),
    (r"diameter(?: of (?P<set>S))?(?: is| at most| bounded by)* (?P<name>[CF])", RoleReader.read_diameter),
    (
        rf"(?P<name>X){_IS}{_ARTICLE} sub-?gradient(?: of (?P<function>F))? at(?: the point)? (?P<point>X)",
        RoleReader.read_subgradient,
    ),
    (r"sub-?gradient (?P<name>X)(?: of (?P<function>F))? at (?P<point>X)", RoleReader.read_subgradient),
    (
        rf"(?P<name>X){_IS}{_ARTICLE} unbiased (?:\w+ ){{0,2}}?(?:of|for)(?: the)?(?: \w+)?(?: gradient)? (?P<mean>G)",
        RoleReader.read_unbiased,
    ),
    (
        r"\b(?:sampl\w+|draw\w*|pick\w*|choos\w+|select\w*|random|example)(?: [a-z]+){0,4}? (?P<name>[CX])",
        RoleReader.read_draw,
    ),
    (
        r"(?P<name>[CX])(?: [a-z]+){0,3}? (?:sampled|drawn|chosen|picked|selected|uniform\w*|random\w*|iid)\b",
        RoleReader.read_draw,
    ),
    (
        rf"(?P<name>C){_IS}{_ARTICLE}(?: upper)? bound (?:on|for|of)(?: the)?(?: \w+){{0,2}} (?P<quantity>M)",
        RoleReader.read_bound,
    ),
    (rf"(?P<quantity>[MXG]){_BOUNDED}", RoleReader.read_bound),
    (rf"(?:sub-?)?gradients?(?: of F)?{_BOUNDED}", RoleReader.read_bounded_gradient),
    (
        r"(?:let|denote|define|write|set)(?: by)? (?P<name>[CXF]) (?:to be|be|as|denote|for|the)"
        r"(?: [a-z]+){0,3}? (?P<body>[MFG])(?=$|[,;]| and| where)",
        RoleReader.read_notation,
    ),
    (r"(?P<name>C)-bounded (?:sub-?)?gradients?", RoleReader.read_bounded_gradient),
)
_PHRASES = tuple((re.compile(pattern), handler) for pattern, handler in _TABLE)
