"""The ways to restructure a region: which commands it gets, and where a pipeline's arrays are computed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from mdhcc.polyhedral.analysis.sites import Site, located_loops
from mdhcc.polyhedral.commands.arguments import spelt
from mdhcc.polyhedral.fusion.placements import Place, wishes
from mdhcc.polyhedral.machine import CACHE_BYTES, THREADS, Machine
from mdhcc.polyhedral.model.diagnostics import NOWHERE
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import Poly, index
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.nests import is_users, loop_name
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.restructuring.setting import InapplicableError, Knob, Setting
from mdhcc.polyhedral.search.nests import Part, Setup
from mdhcc.polyhedral.search.trips import Trips
from mdhcc.polyhedral.strategies.regions import WORTH_TRYING
from mdhcc.polyhedral.strategies.restructure import ONLY

Commands = tuple[CommandText, ...]
Dial = tuple[int, str]
"""The number of a step, and the name of one of its sizes."""

_ONLY = CommandText(ONLY, (), NOWHERE)


class Structure:
    def __init__(
        self, clause: Commands, final: Scop, steps: Sequence[Step], machine: Machine, values: Mapping[Var, Poly]
    ) -> None:
        """The clause has led to the rest. The values are those of the sizes, and of `THREADS`."""
        self._final, self._machine, self.values = final, machine, {**values, CACHE_BYTES: index(machine.l2_bytes)}
        self.steps = [step for step in steps if step.applied]
        self._places = {array: outcome.place for step in self.steps for array, outcome in step.places.items()}
        self._wishes = {array: wish for array, wish in wishes(clause).items() if array in self._places}
        self.knobs: dict[Dial, Knob] = {
            (number, name): knob for number, step in enumerate(self.steps) for name, knob in step.knobs.items()
        }

    @cached_property
    def part(self) -> Part:
        final = self._final
        sites = {loop.counter: site for loop, site in located_loops(final.body, Site.of(final))}
        setup = Setup(final, self._machine, self.values[THREADS].constant, Trips(final.body, self.values), sites)
        return Part(final.body, setup, may_thread=True)

    @property
    def sizes(self) -> dict[Dial, int]:
        """Those that its own commands give."""
        arguments = ((number, each) for number, step in enumerate(self.steps) for each in _command(step).arguments)
        return {
            (n, each[0]): int(each[1].strip("()uUlL"))
            for n, each in arguments
            if (n, each[0]) in self.knobs and each[1:]
        }

    def text(self, sizes: Mapping[Dial, int]) -> str:
        return "; ".join(map(spelt, (_ONLY, *self._placing(), *self._commands(sizes))))

    def neighbours(self) -> Iterator[Commands]:
        """Clauses, of which many will not apply. The first leaves all to the default."""
        commands, placing = self._commands({}), self._placing()
        yield ()
        for number in range(len(commands)):
            yield _ONLY, *commands[:number], *commands[number + 1 :], *placing
        for command in self._further_commands():
            yield _ONLY, *placing, *commands, command
        for array, now in self._places.items():
            for place in (place for place in Place if place is not now):
                yield *self._placing(array), CommandText(place, ((array,),), NOWHERE)

    def _placing(self, without: str = "") -> Commands:
        return tuple(
            CommandText(wish.place, ((array, *filter(None, [wish.loop])),), NOWHERE)
            for array, wish in self._wishes.items()
            if array != without
        )

    def _commands(self, sizes: Mapping[Dial, int]) -> Commands:
        def sized(number: int, step: Step) -> CommandText:
            kept = (each for each in _command(step).arguments if len(each) == 1 or each[0] not in step.knobs)
            given = ((name, str(sizes[number, name])) for name in step.knobs if (number, name) in sizes)
            return replace(_command(step), arguments=(*kept, *given))

        return tuple(sized(number, step) for number, step in enumerate(self.steps))

    def _further_commands(self) -> Iterator[CommandText]:
        """What the default would try on a loop, had nothing else come first."""
        setting = Setting(self._final, self._machine)
        for loop, site in located_loops(self._final.body, Site.of(self._final)):
            for name, is_worth_trying in WORTH_TRYING.items() if is_users(loop) else ():
                try:
                    is_new = all((step.command, step.loop.counter) != (name, loop.counter) for step in self.steps)
                    if is_new and is_worth_trying(loop, site, setting):
                        yield CommandText(name, ((loop_name(loop),),), NOWHERE)
                except InapplicableError:
                    continue


def _command(step: Step) -> CommandText:
    arguments = str(step).removeprefix(step.command)[1:-1].split(", ")
    return CommandText(step.command, tuple(tuple(each.split(":")) for each in arguments), NOWHERE)
