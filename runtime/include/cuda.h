/* CUDA's driver API. The primary context is current only while a region runs, so the user's own state is untouched. */

enum {
  MDH_CU_OUT_OF_MEMORY = 2,
  MDH_CU_MULTIPROCESSOR_COUNT = 16,
  MDH_CU_STREAM_NON_BLOCKING = 1,
  MDH_CU_MAX_DYNAMIC_SHARED_SIZE = 8,
  MDH_CU_USUAL_SHARED_SIZE = 48 << 10,
  MDH_CU_HOST_MEMORY = 1,
  MDH_CU_DEVICE_MEMORY = 2
};

/* Half of a CUDA_MEMCPY2D. */
struct mdh_cu_side {
  unsigned long x, y;
  int memory_type;
  void *host;
  unsigned long device;
  void *array;
  unsigned long pitch;
};

struct mdh_cu_rows {
  struct mdh_cu_side from, to;
  unsigned long width, height;
};

#define MDH_CUDA_ENTRIES(X) \
  X(int, cuInit, (unsigned)) \
  X(int, cuGetErrorString, (int, const char **)) \
  X(int, cuDeviceGetCount, (int *)) \
  X(int, cuDeviceGet, (int *, int)) \
  X(int, cuDeviceGetName, (char *, int, int)) \
  X(int, cuDeviceGetAttribute, (int *, int, int)) \
  X(int, cuDeviceTotalMem_v2, (unsigned long *, int)) \
  X(int, cuDevicePrimaryCtxRetain, (void **, int)) \
  X(int, cuDevicePrimaryCtxRelease_v2, (int)) \
  X(int, cuCtxPushCurrent_v2, (void *)) \
  X(int, cuCtxPopCurrent_v2, (void **)) \
  X(int, cuStreamCreate, (void **, unsigned)) \
  X(int, cuStreamSynchronize, (void *)) \
  X(int, cuStreamDestroy_v2, (void *)) \
  X(int, cuModuleLoadData, (void **, const void *)) \
  X(int, cuModuleGetFunction, (void **, void *, const char *)) \
  X(int, cuModuleUnload, (void *)) \
  X(int, cuFuncSetAttribute, (void *, int, int)) \
  X(int, cuMemAlloc_v2, (unsigned long *, unsigned long)) \
  X(int, cuMemFree_v2, (unsigned long)) \
  X(int, cuMemcpyHtoDAsync_v2, (unsigned long, const void *, unsigned long, void *)) \
  X(int, cuMemcpyDtoHAsync_v2, (void *, unsigned long, unsigned long, void *)) \
  X(int, cuMemcpy2DAsync_v2, (const struct mdh_cu_rows *, void *)) \
  X(int, cuLaunchKernel, (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, \
                          void **, void **)) \
  X(int, cuEventCreate, (void **, unsigned)) \
  X(int, cuEventRecord, (void *, void *)) \
  X(int, cuEventElapsedTime, (float *, void *, void *)) \
  X(int, cuEventDestroy_v2, (void *))

struct mdh_cu_entries {
  MDH_CUDA_ENTRIES(MDH_ENTRY_POINTER)
};

struct mdh_cu_device {
  struct mdh_device common;
  struct mdh_cu_entries entries;
  int handle;
};

MDH_INLINE struct mdh_cu_entries *mdh_cu(struct mdh_device *device)
{
  return &((struct mdh_cu_device *)device)->entries;
}

MDH_INLINE mdh_failure mdh_cu_failure(int status, mdh_failure otherwise)
{
  return !status ? 0 : status == MDH_CU_OUT_OF_MEMORY ? "memory" : otherwise;
}

MDH_APART mdh_failure mdh_cu_enter(struct mdh_device *device)
{
  return mdh_cu_failure(mdh_cu(device)->cuCtxPushCurrent_v2(device->context), "no-device");
}

MDH_APART void mdh_cu_leave(struct mdh_device *device)
{
  void *context;
  mdh_cu(device)->cuCtxPopCurrent_v2(&context);
}

