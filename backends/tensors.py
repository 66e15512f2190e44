"""What a region with sparse arrays does between its guard and its body, and after that, through `tensors.h`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cgen

from mdhcc.backends.c.spelling import call, place_literal, string_literal
from mdhcc.backends.c.statements import Code, if_else
from mdhcc.backends.residents import EVICTION
from mdhcc.polyhedral.model import scalars
from mdhcc.polyhedral.model.expressions import Expr, Var
from mdhcc.polyhedral.model.indices import index, maximum
from mdhcc.polyhedral.model.scalars import INT64, Scalar
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.tensors import Assembly, Buffer, Kind, Level, Tensor, View

_KINDS = {
    scalars.Kind.SIGNED: "MDH_SIGNED",
    scalars.Kind.UNSIGNED: "MDH_UNSIGNED",
    scalars.Kind.FLOAT: "MDH_FLOAT",
    scalars.Kind.COMPLEX: "MDH_COMPLEX",
}


def never_as_written(calls: list[str], scop: Scop) -> str:
    """A call that is never zero. The first of these that runs is the last."""
    place = place_literal(scop.location)
    return f"((void)({' || '.join(calls)} || ({call('mdh_refuse_notation', place)}, 0)), 1)"


@dataclass(frozen=True)
class Tensors:
    scop: Scop
    text: Callable[[Expr], str]
    """Prints in the region's entry function."""

    def before(self, residents: bool) -> Code:
        """It declares what `after` needs. Copies are freed at the end of its block."""
        scop, operands = self.scop, [each for each in self.scop.tensors if not each.is_new]
        evicting: Code = [cgen.Statement(EVICTION) if residents else cgen.Statement("mdh_evict_if_linked()")]
        code = [line for tensor in scop.tensors for line in self._described(tensor, _name(tensor))]
        checks: Code = [cgen.Statement(call("mdh_check_tensor", f"&{_name(tensor)}")) for tensor in operands]
        views = {f"view{n}": view for n, view in enumerate(scop.views) if _needs_work(view)}
        code += [
            line
            for name, view in views.items()
            for line in self._described(view.form, name, is_empty=view.form is not view.source, is_view=True)
        ]
        code += [line for each in scop.assemblies for line in self._result(each)]
        code += [if_else("mdh_checks()", evicting + checks)] * bool(checks) + evicting * bool(views or scop.assemblies)
        for name, view in views.items():
            code += self._prepared(view, name) + self._reading(view.form, name)
        for each in scop.assemblies:
            counts = [call("mdh_entry_count", f"&{_name(tensor)}") for tensor in operands]
            dense = self.text(math.prod(each.tensor.shape, start=index(1)) // 8)
            code.append(cgen.Assign(f"{_result_name(each)}.work", " + ".join(counts) or dense))
            code.append(cgen.Assign(self.text(each.handle), f"(char *)&{_result_name(each)}"))
        return code

    def after(self) -> Code:
        code: Code = []
        for each in self.scop.assemblies:
            code.append(cgen.Statement(call("mdh_deliver", "&run", f"&{_result_name(each)}")))
            code += self._reading(each.tensor, _name(each.tensor))
        return code

    def _prepared(self, view: View, name: str) -> Code:
        source, converting = (
            f"&{_name(view.source)}",
            cgen.Statement(call("mdh_convert", f"&{_name(view.source)}", f"&{name}")),
        )
        if view.form is not view.source:
            return [converting]
        if not view.is_updated:
            return [if_else("!" + call("mdh_is_ordered", source, view.ordered), [converting])]
        unique: Code = [cgen.Statement(call("mdh_require_unique", source))]
        if view.source.order:
            unique = [if_else("!" + call("mdh_is_ordered", source, len(view.source.levels)), unique)]
        return [cgen.Statement(call("mdh_require_order", source, view.ordered)), *unique * view.is_unique]

    def _reading(self, tensor: Tensor, name: str) -> Code:
        """Gives the tensor's variables what its description holds."""
        fields: list[tuple[Var, str]] = [(tensor.values.base, f"{name}.values.at")]
        for number, level in enumerate(tensor.levels):
            own = f"{name}_levels[{number}]"
            fields += [
                (each.base, f"{own}.{role}.at") for role, each in (("pos", level.pos), ("crd", level.crd)) if each
            ]
            fields += [(level.size, f"{own}.size")] if isinstance(level.size, Var) else []
        return [cgen.Assign(self.text(variable), field) for variable, field in fields]

    def _described(
        self, tensor: Tensor, name: str, *, is_empty: bool = False, is_view: bool = False
    ) -> Iterator[cgen.Generable]:
        is_empty |= tensor.is_new
        levels = (self._level(tensor, level, is_empty) for level in tensor.levels)
        yield cgen.Initializer(cgen.Value("struct mdh_tensor_level", f"{name}_levels[]"), _braces(*levels))
        fields = (
            place_literal(self.scop.location),
            string_literal(tensor.name),
            len(tensor.shape),
            len(tensor.levels),
            sum(1 << dimension for dimension in tensor.open),
            _braces(*(self.text(maximum(length, 0)) for length in tensor.shape)),
            self._buffer(tensor.values, is_empty),
            f"{name}_levels",
            0,
        )
        cleanup = " __attribute__((__cleanup__(mdh_drop_tensor)))" * is_view
        yield cgen.Initializer(cgen.Value("struct mdh_tensor", name + cleanup), _braces(*fields))

    def _level(self, tensor: Tensor, level: Level, is_empty: bool) -> str:
        axis, size = level.axis, index(0)
        if level.kind in (Kind.DENSE, Kind.RANGE) and level.size is None:
            size = maximum(tensor.size(level), 0)
        elif level.size is not None and not (is_empty and (level.size_type or level.kind is Kind.COMPRESSED)):
            size = index(level.size)
        return _braces(
            f"MDH_{level.kind.name}",
            -1 if axis.dimension is None else axis.dimension,
            int(axis.is_within),
            axis.block,
            self.text(size),
            self.text(index(min((level.size_type or INT64).limits[1], INT64.limits[1]))),
            *(self._buffer(each, is_empty) for each in (level.pos, level.crd)),
        )

    def _buffer(self, buffer: Buffer | None, is_empty: bool) -> str:
        if buffer is None:
            return _braces(0, 0, 0, 0, 0)
        length = -1 if buffer.length is None else buffer.length
        return _buffer_text(str(buffer.base), "0" if is_empty else self.text(buffer.base), length, buffer.type)

    def _result(self, assembly: Assembly) -> Code:
        last = assembly.tensor.levels[-1].crd
        crd = _buffer_text(str(last.base) if last else "its coordinates", "0", -1, assembly.index_type)
        fields = _braces(f"&{_name(assembly.tensor)}", _braces(*assembly.order), crd, 0, 0, 0, 0)
        return [cgen.Initializer(cgen.Value("struct mdh_result", _result_name(assembly)), fields)]


def _needs_work(view: View) -> bool:
    return view.form is not view.source or view.ordered > 0 or view.is_unique


def _buffer_text(name: str, address: str, length: int, element: Scalar) -> str:
    return _braces(string_literal(name), address, length, _KINDS[element.kind], element.size)


def _name(tensor: Tensor) -> str:
    return f"tensor_{tensor.notation.name}"


def _result_name(assembly: Assembly) -> str:
    return f"result_{assembly.handle.name}"


def _braces(*fields: object) -> str:
    return f"{{{', '.join(map(str, fields))}}}"
