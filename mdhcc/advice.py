"""What holds a region back, in terms of what its author could change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mdhcc.polyhedral.accumulations import accumulations, cuttable_nest
from mdhcc.polyhedral.analysis.describe import why_serial
from mdhcc.polyhedral.channels import all_channels
from mdhcc.polyhedral.interiors import usual_offset, whole_range
from mdhcc.polyhedral.lockstep import lane_obstacle
from mdhcc.polyhedral.model.dataflow import inner_statements, loads, operands, stores
from mdhcc.polyhedral.model.expressions import Binary, Call, Cast, Const, Expr
from mdhcc.polyhedral.model.memory import Array, Element
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scalars import FLOAT32, FLOAT64
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Block, Combine, For, Invoke, Local, Repeat
from mdhcc.polyhedral.model.tensors import Kind
from mdhcc.polyhedral.nests import is_users, loop_name, nest_at
from mdhcc.polyhedral.restructuring.commands import Step
from mdhcc.polyhedral.schedule import Plan

_VOUCH = "give the loop a slot only if no iteration ever writes an element that another one reads or writes"
_LARGEST_FLOAT = 3.4e38


@dataclass(frozen=True)
class Remark:
    line: int
    text: str


def remarks(scop: Scop, steps: Sequence[Step], plans: Sequence[Plan]) -> list[Remark]:
    """For the plans of one machine. Of restructured loops, their step says enough."""
    restructured = {loop.counter for step in steps if step.applied for loop in find((step.loop, *step.others), For)}
    loops = [loop for loop in find(scop.body, For) if loop.counter not in restructured]
    as_written = (plan for plan in plans if plan.nest.loops[0].counter in {loop.counter for loop in loops})
    found = [*_serial_loops(loops, scop), *(remark for plan in as_written for remark in _of_plan(plan))]
    return sorted(
        dict.fromkeys([*_sparse_arrays(scop), *found, *_widenings(scop.body)]), key=lambda remark: remark.line
    )


def _sparse_arrays(scop: Scop) -> Iterator[Remark]:
    for view in scop.views:
        name, order = view.source.name, view.form.order or ()
        is_searched = any(level.kind is Kind.COMPRESSED for level in view.form.levels[: view.ordered])
        if view.form is not view.source:
            text = f"each run copies '{name}', since the loops need its dimensions sorted in the order {_listed(order)}"
            yield Remark(view.source.location.line, text)
        elif is_searched or view.is_unique:
            otherwise = "" if view.is_updated else ", and else sorts a copy"
            yield Remark(view.source.location.line, f"each run checks the order of '{name}'{otherwise}")
    for assembly in scop.assemblies:
        text = f"'{assembly.tensor.name}' is assembled with its dimensions in the order {_listed(assembly.order)}"
        is_direct = assembly.order == assembly.tensor.order and len(assembly.order) == 2
        yield Remark(assembly.tensor.location.line, text + ", and then sorted into its format" * (not is_direct))


def _listed(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers))


def _serial_loops(loops: Sequence[For], scop: Scop) -> Iterator[Remark]:
    for loop in loops:
        if is_users(loop) and (reason := _why_in_order(loop, scop)):
            yield Remark(loop.origin.line, f"loop {loop_name(loop)} is neither parallel nor vectorised: {reason}")


def _why_in_order(loop: For, scop: Scop) -> str | None:
    if loop.combine is Combine.SERIAL:
        reason = why_serial(loop, scop)
        return f"{reason}; {_VOUCH}" if " may " in reason else reason
    for each in () if cuttable_nest(loop, scop.twins) else accumulations(nest_at(loop, lambda _: False), scop.twins):
        if loop.counter in each.scattered:
            return f"any two of its iterations may update the same {each.targets[0]}"
    return None


def _of_plan(plan: Plan) -> Iterator[Remark]:
    nest, last = plan.nest, plan.nest.loops[-1]
    if not is_users(last):
        return
    schedules = [version.schedule for version in plan.versions if version.schedule.vector]
    if any(version.inside for version in plan.versions):
        return
    if not schedules:
        yield Remark(last.origin.line, f"loop {loop_name(last)} is not vectorised: {_why_scalar(last)}")
        return
    vectors = list(dict.fromkeys(schedule.vector or "" for schedule in schedules))
    packed = {pack.array for schedule in schedules for pack in schedule.packs}
    elements = dict.fromkeys(loads(nest.body) + stores(nest.body))
    slow: dict[Array, Element] = {}
    for element in elements:
        if any(all_channels(element, elements, nest.loop(name).counter) for name in vectors):
            continue
        if str(element.array) not in packed and all(_is_apart(element, nest.loop(name)) for name in vectors):
            slow.setdefault(element.array, element)
    for element in slow.values():
        yield Remark(last.origin.line, f"{element} is slow in lanes: it is not contiguous along {' or '.join(vectors)}")


def _why_scalar(loop: For) -> str:
    match lane_obstacle(loop.body, loop.counter):
        case Invoke():
            return "it calls a function that this file does not define"
        case Local() as local:
            return f"each iteration has an array '{local.array}' of its own"
        case For() | Repeat() as inner:
            return f"the loop in line {inner.origin.line} runs a different number of times in each iteration"
        case None:
            apart = [e for e in loads(loop.body) + stores(loop.body) if _is_apart(e, loop)]
            return (
                f"{apart[0]} is not contiguous along it" if apart else "lanes would not pay, or its schedule has none"
            )
        case statement:
            return f"line {statement.origin.line} has a type or an operator that has no vector form"


def _is_apart(element: Element, loop: For) -> bool:
    """Whether neighbouring iterations need elements that are neither the same nor next to each other."""
    slope = usual_offset(element, [whole_range(loop)]).slope(loop.counter)
    if slope is None or loop.counter in element.base.variables:
        return True
    return slope.value is None or abs(slope.value) not in (0, element.type.size)


def _widenings(block: Block, line: int = 0) -> Iterator[Remark]:
    for statement in block:
        here = statement.origin.line or line
        for value in find(tuple(operands(statement)), Expr):
            match value:
                case Binary(left=Const() as constant, right=other) | Binary(left=other, right=Const() as constant):
                    if _is_widened(other) and value.type == FLOAT64 and _fits_float(constant):
                        text = f"the double constant {constant} widens float arithmetic, which halves the lanes"
                        yield Remark(here, f"{text}; if float is precise enough, write {constant}f")
                case Call(function=function) if all(_is_widened(a) or _fits_float(a) for a in value.arguments):
                    yield Remark(
                        here, f"{function} computes in double on floats; if float is precise enough, call {function}f"
                    )
        yield from _widenings(inner_statements(statement), here)


def _fits_float(value: Expr) -> bool:
    return isinstance(value, Const) and value.type == FLOAT64 and 1 / _LARGEST_FLOAT < abs(value.value) < _LARGEST_FLOAT


def _is_widened(value: Expr) -> bool:
    return isinstance(value, Cast) and (value.operand.type, value.type) == (FLOAT32, FLOAT64)
