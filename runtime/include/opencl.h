/* OpenCL 1.2, through the ICD loader. */

enum {
  MDH_CL_ALLOCATION_FAILURE = -4,
  MDH_CL_OUT_OF_HOST_MEMORY = -6,
  MDH_CL_GPU = 4,
  MDH_CL_DENORMALS = 1,
  MDH_CL_ROUNDED_DIVIDE_SQRT = 1 << 7,
  MDH_CL_PROFILING = 2,
  MDH_CL_READ_WRITE = 1,
  MDH_CL_DEVICE_TYPE = 0x1000,
  MDH_CL_COMPUTE_UNITS = 0x1002,
  MDH_CL_MEGAHERTZ = 0x100c,
  MDH_CL_LARGEST_BUFFER = 0x1010,
  MDH_CL_SINGLE_CONFIG = 0x101b,
  MDH_CL_GLOBAL_MEMORY_SIZE = 0x101f,
  MDH_CL_DEVICE_NAME = 0x102b,
  MDH_CL_DRIVER_VERSION = 0x102d,
  MDH_CL_DOUBLE_CONFIG = 0x1032,
  MDH_CL_BINARY_SIZES = 0x1165,
  MDH_CL_BINARIES = 0x1166,
  MDH_CL_BUILD_LOG = 0x1183,
  MDH_CL_COMMAND_START = 0x1282,
  MDH_CL_COMMAND_END = 0x1283
};
#define MDH_CL_ANY_TYPE 0xfffffffful

enum { MDH_MOST_PLATFORMS = 16 };

typedef unsigned long mdh_size;

#define MDH_CL_QUERY unsigned, mdh_size, void *, mdh_size *
#define MDH_CL_EVENTS unsigned, void *const *, void **
#define MDH_CL_LINE void *, void *, unsigned, mdh_size, mdh_size, void *, MDH_CL_EVENTS
#define MDH_CL_RECTANGLE void *, void *, unsigned, const mdh_size *, const mdh_size *, const mdh_size *, \
    mdh_size, mdh_size, mdh_size, mdh_size, void *, MDH_CL_EVENTS

#define MDH_OPENCL_ENTRIES(X) \
  X(int, clGetPlatformIDs, (unsigned, void **, unsigned *)) \
  X(int, clGetDeviceIDs, (void *, unsigned long, unsigned, void **, unsigned *)) \
  X(int, clGetDeviceInfo, (void *, MDH_CL_QUERY)) \
  X(void *, clCreateContext, (const long *, unsigned, void *const *, void *, void *, int *)) \
  X(int, clRetainContext, (void *)) \
  X(int, clReleaseContext, (void *)) \
  X(void *, clCreateCommandQueue, (void *, void *, unsigned long, int *)) \
  X(int, clReleaseCommandQueue, (void *)) \
  X(void *, clCreateProgramWithSource, (void *, unsigned, const char **, const mdh_size *, int *)) \
  X(void *, clCreateProgramWithBinary, (void *, unsigned, void *const *, const mdh_size *, char **, int *, int *)) \
  X(int, clBuildProgram, (void *, unsigned, void *const *, const char *, void *, void *)) \
  X(int, clGetProgramInfo, (void *, MDH_CL_QUERY)) \
  X(int, clGetProgramBuildInfo, (void *, void *, MDH_CL_QUERY)) \
  X(int, clReleaseProgram, (void *)) \
  X(void *, clCreateKernel, (void *, const char *, int *)) \
  X(int, clSetKernelArg, (void *, unsigned, mdh_size, const void *)) \
  X(int, clReleaseKernel, (void *)) \
  X(void *, clCreateBuffer, (void *, unsigned long, mdh_size, void *, int *)) \
  X(int, clReleaseMemObject, (void *)) \
  X(int, clEnqueueWriteBuffer, (MDH_CL_LINE)) \
  X(int, clEnqueueReadBuffer, (MDH_CL_LINE)) \
  X(int, clEnqueueWriteBufferRect, (MDH_CL_RECTANGLE)) \
  X(int, clEnqueueReadBufferRect, (MDH_CL_RECTANGLE)) \
  X(int, clEnqueueNDRangeKernel, (void *, void *, unsigned, const mdh_size *, const mdh_size *, const mdh_size *, \
                                  MDH_CL_EVENTS)) \
  X(int, clFlush, (void *)) \
  X(int, clFinish, (void *)) \
  X(int, clWaitForEvents, (unsigned, void *const *)) \
  X(int, clRetainEvent, (void *)) \
  X(int, clGetEventProfilingInfo, (void *, MDH_CL_QUERY)) \
  X(int, clReleaseEvent, (void *))

