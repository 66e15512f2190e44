/* Scratch memory. A caller owns its block from mdh_reserve to mdh_release. Between calls, blocks wait on a shelf,
   since fresh ones would fault in every page again. Nothing here takes a lock, which fork could leave held. */

enum { MDH_CACHE_LINE = 64, MDH_SHELF_PLACES = 16, MDH_LARGEST_KEPT = 256 << 20 };

struct mdh_block {
  long size;
};

/* The libraries that Python loads are many, and are all given one shelf. */
static struct mdh_block *mdh_own_shelf[MDH_SHELF_PLACES], **mdh_shelf = mdh_own_shelf;

MDH_INLINE struct mdh_block *mdh_take_block(void)
{
  struct mdh_block *block = 0, **place;
  for (place = mdh_shelf; !block && place < mdh_shelf + MDH_SHELF_PLACES; ++place)
    if (__atomic_load_n(place, __ATOMIC_RELAXED))
      block = __atomic_exchange_n(place, 0, __ATOMIC_ACQUIRE);
  return block;
}

/* Returns `size` bytes that start on a cache line, or null. Either way, `*held` has to be released. */
MDH_APART char *mdh_reserve(struct mdh_block **held, long size)
{
  struct mdh_block *block = mdh_take_block();
  if (!block || block->size < size) {
    volatile int error = *mdh_errno(); /* compilers take it that malloc leaves it alone */
    __builtin_free(block);
    block = (struct mdh_block *)__builtin_malloc(sizeof *block + MDH_CACHE_LINE + (unsigned long)size);
    if (block)
      block->size = size;
    *mdh_errno() = error;
  }
  *held = block;
  return block ? (char *)(block + 1) + -(unsigned long)(block + 1) % MDH_CACHE_LINE : 0;
}

MDH_INLINE char *mdh_reserve_nothing(struct mdh_block **held)
{
  *held = 0;
  return 0;
}

MDH_APART void mdh_release(struct mdh_block **held)
{
  struct mdh_block *block = *held, **place;
  if (!block)
    return;
  if (block->size <= MDH_LARGEST_KEPT)
    for (place = mdh_shelf; place < mdh_shelf + MDH_SHELF_PLACES; ++place) {
      struct mdh_block *nothing = 0;
      if (__atomic_compare_exchange_n(place, &nothing, block, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        return;
    }
  __builtin_free(block);
}

MDH_APART __attribute__((__destructor__)) void mdh_clear_shelf(void)
{
  struct mdh_block *block;
  while ((block = mdh_take_block()))
    __builtin_free(block);
}
