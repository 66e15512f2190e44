"""A C function that Python calls."""

from __future__ import annotations

import json
import os
import struct
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mdhcc.api import c_arguments, exports, kernels, loans
from mdhcc.api.c_recipes import UnitRecipe
from mdhcc.api.device_arrays import DeviceArray, on_host
from mdhcc.api.kernels import Kernel
from mdhcc.api.recipes import Recipe
from mdhcc.polyhedral.model.signatures import Buffer, DType
from mdhcc.runtime.loader import FAULT, ffi


class Loaded:
    """The library that a unit's functions share. Tuning replaces it."""

    def __init__(self, recipe: UnitRecipe) -> None:
        self.recipe, self.library = recipe, recipe.load()

    def __reduce__(self) -> tuple[Any, ...]:
        return Loaded, (self.recipe,)


class Function(Kernel):
    """Call it with the C function's arguments, by position or by name. An array is not copied, and the GIL is free."""

    def __init__(self, loaded: Loaded, number: int) -> None:
        self._loaded, self._number = loaded, number
        self._signature = signature = loaded.library.signatures[number]
        self.__name__, self.__doc__ = signature.name, signature.declaration
        self._flatteners = [c_arguments.flattener(each) for each in signature.parameters]
        self._pack = struct.Struct("=q" + "".join(map(c_arguments.format_of, signature.parameters))).pack
        result_bytes = FAULT.size + (signature.result.dtype.itemsize if signature.result else 0)
        self._result_type = ffi.typeof(f"long[{result_bytes // 8 + 1}]")
        self._count = -1 if signature.obstacle else len(signature.parameters)

    @property
    def dtypes(self) -> dict[str, DType | None]:
        """Of each parameter, or of its elements. A struct's is a structured dtype."""
        return {each.name: each.dtype for each in self._signature.parameters}

    def __repr__(self) -> str:
        return f"<mdhcc.Function {self._signature.declaration}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._loaded, self._number)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        if named or len(arguments) != self._count:
            arguments = self._bound(arguments, named)
        try:
            packed = self._packed(arguments, 1)
        except c_arguments.MISFITS:
            return self._with_care(arguments)
        result = ffi.new(self._result_type)
        self._loaded.library.functions.mdh_call(self._number, packed, result)
        return self._returned(result, arguments)

    def _packed(self, arguments: Any, may_load: int) -> bytes:
        values = [may_load]
        for flatten, argument in zip(self._flatteners, arguments):  # noqa: B905 (they match, and the test takes time)
            values += flatten(argument) if flatten else (argument,)
        return self._pack(*values)

    def _returned(self, result: Any, arguments: Any) -> Any:
        if not (result[0] or self._signature.result):
            return None
        content = ffi.buffer(result)
        fault, axis, amount = FAULT.unpack_from(content)
        if fault:
            parameter = self._signature.parameters[fault - 1]
            raise ValueError(f"{self.__name__}(): {c_arguments.fault(parameter, arguments[fault - 1], axis, amount)}")
        returns = self._signature.result
        assert returns
        value = np.frombuffer(content, returns.dtype, 1, FAULT.size)
        return value.copy()[0] if returns.dtype.names else value.item()

    def _bound(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        if self._signature.obstacle:
            raise TypeError(f"{self.__name__}() cannot be called from Python: {self._signature.obstacle}")
        return kernels.bound(self.__name__, [each.name for each in self._signature.parameters], arguments, named)

    def _with_care(self, arguments: tuple[Any, ...]) -> Any:
        """For other buffers than NumPy's, for device arrays, and to say what is wrong."""
        parameters = self._signature.parameters
        try:
            given = [*map(c_arguments.viewed, parameters, arguments)]
            written = [isinstance(each, Buffer) and not each.is_const for each in parameters]
            lent = loans.Loans([each.name for each in parameters], given, written)
            shadows = [*map(c_arguments.fitted, parameters, lent.shadows)]
        except (TypeError, ValueError) as error:
            raise type(error)(f"{self.__name__}(): {error}") from None
        result, functions = ffi.new(self._result_type), self._loaded.library.functions
        if lent.site is None:
            functions.mdh_call(self._number, self._packed(shadows, 1), result)
            return self._returned(result, shadows)
        lent.check_target(self._loaded.recipe.settings.target)
        pairs = zip(parameters, given, strict=True)
        loose = [p.name for p, value in pairs if isinstance(value, DeviceArray) and not getattr(p, "is_confined", 0)]
        if loose:
            message = f"{self.__name__}() uses {loose[0]!r} outside its regions, so its arrays pass through the host"
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        lent.call(functions, self._number, self._packed(shadows, bool(loose)), result, through_host=bool(loose))
        return self._returned(result, shadows)

    def _recipe_for(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> Recipe:
        return self._loaded.recipe

    def _shows(self, file: str, line: int) -> bool:
        return file == self._signature.file and line in self._signature.lines

    def schedule(self, commands: str, *, line: int | None = None) -> Function:
        """A new function, built as if its directive had `schedule(commands)`. `line` tells several directives apart."""
        lines = [region["line"] for region in json.loads(self.report(format="json"))["regions"]]
        if len(chosen := [each for each in lines if line in (None, each)]) != 1:
            listed = f"on lines {', '.join(map(str, lines))}; give one as 'line'" if lines else "nowhere"
            raise ValueError(f"{self.__name__}() has its regions {listed}")
        recipe = self._loaded.recipe
        settings = recipe.settings.scheduling((self._signature.file, chosen[0]), commands)
        return Function(Loaded(replace(recipe, settings=settings)), self._number)

    def tune(self, /, *arguments: Any, seconds: float = 60, **named: Any) -> None:
        """Searches so long for each region that a call with these arguments runs, and then follows the winners.

        The arguments are not changed. The unit is loaded anew, so its variables start afresh.
        """
        given, recipe = [*map(on_host, self._bound(arguments, named))], self._loaded.recipe
        kernels.tune(recipe, lambda: Function(Loaded(recipe), self._number)(*given), seconds)
        self._loaded.library = recipe.load()

    def export(self, path: str | os.PathLike[str]) -> tuple[Path, Path]:
        """Its whole unit, with this function's schedules. See `Unit.export`."""
        return self._loaded.recipe.export(exports.source_path(path))
