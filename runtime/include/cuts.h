/* A piece's iterations, cut into a grid of shares. */

enum { MDH_PROBED_PAGE = 4096, MDH_PROBED_AT_ONCE = 256 };

struct mdh_cut {
  const struct mdh_piece *piece;
  char *key;
  long grid[MDH_DIMENSIONS], count;
  struct mdh_share *shares;      /* in the order in which partial results merge */
  struct mdh_set all[MDH_SETS];  /* the union of theirs */
  struct mdh_set changed;
  int streams;                   /* through each device, if it is too large for them */
  int is_unknown;                /* the survey cannot be trusted, or the piece's code */
  struct mdh_cut *next;
};

MDH_APART struct mdh_cut *mdh_empty_cut(const struct mdh_piece *piece, const void *slots)
{
  struct mdh_cut *cut = (struct mdh_cut *)mdh_zeros(1, sizeof *cut);
  cut->piece = piece, cut->grid[0] = cut->grid[1] = cut->grid[2] = 1;
  cut->key = (char *)__builtin_memcpy(mdh_regrown(0, piece->key_bytes), slots, piece->key_bytes);
  return cut;
}

MDH_APART void mdh_free_cut(struct mdh_cut *cut)
{
  long n;
  if (!cut)
    return;
  for (n = 0; n < cut->count; ++n)
    mdh_forget_share(&cut->shares[n]);
  for (n = 0; n < MDH_SETS; ++n)
    mdh_clear(&cut->all[n]);
  mdh_clear(&cut->changed);
  __builtin_free(cut->shares), __builtin_free(cut->key), __builtin_free(cut);
}

/* `marks`, if there are any, rise from 0 to 1, and say where the shares of a grid with one dimension begin. */
MDH_APART void mdh_find_box(struct mdh_share *share, const struct mdh_span_of_loop *box, const long *grid,
                            long number, const double *marks)
{
  static const int fastest_first[MDH_DIMENSIONS] = {1, 0, MDH_FOLDED};
  long n;
  for (n = 0; n < MDH_DIMENSIONS; ++n) {
    long d = fastest_first[n], place = number % grid[d], ends[2], k;
    struct mdh_span_of_loop whole = box[d];
    for (k = 0; k < 2; ++k)
      ends[k] = marks && place + k < grid[d] ? (long)(whole.count * marks[place + k] + 0.5)
                                             : (long)((__int128)whole.count * (place + k) / grid[d]);
    share->box[d].first = whole.first + ends[0], share->box[d].count = ends[1] - ends[0];
    number /= grid[d];
  }
}

/* Once it has all its shares. */
MDH_APART void mdh_unite_shares(struct mdh_cut *cut)
{
  long n, k, r;
  for (k = 0; k < MDH_SETS; ++k) {
    for (n = 0; n < cut->count; ++n)
      for (r = 0; r < cut->shares[n].sets[k].count; ++r)
        mdh_append(&cut->all[k], cut->shares[n].sets[k].at[r].start, cut->shares[n].sets[k].at[r].end);
    mdh_settle(&cut->all[k]);
    if (k == MDH_STORED || k == MDH_BLIND || k >= MDH_PARTIAL)
      mdh_update(&cut->changed, MDH_UNION, cut->all[k]);
  }
}

/* Cuts the `whole` box, which may be part of the piece's. Share n goes to holder `first_holder` + n. */
MDH_APART struct mdh_cut *mdh_cut_of_box(const struct mdh_piece *piece, const void *slots,
                                         const struct mdh_span_of_loop *whole, const long *grid, long first_holder,
                                         const double *marks)
{
  struct mdh_cut *cut = mdh_empty_cut(piece, slots);
  long n;
  cut->count = grid[0] * grid[1] * grid[2];
  __builtin_memcpy(cut->grid, grid, sizeof cut->grid);
  cut->shares = (struct mdh_share *)mdh_zeros(cut->count, sizeof *cut->shares);
  for (n = 0; n < cut->count; ++n) {
    struct mdh_share *share = &cut->shares[n];
    mdh_find_box(share, whole, grid, n, marks);
    share->holder = first_holder + n;
    share->is_folded = grid[MDH_FOLDED] > 1 || whole[MDH_FOLDED].count < mdh_box_of(slots)[MDH_FOLDED].count;
    mdh_survey(share, piece, slots);
  }
  mdh_unite_shares(cut);
  return cut;
}

MDH_INLINE struct mdh_cut *mdh_new_cut(const struct mdh_piece *piece, const void *slots, const long *grid,
                                       long first_holder, const double *marks)
{
  return mdh_cut_of_box(piece, slots, mdh_box_of(slots), grid, first_holder, marks);
}

/* Whether no byte is stored by two shares, and no table lies where anything else does. */
MDH_APART int mdh_shares_are_apart(const struct mdh_cut *cut)
{
  long stored = 0, n, k;
  for (n = 0; n < cut->count; ++n)
    stored += mdh_bytes_in(cut->shares[n].sets[MDH_STORED]);
  for (n = MDH_PARTIAL; n < MDH_SETS; ++n)
    for (k = 0; k < n; ++k)
      if ((k == MDH_NEEDED || k == MDH_STORED || k >= MDH_PARTIAL) && mdh_sets_meet(cut->all[n], cut->all[k]))
        return 0;
  return stored == mdh_bytes_in(cut->all[MDH_STORED]);
}

/* Whether the piece leaves its own indices alone, and the arrays that it takes to lie apart do. */
MDH_APART int mdh_presumptions_hold(const struct mdh_cut *cut)
{
  long pair, n, k;
  for (pair = 0; pair < cut->piece->pair_count; ++pair) {
    struct mdh_range hulls[2] = {{0}};
    for (k = 0; k < 2; ++k)
      for (n = 0; n < cut->count; ++n)
        mdh_widen(&hulls[k], cut->shares[n].hulls.at[cut->piece->pairs[2 * pair + k]]);
    if (mdh_ranges_meet(hulls[0], hulls[1]))
      return 0;
  }
  return !mdh_sets_meet(cut->changed, cut->all[MDH_INDICES]);
}

/* By a byte of each page. */
MDH_APART int mdh_is_readable(struct mdh_set set)
{
  struct mdh_span probes[MDH_PROBED_AT_ONCE], here;
  char bytes[MDH_PROBED_AT_ONCE];
  unsigned long next = 0;
  long count = 0, n = 0;
  while (n < set.count || count) {
    if (n < set.count && next >= set.at[n].end)
      ++n;
    else if (n < set.count && count < MDH_PROBED_AT_ONCE) {
      next = next > set.at[n].start ? next : set.at[n].start;
      probes[count].start = (void *)next, probes[count++].size = 1;
      next += MDH_PROBED_PAGE - next % MDH_PROBED_PAGE;
    } else {
      here.start = bytes, here.size = count;
      if (mdh_read_process(mdh_getpid(), &here, 1, probes, count, 0) != count)
        return 0;
      count = 0;
    }
  }
  return 1;
}
