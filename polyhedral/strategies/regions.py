"""Which restructuring commands a region gets by default, from its outermost loops inwards."""

from __future__ import annotations

from collections.abc import Callable, Set
from dataclasses import dataclass, field, replace

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.fusion.blocks import opened, passes_images, stretch
from mdhcc.polyhedral.fusion.pipelines import UnfusedError, fuse_pipeline
from mdhcc.polyhedral.fusion.placements import Outcome
from mdhcc.polyhedral.fusion.stream_runs import streaming_runs
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.statements import Block, Combine, For, SharedLoop, Statement
from mdhcc.polyhedral.nests import is_users, loop_name
from mdhcc.polyhedral.restructuring.batching import has_products
from mdhcc.polyhedral.restructuring.collapsing import has_short_rows
from mdhcc.polyhedral.restructuring.commands import COMMANDS, FUSE, Step
from mdhcc.polyhedral.restructuring.diamonds import is_stencil
from mdhcc.polyhedral.restructuring.distribution import gains, has_serial_nests
from mdhcc.polyhedral.restructuring.phases import resamples
from mdhcc.polyhedral.restructuring.privatising import frees, reuses_scratch
from mdhcc.polyhedral.restructuring.products import has_triangular_product
from mdhcc.polyhedral.restructuring.scanning import is_worth_scanning
from mdhcc.polyhedral.restructuring.scattering import is_worth_scattering
from mdhcc.polyhedral.restructuring.separating import is_worth_separating
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Restructured, Setting, TooIntricateError
from mdhcc.polyhedral.restructuring.sharing import shared
from mdhcc.polyhedral.restructuring.staggering import has_serial_rows
from mdhcc.polyhedral.restructuring.tabulating import repeats_its_neighbours
from mdhcc.polyhedral.restructuring.unwinding import has_short_loops
from mdhcc.polyhedral.restructuring.wavefronts import has_no_independent_loop

WORTH_TRYING: dict[str, Callable[[For, Site, Setting], bool]] = {
    "privatise": reuses_scratch,
    "batch": has_products,
    "block": lambda loop, *_: has_triangular_product(loop),
    "scan": is_worth_scanning,
    "scatter": is_worth_scattering,
    "diamond": is_stencil,
    "distribute": has_serial_nests,
    "split": lambda loop, *_: loop.combine is Combine.SERIAL,
    "wavefront": has_no_independent_loop,
    "stagger": has_serial_rows,
    "unwind": has_short_loops,
    "separate": is_worth_separating,
    "collapse": has_short_rows,
    "phase": resamples,
    "tabulate": repeats_its_neighbours,
}
"""Whether each command would pay, were it legal. A loop gets the first that is."""
_WORTH_KEEPING: dict[str, Callable[[For, Block], bool]] = {"privatise": frees, "distribute": gains}
"""For the commands of which only the result tells."""


@dataclass
class Strategy:
    """It also keeps track of the commands that a clause lists."""

    setting: Setting
    named: Set[str]
    """The loops of the clause's commands for nests. They and those around them are left alone."""
    steps: list[Step] = field(default_factory=list)
    places: dict[str, Outcome] = field(default_factory=dict)
    _written: dict[Var, For] = field(default_factory=dict)
    """Each loop before any command has changed those inside."""
    _settled: set[Var] = field(default_factory=set)
    _tried: set[tuple[str, Var]] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._written = {loop.counter: loop for loop in find(self.setting.scop.body, For)}

    def adopt(self, step: Step, result: Restructured) -> None:
        knobs = self.setting.knobs
        self.steps.append(replace(step, why=result.why, details=result.details, knobs=knobs, places=result.places))
        self.places |= result.places
        loops = {loop.counter: loop for loop in find(result.block, For)}
        self._written |= loops
        self._settled |= loops.keys() - result.open
        if step.command == FUSE:
            self._tried |= {(FUSE, counter) for counter in result.open}

    def block(self, block: Block, end: Site) -> Block:
        block = self._fused(block, end)
        return tuple(new for statement, site in end.along(block) for new in self._statement(statement, site))

    def shared(self, loop: For, _: Site) -> Block:
        """An independent loop around a team's gets the threads itself."""
        if loop.combine is Combine.CONCATENATE and find(loop.body, SharedLoop) and not self.is_named(loop):
            return shared(self._written.get(loop.counter, loop), loop.body, self.setting)
        return (loop,)

    def is_named(self, loop: For) -> bool:
        return loop_name(loop) in self.named

    def _fused(self, block: Block, end: Site) -> Block:
        loops = [statement for statement in opened(block)[0] if isinstance(statement, For)]
        if len(loops) < 2 or any(isinstance(loop, SharedLoop) for loop in end.loops):
            return block
        if not all(self._is_new(FUSE, loop) for loop in loops):
            return block
        is_inner = any(loop.combine is not Combine.SERIAL for loop in end.loops)
        if is_inner and not any(find(loop.body, For) for loop in loops):
            return block
        start, stop = stretch(block)
        step = Step(FUSE, loops[0], "", others=tuple(loops[1:]))
        try:
            with self.setting.attempt():
                result = fuse_pipeline(block[start:stop], end.before(block[stop:]), self.setting)
        except InapplicableError as error:
            self.places |= error.places if isinstance(error, UnfusedError) else {}
            streamed = block if is_inner else self._streamed(block, end)
            if streamed == block and not end.path and passes_images(loops):
                self.steps.append(replace(step, why=str(error), applied=False))
            return streamed
        self.adopt(step, result)
        return block[:start] + result.block + block[stop:]

    def _streamed(self, block: Block, end: Site) -> Block:
        for run in streaming_runs(block, end, self.setting):
            self.adopt(Step(FUSE, run.first, "", others=(run.last,)), run.fused)
            block = block[: block.index(run.first)] + run.fused.block + block[block.index(run.last) + 1 :]
        return block

    def _statement(self, statement: Statement, site: Site) -> Block:
        if isinstance(statement, For) and (restructured := self._restructured(statement, site)):
            return self.block(restructured, site)
        return (site.rebuilt(statement, self.block),)

    def _is_new(self, command: str, loop: For) -> bool:
        """Each command is tried once on a loop."""
        is_new = is_users(loop) and loop.counter not in self._settled and (command, loop.counter) not in self._tried
        self._tried.add((command, loop.counter))
        return is_new and not (self.named and any(map(self.is_named, find(loop, For))))

    def _restructured(self, loop: For, site: Site) -> Block | None:
        for name in WORTH_TRYING:
            try:
                if self._is_new(name, loop) and WORTH_TRYING[name](loop, site, self.setting.draft()):
                    return self._applied(name, loop, site)
            except TooIntricateError as error:
                self.steps.append(Step(name, loop, str(error), applied=False))
            except InapplicableError:
                pass
        return None

    def _applied(self, name: str, loop: For, site: Site) -> Block:
        with self.setting.attempt():
            result = COMMANDS[name](loop, site, self.setting)
            if name in _WORTH_KEEPING and not _WORTH_KEEPING[name](loop, result.block):
                raise InapplicableError("it gains nothing")
        self.adopt(Step(name, loop, result.why), result)
        return result.block
