"""Random `schedule(...)` clauses. They are well formed, but need not be legal."""

_TILES = (8, 1, 2, 3, 5, 16, 24, 32, 50, 64, 256)


def draw_schedule(choose, nest):
    names = [loop.name for loop in nest.loops]
    commands = _tile_and_interchange(choose, names) if choose.one_in(2) else _order(choose, nest, names)
    if not nest.slots and len(names) > 1 and choose.one_in(2):
        commands.insert(0, f"skew({names[0]}, {choose.pick(*names[1:])}:{choose.pick(1, 2, -1)})")
    if choose.one_in(2):
        commands.append(f"parallel({', '.join(choose.shuffled(names)[: choose.pick(1, 1, 2)])})")
    if not choose.one_in(3):
        commands.append(f"vectorize({choose.pick(*reversed(names))})")
    unrolled = [f"{name}:{choose.pick(2, 3, 4)}" for name in choose.shuffled(names)[: choose.pick(0, 1, 2)]]
    if unrolled:
        commands.append(f"unroll({', '.join(unrolled)})")
    return "; ".join(commands) or "serial()"


def _tile_and_interchange(choose, names):
    commands = []
    if len(names) > 1 and choose.one_in(2):
        commands.append(f"interchange({', '.join(choose.shuffled(names)[:2])})")
    if tiled := choose.some(names):
        commands.append(f"tile({', '.join(f'{name}:{choose.pick(*_TILES)}' for name in tiled)})")
    return commands


def _order(choose, nest, names):
    """Tiles and points in one command, which lets `pack` name a level."""
    tiles = [f"{name}:{choose.pick(*_TILES)}" for name in choose.shuffled(choose.some(names))]
    commands = [f"order({', '.join([*tiles, *(choose.shuffled(names) if choose.one_in(2) else names)])})"]
    packs = [array.name + choose.pick("", *(f":{tile}" for tile in tiles)) for array in nest.terms.inputs[:2]]
    if choose.one_in(2) and (packed := choose.some(packs)):
        commands.append(f"pack({', '.join(packed)})")
    return commands
