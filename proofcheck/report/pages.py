"""The files of a report: indexes, a page for each topic, figures and certificates. Equal results give equal bytes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from proofcheck.check.result import Result, Verdict
from proofcheck.report import findings
from proofcheck.report.blocks import (
    Block,
    Figure,
    Heading,
    Inline,
    Items,
    Link,
    Notation,
    Part,
    Strong,
    TableBlock,
    join_parts,
    make_paragraph,
)
from proofcheck.report.html import render_blocks
from proofcheck.report.html_page import ClaimSection, TopicSection, render_page
from proofcheck.report.lemma import describe_checked
from proofcheck.report.markdown import Markdown, make_anchor
from proofcheck.report.output_directory import FileNameAllocator
from proofcheck.report.repairs import describe_repair
from proofcheck.store.files import KernelResult, encode_result
from proofcheck.workspace.checking import CheckedClaim
from proofcheck.workspace.claims import Claim, Topic
from proofcheck.workspace.internal_errors import INTERNAL_ERROR_LABEL
from proofcheck.workspace.workers import run_in_workers

# Of each pair, the first name that is not a file of the user's is taken.
INDEXES = ("README.md", "proofcheck-report.md")
HTML_INDEXES = ("index.html", "proofcheck-report.html")
_SECTION_TIMEOUT = 600.0  # CPU seconds for one claim's section; only a backstop


@dataclass(frozen=True)
class _Entry:
    """The location of one claim in the report."""

    claim: Claim
    page: str
    heading: str
    stem: str

    @property
    def link(self) -> Link:
        return Link(self.heading, f"{self.page}.md#{make_anchor(self.heading)}")


@dataclass(frozen=True)
class _Section:
    blocks: Sequence[Block]
    html: str
    certificates: Mapping[str, str]


type _Rows = Sequence[tuple[_Entry, CheckedClaim]]


class Report:
    """The file names are chosen before any claim is checked, so that a conflict with a user's file is found at once."""

    def __init__(self, topics: Sequence[Topic], index: str = INDEXES[0], html_index: str = HTML_INDEXES[0]) -> None:
        self._index, self._html_index = index, html_index
        pages, self._stems = FileNameAllocator(*(name.removesuffix(".md") for name in INDEXES)), FileNameAllocator()
        self._topics = {pages.make_stem(topic.name.replace(".", "-")): topic for topic in topics}
        self._entries = [entry for page, topic in self._topics.items() for entry in self._create_entries(page, topic)]

    def _create_entries(self, page: str, topic: Topic) -> Iterator[_Entry]:
        anchors = {make_anchor(topic.title)}
        for claim in topic.claims:
            heading, count = claim.id, 1
            while make_anchor(heading) in anchors:
                count += 1
                heading = f"{claim.id} ({count})"
            anchors.add(make_anchor(heading))
            yield _Entry(claim, page, heading, self._stems.make_stem(claim.id))

    def list_file_names(self) -> list[str]:
        """Return the files that are written if every claim is decided, except those that depend on the results."""
        pages = [self._index, self._html_index, *(f"{page}.md" for page in self._topics)]
        return pages + [f"certificates/{entry.stem}.json" for entry in self._entries]

    def build_files(
        self,
        checked: Sequence[CheckedClaim],
        jobs: int = 1,
        sections: Mapping[str, Sequence[Block]] | None = None,
        overview: Sequence[Block] = (),
    ) -> tuple[dict[str, str], list[str]]:
        """Return the contents of each file by its name, and a message for each claim whose section failed.

        `sections` holds further blocks for the end of each topic's page, and `overview` those that open the index.
        """
        rows = list(zip(self._entries, checked, strict=True))
        targets = {entry.link.target: f"#{entry.stem}" for entry in self._entries}
        claim_sections, errors = _build_sections(rows, targets, jobs)
        files = _render_markdown(self._index, "figures/index--", list(self._list_index_blocks(rows, overview)))
        html_topics = []
        for page, topic in self._topics.items():
            indices = [index for index, (entry, _) in enumerate(rows) if entry.page == page]
            introduction, appendix = _split_introduction(topic), (sections or {}).get(topic.name, ())
            blocks = [Heading(1, topic.title), *introduction, make_paragraph(Link("All verdicts", self._index))]
            blocks.append(_tabulate_verdicts([rows[index] for index in indices]))
            html_claims = []
            for index in indices:
                (entry, checked_claim), section = rows[index], claim_sections[index]
                blocks += section.blocks
                files |= section.certificates
                html_claims.append(ClaimSection(checked_claim, entry.heading, entry.stem, section.html))
            files |= _render_markdown(f"{page}.md", f"figures/{page}--", [*blocks, *appendix])
            html_topics.append(TopicSection(topic.title, introduction, html_claims, appendix))
        return files | {self._html_index: render_page(html_topics, overview, targets)}, errors

    def _list_index_blocks(self, rows: _Rows, overview: Sequence[Block]) -> Iterator[Block]:
        yield Heading(1, "Verdicts")
        summary = findings.format_summary([checked for _, checked in rows])
        yield make_paragraph(f"{summary}. ", Link("The same report for a browser", self._html_index), ".")
        yield from overview
        errors: list[Inline] = [
            [entry.link, f": {checked.internal_error}"] for entry, checked in rows if checked.internal_error
        ]
        if errors:
            yield from (Heading(2, INTERNAL_ERROR_LABEL), Items(errors))
        if refuted := [(entry, checked) for entry, checked in rows if checked.verdict is Verdict.REFUTED]:
            yield Heading(2, "Errata")
            for entry, checked in refuted:
                yield from _describe_erratum(entry, checked)
        for page, topic in self._topics.items():
            yield Heading(2, topic.title)
            yield make_paragraph(Link("Statements, proofs and counterexamples", f"{page}.md"))
            yield _tabulate_verdicts([(entry, checked) for entry, checked in rows if entry.page == page])


