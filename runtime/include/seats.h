/* A device as a hand's seat. Each has a record, queues and programs of its own, and so needs no lock. */

enum { MDH_SLACK = 16, MDH_BOUNCED_AT_ONCE = 16 << 20 };

MDH_INLINE const struct mdh_driver *mdh_driver_at(const struct mdh_hand *hand)
{
  return (const struct mdh_driver *)hand->seating->driver;
}

MDH_APART mdh_failure mdh_open_seat(struct mdh_hand *hand, long position)
{
  MDH_PRESERVE_CALLER;
  struct mdh_device *device = 0;
  mdh_failure failure = mdh_open_device(mdh_driver_at(hand), &device, 0, position);
  static long seats;
  if (failure)
    return failure;
  device->seat = __atomic_fetch_add(&seats, 1, __ATOMIC_RELAXED);
  hand->device = device, hand->capacity = device->capacity, hand->speed = device->speed > 0 ? device->speed : 1;
  hand->largest_window = device->largest_buffer - MDH_DEVICE_ALIGNMENT;
  return 0;
}

/* The seat's own build of a program. */
MDH_APART struct mdh_program *mdh_program_at(struct mdh_hand *hand, const struct mdh_program *original)
{
  struct mdh_program *program = (struct mdh_program *)hand->programs;
  while (program && program->kernels != original->kernels)
    program = program->next;
  if (!program) {
    MDH_PRESERVE_CALLER;
    mdh_pinned(original);
    program = (struct mdh_program *)mdh_regrown(0, sizeof *program);
    *program = *original, program->device = (struct mdh_device *)hand->device;
    program->next = (struct mdh_program *)hand->programs, hand->programs = program;
    if (!(program->failure = program->driver->enter(program->device))) {
      program->failure = mdh_build(program);
      program->driver->leave(program->device);
    }
  }
  return program;
}

MDH_APART mdh_failure mdh_prepare_seat(struct mdh_hand *hand, void *program)
{
  return mdh_program_at(hand, (const struct mdh_program *)program)->failure;
}

/* A window's bytes are aligned on the device as they are at home. */
MDH_INLINE long mdh_offset_in(const struct mdh_window *window, unsigned long address)
{
  return (long)(address - window->range.start + window->range.start % MDH_DEVICE_ALIGNMENT);
}

MDH_APART struct mdh_link mdh_enter_seat(const struct mdh_hand *hand)
{
  struct mdh_link link = {0};
  link.driver = mdh_driver_at(hand), link.device = (struct mdh_device *)hand->device;
  if (link.driver->enter(link.device))
    mdh_give_up("<spread>", "a device has failed");
  return link;
}

MDH_APART void mdh_leave_seat(struct mdh_hand *hand, struct mdh_link *link)
{
  if (link->bytes)
    mdh_await(link, MDH_COPY_QUEUE);
  if (link->failure)
    mdh_give_up("<spread>", "a device has failed in a copy");
  link->driver->leave(link->device);
  hand->tally.bytes += link->bytes;
}

MDH_APART void mdh_copy_rows(struct mdh_link *link, const struct mdh_window *window, const struct mdh_range *first,
                             long rows, char *host, int is_upload)
{
  struct mdh_copy copy;
  copy.direction = is_upload ? MDH_UPLOAD : MDH_DOWNLOAD, copy.host = host;
  copy.buffer = ((struct mdh_memory *)window->memory)->buffer, copy.offset = mdh_offset_in(window, first->start);
  copy.width = mdh_length(*first), copy.rows = rows;
  copy.pitch = rows > 1 ? (long)(first[1].start - first->start) : copy.width;
  mdh_send(link, &copy);
}

