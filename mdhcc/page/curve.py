"""A tuning record: what the search measured as it went, and what it gained."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from mdhcc.page.markup import counted, picture, points, tag
from mdhcc.records import Record

_VIEW = 0, 0, 420, 230
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 404, 12, 190
_MOST_TICKS = 6
_SHORTEST_AXIS, _LONGEST_AXIS = 1e-3, 1e9
_TIMES = "\N{MULTIPLICATION SIGN}"


@dataclass(frozen=True)
class _Axis:
    """From zero to a round number."""

    ticks: Sequence[float]
    start: float
    end: float

    @staticmethod
    def reaching(value: float, start: float, end: float) -> _Axis:
        value = min(max(value, _SHORTEST_AXIS), _LONGEST_AXIS)
        decade = 10.0 ** math.floor(math.log10(value / _MOST_TICKS))
        step = next(factor * decade for factor in (1, 2, 5, 10, 20) if factor * decade * _MOST_TICKS >= value)
        return _Axis([number * step for number in range(math.ceil(value / step) + 1)], start, end)

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * min(value / self.ticks[-1], 1)


def tuning(record: Record) -> Element:
    sizes = ", ".join(f"{name}={size}" for name, size in record.sizes.items()) or "its constant sizes"
    result = f"Confirmed: {record.gain:.2f} times as fast" if record.schedule else "Nothing faster was confirmed"
    facts = ((tag("dt", name), tag("dd", text)) for name, text in _facts(record) if text)
    return tag(
        "div.card",
        tag("h3", f"Tuning on {record.target} for {sizes}"),
        tag("div.tuning", tag("div", tag("p.result", result), tag("dl", facts)), _chart(record)),
        tag("pre.clause", f"schedule({record.schedule})", tabindex=0) if record.schedule else None,
    )


def _facts(record: Record) -> Iterator[tuple[str, str]]:
    """With no text where the record does not say."""
    yield "Before", _duration(record.start_seconds)
    yield "After", _duration(record.best_seconds) if record.schedule else ""
    yield "Measured", counted(len(record.curve), "candidate") if record.curve else ""
    yield "Budget", _duration(record.budget_seconds)
    yield "Processor", record.processor
    yield "Threads", str(record.threads or "")


def _duration(seconds: float) -> str:
    units = [("s", 1), ("ms", 1e-3), ("\N{MICRO SIGN}s", 1e-6), ("ns", 1e-9)]
    return next((f"{seconds / size:.4g} {unit}" for unit, size in units if seconds >= size), "")


def _chart(record: Record) -> Element | None:
    if not record.curve:
        return None
    curve = sorted(record.curve)
    x = _Axis.reaching(curve[-1][0], _LEFT, _RIGHT)
    y = _Axis.reaching(max(1, *(speed for _, speed in curve)), _BOTTOM, _TOP)
    svg = picture(
        _VIEW,
        "The speed of each candidate, by when it was measured",
        _frame(x, y),
        tag("line.start", x1=_LEFT, x2=_RIGHT, y1=y(1), y2=y(1)),
        tag("polyline.best", points=points((x(time), y(speed)) for time, speed in _best_so_far(curve))),
        (
            tag("circle", tag("title", f"{speed:.2f}{_TIMES} after {time:.1f} s"), cx=x(time), cy=y(speed), r=2.6)
            for time, speed in curve
        ),
    )
    keys = tag("span.key.candidate", "candidate"), tag("span.key.best", "best so far"), tag("span.key.start", "start")
    return tag("figure.curve", svg, tag("figcaption.note", keys))


def _frame(x: _Axis, y: _Axis) -> Iterator[Element]:
    for speed in y.ticks:
        yield tag("line.grid" if speed else "line.axis", x1=_LEFT, x2=_RIGHT, y1=y(speed), y2=y(speed))
        yield tag("text.left", f"{speed:g}{_TIMES}", x=_LEFT - 6, y=y(speed) + 4)
    for time in x.ticks:
        yield tag("line.axis", x1=x(time), x2=x(time), y1=_BOTTOM + 4, y2=_BOTTOM if time else _TOP)
        yield tag("text", f"{time:g}", x=x(time), y=_BOTTOM + 17)
    yield tag("text", "seconds into the search", x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 35)
    yield tag("text", "speed relative to the start", transform=f"translate(10,{(_TOP + _BOTTOM) // 2}) rotate(-90)")


def _best_so_far(curve: Sequence[tuple[float, float]]) -> Iterator[tuple[float, float]]:
    """The corners of a staircase."""
    best = 1.0
    yield 0, best
    for time, speed in curve:
        if speed > best:
            yield from ((time, best), (time, speed))
            best = speed
    yield curve[-1][0], best
