"""Rewrites the loops that would leave a device idle. Of the forms that a loop can take, it gets the quickest."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from mdhcc.polyhedral.analysis.sites import Site
from mdhcc.polyhedral.gpu.buffering import buffer_stores
from mdhcc.polyhedral.gpu.carried import distribute_carried, distribute_untied
from mdhcc.polyhedral.gpu.costs import TRIPS, duration, least_duration
from mdhcc.polyhedral.gpu.division import divide
from mdhcc.polyhedral.gpu.expansion import expanded
from mdhcc.polyhedral.gpu.interchanges import hoisted, with_reductions_inside
from mdhcc.polyhedral.gpu.offloaded import holds_kernels
from mdhcc.polyhedral.gpu.prefixes import scan
from mdhcc.polyhedral.gpu.rows import in_passes
from mdhcc.polyhedral.gpu.scatters import Atomic, with_atomics
from mdhcc.polyhedral.gpu.wavefronts import wavefront
from mdhcc.polyhedral.machine import GENERIC
from mdhcc.polyhedral.model.dataflow import rewrite_statements
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For, Statement, Workspace
from mdhcc.polyhedral.nests import is_users, loop_name
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.restructuring.privatising import privatise, reuses_scratch
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Setting
from mdhcc.polyhedral.restructuring.splitting import split

_LEAST_GAIN = 1.5
_MOST_SEARCHES = 100
"""Loops of one region whose forms are compared, which bounds the time to compile it."""


@dataclass(frozen=True)
class Form:
    block: Block
    steps: tuple[Step, ...] = ()

    def after(self, *steps: Step) -> Form:
        return Form(self.block, steps + self.steps)


def expose_parallelism(scop: Scop) -> Form:
    return _Search(Setting(scop, GENERIC)).block(scop.body, Site.of(scop))


@dataclass
class _Search:
    setting: Setting
    searches: int = 0

    def block(self, block: Block, end: Site) -> Form:
        forms = [self._statement(statement, site) for statement, site in end.along(block)]
        return Form(sum((form.block for form in forms), ()), sum((form.steps for form in forms), ()))

    def _statement(self, statement: Statement, site: Site) -> Form:
        if not isinstance(statement, For) or holds_kernels(statement):
            return self._inside(statement, site)
        best = Form((statement,))
        time, enough = self._duration(best), _LEAST_GAIN * least_duration(best.block)
        if time > enough and self.searches < _MOST_SEARCHES and not find(statement, Atomic):
            self.searches += 1
            for form in self._forms(statement, site):
                if (other := self._duration(form)) * _LEAST_GAIN < time:
                    best, time = form, other
                if time <= enough:
                    break
        return best

    def _inside(self, statement: Statement, site: Site) -> Form:
        forms = {name: self.block(getattr(statement, name), end) for name, end in site.blocks(statement).items()}
        changed = replace(statement, **{name: form.block for name, form in forms.items()})  # type: ignore[arg-type]
        return Form((changed,), sum((form.steps for form in forms.values()), ()))

    def _duration(self, form: Form) -> float:
        return duration(divide(form.block, self.setting.scop, Names("e")))

    def _forms(self, loop: For, site: Site) -> Iterator[Form]:
        """The simplest first. Atomic updates look like plain stores, so nothing rewrites them further."""
        setting = self.setting
        if all(outer.combine is Combine.SERIAL for outer in site.loops):  # only the host can allocate their tables
            yield from self._with_tables(loop, site)
        if inverted := with_reductions_inside(loop, site.twins):
            yield Form(inverted, (Step("interchange", loop, "each element gathers its own terms"),))
        for distribute in distribute_carried, distribute_untied:
            with suppress(InapplicableError):
                pieces = distribute(loop, site, setting)
                yield self.block(pieces.block, site).after(Step("distribute", loop, pieces.why))
        if scatter := with_atomics(loop, setting.scop):
            yield Form((scatter,), (Step("atomic", loop, "its updates are atomic"),))
        if loop.combine is Combine.SERIAL and is_users(loop):
            with suppress(InapplicableError):
                sides = split(loop, site, setting)
                yield self.block(_in_thirds(sides.block, loop.counter), site).after(Step("split", loop, sides.why))
        yield from self._from_within(loop, site)
        with suppress(InapplicableError):
            fronts = wavefront(loop, site, setting)
            yield Form(fronts.block, (Step("wavefront", loop, fronts.why),))

    def _with_tables(self, loop: For, site: Site) -> Iterator[Form]:
        setting = self.setting
        if passes := in_passes(loop, setting.names):
            yield Form(passes)
        if table := expanded(loop):
            yield self.block(table, site).after(Step("expand", loop, "the arrays of its iterations form one table"))
        if loop.combine is not Combine.SERIAL:
            return
        for name, command in ("scan", scan), ("buffer", buffer_stores):
            with suppress(InapplicableError):
                result = command(loop, site, setting)
                yield Form(result.block, (Step(name, loop, result.why),))
        if reuses_scratch(loop, site, setting):
            with suppress(InapplicableError):
                result = privatise(loop, site, setting)
                block = rewrite_statements(result.block, lambda s: s.body if isinstance(s, Workspace) else s)
                yield self.block(block, site).after(Step("privatise", loop, result.why))

    def _from_within(self, loop: For, site: Site) -> Iterator[Form]:
        inside = self._inside(loop, site)
        if loop.combine is not Combine.CONCATENATE:
            yield inside
        elif isinstance(changed := inside.block[0], For) and (turned := hoisted(changed, site.twins)):
            why = f"the serial loop inside runs on the host, for every {loop_name(loop)} together"
            yield self.block(turned, site).after(Step("interchange", loop, why), *inside.steps)


def _in_thirds(block: Block, counter: Var) -> Block:
    """A split loop's three ranges together are as long as it was."""
    return rewrite_statements(
        block, lambda s: replace(s, typical=TRIPS // 3) if isinstance(s, For) and s.counter == counter else s
    )