/* Ranges that are alike and evenly spaced go as one copy. One that touches two windows is cut. */
MDH_APART void mdh_copy_at_seat(struct mdh_hand *hand, struct mdh_set set, int is_upload, int with_home)
{
  MDH_PRESERVE_CALLER;
  struct mdh_link link = mdh_enter_seat(hand);
  long n, rows;
  for (n = 0; n < set.count; n += rows) {
    const struct mdh_range *first = &set.at[n];
    const struct mdh_window *window = mdh_window_at(hand->windows, first->start);
    struct mdh_range part = *first;
    for (rows = 1; n + rows < set.count && first[rows].end <= window->range.end && with_home; ++rows)
      if (mdh_length(first[rows]) != mdh_length(*first) || first[1].start - first->start > MDH_LONGEST_PITCH ||
          first[rows].start - first[rows - 1].start != first[1].start - first->start)
        break;
    if (rows > 1)
      mdh_copy_rows(&link, window, first, rows, (char *)first->start, is_upload);
    for (; rows == 1 && part.start < first->end; part.start = part.end) {
      window = mdh_window_at(hand->windows, part.start);
      part.end = first->end < window->range.end ? first->end : window->range.end;
      mdh_copy_rows(&link, window, &part, 1, with_home ? (char *)part.start : mdh_own(hand, part.start), is_upload);
    }
  }
  mdh_leave_seat(hand, &link);
}

/* Through the host, since the drivers' table has no copy within a device. */
MDH_APART void mdh_move_window(struct mdh_link *link, const struct mdh_window *from, const struct mdh_window *to)
{
  char *buffer = (char *)mdh_regrown(0, MDH_BOUNCED_AT_ONCE);
  struct mdh_range part;
  for (part.start = from->range.start; part.start < from->range.end; part.start = part.end) {
    part.end = from->range.end - part.start > MDH_BOUNCED_AT_ONCE ? part.start + MDH_BOUNCED_AT_ONCE : from->range.end;
    mdh_copy_rows(link, from, &part, 1, buffer, 0), mdh_await(link, MDH_COPY_QUEUE);
    mdh_copy_rows(link, to, &part, 1, buffer, 1), mdh_await(link, MDH_COPY_QUEUE);
  }
  __builtin_free(buffer);
}

/* A little more, for the halos of later steps, unless something else lies there. */
MDH_APART struct mdh_range mdh_with_slack(struct mdh_range range, const struct mdh_window *window,
                                          struct mdh_set others)
{
  unsigned long slack = mdh_length(range) / MDH_SLACK;
  struct mdh_range wide;
  long n = 0;
  wide.start = range.start > slack ? range.start - slack : 0, wide.end = range.end + slack;
  while (window || n < others.count) {
    struct mdh_range other = window ? window->range : others.at[n++];
    window = window ? window->next : 0;
    if (other.end <= range.start && other.end > wide.start)
      wide.start = other.end;
    if (other.start >= range.end && other.start < wide.end)
      wide.end = other.start;
  }
  return wide;
}

/* The windows that it meets move into the new one. With no memory, they stay as they are. */
MDH_APART int mdh_open_window(struct mdh_hand *hand, struct mdh_link *link, struct mdh_range range,
                              const struct mdh_set *others)
{
  struct mdh_window *old = mdh_take_windows(&hand->windows, &range), *window;
  struct mdh_memory *memory;
  if (others)
    range = mdh_with_slack(range, hand->windows, *others);
  memory = mdh_take_memory(link->driver, link->device, mdh_length(range) + range.start % MDH_DEVICE_ALIGNMENT);
  if (memory)
    mdh_add_window(&hand->windows, range, memory);
  while ((window = old)) {
    old = window->next;
    if (memory) {
      mdh_move_window(link, window, hand->windows);
      mdh_return_memory(link->driver, (struct mdh_memory *)window->memory), __builtin_free(window);
    } else
      window->next = hand->windows, hand->windows = window;
  }
  return memory != 0;
}

