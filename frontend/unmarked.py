"""What unmarked code may rely on that a directive gives up."""

from __future__ import annotations

from dataclasses import replace

from mdhcc.frontend.domain_errors import keeping_errno
from mdhcc.frontend.lowered import LoweredRegion
from mdhcc.frontend.semantics.target import Target
from mdhcc.polyhedral.accumulations import surrounded
from mdhcc.polyhedral.model.dataflow import statements
from mdhcc.polyhedral.model.diagnostics import UnmodelledError
from mdhcc.polyhedral.model.memory import Element, Storage
from mdhcc.polyhedral.model.nodes import walk
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, If, Place, Reduce

_MOST_NODES = 1500
"""The later stages, and the host compiler, take seconds for a region of this size."""
_REGROUPING = {
    **dict.fromkeys(["-ffast-math", "-funsafe-math-optimizations", "-fassociative-math"], True),
    **dict.fromkeys(["-fno-fast-math", "-fno-unsafe-math-optimizations", "-fno-associative-math"], False),
    **dict.fromkeys(["-ffp-model=fast", "-ffp-model=aggressive"], True),
    **dict.fromkeys(["-ffp-model=precise", "-ffp-model=strict"], False),
}


def is_exact(target: Target) -> bool:
    """The last flag that speaks of regrouping decides. With none, the host says whether `-Ofast` is in force."""
    said = [_REGROUPING[flag] for flag in target.flags if flag in _REGROUPING]
    return not (said[-1] if said else "__FAST_MATH__" in target.macros)


def restricted(region: LoweredRegion, target: Target) -> LoweredRegion:
    """Any caller may read `errno`, and a parameter may be shorter than it is declared."""
    if sum(1 for _ in walk(region.body)) > _MOST_NODES:
        raise UnmodelledError(region.location, "it is too large")
    if target.math_sets_errno:
        region = keeping_errno(region, target)
    return replace(region, declared_sizes=tuple(size for size in region.declared_sizes if size[0] in region.objects))


def refuse_invented_stores(scop: Scop) -> None:
    """Generated code stores to a reduction's target even if no iteration does. Another thread may be using it."""
    certain: set[Place] = set()
    doubtful: list[Place] = []
    for statement, around in surrounded(scop.body):
        is_conditional = any(isinstance(outer, If) for outer in around)
        if isinstance(statement, Assign) and not is_conditional:
            certain.add(statement.target)
        elif isinstance(statement, Reduce):
            is_conditional |= any(isinstance(step, If) for step in statements(statement.operator.update.body))
            doubtful += statement.targets if is_conditional else ()
    for target in doubtful:
        if isinstance(target, Element) and target.array.storage is not Storage.LOCAL and target not in certain:
            raise UnmodelledError(scop.location, f"it updates '{target.array}' only under a condition")
