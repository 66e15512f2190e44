/* Where a region's arrays lie on the device. A mirror is device memory with the layout of a range of the host's. Arrays
   that overlap share one, and so do those in one section of a data block. */

/* An array's flags. Their low byte is its alignment: 1, 2, 4 or 8. A doubtful hull may not all be mapped. What a
   region writes to a temp array need not come back. */
enum { MDH_ALIGNMENT = 0xff, MDH_READ = 0x100, MDH_WRITTEN = 0x200, MDH_DOUBTFUL = 0x400, MDH_TEMP = 0x800 };

enum { MDH_DEVICE_ALIGNMENT = 256 };

/* Finding the changes takes a snapshot, two copies and a comparison. */
enum { MDH_COMPARISON_COST = 4 };

struct mdh_mirror {
  struct mdh_range range;
  struct mdh_resident *resident;
  struct mdh_memory *memory;
  long shift; /* of the range in that memory */
  struct mdh_footprint read, written;
  int doubtful;
  long unit;          /* every store is a whole number of these bytes */
  char *before;       /* a snapshot of the range, if the host's bytes cannot be copied directly */
  char *after;        /* the hull of what was written, to compare with that */
  unsigned long sent; /* no upload is due below this address */
  int used;           /* by a kernel */
};

struct mdh_array {
  char *base;
  long first, last; /* the hull of what the region may touch, in bytes from `base` */
  int flags;
  const long *reads, *writes; /* lists of boxes, or null */
  /* The rest is the runtime's. */
  struct mdh_mirror *mirror; /* its own or an earlier array's; null if it is untouched */
  struct mdh_mirror own;
  struct mdh_array *next_scratch;
};

struct mdh_arrays {
  struct mdh_array *first, *end;
};

#define MDH_EACH(array, arrays) for (array = (arrays).first; array != (arrays).end; ++array)

MDH_INLINE struct mdh_range mdh_hull(const struct mdh_array *array)
{
  struct mdh_range hull;
  hull.start = (unsigned long)array->base + array->first, hull.end = (unsigned long)array->base + array->last;
  return hull;
}

MDH_INLINE int mdh_owns_mirror(const struct mdh_array *array)
{
  return array->mirror == &array->own;
}

MDH_INLINE long mdh_mirrored(const struct mdh_mirror *mirror, unsigned long address)
{
  return (long)(address - mirror->range.start + mirror->shift);
}

/* Of `base`, from the start of its buffer. */
MDH_INLINE long mdh_device_address(const struct mdh_array *array)
{
  return array->mirror ? mdh_mirrored(array->mirror, (unsigned long)array->base) : 0;
}

/* Gives each array a mirror of its own. */
MDH_APART mdh_failure mdh_start_mirrors(struct mdh_arrays arrays)
{
  struct mdh_array *array;
  mdh_failure failure = 0;
  MDH_EACH(array, arrays) {
    __builtin_memset(&array->own, 0, sizeof array->own);
    array->mirror = array->first < array->last ? &array->own : 0;
    array->own.range = mdh_hull(array);
    if (array->mirror && (array->own.range.end < array->own.range.start || mdh_length(array->own.range) < 0))
      failure = "footprint";
  }
  return failure;
}

/* The arrays inside the section will use its memory, unless another lies across its edge. */
MDH_APART void mdh_meet_resident(struct mdh_arrays arrays, struct mdh_resident *resident, struct mdh_device *device)
{
  struct mdh_array *array;
  MDH_EACH(array, arrays)
    if (array->mirror && mdh_ranges_meet(mdh_hull(array), resident->range)) {
      int across = mdh_hull(array).start < resident->range.start || mdh_hull(array).end > resident->range.end;
      if (across || (resident->memory && resident->memory->device != device))
        mdh_bring_back(resident, 1);
      if (across)
        return;
    }
  MDH_EACH(array, arrays)
    if (array->mirror && mdh_ranges_meet(mdh_hull(array), resident->range))
      array->own.resident = resident, array->own.range = resident->range;
}

MDH_APART void mdh_join_mirrors(struct mdh_arrays arrays, struct mdh_mirror *a, struct mdh_mirror *b)
{
  struct mdh_mirror *earlier = a < b ? a : b, *later = a < b ? b : a;
  struct mdh_array *array;
  mdh_widen(&earlier->range, later->range);
  MDH_EACH(array, arrays)
    if (array->mirror == later)
      array->mirror = earlier;
}

MDH_APART void mdh_share_mirrors(struct mdh_arrays arrays)
{
  struct mdh_array *a, *b;
  MDH_EACH(a, arrays)
    for (b = arrays.first; a->mirror && b < a; ++b)
      if (b->mirror && a->mirror != b->mirror && mdh_ranges_meet(a->mirror->range, b->mirror->range))
        mdh_join_mirrors(arrays, a->mirror, b->mirror);
}