struct mdh_cl_entries {
  MDH_OPENCL_ENTRIES(MDH_ENTRY_POINTER)
};

struct mdh_cl_device {
  struct mdh_device common;
  struct mdh_cl_entries entries;
  void *handle;
  void *latest_kernel; /* its event, since clFinish need not report a kernel that failed */
};

MDH_INLINE struct mdh_cl_device *mdh_cl_own(struct mdh_device *device)
{
  return (struct mdh_cl_device *)device;
}

MDH_INLINE struct mdh_cl_entries *mdh_cl(struct mdh_device *device)
{
  return &mdh_cl_own(device)->entries;
}

MDH_INLINE mdh_failure mdh_cl_failure(int status, mdh_failure otherwise)
{
  if (status == MDH_CL_ALLOCATION_FAILURE || status == MDH_CL_OUT_OF_HOST_MEMORY)
    return "memory";
  return status ? otherwise : 0;
}

/* A property of up to 64 bits, or 0. Both hosts are little-endian. */
MDH_APART unsigned long mdh_cl_property(struct mdh_cl_entries *cl, void *handle, unsigned name)
{
  unsigned long value = 0;
  cl->clGetDeviceInfo(handle, name, sizeof value, &value, 0);
  return value;
}

/* Lists the devices of all platforms, GPUs first, and returns their number. */
MDH_APART long mdh_cl_list(struct mdh_cl_entries *cl, void **listed)
{
  void *platforms[MDH_MOST_PLATFORMS], *handles[MDH_MOST_DEVICES];
  unsigned platform_count, found, count = 0, placed = 0, n;
  int gpus;
  if (cl->clGetPlatformIDs(MDH_MOST_PLATFORMS, platforms, &platform_count))
    return 0;
  for (n = 0; n < platform_count && n < MDH_MOST_PLATFORMS && count < MDH_MOST_DEVICES; ++n)
    if (!cl->clGetDeviceIDs(platforms[n], MDH_CL_ANY_TYPE, MDH_MOST_DEVICES - count, handles + count, &found))
      count += found;
  for (gpus = 1; gpus >= 0; --gpus)
    for (n = 0; n < count && n < MDH_MOST_DEVICES; ++n)
      if (!!(mdh_cl_property(cl, handles[n], MDH_CL_DEVICE_TYPE) & MDH_CL_GPU) == gpus)
        listed[placed++] = handles[n];
  return placed;
}

MDH_APART mdh_failure mdh_cl_open(struct mdh_device *device)
{
  struct mdh_cl_entries *cl = mdh_cl(device);
  void *listed[MDH_MOST_DEVICES], *handle;
  int status, queue;
  if (!mdh_load_driver("libOpenCL.so.1", MDH_OPENCL_ENTRIES(MDH_ENTRY_NAME), cl))
    return "no-driver";
  if (!device->site && (device->number = mdh_chosen_device(mdh_cl_list(cl, listed), device->position)) < 0)
    return "no-device";
  handle = mdh_cl_own(device)->handle = device->site ? device->site->handle : listed[device->number];
  device->units = (long)mdh_cl_property(cl, handle, MDH_CL_COMPUTE_UNITS);
  device->speed = device->units * (double)mdh_cl_property(cl, handle, MDH_CL_MEGAHERTZ) /
                  (mdh_cl_property(cl, handle, MDH_CL_DEVICE_TYPE) & MDH_CL_GPU ? 400 : 6000);
  device->capacity = (long)mdh_cl_property(cl, handle, MDH_CL_GLOBAL_MEMORY_SIZE);
  device->largest_buffer = (long)mdh_cl_property(cl, handle, MDH_CL_LARGEST_BUFFER);
  cl->clGetDeviceInfo(handle, MDH_CL_DEVICE_NAME, sizeof device->name - 1, device->name, 0);
  if (!device->site)
    device->context = cl->clCreateContext(0, 1, &handle, 0, 0, &status);
  else if (!(status = cl->clRetainContext(device->site->context)))
    device->context = device->site->context;
  for (queue = 0; !status && queue < MDH_QUEUES; ++queue)
    device->queues[queue] = cl->clCreateCommandQueue(device->context, handle, mdh_traces() * MDH_CL_PROFILING, &status);
  return mdh_cl_failure(status, "no-device");
}

