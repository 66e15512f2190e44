"""A kernel in notation, which is built for the dtypes, shapes and strides that it is called with."""

from __future__ import annotations

import copy
import os
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from mdhcc.api import exports, kernels, plans, sparse_arrays
from mdhcc.api.device_arrays import DeviceArray, on_host
from mdhcc.api.generality import Generality
from mdhcc.api.kernels import Kernel
from mdhcc.api.loans import Loans, site_of
from mdhcc.api.notation_recipes import NotationRecipe
from mdhcc.api.operands import is_sparse, operand
from mdhcc.api.plans import NO_RESULT, Formulation, Plan, Question
from mdhcc.api.recipes import Recipe, Text
from mdhcc.api.settings import Settings, Target
from mdhcc.frontend.notation.layouts import Compression, Layout, dense_order

_MOST_PLANS = 1024


@dataclass(frozen=True)
class Call:
    """A call's arguments, checked and converted."""

    names: Sequence[str]
    operands: Sequence[Any]
    outputs: Sequence[Any]
    """Those that the caller has given: all or none."""


class ArrayKernel(Kernel):
    """The base of `Computation` and `Contraction`."""

    _file: str
    """Stands for the source's name in reports and traces."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._schedule = settings, ""
        self._forget()

    def _forget(self) -> None:
        self._plans: dict[Hashable, Plan] = {}
        self._generality = Generality()
        self._last: Question | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": {}, "_generality": Generality()}

    @abstractmethod
    def _call(self, arguments: Sequence[Any], named: dict[str, Any], outputs: Sequence[Any]) -> Call:
        """Raises `TypeError` and `ValueError`."""

    @abstractmethod
    def _formulated(self, question: Question, is_exact: bool, any_size: bool) -> Formulation:
        """With `is_exact`, it is never tiny. With `any_size`, it does not depend on the lengths."""

    def __call__(self, /, *arguments: Any, out: Any = None, **named: Any) -> Any:
        """Returns the results, or the one result. `out` takes them instead of new arrays."""
        outputs = () if out is None else out if type(out) is tuple else (out,)
        arrays = arguments + outputs
        key = (len(outputs), *[(a.dtype, a.shape, a.strides) if type(a) is np.ndarray else None for a in arrays])
        plan = None if named else self._plans.get(key)
        if plan is None or (outputs and not _are_free(outputs, arguments)):
            return self._with_care(arguments, named, outputs, key)
        self._last = plan.question
        if outputs:
            plan.run(arrays)
            return out
        results = plan.allocated()
        plan.run((*arguments, *results))
        return _returned(results)

    def _prepared(self, arguments: Sequence[Any], named: dict[str, Any], out: Any) -> Call:
        given = () if out is None else out if isinstance(out, tuple) else (out,)
        outputs = [operand("out", each, is_strict=True) for each in given]
        if not all(each.is_writable if isinstance(each, DeviceArray) else each.flags.writeable for each in outputs):
            raise ValueError("'out' is read-only")
        return self._call(arguments, named, outputs)

    def _with_care(self, arguments: Sequence[Any], named: dict[str, Any], given: Sequence[Any], key: Hashable) -> Any:
        call = self._prepared(arguments, named, tuple(given))
        question = self._question(call)
        plan = self._plan(question)
        names = [*call.names, *["out"] * len(plan.results)]
        is_direct = bool(call.outputs) and all(map(_is_gapless, call.outputs))
        if site := site_of(names[: len(call.operands) + len(call.outputs)], [*call.operands, *call.outputs]):
            like = next(each for each in (*call.operands, *call.outputs) if isinstance(each, DeviceArray))
            results = given or [
                site.empty(like, *each)
                for each in zip((r.shape for r in plan.results), plan.dtypes, plan.strides, strict=True)
            ]
            outputs = call.outputs or [operand("out", each) for each in results]
            _run_on_device(plan, names, call.operands, outputs)
            return results[0] if len(results) == 1 else tuple(results)
        is_direct = is_direct and _are_free(call.outputs, [*map(_memory_of, call.operands)])
        if isinstance(plan.results[0].placing, Compression):
            return plan.run_sparse(call.operands, None)
        results = list(call.outputs) if is_direct else plan.allocated()
        if any(map(is_sparse, call.operands)):
            plan.run_sparse(call.operands, results[0])
        else:
            plan.run([*call.operands, *results])
        is_as_given = not named and all(
            a is b for a, b in zip((*arguments, *given), (*call.operands, *call.outputs), strict=True)
        )
        if is_as_given and (is_direct or not given) and not any(map(is_sparse, call.operands)):
            self._remember(key, plan)
        for output, result in zip(() if is_direct else call.outputs, results, strict=False):
            np.copyto(output, result)
        return _returned(results) if not given else given[0] if len(given) == 1 else tuple(given)

    def _remember(self, key: Hashable, plan: Plan) -> None:
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        self._plans[key] = plan

    def _question(self, call: Call) -> Question:
        settings, values = self._settings, [*call.operands, *call.outputs]
        if site := site_of([*call.names, *["out"] * len(call.outputs)], values):
            if any(map(is_sparse, values)):
                raise TypeError("sparse operands cannot meet arrays on a device")
            settings = replace(settings, target=site.language, flags=(f"--mdh-device={site.kind}", *settings.flags))
        layouts, outputs = (tuple(map(_layout_of, each)) for each in (call.operands, call.outputs))
        entries = tuple(each.nnz.bit_length() if is_sparse(each) else 0 for each in call.operands)
        return Question(tuple(call.names), layouts, outputs, settings, tuple(1 << bits for bits in entries))

    def _plan(self, question: Question) -> Plan:
        plan = self._plans.get(question)
        if plan is None:
            is_exact = bool(self._schedule) or self._generality.is_pinned(question)
            formulation = self._formulated(question, is_exact, False)
            layouts = formulation.layouts if is_exact else self._generality.layouts(formulation)
            plan = self._checked_plan(question, formulation, layouts)
            plan.load()
            self._remember(question, plan)
        self._last = question
        return plan

    def _checked_plan(self, question: Question, formulation: Formulation, layouts: tuple[Layout, ...]) -> Plan:
        schedule = "serial()" if formulation.is_tiny else self._schedule
        settings = question.settings.scheduling((self._file, 1), schedule) if schedule else question.settings
        text = _empty_unit(question.settings)
        recipe = NotationRecipe(settings, text, self._file, formulation.program, layouts, formulation.placings)
        plan = Plan(_known(recipe), formulation, question)
        if question.outputs and len(question.outputs) != len(plan.results):
            raise ValueError(f"'out' must hold {len(plan.results)} arrays, not {len(question.outputs)}")
        for given, result, dtype in zip(question.outputs, plan.results, plan.dtypes, strict=False):
            if given.shape != result.shape:
                raise ValueError(f"'out' has the shape {given.shape}, but the result has {result.shape}")
            if given.dtype != dtype:
                raise TypeError(f"'out' must be an array of {dtype}, not of {given.dtype}")
        return plan

    def _asked(self, arguments: Sequence[Any], named: dict[str, Any]) -> Question:
        if arguments or named:
            rest = {name: value for name, value in named.items() if name != "out"}
            return self._question(self._prepared(arguments, rest, named.get("out")))
        if self._last is None:
            raise TypeError("the kernel is built for its arguments: call it first, or give some here")
        return self._last

    def _exact_plan(self, question: Question, any_size: bool = False) -> Plan:
        formulation = self._formulated(question, True, any_size)
        freed = (each.freeing(range(len(each.shape))) if any_size else each for each in formulation.layouts)
        return self._checked_plan(question, formulation, tuple(freed))

    def _recipe_for(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> Recipe:
        question = self._asked(arguments, named)
        return (self._plans.get(question) or self._exact_plan(question)).recipe

    def _repr_html_(self) -> str | None:  # type: ignore[override]
        return super()._repr_html_() if self._last else None

    def _copy(self) -> Self:
        other = copy.copy(self)
        other._forget()
        return other

    def using(self, *, target: Target = "openmp", flags: Sequence[str] = ()) -> Self:
        """The same kernel, built as `mdhcc.compile` would with these. Device arrays choose their own target."""
        other = self._copy()
        other._settings = Settings.of(target, flags)
        return other

    def schedule(self, commands: str) -> Self:
        """The same kernel, under the commands of a `schedule(...)` clause. A call finds out if they are bad."""
        self._settings.scheduling((self._file, 1), commands)
        other = self._copy()
        other._schedule, other._last = commands, self._last
        return other

    def tune(self, /, *arguments: Any, seconds: float = 60, out: Any = None, **named: Any) -> None:
        """Searches so long for the fastest schedule at these layouts. Later calls and processes follow the winner."""
        call = self._prepared(arguments, named, out)
        question = self._question(call)
        plan, operands = self._exact_plan(question), [*map(on_host, call.operands)]
        plan.load()

        def run() -> None:
            plan.functions = plan.recipe.load().functions
            if any(map(is_sparse, operands)):
                plan.run_sparse(
                    operands, None if isinstance(plan.results[0].placing, Compression) else plan.allocated()[0]
                )
            else:
                plan.run([*operands, *plan.allocated()])

        kernels.tune(plan.recipe, run, seconds)
        plans.library.cache_clear()
        self._plans.clear()
        self._generality.pin(question)
        self._last = question

    def export(
        self, path: str | os.PathLike[str], /, *arguments: Any, name: str = "", any_size: bool = False, **named: Any
    ) -> tuple[Path, Path]:
        """Writes a C file with one function, for arguments like these, and a header that describes it.

        The function is named after the file, unless there is a `name`. With `any_size`, it takes the lengths too.
        """
        source, question = exports.source_path(path), self._asked(arguments, named)
        plan = self._exact_plan(question, any_size)
        lines = plan.recipe.stated.region.text.splitlines()
        notes = [
            "Shapes are in brackets; an order lists the axes from the slowest to the fastest; strides are in bytes.",
            "A stride that is a parameter counts elements. No result may overlap another array.",
        ]
        return plan.recipe.export(source, name or source.stem, "\n".join([*lines, *notes]))


@cache
def _empty_unit(settings: Settings) -> Text:
    return Text.read(settings, "-", b"")


@cache
def _known(recipe: NotationRecipe) -> NotationRecipe:
    """An equal one that has its model already."""
    return recipe


def _run_on_device(plan: Plan, names: Sequence[str], operands: Sequence[Any], outputs: Sequence[Any]) -> None:
    loans = Loans(names, [*operands, *outputs], [False] * len(operands) + [True] * len(outputs))
    inputs, results = loans.shadows[: len(operands)], loans.shadows[len(operands) :]
    if not (all(map(_is_gapless, outputs)) and _are_free(results, inputs)):
        raise ValueError("beside arrays on a device, 'out' must have no gaps, and overlap no other argument")
    loans.call(plan.functions, 0, plan.packed(loans.shadows), NO_RESULT)


def _layout_of(value: Any) -> Layout:
    return sparse_arrays.layout_of(value) if is_sparse(value) else Layout.of(value.dtype, value.shape, value.strides)


def _memory_of(value: Any) -> Any:
    return value.data if is_sparse(value) else value


def _is_gapless(array: Any) -> bool:
    return dense_order(array.dtype, array.shape, array.strides) is not None


def _are_free(outputs: Sequence[Any], inputs: Sequence[Any]) -> bool:
    """Whether a kernel may write to them while it reads the inputs."""
    for number, output in enumerate(outputs):
        if not output.flags.writeable:
            return False
        for other in (*inputs, *outputs[:number]):
            if np.may_share_memory(output, other):
                return False
    return True


def _returned(results: Sequence[Any]) -> Any:
    """As in NumPy, an array with no dimensions becomes a scalar."""
    if len(results) == 1:
        return results[0] if results[0].ndim else results[0][()]
    return tuple(each if each.ndim else each[()] for each in results)
