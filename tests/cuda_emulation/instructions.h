// What compiled kernels ask of the driver's library. No system header is included, so that kernels compile quickly.
// A `line` tells one barrier or collective instruction from another. Results go through `void *` operands.
#pragma once

namespace emulation {

struct Kernel {
  const char *name;
  unsigned most_threads;
  const unsigned *parameter_sizes; // ends with 0
  void (*call)(void **parameters);
};

struct Index {
  unsigned x, y, z;
};

extern Index threadIdx, blockIdx, blockDim, gridDim;
extern char *shared_memory;

unsigned shared_address(const void *pointer);
void barrier(int line);
unsigned long shuffle(int line, unsigned mask, unsigned long value, unsigned source_lane);

void copy_async(unsigned destination, unsigned long source, unsigned size, unsigned source_size);
void commit_copies();
void wait_for_copies(unsigned groups_left);

enum class Type { f16, bf16, tf32, s8, u8 };

void tf32_from_float(void *result, float value);
void float_from_half(void *result, unsigned short value);
void half_from_double(void *result, double value);

struct MatrixLoad {
  void *results[4];
  unsigned row_address;
  bool transposed;
};

struct Fragments {
  Type a_type, b_type;
  void *sums[4];
  unsigned a[4], b[2];
};

void ldmatrix(int line, const MatrixLoad &);
void mma(int line, const Fragments &);

struct SharedMatrix {
  Type type;
  unsigned long descriptor;
  bool mn_major;
};

void fence_async_proxy();
void fence_wgmma(int line);
void start_wgmma(int line, int columns, void *const *sums, SharedMatrix a, SharedMatrix b);
void commit_wgmma(int line);
void wait_for_wgmma(int line, unsigned groups_left);

template <int Columns, int Count> void wgmma(int line, void *const (&sums)[Count], SharedMatrix a, SharedMatrix b)
{
  static_assert(Columns == 2 * Count && Columns % 8 == 0 && Columns <= 256, "no such shape");
  start_wgmma(line, Columns, sums, a, b);
}

} // namespace emulation
