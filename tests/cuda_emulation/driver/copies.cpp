// cp.async. A real copy lands at any time before its wait, so here the destination is garbage for all that time.
#include "machine.h"

namespace emulation {
namespace {

struct Copy {
  char *destination;
  unsigned size;
  char bytes[16];
  void complete() const { memcpy(destination, bytes, size); }
};

std::vector<InFlight<Copy>> &copies = *new std::vector<InFlight<Copy>>;

InFlight<Copy> &own_copies()
{
  copies.resize(blockDim.x);
  return copies[threadIdx.x];
}

} // namespace

void copy_async(unsigned destination, unsigned long source, unsigned size, unsigned source_size)
{
  if (source_size > size)
    fault("cp.async reads %u bytes for a copy of %u", source_size, size);
  if (source % size)
    fault("misaligned access: cp.async of %u bytes from %#lx", size, source);
  Copy copy = {shared_bytes(destination, size), size, {}};
  std::copy_n(global_bytes(source, source_size), source_size, copy.bytes);
  fill_with_garbage(copy.destination, size);
  own_copies().start(copy);
}

void commit_copies() { own_copies().commit(); }
void wait_for_copies(unsigned groups_left) { own_copies().wait(groups_left); }
void end_copies() { copies.clear(); }

} // namespace emulation
