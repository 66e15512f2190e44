"""What mdhcc knows of the C library's functions."""

from __future__ import annotations

import re
from dataclasses import dataclass

from mdhcc.frontend.semantics import types
from mdhcc.frontend.semantics.target import Target
from mdhcc.frontend.semantics.types import Arithmetic, Function, Pointer, Record

_LIBM = {
    "r:r": "ceil fabs floor nearbyint rint round roundeven trunc cbrt erf atan asinh tanh",
    "r:r!": "acos acosh asin atanh cos cosh erfc exp exp10 exp2 expm1 log log10 log1p log2 logb sin sinh sqrt tan "
    "tgamma j0 j1 y0 y1",
    "r:rr": "copysign fmax fmin",
    "r:rr!": "atan2 fdim fmod hypot nextafter pow remainder",
    "r:rrr": "fma",
    "r:ri!": "ldexp scalbn",
    "i:r!": "ilogb",
    "l:r": "lrint lround",
    "q:r": "llrint llround",
    "r:c": "carg cimag creal",
    "r:c!": "cabs",
    "c:c": "conj cproj",
    "c:c!": "cacos cacosh casin casinh catan catanh ccos ccosh cexp clog csin csinh csqrt ctan ctanh",
    "c:cc!": "cpow",
}
"""By result and parameters: `r` is real and `c` complex, in each precision. A `!` marks those that may set `errno`."""
_INTEGER = {
    "i:i": "abs ffs",
    "l:l": "labs",
    "q:q": "llabs",
    "i:I": "clz ctz parity popcount",
    "i:L": "clzl ctzl parityl popcountl",
    "i:Q": "clzll ctzll parityll popcountll",
    "S:S": "bswap16",
    "I:I": "bswap32",
    "L:L": "bswap64",
}
_INTEGER_TYPES = {
    "i": types.INT,
    "l": types.LONG,
    "q": types.LONG_LONG,
    "S": types.UNSIGNED_SHORT,
    "I": types.UNSIGNED,
    "L": types.UNSIGNED_LONG,
    "Q": types.UNSIGNED_LONG_LONG,
}
_NO_BUILT_IN_IN_CLANG = ("j0", "j1", "y0", "y1")

_ORDERED = {
    "does I/O": r"(__)?v?[fd]?w?printf(_chk)?|(__isoc\d+_)?v?f?w?scanf|(puts|gets|putw?char|getw?char)(_unlocked)?"
    r"|perror|p?(read|write)v?(64)?|open(at)?(64)?|close|lseek(64)?|(send|recv)(to|from|msg)?|v?syslog|system|v?warnx?",
    "keeps a state of its own": r"s?rand(om)?|[dlms]rand48|strtok|lgamma[fl]?|(local|gm|c|asc)time|setlocale"
    r"|(set|put|unset)env",
    "depends on the thread that calls it": r"omp_\w+|pthread_\w+|(thrd|mtx|cnd|tss)_\w+|MPI_\w+|alloca"
    r"|fe(set|get|clear|raise|test|hold|update)(round|env|except|exceptflag)",
    "leaves the region": r"_*(sig)?(set|long)jmp(_chk)?|v?fork|raise|abort|_?exit|_Exit|quick_exit",
}
ERRNO = ("__errno_location", "__error")


@dataclass(frozen=True)
class PureFunction:
    """A function that has no effect but its value, and perhaps `errno`."""

    returns: Arithmetic
    parameters: tuple[Arithmetic, ...]
    sets_errno: bool

    def fits(self, declared: Function) -> bool:
        """Whether a declaration is of this function, and not of another with its name."""
        return (declared.returns, declared.parameters) == (self.returns, self.parameters)


def pure_function(name: str, target: Target) -> PureFunction | None:
    if target.is_clang and name.startswith(_NO_BUILT_IN_IN_CLANG):
        return None
    for suffix, real in (("", types.DOUBLE), ("f", types.FLOAT), ("l", target.long_double)):
        letters = _INTEGER_TYPES | {"r": real, "c": types.complex_of(real)}
        for signature, names in [*_LIBM.items(), *([] if suffix else _INTEGER.items())]:
            if name.endswith(suffix) and name.removesuffix(suffix) in names.split():
                returns, *parameters = (letters[letter] for letter in signature if letter.isalpha())
                return PureFunction(returns, tuple(parameters), signature.endswith("!"))
    return None


def why_ordered(name: str, declared: Function | None) -> str | None:
    """Why calls of a library function must stay in their order and on their thread, whatever a slot says."""
    if declared and any(map(_is_stream, [declared.returns, *(declared.parameters or ())])):
        return "does I/O"
    return next((reason for reason, names in _ORDERED.items() if re.fullmatch(names, name)), None)


def _is_stream(ctype: types.CType) -> bool:
    match ctype:
        case Pointer(target=Record(body=body)):
            return any(symbol.name == "FILE" for symbol in body.spellings)
    return False