MDH_APART mdh_failure mdh_cu_open(struct mdh_device *device)
{
  struct mdh_cu_entries *cu = mdh_cu(device);
  int *handle = &((struct mdh_cu_device *)device)->handle, count, units, status, queue;
  unsigned long capacity;
  if (!mdh_load_driver("libcuda.so.1", MDH_CUDA_ENTRIES(MDH_ENTRY_NAME), cu))
    return "no-driver";
  if (cu->cuInit(0) || cu->cuDeviceGetCount(&count) ||
      (device->number = device->site ? device->site->number : mdh_chosen_device(count, device->position)) < 0 ||
      cu->cuDeviceGet(handle, (int)device->number) || cu->cuDeviceGetName(device->name, sizeof device->name, *handle) ||
      cu->cuDeviceGetAttribute(&units, MDH_CU_MULTIPROCESSOR_COUNT, *handle) ||
      cu->cuDeviceTotalMem_v2(&capacity, *handle))
    return "no-device";
  device->units = units, device->speed = 4 * units, device->capacity = device->largest_buffer = (long)capacity;
  if ((status = cu->cuDevicePrimaryCtxRetain(&device->context, *handle)) ||
      (status = cu->cuCtxPushCurrent_v2(device->context)))
    return mdh_cu_failure(status, "no-device");
  for (queue = 0; !status && queue < MDH_QUEUES; ++queue)
    status = cu->cuStreamCreate(&device->queues[queue], MDH_CU_STREAM_NON_BLOCKING);
  mdh_cu_leave(device);
  return mdh_cu_failure(status, "no-device");
}

MDH_APART void mdh_cu_close(struct mdh_device *device)
{
  int queue;
  if (!device->context)
    return;
  if (!mdh_cu_enter(device)) {
    for (queue = 0; queue < MDH_QUEUES; ++queue)
      if (device->queues[queue])
        mdh_cu(device)->cuStreamDestroy_v2(device->queues[queue]);
    mdh_cu_leave(device);
  }
  mdh_cu(device)->cuDevicePrimaryCtxRelease_v2(((struct mdh_cu_device *)device)->handle);
}

/* The regions of a unit share an image. Returns the module that another of them has made of it, or null. */
MDH_APART void *mdh_cu_shared_module(const struct mdh_program *program)
{
  const struct mdh_program *other;
  for (other = mdh_programs; other; other = other->next)
    if (other != program && other->code == program->code && other->device == program->device && other->module)
      return other->module;
  return 0;
}

MDH_APART mdh_failure mdh_cu_build(struct mdh_program *program)
{
  struct mdh_cu_entries *cu = mdh_cu(program->device);
  const char *message;
  void *module = mdh_cu_shared_module(program);
  int status = module ? 0 : cu->cuModuleLoadData(&module, program->code);
  long n;
  program->module = status ? 0 : module;
  for (n = 0; !status && n < program->kernel_count; ++n) {
    const struct mdh_kernel *kernel = &program->kernels[n];
    status = cu->cuModuleGetFunction(&program->functions[n], module, kernel->name);
    if (!status && kernel->local_bytes > MDH_CU_USUAL_SHARED_SIZE)
      status = cu->cuFuncSetAttribute(program->functions[n], MDH_CU_MAX_DYNAMIC_SHARED_SIZE, (int)kernel->local_bytes);
  }
  if (status && mdh_traces() && !cu->cuGetErrorString(status, &message))
    mdh_dprintf(MDH_STDERR, "%s\n", message);
  return mdh_cu_failure(status, "build");
}

MDH_APART void mdh_cu_discard(struct mdh_program *program)
{
  if (program->module && !mdh_cu_shared_module(program))
    mdh_cu(program->device)->cuModuleUnload(program->module);
}

MDH_APART void *mdh_cu_allocate(struct mdh_device *device, long bytes)
{
  unsigned long address;
  return mdh_cu(device)->cuMemAlloc_v2(&address, bytes) ? 0 : (void *)address;
}

