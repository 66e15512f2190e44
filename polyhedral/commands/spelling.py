"""A nest's schedule as the commands that give it."""

from __future__ import annotations

from mdhcc.polyhedral.commands.arguments import level_text
from mdhcc.polyhedral.schedule import Schedule


def spell(schedule: Schedule) -> str:
    """`order` comes first, as it says which loops the nest has."""
    commands = [("order", [level_text(level) for level in schedule.levels])]
    commands += [("skew", [skew.outer, f"{skew.inner}:{skew.factor}"]) for skew in schedule.skews]
    commands += [
        ("parallel", list(schedule.parallel)),
        ("vectorize", [schedule.vector] if schedule.vector else []),
        ("unroll", [f"{name}:{copies}" for name, copies in schedule.unrolled]),
        ("pack", [f"{p.array}:{level_text(p.within)}" if p.within else p.array for p in schedule.packs]),
    ]
    commands += [("layout", [pack.array, *pack.layout]) for pack in schedule.packs if pack.layout]
    commands += [
        ("prefetch", [f"{fetch.array}:{fetch.loop}:{fetch.distance}" for fetch in schedule.prefetches]),
        ("isolate", list(schedule.isolated)),
    ]
    return "; ".join(f"{name}({', '.join(arguments)})" for name, arguments in commands if arguments)
