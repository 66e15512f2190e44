/* Any format from any list of entries: they are sorted by its levels, repeated ones add up, and each level in turn
   gives them their positions. */

extern int mdh_madvise(void *, unsigned long, int) __asm__("madvise");

enum { MDH_RADIX_BITS = 11, MDH_SMALL_PAGE = 4096, MDH_HUGE_PAGES = 14, MDH_WORTH_HUGE_PAGES = 4 << 20 };

/* Never null. Fresh memory costs far more in page faults than in stores, unless its pages are huge. */
MDH_APART void *mdh_resize(const struct mdh_tensor *tensor, void *old, long count, long size)
{
  volatile int error = *mdh_errno();
  long bytes;
  int fits = !__builtin_mul_overflow(count, size, &bytes);
  char *memory = fits ? (char *)__builtin_realloc(old, bytes > 0 ? bytes : 1) : 0;
  if (!memory)
    mdh_reject(tensor, "there is no memory for %ld elements of %ld bytes", count, size);
  if (!old && bytes >= MDH_WORTH_HUGE_PAGES)
    mdh_madvise(memory + -(unsigned long)memory % MDH_SMALL_PAGE, bytes - MDH_SMALL_PAGE, MDH_HUGE_PAGES);
  *mdh_errno() = error;
  return memory;
}

MDH_APART void *mdh_zeros(const struct mdh_tensor *tensor, long count, long size)
{
  void *memory = __builtin_calloc(count > 0 ? count : 1, size);
  if (!memory)
    mdh_reject(tensor, "there is no memory for %ld elements of %ld bytes", count, size);
  return memory;
}

MDH_APART void mdh_drop_tensor(struct mdh_tensor *tensor)
{
  int depth;
  if (!tensor->owns)
    return;
  for (depth = 0; depth < tensor->depth; ++depth)
    __builtin_free(tensor->levels[depth].pos.at), __builtin_free(tensor->levels[depth].crd.at);
  __builtin_free(tensor->values.at);
}

MDH_INLINE void mdh_put_index(char *indices, int size, long at, long value)
{
  switch (size) {
  case 4: ((mdh_i32_at *)indices)[at] = (int)value; break;
  case 2: ((mdh_i16_at *)indices)[at] = (short)value; break;
  case 1: ((mdh_i8_at *)indices)[at] = (signed char)value; break;
  default: ((mdh_i64_at *)indices)[at] = value;
  }
}

MDH_INLINE void mdh_check_fits(const struct mdh_tensor *tensor, const struct mdh_buffer *buffer, long value)
{
  long largest = mdh_largest_index(buffer);
  if (value > largest || value < (buffer->kind == MDH_SIGNED ? -largest - 1 : 0))
    mdh_reject(tensor, "%ld does not fit the type of %s", value, buffer->name);
}

MDH_INLINE void mdh_set_index(const struct mdh_tensor *tensor, const struct mdh_buffer *buffer, long at, long value)
{
  mdh_check_fits(tensor, buffer, value);
  mdh_put_index(buffer->at, buffer->size, at, value);
}

MDH_INLINE void mdh_set_size(const struct mdh_tensor *tensor, struct mdh_tensor_level *level, long size)
{
  if (size > level->most)
    mdh_reject(tensor, "%ld does not fit the variable for the size of level %d", size, (int)(level - tensor->levels));
  level->size = size;
}

MDH_INLINE void mdh_copy_value(char *to, const char *from, int size)
{
  if (size == 8)
    __builtin_memcpy(to, from, 8);
  else if (size == 4)
    __builtin_memcpy(to, from, 4);
  else
    __builtin_memcpy(to, from, size);
}

MDH_INLINE int mdh_is_zero(const char *value, int kind, int size)
{
  int part = kind == MDH_COMPLEX ? size / 2 : size, at, is_zero = 1;
  for (at = 0; at < size; at += part) {
    struct mdh_buffer bits = {0, 0, 0, MDH_UNSIGNED, 0};
    bits.at = (char *)value + at, bits.size = part;
    if (kind < MDH_FLOAT)
      is_zero &= !mdh_index(&bits, 0);
    else
      is_zero &= part == 4 ? *(mdh_f32_at *)bits.at == 0 : *(mdh_f64_at *)bits.at == 0;
  }
  return is_zero;
}