MDH_APART void mdh_cl_close(struct mdh_device *device)
{
  int queue;
  for (queue = 0; queue < MDH_QUEUES; ++queue)
    if (device->queues[queue])
      mdh_cl(device)->clReleaseCommandQueue(device->queues[queue]);
  if (device->context)
    mdh_cl(device)->clReleaseContext(device->context);
}

MDH_APART mdh_failure mdh_cl_enter(struct mdh_device *device)
{
  return 0;
}

MDH_APART void mdh_cl_leave(struct mdh_device *device)
{
}

MDH_APART void mdh_cl_discard(struct mdh_program *program)
{
  long n;
  for (n = 0; n < program->kernel_count; ++n)
    if (program->functions[n])
      mdh_cl(program->device)->clReleaseKernel(program->functions[n]), program->functions[n] = 0;
  if (program->module)
    mdh_cl(program->device)->clReleaseProgram(program->module), program->module = 0;
}

/* Some drivers print warnings on the program's stderr. */
MDH_INLINE const char *mdh_cl_options(const struct mdh_program *program)
{
  return program->needs & MDH_NEEDS_FLOAT ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
}

MDH_APART int mdh_cl_make_kernels(struct mdh_program *program)
{
  struct mdh_cl_entries *cl = mdh_cl(program->device);
  int status = cl->clBuildProgram(program->module, 0, 0, mdh_cl_options(program), 0, 0);
  long n;
  for (n = 0; !status && n < program->kernel_count; ++n)
    program->functions[n] = cl->clCreateKernel(program->module, program->kernels[n].name, &status);
  return status;
}

MDH_APART unsigned long mdh_cl_key(const struct mdh_program *program)
{
  struct mdh_cl_device *own = mdh_cl_own(program->device);
  char version[256] = "";
  unsigned long key = mdh_hash_text(mdh_hash_text(1 + program->device->seat, program->code), mdh_cl_options(program));
  own->entries.clGetDeviceInfo(own->handle, MDH_CL_DRIVER_VERSION, sizeof version - 1, version, 0);
  return mdh_hash_text(mdh_hash_text(key, own->common.name), version);
}

MDH_APART int mdh_cl_restore(struct mdh_program *program, const char *path, unsigned long key)
{
  struct mdh_cl_device *own = mdh_cl_own(program->device);
  void *context = program->device->context;
  mdh_size size;
  char *binary = mdh_read_binary(path, key, &size);
  if (binary)
    program->module = own->entries.clCreateProgramWithBinary(context, 1, &own->handle, &size, &binary, 0, 0);
  __builtin_free(binary);
  if (program->module && mdh_cl_make_kernels(program))
    mdh_cl_discard(program);
  return program->module != 0;
}

MDH_APART void mdh_cl_save(const struct mdh_program *program, const char *path, unsigned long key)
{
  struct mdh_cl_entries *cl = mdh_cl(program->device);
  mdh_size size;
  char *binary;
  if (cl->clGetProgramInfo(program->module, MDH_CL_BINARY_SIZES, sizeof size, &size, 0) || size > MDH_LARGEST_BINARY)
    return;
  binary = (char *)__builtin_malloc(size);
  if (binary && !cl->clGetProgramInfo(program->module, MDH_CL_BINARIES, sizeof binary, &binary, 0))
    mdh_write_binary(path, key, binary, size);
  __builtin_free(binary);
}