/* Tells the array's mirror about it. The owner comes first, and puts its base on an aligned address. */
MDH_APART mdh_failure mdh_add_array(struct mdh_array *array)
{
  struct mdh_mirror *mirror = array->mirror;
  int doubtful = array->flags & MDH_DOUBTFUL;
  long alignment = array->flags & MDH_ALIGNMENT ? array->flags & MDH_ALIGNMENT : 1;
  if (mirror->resident && mirror->resident->memory)
    mirror->shift = mirror->resident->shift;
  else if (mdh_owns_mirror(array))
    mirror->shift = (long)((mirror->range.start - (unsigned long)array->base) % MDH_DEVICE_ALIGNMENT);
  mirror->doubtful |= doubtful;
  if (array->flags & MDH_TEMP && !mirror->resident)
    array->flags &= ~MDH_WRITTEN;
  if (array->flags & MDH_READ)
    mdh_add_boxes(&mirror->read, doubtful ? 0 : array->reads, array->base, mdh_hull(array));
  if (array->flags & MDH_WRITTEN) {
    mdh_add_boxes(&mirror->written, doubtful ? 0 : array->writes, array->base, mdh_hull(array));
    if (!mirror->unit || alignment < mirror->unit)
      mirror->unit = alignment;
  }
  return mdh_device_address(array) % alignment ? "alignment" : 0;
}

/* Linux reports an unmapped page, where a load would crash. */
MDH_APART int mdh_read_doubtful(char *to, struct mdh_range range)
{
  while (range.start < range.end) {
    struct mdh_span here, there;
    long done;
    here.start = to, there.start = (void *)range.start, here.size = there.size = mdh_length(range);
    if ((done = mdh_read_process(mdh_getpid(), &here, 1, &there, 1, 0)) <= 0)
      return 0;
    to += done, range.start += done;
  }
  return 1;
}

MDH_APART int mdh_end_is_there(struct mdh_range range)
{
  char last;
  range.start = range.end - 1;
  return mdh_read_doubtful(&last, range);
}

MDH_APART mdh_failure mdh_take_snapshot(struct mdh_mirror *mirror)
{
  if (!(mirror->before = (char *)__builtin_malloc(mdh_length(mirror->range))) ||
      (mirror->written.hull.end && !(mirror->after = (char *)__builtin_malloc(mdh_length(mirror->written.hull)))))
    return "memory";
  if (mirror->doubtful)
    return mdh_read_doubtful(mirror->before, mirror->range) ? 0 : "footprint";
  __builtin_memcpy(mirror->before, (char *)mirror->range.start, mdh_length(mirror->range));
  return 0;
}

MDH_INLINE int mdh_is_overwritten(const struct mdh_mirror *mirror)
{
  const struct mdh_footprint *written = &mirror->written;
  return !written->vague && written->rows == 1 && mdh_length(written->hull) == mdh_length(mirror->range);
}

MDH_INLINE int mdh_moves(const struct mdh_mirror *mirror)
{
  return mirror->read.hull.end || mirror->written.hull.end;
}

/* Settles what has to be uploaded, which from now on is what `read` holds. */
MDH_APART mdh_failure mdh_plan_mirror(struct mdh_mirror *mirror)
{
  mdh_failure failure = 0;
  if (mirror->resident && mirror->resident->memory) {
    mirror->memory = mirror->resident->memory;
    mirror->read.hull.start = mirror->read.hull.end = 0;
  } else if (mirror->resident) {
    if (!mdh_is_overwritten(mirror))
      mirror->read.hull = mirror->range, mirror->read.vague = 1;
  } else if (mdh_moves(mirror) && (mirror->doubtful || !mdh_boxes_pay(&mirror->written, MDH_COMPARISON_COST))) {
    failure = mdh_take_snapshot(mirror);
    mdh_widen(&mirror->read.hull, mirror->written.hull), mirror->read.vague = 1;
  }
  mirror->sent = mirror->read.hull.start;
  return failure;
}

MDH_APART mdh_failure mdh_place_arrays(struct mdh_arrays arrays, const struct mdh_program *program)
{
  struct mdh_resident *resident;
  struct mdh_array *array;
  mdh_failure failure;
  for (resident = mdh_process->residents; resident; resident = resident->next)
    if (resident->block)
      mdh_meet_resident(arrays, resident, program->device);
  mdh_share_mirrors(arrays);
  MDH_EACH(array, arrays)
    if (array->mirror && (failure = mdh_add_array(array)))
      return failure;
  MDH_EACH(array, arrays)
    if (mdh_owns_mirror(array)) {
      struct mdh_mirror *mirror = &array->own;
      if (mdh_length(mirror->range) > program->device->capacity)
        return mirror->doubtful && !mdh_end_is_there(mirror->range) ? "footprint" : "memory";
      if ((failure = mdh_plan_mirror(mirror)))
        return failure;
      if (!mirror->memory)
        mirror->memory = mdh_take_memory(program->driver, program->device, mirror->shift + mdh_length(mirror->range));
      if (!mirror->memory)
        return "memory";
    }
  return 0;
}