MDH_APART void mdh_cu_release(struct mdh_device *device, void *buffer)
{
  mdh_cu(device)->cuMemFree_v2((unsigned long)buffer);
}

MDH_APART mdh_failure mdh_cu_copy(struct mdh_device *device, const struct mdh_copy *copy)
{
  struct mdh_cu_entries *cu = mdh_cu(device);
  unsigned long address = (unsigned long)copy->buffer + copy->offset;
  void *stream = device->queues[MDH_COPY_QUEUE];
  int up = copy->direction == MDH_UPLOAD, status;
  if (copy->rows > 1) {
    struct mdh_cu_rows rows = {{0}};
    struct mdh_cu_side *here = up ? &rows.from : &rows.to, *there = up ? &rows.to : &rows.from;
    here->memory_type = MDH_CU_HOST_MEMORY, here->host = copy->host;
    there->memory_type = MDH_CU_DEVICE_MEMORY, there->device = address;
    here->pitch = there->pitch = copy->pitch, rows.width = copy->width, rows.height = copy->rows;
    status = cu->cuMemcpy2DAsync_v2(&rows, stream);
  } else if (up)
    status = cu->cuMemcpyHtoDAsync_v2(address, copy->host, copy->width, stream);
  else
    status = cu->cuMemcpyDtoHAsync_v2(copy->host, address, copy->width, stream);
  return mdh_cu_failure(status, "launch");
}

MDH_APART mdh_failure mdh_cu_launch(struct mdh_device *device, const struct mdh_dispatch *dispatch)
{
  struct mdh_cu_entries *cu = mdh_cu(device);
  const struct mdh_kernel *kernel = dispatch->kernel;
  struct mdh_timer *timer = dispatch->timer;
  void *stream = device->queues[MDH_KERNEL_QUEUE], *values[dispatch->count];
  unsigned long addresses[dispatch->count];
  int status;
  long n;
  for (n = 0; n < dispatch->count; ++n) {
    const struct mdh_parameter *parameter = &dispatch->parameters[n];
    addresses[n] = (unsigned long)parameter->buffer + parameter->shift;
    values[n] = parameter->size ? (void *)parameter->value : &addresses[n];
  }
  if (timer && !cu->cuEventCreate(&timer->events[0], 0) && !cu->cuEventCreate(&timer->events[1], 0))
    cu->cuEventRecord(timer->events[0], stream);
  status = cu->cuLaunchKernel(dispatch->function, (unsigned)dispatch->groups, 1, 1, (unsigned)kernel->items, 1, 1,
                              (unsigned)kernel->local_bytes, stream, values, 0);
  if (timer && timer->events[1])
    cu->cuEventRecord(timer->events[1], stream);
  return mdh_cu_failure(status, "launch");
}

MDH_APART mdh_failure mdh_cu_wait(struct mdh_device *device, int queue)
{
  return mdh_cu_failure(mdh_cu(device)->cuStreamSynchronize(device->queues[queue]), "launch");
}

MDH_APART double mdh_cu_stop(struct mdh_device *device, struct mdh_timer *timer)
{
  float milliseconds = 0;
  int n;
  if (timer->events[1])
    mdh_cu(device)->cuEventElapsedTime(&milliseconds, timer->events[0], timer->events[1]);
  for (n = 0; n < 2; ++n)
    if (timer->events[n])
      mdh_cu(device)->cuEventDestroy_v2(timer->events[n]);
  return 1e3 * (double)milliseconds;
}

static const struct mdh_driver mdh_cuda = {
    "cuda", 1, 1, sizeof(struct mdh_cu_device),
    mdh_cu_open, mdh_cu_close, mdh_cu_enter, mdh_cu_leave, mdh_cu_build, mdh_cu_discard,
    mdh_cu_allocate, mdh_cu_release, mdh_cu_copy, mdh_cu_launch, mdh_cu_wait, mdh_cu_stop};
