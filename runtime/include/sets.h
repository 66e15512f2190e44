/* Sets of bytes, by their addresses in the process that runs the program. */

/* Its ranges ascend, and neither overlap nor touch, except between mdh_append and mdh_settle. */
struct mdh_set {
  struct mdh_range *at;
  long count, room;
};

/* Each is a table of truth: bit a + 2b says whether a byte is in the result. */
enum mdh_operation { MDH_UNION = 0xe, MDH_MINUS = 0x2, MDH_MEET = 0x8 };

MDH_APART void *mdh_regrown(void *old, long bytes)
{
  void *memory = __builtin_realloc(old, bytes > 0 ? bytes : 1);
  if (!memory)
    mdh_give_up("<spread>", "memory has run out");
  return memory;
}

MDH_APART void *mdh_zeros(long count, long size)
{
  return __builtin_memset(mdh_regrown(0, count * size), 0, count * size);
}

MDH_APART void mdh_clear(struct mdh_set *set)
{
  __builtin_free(set->at);
  set->at = 0, set->count = set->room = 0;
}

/* As it is, so that a set can serve as a list of pairs. */
MDH_APART void mdh_push(struct mdh_set *set, unsigned long start, unsigned long end)
{
  if (set->count == set->room)
    set->at = (struct mdh_range *)mdh_regrown(set->at, (set->room = 2 * set->room + 4) * sizeof *set->at);
  set->at[set->count].start = start, set->at[set->count++].end = end;
}

MDH_INLINE void mdh_append(struct mdh_set *set, unsigned long start, unsigned long end)
{
  struct mdh_range *last = set->count ? &set->at[set->count - 1] : 0;
  if (last && start >= last->start && start <= last->end)
    last->end = end > last->end ? end : last->end;
  else if (start < end)
    mdh_push(set, start, end);
}

MDH_INLINE unsigned long mdh_edge(struct mdh_set set, long number)
{
  return number == 2 * set.count ? ~0ul : number % 2 ? set.at[number / 2].end : set.at[number / 2].start;
}

MDH_APART struct mdh_set mdh_combined(struct mdh_set a, enum mdh_operation operation, struct mdh_set b)
{
  struct mdh_set result = {0};
  unsigned long at = 0;
  long i = 0, j = 0;
  while (i < 2 * a.count || (j < 2 * b.count && operation == MDH_UNION)) {
    unsigned long next = mdh_edge(a, i) < mdh_edge(b, j) ? mdh_edge(a, i) : mdh_edge(b, j);
    if (operation >> (i % 2 + j % 2 * 2) & 1)
      mdh_append(&result, at, next);
    i += i < 2 * a.count && mdh_edge(a, i) == next, j += j < 2 * b.count && mdh_edge(b, j) == next, at = next;
  }
  return result;
}

MDH_INLINE int mdh_hulls_meet(struct mdh_set a, struct mdh_set b)
{
  return a.count && b.count && a.at[0].start < b.at[b.count - 1].end && b.at[0].start < a.at[a.count - 1].end;
}

MDH_APART void mdh_update(struct mdh_set *set, enum mdh_operation operation, struct mdh_set other)
{
  struct mdh_set result;
  if (operation == MDH_UNION ? !other.count : operation == MDH_MINUS && !mdh_hulls_meet(*set, other))
    return;
  result = mdh_combined(*set, operation, other);
  mdh_clear(set);
  *set = result;
}

MDH_APART int mdh_sets_meet(struct mdh_set a, struct mdh_set b)
{
  long i = 0, j = 0;
  while (i < a.count && j < b.count && !mdh_ranges_meet(a.at[i], b.at[j]))
    a.at[i].end <= b.at[j].start ? ++i : ++j;
  return i < a.count && j < b.count;
}

MDH_APART long mdh_bytes_in(struct mdh_set set)
{
  long bytes = 0;
  while (set.count--)
    bytes += mdh_length(set.at[set.count]);
  return bytes;
}

MDH_APART long mdh_bytes_outside(struct mdh_set set, struct mdh_set other)
{
  struct mdh_set rest = mdh_combined(set, MDH_MINUS, other);
  long bytes = mdh_bytes_in(rest);
  mdh_clear(&rest);
  return bytes;
}

/* It must not be changed. */
MDH_INLINE struct mdh_set mdh_viewed(const struct mdh_range *ranges, long count)
{
  struct mdh_set set;
  set.at = (struct mdh_range *)ranges, set.count = count, set.room = 0;
  return set;
}

/* A set of any ranges. Those of a box ascend already, so there are few runs to merge. */
MDH_APART struct mdh_set mdh_sorted(const struct mdh_range *ranges, long count)
{
  struct mdh_set first = {0}, second;
  long n = 1;
  while (n < count && ranges[n].start >= ranges[n - 1].start)
    ++n;
  if (n >= count) {
    for (n = 0; n < count; ++n)
      mdh_append(&first, ranges[n].start, ranges[n].end);
    return first;
  }
  first = mdh_sorted(ranges, count / 2), second = mdh_sorted(ranges + count / 2, count - count / 2);
  mdh_update(&first, MDH_UNION, second);
  mdh_clear(&second);
  return first;
}

MDH_APART void mdh_settle(struct mdh_set *set)
{
  struct mdh_set sorted = mdh_sorted(set->at, set->count);
  mdh_clear(set);
  *set = sorted;
}
