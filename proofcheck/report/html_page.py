"""The HTML report: one file with every relation, its verdict, and its details behind a disclosure."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files

from proofcheck.check.result import Refuted, Verdict
from proofcheck.report import findings
from proofcheck.report.blocks import Block, Code, Notation, Strong, make_paragraph
from proofcheck.report.counterexample import summarize_counterexample
from proofcheck.report.html import escape_text, render_blocks, render_inline
from proofcheck.report.repairs import describe_repair
from proofcheck.workspace.checking import CheckedClaim

_SYMBOLS = {
    Verdict.PROVED: "✓",
    Verdict.REFUTED: "✗",
    Verdict.SUSPECT: "!",
    Verdict.UNDECIDED: "?",
    Verdict.UNREAD: "–",
    Verdict.ASSUMED: "=",
}


@dataclass(frozen=True)
class ClaimSection:
    checked: CheckedClaim
    title: str
    fragment: str
    details: str  # HTML


@dataclass(frozen=True)
class TopicSection:
    title: str
    introduction: Sequence[Block]
    claims: Sequence[ClaimSection]
    appendix: Sequence[Block]


def render_page(topics: Sequence[TopicSection], overview: Sequence[Block], targets: Mapping[str, str]) -> str:
    style, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = f"default-src 'none'; img-src data:; style-src {_hash_source(style)}; script-src {_hash_source(script)}"
    claims = [claim for topic in topics for claim in topic.claims]
    title = escape_text(topics[0].title if len(topics) == 1 else "Verdicts")
    lines = [
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f"<title>{title} – proofcheck</title>\n<style>{style}</style>\n</head>\n<body>\n<main>\n<h1>{title}</h1>",
        f"<p>{escape_text(findings.format_summary([claim.checked for claim in claims]))}.</p>",
        *_render_first_error(claims),
        render_blocks(overview, targets),
        _render_filter(claims),
        *(line for topic in topics for line in _render_topic(topic, targets, len(topics) > 1)),
        f"</main>\n<script>{script}</script>\n</body>\n</html>\n",
    ]
    return "\n".join(lines)


def _hash_source(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _render_first_error(claims: Sequence[ClaimSection]) -> Iterator[str]:
    failing = [claim for claim in claims if claim.checked.verdict in (Verdict.REFUTED, Verdict.SUSPECT)]
    if not failing:
        return
    first = min(failing, key=lambda claim: (not claim.checked.exit_status, claim.checked.verdict is Verdict.SUSPECT))
    checked, write = first.checked, Notation(first.checked.claim.spelling)
    if checked.result is None or not isinstance(checked.result.certificate, Refuted):
        return
    statement = checked.result.lemma.statement
    blocks: list[Block] = [write.format_formula(statement.claim)]
    blocks.append(
        make_paragraph(Strong("Counterexample:"), " ", *summarize_counterexample(checked.result.certificate), ".")
    )
    for repair in checked.result.repairs[:1]:
        blocks.append(
            make_paragraph(Strong("Repair:"), " it is proved ", *describe_repair(repair, statement, write), ".")
        )
    heading = "First error" if checked.verdict is Verdict.REFUTED else "First suspect line"
    yield f'<section class="first-error {checked.verdict}">'
    yield f'<h2>{heading}: <a href="#{first.fragment}">{escape_text(first.title)}</a></h2>'
    yield f"{render_blocks(blocks, {})}\n</section>"


def _render_filter(claims: Sequence[ClaimSection]) -> str:
    counts = Counter(claim.checked.verdict for claim in claims)
    boxes = "".join(
        f'<label class="{verdict}"><input type="checkbox" value="{verdict}" checked> '
        f"{verdict} ({counts[verdict]})</label>"
        for verdict in _SYMBOLS
        if counts[verdict]
    )
    search = '<input type="search" aria-label="Filter by text" placeholder="Filter by text">'
    return f'<form id="filter" role="search" hidden>{boxes}{search}<output aria-live="polite"></output></form>'


def _render_topic(topic: TopicSection, targets: Mapping[str, str], has_heading: bool) -> Iterator[str]:
    yield '<section class="topic">' + f"<h2>{escape_text(topic.title)}</h2>" * has_heading
    yield render_blocks(topic.introduction, targets)
    previous = None
    for claim in topic.claims:
        reading = claim.checked.claim.reading
        theorem = reading.theorem if reading else None
        if theorem != previous:
            yield f'<h3 class="theorem">{escape_text(theorem.title if theorem else "Outside any theorem")}</h3>'
        previous = theorem
        yield _render_claim(claim)
    yield f"{render_blocks(topic.appendix, targets)}\n</section>"


def _render_claim(claim: ClaimSection) -> str:
    checked, lemma, index = claim.checked, claim.checked.claim.lemma, claim.checked.claim.location
    source = index.text.strip() if index else ""
    if lemma is None:
        relation, text = render_inline([Code(source)], {}), ""
    else:
        write = Notation(checked.claim.spelling)
        relation, text = (
            render_blocks([write.format_formula(lemma.statement.claim)], {}),
            write(lemma.statement.claim).text,
        )
    label = escape_text(claim.title + (f": {lemma.title}" if lemma and lemma.title else ""))
    words = findings.format_verdict(checked) + " (internal error)" * bool(checked.internal_error)
    return (
        f'<details class="claim {checked.verdict}" id="{claim.fragment}" data-verdict="{checked.verdict}" '
        f'data-text="{label} {escape_text(f"{source} {text}")}">\n<summary><span class="verdict">'
        f'<span aria-hidden="true">{_SYMBOLS[checked.verdict]}</span> {words}</span> '
        f'<span class="location">{label}</span>{relation}</summary>\n'
        f'<div class="body">\n{claim.details}\n</div></details>'
    )
