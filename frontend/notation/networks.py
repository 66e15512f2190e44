"""An `einsum` as a network of tensors, and the stages that contract it."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import pairwise, permutations
from typing import Any

import numpy as np

from mdhcc.frontend.notation.formulas import Formula, trace
from mdhcc.frontend.notation.layouts import Layout
from mdhcc.frontend.notation.programs import Access, Program, Reduction, Stage, dimension
from mdhcc.frontend.notation.subscripts import Equation, Labels
from mdhcc.polyhedral.model.indices import index
from mdhcc.polyhedral.model.signatures import DType

RESULT = "out"


@dataclass(frozen=True)
class Tensor:
    name: str
    labels: Labels
    """A dense tensor repeats none."""
    layout: Layout | None = None
    """None between stages."""

    def stride(self, label: str) -> int:
        assert self.layout
        return self.layout.steps[self.labels.index(label)]

    @property
    def is_sparse(self) -> bool:
        return bool(self.layout and self.layout.compression)

    def restated(self, strides: Mapping[str, int], lengths: Mapping[str, int]) -> Tensor:
        """The same memory with other axes."""
        assert self.layout
        layout = Layout.of(self.layout.dtype, [lengths[label] for label in strides], [*strides.values()])
        return Tensor(self.name, tuple(strides), layout)


@dataclass(frozen=True)
class Network:
    operands: tuple[Tensor, ...]
    output: Labels
    """From the slowest axis to the fastest."""
    lengths: Mapping[str, int]

    @staticmethod
    def of(equation: Equation, layouts: Sequence[Layout], output: Labels) -> Network:
        """A diagonal becomes one axis, and a broadcast axis none."""
        operands = []
        for number, (labels, layout) in enumerate(zip(equation.inputs, layouts, strict=True)):
            tensor, strides = Tensor(f"operand{number}", labels, layout), dict[str, int]()
            for label, length, step in (
                () if layout.compression else zip(labels, layout.shape, layout.steps, strict=True)
            ):
                if length == equation.lengths[label]:
                    strides[label] = strides.get(label, 0) + step
            operands.append(tensor if layout.compression else tensor.restated(strides, equation.lengths))
        return Network(tuple(operands), output, equation.lengths)

    @property
    def points(self) -> int:
        return math.prod(self.lengths.values())

    def simplified(self) -> Network:
        """With no loop of one iteration, and with one loop for any that run through all arrays like one."""
        fixed = {label for each in self.operands if each.is_sparse for label in each.labels}
        network = self._without({label for label, length in self.lengths.items() if length == 1} - fixed, self.lengths)
        for outer, inner in [*permutations([label for label in network.lengths if label not in fixed], 2)] * 2:
            lengths = network.lengths
            if outer in lengths and inner in lengths and network._join(outer, inner):
                network = network._without({outer}, {**lengths, inner: lengths[outer] * lengths[inner]})
        return network

    def _join(self, outer: str, inner: str) -> bool:
        output = self.output
        if {outer, inner} & {*output} and (outer, inner) not in pairwise(output):
            return False
        holders = [each for each in self.operands if outer in each.labels or inner in each.labels]
        return all(
            outer in each.labels
            and inner in each.labels
            and each.stride(outer) == each.stride(inner) * self.lengths[inner]
            for each in holders
        )

    def _without(self, labels: set[str], lengths: Mapping[str, int]) -> Network:
        lengths = {label: length for label, length in lengths.items() if label not in labels}
        operands = tuple(
            each if each.is_sparse else each.restated({n: each.stride(n) for n in each.labels if n in lengths}, lengths)
            for each in self.operands
        )
        return Network(operands, tuple(label for label in self.output if label in lengths), lengths)

    def uniform(self, multiple: int) -> Network:
        """Each operand gets all axes, and each kind of loop a multiple of some number, so that few forms are left."""
        groups = [list(self.output), [label for label in self.lengths if label not in self.output]]
        padded = [[""] * (-len(group) % multiple or multiple * (not group)) + group for group in groups]
        names = {f"{kind}{n}": label for kind, group in zip("ik", padded, strict=True) for n, label in enumerate(group)}
        lengths = {name: self.lengths.get(label, 1) for name, label in names.items()}
        operands = tuple(
            each.restated({n: each.stride(old) if old in each.labels else 0 for n, old in names.items()}, lengths)
            for each in self.operands
        )
        return Network(operands, tuple(name for name in names if name[0] == "i"), lengths)

    def program(self, steps: Sequence[Sequence[int]], dtype: DType) -> tuple[Program, tuple[Layout, ...]]:
        """Each step contracts some of the tensors that are left, and appends its result. Also its inputs' layouts."""
        left, stages = list(self.operands), list[Stage]()
        for step in steps:
            factors = [left[position] for position in sorted(step)]
            left = [each for position, each in enumerate(left) if position not in step]
            needed = {*self.output, *(label for each in left for label in each.labels)}
            result = Tensor(f"temp{len(stages)}", _kept(factors, needed)) if left else Tensor(RESULT, self.output)
            stages.append(self._stage(factors, result, dtype))
            left.append(result)
        program = Program(tuple(stages), (RESULT,))
        layouts = {each.name: each.layout for each in self.operands if each.layout}
        return program, tuple(layouts[name] for name in program.inputs)

    def _stage(self, factors: Sequence[Tensor], result: Tensor, dtype: DType) -> Stage:
        summed = dict.fromkeys(label for each in factors for label in _by_stride(each) if label not in result.labels)
        loops = [*result.labels, *summed]

        def access(tensor: Tensor) -> Access:
            shape = tensor.layout.shape if tensor.layout else [self.lengths[label] for label in tensor.labels]
            pairs = zip(tensor.labels, shape, strict=True)
            return Access(
                tensor.name, tuple(index(dimension(loops.index(n)) if s == self.lengths[n] else 0) for n, s in pairs)
            )

        combines = (None,) * len(result.labels) + (Reduction("+"),) * len(summed)
        function = _product(len(factors), np.dtype(np.float32) if dtype == np.float16 else dtype)
        stage = Stage(tuple(loops), combines, function, tuple(map(access, factors)), (access(result),))
        return replace(stage, stored=dtype.str) if dtype == np.float16 and result.name == RESULT else stage


@cache
def _product(count: int, dtype: DType) -> Formula:
    def product(*factors: Any) -> Any:
        return reduce(operator.mul, [each.astype(dtype) for each in factors])

    return trace(product, count)


def _by_stride(tensor: Tensor) -> Labels:
    """From the slowest axis to the fastest."""
    if tensor.layout is None or tensor.is_sparse:
        return tensor.labels
    return tuple(sorted(tensor.labels, key=lambda label: -abs(tensor.stride(label))))


def _kept(factors: Sequence[Tensor], needed: set[str]) -> Labels:
    """As the result of a batch of matrix products has them: the shared axes, and then each factor's own."""
    labels = dict.fromkeys(label for each in factors for label in _by_stride(each) if label in needed)
    return tuple(sorted(labels, key=lambda label: not all(label in each.labels for each in factors)))
