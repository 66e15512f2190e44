"""A nest in the notation of multi-dimensional homomorphisms, for the report."""

from __future__ import annotations

from mdhcc.polyhedral.accumulations import accumulations
from mdhcc.polyhedral.analysis.combines import examine, plain_obstacle, slot_checks
from mdhcc.polyhedral.analysis.patterns import unwidened
from mdhcc.polyhedral.analysis.sites import Site, located_loops
from mdhcc.polyhedral.analysis.witnesses import explain
from mdhcc.polyhedral.model.dataflow import loads, stores
from mdhcc.polyhedral.model.expressions import Binary
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.names import Names
from mdhcc.polyhedral.model.nodes import find
from mdhcc.polyhedral.model.scop import Scop
from mdhcc.polyhedral.model.statements import Assign, Block, Combine, For, Local, Reduce
from mdhcc.polyhedral.nests import Nest


def md_hom(nest: Nest) -> str:
    """Such as `md_hom(*, (++, ++, +))`: the function of one iteration, and how each loop combines its results."""
    found = accumulations(nest, frozenset())

    def combine(loop: For) -> str:
        if loop.combine is not Combine.REDUCE:
            return "++" if loop.combine is Combine.CONCATENATE else "serial"
        carried = [each.operator for each in found if loop.counter in each.folded | each.scattered]
        operators = carried or [update.operator for update in find(loop, Reduce)]
        return "; ".join(dict.fromkeys(operator.name for operator in operators))

    return f"md_hom({_function(nest)}, ({', '.join(map(combine, nest.loops))}))"


def view(whole: Block) -> str:
    """Such as `view(A[i][k], B[k][j]) -> C[i][j]`: the elements that an iteration reads, and where its result goes."""
    private = {statement.target for statement in find(whole, Assign)}
    totals = [target for update in find(whole, Reduce) for target in update.targets]
    own = {local.array for local in find(whole, Local)}
    results = [e for e in stores(whole) if e.array not in own] + [t for t in totals if t not in private]
    inputs = (e for e in loads(whole) if e not in totals and e.array not in own)
    read, written = (", ".join(dict.fromkeys(map(str, places))) for places in (inputs, results))
    return f"view({read}) -> {written}" if written else f"view({read})"


def why_serial(loop: For, scop: Scop) -> str:
    """What keeps the iterations of a serial loop of the analysed region in their order."""
    loop, site = next(pair for pair in located_loops(scop.body, Site.of(scop)) if pair[0].counter == loop.counter)
    check = slot_checks(scop).get(loop.counter)
    if reason := plain_obstacle(loop, site, check):
        return reason
    finding = examine(loop, site, None, Names("d"))
    return (
        explain(finding.obstacle, finding.dependences)
        if finding.obstacle
        else "its iterations may depend on each other"
    )


def _function(nest: Nest) -> str:
    """Its operator if it only joins two elements, `id` if it passes one on, or else just `f`."""
    match nest.body:
        case (Assign(value=value),) | (Reduce(operands=(value,)),):
            match unwidened(value):
                case Element():
                    return "id"
                case Binary(op=op, left=left, right=right):
                    if all(isinstance(unwidened(side), Element) for side in (left, right)):
                        return op.value
    return "f"
