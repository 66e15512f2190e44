// The driver API: allocations and copies.
#include "api.h"

#include <map>

namespace emulation {
namespace {

// CUDA_MEMCPY2D is two of these, then a width and a height.
struct Side {
  size_t x, y;
  enum { HOST = 1, DEVICE } memory;
  const void *host;
  unsigned long device;
  void *array;
  size_t pitch;

  char *row(size_t n) const { return (memory == HOST ? (char *)host : (char *)device) + (y + n) * pitch + x; }
};

struct Transfer {
  Side from, to;
  size_t width, height;

  void check_bounds() const
  {
    for (const Side &side : {from, to})
      if (side.memory == Side::DEVICE)
        global_bytes((unsigned long)side.row(0), (height - 1) * side.pitch + width);
  }

  void operator()() const
  {
    check_bounds();
    for (size_t n = 0; n < height; ++n)
      memcpy(to.row(n), from.row(n), width);
  }
};

std::map<const char *, size_t> &pinned = *new std::map<const char *, size_t>;

bool is_pageable(const Side &side)
{
  auto holds = [&](auto area) { return size_t(side.row(0) - area.first) < area.second; };
  return side.memory == Side::HOST && std::ranges::none_of(pinned, holds);
}

Side on_host(const void *address, size_t pitch = 0) { return {0, 0, Side::HOST, address, 0, nullptr, pitch}; }
Side on_device(unsigned long address) { return {0, 0, Side::DEVICE, nullptr, address, nullptr, 0}; }

// As in the real driver, a pageable source is read before the call returns, and a pageable destination is written.
Result transfer(Transfer copy, Stream *stream)
{
  ENTER;
  if (!copy.width || !copy.height)
    return SUCCESS;
  copy.check_bounds();
  if (is_pageable(copy.from) && copy.to.memory == Side::DEVICE) {
    std::vector<char> staged(copy.width * copy.height);
    Transfer{copy.from, on_host(staged.data(), copy.width), copy.width, copy.height}();
    enqueue(stream, [copy, staged = std::move(staged)]() mutable {
      copy.from = on_host(staged.data(), copy.width);
      copy();
    });
    return SUCCESS;
  }
  enqueue(stream, copy);
  return is_pageable(copy.to) ? finish(stream) : SUCCESS;
}

} // namespace

extern "C" {

Result cuMemAlloc_v2(char **address, size_t size)
{
  ENTER;
  if (!size)
    return INVALID_VALUE;
  if (size > device.memory - global_bytes_in_use())
    return OUT_OF_MEMORY;
  *address = allocate_global(size);
  return SUCCESS;
}

Result cuMemFree_v2(unsigned long address)
{
  ENTER;
  finish_all();
  if (address)
    free_global(address);
  return device.failure;
}

Result cuMemHostAlloc(char **address, size_t size, unsigned)
{
  ENTER;
  if (posix_memalign(reinterpret_cast<void **>(address), 4096, size))
    return OUT_OF_MEMORY;
  fill_with_garbage(*address, size);
  pinned[*address] = size;
  return SUCCESS;
}

Result cuMemFreeHost(char *address)
{
  ENTER;
  finish_all();
  pinned.erase(address);
  free(address);
  return device.failure;
}

Result cuMemcpyHtoDAsync_v2(unsigned long to, const void *from, size_t size, Stream *stream)
{
  return transfer({on_host(from), on_device(to), size, 1}, stream);
}

Result cuMemcpyDtoHAsync_v2(void *to, unsigned long from, size_t size, Stream *stream)
{
  return transfer({on_device(from), on_host(to), size, 1}, stream);
}

Result cuMemcpyHtoD_v2(unsigned long to, const void *from, size_t size)
{
  Result result = cuMemcpyHtoDAsync_v2(to, from, size, nullptr);
  finish_all();
  return result;
}

Result cuMemcpyDtoH_v2(void *to, unsigned long from, size_t size)
{
  Result result = cuMemcpyDtoHAsync_v2(to, from, size, nullptr);
  finish_all();
  return result;
}

Result cuMemcpy2DAsync_v2(const Transfer *copy, Stream *stream)
{
  for (const Side &side : {copy->from, copy->to})
    if (side.pitch < side.x + copy->width || side.pitch > 0x7FFFFFFF)
      return INVALID_VALUE;
  return transfer(*copy, stream);
}

} // extern "C"
} // namespace emulation