MDH_APART void mdh_cl_print_log(const struct mdh_program *program)
{
  struct mdh_cl_device *own = mdh_cl_own(program->device);
  mdh_size size = 0;
  char *text;
  own->entries.clGetProgramBuildInfo(program->module, own->handle, MDH_CL_BUILD_LOG, 0, 0, &size);
  text = (char *)__builtin_calloc(size + 1, 1);
  if (text && !own->entries.clGetProgramBuildInfo(program->module, own->handle, MDH_CL_BUILD_LOG, size, text, 0))
    mdh_dprintf(MDH_STDERR, "%s\n", text);
  __builtin_free(text);
}

/* Oclgrind computes with the host's arithmetic, though it promises less. */
MDH_APART mdh_failure mdh_cl_lacks(struct mdh_cl_device *own, int needs)
{
  unsigned long exact = MDH_CL_DENORMALS | MDH_CL_ROUNDED_DIVIDE_SQRT;
  if (needs & MDH_NEEDS_DOUBLE && !mdh_cl_property(&own->entries, own->handle, MDH_CL_DOUBLE_CONFIG))
    return "no-double";
  if (needs & MDH_NEEDS_FLOAT && exact & ~mdh_cl_property(&own->entries, own->handle, MDH_CL_SINGLE_CONFIG) &&
      __builtin_strcmp(own->common.name, "Oclgrind Simulator"))
    return "precision";
  return 0;
}

/* To make a binary, PoCL compiles every kernel, used or not, and takes a minute over some that have barriers. Its own
   cache serves for those. */
MDH_APART int mdh_cl_is_worth_saving(const struct mdh_program *program)
{
  struct mdh_cl_device *own = mdh_cl_own(program->device);
  return mdh_cl_property(&own->entries, own->handle, MDH_CL_DEVICE_TYPE) & MDH_CL_GPU ||
         !__builtin_strstr(program->code, "barrier(");
}

/* PoCL 3.1 can fail an assertion when two programs of the same text run at once, so each seat adds its own line. */
MDH_APART mdh_failure mdh_cl_build(struct mdh_program *program)
{
  struct mdh_device *device = program->device;
  mdh_failure lack = mdh_cl_lacks(mdh_cl_own(device), program->needs);
  unsigned long key = mdh_cl_key(program);
  char path[MDH_LONGEST_PATH], mark[48];
  const char *texts[2];
  int cached = mdh_binary_path(key, path), status;
  if (lack || (cached && mdh_cl_restore(program, path, key)))
    return lack;
  mdh_snprintf(mark, sizeof mark, "\ntypedef int mdh_seat_%ld;\n", device->seat);
  texts[0] = program->code, texts[1] = mark;
  program->module = mdh_cl(device)->clCreateProgramWithSource(device->context, 2, texts, 0, &status);
  if (!status && (status = mdh_cl_make_kernels(program)) && mdh_traces())
    mdh_cl_print_log(program);
  if (!status && cached && mdh_cl_is_worth_saving(program))
    mdh_cl_save(program, path, key);
  return mdh_cl_failure(status, "build");
}

MDH_APART void *mdh_cl_allocate(struct mdh_device *device, long bytes)
{
  return mdh_cl(device)->clCreateBuffer(device->context, MDH_CL_READ_WRITE, bytes, 0, 0);
}

MDH_APART void mdh_cl_release(struct mdh_device *device, void *buffer)
{
  mdh_cl(device)->clReleaseMemObject(buffer);
}

