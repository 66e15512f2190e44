/* A piece is a statement of a region, and a share is a box of its iterations, with the bytes that those touch. */

enum { MDH_DIMENSIONS = 3, MDH_FOLDED = 2, MDH_MOST_TABLES = 4, MDH_NOT_CUT = -1 };

/* What a survey says of a box. As `Use` in polyhedral/spreading/surveys.py. */
enum { MDH_USE_READ = 1, MDH_USE_WRITTEN = 2, MDH_USE_VAGUE = 4, MDH_USE_INDEX = 8, MDH_USE_TEMP = 16 };

/* Rows that are shorter than this, and closer, are listed with their gaps. */
enum { MDH_SHORT_ROW = 64, MDH_SHORT_GAP = 256, MDH_UNSETTLED = 1 << 20 };

/* What goes into a piece starts with this, and then with the base of each array. */
struct mdh_span_of_loop {
  long first, count;
};

struct mdh_slots {
  struct mdh_span_of_loop box[MDH_DIMENSIONS];
  char *bases[1];
};

MDH_INLINE const struct mdh_span_of_loop *mdh_box_of(const void *slots)
{
  return ((const struct mdh_slots *)slots)->box;
}

/* An array into which the shares of a reduction gather apart. */
struct mdh_table {
  long unit;
  void (*clear)(char *start, long count);
  void (*merge)(char *start, char *partial, long count);
};

struct mdh_share;
struct mdh_bench;

struct mdh_piece {
  void (*survey)(struct mdh_share *, const void *slots); /* null if there is no telling what it touches */
  void (*run)(struct mdh_run *, const void *slots, char *outputs);
  int (*launch)(struct mdh_run *, const void *slots, char *outputs, struct mdh_bench *);
  const struct mdh_seating *seating;
  void *program;
  long arrays, key_bytes, bytes, output_bytes; /* the survey reads only the first `key_bytes` of the slots */
  long wanted[MDH_DIMENSIONS];                 /* shares along each dimension: 0 for any number */
  long reads_indices;
  struct mdh_table tables[MDH_MOST_TABLES];
  long pair_count; /* of arrays that must not overlap */
  const int *pairs;
};

enum {
  MDH_NEEDED,   /* has to be current before the share runs */
  MDH_STORED,   /* is sure to be written */
  MDH_BLIND,    /* may be written: the worker returns what has changed */
  MDH_UNSURE,   /* may not exist */
  MDH_INDICES,  /* is read by the survey */
  MDH_SCRATCH,  /* is not needed after the region */
  MDH_PARTIAL,  /* for each table, where the share gathers */
  MDH_SETS = MDH_PARTIAL + MDH_MOST_TABLES
};

struct mdh_share {
  struct mdh_span_of_loop box[MDH_DIMENSIONS];
  long holder;
  int is_folded; /* it gathers partial results for the tables */
  struct mdh_set sets[MDH_SETS];
  struct mdh_set hulls; /* a list, with one for each array */
};

MDH_APART void mdh_list_rows(struct mdh_set *set, const struct mdh_box *box, unsigned long start, long rank)
{
  long n;
  if (!rank)
    mdh_append(set, start, start + box->width);
  for (n = 0; rank && n < box->levels[rank - 1].count; ++n)
    mdh_list_rows(set, box, start + n * box->levels[rank - 1].stride, rank - 1);
}

MDH_APART void mdh_list_box(struct mdh_set *set, const struct mdh_box *box)
{
  mdh_list_rows(set, box, box->start, box->rank);
  if (set->count > MDH_UNSETTLED && set->count > set->room - set->room / 8) {
    long room = set->room;
    mdh_settle(set);
    set->at = (struct mdh_range *)mdh_regrown(set->at, (set->room = room + set->count) * sizeof *set->at);
  }
}

/* Returns whether the box has grown. */
MDH_APART int mdh_fill_short_gaps(struct mdh_box *box)
{
  int has_grown = 0;
  while (box->levels[0].count > 1 && box->width < MDH_SHORT_ROW && box->levels[0].stride - box->width < MDH_SHORT_GAP) {
    box->width += (box->levels[0].count - 1) * box->levels[0].stride;
    __builtin_memmove(box->levels, box->levels + 1, --box->rank * sizeof *box->levels);
    mdh_merge_levels(box);
    has_grown = 1;
  }
  return has_grown;
}

/* The survey calls this for each box, which is listed as in boxes.h. `table` is -1 for none. */
MDH_APART void mdh_note(struct mdh_share *share, long array, int use, long table, const char *base, const long *listed)
{
  struct mdh_footprint footprint = {{0}};
  struct mdh_box box;
  int which;
  mdh_read_box(listed, base, &box);
  if (!box.width)
    return;
  use |= mdh_fill_short_gaps(&box) ? MDH_USE_VAGUE : 0;
  mdh_add_box(&footprint, &box);
  mdh_widen(&share->hulls.at[array], footprint.hull);
  which = use & MDH_USE_VAGUE ? 1 << MDH_UNSURE : 0;
  which |= (use & MDH_USE_INDEX ? 1 << MDH_INDICES : 0) | (use & MDH_USE_TEMP ? 1 << MDH_SCRATCH : 0);
  if (table >= 0 && share->is_folded)
    which |= 1 << (MDH_PARTIAL + table);
  else if (use & MDH_USE_WRITTEN && use & MDH_USE_VAGUE)
    which |= 1 << MDH_BLIND | 1 << MDH_NEEDED;
  else
    which |= (use & MDH_USE_WRITTEN ? 1 << MDH_STORED : 0) | (use & MDH_USE_READ ? 1 << MDH_NEEDED : 0);
  for (; which; which &= which - 1)
    mdh_list_box(&share->sets[__builtin_ctz(which)], &box);
}

/* Fills in the sets of a share that has its box. */
MDH_APART void mdh_survey(struct mdh_share *share, const struct mdh_piece *piece, const void *slots)
{
  long own[piece->key_bytes / sizeof(long) + 1], n;
  __builtin_memcpy(own, slots, piece->key_bytes);
  __builtin_memcpy(own, share->box, sizeof share->box);
  for (n = 0; n < piece->arrays; ++n)
    mdh_push(&share->hulls, 0, 0);
  piece->survey(share, own);
  for (n = 0; n < MDH_SETS; ++n)
    mdh_settle(&share->sets[n]);
}

MDH_APART void mdh_forget_share(struct mdh_share *share)
{
  long n;
  for (n = 0; n < MDH_SETS; ++n)
    mdh_clear(&share->sets[n]);
  mdh_clear(&share->hulls);
}

/* The memory that a worker with windows has to hold. */
MDH_INLINE struct mdh_set mdh_windows_of(const struct mdh_share *share)
{
  return mdh_sorted(share->hulls.at, share->hulls.count);
}

MDH_APART long mdh_window_bytes(const struct mdh_share *share)
{
  struct mdh_set windows = mdh_windows_of(share);
  long bytes = mdh_bytes_in(windows);
  mdh_clear(&windows);
  return bytes;
}