MDH_APART void mdh_add_value(char *to, const char *from, int kind, int size)
{
  struct mdh_buffer sum = {0, 0, 0, MDH_UNSIGNED, 0}, term = sum;
  int part = kind == MDH_COMPLEX ? size / 2 : size, at;
  sum.at = to, term.at = (char *)from, sum.size = term.size = size;
  if (kind < MDH_FLOAT)
    mdh_put_index(to, size, 0, (unsigned long)mdh_index(&sum, 0) + mdh_index(&term, 0));
  for (at = 0; kind >= MDH_FLOAT && at < size; at += part)
    if (part == 4)
      *(mdh_f32_at *)(to + at) += *(mdh_f32_at *)(from + at);
    else
      *(mdh_f64_at *)(to + at) += *(mdh_f64_at *)(from + at);
}

struct mdh_entries {
  struct mdh_tensor *tensor; /* that they are for */
  long count;
  long *keys; /* for each, a coordinate at each level */
  char *values;
  long *order; /* the numbers of the entries, sorted */
  long *positions; /* in that order, at the level that is being built */
};

MDH_APART void mdh_begin_entries(struct mdh_entries *entries, struct mdh_tensor *tensor, long most)
{
  entries->tensor = tensor, entries->count = 0;
  entries->keys = (long *)mdh_resize(tensor, 0, most, tensor->depth * sizeof(long));
  entries->values = (char *)mdh_resize(tensor, 0, most, tensor->values.size);
  entries->order = (long *)mdh_resize(tensor, 0, most, sizeof(long));
  entries->positions = (long *)mdh_resize(tensor, 0, most, sizeof(long));
}

MDH_APART void mdh_end_entries(struct mdh_entries *entries)
{
  __builtin_free(entries->keys), __builtin_free(entries->values);
  __builtin_free(entries->order), __builtin_free(entries->positions);
}

MDH_APART void mdh_add_entry(void *context, const long *coordinates, const char *value)
{
  struct mdh_entries *entries = (struct mdh_entries *)context;
  const struct mdh_tensor *tensor = entries->tensor;
  long *keys = entries->keys + entries->count * tensor->depth;
  int depth;
  for (depth = 0; depth < tensor->depth; ++depth) {
    const struct mdh_tensor_level *level = tensor->levels + depth;
    long whole = level->dimension < 0 ? 0 : coordinates[level->dimension];
    keys[depth] = level->is_within ? whole % level->block : level->block > 1 ? whole / level->block : whole;
    if (level->kind == MDH_OFFSET)
      keys[0] = keys[depth] - keys[depth - 1];
  }
  mdh_copy_value(entries->values + entries->count * tensor->values.size, value, tensor->values.size);
  entries->order[entries->count] = entries->count, ++entries->count;
}

MDH_INLINE long *mdh_keys(const struct mdh_entries *entries, long rank)
{
  return entries->keys + entries->order[rank] * entries->tensor->depth;
}

/* Whether an entry differs from the one before it in some levels. */
MDH_INLINE int mdh_differs(const struct mdh_entries *entries, long rank, int first, int stop)
{
  int depth = first;
  while (rank && depth < stop && mdh_keys(entries, rank)[depth] == mdh_keys(entries, rank - 1)[depth])
    ++depth;
  return !rank || depth < stop;
}

MDH_APART void mdh_sort_by(struct mdh_entries *entries, int depth)
{
  long least = __LONG_MAX__, greatest = -least, rank, *sorted;
  int shift, ascends = 1;
  for (rank = 0; rank < entries->count; ++rank) {
    long key = mdh_keys(entries, rank)[depth];
    ascends &= key >= greatest;
    least = key < least ? key : least, greatest = key > greatest ? key : greatest;
  }
  for (shift = 0; !ascends && shift < 64 && ((unsigned long)greatest - least) >> shift; shift += MDH_RADIX_BITS) {
    long starts[(1 << MDH_RADIX_BITS) + 1] = {0}, digit, mask = (1 << MDH_RADIX_BITS) - 1;
    for (rank = 0; rank < entries->count; ++rank)
      ++starts[(((unsigned long)mdh_keys(entries, rank)[depth] - least) >> shift & mask) + 1];
    for (digit = 0; digit < mask; ++digit)
      starts[digit + 1] += starts[digit];
    for (rank = 0, sorted = entries->positions; rank < entries->count; ++rank)
      sorted[starts[((unsigned long)mdh_keys(entries, rank)[depth] - least) >> shift & mask]++] = entries->order[rank];
    entries->positions = entries->order, entries->order = sorted;
  }
}

/* It is stable, so that repeated entries add up in the order in which they came. */
MDH_APART void mdh_sort_entries(struct mdh_entries *entries)
{
  long rank;
  int depth, is_sorted = 1, stop = entries->tensor->depth;
  for (rank = 1; rank < entries->count && is_sorted; ++rank) {
    const long *own = mdh_keys(entries, rank), *before = mdh_keys(entries, rank - 1);
    for (depth = 0; depth < stop - 1 && own[depth] == before[depth];)
      ++depth;
    is_sorted = own[depth] >= before[depth];
  }
  for (depth = stop - 1; !is_sorted && depth >= 0; --depth)
    mdh_sort_by(entries, depth);
}

