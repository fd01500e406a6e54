"""Searches the explicit linear members of a question's classes for a given level, or for their best one."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.kernel.counterexample import Instance
from proofcheck.pep.numeric.linear_members import LinearMembers, build_linear_members
from proofcheck.pep.numeric.lowered import BoundQuery
from proofcheck.pep.numeric.spectral import SpectralProgram
from proofcheck.sdp.mixture import MixtureSearch
from proofcheck.sdp.optimum import Optimum

_MARGIN_SHARE = 0.05  # of the width, for the slack in each hypothesis
_LOSS_SHARE = 0.6  # of the width, by which a member may fall short of the bound
_COARSE_GAIN = 1e-4
_MAX_FACTS = 6  # with more, the search costs more than it usually saves
_MAX_IDLE_ROUNDS = 3


class MemberSearch:
    """Nothing is computed until it is needed. A solved `spectral` program stands in for the search."""

    def __init__(self, query: BoundQuery, width: float, deadline: Deadline, spectral: SpectralProgram | None = None):
        self._query, self._width, self._deadline, self._spectral = query, width, deadline, spectral
        self.has_attained = False

    @cached_property
    def _members(self) -> LinearMembers | None:
        pencil, forms = self._query.single_pencil, self._spectral.forms if self._spectral else None
        return (
            None
            if pencil is None
            else build_linear_members(self._query.lowered.problem, pencil.base, pencil.slope, forms)
        )

    @cached_property
    def _search(self) -> MixtureSearch | None:
        if self._members is None or self._spectral is not None:
            return self._spectral.search if self._spectral else None
        return self._members.start_search(self._width / 10, self._deadline)

    def _refine(self, target: float, least_gain: float) -> None:
        """Stop at `target`, or when rounds gain less than the share `least_gain` of the distance to it."""
        search, idle_rounds = self._search, 0
        while search is not None and search.level is not None and search.level < target:
            before, has_more = search.level, search.refine()
            is_idle = search.level is None or search.level - before < least_gain * (target - before)
            idle_rounds = (idle_rounds + 1) * is_idle
            if not has_more or idle_rounds >= (_MAX_IDLE_ROUNDS if search.parameter_count > 1 else 1):
                break

    def attains(self, optimum: Optimum) -> bool:
        """Return whether a member attains the bound of `optimum`, which is then tight whatever pairs it omits."""
        if np.count_nonzero(~optimum.description.facts.equal) > _MAX_FACTS:
            return False
        search, target = self._search, optimum.solution.best.bound - _LOSS_SHARE * self._width * optimum.size
        if search is not None and search.level is not None and search.level > target - optimum.size / 2:
            self._refine(target, 0.05)
            self.has_attained = search.level is not None and search.level >= target
        return self.has_attained

    def improve(self, optimum: Optimum) -> None:
        """Approach the best member, where none is expected to attain the bound of `optimum`."""
        if not self.has_attained:
            self._refine(optimum.solution.best.bound, _COARSE_GAIN)

    def list_instances(self) -> Iterator[tuple[float, Instance]]:
        """Yield instances, each with a level at which it probably violates the claim."""
        members, search, margin = self._members, self._search, _MARGIN_SHARE * self._width
        if members is None or search is None or search.level is None or not (mixture := search.find_mixture(margin)):
            return
        numbers: Any = members.map_points(mixture.points)
        free_atoms: Sequence[int] = members.free_atoms
        if self._spectral is not None:
            numbers, free_atoms = self._spectral.compute_eigenvalues(mixture.points), self._spectral.free_atoms
        setting = self._query.lowered.statement.setting
        for instance in members.build_instances(setting, mixture, numbers, free_atoms, margin):
            yield mixture.level - margin * abs(mixture.level), instance