/* It blocks, which is the simplest way to hear of a copy that fails. */
MDH_APART mdh_failure mdh_cl_copy(struct mdh_device *device, const struct mdh_copy *copy)
{
  struct mdh_cl_entries *cl = mdh_cl(device);
  void *queue = device->queues[MDH_COPY_QUEUE];
  int up = copy->direction == MDH_UPLOAD, status;
  if (copy->rows > 1) {
    mdh_size there[3] = {0}, here[3] = {0}, shape[3];
    there[0] = copy->offset, shape[0] = copy->width, shape[1] = copy->rows, shape[2] = 1;
    status = (up ? cl->clEnqueueWriteBufferRect : cl->clEnqueueReadBufferRect)(
        queue, copy->buffer, 1, there, here, shape, copy->pitch, 0, copy->pitch, 0, copy->host, 0, 0, 0);
  } else
    status = (up ? cl->clEnqueueWriteBuffer : cl->clEnqueueReadBuffer)(
        queue, copy->buffer, 1, copy->offset, copy->width, copy->host, 0, 0, 0);
  return mdh_cl_failure(status, "launch");
}

MDH_APART int mdh_cl_pass(struct mdh_cl_entries *cl, const struct mdh_dispatch *dispatch)
{
  const struct mdh_parameter *parameter = dispatch->parameters;
  unsigned position = 0;
  int status = 0;
  for (; !status && parameter < dispatch->parameters + dispatch->count; ++parameter)
    if (parameter->size)
      status = cl->clSetKernelArg(dispatch->function, position++, parameter->size, parameter->value);
    else if (!(status = cl->clSetKernelArg(dispatch->function, position++, sizeof(void *), &parameter->buffer)))
      status = cl->clSetKernelArg(dispatch->function, position++, sizeof(long), &parameter->shift);
  return status;
}

MDH_APART mdh_failure mdh_cl_launch(struct mdh_device *device, const struct mdh_dispatch *dispatch)
{
  struct mdh_cl_entries *cl = mdh_cl(device);
  void *queue = device->queues[MDH_KERNEL_QUEUE], **latest = &mdh_cl_own(device)->latest_kernel, *event;
  mdh_size items = dispatch->kernel->items, all_items = items * dispatch->groups;
  int status = mdh_cl_pass(cl, dispatch);
  if (!status)
    status = cl->clEnqueueNDRangeKernel(queue, dispatch->function, 1, 0, &all_items, &items, 0, 0, &event);
  if (status)
    return mdh_cl_failure(status, "launch");
  if (*latest)
    cl->clReleaseEvent(*latest);
  *latest = event;
  if (dispatch->timer)
    cl->clRetainEvent(dispatch->timer->events[0] = event);
  cl->clFlush(queue);
  return 0;
}

MDH_APART mdh_failure mdh_cl_wait(struct mdh_device *device, int queue)
{
  struct mdh_cl_entries *cl = mdh_cl(device);
  void **latest = &mdh_cl_own(device)->latest_kernel;
  int status = cl->clFinish(device->queues[queue]);
  if (queue == MDH_KERNEL_QUEUE && *latest) {
    int outcome = cl->clWaitForEvents(1, latest);
    status = status ? status : outcome;
    cl->clReleaseEvent(*latest), *latest = 0;
  }
  return mdh_cl_failure(status, "launch");
}

MDH_APART double mdh_cl_stop(struct mdh_device *device, struct mdh_timer *timer)
{
  struct mdh_cl_entries *cl = mdh_cl(device);
  unsigned long start = 0, end = 0;
  if (timer->events[0]) {
    cl->clGetEventProfilingInfo(timer->events[0], MDH_CL_COMMAND_START, sizeof start, &start, 0);
    cl->clGetEventProfilingInfo(timer->events[0], MDH_CL_COMMAND_END, sizeof end, &end, 0);
    cl->clReleaseEvent(timer->events[0]);
  }
  return (end - start) * 1e-3;
}

/* OpenCL leaves it undefined what a buffer holds if one queue changes it while another uses it. */
static const struct mdh_driver mdh_opencl = {
    "opencl", 0, 0, sizeof(struct mdh_cl_device),
    mdh_cl_open, mdh_cl_close, mdh_cl_enter, mdh_cl_leave, mdh_cl_build, mdh_cl_discard,
    mdh_cl_allocate, mdh_cl_release, mdh_cl_copy, mdh_cl_launch, mdh_cl_wait, mdh_cl_stop};
