/* One run of a region on a device: mdh_open, any number of mdh_scratch, mdh_launch and mdh_read, and always mdh_close.
   Each returns 0 on failure. The user's arrays change only in mdh_close, once all else has succeeded. */

enum { MDH_TIMERS = 32, MDH_MOST_SLICES = 8, MDH_LEAST_SLICE_BYTES = 4 << 20, MDH_LEAST_GROUPS_PER_UNIT = 16 };
#define MDH_MOST_GROUPS 0x7fffffffl

struct mdh_offload {
  long units; /* the device's compute units */
  /* The rest is the runtime's. */
  struct mdh_run *run;
  const char *place;
  struct mdh_program *program;
  struct mdh_arrays arrays;
  struct mdh_array *scratch; /* a list */
  struct mdh_link link;      /* it has a device once that is entered, and holds the first failure */
  int locked;
  long kernels, items, timer_count;
  double kernel_time;
  struct mdh_timer timers[MDH_TIMERS];
};

/* With no size, `value` is a struct mdh_array. If `step` is positive, the groups of bands 0 to b touch it only below
   base + reach + b * step. */
struct mdh_argument {
  const void *value;
  long size;
  long reach, step;
};

struct mdh_grid {
  long kernel, groups, bands;
  const struct mdh_argument *arguments;
  long count;
};

MDH_INLINE int mdh_check(struct mdh_offload *job, mdh_failure failure)
{
  if (!job->link.failure)
    job->link.failure = failure;
  return !job->link.failure;
}

MDH_APART int mdh_open(struct mdh_offload *job, struct mdh_run *run, const char *place, struct mdh_program *program,
                       struct mdh_array *arrays, long count)
{
  MDH_PRESERVE_CALLER;
  __builtin_memset(job, 0, __builtin_offsetof(struct mdh_offload, timers));
  job->run = run, job->place = place, job->program = program;
  job->arrays.first = arrays, job->arrays.end = arrays + count;
  job->locked = mdh_lock() != 0;
  if (!mdh_check(job, job->locked ? mdh_start_mirrors(job->arrays) : "memory") ||
      !mdh_check(job, mdh_enter_program(program)))
    return 0;
  job->link.driver = program->driver, job->link.device = program->device, job->units = program->device->units;
  return mdh_check(job, mdh_place_arrays(job->arrays, program));
}

MDH_APART int mdh_await_kernels(struct mdh_offload *job)
{
  mdh_await(&job->link, MDH_KERNEL_QUEUE);
  while (job->timer_count)
    job->kernel_time += job->link.driver->stop(job->link.device, &job->timers[--job->timer_count]);
  return !job->link.failure;
}

/* Memory that only the device sees. `scratch` starts as zeros, may ask again, and has to last until mdh_close. */
MDH_APART int mdh_scratch(struct mdh_offload *job, struct mdh_array *scratch, long bytes)
{
  MDH_PRESERVE_CALLER;
  struct mdh_memory **memory = &scratch->own.memory;
  if (!scratch->mirror)
    scratch->mirror = &scratch->own, scratch->next_scratch = job->scratch, job->scratch = scratch;
  if (*memory && (*memory)->size < bytes && mdh_await_kernels(job))
    mdh_return_memory(job->link.driver, *memory), *memory = 0;
  if (!*memory)
    *memory = mdh_take_memory(job->link.driver, job->link.device, bytes > 0 ? bytes : 1);
  return mdh_check(job, *memory ? 0 : "memory");
}

/* Waits for the kernels, and copies the first bytes of some scratch. */
MDH_APART int mdh_read(struct mdh_offload *job, const struct mdh_array *scratch, void *to, long bytes)
{
  MDH_PRESERVE_CALLER;
  if (mdh_await_kernels(job)) {
    mdh_download(&job->link, to, scratch->own.memory, 0, bytes);
    mdh_await(&job->link, MDH_COPY_QUEUE);
  }
  return !job->link.failure;
}

MDH_INLINE struct mdh_mirror *mdh_mirror_of(const struct mdh_argument *argument)
{
  return argument->size ? 0 : ((const struct mdh_array *)argument->value)->mirror;
}

