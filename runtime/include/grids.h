/* The cost model: over how many workers a region is spread, and on which grid each of its pieces is cut. */

/* What generated code works out before a region. Effort is in the ticks of polyhedral/restructuring/effort.py. */
struct mdh_costs {
  double shared, home, steps, bytes, recurring, surveyed;
};

#define MDH_TICK_US (1 / (32 * 3e3))
#define MDH_DEVICE_STEP_US 100.0 /* to start the devices' threads, launch, and wait */
#define MDH_ROW_SURVEY_US 0.5
#define MDH_WORTHWHILE 0.8
enum { MDH_REUSES_IN_A_BLOCK = 16, MDH_PLAIN_SLOWDOWN = 4, MDH_RANGE_COST = 256, MDH_MANY_STEPS = 10000 };

extern double mdh_parse_number(const char *, char **) __asm__("strtod");

/* MDH_LINK=GB/s,microseconds */
MDH_APART double mdh_link_property(int is_latency)
{
  char *text = mdh_getenv("MDH_LINK");
  double value = text ? mdh_parse_number(text, &text) : 0;
  if (is_latency)
    value = text && *text == ',' ? mdh_parse_number(text + 1, &text) : 0;
  return value > 0 ? value : is_latency ? 2 : 4;
}

/* All bytes pass through rank 0, and with more ranks more of them go to several. `speed` is in cores. */
MDH_APART long mdh_ranks_that_pay(const struct mdh_costs *costs, long ranks, double speed, int in_block)
{
  double alone = costs->shared * MDH_TICK_US / speed, least = alone * MDH_WORTHWHILE;
  double bytes = costs->bytes / (in_block ? MDH_REUSES_IN_A_BLOCK : 1) + costs->recurring;
  double moving = bytes / (1e3 * mdh_link_property(0)), latency = mdh_link_property(1);
  long best = 1, count, root = 1;
  for (count = 2; count <= ranks; ++count) {
    double time;
    root += (root + 1) * (root + 1) <= count;
    time = alone / count + (costs->steps + 8) * latency * (64 - __builtin_clzl(count)) + moving * (root + 1) / 2;
    time += costs->surveyed * MDH_ROW_SURVEY_US;
    if (time < least)
      least = time, best = count;
  }
  return best;
}

/* One device would have to copy everything too. What no device can share runs in plain loops. */
MDH_APART int mdh_devices_pay(const struct mdh_costs *costs, const struct mdh_crew *crew)
{
  double alone = costs->shared * MDH_TICK_US / crew->hands[1].speed, speed = 0;
  long h;
  for (h = 1; h <= crew->seats; ++h)
    speed += crew->hands[h].speed;
  return costs->shared * MDH_TICK_US / speed + (costs->steps + 2) * MDH_DEVICE_STEP_US +
             costs->recurring / (1e3 * mdh_link_property(0)) + costs->surveyed * MDH_ROW_SURVEY_US +
             costs->home * MDH_TICK_US * MDH_PLAIN_SLOWDOWN < alone * MDH_WORTHWHILE;
}

/* Whether devices would spend seconds on starting steps, and far longer than plain loops take for the whole. */
MDH_APART int mdh_steps_are_too_small(const struct mdh_costs *costs)
{
  double plain = (costs->shared + costs->home) * MDH_TICK_US * MDH_PLAIN_SLOWDOWN;
  return costs->steps > MDH_MANY_STEPS && costs->steps * MDH_DEVICE_STEP_US > 10 * plain;
}

/* In bytes. Those that have to move now count most, so that the data stays where it is. */
MDH_APART double mdh_cost_of_cut(const struct mdh_crew *crew, const struct mdh_cut *cut)
{
  double cost = 0;
  long n, k;
  for (n = 0; n < cut->count; ++n) {
    const struct mdh_share *share = &cut->shares[n];
    cost += 2.0 * mdh_bytes_outside(share->sets[MDH_NEEDED], crew->state->holdings[share->holder].valid);
    cost += crew->seats ? mdh_window_bytes(share) : 0;
    for (k = 0; k < MDH_SETS; ++k)
      if (k <= MDH_BLIND || k >= MDH_PARTIAL)
        cost += mdh_bytes_in(share->sets[k]) * (k < MDH_BLIND ? 1.0 : 4.0) + share->sets[k].count * MDH_RANGE_COST;
  }
  return cost;
}

MDH_APART int mdh_grid_fits(const struct mdh_piece *piece, const void *slots, const long *grid, int as_wanted)
{
  long d;
  for (d = 0; d < MDH_DIMENSIONS; ++d) {
    long wanted = piece->wanted[d];
    if (grid[d] > (wanted == MDH_NOT_CUT ? 1 : mdh_box_of(slots)[d].count) ||
        (as_wanted && wanted > 0 && grid[d] != wanted))
      return 0;
  }
  return 1;
}

/* Among the grids of exactly `count` shares. An inspection takes too long to try more than one. */
MDH_APART struct mdh_cut *mdh_cheapest_cut(const struct mdh_crew *crew, const struct mdh_piece *piece,
                                           const void *slots, long count, int as_wanted)
{
  const double *marks = count == crew->seats ? crew->marks : 0;
  struct mdh_cut *best = 0;
  double least = 0;
  long grid[MDH_DIMENSIONS];
  for (grid[2] = 1; grid[2] <= count; ++grid[2])
    for (grid[1] = 1; count % grid[2] == 0 && grid[1] <= count / grid[2]; ++grid[1]) {
      struct mdh_cut *cut;
      double cost;
      int is_flat;
      grid[0] = count / grid[1] / grid[2], is_flat = grid[0] == count || grid[1] == count || grid[2] == count;
      if (grid[0] * grid[1] * grid[2] != count || !mdh_grid_fits(piece, slots, grid, as_wanted) ||
          (marks && !is_flat && !as_wanted) || (best && piece->reads_indices))
        continue;
      cut = mdh_new_cut(piece, slots, grid, crew->first_worker, is_flat ? marks : 0), cost = mdh_cost_of_cut(crew, cut);
      if ((!best || cost < least) && mdh_shares_are_apart(cut))
        mdh_free_cut(best), best = cut, least = cost;
      else
        mdh_free_cut(cut);
    }
  return best;
}

/* With as many shares as it can have. Numbers that a command asks for hold, if there are the workers for them. */
MDH_APART struct mdh_cut *mdh_best_cut(const struct mdh_crew *crew, const struct mdh_piece *piece, const void *slots,
                                       long workers)
{
  int as_wanted = piece->wanted[0] > 0 || piece->wanted[1] > 0 || piece->wanted[2] > 0;
  struct mdh_cut *cut = 0;
  long count;
  for (; as_wanted >= 0 && !cut; --as_wanted)
    for (count = workers; count > 0 && !cut; --count)
      cut = mdh_cheapest_cut(crew, piece, slots, count, as_wanted);
  return cut;
}
