"""Which restructuring commands a region gets by default, from its outermost loops inwards."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mdhcc.polyhedral.analysis.accumulators import hoist_factors
from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.commands.sections import on_machine
from mdhcc.polyhedral.fusion.blocks import opened, passes_images, stretch
from mdhcc.polyhedral.fusion.pipelines import fuse_pipeline
from mdhcc.polyhedral.fusion.stream_runs import streaming_runs
from mdhcc.polyhedral.machine import Machine
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For, SharedLoop, Statement
from mdhcc.polyhedral.nests import is_users
from mdhcc.polyhedral.restructuring.batching import has_products
from mdhcc.polyhedral.restructuring.carrying import carry_stores
from mdhcc.polyhedral.restructuring.collapsing import has_short_rows
from mdhcc.polyhedral.restructuring.commands import COMMANDS, FUSE, Step, as_commanded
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

_WORTH_TRYING: dict[str, Callable[[For, Site, Setting], bool]] = {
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


def restructure(scop: Scop, machine: Machine) -> tuple[Scop, list[Step]]:
    """A region with a `schedule` clause gets only what that says."""
    scop = replace(scop, clauses=replace(scop.clauses, schedule=on_machine(scop.clauses.schedule, machine)))
    setting = Setting(scop, machine)
    if scop.clauses.schedule:
        scop, steps = as_commanded(setting)
        return hoist_factors(scop, setting.names), steps
    strategy = _Strategy(setting)
    body = carry_stores(strategy.block(scop.body, Site.of(scop)), scop.twins, setting.names)
    return hoist_factors(replace(scop, body=body), setting.names), strategy.steps


@dataclass
class _Strategy:
    setting: Setting
    steps: list[Step] = field(default_factory=list)
    _settled: set[Var] = field(default_factory=set)
    _tried: set[tuple[str, Var]] = field(default_factory=set)

    def block(self, block: Block, end: Site) -> Block:
        block = self._fused(block, end)
        return tuple(new for statement, site in end.along(block) for new in self._statement(statement, site))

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
            result = fuse_pipeline(block[start:stop], end.before(block[stop:]), self.setting)
        except InapplicableError as error:
            runs = [] if is_inner else list(streaming_runs(block, end, self.setting))
            if not runs and not end.path and passes_images(loops):
                self.steps.append(replace(step, why=str(error), applied=False))
            for run in runs:
                self._adopt_fused(Step(FUSE, run.first, "", others=(run.last,)), run.fused)
                block = block[: block.index(run.first)] + run.fused.block + block[block.index(run.last) + 1 :]
            return block
        self._adopt_fused(step, result)
        return block[:start] + result.block + block[stop:]

    def _adopt_fused(self, step: Step, result: Restructured) -> None:
        self._adopt(replace(step, why=result.why, details=result.details), result)
        self._tried |= {(FUSE, counter) for counter in result.open}

    def _statement(self, statement: Statement, site: Site) -> Block:
        if isinstance(statement, For) and (restructured := self._restructured(statement, site)):
            return self.block(restructured, site)
        result = site.rebuilt(statement, self.block)
        if isinstance(result, For) and result.combine is Combine.CONCATENATE and find(result.body, SharedLoop):
            assert isinstance(statement, For)
            return shared(statement, result.body, self.setting)
        return (result,)

    def _is_new(self, command: str, loop: For) -> bool:
        """Each command is tried once on a loop."""
        is_new = is_users(loop) and loop.counter not in self._settled and (command, loop.counter) not in self._tried
        self._tried.add((command, loop.counter))
        return is_new

    def _adopt(self, step: Step, result: Restructured) -> None:
        self.steps.append(step)
        self._settled |= {each.counter for each in find(result.block, For)} - result.open

    def _restructured(self, loop: For, site: Site) -> Block | None:
        for name, is_worth_trying in _WORTH_TRYING.items():
            try:
                if not self._is_new(name, loop) or not is_worth_trying(loop, site, self.setting):
                    continue
                result = COMMANDS[name](loop, site, self.setting)
                if name in _WORTH_KEEPING and not _WORTH_KEEPING[name](loop, result.block):
                    continue
            except TooIntricateError as error:
                self.steps.append(Step(name, loop, str(error), applied=False))
            except InapplicableError:
                pass
            else:
                self._adopt(Step(name, loop, result.why), result)
                return result.block
        return None
