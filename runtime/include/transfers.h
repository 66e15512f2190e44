/* Copies between the host and its mirrors. No byte is stored on the host that the loops would not have stored: another
   thread may own the gaps, or they may be read-only. */

/* Drivers take no longer pitch. */
#define MDH_LONGEST_PITCH 0x7fffffffl

enum { MDH_COMPARED_AT_ONCE = 1024 };

/* A series of copies, which stops at the first failure. */
struct mdh_link {
  const struct mdh_driver *driver;
  struct mdh_device *device;
  mdh_failure failure;
  long bytes;
  double time; /* only when tracing */
};

/* A direction, and the part of a mirror that is to move. A row moves with the part in which it starts. */
struct mdh_transfer {
  enum mdh_direction direction;
  const struct mdh_mirror *mirror;
  struct mdh_range part;
};

MDH_INLINE double mdh_trace_clock(void)
{
  return mdh_traces() ? mdh_microseconds() : 0;
}

MDH_APART void mdh_send(struct mdh_link *link, const struct mdh_copy *copy)
{
  double start = mdh_trace_clock();
  if (!link->failure && copy->width > 0 && copy->rows > 0) {
    link->failure = link->driver->copy(link->device, copy);
    link->bytes += copy->width * copy->rows;
  }
  link->time += mdh_trace_clock() - start;
}

/* Waits even after a failure, since earlier copies may still use the memory. */
MDH_APART void mdh_await(struct mdh_link *link, int queue)
{
  double start = mdh_trace_clock();
  mdh_failure failure = link->driver->wait(link->device, queue);
  if (!link->failure)
    link->failure = failure;
  if (queue == MDH_COPY_QUEUE)
    link->time += mdh_trace_clock() - start;
}

MDH_APART void mdh_download(struct mdh_link *link, void *to, const struct mdh_memory *memory, long offset, long bytes)
{
  struct mdh_copy copy;
  copy.direction = MDH_DOWNLOAD, copy.host = (char *)to, copy.buffer = memory->buffer;
  copy.offset = offset, copy.width = copy.pitch = bytes, copy.rows = 1;
  mdh_send(link, &copy);
}

/* How many of the rows start below an address. */
MDH_INLINE long mdh_rows_below(unsigned long address, unsigned long start, struct mdh_level rows)
{
  long count = address > start ? (long)((address - start - 1) / rows.stride + 1) : 0;
  return count < rows.count ? count : rows.count;
}

MDH_APART void mdh_move_rows(struct mdh_link *link, const struct mdh_transfer *transfer, unsigned long start,
                             long width, struct mdh_level rows)
{
  const struct mdh_mirror *mirror = transfer->mirror;
  struct mdh_range part = transfer->part;
  struct mdh_copy copy;
  if (rows.count == 1) { /* a single row is cut */
    unsigned long end = start + width < part.end ? start + width : part.end;
    start = start > part.start ? start : part.start;
    copy.width = (long)(end - start), copy.rows = 1;
  } else {
    long skipped = mdh_rows_below(part.start, start, rows);
    copy.width = width, copy.rows = mdh_rows_below(part.end, start, rows) - skipped;
    start += skipped * rows.stride;
  }
  copy.direction = transfer->direction, copy.pitch = rows.stride;
  copy.host = (char *)(mirror->before ? (unsigned long)mirror->before + (start - mirror->range.start) : start);
  copy.buffer = mirror->memory->buffer, copy.offset = mdh_mirrored(mirror, start);
  mdh_send(link, &copy);
}

static const struct mdh_level mdh_one_row = {1, 1};

/* Moves the levels below `rank`, from `start`. */
MDH_APART void mdh_move_box(struct mdh_link *link, const struct mdh_transfer *transfer, const struct mdh_box *box,
                            unsigned long start, long rank)
{
  long n;
  if (!rank)
    mdh_move_rows(link, transfer, start, box->width, mdh_one_row);
  else if (rank == 1 && box->levels[0].stride <= MDH_LONGEST_PITCH)
    mdh_move_rows(link, transfer, start, box->width, box->levels[0]);
  else
    for (n = 0; n < box->levels[rank - 1].count; ++n)
      mdh_move_box(link, transfer, box, start + n * box->levels[rank - 1].stride, rank - 1);
}