MDH_APART void mdh_sum_repeats(struct mdh_entries *entries, int keeps_zeros)
{
  const struct mdh_buffer *values = &entries->tensor->values;
  long rank = 0, kept = 0;
  while (rank < entries->count) {
    long first = entries->order[rank];
    char *sum = entries->values + first * values->size;
    while (++rank < entries->count && !mdh_differs(entries, rank, 0, entries->tensor->depth))
      mdh_add_value(sum, entries->values + entries->order[rank] * values->size, values->kind, values->size);
    if (keeps_zeros || !mdh_is_zero(sum, values->kind, values->size))
      entries->order[kept++] = first;
  }
  entries->count = kept;
}

/* The levels from `depth` up to this one share their positions. */
MDH_INLINE int mdh_after_singletons(const struct mdh_tensor *tensor, int depth)
{
  while (++depth < tensor->depth && tensor->levels[depth].kind == MDH_SINGLETON)
    ;
  return depth;
}

/* The keys of a level with no dimension become the numbers of diagonals, or of slots within a row. */
MDH_APART void mdh_number_slots(struct mdh_entries *entries, int depth)
{
  struct mdh_tensor *tensor = entries->tensor;
  struct mdh_buffer *offsets = tensor->levels[depth + 1].kind == MDH_RANGE ? &tensor->levels[depth + 2].crd : 0;
  long rank, number = -1, size = 0, diagonal = 0;
  int first = depth + 1;
  while (!offsets && tensor->levels[first].kind != MDH_SINGLETON)
    ++first;
  if (offsets)
    offsets->at = (char *)mdh_resize(tensor, 0, entries->count, offsets->size);
  for (rank = 0; rank < entries->count; ++rank) {
    long *key = mdh_keys(entries, rank) + depth;
    if (offsets && (!rank || *key != diagonal))
      mdh_set_index(tensor, offsets, ++number, diagonal = *key);
    else if (!offsets && (mdh_differs(entries, rank, 0, depth) || mdh_differs(entries, rank, depth + 1, first)))
      number = 0;
    else if (!offsets)
      number += mdh_differs(entries, rank, first, mdh_after_singletons(tensor, first));
    *key = number, size = number < size ? size : number + 1;
  }
  if (offsets)
    offsets->at = (char *)mdh_resize(tensor, offsets->at, size, offsets->size);
  mdh_set_size(tensor, tensor->levels + depth, size);
}

MDH_APART long mdh_build_compressed(struct mdh_entries *entries, int depth, long parents)
{
  struct mdh_tensor *tensor = entries->tensor;
  struct mdh_tensor_level *level = tensor->levels + depth;
  long rank, count = 0, parent = 0;
  int stop = mdh_after_singletons(tensor, depth);
  if (level->pos.size)
    level->pos.at = (char *)mdh_resize(tensor, 0, parents + 1, level->pos.size);
  level->crd.at = (char *)mdh_resize(tensor, 0, entries->count, level->crd.size);
  for (rank = 0; rank < entries->count; ++rank) {
    if (mdh_differs(entries, rank, 0, stop)) {
      for (; level->pos.size && parent <= entries->positions[rank]; ++parent)
        mdh_set_index(tensor, &level->pos, parent, count);
      mdh_set_index(tensor, &level->crd, count++, mdh_keys(entries, rank)[depth]);
    }
    entries->positions[rank] = count - 1;
  }
  for (; level->pos.size && parent <= parents; ++parent)
    mdh_set_index(tensor, &level->pos, parent, count);
  if (!level->pos.size)
    mdh_set_size(tensor, level, count);
  level->crd.at = (char *)mdh_resize(tensor, level->crd.at, count, level->crd.size);
  return count;
}

/* A width that is not given is the least power of two that leaves half of the buckets free. */
MDH_APART void mdh_build_hashed(struct mdh_entries *entries, int depth, long parents)
{
  struct mdh_tensor *tensor = entries->tensor;
  struct mdh_tensor_level *level = tensor->levels + depth;
  long rank, run = 0, width = 1;
  for (rank = 0; rank < entries->count; ++rank)
    for (run = mdh_differs(entries, rank, 0, depth) ? 1 : run + 1; width < 2 * run;)
      width *= 2;
  if (level->size <= 0)
    mdh_set_size(tensor, level, width);
  width = level->size;
  level->crd.at = (char *)mdh_resize(tensor, 0, parents, width * level->crd.size);
  __builtin_memset(level->crd.at, MDH_FREE_BUCKET, parents * width * level->crd.size);
  for (rank = 0; rank < entries->count; ++rank) {
    long first = entries->positions[rank] * width, key = mdh_keys(entries, rank)[depth], bucket = key % width, tries;
    for (tries = 1; !mdh_is_free(&level->crd, first + bucket); bucket = (bucket + 1) % width)
      if (++tries > width)
        mdh_reject(tensor, "a row has more than %ld entries", width);
    mdh_check_fits(tensor, &level->crd, key + (level->crd.kind == MDH_UNSIGNED));
    mdh_put_index(level->crd.at, level->crd.size, entries->positions[rank] = first + bucket, key);
  }
}

