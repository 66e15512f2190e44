"""What the host compiler's target and the user's flags decide about C."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.types import VOID, Arithmetic, CType, Excess, Half, Opaque, UnsupportedError
from mdhcc.frontend.syntax.dialect import is_set
from mdhcc.polyhedral.model.scalars import INT8, UINT8, Kind, Scalar

_REFUSED_OPTIONS = ("trapv", "rounding-math", "signaling-nans", "float-store", "ms-extensions", "plan9-extensions")
_REFUSED_SETTINGS = {
    "-ffp-model=": ("strict",),
    "-ffp-exception-behavior=": ("strict",),
    "-ffp-eval-method=": ("double", "extended"),
    "-fcomplex-arithmetic=": ("promoted",),
    "-cl-single-precision-constant": ("",),
}
_REFUSED_LOCALLY = (*_REFUSED_OPTIONS, "single-precision-constant", "cx-limited-range", "cx-fortran-rules")
_REFUSED_LAYOUTS = ("-fpack-struct", "-fsso-struct")
"""They would change the runtime's structs too, which units share and update atomically."""
_LAYOUT_FLAGS = (*_REFUSED_LAYOUTS, "-mms-bitfields")
_INTEGERS = {
    ("char",): (types.SIGNED_CHAR, types.UNSIGNED_CHAR),
    ("short",): (types.SHORT, types.UNSIGNED_SHORT),
    (): (types.INT, types.UNSIGNED),
    ("long",): (types.LONG, types.UNSIGNED_LONG),
    ("long", "long"): (types.LONG_LONG, types.UNSIGNED_LONG_LONG),
}
_INTERCHANGE_FORMATS = {"_Float32": types.FLOAT, "_Float64": types.DOUBLE, "_Float32x": types.DOUBLE}


@dataclass(frozen=True)
class Target:
    macros: Mapping[str, str]
    flags: Sequence[str]
    is_retargeted: bool = False
    """An attribute or a pragma gives some function another instruction set."""

    @property
    def refusal(self) -> str | None:
        """What rules out every region, if anything does."""
        if self.macros.get("__SIZEOF_POINTER__", "8") != "8" or self.macros.get("__SIZEOF_LONG__", "8") != "8":
            return "a target whose 'long' or pointers are not 64 bits wide"
        if self.macros.get("__FLT_EVAL_METHOD__", "0") in ("1", "2", *["-1"] * (not self.is_clang)):
            return "floating point with excess precision"
        for flag in self.flags:
            if flag.startswith(_REFUSED_LAYOUTS):
                return f"'{flag}'"
        if not self.has("gnu-inline-asm", default=True):
            return "'-fno-gnu-inline-asm'"
        for prefix, refused in _REFUSED_SETTINGS.items():
            if (value := self._setting(prefix)) in refused:
                return f"'{prefix}{value}'"
        return next((f"'-f{option}'" for option in _REFUSED_OPTIONS if self.has(option)), None)

    def with_local(self, options: Set[str]) -> Target:
        """With the options that gcc's pragmas or attributes give some of the unit's functions."""
        if self.is_clang:
            return self
        for option in sorted(options):
            if option in _REFUSED_LOCALLY or (option.startswith("fpmath=") and option != "fpmath=sse"):
                raise UnsupportedError(f"mdhcc does not model '{option}', which a pragma or an attribute asks for")
        wraps = not options.isdisjoint(["wrapv", "no-strict-overflow"])
        return replace(self, flags=(*self.flags, "-fwrapv")) if wraps else self

    def _setting(self, prefix: str) -> str | None:
        return next((flag.removeprefix(prefix) for flag in reversed(self.flags) if flag.startswith(prefix)), None)

    def has(self, option: str, default: bool = False) -> bool:
        return is_set(self.flags, option, default)

    @property
    def is_clang(self) -> bool:
        return "__clang__" in self.macros

    @property
    def standard(self) -> int:
        """The year of the C standard."""
        return int(self.macros.get("__STDC_VERSION__", "1989")[:4])

    @property
    def layout_flag(self) -> str | None:
        return next((flag for flag in self.flags if flag.startswith(_LAYOUT_FLAGS)), None)

    @property
    def signed_overflow_wraps(self) -> bool:
        return self.has("wrapv") or not self.has("strict-overflow", default=True)

    @property
    def widens_enumerators(self) -> bool:
        """Whether C23's rule holds for an enumeration with a constant beyond `int`. gcc applies it to every dialect."""
        if self.is_clang:
            return int(self.macros["__clang_major__"]) >= 20 and self.standard >= 2023
        return int(self.macros.get("__GNUC__", "0")) >= 13

    @property
    def math_sets_errno(self) -> bool:
        return "__NO_MATH_ERRNO__" not in self.macros

    @property
    def evaluates_arguments_backwards(self) -> bool:
        """C leaves the order open, but the program must print what the host compiler's build prints."""
        return "__x86_64__" in self.macros and not self.is_clang

    def knows(self, function: str) -> bool:
        """Whether a library function's name may be taken at its word."""
        hosted = self.has("builtin", default=not self.has("freestanding"))
        return hosted and f"-fno-builtin-{function}" not in self.flags

    @property
    def char(self) -> Arithmetic:
        return Arithmetic("char", UINT8 if "__CHAR_UNSIGNED__" in self.macros else INT8)

    @property
    def long_double(self) -> Arithmetic:
        return Arithmetic("long double", Scalar(Kind.FLOAT, int(self.macros.get("__SIZEOF_LONG_DOUBLE__", "16"))))

    def half(self, name: str) -> Half:
        """`_Float16` or `__bf16`."""
        excess = self._excess(name)
        return Half(name, excess, rounds_integers=excess is not Excess.KEPT or self.standard < 2011)

    def _excess(self, name: str) -> Excess:
        macros = self.macros
        if not macros.keys() & {"__x86_64__", "__aarch64__"}:
            return Excess.UNKNOWN
        if self._setting("-fexcess-precision=") == "16":
            return Excess.NONE
        if not self.is_clang:
            method = None if self.is_retargeted else macros.get("__FLT_EVAL_METHOD_TS_18661_3__")
            return {"0": Excess.KEPT, "16": Excess.NONE}.get(method or "", Excess.UNKNOWN)
        if int(macros["__clang_major__"]) < 19 or (name == "__bf16" and "__AVX10_2__" in macros):
            return Excess.UNKNOWN
        is_native = name == "_Float16" and macros.keys() & {"__AVX512FP16__", "__aarch64__"}
        return Excess.NONE if is_native else Excess.CHAINED

    def basic_type(self, specifiers: Sequence[str]) -> CType:
        """The type that keywords such as `unsigned long int` name."""
        core = tuple(sorted(word for word in specifiers if word not in ("signed", "unsigned", "int", "_Complex")))
        reals = {("float",): types.FLOAT, ("double",): types.DOUBLE, ("double", "long"): self.long_double}
        reals |= {(name,): Arithmetic(name, same.scalar) for name, same in _INTERCHANGE_FORMATS.items()}
        if "_Complex" in specifiers:
            real = reals.get(core) if len(specifiers) > 1 else types.DOUBLE
            if real:
                return types.complex_of(real)
        elif list(specifiers) == ["char"]:
            return self.char
        elif core in (("_Float16",), ("__bf16",)):
            return self.half(core[0])
        elif core in _INTEGERS:
            return _INTEGERS[core]["unsigned" in specifiers]
        elif found := (reals | {("void",): VOID, ("_Bool",): types.BOOL}).get(core):
            return found
        return Opaque(f"the type '{' '.join(specifiers)}'")
