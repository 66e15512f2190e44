/* Device memory. Between calls it waits in a pool, the latest first, since allocating can take longer than a kernel. */

enum { MDH_POOL_PLACES = 32, MDH_POOL_FRACTION = 4 };

/* Frees what does not fit in `room` bytes. */
MDH_APART void mdh_trim_pool(const struct mdh_driver *driver, struct mdh_device *device, long room)
{
  struct mdh_memory **link = &device->pool, *memory;
  long places = MDH_POOL_PLACES;
  while ((memory = *link))
    if (places && memory->size <= room)
      --places, room -= memory->size, link = &memory->next;
    else {
      *link = memory->next;
      device->allocated -= memory->size;
      driver->release(device, memory->buffer);
      __builtin_free(memory);
    }
}

/* Takes the smallest that is large enough, unless half of it would be wasted. */
MDH_APART struct mdh_memory *mdh_reuse_memory(struct mdh_device *device, long bytes)
{
  struct mdh_memory **link, **best = 0, *memory;
  for (link = &device->pool; (memory = *link); link = &memory->next)
    if (memory->size >= bytes && memory->size / 2 < bytes && (!best || memory->size < (*best)->size))
      best = link;
  if (best)
    memory = *best, *best = memory->next;
  return memory;
}

/* OpenCL may promise more memory than it has, so the total is checked here. */
MDH_APART struct mdh_memory *mdh_new_memory(const struct mdh_driver *driver, struct mdh_device *device, long bytes)
{
  struct mdh_memory *memory;
  if (bytes > device->capacity - device->allocated || !(memory = (struct mdh_memory *)__builtin_malloc(sizeof *memory)))
    return 0;
  if (!(memory->buffer = driver->allocate(device, bytes))) {
    __builtin_free(memory);
    return 0;
  }
  memory->device = device, memory->size = bytes;
  device->allocated += bytes;
  return memory;
}

MDH_APART struct mdh_memory *mdh_take_memory(const struct mdh_driver *driver, struct mdh_device *device, long bytes)
{
  struct mdh_memory *memory;
  if ((memory = mdh_reuse_memory(device, bytes)) || (memory = mdh_new_memory(driver, device, bytes)))
    return memory;
  mdh_trim_pool(driver, device, 0);
  return mdh_new_memory(driver, device, bytes);
}

/* No work in a queue may still use it. */
MDH_APART void mdh_return_memory(const struct mdh_driver *driver, struct mdh_memory *memory)
{
  struct mdh_device *device = memory->device;
  memory->next = device->pool, device->pool = memory;
  mdh_trim_pool(driver, device, device->capacity / MDH_POOL_FRACTION);
}
