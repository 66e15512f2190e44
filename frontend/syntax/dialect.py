"""Which words are keywords, and which pragmas count, under the user's compiler and flags."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_C89 = """auto break case char const continue default do double else enum extern float for goto if int long register
    return short signed sizeof static struct switch typedef union unsigned void volatile while __builtin_va_arg __int128
    _Bool _Complex _Generic _Noreturn _Thread_local _Static_assert _Atomic _Alignof _Alignas"""
_DECORATED = ["asm", "const", "inline", "restrict", "signed", "typeof", "typeof_unqual", "volatile"]
_GNU = {
    "__thread": "_Thread_local",
    "__alignof": "_Alignof",
    "__alignof__": "_Alignof",
    "__complex__": "_Complex",
    "__builtin_offsetof": "offsetof",
}
_C23 = {
    "alignas": "_Alignas",
    "alignof": "_Alignof",
    "bool": "_Bool",
    "static_assert": "_Static_assert",
    "thread_local": "_Thread_local",
    "constexpr": "constexpr",
    "typeof": "typeof",
    "typeof_unqual": "typeof_unqual",
}
_BUILT_IN_TYPES = "_Float16 __bf16 __fp16 __float128 __int128_t __uint128_t __builtin_va_list"
_GCC_TYPES = "_Float32 _Float64 _Float128 _Float32x _Float64x __float80 _Decimal32 _Decimal64 _Decimal128"


def is_set(flags: Sequence[str], option: str, default: bool = False) -> bool:
    """Whether `-fOPTION` holds: the last of it and `-fno-OPTION` decides."""
    said = [flag == f"-f{option}" for flag in flags if flag in (f"-f{option}", f"-fno-{option}")]
    return said[-1] if said else default


@dataclass(frozen=True)
class Dialect:
    keywords: Mapping[str, tuple[str, str]]
    """For each spelling, pycparser's token type and the standard spelling."""
    is_c23: bool
    openmp: bool
    openmp_simd: bool
    openacc: bool

    @staticmethod
    def of(macros: Mapping[str, str], flags: Sequence[str]) -> Dialect:
        version = int(macros.get("__STDC_VERSION__", "0").rstrip("L"))
        gnu = is_set(flags, "asm", default="__STRICT_ANSI__" not in macros)
        is_c23 = version > 202000 or (version == 202000 and int(macros.get("__GNUC__", "0")) >= 13)
        words = _C89.split() + ["asm", "inline", "typeof"] * gnu + ["inline", "restrict"] * (version > 199900)
        standard = {word: word for word in words} | _GNU | (_C23 if is_c23 else {})
        standard |= {f"__{word}{tail}": word for word in _DECORATED for tail in ("", "__")}
        keywords = {spelling: (word.upper(), word) for spelling, word in standard.items()}
        types = _BUILT_IN_TYPES.split() + ([] if "__clang__" in macros else _GCC_TYPES.split())
        keywords |= {word: ("FLOAT", word) for word in types}  # to the parser, any type specifier will do
        keywords |= {"__auto_type": ("AUTO", "__auto_type"), "_BitInt": ("_BITINT", "_BitInt")}
        if is_c23:
            keywords |= {word: ("INT_CONST_DEC", word) for word in ("true", "false", "nullptr")}
        return Dialect(keywords, is_c23, "_OPENMP" in macros, is_set(flags, "openmp-simd"), "_OPENACC" in macros)

    def heeds(self, words: Sequence[str]) -> bool:
        """Whether a pragma is a directive, or one that the host compiler ties to the next statement."""
        match words:
            case ["omp", *rest]:
                return self.openmp or (self.openmp_simd and "simd" in rest)
            case ["acc", *_]:
                return self.openacc
            case ["GCC", "ivdep" | "unroll" | "nounroll" | "novector", *_] | ["clang", "loop", *_]:
                return True
            case ["mdh" | "scop" | "endscop" | "unroll" | "nounroll" | "unroll_and_jam" | "nounroll_and_jam", *_]:
                return True
        return False
