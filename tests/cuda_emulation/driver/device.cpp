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
thread_local struct {
  void *contexts[16];
  int top;
} current;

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
  return status ? status : current.contexts[current.top] ? device.failure : INVALID_CONTEXT;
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
Result cuDevicePrimaryCtxRelease_v2(int number) { return device_status(number); }
Result cuCtxGetCurrent(void **context) { return answer(context, current.contexts[current.top]); }
Result cuCtxSetCurrent(void *context) { return answer(&current.contexts[current.top], context); }

Result cuCtxPushCurrent_v2(void *context)
{
  if (++current.top == std::ssize(current.contexts))
    fault("contexts are pushed, but not popped");
  return cuCtxSetCurrent(context);
}

Result cuCtxPopCurrent_v2(void **context)
{
  if (!current.top)
    return INVALID_CONTEXT;
  if (context)
    cuCtxGetCurrent(context);
  --current.top;
  return device_status();
}

Result cuGetErrorName(int result, const char **name)
{
#define NAME(each) result == each ? "CUDA_ERROR_" #each:
  *name = NAME(INVALID_VALUE) NAME(OUT_OF_MEMORY) NAME(NOT_INITIALIZED) NAME(NO_DEVICE) NAME(INVALID_DEVICE)
      NAME(INVALID_IMAGE) NAME(INVALID_CONTEXT) NAME(NO_BINARY_FOR_GPU) NAME(INVALID_HANDLE) NAME(NOT_FOUND)
      NAME(NOT_READY) NAME(LAUNCH_OUT_OF_RESOURCES) NAME(LAUNCH_FAILED) "CUDA_SUCCESS";
#undef NAME
  return SUCCESS;
}

} // extern "C"
} // namespace emulation
