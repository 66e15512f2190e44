// The driver API: loading the images that nvcc.py writes, and launching their kernels.
#include "api.h"

#include <dlfcn.h>
#include <string>
#include <sys/mman.h>
#include <unistd.h>

namespace emulation {
namespace {

struct Function {
  const Kernel &kernel;
  unsigned shared_limit = DEFAULT_SHARED_LIMIT;
};

std::deque<Function> &functions = *new std::deque<Function>;
long launches;

struct Launch {
  const Kernel &kernel;
  unsigned blocks, threads, shared_bytes;
  bool fails;
  std::vector<std::string> values;

  void operator()()
  {
    std::vector<void *> addresses;
    for (std::string &value : values)
      addresses.push_back(value.data());
    run_grid(kernel, addresses.data(), blocks, threads, shared_bytes);
    if (fails)
      device.failure = LAUNCH_FAILED;
  }
};

} // namespace

extern "C" {

Result cuModuleLoadData(void **module, const char *image)
{
  ENTER;
  if (strncmp(image + 8, "\177ELF", 4))
    return INVALID_IMAGE;
  ssize_t size;
  memcpy(&size, image, 8);
  int file = memfd_create("module", MFD_CLOEXEC); // stays open, as dlopen tells libraries apart by their paths
  if (file < 0 || write(file, image + 8, size) != size)
    return OUT_OF_MEMORY;
  *module = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  if (!*module)
    fault("%s", dlerror());
  auto runs_on = reinterpret_cast<bool (*)(int)>(dlsym(*module, "emulation_runs_on"));
  return runs_on(device.capability) ? SUCCESS : NO_BINARY_FOR_GPU;
}

Result cuModuleUnload(void *) { return cuCtxSynchronize(); }

Result cuModuleGetFunction(Function **function, void *module, const char *name)
{
  ENTER;
  auto kernel = static_cast<const Kernel *>(dlsym(module, (std::string("emulation_kernel_") + name).c_str()));
  if (!kernel)
    return NOT_FOUND;
  *function = &functions.emplace_back(Function{*kernel});
  return SUCCESS;
}

Result cuFuncSetAttribute(Function *function, int attribute, int value)
{
  constexpr int MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
  ENTER;
  if (attribute != MAX_DYNAMIC_SHARED_SIZE_BYTES)
    fault("function attribute %d is not emulated", attribute);
  if (value < 0 || value > device.shared_limit)
    return INVALID_VALUE;
  function->shared_limit = value;
  return SUCCESS;
}

Result cuLaunchKernel(Function *function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                      unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream *stream, void **parameters,
                      void **extra)
{
  ENTER;
  const Kernel &kernel = function->kernel;
  if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || extra)
    fault("only launches in one dimension, with an array of parameters, are emulated");
  if (!blocks || blocks > 0x7FFFFFFF || !threads || threads > std::min(MOST_THREADS, kernel.most_threads) ||
      shared_bytes > function->shared_limit)
    return INVALID_VALUE;
  if (++launches == device.refused_launch)
    return LAUNCH_OUT_OF_RESOURCES;
  Launch launch = {kernel, blocks, threads, shared_bytes, launches == device.failing_launch, {}};
  for (size_t n = 0; kernel.parameter_sizes[n]; ++n)
    launch.values.emplace_back(static_cast<const char *>(parameters[n]), kernel.parameter_sizes[n]);
  enqueue(stream, std::move(launch));
  return SUCCESS;
}

} // extern "C"
} // namespace emulation
