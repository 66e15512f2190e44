/* Sparse arrays, as polyhedral/model/tensors.py describes them: their entries, their order, and MDH_CHECK=1. */

enum { MDH_DENSE, MDH_COMPRESSED, MDH_SINGLETON, MDH_HASHED, MDH_RANGE, MDH_OFFSET };
enum { MDH_SIGNED, MDH_UNSIGNED, MDH_FLOAT, MDH_COMPLEX };
enum { MDH_MOST_DIMENSIONS = 8, MDH_FREE_BUCKET = -1 };

struct mdh_buffer {
  const char *name;
  char *at;
  long length; /* as declared, or -1 */
  int kind, size;
};

struct mdh_tensor_level {
  int kind, dimension; /* -1 for slots and diagonals */
  int is_within;
  long block;
  long size, most; /* of children, where all positions have as many; and what the user's variable for that can hold */
  struct mdh_buffer pos, crd;
};

struct mdh_tensor {
  const char *place, *name;
  int rank, depth;
  unsigned open; /* a bit for each dimension in which entries may lie beyond the shape */
  long shape[MDH_MOST_DIMENSIONS];
  struct mdh_buffer values;
  struct mdh_tensor_level *levels;
  int owns; /* its buffers */
};

extern int mdh_vdprintf(int, const char *, __builtin_va_list) __asm__("vdprintf");

MDH_RARE __attribute__((__noreturn__)) void mdh_reject(const struct mdh_tensor *tensor, const char *format, ...)
{
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  mdh_dprintf(MDH_STDERR, "mdh: %s: '%s': ", tensor->place, tensor->name);
  mdh_vdprintf(MDH_STDERR, format, arguments);
  mdh_dprintf(MDH_STDERR, "\n");
  __builtin_abort();
}

/* The user's loops are only notation, so they cannot take over. */
MDH_RARE void mdh_refuse_notation(const char *place)
{
  mdh_dprintf(MDH_STDERR, "mdh: %s: the sparse region cannot run with these arguments; MDH_TRACE=1 says why\n", place);
  __builtin_abort();
}

MDH_INLINE long mdh_index(const struct mdh_buffer *buffer, long at)
{
  int is_signed = buffer->kind == MDH_SIGNED;
  switch (buffer->size) {
  case 4: return is_signed ? (long)((mdh_i32_at *)buffer->at)[at] : (long)((mdh_u32_at *)buffer->at)[at];
  case 2: return is_signed ? (long)((mdh_i16_at *)buffer->at)[at] : (long)((mdh_u16_at *)buffer->at)[at];
  case 1: return is_signed ? (long)((mdh_i8_at *)buffer->at)[at] : (long)((mdh_u8_at *)buffer->at)[at];
  default: return ((mdh_i64_at *)buffer->at)[at];
  }
}

MDH_INLINE long mdh_largest_index(const struct mdh_buffer *buffer)
{
  return buffer->size == 8 ? __LONG_MAX__ : (1L << (8 * buffer->size - (buffer->kind == MDH_SIGNED))) - 1;
}

MDH_INLINE int mdh_is_free(const struct mdh_buffer *keys, long at)
{
  int wraps = keys->kind == MDH_UNSIGNED && keys->size < 8;
  return mdh_index(keys, at) == (wraps ? mdh_largest_index(keys) : MDH_FREE_BUCKET);
}

/* The first position under `parent`. That under the next parent is the end. */
MDH_INLINE long mdh_first_child(const struct mdh_tensor_level *level, long parent)
{
  if (level->kind == MDH_SINGLETON || level->kind == MDH_OFFSET)
    return parent;
  return level->pos.size ? mdh_index(&level->pos, parent) : parent * level->size;
}

/* How many coordinates it can have. */
MDH_INLINE long mdh_span(const struct mdh_tensor *tensor, const struct mdh_tensor_level *level)
{
  return level->is_within ? level->block : (tensor->shape[level->dimension] + level->block - 1) / level->block;
}

struct mdh_positions {
  long first, stop;
};

