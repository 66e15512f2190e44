// Global and shared memory, laid out so that stray accesses show.
#include "machine.h"

#include <sys/mman.h>
#include <unistd.h>

namespace emulation {
namespace {

constexpr size_t GUARD = 1 << 20;       // wide enough to catch a row too many
constexpr unsigned FIRST_SHARED = 1024; // the hardware reserves the addresses below
constexpr unsigned char CANARY = 0xFD;

std::vector<Guarded *> &allocations = *new std::vector<Guarded *>; // programs free memory in their destructors

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

bool only_canaries(const char *from, const char *to)
{
  return from == to || (*from == char(CANARY) && !memcmp(from, from + 1, to - from - 1));
}

} // namespace

char *shared_memory;
size_t shared_size;

void fill_with_garbage(char *start, size_t size)
{
  // NaNs spoil a sum even when multiplied by zero. Huge values spoil a minimum or maximum, which ignores NaNs.
  constexpr unsigned pattern[] = {~0u, ~0u, 0x7F7F7F7F, 0x7F7F7F7F, 0xFEFEFEFE, 0xFEFEFEFE};
  memcpy(start, pattern, std::min(size, sizeof pattern));
  for (size_t done = sizeof pattern; done < size; done *= 2)
    memcpy(start + done, start, std::min(done, size - done));
}

Guarded::Guarded(size_t size, size_t alignment) : size(size)
{
  size_t mapped = round_up(size, getpagesize());
  void *area = mmap(nullptr, mapped + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  first_page = static_cast<char *>(area) + GUARD;
  if (area == MAP_FAILED || (mapped && mprotect(first_page, mapped, PROT_READ | PROT_WRITE)))
    fault("the host cannot spare %zu bytes", size);
  end = first_page + mapped;
  start = end - round_up(size, alignment);
  std::fill(first_page, start, CANARY);
  fill_with_garbage(start, size);
  std::fill(start + size, end, CANARY);
}

Guarded::~Guarded() { munmap(first_page - GUARD, end - first_page + 2 * GUARD); }

bool Guarded::holds(unsigned long address, size_t bytes) const
{
  return bytes <= size && address - (unsigned long)start <= size - bytes;
}

bool Guarded::intact() const { return only_canaries(first_page, start) && only_canaries(start + size, end); }

char *allocate_global(size_t size) { return allocations.emplace_back(new Guarded(size, 256))->start; }

void free_global(unsigned long address)
{
  auto found = std::ranges::find(allocations, (char *)address, &Guarded::start);
  if (found == allocations.end())
    fault("%#lx is freed, but is not allocated", address);
  delete *found;
  allocations.erase(found);
}

size_t global_bytes_in_use()
{
  size_t total = 0;
  for (const Guarded *each : allocations)
    total += each->size;
  return total;
}

char *global_bytes(unsigned long address, size_t size)
{
  if (size && std::ranges::none_of(allocations, [&](const Guarded *each) { return each->holds(address, size); }))
    fault("access out of bounds: %zu bytes of global memory at %#lx", size, address);
  return (char *)address;
}

void check_global_canaries()
{
  for (const Guarded *each : allocations)
    if (!each->intact())
      fault("some thread wrote out of bounds, beside an allocation of %zu bytes", each->size);
}

unsigned shared_address(const void *pointer) { return (const char *)pointer - shared_memory + FIRST_SHARED; }

char *shared_bytes(unsigned address, unsigned size)
{
  size_t offset = address - FIRST_SHARED;
  if (offset + size > shared_size)
    fault("access out of bounds: %u bytes at offset %d of shared memory", size, int(offset));
  if (offset % size)
    fault("misaligned access: %u bytes at offset %zu of shared memory", size, offset);
  return shared_memory + offset;
}

} // namespace emulation
