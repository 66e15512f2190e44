// The driver API: the one device, and its primary context.
#include "api.h"

#include <dlfcn.h>
#include <unistd.h>

namespace emulation {

Device device;
std::mutex api_lock;

namespace {

pid_t owner; // as with the real driver, a forked child cannot go on using the device
Result initial_status = NOT_INITIALIZED;
thread_local int pushed_contexts;

double setting(const char *name, double otherwise)
{
  const char *text = getenv(name);
  return text && *text ? atof(text) : otherwise;
}

Result initialise()
{
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && *visible != '0')
    return NO_DEVICE;
  int capability = setting("CUDA_EMULATION_CAPABILITY", 9.0) * 10 + 0.5;
  int shared_kib = capability < 80 ? 64 : capability == 80 ? 163 : capability >= 90 && capability < 120 ? 227 : 99;
  device = {capability,
            int(setting("CUDA_EMULATION_MULTIPROCESSORS", 4)),
            shared_kib << 10,
            size_t(setting("CUDA_EMULATION_MEMORY", 2ul << 30)),
            long(setting("CUDA_EMULATION_REFUSED_LAUNCH", 0)),
            long(setting("CUDA_EMULATION_FAILING_LAUNCH", 0)),
            SUCCESS};
  // Modules refer to this library's symbols, which the program may have loaded privately.
  dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  return SUCCESS;
}

Result device_status(int number = 0)
{
  return owner != getpid() || initial_status ? NOT_INITIALIZED : number ? INVALID_DEVICE : SUCCESS;
}

int attribute(int which)
{
  switch (which) {
  case 1: // MAX_THREADS_PER_BLOCK
    return MOST_THREADS;
  case 5:  // MAX_GRID_DIM_X
  case 11: // MAX_PITCH
    return 0x7FFFFFFF;
  case 8: // MAX_SHARED_MEMORY_PER_BLOCK
    return DEFAULT_SHARED_LIMIT;
  case 10: // WARP_SIZE
    return WARP;
  case 16: // MULTIPROCESSOR_COUNT
    return device.multiprocessors;
  case 75: // COMPUTE_CAPABILITY_MAJOR
    return device.capability / 10;
  case 76: // COMPUTE_CAPABILITY_MINOR
    return device.capability % 10;
  case 97: // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    return device.shared_limit;
  default:
    fault("device attribute %d is not emulated", which);
  }
}

template <class T> Result answer(T *place, std::type_identity_t<T> value, int number = 0)
{
  Result status = device_status(number);
  if (!status)
    *place = value;
  return status;
}

} // namespace

Result context_status()
{
  Result status = device_status();
  return status ? status : pushed_contexts ? device.failure : INVALID_CONTEXT;
}

extern "C" {

Result cuInit(unsigned)
{
  std::lock_guard lock(api_lock);
  if (!owner)
    owner = getpid(), initial_status = initialise();
  return owner == getpid() ? initial_status : NOT_INITIALIZED;
}

Result cuDeviceGetCount(int *count) { return answer(count, 1); }
Result cuDeviceGet(int *handle, int number) { return answer(handle, 0, number); }
Result cuDeviceGetAttribute(int *value, int which, int number) { return answer(value, attribute(which), number); }
Result cuDeviceTotalMem_v2(size_t *bytes, int number) { return answer(bytes, device.memory, number); }

Result cuDeviceGetName(char *name, int size, int number)
{
  snprintf(name, size, "Emulated sm_%d", device.capability);
  return device_status(number);
}

Result cuDevicePrimaryCtxRetain(void **context, int number) { return answer(context, &device, number); }
Result cuPointerGetAttribute(int *number, int, unsigned long) { return answer(number, 0, 0); }
Result cuDevicePrimaryCtxRelease_v2(int number) { return device_status(number); }

Result cuCtxPushCurrent_v2(void *context)
{
  if (context != &device)
    return INVALID_CONTEXT;
  ++pushed_contexts;
  return device_status();
}

Result cuCtxPopCurrent_v2(void **context)
{
  if (!pushed_contexts)
    return INVALID_CONTEXT;
  --pushed_contexts;
  return answer(context, &device);
}

Result cuGetErrorString(int result, const char **text)
{
  thread_local char buffer[40];
  snprintf(buffer, sizeof buffer, "emulated CUDA error %d", result);
  *text = buffer;
  return SUCCESS;
}

} // extern "C"
} // namespace emulation
