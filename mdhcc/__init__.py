"""A source-to-source compiler that gives plain C loops the speed of a vendor library.

The names below are its Python API. They are imported at their first use, since the `mdhcc` command needs none.
"""

__version__ = "0.1.0"
__all__ = [
    "CompileError",
    "CompileWarning",
    "Computation",
    "Contraction",
    "Function",
    "Kernel",
    "Unit",
    "compile",
    "einsum",
    "md_hom",
    "scan",
    "view",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mdhcc.api.c_functions import Function
    from mdhcc.api.c_units import Unit, compile
    from mdhcc.api.contractions import Contraction, einsum
    from mdhcc.api.errors import CompileError, CompileWarning
    from mdhcc.api.homomorphisms import Computation, md_hom, scan, view
    from mdhcc.api.kernels import Kernel
else:
    _MODULES = {
        "c_functions": ["Function"],
        "c_units": ["Unit", "compile"],
        "contractions": ["Contraction", "einsum"],
        "errors": ["CompileError", "CompileWarning"],
        "homomorphisms": ["Computation", "md_hom", "scan", "view"],
        "kernels": ["Kernel"],
    }

    def __getattr__(name):
        from importlib import import_module

        for module in (module for module, names in _MODULES.items() if name in names):
            return globals().setdefault(name, getattr(import_module(f"mdhcc.api.{module}"), name))
        raise AttributeError(f"module 'mdhcc' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})