MDH_APART struct mdh_positions mdh_below(const struct mdh_tensor_level *level, struct mdh_positions above)
{
  if (above.first < above.stop)
    above.first = mdh_first_child(level, above.first), above.stop = mdh_first_child(level, above.stop);
  return above;
}

/* Padding counts. */
MDH_APART long mdh_entry_count(const struct mdh_tensor *tensor)
{
  struct mdh_positions positions = {0, 1};
  int depth;
  for (depth = 0; depth < tensor->depth; ++depth)
    positions = mdh_below(tensor->levels + depth, positions);
  return positions.stop > positions.first ? positions.stop - positions.first : 0;
}

struct mdh_walk {
  const struct mdh_tensor *tensor;
  void (*visit)(void *context, const long *coordinates, const char *value);
  void *context;
  long coordinates[MDH_MOST_DIMENSIONS];
  long diagonal;
};

/* Visits the entries under a position that lie within the shape. `above` is that position's coordinate. */
MDH_APART void mdh_walk_from(struct mdh_walk *walk, int depth, long parent, long above)
{
  const struct mdh_tensor *tensor = walk->tensor;
  const struct mdh_tensor_level *level = tensor->levels + depth;
  long first = mdh_first_child(level, parent), stop = mdh_first_child(level, parent + 1), at, none = 0;
  long *total = level->dimension < 0 ? &none : walk->coordinates + level->dimension, before = *total;
  long weight = level->is_within ? 1 : level->block;
  long limit = level->dimension < 0 ? __LONG_MAX__ : tensor->shape[level->dimension];
  for (at = first; at < stop; ++at) {
    long own = level->kind == MDH_OFFSET ? above + mdh_index(&level->crd, walk->diagonal)
               : level->crd.size         ? mdh_index(&level->crd, at)
                                         : at - first;
    if (own < 0 || own >= limit || (level->kind == MDH_HASHED && mdh_is_free(&level->crd, at)))
      continue;
    if (!depth)
      walk->diagonal = own;
    if ((*total = before + own * weight) >= limit)
      continue;
    if (depth + 1 < tensor->depth)
      mdh_walk_from(walk, depth + 1, at, own);
    else
      walk->visit(walk->context, walk->coordinates, tensor->values.at + at * tensor->values.size);
  }
  *total = before;
}

/* How many coordinates are no greater than the one before. */
MDH_APART long mdh_descents(const struct mdh_buffer *crd, long first, long stop)
{
  long count = 0, at = first + 1;
  while (crd->size == 4 && crd->kind == MDH_SIGNED && at + 4 <= stop) {
    const long end = stop - at > 1 << 30 ? at + (1 << 30) : stop;
    mdh_i32x4 sums = {0};
    for (; at + 4 <= end; at += 4)
      sums -= *(mdh_i32x4_at *)(crd->at + 4 * at) <= *(mdh_i32x4_at *)(crd->at + 4 * at - 4);
    count += sums[0] + sums[1] + sums[2] + sums[3];
  }
  for (; at < stop; ++at)
    count += mdh_index(crd, at) <= mdh_index(crd, at - 1);
  return count;
}

/* Whether the coordinates under each position ascend, in the first levels of a plain format. They do if they fall only
   where a position's children begin. */
MDH_APART int mdh_is_ordered(const struct mdh_tensor *tensor, int depth)
{
  struct mdh_positions above = {0, 1}, own;
  const struct mdh_tensor_level *level;
  for (level = tensor->levels; level < tensor->levels + depth; ++level, above = own) {
    long parent, descents, last;
    own = mdh_below(level, above);
    if (level->kind != MDH_COMPRESSED)
      continue;
    descents = mdh_descents(&level->crd, own.first, own.stop), last = own.first;
    for (parent = above.first + 1; parent < above.stop && descents; ++parent) {
      long first = mdh_first_child(level, parent);
      if (first > last && first < own.stop)
        descents -= mdh_index(&level->crd, first) <= mdh_index(&level->crd, first - 1);
      last = first;
    }
    if (descents)
      return 0;
  }
  return 1;
}