/* Returns whether there was room. With `is_exclusive`, no other windows remain than exactly these. */
MDH_APART int mdh_place_at_seat(struct mdh_hand *hand, struct mdh_set ranges, int is_exclusive)
{
  MDH_PRESERVE_CALLER;
  struct mdh_link link = mdh_enter_seat(hand);
  struct mdh_window **at = &hand->windows, *window;
  int has_room = 1;
  long n;
  while (is_exclusive && (window = *at)) {
    for (n = 0; n < ranges.count && __builtin_memcmp(&ranges.at[n], &window->range, sizeof window->range); ++n)
      ;
    if (n < ranges.count)
      at = &window->next;
    else
      *at = window->next, mdh_return_memory(link.driver, (struct mdh_memory *)window->memory), __builtin_free(window);
  }
  for (n = 0; n < ranges.count && has_room; ++n)
    if (!(window = mdh_window_at(hand->windows, ranges.at[n].start)) || window->range.end < ranges.at[n].end)
      has_room = mdh_open_window(hand, &link, ranges.at[n], is_exclusive ? 0 : &ranges);
  mdh_leave_seat(hand, &link);
  return has_room;
}

struct mdh_bench {
  struct mdh_hand *hand;
  struct mdh_program *program;
  struct mdh_set hulls;
  long kernels; /* that have been launched */
};

/* In place of mdh_open. The arrays lie in the seat's windows, and nothing is copied. */
MDH_APART int mdh_open_seated(struct mdh_offload *job, struct mdh_bench *bench, struct mdh_array *arrays)
{
  MDH_PRESERVE_CALLER;
  struct mdh_array *array;
  __builtin_memset(job, 0, __builtin_offsetof(struct mdh_offload, timers));
  job->program = bench->program, job->link = mdh_enter_seat(bench->hand), job->units = job->link.device->units;
  job->arrays.first = job->arrays.end = arrays;
  for (array = arrays; array < arrays + bench->hulls.count; ++array) {
    struct mdh_range hull = bench->hulls.at[array - arrays];
    const struct mdh_window *window = hull.end ? mdh_window_at(bench->hand->windows, hull.start) : 0;
    if (window) {
      array->mirror = &array->own, array->own.memory = (struct mdh_memory *)window->memory;
      array->own.range = window->range, array->own.shift = mdh_offset_in(window, window->range.start);
    }
    if ((unsigned long)array->base % array->flags)
      mdh_check(job, "alignment");
  }
  return !job->link.failure;
}

/* In place of mdh_close. */
MDH_APART int mdh_close_seated(struct mdh_offload *job, struct mdh_bench *bench)
{
  MDH_PRESERVE_CALLER;
  struct mdh_array *scratch;
  mdh_await_kernels(job);
  for (scratch = job->scratch; scratch; scratch = scratch->next_scratch)
    mdh_end_mirror(job, &scratch->own);
  job->link.driver->leave(job->link.device);
  bench->kernels = job->kernels;
  bench->hand->run.reason = job->link.failure ? job->link.failure : bench->hand->run.reason;
  bench->hand->tally.kernels += job->kernels, bench->hand->tally.items += job->items;
  return !job->link.failure;
}

/* Returns 0 only if the windows are as they were. */
MDH_APART int mdh_launch_at_seat(struct mdh_hand *hand, const struct mdh_piece *piece, const void *slots,
                                 struct mdh_set hulls)
{
  struct mdh_bench bench;
  bench.hand = hand, bench.hulls = hulls, bench.kernels = 0;
  bench.program = mdh_program_at(hand, (const struct mdh_program *)piece->program);
  if (!bench.program->failure && piece->launch(&hand->run, slots, hand->reply, &bench))
    return 1;
  if (bench.kernels)
    mdh_give_up("<spread>", "a device has failed in the middle of a step");
  return 0;
}

#define MDH_SEATING(driver, name, place) \
  {&driver, name, place, mdh_open_seat, mdh_prepare_seat, mdh_place_at_seat, mdh_copy_at_seat, mdh_launch_at_seat}