/* The address below which the first `bands` bands touch a mirror, through any of the arguments. */
MDH_APART unsigned long mdh_reach(const struct mdh_grid *grid, const struct mdh_mirror *mirror, long bands)
{
  const struct mdh_argument *argument;
  long reach = 0;
  for (argument = grid->arguments; argument < grid->arguments + grid->count; ++argument)
    if (mdh_mirror_of(argument) == mirror) {
      long base = (long)((unsigned long)((const struct mdh_array *)argument->value)->base - mirror->range.start);
      if (argument->step <= 0 || bands >= grid->bands)
        return mirror->range.end;
      if (reach < base + argument->reach + (bands - 1) * argument->step)
        reach = base + argument->reach + (bands - 1) * argument->step;
    }
  return mirror->range.start + reach;
}

/* A slice has to hide an upload that is worth it, and to fill the device several times over. */
MDH_APART long mdh_slices(const struct mdh_offload *job, const struct mdh_grid *grid)
{
  struct mdh_array *array;
  long deferrable = 0, slices = grid->groups / MDH_LEAST_GROUPS_PER_UNIT / (job->units + !job->units);
  if (!job->link.driver->shares_buffers || grid->bands <= 1 || grid->groups % grid->bands)
    return 1;
  MDH_EACH(array, job->arrays)
    if (mdh_owns_mirror(array) && array->own.sent < array->own.read.hull.end) {
      long needed = (long)(mdh_reach(grid, &array->own, grid->bands - 1) - mdh_reach(grid, &array->own, 1));
      long due = (long)(array->own.read.hull.end - array->own.sent);
      deferrable += needed < due ? needed : due;
    }
  if (slices > deferrable / MDH_LEAST_SLICE_BYTES)
    slices = deferrable / MDH_LEAST_SLICE_BYTES;
  if (slices > grid->bands)
    slices = grid->bands;
  return slices < 1 ? 1 : slices > MDH_MOST_SLICES ? MDH_MOST_SLICES : slices;
}

/* The host waits for the copies, while the device runs the kernels before them. */
MDH_APART int mdh_upload_for(struct mdh_offload *job, const struct mdh_grid *grid, long bands)
{
  struct mdh_mirror *mirror;
  int sent = 0;
  long n;
  for (n = 0; n < grid->count; ++n)
    if ((mirror = mdh_mirror_of(&grid->arguments[n])))
      sent |= mdh_upload(&job->link, job->arrays, mirror, mdh_reach(grid, mirror, bands));
  if (sent)
    mdh_await(&job->link, MDH_COPY_QUEUE);
  return !job->link.failure;
}

MDH_APART void mdh_set_parameter(struct mdh_parameter *parameter, const struct mdh_argument *argument)
{
  const struct mdh_mirror *mirror = mdh_mirror_of(argument);
  parameter->value = argument->value, parameter->size = argument->size;
  parameter->buffer = mirror ? mirror->memory->buffer : 0;
  parameter->shift = mirror ? mdh_device_address((const struct mdh_array *)argument->value) : 0;
}

MDH_APART int mdh_launch_groups(struct mdh_offload *job, const struct mdh_grid *grid, unsigned first, long groups)
{
  struct mdh_parameter parameters[grid->count + 1];
  struct mdh_dispatch dispatch = {0};
  struct mdh_mirror *mirror;
  long n;
  if (job->timer_count == MDH_TIMERS && !mdh_await_kernels(job))
    return 0;
  if (mdh_traces()) {
    dispatch.timer = &job->timers[job->timer_count++];
    dispatch.timer->events[0] = dispatch.timer->events[1] = 0;
  }
  parameters[0].value = &first, parameters[0].size = sizeof first, parameters[0].buffer = 0, parameters[0].shift = 0;
  for (n = 0; n < grid->count; ++n)
    mdh_set_parameter(&parameters[n + 1], &grid->arguments[n]);
  dispatch.kernel = &job->program->kernels[grid->kernel], dispatch.function = job->program->functions[grid->kernel];
  dispatch.groups = groups, dispatch.parameters = parameters, dispatch.count = grid->count + 1;
  if (!mdh_check(job, job->link.driver->launch(job->link.device, &dispatch)))
    return 0;
  for (n = 0; n < grid->count; ++n)
    if ((mirror = mdh_mirror_of(&grid->arguments[n])))
      mirror->used = 1;
  return 1;
}

