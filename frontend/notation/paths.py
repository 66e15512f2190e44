"""In which order a network's tensors are contracted."""

from __future__ import annotations

import math
from collections.abc import Sequence

import opt_einsum

from mdhcc.frontend.notation.networks import Network

Steps = Sequence[Sequence[int]]
"""As `Network.program` takes them."""
_STORE = 8
"""What it costs to write an element between stages and to read it again, in multiplications."""


def best_steps(network: Network, entries: Sequence[int]) -> Steps:
    """opt_einsum's pairs, unless one nest over all operands takes less. `entries` counts those of sparse operands."""
    whole = [range(len(network.operands))]
    if not network.points:
        return whole
    symbols = {label: opt_einsum.get_symbol(number) for number, label in enumerate(network.lengths)}
    *inputs, output = ("".join(map(symbols.__getitem__, labels)) for labels in _all_labels(network))
    shapes = [[network.lengths[label] for label in each.labels] for each in network.operands]
    pairs, _ = opt_einsum.contract_path(f"{','.join(inputs)}->{output}", *shapes, shapes=True, optimize="auto")
    densities = [
        min(count / math.prod(shape), 1) if each.is_sparse else 1
        for each, shape, count in zip(network.operands, shapes, entries, strict=True)
    ]
    options: list[Steps] = [whole, pairs, _reducing_first(network, pairs)]
    return min(options, key=lambda steps: _cost(network, steps, densities))


def _all_labels(network: Network) -> list[Sequence[str]]:
    return [*(each.labels for each in network.operands), network.output]


def _reducing_first(network: Network, pairs: Steps) -> Steps:
    """An axis that only one operand has is summed before that operand meets another."""
    everything, steps = _all_labels(network), list[Sequence[int]]()
    count = len(network.operands)
    left, real = list(range(count)), list(range(count))
    for fresh, pair in enumerate(pairs, count):
        taken = [left[position] for position in pair]
        for number in (number for number in taken if number < count and len(pair) > 1):
            if any(sum(label in labels for labels in everything) == 1 for label in everything[number]):
                steps.append([real.index(number)])
                real = [each for each in real if each != number] + [number]
        steps.append([real.index(number) for number in taken])
        left, real = ([each for each in listed if each not in taken] + [fresh] for listed in (left, real))
    return steps


def _cost(network: Network, steps: Steps, densities: Sequence[float]) -> float:
    left, total = [({*each.labels}, density) for each, density in zip(network.operands, densities, strict=True)], 0.0
    for step in steps:
        labels, density = set().union(*(left[each][0] for each in step)), math.prod(left[each][1] for each in step)
        left = [each for position, each in enumerate(left) if position not in step]
        kept = labels & set(network.output).union(*(each for each, _ in left))
        total += math.prod(network.lengths[label] for label in labels) * density * max(len(step) - 1, 1)
        total += math.prod(network.lengths[label] for label in kept) * _STORE * bool(left)
        left.append((kept, 1))
    return total
