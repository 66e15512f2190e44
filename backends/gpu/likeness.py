"""Kernels that differ only in names, as those of a chain of products do. A device compiles such a kernel once."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any

from mdhcc.backends.gpu.ir import GROUP, ITEM, Kernel
from mdhcc.polyhedral.model.dataflow import operands, statements, targets
from mdhcc.polyhedral.model.expressions import Var
from mdhcc.polyhedral.model.indices import substitute
from mdhcc.polyhedral.model.memory import Element
from mdhcc.polyhedral.model.nodes import rewrite
from mdhcc.polyhedral.model.statements import Block


def by_use(body: Block) -> list[Var]:
    """Its variables, in an order that depends on their names only where the same statements mention them."""
    uses: defaultdict[Var, list[int]] = defaultdict(list)
    for number, statement in enumerate(statements(body)):
        for variable in set().union(*(each.variables for each in (*operands(statement), *targets(statement)))):
            uses[variable].append(number)
    return sorted(uses, key=lambda variable: (uses[variable], variable.name))


def outline(kernel: Kernel) -> object:
    """Cheap, and equal for kernels that are alike."""
    kinds = [type(statement) for statement in statements(kernel.body)]
    return kernel.items, kernel.local_bytes, len(kernel.arrays), len(kernel.values), kinds


def anonymous(kernel: Kernel) -> Kernel:
    own = (variable for variable in by_use(kernel.body) if variable not in (GROUP, ITEM))
    variables = {variable: Var(variable.type, str(number)) for number, variable in enumerate(own)}
    arrays = {array: replace(array, name=str(number)) for number, array in enumerate(kernel.arrays)}

    def renamed(node: Any) -> Any:
        return replace(node, array=arrays.get(node.array, node.array)) if isinstance(node, Element) else node

    return replace(
        kernel,
        body=rewrite(substitute(kernel.body, variables), renamed),
        values=tuple(variables.get(value, value) for value in kernel.values),
        arrays=tuple(arrays.values()),
        aliased=frozenset(arrays[array] for array in kernel.aliased),
    )
