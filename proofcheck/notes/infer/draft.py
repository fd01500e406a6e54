"""Formats the settings that inference finds, for `proofcheck init`."""

from collections.abc import Sequence
from pathlib import Path

from proofcheck.errors import InputError
from proofcheck.notes.document_steps import DisplayStep, collect_steps
from proofcheck.notes.scan.include_resolver import IncludeResolver


def draft_setting(path: Path, macros: Sequence[Path] = ()) -> str:
    """Return one block of comments for each scope of the document, in a form that `--setting` also reads.

    Each block after the first follows a line `at LINE`, which says where it belongs. A line with # is a remark.
    """
    from proofcheck.notes.infer.reader import InferenceReader

    walker = IncludeResolver(path, macros)
    steps = collect_steps(walker, walker.load(path))
    lines: list[str] = []
    previous: list[str] = []
    for place, statements in InferenceReader(steps).list_settings(
        [one for one in steps if isinstance(one, DisplayStep)]
    ):
        is_extension = bool(lines) and set(previous) <= set(statements)
        block = [one for one in statements if one not in previous] if is_extension else ["reset", *statements]
        previous = [one for one in statements if not one.startswith("assume at this step")]
        if block and lines:
            lines += ["", f"at {place.line}" if place.file == str(path) else f"at {Path(place.file).name}:{place.line}"]
        if path.suffix.lower() == ".tex":
            lines += [f"% proofcheck: {statement}" for statement in block]
        elif block:
            lines += ["<!-- proofcheck", *block, "-->"]
    if not lines:
        raise InputError(f"{path}: no displayed claim was found to infer a setting for; put claims in $$ ... $$")
    return "\n".join(lines) + "\n"