/* Moves what the mirror's arrays list as read, or as written. */
MDH_APART void mdh_move_boxes(struct mdh_link *link, const struct mdh_transfer *transfer, struct mdh_arrays arrays)
{
  int up = transfer->direction == MDH_UPLOAD;
  struct mdh_array *array;
  MDH_EACH(array, arrays)
    if (array->mirror == transfer->mirror && array->flags & (up ? MDH_READ : MDH_WRITTEN)) {
      const long *list = up ? array->reads : array->writes;
      struct mdh_box box;
      long left;
      for (left = *list++; left > 0; --left) {
        list = mdh_read_box(list, array->base, &box);
        if (box.width)
          mdh_move_box(link, transfer, &box, box.start, box.rank);
      }
    }
}

/* Returns whether anything below `limit` was still due. */
MDH_APART int mdh_upload(struct mdh_link *link, struct mdh_arrays arrays, struct mdh_mirror *mirror,
                         unsigned long limit)
{
  struct mdh_range hull = mirror->read.hull;
  struct mdh_transfer transfer;
  transfer.direction = MDH_UPLOAD, transfer.mirror = mirror;
  transfer.part.start = mirror->sent, transfer.part.end = limit < hull.end ? limit : hull.end;
  if (transfer.part.end <= transfer.part.start)
    return 0;
  if (mdh_boxes_pay(&mirror->read, 1))
    mdh_move_boxes(link, &transfer, arrays);
  else
    mdh_move_rows(link, &transfer, hull.start, mdh_length(hull), mdh_one_row);
  mirror->sent = transfer.part.end;
  return 1;
}

MDH_INLINE void mdh_store_units(char *host, const char *before, const char *after, long bytes, long unit)
{
  long at;
  for (at = 0; at < bytes; at += unit) {
    unsigned long was = 0, is = 0;
    __builtin_memcpy(&was, before + at, unit), __builtin_memcpy(&is, after + at, unit);
    if (was != is)
      __builtin_memcpy(host + at, &is, unit);
  }
}

MDH_APART void mdh_store_changes(const struct mdh_mirror *mirror)
{
  struct mdh_range hull = mirror->written.hull;
  long length = mdh_length(hull), at;
  long unit = (mdh_mirrored(mirror, hull.start) | length) % mirror->unit ? 1 : mirror->unit;
  for (at = 0; at < length; at += MDH_COMPARED_AT_ONCE) {
    const char *before = mirror->before + (hull.start - mirror->range.start) + at, *after = mirror->after + at;
    char *host = (char *)hull.start + at;
    long bytes = length - at < MDH_COMPARED_AT_ONCE ? length - at : MDH_COMPARED_AT_ONCE;
    if (!__builtin_memcmp(before, after, bytes))
      continue;
    switch (unit) { /* so that each loop has a constant */
    case 8: mdh_store_units(host, before, after, bytes, 8); break;
    case 4: mdh_store_units(host, before, after, bytes, 4); break;
    case 2: mdh_store_units(host, before, after, bytes, 2); break;
    default: mdh_store_units(host, before, after, bytes, 1);
    }
  }
}

MDH_INLINE int mdh_has_results(const struct mdh_array *array)
{
  return mdh_owns_mirror(array) && array->own.used && array->own.written.hull.end;
}

/* The first half of downloading, which leaves the user's arrays as they were. */
MDH_APART void mdh_stage_results(struct mdh_link *link, struct mdh_arrays arrays)
{
  struct mdh_array *array;
  long earlier = link->bytes;
  MDH_EACH(array, arrays)
    if (mdh_has_results(array) && array->own.after) {
      struct mdh_range hull = array->own.written.hull;
      mdh_download(link, array->own.after, array->own.memory, mdh_mirrored(&array->own, hull.start), mdh_length(hull));
    }
  if (link->bytes != earlier)
    mdh_await(link, MDH_COPY_QUEUE);
}

MDH_APART void mdh_deliver_results(struct mdh_link *link, struct mdh_arrays arrays)
{
  struct mdh_array *array;
  long earlier = link->bytes;
  MDH_EACH(array, arrays)
    if (mdh_has_results(array) && array->own.after)
      mdh_store_changes(&array->own);
    else if (mdh_has_results(array) && !array->own.resident) {
      struct mdh_transfer transfer;
      transfer.direction = MDH_DOWNLOAD, transfer.mirror = &array->own, transfer.part = array->own.range;
      mdh_move_boxes(link, &transfer, arrays);
    }
  if (link->bytes != earlier)
    mdh_await(link, MDH_COPY_QUEUE);
}
