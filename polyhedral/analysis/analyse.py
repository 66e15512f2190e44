"""The analysis of a region, step by step."""

from __future__ import annotations

from mdhcc.polyhedral.analysis.accumulators import merge_partial_sums
from mdhcc.polyhedral.analysis.best_values import keep_best_values
from mdhcc.polyhedral.analysis.combines import find_combines
from mdhcc.polyhedral.analysis.functions import open_functions
from mdhcc.polyhedral.analysis.nesting import distribute_loops, sink_statements, tighten_bounds
from mdhcc.polyhedral.analysis.small_arrays import split_small_arrays
from mdhcc.polyhedral.analysis.temporaries import forward_temporaries
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.scop import Scop


def analyse(scop: Scop) -> Scop:
    """Find the reductions and each loop's `combine`, and put the nests in normal form.

    Raises `SourceError` for a slot that is false.
    """
    names = Names("m")
    scop = split_small_arrays(open_functions(scop, names), names)
    scop = keep_best_values(forward_temporaries(scop), names)
    scop = forward_temporaries(find_combines(scop, names))
    scop = sink_statements(tighten_bounds(merge_partial_sums(scop)))
    return forward_temporaries(distribute_loops(scop, names))