/* Returns the number of its positions. */
MDH_APART long mdh_build_level(struct mdh_entries *entries, int depth, long parents)
{
  struct mdh_tensor *tensor = entries->tensor;
  struct mdh_tensor_level *level = tensor->levels + depth;
  long rank, count;
  switch (level->kind) {
  case MDH_COMPRESSED:
    return mdh_build_compressed(entries, depth, parents);
  case MDH_OFFSET:
    return parents;
  case MDH_SINGLETON:
    level->crd.at = (char *)mdh_zeros(tensor, parents, level->crd.size);
    for (rank = 0; rank < entries->count; ++rank)
      mdh_set_index(tensor, &level->crd, entries->positions[rank], mdh_keys(entries, rank)[depth]);
    return parents;
  case MDH_HASHED:
    mdh_build_hashed(entries, depth, parents);
    break;
  default:
    if (level->dimension < 0)
      mdh_number_slots(entries, depth);
    mdh_check_size(tensor, level);
    for (rank = 0; rank < entries->count; ++rank)
      entries->positions[rank] = (unsigned long)entries->positions[rank] * level->size + mdh_keys(entries, rank)[depth];
  }
  if (__builtin_mul_overflow(parents, level->size, &count))
    mdh_reject(tensor, "level %d would have too many positions", depth);
  return count;
}

/* Gives the tensor buffers of its own, and is done with the entries. */
MDH_APART void mdh_build_tensor(struct mdh_entries *entries, int keeps_zeros)
{
  struct mdh_tensor *tensor = entries->tensor;
  long rank, count = 1;
  int depth, size = tensor->values.size;
  mdh_sort_entries(entries);
  mdh_sum_repeats(entries, keeps_zeros);
  __builtin_memset(entries->positions, 0, entries->count * sizeof(long));
  for (depth = 0; depth < tensor->depth; ++depth)
    count = mdh_build_level(entries, depth, count);
  tensor->values.at = (char *)mdh_zeros(tensor, count, size);
  for (rank = 0; rank < entries->count; ++rank) {
    const char *value = entries->values + entries->order[rank] * size;
    mdh_copy_value(tensor->values.at + entries->positions[rank] * size, value, size);
  }
  mdh_end_entries(entries);
}

MDH_APART void mdh_gather_entries(struct mdh_entries *entries, const struct mdh_tensor *from, struct mdh_tensor *to)
{
  struct mdh_walk walk = {0};
  walk.tensor = from, walk.visit = mdh_add_entry, walk.context = entries;
  mdh_begin_entries(entries, to, mdh_entry_count(from));
  mdh_walk_from(&walk, 0, 0, 0);
}

/* Zeros stay, so that arrays with one pattern still have one. */
MDH_APART void mdh_convert(const struct mdh_tensor *from, struct mdh_tensor *to)
{
  struct mdh_entries entries;
  mdh_gather_entries(&entries, from, to);
  mdh_build_tensor(&entries, 1);
  to->owns = 1;
}

MDH_APART void mdh_require_order(const struct mdh_tensor *tensor, int depth)
{
  if (!mdh_is_ordered(tensor, depth))
    mdh_reject(tensor, "it is updated in place, by loops that need its coordinates sorted, and none repeated");
}

/* A zero is taken for padding. */
MDH_APART void mdh_require_unique(struct mdh_tensor *tensor)
{
  const struct mdh_buffer *values = &tensor->values;
  struct mdh_entries entries;
  long rank, seen = 0;
  mdh_gather_entries(&entries, tensor, tensor);
  mdh_sort_entries(&entries);
  for (rank = 0; rank < entries.count; ++rank) {
    seen *= !mdh_differs(&entries, rank, 0, tensor->depth);
    if ((seen += !mdh_is_zero(entries.values + entries.order[rank] * values->size, values->kind, values->size)) > 1)
      mdh_reject(tensor, "it is updated in place, by loops that need no entry repeated");
  }
  mdh_end_entries(&entries);
}
