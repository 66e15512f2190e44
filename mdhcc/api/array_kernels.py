"""A kernel in notation, which is built for the dtypes, shapes and strides that it is called with."""

from __future__ import annotations

import copy
import os
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from mdhcc.api import exports, kernels, plans
from mdhcc.api.calls import Call, are_free, key_of
from mdhcc.api.device_arrays import on_host
from mdhcc.api.generality import Generality
from mdhcc.api.kernels import Kernel
from mdhcc.api.notation_recipes import NotationRecipe
from mdhcc.api.operands import output
from mdhcc.api.plans import Formulation, Plan, Question
from mdhcc.api.recipes import Recipe, Text
from mdhcc.api.settings import Settings, Target
from mdhcc.frontend.notation.layouts import Layout

_MOST_PLANS = 1024


class ArrayKernel(Kernel):
    """The base of `Computation` and `Contraction`."""

    _file: str
    """Stands for the source's name in reports and traces."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._schedule = settings, ""
        self._forget()

    def _forget(self) -> None:
        self._plans: dict[Hashable, Plan] = {}
        """By their questions, and by the keys of plain calls."""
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
        outputs = _listed(out)
        results = None if named else self._run_known(arguments, outputs)
        if results is None:
            call = self._prepared(arguments, named, outputs)
            results = self._run_known(call.operands, call.outputs) or self._run(call)
        if outputs:
            return outputs[0] if len(outputs) == 1 else outputs
        return _unwrapped(results[0]) if len(results) == 1 else tuple(map(_unwrapped, results))

    def _run_known(self, operands: Sequence[Any], outputs: Sequence[Any]) -> Sequence[Any] | None:
        """The results, if a plain call has had these layouts. This is all that most calls do."""
        plan = self._plans.get(key_of((*operands, *outputs), len(outputs)))
        if plan is None or (outputs and not are_free(outputs, operands)):
            return None
        self._last, results = plan.question, outputs or plan.allocated()
        plan.run((*operands, *results))
        return results

    def _prepared(self, arguments: Sequence[Any], named: dict[str, Any], outputs: Sequence[Any]) -> Call:
        return self._call(arguments, named, [*map(output, outputs)])

    def _run(self, call: Call) -> Sequence[Any]:
        plan = self._plan(call.question(self._settings))
        if call.is_plain and not plan.is_sparse:
            self._remember(key_of((*call.operands, *call.outputs), len(call.outputs)), plan)
        return call.run(plan)

    def _remember(self, key: Hashable, plan: Plan) -> None:
        if len(self._plans) >= _MOST_PLANS:
            self._plans.clear()
        self._plans[key] = plan

    def _plan(self, question: Question) -> Plan:
        plan = self._plans.get(question)
        if plan is None:
            is_exact = bool(self._schedule) or self._generality.is_pinned(question)
            formulation = self._formulated(question, is_exact, False)
            layouts = formulation.layouts if is_exact else self._generality.layouts(formulation)
            plan = self._new_plan(question, formulation, layouts)
            plan.load()
            self._remember(question, plan)
        self._last = question
        return plan

    def _new_plan(self, question: Question, formulation: Formulation, layouts: tuple[Layout, ...]) -> Plan:
        schedule = "serial()" if formulation.is_tiny else self._schedule
        settings = question.settings.scheduling((self._file, 1), schedule) if schedule else question.settings
        text = _empty_unit(question.settings)
        recipe = NotationRecipe(settings, text, self._file, formulation.program, layouts, formulation.placings)
        return Plan(_known(recipe), formulation, question)

    def _example(self, arguments: Sequence[Any], named: dict[str, Any]) -> Call:
        """`out` may be among the named ones."""
        rest = {name: value for name, value in named.items() if name != "out"}
        return self._prepared(arguments, rest, _listed(named.get("out")))

    def _asked(self, arguments: Sequence[Any], named: dict[str, Any]) -> Question:
        if arguments or named:
            return self._example(arguments, named).question(self._settings)
        if self._last is None:
            raise TypeError("the kernel is built for its arguments: call it first, or give some here")
        return self._last

    def _exact_plan(self, question: Question, any_size: bool = False) -> Plan:
        formulation = self._formulated(question, True, any_size)
        freed = (each.freeing(range(len(each.shape))) if any_size else each for each in formulation.layouts)
        return self._new_plan(question, formulation, tuple(freed))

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

    def tune(self, /, *arguments: Any, seconds: float = 60, **named: Any) -> None:
        """Searches so long for the fastest schedule at these layouts. Later calls and processes follow the winner."""
        call = self._example(arguments, named)
        question = call.question(self._settings)
        plan, operands = self._exact_plan(question), [*map(on_host, call.operands)]
        plan.load()

        def run() -> None:
            plan.functions = plan.recipe.load().functions
            plan.results_of(operands)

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


def _listed(out: Any) -> tuple[Any, ...]:
    return () if out is None else out if isinstance(out, tuple) else (out,)


def _unwrapped(result: Any) -> Any:
    """As in NumPy, an array with no dimensions becomes a scalar."""
    return result[()] if type(result) is np.ndarray and not result.ndim else result
