// What the parts of the driver's library share.
#pragma once
#include "../instructions.h"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace emulation {

constexpr unsigned WARP = 32, MOST_THREADS = 1024;

// faults.cpp

[[noreturn, gnu::format(printf, 1, 2)]] void fault(const char *format, ...);

// While one exists, faults name the kernel and the thread, and signals are reported as faults.
struct Running {
  explicit Running(const Kernel &);
  ~Running();
};

// memory.cpp

void fill_with_garbage(char *start, size_t size);

// Garbage between guard pages. Canaries fill what the alignment leaves over.
class Guarded {
public:
  Guarded(size_t size, size_t alignment);
  Guarded(const Guarded &) = delete;
  ~Guarded();
  bool holds(unsigned long address, size_t bytes) const;
  bool intact() const;

  char *start;
  const size_t size;

private:
  char *first_page, *end;
};

char *allocate_global(size_t size);
void free_global(unsigned long address);
size_t global_bytes_in_use();
char *global_bytes(unsigned long address, size_t size);
void check_global_canaries();

extern size_t shared_size;
char *shared_bytes(unsigned address, unsigned size);

// scheduler.cpp

void run_grid(const Kernel &, void **parameters, unsigned blocks, unsigned threads, size_t shared_bytes);

// The operands that each lane of the current warp brought to a collective instruction. Absent lanes are null.
using Lanes = const void *const *;
// Waits for the rest of the warp. `perform` then runs once for all its lanes.
void collective(int line, void (*perform)(Lanes), const void *operands);

// copies.cpp and wgmma.cpp: the work that is in flight when a block ends.

void end_copies();
void end_wgmma();

// Asynchronous operations, which complete a committed group at a time and only when waited for.
template <class Operation> class InFlight {
public:
  void start(Operation operation) { operations.push_back(std::move(operation)); }
  void commit() { group_ends.push_back(completed + operations.size()); }

  void wait(unsigned groups_left)
  {
    if (group_ends.size() <= groups_left)
      return;
    size_t count = group_ends[group_ends.size() - groups_left - 1] - completed;
    for (size_t n = 0; n < count; ++n)
      operations[n].complete();
    completed += count;
    operations.erase(operations.begin(), operations.begin() + count);
    group_ends.erase(group_ends.begin(), group_ends.end() - groups_left);
  }

private:
  std::vector<Operation> operations;
  std::vector<size_t> group_ends;
  size_t completed = 0;
};

// matrices.cpp

// The 32 bytes that one instruction reads along k, from a row of A or a column of B.
struct Slice {
  unsigned words[8];
};

// The product of 16 rows of A and 8 columns of B, as the four values that each lane holds.
struct Tile {
  Tile(Type a_type, const Slice *rows, Type b_type, const Slice *columns);
  void add_to(unsigned lane, void *const *sums) const;

  float values[16][8];
  bool is_integer;
};

} // namespace emulation
