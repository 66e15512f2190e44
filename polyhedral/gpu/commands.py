"""Reads the commands for one kernel into its mapping, and completes that by defaults."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mdhcc.polyhedral.commands.arguments import Argument, refusal, spelt
from mdhcc.polyhedral.device import MatrixUnit
from mdhcc.polyhedral.gpu import legality
from mdhcc.polyhedral.gpu.mapping import Cut, Mapping, Split, Staging, Vectors
from mdhcc.polyhedral.gpu.operands import operand_names, stageable, staging_of
from mdhcc.polyhedral.gpu.processors import MOST_LANES, vectors_along
from mdhcc.polyhedral.gpu.shapes import Shape, usual_split
from mdhcc.polyhedral.gpu.syntax import loops_named, malformed, number, only_argument, options
from mdhcc.polyhedral.model.diagnostics import SourceError
from mdhcc.polyhedral.model.directives import CommandText
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.statements import For
from mdhcc.polyhedral.nests import loop_name

_FACTORS = dict.fromkeys(("warps", "copies", "lanes", "run"), (1, 1024)) | {"lead": (0, 1023)}
_UNITS: dict[Argument, MatrixUnit] = {(unit.name.lower(),): unit for unit in (MatrixUnit.WARP, MatrixUnit.WARP_GROUP)}


def mapping_of(commands: Sequence[CommandText], shape: Shape, defaults: Sequence[Mapping]) -> Mapping:
    """Raises `SourceError`. The commands name only this kernel's loops.

    With no cut among them, they get the cuts of the first default of their kind with which they are legal.
    """
    reader = _Reader(commands, shape)
    choices: list[Sequence[Cut]] = [reader.cuts()]
    if not choices[0] and not reader.one("serial"):
        kind = bool(reader.one("local")), bool(reader.one("vectorize"))
        choices = [each.cuts for each in defaults if (bool(each.staging), bool(each.vector)) == kind] or choices
    for mapping in map(reader.mapping, choices):
        if not (found := legality.objection(mapping, shape)):
            return mapping
    assert found
    blamed = [each for each in commands if each.name == found.command] or commands
    exactly = (each for each in blamed if each.arguments[:1] == ((found.subject,),))
    raise refusal(next(exactly, blamed[-1]), found.reason, found.hint)


@dataclass(frozen=True)
class _Reader:
    commands: Sequence[CommandText]
    shape: Shape

    def every(self, name: str) -> list[CommandText]:
        return [command for command in self.commands if command.name == name]

    def one(self, name: str) -> CommandText | None:
        found = self.every(name)
        if len(found) > 1:
            raise refusal(found[1], f"the kernel already has '{spelt(found[0])}'")
        return found[0] if found else None

    def loops(self, command: CommandText) -> list[For]:
        by_name = {loop_name(loop): loop for loop in self.shape.nest.loops}
        return [by_name[name] for name in loops_named(command)]

    def cuts(self) -> list[Cut]:
        cuts, seen = [], set[For]()
        for command in self.every("cut"):
            for loop in self.loops(command):
                if loop in seen:
                    raise refusal(command, f"'{loop_name(loop)}' is cut twice")
                seen.add(loop)
            cuts.append(Cut(tuple(self.loops(command)), **options(command, command.arguments[1:], _FACTORS)))
        if (serial := self.one("serial")) and (cuts or self.shape.nest.free):
            raise refusal(serial, "it is for a kernel that has only reductions, and no cut")
        if team := self.one("team"):
            raise refusal(team, "only the kernel of a pipeline's group has a team")
        return cuts

    def mapping(self, given: Sequence[Cut]) -> Mapping:
        vector = self._vectors()
        rest = (loop for loop in self.shape.by_contiguity if all(loop not in cut.loops for cut in given))
        cuts = (*given, *(Cut((loop,), run=vector.lanes if vector and vector.loop == loop else 1) for loop in rest))
        staging = self._staging(cuts)
        unroll = self._count("unroll", legality.MOST_UNROLL) or 1
        occupancy = self._count("occupancy", legality.MOST_OCCUPANCY)
        return Mapping(cuts, self._split(cuts, staging), unroll, staging, vector, occupancy)

    def _count(self, name: str, most: int) -> int:
        command = self.one(name)
        return number(command, ":".join(only_argument(command)), 1, most) if command else 0

    def _split(self, cuts: Sequence[Cut], staging: Staging | None) -> Split | None:
        if not (command := self.one("split")):
            return None
        usual = usual_split(self.loops(command)[0], cuts, staging, self.shape.device)
        ranges = {"groups": (1, legality.MOST_GROUPS), "least": (1, legality.MOST_LEAST)}
        given = options(command, command.arguments[1:], ranges)
        return Split(usual.loop, given.get("groups", usual.groups), given.get("least", usual.least))

    def _vectors(self) -> Vectors | None:
        if not (command := self.one("vectorize")):
            return None
        shape, (loop,), (name, *lanes) = self.shape, self.loops(command), only_argument(command)
        if shape.device.warp > 1:
            raise refusal(command, "only an OpenCL device that is a processor has vectors", "cut the loop into lanes")
        if loop not in shape.nest.free or not shape.nest.reduced:
            raise refusal(command, "vectors hold the partial results of a reduction, along a loop around it")
        if not shape.may_copy:
            raise refusal(command, f"a work-item cannot take several points, as {legality.why_single(shape)}")
        vector = vectors_along(shape, loop, number(command, ":".join(lanes), 2, MOST_LANES) if lanes else 0)
        if vector is None:
            raise refusal(command, f"the iterations of '{name}' have a type or a statement that has no vector form")
        return vector

    def _staging(self, cuts: Sequence[Cut]) -> Staging | None:
        if not (command := self.one("local")):
            for each in self.every("layout") + self.every("tensor"):
                raise refusal(each, "it needs operands in local memory", "add a command like 'local(A, B, k:32)'")
            return None
        shape, loop = self._stepped(command)
        step, *others = (argument for argument in command.arguments if len(argument) > 1)
        depth = number(command, ":".join(step[1:]), 1, legality.MOST_DEPTH)
        unit = self._unit()
        usual = 3 if unit is MatrixUnit.WARP_GROUP else 2
        stages = options(command, others, {"stages": (2, legality.MOST_STAGES)}).get("stages", usual)
        sources = _sources(command, [argument for argument in command.arguments if len(argument) == 1], shape)
        if unit is not MatrixUnit.NONE:
            sources.sort(key=lambda source: cuts[0].loops[0].counter in source.variables)
        return self._laid_out(staging_of(shape, cuts, Staging(loop, depth, stages, (), unit), sources))

    def _stepped(self, command: CommandText) -> tuple[Shape, For]:
        """The loop, in the nest whose reduction covers those of all points."""
        shape, (loop,) = self.shape, self.loops(command)
        if not shape.device.local_bytes:
            raise refusal(command, "a processor's local memory is no faster than any other")
        if loop not in shape.nest.reduced or not shape.nest.free:
            raise refusal(command, "the steps must go through a reduction, inside a loop of independent points")
        level = shape.nest.reduced.index(loop)
        for inner in (inner for inner in shape.nest.reduced[level + 1 :] if inner not in shape.window):
            raise refusal(command, f"a step would hold all of '{loop_name(inner)}', which is no short constant loop")
        if not shape.enclosing or not stageable(shape.enclosing):
            reason = "that needs a straight body that divides no integers and stores nothing, with affine subscripts"
            raise refusal(command, f"no operand can pass through local memory: {reason}")
        return shape.enclosing, shape.enclosing.nest.reduced[level]

    def _unit(self) -> MatrixUnit:
        command = self.one("tensor")
        if command and only_argument(command) not in _UNITS:
            raise malformed(command, "the units are 'warp' and 'warp_group'")
        return _UNITS[only_argument(command)] if command else MatrixUnit.NONE

    def _laid_out(self, staging: Staging) -> Staging:
        tiles, done = {tile.name: tile for tile in staging.tiles}, set[str]()
        for command in self.every("layout"):
            (name,), (along,) = command.arguments
            if name not in tiles or name in done:
                reason = "has a layout already" if name in done else "is not in local memory"
                raise refusal(command, f"'{name}' {reason}", f"the operands there are {', '.join(tiles)}")
            loops = {loop_name(loop): loop for axis in tiles[name].axes for loop in axis.loops}
            if along not in loops:
                hint = f"it extends along {', '.join(loops) or 'no loop'}"
                raise refusal(command, f"the tile of '{name}' does not extend along '{along}'", hint)
            tiles[name] = tiles[name].along(loops[along])
            done.add(name)
        return replace(staging, tiles=tuple(tiles.values()))


def _sources(command: CommandText, listed: Sequence[Argument], shape: Shape) -> list[Element]:
    """With none listed, all that can be."""
    names = operand_names(shape)
    possible = {names[element]: element for element in stageable(shape)}
    for (name,) in listed:
        if name not in possible:
            raise _no_operand(command, name, name in names.values(), list(possible))
    return [possible[name] for (name,) in dict.fromkeys(listed)] or list(possible.values())


def _no_operand(command: CommandText, name: str, is_loaded: bool, possible: Sequence[str]) -> SourceError:
    why = "is conditional, not affine, or the same throughout" if is_loaded else "is not read in"
    return refusal(command, f"'{name}' {why} the reduction", f"the operands to choose from are {', '.join(possible)}")
