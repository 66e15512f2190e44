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

MDH_APART void mdh_move_loan(struct mdh_data_block *block, const struct mdh_loan *loan, enum mdh_direction direction)
{
  MDH_PRESERVE_CALLER;
  struct mdh_link link = {0};
  struct mdh_copy copy;
  link.driver = mdh_site_driver, link.device = mdh_site->device;
  copy.direction = direction, copy.host = loan->shadow, copy.buffer = loan->buffer;
  copy.offset = loan->shift, copy.width = copy.pitch = loan->bytes, copy.rows = 1;
  if (!(link.failure = link.driver->enter(link.device))) {
    mdh_send(&link, &copy);
    mdh_await(&link, MDH_COPY_QUEUE);
    link.driver->leave(link.device);
  }
  block->bytes += link.bytes, block->time += link.time;
  if (link.failure)
    mdh_loan_failure = link.failure;
}

/* A resident's memory, which leads back to its loan. */
struct mdh_lent {
  struct mdh_memory memory;
  const struct mdh_loan *loan;
  struct mdh_resident *resident;
};

MDH_APART void mdh_fetch_loan(struct mdh_resident *resident, int evict)
{
  if (resident->stale.end)
    mdh_move_loan(resident->block, ((struct mdh_lent *)resident->memory)->loan, MDH_DOWNLOAD);
  if (mdh_loan_failure)
    mdh_give_up(resident->block->place, "an argument cannot be read from its device");
  mdh_set_stale(resident, 0, 0);
  if (evict)
    mdh_forget_device_copy(resident);
}

/* With `on_host`, or with no memory for a resident, the shadow is filled now, and is host memory like any other. */
MDH_APART void mdh_lend(struct mdh_data_block *block, const struct mdh_loan *loan, struct mdh_lent *lent, int on_host)
{
  struct mdh_section section;
  struct mdh_resident *resident;
  section.start = loan->shadow, section.bytes = loan->bytes;
  lent->loan = loan, lent->resident = resident = on_host ? 0 : mdh_register(block, &section);
  if (!resident) {
    mdh_move_loan(block, loan, MDH_DOWNLOAD);
    return;
  }
  lent->memory.device = mdh_site->device, lent->memory.buffer = loan->buffer;
  resident->memory = &lent->memory, resident->shift = loan->shift, resident->bring_back = mdh_fetch_loan;
  mdh_set_stale(resident, resident->range.start, resident->range.end);
  __atomic_fetch_add(&mdh_process->on_device, 1, __ATOMIC_RELEASE);
}

/* A resident that was evicted may have come back to the device, in memory of the runtime's own. */
MDH_APART void mdh_reclaim(struct mdh_data_block *block, const struct mdh_lent *lent)
{
  struct mdh_resident *resident = lent->resident;
  int has_stayed = resident && resident->memory == &lent->memory;
  if (has_stayed)
    mdh_set_stale(resident, 0, 0);
  if (resident)
    mdh_bring_back(resident, 1), resident->block = 0;
  if (!has_stayed && lent->loan->is_written && !mdh_loan_failure)
    mdh_move_loan(block, lent->loan, MDH_UPLOAD);
}

MDH_APART mdh_failure mdh_prepare_site(const struct mdh_driver *driver)
{
  MDH_PRESERVE_CALLER;
  int is_new = !mdh_site->device;
  mdh_failure failure = mdh_process->forked ? "fork" : !mdh_stack_suffices() ? "stack" : 0;
  if (!failure && !(failure = mdh_open_device(driver, &mdh_site->device, mdh_site, 0)))
    mdh_site->device->programs += is_new; /* the site's own claim, which keeps the device open */
  return failure;
}

typedef void mdh_callee(long function, const char *arguments, char *result);

/* `on_host` is for a callee in which not only regions touch the loans. */
MDH_APART mdh_failure mdh_call_with_loans(const struct mdh_driver *driver, struct mdh_site *site,
                                          const struct mdh_loan *loans, long count, int on_host, mdh_callee *callee,
                                          long function, const char *arguments, char *result)
{
  struct mdh_lent lent[count + 1];
  struct mdh_data_block block = {"<arguments>"};
  mdh_failure failure;
  long n;
  if (!mdh_lock())
    return "memory";
  mdh_site = site, mdh_site_driver = driver, mdh_process->has_loans = 1;
  mdh_loan_failure = mdh_prepare_site(driver);
  for (n = 0; n < count && !mdh_loan_failure; ++n)
    mdh_lend(&block, &loans[n], &lent[n], on_host);
  if (!mdh_loan_failure)
    callee(function, arguments, result);
  while (n--)
    mdh_reclaim(&block, &lent[n]);
  failure = mdh_loan_failure, mdh_site_driver = 0, mdh_process->has_loans = 0;
  mdh_unlock();
  if (block.bytes && mdh_traces())
    mdh_dprintf(MDH_STDERR, "mdh: %s: %s time=%.1fus bytes=%ld\n", block.place, driver->name, block.time, block.bytes);
  return failure;
}
