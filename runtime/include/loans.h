/* Device memory that a caller lends for one call. The called code sees a shadow of it: host memory of the same size,
   which is a resident whose host copy is stale. So it is touched only where the CPU has to step in. */

struct mdh_loan {
  char *shadow;
  long bytes;
  void *buffer;
  long shift; /* of the loan in that buffer */
  long is_written;
};

static mdh_failure mdh_loan_failure;

MDH_APART void mdh_move_loan(const struct mdh_resident *resident, void *buffer, enum mdh_direction direction)
{
  MDH_PRESERVE_CALLER;
  struct mdh_link link = {0};
  struct mdh_copy copy;
  link.driver = mdh_site_driver, link.device = mdh_site->device;
  copy.direction = direction, copy.host = (char *)resident->range.start, copy.buffer = buffer;
  copy.offset = resident->shift, copy.width = copy.pitch = mdh_length(resident->range), copy.rows = 1;
  if (!(link.failure = mdh_site_driver->enter(link.device))) {
    mdh_send(&link, &copy);
    mdh_await(&link, MDH_COPY_QUEUE);
    mdh_site_driver->leave(link.device);
  }
  resident->block->bytes += link.bytes, resident->block->time += link.time;
  if (link.failure && direction == MDH_DOWNLOAD)
    mdh_give_up(resident->block->place, "an argument cannot be read from its device");
  if (link.failure)
    mdh_loan_failure = link.failure;
}

MDH_APART void mdh_fetch_loan(struct mdh_resident *resident, int evict)
{
  if (resident->stale.end)
    mdh_move_loan(resident, resident->memory->buffer, MDH_DOWNLOAD);
  mdh_set_stale(resident, 0, 0);
  if (evict)
    mdh_forget_device_copy(resident);
}

MDH_APART struct mdh_resident *mdh_lend(struct mdh_data_block *block, const struct mdh_loan *loan,
                                        struct mdh_memory *memory)
{
  struct mdh_section section;
  struct mdh_resident *resident;
  section.start = loan->shadow, section.bytes = loan->bytes;
  if (!(resident = mdh_register(block, &section)))
    return 0;
  memory->device = mdh_site->device, memory->buffer = loan->buffer, memory->size = loan->shift + loan->bytes;
  resident->memory = memory, resident->shift = loan->shift, resident->bring_back = mdh_fetch_loan;
  mdh_set_stale(resident, resident->range.start, resident->range.end);
  __atomic_fetch_add(&mdh_process->on_device, 1, __ATOMIC_RELEASE);
  return resident;
}

/* A resident that was evicted may have come back to the device, in memory of the runtime's own. */
MDH_APART void mdh_reclaim(struct mdh_resident *resident, const struct mdh_loan *loan, const struct mdh_memory *memory)
{
  if (resident->memory == memory) {
    mdh_set_stale(resident, 0, 0);
    mdh_forget_device_copy(resident);
  } else {
    mdh_bring_back(resident, 1);
    resident->shift = loan->shift;
    if (loan->is_written)
      mdh_move_loan(resident, loan->buffer, MDH_UPLOAD);
  }
  resident->block = 0;
}

MDH_APART mdh_failure mdh_prepare_site(const struct mdh_driver *driver)
{
  MDH_PRESERVE_CALLER;
  int is_new = !mdh_site->device;
  mdh_failure failure = mdh_process->forked ? "fork" : !mdh_stack_suffices() ? "stack" : 0;
  if (!failure && !(failure = mdh_open_once(driver, &mdh_site->device)))
    mdh_site->device->programs += is_new; /* the site's own claim, which keeps the device open */
  return failure;
}

typedef void mdh_callee(long function, const char *arguments, char *result);

/* With `on_host`, the shadows are filled first, since not only regions touch them. */
MDH_APART mdh_failure mdh_call_with_loans(const struct mdh_driver *driver, struct mdh_site *site,
                                          const struct mdh_loan *loans, long count, int on_host, mdh_callee *callee,
                                          long function, const char *arguments, char *result)
{
  struct mdh_memory memories[count + 1];
  struct mdh_resident *residents[count + 1];
  struct mdh_data_block block = {"<arguments>"};
  mdh_failure failure;
  long lent = 0;
  if (!mdh_lock())
    return "memory";
  mdh_site = site, mdh_site_driver = driver;
  mdh_loan_failure = mdh_prepare_site(driver);
  while (!mdh_loan_failure && lent < count)
    if ((residents[lent] = mdh_lend(&block, &loans[lent], &memories[lent])))
      ++lent;
    else
      mdh_loan_failure = "memory";
  if (!mdh_loan_failure && on_host)
    mdh_evict();
  if (!mdh_loan_failure)
    callee(function, arguments, result);
  while (lent--)
    mdh_reclaim(residents[lent], &loans[lent], &memories[lent]);
  failure = mdh_loan_failure, mdh_site_driver = 0;
  mdh_unlock();
  if (block.bytes && mdh_traces())
    mdh_dprintf(MDH_STDERR, "mdh: %s: %s time=%.1fus bytes=%ld\n", block.place, driver->name, block.time, block.bytes);
  return failure;
}
