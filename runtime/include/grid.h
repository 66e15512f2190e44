/* Cutting dimensions into blocks of whole steps, for threads. Each function takes an array of its arguments. */

MDH_INLINE long mdh_pieces(long whole, long piece)
{
  return whole > 0 ? (whole - 1) / piece + 1 : 0;
}

/* (extent, step, blocks) */
MDH_APART long mdh_longest_block(const long *given)
{
  return mdh_pieces(mdh_pieces(given[0], given[1]), given[2]) * given[1];
}

/* (extent, step, blocks, number): where that block starts. One past the last starts at the extent. */
MDH_APART long mdh_block_start(const long *given)
{
  long start = given[3] * mdh_pieces(given[0], given[1]) / given[2] * given[1];
  return start < given[0] ? start : given[0];
}

/* Long extents are capped, so that the product of two times fits. */
MDH_INLINE long mdh_block_time(const long *side, long blocks)
{
  long extent = side[0] < 1L << 30 ? side[0] : 1L << 30;
  return mdh_pieces(mdh_pieces(extent, side[1]), blocks) * side[1] + side[2];
}

/* (parts, side, sides, and for each side its extent, its step and what a block costs whatever its length): how many
   blocks that side gets. Each prime factor of the parts goes to the side where it shortens a block's time the most. */
MDH_APART long mdh_blocks(const long *given)
{
  const long *sides = given + 3;
  long left = given[0], asked = given[1], count = given[2], factor = 2, steps, side, blocks[count];
  for (side = 0; side < count; ++side)
    blocks[side] = 1;
  while (left > 1) {
    long best = 0, best_before = 0, best_after = 1;
    while (left % factor)
      ++factor;
    for (side = 0; side < count; ++side) {
      long before = mdh_block_time(sides + 3 * side, blocks[side]);
      long after = mdh_block_time(sides + 3 * side, blocks[side] * factor);
      if (after * best_before < best_after * before)
        best = side, best_before = before, best_after = after;
    }
    blocks[best] *= factor;
    left /= factor;
  }
  steps = mdh_pieces(sides[3 * asked], sides[3 * asked + 1]);
  return blocks[asked] < steps ? blocks[asked] : steps + !steps;
}
