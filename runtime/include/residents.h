/* Data blocks. Entering one only registers its sections. The first region to use a section takes it to a device, and
   leaves a function that brings it back, so nothing here needs a driver. */

struct mdh_section {
  const void *start;
  long bytes;
};

/* Host addresses from `start` to just below `end`. */
struct mdh_range {
  unsigned long start, end;
};

struct mdh_data_block {
  const char *place;
  long bytes; /* brought back so far, in `time` microseconds, by `driver` */
  double time;
  char driver[8];
};

/* A registered section. Records are reused and never freed, so that mdh_on_host can search them without the lock. */
struct mdh_resident {
  struct mdh_resident *next;
  struct mdh_data_block *block; /* null if the record is free */
  struct mdh_range range;
  struct mdh_range stale;    /* where the host's copy is behind the device's */
  struct mdh_memory *memory; /* null while the host has the only copy */
  long shift;                /* of the section in that memory */
  void (*bring_back)(struct mdh_resident *, int evict);
};

MDH_INLINE long mdh_length(struct mdh_range range)
{
  return (long)(range.end - range.start);
}

MDH_INLINE int mdh_ranges_meet(struct mdh_range a, struct mdh_range b)
{
  return a.start < b.end && b.start < a.end;
}

MDH_INLINE void mdh_set_stale(struct mdh_resident *resident, unsigned long start, unsigned long end)
{
  __atomic_store_n(&resident->stale.start, start, __ATOMIC_RELEASE);
  __atomic_store_n(&resident->stale.end, end, __ATOMIC_RELEASE);
}

MDH_INLINE int mdh_is_stale(struct mdh_resident *resident, unsigned long address)
{
  return address < __atomic_load_n(&resident->stale.end, __ATOMIC_ACQUIRE) &&
         address >= __atomic_load_n(&resident->stale.start, __ATOMIC_ACQUIRE);
}

MDH_INLINE int mdh_any_on_device(void)
{
  struct mdh_process *process = mdh_known_process();
  return __builtin_expect(process && __atomic_load_n(&process->on_device, __ATOMIC_ACQUIRE), 0);
}

/* Makes the host's copy current. Eviction also gives up the device's. */
MDH_INLINE void mdh_bring_back(struct mdh_resident *resident, int evict)
{
  if (resident->memory)
    resident->bring_back(resident, evict);
}

MDH_APART void mdh_bring_all_back(int evict)
{
  struct mdh_resident *resident;
  for (resident = mdh_lock()->residents; resident; resident = resident->next)
    mdh_bring_back(resident, evict);
  mdh_unlock();
}

/* Goes before any code of a region that runs on the CPU. That may be in the user's function, into which gcc cannot
   inline it under --coverage. */
MDH_APART void mdh_evict(void)
{
  if (mdh_any_on_device())
    mdh_bring_all_back(1);
}

/* For the regions of units that know nothing of devices. See mdh_evict_if_linked. */
__attribute__((MDH_ATTRIBUTES, __weak__, __used__, __visibility__("hidden"))) void mdh_evict_for_others(void)
{
  mdh_evict();
}

MDH_APART void mdh_make_current(unsigned long address)
{
  struct mdh_resident *resident = __atomic_load_n(&mdh_process->residents, __ATOMIC_ACQUIRE);
  for (; resident; resident = resident->next)
    if (mdh_is_stale(resident, address)) {
      mdh_lock();
      mdh_bring_back(resident, 0);
      mdh_unlock();
    }
}

/* Goes around the address of each element that a guard reads. */
MDH_INLINE char *mdh_on_host(char *address)
{
  if (mdh_any_on_device())
    mdh_make_current((unsigned long)address);
  return address;
}

/* A child cannot reach the device. Waiting for the lock could hang, since drivers fork their compilers under it. */
MDH_APART void mdh_bring_back_for_child(void)
{
  if (mdh_any_on_device() && !mdh_mutex_trylock(mdh_process->lock)) {
    mdh_bring_all_back(0);
    mdh_unlock();
  }
}

/* Null if the section is left to the host. */
MDH_APART struct mdh_resident *mdh_register(struct mdh_data_block *block, const struct mdh_section *section)
{
  struct mdh_resident *resident, *vacant = 0;
  struct mdh_range range;
  range.start = (unsigned long)section->start, range.end = range.start + section->bytes;
  if (!range.start || section->bytes <= 0 || range.end < range.start)
    return 0;
  for (resident = mdh_process->residents; resident; resident = resident->next)
    if (!resident->block)
      vacant = resident;
    else if (mdh_ranges_meet(resident->range, range))
      return 0;
  if (!vacant && (vacant = (struct mdh_resident *)__builtin_calloc(1, sizeof *vacant))) {
    vacant->next = mdh_process->residents;
    __atomic_store_n(&mdh_process->residents, vacant, __ATOMIC_RELEASE);
  }
  if (vacant)
    vacant->range = range, vacant->block = block;
  return vacant;
}

/* Returns what mdh_leave_data needs. Where memory is short, the regions just copy as they do outside a block. */
MDH_APART void *mdh_enter_data(const char *place, long count, const struct mdh_section *sections)
{
  static int ready_for_fork;
  int error = *mdh_errno();
  struct mdh_data_block *block = 0;
  if (!__atomic_exchange_n(&ready_for_fork, 1, __ATOMIC_RELAXED))
    mdh_on_fork(mdh_bring_back_for_child, 0, 0);
  if (mdh_lock()) {
    if ((block = (struct mdh_data_block *)__builtin_calloc(1, sizeof *block)))
      for (block->place = place; count > 0; --count)
        mdh_register(block, sections++);
    mdh_unlock();
  }
  *mdh_errno() = error;
  return block;
}

/* A cleanup function. */
MDH_APART void mdh_leave_data(void **entered)
{
  struct mdh_data_block *block = (struct mdh_data_block *)*entered;
  struct mdh_resident *resident;
  int error = *mdh_errno();
  if (!block)
    return;
  for (resident = mdh_lock()->residents; resident; resident = resident->next)
    if (resident->block == block) {
      mdh_bring_back(resident, 1);
      resident->block = 0;
    }
  mdh_unlock();
  if (block->bytes && mdh_traces())
    mdh_dprintf(MDH_STDERR, "mdh: %s: %s time=%.1fus bytes=%ld\n", block->place, block->driver, block->time,
                block->bytes);
  __builtin_free(block);
  *mdh_errno() = error;
}
