"""A scalar function, recorded by calling it on symbols. Types come later, with the arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike

MOST_STEPS = 5000
_LITERALS = (bool, int, float, complex, np.number, np.bool_)


@dataclass(frozen=True)
class Step:
    operation: str
    """A ufunc's name, or `constant`, `where`, `astype`, `real`, `imag`, `field` or `struct`."""
    operands: tuple[int, ...] = ()
    detail: Any = None
    """A field's key, a struct's names, a dtype, or a constant's dtype and bytes. A Python number has no dtype."""

    def __str__(self) -> str:
        detail = [] if self.detail is None else [repr(self.detail)]
        return f"{self.operation}({', '.join([*(f'x{each}' for each in self.operands), *detail])})"


@dataclass(frozen=True)
class Formula:
    """Values are numbered: first the arguments, and then one for each step."""

    arguments: int
    steps: tuple[Step, ...]
    results: tuple[int, ...]

    def __str__(self) -> str:
        steps = (f"x{number} = {step}; " for number, step in enumerate(self.steps, self.arguments))
        heading = ", ".join(f"x{number}" for number in range(self.arguments))
        return f"({heading}) {{{''.join(steps)}{', '.join(f'x{each}' for each in self.results)}}}"


def trace(function: Callable[..., object], arguments: int) -> Formula:
    """A tuple that it returns is several results, and a dict is a struct."""
    tape = _Tape(arguments)
    returned = function(*(Symbol(tape, number) for number in range(arguments)))
    results = tuple(map(tape.number_of, returned if isinstance(returned, tuple) else (returned,)))
    if not results:
        raise TypeError("the function returns an empty tuple")
    return Formula(arguments, tuple(tape.steps), results)


def constant_of(step: Step) -> Any:
    kind, content = step.detail
    if isinstance(content, bytes):
        return np.frombuffer(content, kind)[0]
    return {"int": int, "float": float, "complex": complex}[kind](content)


class _Tape:
    def __init__(self, arguments: int) -> None:
        self._arguments, self.steps = arguments, list[Step]()

    def record(self, operation: str, operands: Sequence[object] = (), detail: object = None) -> Symbol:
        numbers = tuple(map(self.number_of, operands))
        if len(self.steps) == MOST_STEPS:
            raise ValueError(f"the function has over {MOST_STEPS} operations")
        self.steps.append(Step(operation, numbers, detail))
        return Symbol(self, self._arguments + len(self.steps) - 1)

    def number_of(self, value: object) -> int:
        if isinstance(value, np.ndarray) and not value.ndim:
            value = value[()]
        if isinstance(value, np.generic | bool) and isinstance(value, _LITERALS):
            value = self.record("constant", (), (np.asarray(value).dtype.str, np.asarray(value).tobytes()))
        elif isinstance(value, _LITERALS):
            kind: type = next(each for each in (int, float, complex) if isinstance(value, each))
            value = self.record("constant", (), (kind.__name__, repr(kind(value))))
        elif isinstance(value, dict) and value and all(isinstance(name, str) for name in value):
            value = self.record("struct", [*value.values()], tuple(value))
        if not isinstance(value, Symbol) or value._tape is not self:
            raise TypeError(f"a scalar function works on its arguments and on numbers, not on {type(value).__name__!r}")
        return value._number


class Symbol(NDArrayOperatorsMixin):
    """What a scalar function gets in place of an element. It takes Python's operators and NumPy's ufuncs."""

    def __init__(self, tape: _Tape, number: int) -> None:
        self._tape, self._number = tape, number

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Symbol:
        if method != "__call__" or ufunc.nout != 1 or options.keys() - {"out"}:
            raise TypeError(f"a scalar function cannot use numpy.{ufunc.__name__} in this way")
        if ufunc is np.power and type(inputs[1]) is int and inputs[1] == 2:
            return self._tape.record("multiply", (inputs[0], inputs[0]))
        return self._tape.record(ufunc.__name__, inputs)  # so `x += y` makes a new value, as for a number

    def __array_function__(self, function: Any, _types: object, arguments: Any, options: Any) -> Any:
        if function is np.where and len(arguments) == 3:
            return self._tape.record("where", arguments)
        if function is np.clip and len(arguments) == 3 and not options:
            return np.minimum(np.maximum(arguments[0], arguments[1]), arguments[2])
        if function in (np.real, np.imag):
            return self._tape.record(function.__name__, (self,))
        raise TypeError(f"a scalar function cannot use numpy.{function.__name__}")

    def astype(self, dtype: DTypeLike) -> Symbol:
        return self._tape.record("astype", (self,), np.dtype(dtype).str)

    @property
    def real(self) -> Symbol:
        return self._tape.record("real", (self,))

    @property
    def imag(self) -> Symbol:
        return self._tape.record("imag", (self,))

    def __getitem__(self, key: str | int) -> Symbol:
        """A struct's field, or an element of a field that is an array."""
        if not isinstance(key, str | int):
            raise TypeError("an element can be indexed only by a field's name or by a constant")
        return self._tape.record("field", (self,), key)

    def _unknown(self) -> NoReturn:
        raise TypeError("an element has no value yet: use numpy.where for a choice, and NumPy's functions for math's")

    __bool__ = __float__ = __int__ = __index__ = __complex__ = __iter__ = _unknown