MDH_RARE void mdh_check_size(const struct mdh_tensor *tensor, const struct mdh_tensor_level *level)
{
  long least = !level->crd.size && level->dimension >= 0 ? mdh_span(tensor, level) : 0;
  if (level->size < least)
    mdh_reject(tensor, "the size of level %d is %ld, but has to be at least %ld", (int)(level - tensor->levels),
               level->size, least);
}

MDH_RARE void mdh_check_length(const struct mdh_tensor *tensor, const struct mdh_buffer *buffer, long needed)
{
  if (needed > 0 && !buffer->at)
    mdh_reject(tensor, "%s is null, but has to hold %ld elements", buffer->name, needed);
  if (buffer->length >= 0 && needed > buffer->length)
    mdh_reject(tensor, "%s has %ld elements, but has to hold %ld", buffer->name, buffer->length, needed);
}

MDH_RARE void mdh_check_positions(const struct mdh_tensor *tensor, const struct mdh_buffer *pos,
                                  struct mdh_positions of)
{
  long at, last = 0;
  mdh_check_length(tensor, pos, of.stop + 1);
  for (at = of.first; at <= of.stop; last = mdh_index(pos, at++))
    if (mdh_index(pos, at) < last)
      mdh_reject(tensor, "%s[%ld] is %ld, which is less than %s%ld", pos->name, at, mdh_index(pos, at),
                 at > of.first ? "the position before it, " : "", last);
}

MDH_RARE void mdh_check_probes(const struct mdh_tensor *tensor, const struct mdh_tensor_level *level, long at)
{
  long first = at - at % level->size, key = mdh_index(&level->crd, at), bucket;
  for (bucket = key % level->size; first + bucket != at; bucket = (bucket + 1) % level->size)
    if (mdh_is_free(&level->crd, first + bucket) || mdh_index(&level->crd, first + bucket) == key)
      mdh_reject(tensor, "%s[%ld] is %ld, but a search for that ends at %s[%ld]", level->crd.name, at, key,
                 level->crd.name, first + bucket);
}

MDH_RARE void mdh_check_coordinates(const struct mdh_tensor *tensor, const struct mdh_tensor_level *level,
                                    struct mdh_positions own)
{
  int is_open = tensor->open >> level->dimension & 1 && !level->is_within;
  long at, span = mdh_span(tensor, level);
  mdh_check_length(tensor, &level->crd, own.stop);
  for (at = own.first; at < own.stop; ++at) {
    long coordinate = mdh_index(&level->crd, at);
    if (level->kind == MDH_HASHED && mdh_is_free(&level->crd, at))
      continue;
    if (coordinate < 0)
      mdh_reject(tensor, "%s[%ld] is %ld, which is negative", level->crd.name, at, coordinate);
    if (coordinate >= span && !is_open)
      mdh_reject(tensor, "%s[%ld] is %ld, but has to be below %ld", level->crd.name, at, coordinate, span);
    if (level->kind == MDH_HASHED)
      mdh_check_probes(tensor, level, at);
  }
}

/* Ends the program at the first bad entry. */
MDH_RARE void mdh_check_tensor(const struct mdh_tensor *tensor)
{
  struct mdh_positions positions = {0, 1};
  const struct mdh_tensor_level *level;
  for (level = tensor->levels; level < tensor->levels + tensor->depth && positions.first < positions.stop; ++level) {
    mdh_check_size(tensor, level);
    if (level->pos.size)
      mdh_check_positions(tensor, &level->pos, positions);
    positions = mdh_below(level, positions);
    if (level->kind == MDH_OFFSET)
      mdh_check_length(tensor, &level->crd, tensor->levels->size);
    else if (level->crd.size && positions.first < positions.stop)
      mdh_check_coordinates(tensor, level, positions);
  }
  if (positions.first < positions.stop)
    mdh_check_length(tensor, &tensor->values, positions.stop);
}