/* The groups form `bands` equal bands. Before the arguments, the kernel gets the number of the slice's first group. */
MDH_APART int mdh_launch(struct mdh_offload *job, long kernel, long groups, long bands,
                         const struct mdh_argument *arguments, long count)
{
  MDH_PRESERVE_CALLER;
  struct mdh_grid grid;
  long slices, slice, first = 0;
  if (!mdh_check(job, groups > MDH_MOST_GROUPS ? "launch" : 0) || groups <= 0)
    return !job->link.failure;
  grid.kernel = kernel, grid.groups = groups, grid.bands = bands, grid.arguments = arguments, grid.count = count;
  slices = mdh_slices(job, &grid);
  for (slice = 1; slice <= slices; ++slice) {
    long bands_so_far = bands * slice / slices, end = slice < slices ? groups / bands * bands_so_far : groups;
    if (!mdh_upload_for(job, &grid, bands_so_far) || !mdh_launch_groups(job, &grid, (unsigned)first, end - first))
      return 0;
    first = end;
  }
  ++job->kernels, job->items += groups * job->program->kernels[kernel].items;
  return 1;
}

/* Gives the mirror's memory to its resident, or to the pool. */
MDH_APART void mdh_end_mirror(struct mdh_offload *job, struct mdh_mirror *mirror)
{
  struct mdh_resident *resident = mirror->resident;
  int lent = resident && resident->memory;
  if (resident && mirror->used && !job->link.failure)
    mdh_keep_resident(mirror);
  else if (lent && mirror->used && mirror->written.hull.end) {
    if (resident->stale.end)
      mdh_give_up(job->place, "the device failed while it held the only copy of an array of a data block");
    mdh_bring_back(resident, 1);
  } else if (!lent && mirror->memory)
    mdh_return_memory(job->link.driver, mirror->memory);
  __builtin_free(mirror->before), __builtin_free(mirror->after);
}

MDH_APART void mdh_finish_on_device(struct mdh_offload *job)
{
  struct mdh_link *link = &job->link;
  struct mdh_array *array;
  if (mdh_await_kernels(job))
    mdh_stage_results(link, job->arrays);
  if (!link->failure) {
    mdh_deliver_results(link, job->arrays);
    if (link->failure)
      mdh_give_up(job->place, "the device failed while the results were being copied back");
  }
  MDH_EACH(array, job->arrays)
    if (mdh_owns_mirror(array))
      mdh_end_mirror(job, &array->own);
  for (array = job->scratch; array; array = array->next_scratch) {
    mdh_end_mirror(job, &array->own);
    array->mirror = 0, array->own.memory = 0;
  }
  if (link->failure && !__builtin_strcmp(link->failure, "memory"))
    mdh_trim_pool(link->driver, link->device, 0); /* a driver may allocate only at the first use */
  link->driver->leave(link->device);
}

/* If it returns 0, the user's arrays are as the CPU's code needs them. */
MDH_APART int mdh_close(struct mdh_offload *job)
{
  MDH_PRESERVE_CALLER;
  const struct mdh_link *link = &job->link;
  if (link->device)
    mdh_finish_on_device(job);
  if (link->failure) {
    job->run->reason = link->failure;
    mdh_evict();
  } else if (mdh_traces())
    mdh_dprintf(MDH_STDERR,
                "mdh: %s: %s time=%.1fus device=%ld name=\"%s\" kernels=%ld items=%ld bytes=%ld kernel_time=%.1fus "
                "copy_time=%.1fus\n",
                job->place, link->driver->name, mdh_microseconds() - job->run->start, link->device->number,
                link->device->name, job->kernels, job->items, link->bytes, job->kernel_time, link->time);
  if (job->locked)
    mdh_unlock();
  return !link->failure;
}
