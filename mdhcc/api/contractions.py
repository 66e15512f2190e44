"""`einsum`."""

from __future__ import annotations

import string
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mdhcc.api import sparse_arrays
from mdhcc.api.array_kernels import ArrayKernel
from mdhcc.api.calls import Call
from mdhcc.api.operands import is_sparse, operand
from mdhcc.api.plans import Formulation, Question, Result
from mdhcc.api.settings import Settings
from mdhcc.frontend.notation import subscripts as notation
from mdhcc.frontend.notation.networks import Network
from mdhcc.frontend.notation.regions import Placing
from mdhcc.polyhedral.model.signatures import DType

TINY = 1 << 13
"""With no more multiplications than this, plain loops take microseconds, and are built once for all shapes."""
MOST_OPERANDS = 64
_LOOPS_AT_ONCE = 3
_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def einsum(subscripts: Any, *operands: Any, out: Any = None, optimize: object = True) -> Any:
    """What `numpy.einsum` computes, by a kernel that is built for these operands' dtypes, shapes and strides.

    Operands may be SciPy's sparse arrays, or lie on a device. `optimize` is taken for NumPy's sake, and has no effect:
    the order of the contractions is always chosen.

    >>> import numpy as np
    >>> einsum("ij,jk->ik", np.eye(2), np.arange(4).reshape(2, 2))
    array([[0., 1.],
           [2., 3.]])
    """
    if not isinstance(subscripts, str):
        subscripts, operands = _from_sublists(subscripts, *operands)
    return _contraction(subscripts)(*operands, out=out)


class Contraction(ArrayKernel):
    """An `einsum` as a kernel object. With `sparse`, its result is a `scipy.sparse.csr_array`."""

    _file = "<einsum>"

    def __init__(self, subscripts: str, *, sparse: bool = False) -> None:
        super().__init__(Settings.of("openmp", ()))
        if not isinstance(subscripts, str):
            raise TypeError(f"'subscripts' must be a string, not {type(subscripts).__name__!r}")
        self._subscripts, self._is_sparse = subscripts, sparse
        self._names = [f"operand {number}" for number in range(len(notation.terms(subscripts)[0]))]
        if len(self._names) > MOST_OPERANDS:
            raise ValueError(f"'subscripts' has over {MOST_OPERANDS} operands")

    def __repr__(self) -> str:
        return f"<mdhcc.Contraction {self._subscripts!r}>"

    def _call(self, arguments: Sequence[Any], named: dict[str, Any], outputs: Sequence[Any]) -> Call:
        if named:
            raise TypeError(f"einsum() has no argument {next(iter(named))!r}")
        if len(arguments) != len(self._names):
            raise ValueError(f"'subscripts' is for {len(self._names)} operands, but there are {len(arguments)}")
        if outputs and self._is_sparse:
            raise ValueError("a sparse result cannot go to 'out'")
        operands = [v if is_sparse(v) else operand(n, v) for n, v in zip(self._names, arguments, strict=True)]
        dtype = self._dtype([each.dtype for each in operands], [each.dtype for each in outputs])
        has_sparse = self._is_sparse or any(map(is_sparse, operands))
        if has_sparse and dtype in (np.bool_, np.float16):
            raise TypeError(f"with sparse arrays, the operands cannot all be {dtype}; convert 'operand 0'")
        converted = (_converted(n, each, dtype, has_sparse) for n, each in zip(self._names, operands, strict=True))
        return Call(self._names, [*converted], outputs)

    def _dtype(self, operands: Sequence[DType], outputs: Sequence[DType]) -> DType:
        """As in NumPy, `out` may widen the arithmetic."""
        for name, dtype in zip([*self._names, "out"], [*operands, *outputs], strict=False):
            if dtype.kind not in "biufc":
                raise TypeError(f"{name!r} must be an array of numbers, not of {dtype}")
        dtype = np.result_type(*operands)
        if outputs and not np.can_cast(dtype, outputs[0]):
            raise TypeError(f"'out' is an array of {outputs[0]}, which cannot hold {dtype} safely")
        return np.dtype((outputs[0] if outputs else dtype).type)

    def _formulated(self, question: Question, is_exact: bool, any_size: bool) -> Formulation:
        equation = notation.equation(self._subscripts, self._names, [each.lengths for each in question.layouts])
        dtype = self._dtype(*([each.dtype for each in listed] for listed in (question.layouts, question.outputs)))
        shape = tuple(equation.lengths[label] for label in equation.output)
        order = next((each.order for each in question.outputs if each.shape == shape), None)
        placing: Placing = sparse_arrays.RESULT if self._is_sparse else order
        if self._is_sparse and len(shape) != 2:
            raise ValueError(f"a sparse result has 2 dimensions, but 'subscripts' gives it {len(shape)}")
        output = tuple(equation.output[axis] for axis in order or range(len(shape)))
        network = Network.of(equation, question.layouts, output)
        has_sparse = self._is_sparse or any(each.is_sparse for each in network.operands)
        is_tiny = not (is_exact or has_sparse) and question.settings.target == "openmp" and _is_tiny(network)
        if not (any_size or self._schedule or self._is_sparse):
            network = network.simplified()
        steps: Sequence[Sequence[int]]
        if is_tiny:
            network, steps = network.uniform(_LOOPS_AT_ONCE), [range(len(network.operands))]
        else:
            from mdhcc.frontend.notation.paths import best_steps

            steps = best_steps(network, question.entries)
        program, layouts = network.program(steps, dtype)
        arguments, placings = [each.name for each in network.operands], (placing if self._is_sparse else None,)
        return Formulation(
            program, arguments, layouts, placings, (Result(shape, placing),), not network.points, is_tiny
        )


_contraction = lru_cache(maxsize=1024)(Contraction)


def _is_tiny(network: Network) -> bool:
    layouts = [each.layout for each in network.operands if each.layout]
    return network.points <= TINY and not any(step % each.dtype.itemsize for each in layouts for step in each.steps)


def _converted(name: str, value: Any, dtype: DType, has_sparse: bool) -> Any:
    """A kernel converts what it loads. But tiny arrays are quicker to copy than another kernel is to build."""
    if is_sparse(value):
        return sparse_arrays.prepared(name, value, dtype)
    is_copied = isinstance(value, np.ndarray) and (has_sparse or value.size <= TINY or not value.dtype.isnative)
    return value.astype(dtype, copy=False) if is_copied else value


def _from_sublists(*arguments: Any) -> tuple[str, tuple[Any, ...]]:
    """NumPy's other form: `einsum(a, [0, 1], b, [1, 2], [0, 2])`."""

    def term(sublist: Any) -> str:
        if not isinstance(sublist, Sequence | np.ndarray) or not all(
            e is ... or e in range(len(_LETTERS)) for e in sublist
        ):
            raise ValueError(
                f"'subscripts' must be a string; or each operand has a list of numbers below {len(_LETTERS)}"
            )
        return "".join("..." if each is ... else _LETTERS[each] for each in sublist)

    paired = len(arguments) // 2 * 2
    output = "".join(f"->{term(each)}" for each in arguments[paired:])
    return ",".join(map(term, arguments[1:paired:2])) + output, arguments[:paired:2]
