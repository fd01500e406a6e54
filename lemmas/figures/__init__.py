"""The measured sections of the library's report. They are computed from the lemmas themselves."""

from collections.abc import Iterable, Mapping
from importlib import import_module

from proofcheck.check.result import Result
from proofcheck.report.blocks import Block
from proofcheck.workspace.claims import Topic

# By topic, the modules with a `build_section(jobs)`. They load matplotlib, so they are imported only when needed.
_MODULES = {"basic": ("hessians",), "gd": ("gd_rates",), "svrg": ("comparison",)}


def build_sections(topics: Iterable[Topic], jobs: int = 1) -> dict[str, list[Block]]:
    """The further blocks of these topics' pages. A user's topic is named by its whole path, so it has none."""
    return {
        topic.name: [
            block
            for name in _MODULES.get(topic.name, ())
            for block in import_module(f"{__name__}.{name}").build_section(jobs)
        ]
        for topic in topics
    }


def build_index_section(results: Mapping[str, Result], jobs: int = 1) -> tuple[list[Block], list[str]]:
    """Return the blocks that open the library's index, and an internal error for each value that cvxpy contradicts.

    `results` holds the result of each lemma by its id. Call this for the built-in library only.
    """
    from proofcheck.lemmas.figures import svrg_constants, svrg_region

    blocks, errors = svrg_constants.build_section(results)
    return [*blocks, *svrg_region.build_section(jobs)], errors
