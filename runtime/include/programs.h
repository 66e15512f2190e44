/* The lives of programs, of the devices that they share, and of the sections that they leave there. */

extern int mdh_atexit(void (*)(void)) __asm__("atexit");

/* At exit the handlers of atexit run before the destructors, and in dlclose after them. */
static int mdh_unloaded;

MDH_APART void mdh_note_exit(void)
{
  if (!mdh_unloaded)
    __atomic_store_n(&mdh_process->exiting, 1, __ATOMIC_RELAXED);
}

/* Unless it is open already. */
MDH_APART mdh_failure mdh_open_device(const struct mdh_driver *driver, struct mdh_device **kept,
                                      const struct mdh_site *site, long position)
{
  struct mdh_device *device;
  struct mdh_signals signals;
  mdh_failure failure;
  if (*kept)
    return 0;
  if (!(device = (struct mdh_device *)__builtin_calloc(1, driver->device_size)))
    return "memory";
  device->site = site, device->position = position;
  mdh_block_signals(&signals); /* for the threads that the driver starts */
  failure = driver->open(device);
  mdh_mask_signals(MDH_SIG_SETMASK, &signals, 0);
  if (failure) {
    driver->close(device);
    __builtin_free(device);
  } else
    *kept = device, device->capacity = mdh_allowed_memory(device->capacity);
  return failure;
}

MDH_APART mdh_failure mdh_attach(struct mdh_program *program)
{
  struct mdh_site *site = program->driver == mdh_site_driver ? mdh_site : 0;
  struct mdh_device **kept = site ? &site->device : &mdh_process->devices[program->driver->place];
  mdh_failure failure = mdh_open_device(program->driver, kept, site, 0);
  if (failure)
    return failure;
  if (!program->device)
    program->next = mdh_programs, mdh_programs = program;
  program->device = *kept;
  ++program->device->programs;
  return 0;
}

MDH_APART void mdh_unbuild(struct mdh_program *program)
{
  if (program->functions)
    program->driver->discard(program);
  __builtin_free(program->functions);
  program->module = program->functions = 0;
}

MDH_APART mdh_failure mdh_build(struct mdh_program *program)
{
  mdh_failure failure;
  if (!(program->functions = (void **)__builtin_calloc(program->kernel_count + 1, sizeof(void *))))
    return "memory";
  if ((failure = program->driver->build(program)))
    mdh_unbuild(program);
  mdh_atexit(mdh_note_exit); /* after the driver's own handlers, so that it runs before them */
  return failure;
}

/* Whether the program has to move. Its old device stays open. */
MDH_APART int mdh_leave_for_site(struct mdh_program *program)
{
  if (program->driver != mdh_site_driver || mdh_site->device == program->device)
    return 0;
  if (!program->driver->enter(program->device)) {
    mdh_unbuild(program);
    program->driver->leave(program->device);
  }
  program->module = program->functions = 0;
  return 1;
}

/* Unless it fails, the program is built and its device entered. */
MDH_APART mdh_failure mdh_enter_program(struct mdh_program *program)
{
  mdh_failure failure = program->failure;
  if (failure)
    return failure;
  if (mdh_process->forked)
    return "fork";
  if (__atomic_load_n(&mdh_process->exiting, __ATOMIC_RELAXED) || mdh_unloaded)
    return "no-driver";
  if (!mdh_stack_suffices())
    return "stack";
  if (!program->device || mdh_leave_for_site(program))
    failure = mdh_attach(program);
  if (!failure && !(failure = program->driver->enter(program->device)))
    if (!program->functions && (failure = mdh_build(program)))
      program->driver->leave(program->device);
  if (failure && __builtin_strcmp(failure, "memory"))
    program->failure = failure;
  return failure;
}

/* A resident's device is always that of a program in the unit that took it there. */
MDH_APART const struct mdh_driver *mdh_driver_of(const struct mdh_device *device)
{
  const struct mdh_program *program = mdh_programs;
  while (program->device != device)
    program = program->next;
  return program->driver;
}

MDH_APART void mdh_forget_device_copy(struct mdh_resident *resident)
{
  resident->memory = 0;
  __atomic_fetch_sub(&mdh_process->on_device, 1, __ATOMIC_RELEASE);
}

MDH_APART void mdh_fetch_resident(struct mdh_resident *resident, int evict)
{
  MDH_PRESERVE_CALLER;
  struct mdh_data_block *block = resident->block;
  struct mdh_range stale = resident->stale;
  struct mdh_link link = {0};
  int entered;
  link.device = resident->memory->device, link.driver = mdh_driver_of(link.device);
  entered = !mdh_process->forked && !link.driver->enter(link.device);
  if (stale.end) {
    if (entered) {
      long offset = resident->shift + (long)(stale.start - resident->range.start);
      mdh_download(&link, (char *)stale.start, resident->memory, offset, mdh_length(stale));
      mdh_await(&link, MDH_COPY_QUEUE);
    }
    if (!entered || link.failure)
      mdh_give_up(block->place, "an array of this data block cannot be copied back from the device");
    mdh_set_stale(resident, 0, 0);
    block->bytes += link.bytes, block->time += link.time;
    __builtin_strcpy(block->driver, link.driver->name);
  }
  if (evict && entered)
    mdh_return_memory(link.driver, resident->memory);
  if (evict)
    mdh_forget_device_copy(resident);
  if (entered)
    link.driver->leave(link.device);
}

/* After kernels have run well on a resident's mirror. */
MDH_APART void mdh_keep_resident(const struct mdh_mirror *mirror)
{
  struct mdh_resident *resident = mirror->resident;
  struct mdh_range stale = resident->stale;
  if (!resident->memory) {
    resident->memory = mirror->memory, resident->shift = mirror->shift, resident->bring_back = mdh_fetch_resident;
    __atomic_fetch_add(&mdh_process->on_device, 1, __ATOMIC_RELEASE);
  }
  mdh_widen(&stale, mirror->written.hull);
  mdh_set_stale(resident, stale.start, stale.end);
}

MDH_APART void mdh_detach(struct mdh_program *program)
{
  const struct mdh_driver *driver = program->driver;
  struct mdh_device *device = program->device;
  int last = !--device->programs;
  if (!driver->enter(device)) {
    mdh_unbuild(program);
    if (last)
      mdh_trim_pool(driver, device, 0);
    driver->leave(device);
  }
  if (last) {
    driver->close(device);
    __builtin_free(device);
    mdh_process->devices[driver->place] = 0;
  }
}

/* For dlclose. At exit the drivers may be gone already, and nothing needs freeing. */
MDH_APART __attribute__((__destructor__)) void mdh_unload(void)
{
  MDH_PRESERVE_CALLER;
  struct mdh_resident *resident;
  if (!mdh_known_process() || __atomic_load_n(&mdh_process->exiting, __ATOMIC_RELAXED) || !mdh_programs)
    return;
  for (resident = mdh_lock()->residents; resident; resident = resident->next)
    if (resident->bring_back == mdh_fetch_resident)
      mdh_bring_back(resident, 1);
  for (; mdh_programs && !mdh_process->forked; mdh_programs = mdh_programs->next)
    mdh_detach(mdh_programs);
  mdh_unloaded = 1;
  mdh_unlock();
}
