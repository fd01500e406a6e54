"""`proofcheck show ID [PATH...]`"""

import argparse
import os
from difflib import get_close_matches
from pathlib import Path

from proofcheck.cli import arguments
from proofcheck.cli.sources import read_claims
from proofcheck.errors import InputError
from proofcheck.workspace.claims import Claim


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="as `list` prints it, or FILE:LINE")
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="where to look (default: the library)")
    arguments.add_format(parser, "text", "markdown", "latex", "json")
    arguments.add_workspace(parser)
    arguments.add_reading(parser)


def run_command(options: argparse.Namespace) -> int:
    claims = _select_claims(options)

    from proofcheck.report import latex, machine, plain
    from proofcheck.report.lemma import describe_checked
    from proofcheck.report.markdown import Markdown
    from proofcheck.workspace.checking import compute_exit_status

    with arguments.open_workspace(options, tightness=True) as workspace:
        checked_claims = workspace.check_claims(claims)
    blocks = (block for checked in checked_claims for block in describe_checked(checked))
    renderers = {
        "text": lambda: "\n".join(plain.render_lines(blocks)),
        "markdown": lambda: Markdown().render(blocks),
        "latex": lambda: latex.render_document(blocks),
        "json": lambda: machine.format_json(checked_claims),
    }
    print(renderers[options.format]().strip())
    return compute_exit_status(checked_claims)


def _select_claims(options: argparse.Namespace) -> list[Claim]:
    file, _, line = options.id.rpartition(":")
    claims = read_claims(options.paths or ([Path(file)] if os.path.isfile(file) else []), options)
    location = Path(file), line
    if matches := [
        claim for claim in claims if claim.id == options.id or (Path(claim.file), str(claim.line)) == location
    ]:
        return matches
    similar_ids = get_close_matches(options.id, dict.fromkeys(claim.id for claim in claims))
    hint = f"did you mean {' or '.join(similar_ids)}?" if similar_ids else "`proofcheck list` prints the ids"
    raise InputError(f"no claim has the id '{options.id}'; {hint}")