def _render_markdown(name: str, figure_prefix: str, blocks: Sequence[Block]) -> dict[str, str]:
    figures = {f"{figure_prefix}{block.name}.svg": block.svg for block in blocks if isinstance(block, Figure)}
    return {name: Markdown(figures=figure_prefix).render(blocks), **figures}


def _build_sections(rows: _Rows, targets: Mapping[str, str], jobs: int) -> tuple[list[_Section], list[str]]:
    """Build the sections in workers, because each lowers its proof again."""
    build = partial(_build_section, rows, targets)
    with closing(run_in_workers(build, range(len(rows)), jobs, _SECTION_TIMEOUT)) as outcomes:
        ordered = sorted(outcomes, key=lambda outcome: outcome.argument)
    sections, errors = [], []
    for (entry, _), outcome in zip(rows, ordered, strict=True):
        section = outcome.value
        if outcome.crash or outcome.out_of_time or section is None or not section.blocks:
            errors.append(
                f"{entry.heading}: {INTERNAL_ERROR_LABEL} in its report: {outcome.crash or 'out of time or memory'}"
            )
            message = make_paragraph(Strong(errors[-1]))
            certificates = section.certificates if section else {}
            section = _Section([Heading(2, entry.heading), message], render_blocks([message], {}), certificates)
        sections.append(section)
    return sections, errors


def _build_section(rows: _Rows, targets: Mapping[str, str], index: int, send: Callable[[_Section], None]) -> _Section:
    entry, checked = rows[index]
    result = checked.result
    certificates = {} if result is None else _encode_certificates(entry, result)
    send(_Section((), "", certificates))  # kept even if the layout fails
    blocks = list(describe_checked(checked, entry.heading, _find_citable(rows, entry), entry.stem))
    if certificates:
        links = [Link(name.removeprefix("certificates/"), name) for name in certificates]
        blocks.append(make_paragraph("Saved: ", *join_parts(links)))
    return _Section(blocks, render_blocks(blocks[2:], targets), certificates)  # the summary has the title and verdict


def _split_introduction(topic: Topic) -> list[Block]:
    return [make_paragraph(" ".join(text.split())) for text in topic.introduction.split("\n\n") if text.strip()]


def _find_citable(rows: Sequence[tuple[_Entry, CheckedClaim]], citing: _Entry) -> dict[str, Link]:
    """The lemmas whose proofs need not be repeated: those that the author cites, and the document's earlier lines."""
    lemma = citing.claim.lemma
    cited = {citation.name for citation in (lemma and lemma.by) or ()} | {
        earlier.id for earlier in citing.claim.earlier
    }
    proved = [entry for entry, earlier in rows if earlier.verdict is Verdict.PROVED and entry.claim.id in cited]
    # Where several files use an id, the citing file's own is meant.
    return {entry.claim.id: entry.link for entry in sorted(proved, key=lambda entry: entry.page == citing.page)}


def _encode_certificates(entry: _Entry, result: Result) -> dict[str, str]:
    sharpness = [refuted for constant in result.constants for refuted in constant.sharpness]
    ranges = [constant.refuted_range for constant in result.constants if constant.refuted_range]
    groups: list[tuple[str, str, Sequence[KernelResult]]] = [
        ("repair", "repair", [repair.proved for repair in result.repairs]),
        ("sharp", "better constant", sharpness),
        ("range", "refuted range", ranges),
    ]
    texts = {entry.stem: encode_result(result.certificate, entry.heading)} if result.certificate else {}
    for suffix, role, group in groups:
        for number, certificate in enumerate(group, 1):
            texts[f"{entry.stem}--{suffix}-{number}"] = encode_result(certificate, f"{entry.heading}, {role} {number}")
    return {f"certificates/{stem}.json": text for stem, text in texts.items()}


def _describe_erratum(entry: _Entry, checked: CheckedClaim) -> Iterator[Block]:
    if checked.result is None:
        return
    lemma, write = checked.result.lemma, Notation(entry.claim.spelling)
    yield make_paragraph(entry.link, f" ({lemma.source})" if lemma.source else "", " is false:")
    yield write.format_formula(lemma.statement.claim)
    for repair in checked.result.repairs:
        yield make_paragraph(Strong("Repair:"), " it is proved ", *describe_repair(repair, lemma.statement, write), ".")
        if repair.proved.statement.claim != lemma.statement.claim:
            yield write.format_formula(repair.proved.statement.claim)


def _tabulate_verdicts(rows: Sequence[tuple[_Entry, CheckedClaim]]) -> TableBlock:
    return TableBlock(
        ("claim", "about", "verdict", "symbolic", "adversarial", "PEP"), [_format_row(*row) for row in rows]
    )


def _format_row(entry: _Entry, checked: CheckedClaim) -> list[Inline]:
    result, words = (
        checked.result,
        findings.format_verdict(checked) + f" ({INTERNAL_ERROR_LABEL})" * bool(checked.internal_error),
    )
    verdict: Part = words if checked.verdict is Verdict.PROVED and not checked.exit_status else Strong(words)
    if result is None:
        return [[entry.link], [], [verdict], [], [], []]
    about: list[Inline] = [[result.lemma.title]] if result.lemma.title else []
    about += [findings.describe_constant(constant, Notation(entry.claim.spelling)) for constant in result.constants]
    cell = [part for phrase in about for part in ("; ", *phrase)][1:]
    return [[entry.link], cell, [verdict], *([check.outcome] for check in findings.get_checks(result).values())]
