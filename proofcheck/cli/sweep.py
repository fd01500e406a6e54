"""`proofcheck sweep [FILE] --claim ID --over NAME=VALUES`"""

import argparse
import os
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path

from proofcheck.api.lemma import Find, Lemma
from proofcheck.cli import arguments
from proofcheck.cli.sources import read_claims
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.printing.names import to_tex_name
from proofcheck.workspace.claims import Claim

_MAX_LISTED_IDS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", metavar="FILE", help="a lemma module, a document, or an id of the library")
    parser.add_argument("--claim", metavar="ID", help="its id or its line; needed if the file has several")
    help_text = "FIRST:LAST:COUNT, FIRST:LAST for integers, or a list such as 0.5,1,3/2; once or twice"
    parser.add_argument("--over", action="append", required=True, metavar="NAME=VALUES", help=help_text)
    help_text = "a fixed value of a parameter or index; may be repeated"
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help=help_text)
    objective = parser.add_mutually_exclusive_group()
    for direction in ("least", "greatest"):
        objective.add_argument(f"--{direction}", metavar="NAME", help=f"find the {direction} value of this parameter")
    help_text = (
        "of a claim with no unknown: its verdict (default), the worst ratio of its sides, or their least difference"
    )
    objective.add_argument("--measure", choices=("verdict", "ratio", "slack"), help=help_text)
    parser.add_argument("--floats", action="store_true", help="give the solver's estimates, with nothing certified")
    arguments.add_format(parser, "text", "json", "csv")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw it, as .svg, .png or .pdf")
    parser.add_argument("--force", action="store_true", help="let the plot replace a file that is not proofcheck's own")
    for add in (arguments.add_timeout, arguments.add_jobs, arguments.add_seed, arguments.add_reading):
        add(parser)


def run_command(options: argparse.Namespace) -> int:
    over, fixed = _parse_assignments("--over", options.over), _parse_assignments("--set", options.set)
    lemma = _load_lemma(options)

    from proofcheck.cli.console import show_progress
    from proofcheck.report.plain import escape_controls
    from proofcheck.report.plot_file import PlotFile
    from proofcheck.sweep import sweep

    plot = PlotFile(options.plot, options.force) if options.plot else None
    if plot:
        plot.require_writable()
    table = sweep(
        lemma,
        dict(over.items()),
        at=dict(fixed.items()),
        find=_get_find(options),
        measure=options.measure,
        certified=not options.floats,
        jobs=options.jobs,
        timeout=options.timeout,
        seed=options.seed,
        progress=partial(show_progress, "sweeping"),
    )
    formats = {"text": lambda: f"{lemma.id}: {table}", "json": table.to_json, "csv": table.to_csv}
    print(*map(escape_controls, formats[options.format]().splitlines()), sep="\n")
    sys.stdout.flush()
    if plot:
        plot.write_figure(table.plot())
    return 3 if any(cell.is_open for cell in table.cells) else 0


def _parse_assignments(option: str, texts: Sequence[str]) -> dict[str, str]:
    assignments: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not (name and value):
            raise InputError(f"{option} {text}: write a name, = and its value, as in {option} gamma=0.5")
        if name in assignments:
            raise InputError(f"{name} is given values twice; keep one of them")
        assignments[name] = value
    return assignments


def _get_find(options: argparse.Namespace) -> Find | None:
    name = options.least or options.greatest
    return Find("least" if options.least else "greatest", build.make_leaf("param", to_tex_name(name))) if name else None


def _load_lemma(options: argparse.Namespace) -> Lemma:
    source, name = options.source, options.claim
    if name is None and source and not os.path.exists(source):
        source, name = None, source
    if source is None and name and os.path.isfile(file := name.rpartition(":")[0]):
        source, name = file, name.rpartition(":")[2]
    if source is None and name is None:
        raise InputError("name a file, or an id of the library as in: proofcheck sweep gd.contraction-tight ...")
    claim = _select_claim(read_claims([Path(source)] if source else [], options), name, source)
    if claim.lemma is None:
        raise InputError(f"{claim.id}: this relation is unread or assumed; `proofcheck check {source}` says why")
    return claim.lemma


def _select_claim(claims: list[Claim], name: str | None, source: str | None) -> Claim:
    if name is None:
        matches = [claim for claim in claims if claim.lemma and claim.lemma.find] or claims
    else:
        matches = [claim for claim in claims if claim.id == name]
        matches = matches or [
            claim for claim in claims if source and name in (str(claim.line), f"{claim.file}:{claim.line}")
        ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        ids = list(dict.fromkeys(claim.id for claim in matches))
        if len(ids) == 1:
            raise InputError(f"{ids[0]}: several relations stand on this line; give the one to sweep a line of its own")
        id_list = ", ".join(ids[:_MAX_LISTED_IDS]) + ", ..." * (len(ids) > _MAX_LISTED_IDS)
        raise InputError(f"{source}: choose one of its claims with --claim: {id_list}")
    similar_ids = get_close_matches(name or "", [claim.id for claim in claims])
    hint = (
        f"did you mean {' or '.join(similar_ids)}?"
        if similar_ids
        else f"`proofcheck list{f' {source}' * bool(source)}` has the ids"
    )
    problem = f"{source}: no claim has the id or line '{name}'" if source else f"'{name}' is no file and no library id"
    raise InputError(f"{problem}; {hint}")
